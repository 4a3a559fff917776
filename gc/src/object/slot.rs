//! Places that hold a reference.

use std::ops::Range;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Release};

use super::Ref;
use crate::raw;

/// A field, array element, root cell or mirror entry, accessed without barriers.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Slot(usize);

impl Slot {
    pub const SIZE: usize = size_of::<Ref>();

    #[inline(always)]
    pub const fn at(address: usize) -> Slot {
        Slot(address)
    }

    #[inline(always)]
    pub fn all_in(range: Range<usize>) -> impl DoubleEndedIterator<Item = Slot> {
        (0..range.len() / Slot::SIZE).map(move |index| Slot(range.start + index * Slot::SIZE))
    }

    #[inline(always)]
    pub fn address(self) -> usize {
        self.0
    }

    #[inline(always)]
    pub fn get(self) -> Ref {
        Ref::from_bits(raw::at::<AtomicU32>(self.0).load(Acquire))
    }

    #[inline(always)]
    pub fn set(self, value: Ref) {
        raw::at::<AtomicU32>(self.0).store(value.bits(), Release);
    }

    /// Empties the slot in one step, and returns what it held.
    pub fn take(self) -> Ref {
        Ref::from_bits(raw::at::<AtomicU32>(self.0).swap(Ref::NULL.bits(), AcqRel))
    }

    /// Stores `new` if the slot holds `expected`, in one step.
    pub fn replace(self, expected: Ref, new: Ref) -> bool {
        raw::at::<AtomicU32>(self.0).compare_exchange(expected.bits(), new.bits(), AcqRel, Acquire).is_ok()
    }
}
