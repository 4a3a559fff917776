//! The heap's public face.

use std::sync::Mutex;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use crate::address_map::{EDEN, RESERVATIONS};
use crate::os::Reservation;
use crate::tables::cards;
use crate::tables::cells::CellTable;
use crate::tables::classes::{self, ClassTable};
use crate::{Cause, CellKind, HeapConfig, HeapError, Outcome, Ref, RootCell, Shape, Spaces, Tlab, Usage};

/// The roots outside the heap's own tables: thread stacks and handles.
pub trait Roots {
    /// Passes each root slot once. Slots may hold null. One collection may call this several times.
    fn visit(&mut self, visitor: &mut dyn FnMut(*mut Ref));
}

#[derive(Clone, Copy, Debug)]
pub enum Request {
    Allocation { bytes: usize },
    Full { cause: Cause, clear_soft: bool },
}

pub struct Heap {
    top: AtomicUsize,
    classes: Mutex<ClassTable>,
    cells: Mutex<CellTable>,
    _reservations: [Reservation; 2],
}

impl Heap {
    pub fn new(_config: HeapConfig) -> Result<Heap, HeapError> {
        let [tables, spaces] = RESERVATIONS.map(Reservation::new);
        Ok(Heap {
            top: AtomicUsize::new(EDEN.start),
            classes: Mutex::new(ClassTable::new()),
            cells: Mutex::default(),
            _reservations: [tables?, spaces?],
        })
    }

    pub fn register_class(&self, shape: Shape<'_>, class_address: u32, unloadable: bool) -> Option<u32> {
        self.classes.lock().unwrap().register(shape, class_address, unloadable)
    }

    pub fn release_class(&self, index: u32) {
        self.classes.lock().unwrap().release(index);
    }

    pub fn set_mirror(&self, index: u32, mirror: Ref) {
        cards::store_root(classes::mirror_entry(index), mirror);
    }

    pub fn new_cell(&self, kind: CellKind, value: Ref) -> RootCell {
        let cell = self.cells.lock().unwrap().allocate(kind).expect("a free root cell");
        cell.set(value);
        cell
    }

    pub fn free_cell(&self, cell: RootCell) {
        self.cells.lock().unwrap().free(cell);
    }

    pub fn allocate(&self, tlab: &Tlab, bytes: usize) -> Option<usize> {
        tlab.refill.set(bytes + 4096);
        let start = self.top.fetch_add(tlab.refill.get(), Relaxed);
        tlab.top.set(start + bytes);
        tlab.end.set(start + tlab.refill.get());
        (tlab.end.get() <= EDEN.end).then_some(start)
    }

    pub fn retire(&self, tlab: &Tlab) {
        tlab.top.set(0);
        tlab.end.set(0);
    }

    /// The world must be stopped and every buffer retired.
    pub fn collect(&self, _request: Request, _roots: &mut dyn Roots) -> Outcome {
        Outcome::default()
    }

    pub fn has_pending_references(&self) -> bool {
        false
    }

    pub fn take_pending_references(&self) -> Ref {
        Ref::NULL
    }

    pub fn spaces(&self) -> Spaces {
        let used = self.top.load(Relaxed) - EDEN.start;
        Spaces { eden: Usage { initial: 0, used, committed: used, max: EDEN.len() }, ..Spaces::default() }
    }

    pub fn used(&self) -> usize {
        self.spaces().total().used
    }

    pub fn committed(&self) -> usize {
        self.spaces().total().committed
    }

    pub fn max(&self) -> usize {
        self.spaces().total().max
    }
}
