//! Root cells: the slots through which metadata and JNI global references hold objects.
//!
//! Cards cover the cells, so a young collection visits only those that were given a young object.

use std::num::NonZeroU32;
use std::ops::Range;

use super::cards;
use crate::address_map::{CELL_AREA_SIZE, CELLS};
use crate::barrier;
use crate::object::{Ref, Slot};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CellKind {
    Strong,
    /// Strong in young collections and weak in the others, so that it does not keep its class loaded.
    ClassOwned,
    /// Cleared once its object is unreachable even for finalizers, like a JNI weak global reference.
    Weak,
}

impl CellKind {
    pub(crate) const ALL: [CellKind; 3] = [CellKind::Strong, CellKind::ClassOwned, CellKind::Weak];

    pub(crate) fn area_start(self) -> usize {
        CELLS.start + self as usize * CELL_AREA_SIZE
    }
}

/// The address of a slot that the collector keeps up to date.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct RootCell(NonZeroU32);

impl RootCell {
    /// The cell's object, which a concurrent marking then counts as reachable.
    #[inline]
    pub fn get(self) -> Ref {
        barrier::resolve_weak(self.peek())
    }

    /// The cell's object, only to test or compare: one from a weak cell must not be stored or used.
    #[inline]
    pub fn peek(self) -> Ref {
        Slot::at(self.bits() as usize).get()
    }

    #[inline]
    pub fn set(self, value: Ref) {
        cards::store(Slot::at(self.bits() as usize), value);
    }

    /// For reading only: writes go through `set`.
    #[inline]
    pub fn slot(self) -> *mut Ref {
        self.bits() as usize as *mut Ref
    }

    #[inline]
    pub fn bits(self) -> u32 {
        self.0.get()
    }

    /// The cell that gave these `bits`; `None` for zero and anything else that is not a cell.
    #[inline]
    pub fn from_bits(bits: u32) -> Option<RootCell> {
        Self::containing(bits as usize)
    }

    /// The cell whose slot is at `address`, if that is one.
    #[inline]
    pub fn containing(address: usize) -> Option<RootCell> {
        let is_cell = CELLS.contains(&address) && address.is_multiple_of(Slot::SIZE);
        NonZeroU32::new(address as u32).filter(|_| is_cell).map(RootCell)
    }

    #[inline]
    pub fn kind(self) -> CellKind {
        CellKind::ALL[(self.bits() as usize - CELLS.start) / CELL_AREA_SIZE]
    }
}

/// The first strong cell heads the references that wait for the JDK's reference handler.
pub(crate) const PENDING_REFERENCES: Slot = Slot::at(CELLS.start);

/// Hands out cells. A free cell holds null.
pub(crate) struct CellTable {
    /// Bytes ever used, by kind.
    pub used: [usize; 3],
    free: [Vec<RootCell>; 3],
}

impl CellTable {
    pub fn new() -> Self {
        Self { used: [Slot::SIZE, 0, 0], free: Default::default() }
    }

    pub fn allocate(&mut self, kind: CellKind) -> Option<RootCell> {
        self.free[kind as usize].pop().or_else(|| {
            let used = &mut self.used[kind as usize];
            let cell = RootCell::containing(kind.area_start() + *used).filter(|_| *used < CELL_AREA_SIZE)?;
            *used += Slot::SIZE;
            Some(cell)
        })
    }

    pub fn free(&mut self, cell: RootCell) {
        cell.set(Ref::NULL);
        self.free[cell.kind() as usize].push(cell);
    }

    /// The slots of one kind that were ever used.
    pub fn area(&self, kind: CellKind) -> Range<usize> {
        kind.area_start()..kind.area_start() + self.used[kind as usize]
    }
}
