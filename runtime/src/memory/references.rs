//! What `java.lang.ref` needs of the VM: the pending list and the clock of soft references.

use std::sync::{Condvar, Mutex, PoisonError};

use crate::thread::lock;
use crate::{KnownClass, Obj, Thread, Value};

/// Wakes the JDK's Reference Handler.
#[derive(Default)]
pub(super) struct Signal {
    lock: Mutex<()>,
    found: Condvar,
}

impl Thread {
    /// Follows every collection.
    pub(super) fn hand_over_references(&self) {
        let vm = self.vm();
        if let Some(soft) = KnownClass::SoftReference.get()
            && let (Some(mirror), Some(clock)) = (soft.mirror_if_made(), soft.field_named("clock"))
        {
            self.set_field(mirror, clock, Value::Long(vm.heap.soft_clock()));
        }
        if vm.heap.has_pending_references() {
            self.wake_dormant_threads();
            drop(lock(&vm.memory.pending_references.lock));
            vm.memory.pending_references.found.notify_all();
        }
    }

    /// Blocks until a collection has found references for Java to enqueue.
    pub fn await_pending_references(&self) {
        let vm = self.vm();
        self.in_native(|| {
            let pending = &vm.memory.pending_references;
            let none = |_: &mut ()| !vm.heap.has_pending_references();
            drop(pending.found.wait_while(lock(&pending.lock), none).unwrap_or_else(PoisonError::into_inner));
        });
    }

    /// Takes the list of those references, which is linked through `discovered`.
    pub fn take_pending_references(&self) -> Option<Obj> {
        // SAFETY: the list was a root until now.
        unsafe { self.handle(self.vm().heap.take_pending_references()) }
    }
}
