//! The regions that hold the old generation's small objects, and their sweeping.
//!
//! A region is the unit that is handed to an allocator, swept, and given back to the system. An object
//! may straddle two after a compaction. Sweeping reads and writes only the side bitmaps.

use std::collections::{BTreeSet, VecDeque};
use std::ops::Range;
use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::Relaxed;

use super::holes::Hole;
use crate::address_map::{OBJECT_ALIGNMENT, OLD, UNSWEPT_REGIONS};
use crate::tables::bitmap::{self, BLOCK_SIZE, MARKS, STARTS};
use crate::{Ref, os, raw};

pub(super) const REGION_SIZE: usize = 256 << 10;
/// Huge pages begin this far into the space, so that small heaps stay small.
const SMALL_PAGES: usize = 4 << 20;

#[inline(always)]
fn unswept_flag(address: usize) -> &'static AtomicU8 {
    raw::at(UNSWEPT_REGIONS + address / REGION_SIZE)
}

/// The start bits of a block, without objects that are dead but not yet swept. Their classes may be gone.
#[inline(always)]
pub(super) fn live_starts(block: usize) -> u64 {
    let unswept = block >= OLD.start && unswept_flag(block).load(Relaxed) != 0;
    STARTS.word(block) & if unswept { MARKS.word(block) } else { u64::MAX }
}

#[inline(always)]
pub(super) fn is_live_start(address: usize) -> bool {
    live_starts(address) >> bitmap::bit_index(address) & 1 != 0
}

/// Whether `object` is small, and dead but not yet swept.
#[inline]
pub(crate) fn is_condemned(object: Ref) -> bool {
    object.is_old() && unswept_flag(object.address()).load(Relaxed) != 0 && !MARKS.get(object.address())
}

/// Regions are named by their first address.
pub(super) struct Regions {
    /// No region beyond this is in use.
    end: usize,
    /// Empty regions that still have their pages.
    free: BTreeSet<usize>,
    /// Empty regions that were given back to the system.
    released: BTreeSet<usize>,
    /// The holes of each swept region that no allocator has taken.
    recyclable: VecDeque<Vec<Hole>>,
    /// Where the regions that wait for the sweep are.
    unswept: Range<usize>,
}

impl Regions {
    pub fn new() -> Self {
        Self {
            end: OLD.start,
            free: BTreeSet::new(),
            released: BTreeSet::new(),
            recyclable: VecDeque::new(),
            unswept: 0..0,
        }
    }

    pub fn extent(&self) -> Range<usize> {
        OLD.start..self.end
    }

    /// The bytes of the regions that hold objects.
    pub fn footprint(&self) -> usize {
        self.extent().len() - (self.free.len() + self.released.len()) * REGION_SIZE
    }

    pub fn take_recyclable(&mut self) -> Option<Vec<Hole>> {
        self.recyclable.pop_front()
    }

    pub fn take_empty(&mut self) -> Range<usize> {
        let start =
            self.free.pop_first().or_else(|| self.released.pop_first()).unwrap_or_else(|| self.extend());
        start..start + REGION_SIZE
    }

    fn extend(&mut self) -> usize {
        if self.end == OLD.start + SMALL_PAGES {
            os::prefer_huge_pages(self.end..OLD.end - SMALL_PAGES);
        }
        self.end += REGION_SIZE;
        self.end - REGION_SIZE
    }

    /// If the next half of `bytes` will need new regions, adds them for all of it now, and returns where they are.
    pub fn extend_ahead(&mut self, bytes: usize) -> Range<usize> {
        let start = self.end;
        let has_others = !self.recyclable.is_empty() || !self.unswept.is_empty() || !self.released.is_empty();
        if !has_others && self.free.len() * REGION_SIZE < bytes / 2 {
            while self.free.len() * REGION_SIZE < bytes {
                let region = self.extend();
                self.free.insert(region);
            }
        }
        start..self.end
    }

    /// Makes every region in use wait for the sweep. Allocators must have dropped their holes.
    pub fn condemn(&mut self) {
        self.recyclable.clear();
        self.extent().step_by(REGION_SIZE).for_each(|region| unswept_flag(region).store(1, Relaxed));
        self.free.iter().chain(&self.released).for_each(|&region| unswept_flag(region).store(0, Relaxed));
    }

    pub fn begin_sweep(&mut self) {
        self.unswept = self.extent();
    }

    /// The next region to pass to `sweep`.
    pub fn claim_unswept(&mut self) -> Option<usize> {
        let next = self.unswept.clone().step_by(REGION_SIZE).find(|&at| unswept_flag(at).load(Relaxed) != 0);
        self.unswept.start = next.map_or(self.unswept.end, |region| region + REGION_SIZE);
        next
    }

    /// Takes in what `sweep` found.
    pub fn recycle(&mut self, region: usize, holes: Vec<Hole>) {
        match holes[..] {
            [] => {}
            [hole] if hole.range().len() == REGION_SIZE => _ = self.free.insert(region),
            _ => self.recyclable.push_back(holes),
        }
    }

    /// Gives back a few adjacent free regions, if more than `keep` bytes are free.
    pub fn release_some(&mut self, keep: usize) -> bool {
        const AT_ONCE: usize = 16 * REGION_SIZE;
        let Some(&last) = self.free.last() else { return false };
        let mut run = last + REGION_SIZE..last + REGION_SIZE;
        while self.free.len() * REGION_SIZE > keep
            && run.len() < AT_ONCE
            && self.free.remove(&(run.start - REGION_SIZE))
        {
            run.start -= REGION_SIZE;
            self.released.insert(run.start);
        }
        release(&run);
        self.shorten();
        !run.is_empty()
    }

    /// Starts afresh with `used` bytes of objects packed at the start.
    pub fn reset(&mut self, used: usize) {
        let packed_end = OLD.start + used.next_multiple_of(REGION_SIZE);
        self.released = self.released.split_off(&packed_end);
        self.free =
            (packed_end..self.end).step_by(REGION_SIZE).filter(|at| !self.released.contains(at)).collect();
        self.recyclable =
            Hole::new(OLD.start + used..packed_end).map(|hole| vec![hole]).into_iter().collect();
        self.shorten();
    }

    /// Returns the released regions at the end to the addresses that large objects can use.
    fn shorten(&mut self) {
        while self.released.remove(&(self.end - REGION_SIZE)) {
            self.end -= REGION_SIZE;
        }
    }
}

fn release(range: &Range<usize>) {
    os::release(range.clone());
    STARTS.release(range);
    MARKS.release(range);
}

/// Forgets the dead objects of a region, clears its marks and returns its holes.
pub(super) fn sweep(region: usize) -> Vec<Hole> {
    let mut holes = Vec::new();
    let mut hole_start = region;
    // Whether the word before the current block is live; the region begins as if after a live one.
    let mut carry = 1;
    for block in (region..region + REGION_SIZE).step_by(BLOCK_SIZE) {
        let marks = MARKS.word(block);
        STARTS.set_word(block, STARTS.word(block) & marks);
        let mut edges = marks ^ (marks << 1 | carry);
        while edges != 0 {
            let index = edges.trailing_zeros() as usize;
            let address = block + index * OBJECT_ALIGNMENT;
            if marks >> index & 1 == 0 {
                hole_start = address;
            } else {
                holes.extend(Hole::new(hole_start..address));
            }
            edges &= edges - 1;
        }
        carry = marks >> 63;
    }
    if carry == 0 {
        holes.extend(Hole::new(hole_start..region + REGION_SIZE));
    }
    MARKS.clear(&(region..region + REGION_SIZE));
    unswept_flag(region).store(0, Relaxed);
    holes.shrink_to_fit();
    holes
}
