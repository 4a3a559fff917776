//! The two-level card table.

use std::ops::Range;
use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::Relaxed;

use crate::address_map::{CARD_SHIFT, CARD_SUMMARIES, CARDS, DIRTY, SUMMARY_SHIFT};
use crate::object::{Ref, Slot};
use crate::raw;

const CARD_SIZE: usize = 1 << CARD_SHIFT;

#[inline(always)]
pub(crate) fn dirty(address: usize) {
    raw::at::<AtomicU8>(CARDS + (address >> CARD_SHIFT)).store(DIRTY, Relaxed);
    raw::at::<AtomicU8>(CARD_SUMMARIES + (address >> SUMMARY_SHIFT)).store(DIRTY, Relaxed);
}

pub(crate) fn dirty_range(range: Range<usize>) {
    if !range.is_empty() {
        (range.start & !(CARD_SIZE - 1)..range.end).step_by(CARD_SIZE).for_each(dirty);
    }
}

/// Writes a root cell or a mirror entry.
#[inline]
pub(crate) fn store_root(slot: Slot, value: Ref) {
    slot.set(value);
    if value.is_young() {
        dirty(slot.address());
    }
}
