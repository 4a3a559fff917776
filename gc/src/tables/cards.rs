//! The two-level card table. A dirty card has a dirty summary, so a young collection reads one byte for
//! each 64 KB that nothing wrote to.

use std::ops::Range;
use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::Relaxed;

use crate::address_map::{CARD_SHIFT, CARD_SUMMARIES, CARDS, DIRTY, IMAGE, SUMMARY_SHIFT, YOUNG};
use crate::object::{Ref, Slot};
use crate::raw;

pub(crate) const CARD_SIZE: usize = 1 << CARD_SHIFT;
const SUMMARY_SIZE: usize = 1 << SUMMARY_SHIFT;

/// The entries that are tested at once.
const LINE: usize = u64::BITS as usize;

const CLEAN: u8 = 0;
/// An image card or summary that was dirty once: it may lead into the old generation.
const REMEMBERED: u8 = 2;

#[inline(always)]
fn card(address: usize) -> &'static AtomicU8 {
    raw::at(CARDS + (address >> CARD_SHIFT))
}

#[inline(always)]
fn summary(address: usize) -> &'static AtomicU8 {
    raw::at(CARD_SUMMARIES + (address >> SUMMARY_SHIFT))
}

#[inline(always)]
pub(crate) fn dirty(address: usize) {
    card(address).store(DIRTY, Relaxed);
    summary(address).store(DIRTY, Relaxed);
}

#[inline]
pub(crate) fn dirty_range(range: Range<usize>) {
    if !range.is_empty() {
        for (table, shift) in [(CARDS, CARD_SHIFT), (CARD_SUMMARIES, SUMMARY_SHIFT)] {
            let (first, last) = (range.start >> shift, (range.end - 1) >> shift);
            raw::slice::<AtomicU8>(table + first, last - first + 1)
                .iter()
                .for_each(|it| it.store(DIRTY, Relaxed));
        }
    }
}

pub(crate) fn is_dirty(address: usize) -> bool {
    card(address).load(Relaxed) == DIRTY && summary(address).load(Relaxed) == DIRTY
}

pub(crate) fn was_ever_dirty(address: usize) -> bool {
    card(address).load(Relaxed) != CLEAN && summary(address).load(Relaxed) != CLEAN
}

/// The store for root tables and for the collector itself, neither of which concerns the marker.
#[inline(always)]
pub(crate) fn store(slot: Slot, value: Ref) {
    slot.set(value);
    if value.is_young() && slot.address() < YOUNG.start {
        dirty(slot.address());
    }
}

/// Cleans the dirty cards of a space and appends their addresses. No other space shares its summaries.
pub(crate) fn take_dirty(space: Range<usize>, cards: &mut Vec<usize>) {
    let cleaned = if IMAGE.contains(&space.start) { REMEMBERED } else { CLEAN };
    for_each_summary(space, DIRTY, |start| {
        summary(start).store(cleaned, Relaxed);
        for_each_card(start, DIRTY, |address| {
            card(address).store(cleaned, Relaxed);
            cards.push(address);
        });
    });
}

/// Visits the cards of the image that were ever dirty.
pub(crate) fn for_each_remembered(image: Range<usize>, mut visit: impl FnMut(usize)) {
    for_each_summary(image, DIRTY | REMEMBERED, |start| for_each_card(start, DIRTY | REMEMBERED, &mut visit));
}

fn for_each_summary(space: Range<usize>, states: u8, mut visit: impl FnMut(usize)) {
    let wanted = space.start >> SUMMARY_SHIFT..space.end.div_ceil(SUMMARY_SIZE);
    let lines = wanted.start / LINE * LINE..wanted.end.next_multiple_of(LINE);
    for_each_entry(CARD_SUMMARIES, lines, states, |index| {
        if wanted.contains(&index) {
            visit(index << SUMMARY_SHIFT);
        }
    });
}

/// Visits the cards under one summary that are in one of `states`.
#[inline(always)]
fn for_each_card(start: usize, states: u8, mut visit: impl FnMut(usize)) {
    let indices = start >> CARD_SHIFT..(start + SUMMARY_SIZE) >> CARD_SHIFT;
    for_each_entry(CARDS, indices, states, |index| visit(index << CARD_SHIFT));
}

/// Visits the indices of a table's bytes that are in one of `states`. They are whole lines.
#[inline(always)]
fn for_each_entry(table: usize, indices: Range<usize>, states: u8, mut visit: impl FnMut(usize)) {
    for line in indices.step_by(LINE) {
        let mut found = raw::bytes_with_any(table + line, states);
        while found != 0 {
            visit(line + found.trailing_zeros() as usize);
            found &= found - 1;
        }
    }
}
