//! The spaces that objects live in.

mod bump;
mod eden;
mod holes;
mod large;
mod old;
mod regions;
mod survivor;
mod tlab;

use std::ops::Range;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

pub(crate) use eden::{Eden, MAX_CREDIT};
pub(crate) use large::{LARGE_SIZE, Move};
pub(crate) use old::{OldSpace, Promoter};
pub(crate) use regions::is_condemned;
pub(crate) use survivor::{SurvivorBuffer, Survivors};
pub use tlab::Tlab;

use crate::address_map::{IMAGE, OBJECT_ALIGNMENT, OLD};
use crate::object::{Ref, Slot};
use crate::sync::Lock;
use crate::tables::bitmap::{self, BLOCK_SIZE, STARTS};
use crate::tables::cards::CARD_SIZE;
use crate::tables::cells::{CellKind, CellTable};
use crate::tables::classes::ClassTable;

/// Everything that holds references, apart from the runtime's roots.
pub(crate) struct Memory {
    pub eden: Eden,
    pub survivors: Survivors,
    pub old: Arc<OldSpace>,
    pub image_end: AtomicUsize,
    pub classes: Mutex<ClassTable>,
    pub cells: Mutex<CellTable>,
}

impl Memory {
    pub fn new(old_end: usize) -> Self {
        Self {
            eden: Eden::new(),
            survivors: Survivors::new(),
            old: Arc::new(OldSpace::new(old_end)),
            image_end: AtomicUsize::new(IMAGE.start),
            classes: Mutex::new(ClassTable::new()),
            cells: Mutex::new(CellTable::new()),
        }
    }

    pub fn image(&self) -> Range<usize> {
        IMAGE.start..self.image_end.load(Relaxed)
    }

    pub fn cell_area(&self, kind: CellKind) -> Range<usize> {
        self.cells.locked().area(kind)
    }

    /// Every root cell and mirror entry.
    pub fn table_slots(&self) -> impl Iterator<Item = Slot> {
        let cells = CellKind::ALL.map(|kind| self.cell_area(kind));
        cells.into_iter().chain([self.classes.locked().mirrors()]).flat_map(Slot::all_in)
    }

    /// Visits the young objects in address order, while the world is stopped.
    pub fn for_each_young_object(&self, mut visit: impl FnMut(Ref)) {
        for space in [self.eden.used(), self.survivors.used()] {
            let mut address = space.start;
            while address < space.end {
                // The unused end of a buffer is zero, which no header is.
                let object = Ref::from_address(address);
                if object.class() == 0 {
                    address += OBJECT_ALIGNMENT;
                } else {
                    visit(object);
                    address += object.layout().size_of(object);
                }
            }
        }
    }

    /// Visits every object that is not known to be dead, while the world is stopped.
    pub fn for_each_object(&self, mut visit: impl FnMut(Ref)) {
        for block in self.image().step_by(BLOCK_SIZE) {
            bitmap::objects_in(block, STARTS.word(block)).for_each(&mut visit);
        }
        self.old.for_each_object(&mut visit);
        self.for_each_young_object(visit);
    }
}

/// Visits the objects that may reach into a card of the image or the regions.
#[inline(always)]
pub(crate) fn for_each_object_on_card(card: usize, mut visit: impl FnMut(Ref)) {
    const CARD_BITS: u64 = u64::MAX >> (u64::BITS as usize - CARD_SIZE / OBJECT_ALIGNMENT);
    let starts = regions::live_starts(card) >> bitmap::bit_index(card) & CARD_BITS;
    if starts & 1 == 0 {
        let floor = if card < OLD.start { IMAGE.start } else { OLD.start.max(card - LARGE_SIZE) };
        let before = STARTS.last_in(floor..card).filter(|&start| regions::is_live_start(start));
        before.map(Ref::from_address).into_iter().for_each(&mut visit);
    }
    bitmap::objects_in(card, starts).for_each(visit);
}
