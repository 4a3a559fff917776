//! The two survivor spaces. Between collections only one holds objects.

use std::ops::Range;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use super::bump::Bump;
use crate::address_map::{PAGE_SIZE, SURVIVORS};
use crate::{os, raw};

/// What a worker takes from the space at a time.
const BUFFER_SIZE: usize = 16 << 10;

pub(crate) struct Survivors {
    /// Which of the two holds objects, or is being filled.
    current: AtomicUsize,
    free: Bump,
    /// The most bytes that either space has held since it was last trimmed.
    touched: AtomicUsize,
}

impl Survivors {
    pub fn new() -> Self {
        Self {
            current: AtomicUsize::new(0),
            free: Bump::empty_at(SURVIVORS[0].start),
            touched: AtomicUsize::new(0),
        }
    }

    pub fn current(&self) -> usize {
        self.current.load(Relaxed)
    }

    pub fn used(&self) -> Range<usize> {
        SURVIVORS[self.current()].start..self.free.top()
    }

    /// Makes the empty space current, with room for `capacity` bytes. Returns what the other one holds.
    pub fn flip(&self, capacity: usize) -> Range<usize> {
        let from = self.used();
        self.touched.fetch_max(from.len(), Relaxed);
        let start = SURVIVORS[self.current.fetch_xor(1, Relaxed) ^ 1].start;
        self.free.set_top(start);
        self.free.set_limit(start + capacity);
        from
    }

    /// Gives back the pages of both spaces beyond `capacity` and beyond the objects.
    pub fn trim(&self, capacity: usize) {
        let kept = capacity.max(self.used().len());
        let touched = self.touched.fetch_min(kept, Relaxed).next_multiple_of(PAGE_SIZE);
        for space in SURVIVORS {
            os::release(space.start + kept..space.start + touched);
        }
    }
}

/// A worker's piece of the survivor space that is being filled.
#[derive(Default)]
pub(crate) struct SurvivorBuffer(Range<usize>);

impl SurvivorBuffer {
    #[inline(always)]
    pub fn allocate(&mut self, space: &Survivors, bytes: usize) -> Option<usize> {
        if bytes > self.0.end - self.0.start {
            self.refill(space, bytes)?;
        }
        self.0.start += bytes;
        Some(self.0.start - bytes)
    }

    #[inline(never)]
    fn refill(&mut self, space: &Survivors, bytes: usize) -> Option<()> {
        self.retire(space);
        self.0 = space.free.take(bytes, bytes.max(BUFFER_SIZE))?;
        Some(())
    }

    /// Returns the unused rest to the space, or zeroes it so that the space can be walked.
    pub fn retire(&mut self, space: &Survivors) {
        let rest = std::mem::take(&mut self.0);
        if !rest.is_empty() && !space.free.give_back(&rest) {
            raw::fill(rest, 0);
        }
    }
}
