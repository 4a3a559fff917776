//! Thread-local allocation buffers.

use std::cell::Cell;

/// A thread's piece of Eden. `top..end` is zeroed and free; an empty buffer has both at zero.
#[derive(Debug, Default)]
#[repr(C)]
pub struct Tlab {
    pub top: Cell<usize>,
    pub end: Cell<usize>,
    /// The size of the last refill. It doubles, so threads that allocate little take little.
    pub(crate) refill: Cell<usize>,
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
}
