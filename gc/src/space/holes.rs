//! Free ranges between the objects of the old generation, sorted by size.

use std::ops::Range;

use crate::tables::bitmap::STARTS;
use crate::{Ref, raw};

/// A range smaller than this is left until its neighbours die too.
pub(super) const MIN_HOLE: usize = 32;
/// Bins are 16 bytes apart below this size, and two to each power of two above it.
const FINE_LIMIT: usize = 512;
const FINE_STEP: usize = 16;
const BINS: usize = u64::BITS as usize;

/// A free range within one region, in 8 bytes.
#[derive(Clone, Copy)]
pub(super) struct Hole(Ref, Ref);

impl Hole {
    pub fn new(range: Range<usize>) -> Option<Hole> {
        (range.len() >= MIN_HOLE).then(|| Hole(Ref::from_address(range.start), Ref::from_address(range.end)))
    }

    pub fn range(self) -> Range<usize> {
        self.0.address()..self.1.address()
    }
}

pub(super) struct Holes {
    bins: [Vec<Hole>; BINS],
    /// A bit for each bin that is not empty.
    occupied: u64,
}

impl Default for Holes {
    fn default() -> Self {
        Self { bins: [const { Vec::new() }; BINS], occupied: 0 }
    }
}

fn bin(bytes: usize) -> usize {
    if bytes < FINE_LIMIT {
        return bytes / FINE_STEP;
    }
    let power = bytes.ilog2();
    FINE_LIMIT / FINE_STEP + 2 * (power - FINE_LIMIT.ilog2()) as usize + (bytes >> (power - 1) & 1)
}

impl Holes {
    pub fn insert(&mut self, hole: Hole) {
        let bin = bin(hole.range().len());
        self.bins[bin].push(hole);
        self.occupied |= 1 << bin;
    }

    /// Removes a hole of at least `bytes`, from the lowest bin in which every hole is that large.
    pub fn take(&mut self, bytes: usize) -> Option<Range<usize>> {
        let fitting = self.occupied & u64::MAX << (bin(bytes - 1) + 1);
        let bin = fitting.trailing_zeros() as usize;
        let holes = self.bins.get_mut(bin)?;
        let hole = holes.pop()?;
        match holes.last() {
            Some(next) => {
                raw::prefetch(next.0.address());
                raw::prefetch(STARTS.word_address(next.0.address()));
            }
            None => self.occupied &= !(1 << bin),
        }
        Some(hole.range())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hole_is_never_too_small_and_is_found_when_twice_as_large() {
        for size in (MIN_HOLE..=256 << 10).step_by(8) {
            let mut holes = Holes::default();
            holes.insert(Hole::new(0..size).unwrap());
            assert_eq!(holes.take(size + 8), None);
            assert_eq!(holes.take((size / 2) & !7), Some(0..size));
            assert_eq!(holes.take(8), None);
        }
    }
}
