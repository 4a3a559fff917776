//! The heap's public face.

use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;

use crate::collect::{Collector, Limits, Shared};
use crate::object::Slot;
use crate::policy::{OldPolicy, Settings};
use crate::reservation::{self, Reserved};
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
    /// Give back what an idle program does not need. A large heap takes a background cycle, so the
    /// request is repeated until the outcome has a full collection or a cycle.
    Idle,
}

/// The heap of this process.
///
/// Some methods need the world stopped: no other thread touches an object, a root or this heap, apart
/// from asking for sizes; every [`Tlab`] is retired; and every allocated object has its header.
pub struct Heap {
    shared: Shared,
    collector: Mutex<Collector>,
    _reserved: Reserved,
}

impl Heap {
    /// Reserves the address map, which takes two system calls and touches no page.
    pub fn new(config: HeapConfig) -> Result<Heap, HeapError> {
        let (settings, reserved) = reservation::reserve(config)?;
        let collector = Collector::new(&settings);
        let shared = Shared { settings, memory: Memory::new(reserved.old_end), limits: Limits::default() };
        collector.set_limits(&shared, 0);
        Ok(Heap { shared, collector: Mutex::new(collector), _reserved: reserved })
    }

    /// A heap that continues from an image. Before using it, the caller maps the saved contents of
    /// [`ImageState::ranges`] over those addresses, privately and with `MAP_FIXED`.
    pub fn restore(config: HeapConfig, state: &ImageState) -> Result<Heap, HeapError> {
        let heap = Heap::new(config)?;
        state.apply(&heap.shared.memory);
        Ok(heap)
    }

    /// Moves every live object to the image space, and makes every class permanent. The heap stays usable,
    /// but the ranges must be saved before the world runs again. The world must be stopped.
    pub fn build_image(&self, roots: &mut dyn Roots) -> Result<ImageState, HeapError> {
        self.shared.memory.classes.locked().make_all_permanent();
        self.collector.locked().build_image(&self.shared, roots);
        if self.shared.memory.old.used() == 0 {
            Ok(ImageState::of(&self.shared.memory))
        } else {
            Err(HeapError::ImageTooLarge)
        }
    }

    /// Gives a class an index, which is never 0; `None` when all are taken. An `unloadable` class lives
    /// only while its mirror is reachable or unset, and every instance keeps the mirror reachable.
    pub fn register_class(&self, shape: Shape<'_>, class_address: u32, unloadable: bool) -> Option<u32> {
        self.shared.memory.classes.locked().register(shape, class_address, unloadable)
    }

    /// One more than the highest index that a class has had.
    pub fn class_count(&self) -> u32 {
        self.shared.memory.classes.locked().end
    }

    /// Frees the index of a class that died, or that never had an instance.
    pub fn release_class(&self, index: u32) {
        self.shared.memory.classes.locked().release(index);
    }

    pub fn set_mirror(&self, index: u32, mirror: Ref) {
        cards::store(classes::mirror_entry(index), mirror);
    }

    /// A new root cell; `None` when all 16 million of its kind are taken.
    pub fn try_new_cell(&self, kind: CellKind, value: Ref) -> Option<RootCell> {
        self.shared.memory.cells.locked().allocate(kind).inspect(|cell| cell.set(value))
    }

    /// A new root cell, for a user that cannot come near the limit of [`Heap::try_new_cell`].
    pub fn new_cell(&self, kind: CellKind, value: Ref) -> RootCell {
        self.try_new_cell(kind, value).expect("fewer than 16 million root cells of a kind")
    }

    pub fn free_cell(&self, cell: RootCell) {
        self.shared.memory.cells.locked().free(cell);
    }

    /// Zeroed memory for an object that did not fit `tlab`. It never collects: `None` asks for that.
    pub fn allocate(&self, tlab: &Tlab, bytes: usize) -> Option<usize> {
        self.find_room(tlab, bytes).inspect(|_| tlab.count(bytes))
    }

    /// Zeroed young memory for a small object of compiled code, which cannot stop for a collection where it
    /// allocates. The flag says that Eden was full, and that the thread must collect at its next safepoint.
    pub fn allocate_young(&self, tlab: &Tlab, bytes: usize) -> Option<(usize, bool)> {
        if bytes > self.shared.limits.largest_young.load(Relaxed) {
            return None;
        }
        let within_size = self.find_room(tlab, bytes).map(|address| (address, false));
        let on_credit = || Some((self.shared.memory.eden.allocate_on_credit(tlab, bytes)?, true));
        within_size.or_else(on_credit).inspect(|_| tlab.count(bytes))
    }

    fn find_room(&self, tlab: &Tlab, bytes: usize) -> Option<usize> {
        let Shared { settings, memory, limits } = &self.shared;
        let largest_young = limits.largest_young.load(Relaxed);
        if bytes > largest_young {
            let used = memory.old.used();
            let is_lean = used < limits.old_lean.load(Relaxed);
            let limit = if is_lean { settings.geometry.max.old } else { limits.old_used.load(Relaxed) };
            let fits = used.saturating_add(bytes) <= limit;
            return fits.then(|| memory.old.allocate(bytes, limits.reserve.load(Relaxed)))?;
        }
        match settings.config.use_tlab {
            Some(false) => memory.eden.allocate(bytes),
            // A buffer must not be able to hold an object that should be born old.
            _ => memory.eden.allocate_refilling(tlab, bytes, largest_young),
        }
    }

    /// Zeroed memory a little beyond the heap's maximum, for the error that says it is exhausted.
    pub fn allocate_overdrawing(&self, bytes: usize) -> Option<usize> {
        const OVERDRAFT: usize = 256 << 10;
        let old = &self.shared.memory.old;
        (old.used().saturating_add(bytes) <= self.max() + OVERDRAFT).then(|| old.allocate(bytes, 0))?
    }

    /// Changes `MinHeapFreeRatio` and `MaxHeapFreeRatio`.
    pub fn set_free_ratios(&self, min: usize, max: usize) {
        self.collector.locked().old.free_percentages = min..=max;
    }

    /// Empties a buffer, before a collection or when its thread ends.
    pub fn retire(&self, tlab: &Tlab) {
        tlab.retire();
    }

    /// Keeps a live object from moving until `unpin`, if that is cheap: it is large, or in the image.
    /// The caller keeps the object reachable.
    pub fn pin(&self, object: Ref) -> bool {
        self.change_pins(object, 1)
    }

    /// Undoes a `pin` of an object that has not moved since, and says whether that had succeeded.
    pub fn unpin(&self, object: Ref) -> bool {
        self.change_pins(object, usize::MAX)
    }

    fn change_pins(&self, object: Ref, wrapping_step: usize) -> bool {
        let is_large = object.is_old() && object.layout().size_of(object) >= LARGE_SIZE;
        if is_large {
            self.shared.limits.pins.fetch_add(wrapping_step, Relaxed);
        }
        is_large || self.shared.memory.image().contains(&object.address())
    }

    /// The world must be stopped.
    pub fn collect(&self, request: Request, roots: &mut dyn Roots) -> Outcome {
        self.collector.locked().collect(&self.shared, request, roots)
    }

    /// Has the next young collection begin a background cycle, which unloads classes too. Refuses if the
    /// heap is small enough for a full collection to meet the pause goal.
    pub fn request_background_cycle(&self, cause: Cause) -> bool {
        let accepted =
            OldPolicy::prefers_background(&self.shared.settings, self.shared.memory.old.small_used());
        if accepted {
            self.collector.locked().request_cycle(cause);
        }
        accepted
    }

    /// Visits every object that is not known to be dead, in the image too. The world must be stopped,
    /// though buffers need not be retired, and `visit` must not ask this heap for sizes.
    pub fn for_each_object(&self, visit: impl FnMut(Ref)) {
        self.collector.locked().undisturbed(|| self.shared.memory.for_each_object(visit));
    }

    /// Visits the objects that strong root cells hold. The world must be stopped.
    pub fn for_each_strong_cell(&self, visit: impl FnMut(Ref)) {
        let cells = Slot::all_in(self.shared.memory.cell_area(CellKind::Strong));
        cells.map(|cell| cell.get()).filter(|object| !object.is_null()).for_each(visit);
    }

    pub fn has_pending_references(&self) -> bool {
        !PENDING_REFERENCES.get().is_null()
    }

    /// The references that collections have cleared, linked through `discovered`. One thread calls this.
    pub fn take_pending_references(&self) -> Ref {
        PENDING_REFERENCES.take()
    }

    /// The value for `SoftReference.clock`, which changes with each collection.
    pub fn soft_clock(&self) -> i64 {
        self.collector.locked().soft_clock
    }

    pub fn spaces(&self) -> Spaces {
        self.collector.locked().spaces(&self.shared)
    }

    /// The processors that the collectors count on.
    pub fn processors(&self) -> usize {
        self.shared.settings.processors()
    }

    /// The machine's memory, or the limit of the process's control group.
    pub fn available_memory(&self) -> usize {
        Settings::memory_gauge(&self.shared.settings.config)()
    }

    pub fn used(&self) -> usize {
        self.spaces().total().used
    }

    pub fn committed(&self) -> usize {
        self.spaces().total().committed
    }

    pub fn max(&self) -> usize {
        self.shared.settings.geometry.usable()
    }
}

impl Drop for Heap {
    fn drop(&mut self) {
        self.collector.locked().shut_down(&self.shared.memory);
    }
}
