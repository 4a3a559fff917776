//! The old generation: regions for small objects, and the large-object space.
//!
//! Promotion never fails. The sizing policy keeps enough addresses free for the whole young generation,
//! and answers an old generation that has outgrown its maximum with a full collection.

use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use super::holes::{Hole, Holes};
use super::large::{LARGE_SIZE, LargeSpace, Move};
use super::regions::{self, Regions};
use crate::object::Kind;
use crate::sync::Lock;
use crate::tables::bitmap::{self, Access, BLOCK_SIZE, MARKS, STARTS};
use crate::{Ref, barrier, raw};

pub(crate) struct OldSpace {
    regions: Mutex<Regions>,
    large: Mutex<LargeSpace>,
    /// Serves the small objects that programs allocate here directly.
    direct: Mutex<Promoter>,
    small_used: AtomicUsize,
    large_used: AtomicUsize,
}

impl OldSpace {
    /// A space whose addresses end at `end`.
    pub fn new(end: usize) -> Self {
        Self {
            regions: Mutex::new(Regions::new()),
            large: Mutex::new(LargeSpace::new(end)),
            direct: Mutex::default(),
            small_used: AtomicUsize::new(0),
            large_used: AtomicUsize::new(0),
        }
    }

    /// The bytes of objects that are not known to be dead.
    pub fn used(&self) -> usize {
        self.small_used() + self.large_used.load(Relaxed)
    }

    pub fn small_used(&self) -> usize {
        self.small_used.load(Relaxed)
    }

    /// `used`, and the holes between small objects.
    pub fn footprint(&self) -> usize {
        self.regions.locked().footprint() + self.large_used.load(Relaxed)
    }

    pub fn region_extent(&self) -> Range<usize> {
        self.regions.locked().extent()
    }

    pub fn large_extent(&self) -> Range<usize> {
        self.large.locked().extent()
    }

    /// The addresses left between the regions and the large objects.
    pub fn gap(&self) -> usize {
        self.large_extent().start - self.region_extent().end
    }

    /// Zeroed memory for a new object, leaving a gap of `reserve` bytes.
    pub fn allocate(&self, bytes: usize, reserve: usize) -> Option<usize> {
        let (address, is_zero) = if bytes >= LARGE_SIZE {
            self.allocate_large(bytes, reserve)?
        } else if self.gap() > reserve {
            let mut direct = self.direct.locked();
            let address = direct.allocate(self, bytes, Access::Shared);
            direct.flush(self);
            (address, false)
        } else {
            return None;
        };
        if !is_zero {
            raw::fill(address..address + bytes, 0);
        }
        Some(address)
    }

    fn allocate_large(&self, bytes: usize, reserve: usize) -> Option<(usize, bool)> {
        let floor = self.region_extent().end + reserve;
        let found = self.large.locked().allocate(bytes, floor)?;
        self.large_used.fetch_add(bytes, Relaxed);
        if barrier::is_marking() {
            MARKS.set(found.0, Access::Shared);
        }
        Some(found)
    }

    /// Makes regions ready for `bytes` of promotion, and returns those whose pages are still to come.
    pub fn extend_ahead(&self, bytes: usize) -> Range<usize> {
        self.regions.locked().extend_ahead(bytes)
    }

    /// The bytes of the large object that covers `address`.
    pub fn large_object_at(&self, address: usize) -> Option<Range<usize>> {
        self.large.locked().object_at(address)
    }

    /// Each large object's address and size, in ascending order.
    pub fn large_objects(&self) -> Vec<(usize, usize)> {
        self.large.locked().objects().collect()
    }

    /// Their bytes, which a full collection has to trace though it does not move them.
    pub fn large_reference_arrays(&self) -> usize {
        let large = self.large.locked();
        let is_traced = |&(address, _): &(usize, usize)| {
            Ref::from_address(address).layout().kind() == Kind::ReferenceArray
        };
        large.objects().filter(is_traced).map(|(_, bytes)| bytes).sum()
    }

    /// Whether `object` starts an object that is not known to be dead.
    pub fn contains(&self, object: Ref) -> bool {
        let address = object.address();
        regions::is_live_start(address) || self.large_object_at(address).is_some_and(|it| it.start == address)
    }

    pub fn for_each_object(&self, mut visit: impl FnMut(Ref)) {
        for block in self.region_extent().step_by(BLOCK_SIZE) {
            bitmap::objects_in(block, regions::live_starts(block)).for_each(&mut visit);
        }
        self.large_objects().into_iter().for_each(|(address, _)| visit(Ref::from_address(address)));
    }

    /// Undoes a marking that will not be finished.
    pub fn clear_marks(&self) {
        MARKS.clear(&self.region_extent());
        self.large.locked().clear_marks();
    }

    /// Frees the large objects that a finished marking did not reach.
    pub fn sweep_large(&self) {
        self.large_used.store(self.large.locked().sweep(), Relaxed);
    }

    /// Declares the unmarked small objects dead, given the bytes of the rest. Every `Promoter` must be replaced.
    pub fn condemn(&self, small_live: usize) {
        *self.direct.locked() = Promoter::default();
        self.regions.locked().condemn();
        self.small_used.store(small_live, Relaxed);
    }

    /// Lets the condemned objects be swept, and their memory be used again.
    pub fn begin_sweep(&self) {
        self.regions.locked().begin_sweep();
    }

    /// Sweeps one region, if any is waiting.
    pub fn sweep_some(&self) -> bool {
        let Some(region) = self.regions.locked().claim_unswept() else { return false };
        let holes = regions::sweep(region);
        self.regions.locked().recycle(region, holes);
        true
    }

    /// Gives a little free memory back to the system, if either space has more than `keep` bytes of it.
    pub fn release_some(&self, keep: usize) -> bool {
        self.regions.locked().release_some(keep) || self.large.locked().release_some(keep)
    }

    pub fn plan_large_packing(&self) -> Vec<Move> {
        self.large.locked().plan_packing()
    }

    /// Records a compaction that left `small_live` bytes at the start of the regions, and moved either
    /// no large object or all. Every `Promoter` must be replaced.
    pub fn finish_compaction(&self, small_live: usize, moves: &[Move]) {
        *self.direct.locked() = Promoter::default();
        self.regions.locked().reset(small_live);
        self.small_used.store(small_live, Relaxed);
        if !moves.is_empty() {
            let mut large = self.large.locked();
            large.reset(moves);
            self.large_used.store(large.objects().map(|(_, bytes)| bytes).sum(), Relaxed);
        }
    }
}

/// One thread's allocator for the old generation. It owns every hole of the regions that it took, so no
/// other allocator writes their start bits.
#[derive(Default)]
pub(crate) struct Promoter {
    /// The ranges being filled with smaller and with bigger objects. With just one, the fresh region
    /// that a bigger object needs would also draw the smaller ones away from the holes.
    current: [Range<usize>; 2],
    holes: Holes,
    /// Bytes allocated since the last `flush`.
    allocated: usize,
}

impl Promoter {
    const BIGGER: usize = 512;
    /// How many regions' holes are tried before an empty region is taken.
    const RECYCLING_ATTEMPTS: usize = 8;

    /// Memory that is not zeroed. While marking runs, the object is born marked; `marks` tells whether
    /// the marker may be running too.
    #[inline(always)]
    pub fn allocate(&mut self, old: &OldSpace, bytes: usize, marks: Access) -> usize {
        let class = usize::from(bytes >= Self::BIGGER);
        if bytes >= LARGE_SIZE {
            return old.allocate_large(bytes, 0).expect("addresses are reserved for promotion").0;
        }
        if bytes > self.current[class].end - self.current[class].start {
            self.refill(old, class, bytes);
        }
        let address = self.current[class].start;
        self.current[class].start += bytes;
        self.allocated += bytes;
        STARTS.set(address, Access::Exclusive);
        if barrier::is_marking() {
            MARKS.set_range(address..address + bytes, marks);
        }
        address
    }

    #[inline(never)]
    fn refill(&mut self, old: &OldSpace, class: usize, bytes: usize) {
        if let Some(rest) = Hole::new(self.current[class].clone()) {
            self.holes.insert(rest);
        }
        let hole = self.holes.take(bytes).or_else(|| self.recycle(old, bytes));
        self.current[class] = hole.unwrap_or_else(|| old.regions.locked().take_empty());
    }

    fn recycle(&mut self, old: &OldSpace, bytes: usize) -> Option<Range<usize>> {
        for _ in 0..Self::RECYCLING_ATTEMPTS {
            let recyclable = old.regions.locked().take_recyclable();
            match recyclable {
                Some(holes) => holes.into_iter().rev().for_each(|hole| self.holes.insert(hole)),
                None if old.sweep_some() => {}
                None => break,
            }
            if let Some(hole) = self.holes.take(bytes) {
                return Some(hole);
            }
        }
        None
    }

    /// Counts what was allocated as used.
    pub fn flush(&mut self, old: &OldSpace) {
        old.small_used.fetch_add(std::mem::take(&mut self.allocated), Relaxed);
    }
}
