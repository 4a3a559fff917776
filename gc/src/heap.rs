//! The heap's public face.

use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;

use crate::address_map::RESERVATIONS;
use crate::collect::{Collector, Limits};
use crate::object::Slot;
use crate::os::Reservation;
use crate::policy::{OldPolicy, Settings};
use crate::space::{LARGE_SIZE, Memory};
use crate::sync::Lock;
use crate::tables::cells::PENDING_REFERENCES;
use crate::tables::{cards, classes};
use crate::{
    Cause, CellKind, HeapConfig, HeapError, ImageState, Outcome, Ref, RootCell, Shape, Spaces, Tlab,
};

/// The roots outside the heap's own tables: thread stacks and handles.
pub trait Roots {
    /// Passes each root slot once; it must be valid to read and write, and hold null or an object.
    /// One collection may call this several times.
    fn visit(&mut self, visitor: &mut dyn FnMut(*mut Ref));
}

#[derive(Clone, Copy, Debug)]
pub enum Request {
    /// Collect as little as makes room for an object, and allocate it.
    Allocation {
        bytes: usize,
    },
    Full {
        cause: Cause,
        clear_soft: bool,
    },
}

/// The heap of this process.
///
/// Some methods need the world stopped: no other thread touches an object, a root or this heap, apart
/// from asking for sizes; every [`Tlab`] is retired; and every allocated object has its header.
pub struct Heap {
    settings: Settings,
    memory: Memory,
    limits: Limits,
    collector: Mutex<Collector>,
    _reservations: [Reservation; 2],
}

impl Heap {
    /// Reserves the address map, which takes two system calls and touches no page.
    pub fn new(config: HeapConfig) -> Result<Heap, HeapError> {
        let settings = Settings::new(config)?;
        let [tables, spaces] = RESERVATIONS.map(Reservation::new);
        let _reservations = [tables?, spaces?];
        let (memory, limits, collector) = (Memory::new(), Limits::default(), Collector::new(&settings));
        collector.set_limits(&settings, &memory, &limits, 0);
        Ok(Heap { settings, memory, limits, collector: Mutex::new(collector), _reservations })
    }

    /// A heap that continues from an image. Before using it, the caller maps the saved contents of
    /// [`ImageState::ranges`] over those addresses, privately and with `MAP_FIXED`.
    pub fn restore(config: HeapConfig, state: &ImageState) -> Result<Heap, HeapError> {
        let heap = Heap::new(config)?;
        state.apply(&heap.memory);
        Ok(heap)
    }

    /// Moves every live object to the image space, and makes every class permanent. The heap stays usable,
    /// but the ranges must be saved before the world runs again. The world must be stopped.
    pub fn build_image(&self, roots: &mut dyn Roots) -> Result<ImageState, HeapError> {
        self.memory.classes.locked().make_all_permanent();
        self.collector.locked().build_image((&self.settings, &self.memory, &self.limits), roots);
        if self.memory.old.used() == 0 {
            Ok(ImageState::of(&self.memory))
        } else {
            Err(HeapError::ImageTooLarge)
        }
    }

    /// Gives a class an index, which is never 0; `None` when all are taken. An `unloadable` class lives
    /// only while its mirror is reachable or unset, and every instance keeps the mirror reachable.
    pub fn register_class(&self, shape: Shape<'_>, class_address: u32, unloadable: bool) -> Option<u32> {
        self.memory.classes.locked().register(shape, class_address, unloadable)
    }

    /// Frees the index of a class that died, or that never had an instance.
    pub fn release_class(&self, index: u32) {
        self.memory.classes.locked().release(index);
    }

    pub fn set_mirror(&self, index: u32, mirror: Ref) {
        cards::store(classes::mirror_entry(index), mirror);
    }

    /// A new root cell; `None` when all 16 million of its kind are taken.
    pub fn try_new_cell(&self, kind: CellKind, value: Ref) -> Option<RootCell> {
        self.memory.cells.locked().allocate(kind).inspect(|cell| cell.set(value))
    }

    /// A new root cell, for a user that cannot come near the limit of [`Heap::try_new_cell`].
    pub fn new_cell(&self, kind: CellKind, value: Ref) -> RootCell {
        self.try_new_cell(kind, value).expect("fewer than 16 million root cells of a kind")
    }

    pub fn free_cell(&self, cell: RootCell) {
        self.memory.cells.locked().free(cell);
    }

    /// Zeroed memory for an object that did not fit `tlab`. It never collects: `None` asks for that.
    pub fn allocate(&self, tlab: &Tlab, bytes: usize) -> Option<usize> {
        self.find_room(tlab, bytes).inspect(|_| tlab.count(bytes))
    }

    fn find_room(&self, tlab: &Tlab, bytes: usize) -> Option<usize> {
        let largest_young = self.limits.largest_young.load(Relaxed);
        if bytes > largest_young {
            let used = self.memory.old.used().checked_add(bytes)?;
            let reserve = self.limits.reserve.load(Relaxed);
            return (used <= self.limits.old_used.load(Relaxed))
                .then(|| self.memory.old.allocate(bytes, reserve))?;
        }
        match self.settings.config.use_tlab {
            Some(false) => self.memory.eden.allocate(bytes),
            // A buffer must not be able to hold an object that should be born old.
            _ => self.memory.eden.allocate_refilling(tlab, bytes, largest_young),
        }
    }

    /// Empties a buffer, before a collection or when its thread ends.
    pub fn retire(&self, tlab: &Tlab) {
        tlab.retire();
    }

    /// Keeps a live object from moving until `unpin`, if that is cheap: it is large, or in the image.
    /// The caller keeps the object reachable.
    pub fn pin(&self, object: Ref) -> bool {
        let is_large = object.is_old() && object.layout().size_of(object) >= LARGE_SIZE;
        self.limits.pins.fetch_add(is_large.into(), Relaxed);
        is_large || self.memory.image().contains(&object.address())
    }

    /// Undoes a `pin` that succeeded.
    pub fn unpin(&self, object: Ref) {
        self.limits.pins.fetch_sub(object.is_old().into(), Relaxed);
    }

    /// The world must be stopped.
    pub fn collect(&self, request: Request, roots: &mut dyn Roots) -> Outcome {
        self.collector.locked().collect((&self.settings, &self.memory, &self.limits), request, roots)
    }

    /// Has the next young collection begin a background cycle, which unloads classes too. Refuses if the
    /// heap is small enough for a full collection to meet the pause goal.
    pub fn request_background_cycle(&self, cause: Cause) -> bool {
        let accepted = OldPolicy::prefers_background(&self.settings, self.memory.old.small_used());
        if accepted {
            self.collector.locked().request_cycle(cause);
        }
        accepted
    }

    /// Visits every object that is not known to be dead, in the image too. The world must be stopped.
    pub fn for_each_object(&self, visit: impl FnMut(Ref)) {
        self.collector.locked().undisturbed(|| self.memory.for_each_object(visit));
    }

    /// Visits the objects that strong root cells hold. The world must be stopped.
    pub fn for_each_strong_cell(&self, visit: impl FnMut(Ref)) {
        let cells = Slot::all_in(self.memory.cell_area(CellKind::Strong));
        cells.map(|cell| cell.get()).filter(|object| !object.is_null()).for_each(visit);
    }

    pub fn has_pending_references(&self) -> bool {
        !PENDING_REFERENCES.get().is_null()
    }

    /// The references that collections have cleared, linked through `discovered`. One thread calls this.
    pub fn take_pending_references(&self) -> Ref {
        let first = PENDING_REFERENCES.get();
        PENDING_REFERENCES.set(Ref::NULL);
        first
    }

    /// The value for `SoftReference.clock`, which changes with each collection.
    pub fn soft_clock(&self) -> i64 {
        self.collector.locked().soft_clock()
    }

    pub fn spaces(&self) -> Spaces {
        self.collector.locked().spaces(&self.settings, &self.memory)
    }

    pub fn used(&self) -> usize {
        self.spaces().total().used
    }

    pub fn committed(&self) -> usize {
        self.spaces().total().committed
    }

    pub fn max(&self) -> usize {
        self.settings.geometry.usable()
    }
}

impl Drop for Heap {
    fn drop(&mut self) {
        self.collector.locked().shut_down(&self.memory);
    }
}
