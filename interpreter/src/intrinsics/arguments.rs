//! An intrinsic's view of its arguments, by slot number.

use std::cell::Cell;
use std::ops::Range;

use rjvm_gc::header::ARRAY_DATA_OFFSET;

use crate::dispatch::Value;
use crate::object::Object;

#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Arguments(*const u64);

impl Arguments {
    /// # Safety
    /// `slots` holds arguments that fit the descriptor of the intrinsic that is given the result.
    #[inline(always)]
    pub unsafe fn new(slots: *const u64) -> Self {
        Self(slots)
    }

    #[inline(always)]
    pub(super) fn get<T: Value>(self, slot: usize) -> T {
        // SAFETY: the promise made to `new`.
        T::from_slot(unsafe { self.0.add(slot).read() })
    }

    #[inline(always)]
    pub(super) fn object(self, slot: usize) -> Option<Object> {
        Object::new(self.get(slot))
    }

    /// `None` if it is negative.
    #[inline(always)]
    pub(super) fn size(self, slot: usize) -> Option<usize> {
        self.get::<i32>(slot).try_into().ok()
    }

    /// From an offset and a length.
    #[inline(always)]
    pub(super) fn span(self, offset: usize, length: usize) -> Option<Range<usize>> {
        let start = self.size(offset)?;
        Some(start..start + self.size(length)?)
    }

    /// An array of `T`, to read.
    #[inline(always)]
    pub(super) fn array<'a, T>(self, slot: usize) -> Option<&'a [T]> {
        Some(self.object(slot)?.elements())
    }

    /// An array of `T`, to write.
    #[inline(always)]
    pub(super) fn output<'a, T>(self, slot: usize) -> Option<&'a [Cell<T>]> {
        self.array(slot)
    }
}

/// The UTF-16 units that a string keeps in a `byte[]`.
#[inline(always)]
pub(super) fn units<'a, T>(bytes: Object) -> &'a [T] {
    const { assert!(size_of::<T>() == 2) };
    // SAFETY: as for `Object::elements`; array data is aligned.
    unsafe {
        std::slice::from_raw_parts(
            bytes.field(ARRAY_DATA_OFFSET as u32).pointer(),
            bytes.length() as usize / 2,
        )
    }
}
