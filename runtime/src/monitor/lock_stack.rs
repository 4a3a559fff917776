//! The locks that a thread holds, one entry for each `monitorenter`.

use std::cell::Cell;

use rjvm_gc::Ref;

#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(C, align(8))]
pub struct LockEntry {
    pub object: Ref,
    /// One if an older entry has the same object, so that this one's exit releases nothing.
    nested: u32,
}

impl LockEntry {
    const NONE: LockEntry = LockEntry::first(Ref::NULL);

    #[inline(always)]
    pub const fn first(object: Ref) -> LockEntry {
        LockEntry { object, nested: 0 }
    }

    #[inline(always)]
    pub const fn nested(object: Ref) -> LockEntry {
        LockEntry { object, nested: 1 }
    }

    pub fn is_nested(self) -> bool {
        self.nested != 0
    }
}

/// The first element is an empty entry, so there is always a newest one to look at.
#[repr(C)]
pub struct LockStack {
    /// The newest entry.
    pub top: Cell<*mut LockEntry>,
    /// The last element of the storage.
    pub last: Cell<*mut LockEntry>,
    storage: Cell<*mut [LockEntry]>,
}

impl Default for LockStack {
    fn default() -> Self {
        let storage: *mut [LockEntry] = Box::into_raw(Box::new([LockEntry::NONE; 16]));
        let first = storage.cast::<LockEntry>();
        Self {
            top: Cell::new(first),
            last: Cell::new(first.wrapping_add(storage.len() - 1)),
            storage: Cell::new(storage),
        }
    }
}

impl LockStack {
    #[inline(always)]
    pub fn has_room(&self) -> bool {
        self.top.get() != self.last.get()
    }

    #[inline]
    pub fn make_room(&self) {
        if !self.has_room() {
            self.grow();
        }
    }

    #[cold]
    fn grow(&self) {
        // SAFETY: the storage came from a box, and no pointer into it outlives this call.
        let mut entries = unsafe { Box::from_raw(self.storage.get()) }.into_vec();
        let used = entries.len();
        entries.resize(used * 2, LockEntry::NONE);
        let storage = Box::into_raw(entries.into_boxed_slice());
        self.storage.set(storage);
        self.top.set(storage.cast::<LockEntry>().wrapping_add(used - 1));
        self.last.set(storage.cast::<LockEntry>().wrapping_add(used * 2 - 1));
    }

    #[inline(always)]
    pub fn push(&self, entry: LockEntry) {
        self.make_room();
        self.top.set(self.top.get().wrapping_add(1));
        // SAFETY: there was room.
        unsafe { self.top.get().write(entry) };
    }

    /// Its object is null if no lock is held.
    #[inline(always)]
    pub fn newest(&self) -> LockEntry {
        // SAFETY: `top` always points into the storage.
        unsafe { self.top.get().read() }
    }

    /// Drops the newest entry, which must exist.
    #[inline(always)]
    pub(super) fn pop(&self) {
        self.top.set(self.top.get().wrapping_sub(1));
    }

    #[inline]
    pub fn len(&self) -> usize {
        (self.top.get() as usize - self.storage.get().cast::<LockEntry>() as usize) / size_of::<LockEntry>()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    fn entries(&self) -> &[Cell<LockEntry>] {
        // SAFETY: the entries follow the empty first one, and callers do not push while they hold these.
        unsafe { std::slice::from_raw_parts(self.storage.get().cast::<Cell<LockEntry>>().add(1), self.len()) }
    }

    /// The oldest first.
    pub fn to_vec(&self) -> Vec<LockEntry> {
        self.entries().iter().map(Cell::get).collect()
    }

    /// Drops the entries above the first `kept`, without releasing their locks.
    #[inline]
    pub fn truncate(&self, kept: usize) {
        self.top.set(self.top.get().wrapping_sub(self.len().saturating_sub(kept)));
    }

    pub(super) fn contains(&self, object: Ref) -> bool {
        self.entries().iter().rev().any(|entry| entry.get().object == object)
    }

    /// Removes the newest entry for `object`; bytecode may unlock in any order.
    pub(super) fn remove(&self, object: Ref) -> Option<LockEntry> {
        let entries = self.entries();
        let position = entries.iter().rposition(|entry| entry.get().object == object)?;
        let removed = entries[position].get();
        entries[position..].windows(2).for_each(|pair| pair[0].set(pair[1].get()));
        self.pop();
        Some(removed)
    }

    pub(crate) fn visit(&self, visit: &mut dyn FnMut(*mut Ref)) {
        self.entries().iter().for_each(|entry| visit(entry.as_ptr().cast()));
    }
}
