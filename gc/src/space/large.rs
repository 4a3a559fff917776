//! Large objects: each has pages of its own, taken from the end of the old generation downwards.
//!
//! Only bytes in use count against the heap's size, and addresses are plentiful, so gaps between large
//! objects cost nothing. They move only when the addresses run out.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use crate::address_map::{OLD, PAGE_SIZE};
use crate::os;
use crate::tables::bitmap::MARKS;

/// Old objects of at least this many bytes are large.
pub(crate) const LARGE_SIZE: usize = 32 << 10;
/// Huge pages begin this far into the space, so that small heaps stay small.
const SMALL_PAGES: usize = 4 << 20;

/// Where a compaction puts a large object.
#[derive(Clone, Copy)]
pub(crate) struct Move {
    pub from: usize,
    pub to: usize,
    pub bytes: usize,
}

/// Free runs of pages, merged with their neighbours.
#[derive(Default)]
struct Runs {
    ends: BTreeMap<usize, usize>,
    by_size: BTreeSet<(usize, usize)>,
    bytes: usize,
}

impl Runs {
    fn insert(&mut self, mut run: Range<usize>) {
        if let Some((&before, _)) =
            self.ends.range(..run.start).next_back().filter(|(_, end)| **end == run.start)
        {
            self.remove(before);
            run.start = before;
        }
        run.end = self.remove(run.end).map_or(run.end, |after| after.end);
        if !run.is_empty() {
            self.bytes += run.len();
            self.by_size.insert((run.len(), run.start));
            self.ends.insert(run.start, run.end);
        }
    }

    fn remove(&mut self, start: usize) -> Option<Range<usize>> {
        let run = start..self.ends.remove(&start)?;
        self.by_size.remove(&(run.len(), start));
        self.bytes -= run.len();
        Some(run)
    }

    /// Takes the end of the smallest run that has `bytes`.
    fn take(&mut self, bytes: usize) -> Option<usize> {
        let run = self.remove(self.by_size.range((bytes, 0)..).next()?.1)?;
        self.insert(run.start..run.end - bytes);
        Some(run.end - bytes)
    }
}

pub(super) struct LargeSpace {
    /// Each object's size by its address.
    objects: BTreeMap<usize, usize>,
    /// Free pages that are resident, and hold old data.
    stale: Runs,
    /// Free pages that the system has, and that read as zero.
    released: Runs,
    /// No page below this is in use.
    start: usize,
    end: usize,
}

fn pages(bytes: usize) -> usize {
    bytes.next_multiple_of(PAGE_SIZE)
}

impl LargeSpace {
    pub fn new(end: usize) -> Self {
        Self { objects: BTreeMap::new(), stale: Runs::default(), released: Runs::default(), start: end, end }
    }

    pub fn extent(&self) -> Range<usize> {
        self.start..self.end
    }

    /// Each object's address and size, in ascending order.
    pub fn objects(&self) -> impl DoubleEndedIterator<Item = (usize, usize)> {
        self.objects.iter().map(|(&address, &bytes)| (address, bytes))
    }

    pub fn object_at(&self, address: usize) -> Option<Range<usize>> {
        let (&start, &bytes) = self.objects.range(..=address).next_back()?;
        (address < start + bytes).then_some(start..start + bytes)
    }

    /// Returns an address no lower than `floor`, and whether the memory there is zero.
    pub fn allocate(&mut self, bytes: usize, floor: usize) -> Option<(usize, bool)> {
        let found = match self.stale.take(pages(bytes)) {
            Some(address) => (address, false),
            None => {
                // New pages are about to be touched, so as many idle ones go.
                let keep = self.stale.bytes.saturating_sub(bytes);
                while self.release_some(keep) {}
                (self.released.take(pages(bytes)).or_else(|| self.extend(pages(bytes), floor))?, true)
            }
        };
        self.objects.insert(found.0, bytes);
        Some(found)
    }

    fn extend(&mut self, bytes: usize, floor: usize) -> Option<usize> {
        let start = self.start.checked_sub(bytes).filter(|&start| start >= floor)?;
        let huge_end = self.end - SMALL_PAGES;
        if (start..self.start).contains(&huge_end) {
            os::prefer_huge_pages(OLD.start + SMALL_PAGES..huge_end);
        }
        self.start = start;
        Some(start)
    }

    /// Clears every mark.
    pub fn clear_marks(&self) {
        self.objects.keys().for_each(|&address| MARKS.set_word(address, 0));
    }

    /// Frees the unmarked objects and clears the marks. Returns the bytes that remain.
    pub fn sweep(&mut self) -> usize {
        self.objects.retain(|&address, &mut bytes| {
            let live = MARKS.get(address);
            if live {
                MARKS.set_word(address, 0);
            } else {
                self.stale.insert(address..address + pages(bytes));
            }
            live
        });
        self.objects.values().sum()
    }

    /// Gives back some free pages, if more than `keep` bytes of them are resident.
    pub fn release_some(&mut self, keep: usize) -> bool {
        const AT_ONCE: usize = 8 << 20;
        let excess = pages(self.stale.bytes.saturating_sub(keep)).min(AT_ONCE);
        let lowest = self.stale.ends.first_key_value().map(|(&start, _)| start).filter(|_| excess > 0);
        let Some(run) = lowest.and_then(|start| self.stale.remove(start)) else { return false };
        let part = run.start..run.end.min(run.start + excess);
        self.stale.insert(part.end..run.end);
        os::release(part.clone());
        MARKS.release(&part);
        self.released.insert(part);
        self.start = self.released.remove(self.start).map_or(self.start, |run| run.end);
        true
    }

    /// Plans to close the gaps, highest object first.
    pub fn plan_packing(&self) -> Vec<Move> {
        let mut to = self.end;
        let place = |(from, bytes)| {
            to -= pages(bytes);
            Move { from, to, bytes }
        };
        self.objects().rev().map(place).collect()
    }

    /// Starts afresh after every object has moved, to the end of the space or out of it.
    pub fn reset(&mut self, moves: &[Move]) {
        let inside = moves.iter().filter(|moved| OLD.contains(&moved.to));
        let objects: BTreeMap<_, _> = inside.map(|moved| (moved.to, moved.bytes)).collect();
        let start = objects.keys().next().copied().unwrap_or(self.end);
        os::release(self.start..start);
        *self = Self { objects, start, ..Self::new(self.end) };
    }
}
