//! A range that several threads take pieces from, lowest first.

use std::ops::Range;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};

pub(super) struct Bump {
    top: AtomicUsize,
    limit: AtomicUsize,
}

impl Bump {
    pub fn empty_at(address: usize) -> Self {
        Self { top: AtomicUsize::new(address), limit: AtomicUsize::new(address) }
    }

    pub fn top(&self) -> usize {
        self.top.load(Relaxed)
    }

    pub fn set_top(&self, top: usize) {
        self.top.store(top, Relaxed);
    }

    pub fn set_limit(&self, limit: usize) {
        self.limit.store(limit, Relaxed);
    }

    /// Takes `most` bytes, or what is left if that is at least `least`.
    pub fn take(&self, least: usize, most: usize) -> Option<Range<usize>> {
        self.take_beyond(0, least, most)
    }

    /// As `take`, with the limit raised by `credit`.
    pub fn take_beyond(&self, credit: usize, least: usize, most: usize) -> Option<Range<usize>> {
        let limit = self.limit.load(Relaxed) + credit;
        let end = |start: usize| limit.min(start + most);
        let start = self.top.fetch_update(AcqRel, Acquire, |top| (top + least <= limit).then(|| end(top)));
        start.map(|start| start..end(start)).ok()
    }

    /// Undoes the end of a `take`, unless another followed it.
    pub fn give_back(&self, rest: &Range<usize>) -> bool {
        self.top.compare_exchange(rest.end, rest.start, AcqRel, Acquire).is_ok()
    }
}
