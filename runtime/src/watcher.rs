//! The seam at which diagnostic tools learn what the VM does.

use crate::memory::Exhausted;
use crate::{Class, Loader, Obj, Thread, Vm};

/// Each method is called by the thread concerned, in the VM. None may run Java code or allocate objects.
pub trait Watcher: Sync {
    /// The VM is about to throw `OutOfMemoryError`. This is a safepoint.
    fn exhausted(&self, thread: &Thread, kind: Exhausted, is_first: bool);

    /// Java code has made an `OutOfMemoryError`, as it does for direct buffers. This is a safepoint.
    fn memory_error_made(&self, thread: &Thread);

    /// An exception has ended a thread, and its handler has run. This is a safepoint.
    fn uncaught(&self, thread: &Thread, exception: Obj);

    /// An object did not fit its thread's buffer. This is no safepoint.
    fn allocating(&self, thread: &Thread, class: &Class, bytes: usize);

    /// A loader has been asked for the class of this internal name. This is no safepoint.
    fn loader_asked(&self, thread: &Thread, loader: &Loader, name: &[u8]);

    /// A loader has defined a class, or had it already. This is no safepoint.
    fn class_found(&self, thread: &Thread, class: &Class, is_new: bool);
}

impl Vm {
    /// Only the first call has an effect.
    pub fn set_watcher(&self, watcher: &'static dyn Watcher) {
        self.watcher.get_or_init(|| watcher);
    }

    #[inline]
    pub fn tell(&self, news: impl FnOnce(&dyn Watcher)) {
        if let Some(watcher) = self.watcher.get() {
            news(*watcher);
        }
    }
}

impl Thread {
    /// Tells the watcher that a loader was asked for a class, and what it had of that name.
    pub fn note_lookup(&self, loader: &Loader, name: &[u8], found: Option<&Class>) {
        self.vm().tell(|watcher| {
            watcher.loader_asked(self, loader, name);
            found.inspect(|class| watcher.class_found(self, class, false));
        });
    }
}
