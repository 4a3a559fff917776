//! Compressed references.

use std::fmt;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64};

use super::{Layout, Slot, header};
use crate::address_map::{FIRST_OLD_REFERENCE, FIRST_YOUNG_REFERENCE, REFERENCE_SHIFT};
use crate::raw;

/// An object's address divided by 8, or null. Any collection may make it stale.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(transparent)]
pub struct Ref(u32);

impl Ref {
    pub const NULL: Ref = Ref(0);

    #[inline(always)]
    pub const fn is_null(self) -> bool {
        self.0 == 0
    }

    #[inline(always)]
    pub const fn bits(self) -> u32 {
        self.0
    }

    #[inline(always)]
    pub const fn from_bits(bits: u32) -> Ref {
        Ref(bits)
    }

    #[inline(always)]
    pub const fn address(self) -> usize {
        (self.0 as usize) << REFERENCE_SHIFT
    }

    #[inline(always)]
    pub const fn from_address(address: usize) -> Ref {
        Ref((address >> REFERENCE_SHIFT) as u32)
    }

    /// Whether the object is in Eden or a survivor space.
    #[inline(always)]
    pub const fn is_young(self) -> bool {
        self.0 >= FIRST_YOUNG_REFERENCE
    }

    /// Whether the object is in the old generation, which does not include the image.
    #[inline(always)]
    pub const fn is_old(self) -> bool {
        self.0.wrapping_sub(FIRST_OLD_REFERENCE) < FIRST_YOUNG_REFERENCE - FIRST_OLD_REFERENCE
    }

    /// # Safety
    /// `self` is a live object, and the result is not used after the next collection.
    #[inline(always)]
    pub unsafe fn header(self) -> &'static AtomicU64 {
        // SAFETY: a live object starts with its header.
        unsafe { &*self.field(0) }
    }

    /// # Safety
    /// `self` is a live object.
    #[inline(always)]
    pub unsafe fn class_index(self) -> u32 {
        // SAFETY: the caller's promise.
        unsafe { self.header() }.load(Relaxed) as u32 >> header::CLASS_SHIFT
    }

    /// # Safety
    /// `self` is a live array.
    #[inline(always)]
    pub unsafe fn array_length(self) -> u32 {
        // SAFETY: an array's length is set before the array is shared, and never changes.
        unsafe { *self.field(header::ARRAY_LENGTH_OFFSET) }
    }

    /// # Safety
    /// `self` is a live object that is larger than `offset`.
    #[inline(always)]
    pub unsafe fn field<T>(self, offset: usize) -> *mut T {
        (self.address() + offset) as *mut T
    }

    /// The object's size in bytes, a multiple of 8.
    ///
    /// # Safety
    /// `self` is a live object.
    #[inline]
    pub unsafe fn size(self) -> usize {
        self.layout().size_of(self)
    }

    #[inline(always)]
    pub(crate) fn header_word(self) -> &'static AtomicU64 {
        raw::at(self.address())
    }

    #[inline(always)]
    pub(crate) fn class(self) -> u32 {
        self.header_word().load(Relaxed) as u32 >> header::CLASS_SHIFT
    }

    #[inline(always)]
    pub(crate) fn layout(self) -> &'static Layout {
        Layout::of(self.class())
    }

    #[inline(always)]
    pub(crate) fn u32_at(self, offset: usize) -> usize {
        raw::at::<AtomicU32>(self.address() + offset).load(Relaxed) as usize
    }

    #[inline(always)]
    pub(crate) fn slot(self, offset: u32) -> Slot {
        Slot::at(self.address() + offset as usize)
    }
}

impl fmt::Debug for Ref {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Ref({:#x})", self.address())
    }
}
