//! Sliding compaction of a marked old generation, while the young one is empty.
//!
//! A new address is computed, never stored: it is the destination of the object's block plus the marked
//! words before it in that block. So headers stay as they are, and one pass both updates and moves.

use std::ops::Range;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use super::{marker, update_roots};
use crate::address_map::{DESTINATIONS, OLD, PAGE_SIZE};
use crate::object::{Ref, Slot};
use crate::space::{Memory, Move};
use crate::tables::bitmap::{self, Access, BLOCK_SIZE, MARKS, STARTS};
use crate::{Roots, os, raw};

pub(super) struct Compaction {
    regions: Range<usize>,
    /// Where the first live small object goes.
    destination: usize,
    /// Nothing below this address moves.
    settled_end: usize,
    /// For no large object or for all, highest first.
    large_moves: Vec<Move>,
}

fn destination_entry(address: usize) -> usize {
    DESTINATIONS + address / BLOCK_SIZE * size_of::<Ref>()
}

impl Compaction {
    pub fn plan(memory: &Memory, destination: usize, large_moves: Vec<Move>) -> Self {
        let regions = memory.old.region_extent();
        let mut blocks = regions.clone().step_by(BLOCK_SIZE);
        let settled_end = match destination == OLD.start {
            true => blocks.find(|&block| MARKS.word(block) != u64::MAX).unwrap_or(regions.end),
            false => OLD.start,
        };
        let mut next = Ref::from_address(destination + (settled_end - OLD.start)).bits();
        for block in (settled_end..regions.end).step_by(BLOCK_SIZE) {
            raw::at::<AtomicU32>(destination_entry(block)).store(next, Relaxed);
            next += MARKS.word(block).count_ones();
        }
        Self { regions, destination, settled_end, large_moves }
    }

    #[inline(always)]
    fn forward(&self, object: Ref) -> Ref {
        let address = object.address();
        if address < self.settled_end {
            object
        } else if address < self.regions.end {
            let before = MARKS.word(address) & ((1 << bitmap::bit_index(address)) - 1);
            Ref::from_bits(
                raw::at::<AtomicU32>(destination_entry(address)).load(Relaxed) + before.count_ones(),
            )
        } else {
            let found = self.large_moves.binary_search_by(|moved| address.cmp(&moved.from));
            found.map_or(object, |index| Ref::from_address(self.large_moves[index].to))
        }
    }

    /// Writes only what changes, which keeps the image's pages shared.
    #[inline(always)]
    fn update(&self, slot: Slot) {
        let (object, moved) = (slot.get(), self.forward(slot.get()));
        if moved != object {
            slot.set(moved);
        }
    }

    /// Updates every slot that is not in a small old object.
    pub fn update_outside(&self, memory: &Memory, roots: &mut dyn Roots) {
        update_roots(roots, |object| self.forward(object));
        memory.table_slots().for_each(|slot| self.update(slot));
        marker::for_each_written_image_slot(memory, |slot| self.update(slot));
        for (address, _) in memory.old.large_objects() {
            let object = Ref::from_address(address);
            object.layout().for_each_slot(object, |slot| self.update(slot));
        }
    }

    /// Updates and moves the small objects, moves the large ones, and clears the marks.
    pub fn move_objects(self, memory: &Memory) {
        let mut top = self.destination;
        for block in self.regions.clone().step_by(BLOCK_SIZE) {
            let starts = STARTS.word(block);
            if starts == 0 {
                continue;
            }
            STARTS.set_word(block, 0);
            for object in bitmap::objects_in(block, starts & MARKS.word(block)) {
                let layout = object.layout();
                let bytes = layout.size_of(object);
                layout.for_each_slot(object, |slot| self.update(slot));
                if top != object.address() {
                    raw::copy(object.address(), top, bytes);
                }
                STARTS.set(top, Access::Exclusive);
                top += bytes;
            }
        }
        for moved in self.large_moves.iter().filter(|moved| moved.from != moved.to) {
            raw::copy(moved.from, moved.to, moved.bytes);
            if moved.to < OLD.start {
                STARTS.set(moved.to, Access::Exclusive);
            }
        }
        MARKS.clear(&self.regions);
        os::release(destination_entry(OLD.start)..destination_entry(self.regions.end) + PAGE_SIZE);
        memory.old.finish_compaction(top.saturating_sub(OLD.start), &self.large_moves);
    }
}
