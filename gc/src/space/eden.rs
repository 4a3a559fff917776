//! Eden, where objects are born.

use std::ops::Range;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use super::Tlab;
use super::bump::Bump;
use crate::address_map::{EDEN, OBJECT_ALIGNMENT, PAGE_SIZE};
use crate::{os, raw};

const MIN_REFILL: usize = 2 << 10;
/// Small enough that the zeroed memory is still in the nearest cache when objects are put there.
const MAX_REFILL: usize = 32 << 10;
/// A buffer with more than this left is kept, and the object that did not fit goes beside it.
const MAX_WASTE: usize = 512;
/// What all threads together may take beyond the size, on their way to a safepoint.
pub(crate) const MAX_CREDIT: usize = 256 << 10;

pub(crate) struct Eden {
    free: Bump,
    /// From here on, memory is as zero as the system gave it.
    untouched: AtomicUsize,
    /// How far beyond its size Eden may be filled on credit.
    credit: AtomicUsize,
}

impl Eden {
    pub fn new() -> Self {
        Self {
            free: Bump::empty_at(EDEN.start),
            untouched: AtomicUsize::new(EDEN.start),
            credit: AtomicUsize::new(0),
        }
    }

    pub fn used(&self) -> Range<usize> {
        EDEN.start..self.free.top()
    }

    /// Sets how many bytes may be in use before allocation fails, and the `most` that credit may lead to.
    pub fn set_size(&self, bytes: usize, most: usize) {
        self.credit.store((most.min(EDEN.len()) - bytes).min(MAX_CREDIT) & !(OBJECT_ALIGNMENT - 1), Relaxed);
        self.free.set_limit(EDEN.start + bytes);
    }

    /// Zeroed memory outside any buffer.
    pub fn allocate(&self, bytes: usize) -> Option<usize> {
        self.take(bytes, bytes).map(|taken| taken.start)
    }

    /// Zeroed memory for an object that did not fit `tlab`, which is refilled if it was nearly full, with
    /// at most `most` free bytes.
    pub fn allocate_refilling(&self, tlab: &Tlab, bytes: usize, most: usize) -> Option<usize> {
        if tlab.end.get() - tlab.top.get() > MAX_WASTE {
            return self.allocate(bytes);
        }
        tlab.refill.set((2 * tlab.refill.get()).clamp(MIN_REFILL, MAX_REFILL));
        let taken = self.take(bytes, bytes + tlab.refill.get().min(most & !(OBJECT_ALIGNMENT - 1)))?;
        tlab.replace(taken.start + bytes..taken.end);
        Some(taken.start)
    }

    /// Refills `tlab` from a little beyond Eden's size, after zeroed memory for an object.
    pub fn allocate_on_credit(&self, tlab: &Tlab, bytes: usize) -> Option<usize> {
        let credit = self.credit.load(Relaxed);
        let taken = self.zeroed(self.free.take_beyond(credit, bytes, bytes + MIN_REFILL)?);
        tlab.replace(taken.start + bytes..taken.end);
        Some(taken.start)
    }

    fn take(&self, least: usize, most: usize) -> Option<Range<usize>> {
        self.free.take(least, most).map(|taken| self.zeroed(taken))
    }

    fn zeroed(&self, taken: Range<usize>) -> Range<usize> {
        let untouched = self.untouched.load(Relaxed).clamp(taken.start, taken.end);
        raw::fill(taken.start..untouched, 0);
        if taken.end - untouched >= MAX_REFILL {
            os::populate(untouched..taken.end);
        }
        taken
    }

    /// Empties Eden after its live objects have left.
    pub fn reset(&self) {
        let top = self.free.top();
        self.free.set_top(EDEN.start);
        if self.untouched.fetch_max(top, Relaxed) == EDEN.start {
            // Only a program that outlives its first Eden is worth huge pages.
            os::prefer_huge_pages(EDEN);
        }
    }

    /// Gives back the pages of an empty Eden beyond the first `bytes`.
    pub fn trim(&self, bytes: usize) {
        let kept = EDEN.start + bytes.next_multiple_of(PAGE_SIZE);
        let untouched = self.untouched.fetch_min(kept, Relaxed);
        if untouched > kept {
            os::release(kept..untouched.next_multiple_of(PAGE_SIZE));
        }
    }
}
