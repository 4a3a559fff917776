//! Thread-local allocation buffers.

use std::cell::Cell;
use std::ops::Range;

use crate::address_map::OBJECT_ALIGNMENT;

/// A thread's piece of Eden. `top..end` is zeroed and free; an empty buffer has both at zero.
#[derive(Debug, Default)]
#[repr(C)]
pub struct Tlab {
    pub top: Cell<usize>,
    pub end: Cell<usize>,
    /// The size of the last refill. It doubles, so threads that allocate little take little.
    pub(crate) refill: Cell<usize>,
    /// Bytes that the thread was given, in the buffer or beside it.
    taken: Cell<usize>,
}

impl Tlab {
    /// The address of `bytes` zeroed bytes, a multiple of 8. The caller writes the header, and an
    /// array's length or a mirror's size, before the next safepoint.
    #[inline(always)]
    pub fn allocate(&self, bytes: usize) -> Option<usize> {
        let top = self.top.get();
        (bytes <= self.end.get() - top).then(|| {
            self.top.set(top + bytes);
            top
        })
    }

    /// All that the thread has allocated.
    pub fn allocated_bytes(&self) -> usize {
        self.taken.get().saturating_sub(self.end.get().saturating_sub(self.top.get()))
    }

    /// Counts an object that was allocated beside the buffer.
    pub fn count(&self, bytes: usize) {
        self.taken.set(self.taken.get() + bytes);
    }

    pub(crate) fn replace(&self, free: Range<usize>) {
        self.taken.set(self.allocated_bytes() + free.len());
        self.top.set(free.start);
        self.end.set(free.end);
    }

    /// Drops the rest of the buffer, which is zero and so needs no filler.
    pub(crate) fn retire(&self) {
        self.replace(0..0);
        self.refill.set((self.refill.get() / 4) & !(OBJECT_ALIGNMENT - 1));
    }
}
