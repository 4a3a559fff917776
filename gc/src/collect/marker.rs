//! Marking the old generation, in a pause or beside the program.
//!
//! An object is white while its first mark bit is clear, grey while it is on a stack, and black once it
//! has been scanned. Young and image objects are never marked: they count as live.

use super::references::{self, Clearing, Trace};
use super::update_roots;
use super::work::{self, NEIGHBOURHOOD, Task};
use crate::object::{Kind, Layout, Ref, Slot};
use crate::space::{self, LARGE_SIZE, Memory};
use crate::sync::Lock;
use crate::tables::bitmap::{Access, MARKS};
use crate::tables::cards::{self, CARD_SIZE};
use crate::tables::classes;
use crate::{CellKind, Roots, raw};

/// What the runtime must hear of after a marking.
pub(super) struct Losses {
    pub classes: Vec<u32>,
    pub weak_cells: usize,
}

pub(super) struct Marker {
    access: Access,
    clearing: Clearing,
    /// Grey objects, and runs of slots that are still to be scanned.
    pub stack: Vec<Task>,
    /// References whose referents were left alone.
    pub discovered: Vec<Ref>,
    /// The bytes of the small objects that were scanned.
    pub small_live: usize,
}

impl Marker {
    pub fn new(access: Access, clearing: Clearing) -> Self {
        Self { access, clearing, stack: Vec::new(), discovered: Vec::new(), small_live: 0 }
    }

    #[inline(always)]
    fn shade(&mut self, object: Ref) {
        if object.is_old() && MARKS.claim(object.address(), self.access) {
            self.stack.push(Task::single(object.address()));
        }
    }

    /// Shades what the runtime's roots hold.
    pub fn shade_stacks(&mut self, roots: &mut dyn Roots) {
        update_roots(roots, |object| {
            self.shade(object);
            object
        });
    }

    /// Shades every strong root. The young generation must be empty.
    pub fn shade_roots(&mut self, memory: &Memory, roots: &mut dyn Roots) {
        self.shade_stacks(roots);
        Slot::all_in(memory.cell_area(CellKind::Strong)).for_each(|cell| self.shade(cell.get()));
        for class in 1..memory.classes.locked().end {
            let mirror = classes::mirror(class);
            if mirror.is_old() && !Layout::of(class).is_unloadable() {
                self.shade(mirror);
            }
        }
        for_each_written_image_slot(memory, |slot| self.shade(slot.get()));
    }

    /// Does at most about `budget` tasks, and tells whether that emptied the stack.
    pub fn drain(&mut self, mut budget: usize) -> bool {
        // Tasks wait in this ring while their memory is fetched.
        let mut ring = [None::<Task>; 8];
        let mut waiting = 0;
        for position in (0..ring.len()).cycle() {
            let incoming = if budget > 0 { self.stack.pop() } else { None };
            if let Some(task) = incoming {
                raw::prefetch(task.address());
                waiting += 1;
            } else if waiting == 0 {
                break;
            }
            if let Some(task) = std::mem::replace(&mut ring[position], incoming) {
                waiting -= 1;
                budget = budget.saturating_sub(self.perform(task));
            }
        }
        self.stack.is_empty()
    }

    /// Returns the cost, in objects.
    #[inline(always)]
    fn perform(&mut self, task: Task) -> usize {
        const RUN_COST: usize = 16;
        if task.is_run() {
            work::first_piece(task.slots(), &mut self.stack).for_each(|slot| self.shade(slot.get()));
            return RUN_COST;
        }
        let object = Ref::from_address(task.address());
        raw::prefetch(object.address() + NEIGHBOURHOOD);
        let layout = object.layout();
        let bytes = layout.size_of(object);
        if bytes < LARGE_SIZE {
            MARKS.set_range(object.address()..object.address() + bytes, self.access);
            self.small_live += bytes;
        }
        if layout.is_unloadable() {
            self.shade(classes::mirror(object.class()));
        }
        layout.for_each_field(object, |slot| self.shade(slot.get()));
        match layout.kind() {
            Kind::Instance | Kind::PrimitiveArray => {}
            Kind::ReferenceArray | Kind::Mirror => {
                let elements = layout.elements(object);
                self.stack.extend((!elements.is_empty()).then(|| Task::run(elements)));
            }
            Kind::Reference => self.discover(object, layout),
        }
        1
    }

    #[inline(never)]
    fn discover(&mut self, reference: Ref, layout: &Layout) {
        let fields = layout.reference_fields();
        let referent = reference.slot(fields.referent).get();
        if !is_marked(referent) && self.clearing.applies_to(reference, &fields) {
            self.discovered.push(reference);
        } else {
            self.shade(referent);
        }
    }

    /// After the last drain: settles references, weak cells and classes.
    pub fn finish(&mut self, memory: &Memory) -> Losses {
        references::process(&std::mem::take(&mut self.discovered), self);
        let [_, weak_cells] = [CellKind::ClassOwned, CellKind::Weak]
            .map(|kind| references::process_weak_cells(Slot::all_in(memory.cell_area(kind)), self));
        let all = 1..memory.classes.locked().end;
        let dead: Vec<u32> = all.filter(|&class| !is_marked(classes::mirror(class))).collect();
        dead.iter().for_each(|&class| classes::mirror_entry(class).set(Ref::NULL));
        Losses { classes: dead, weak_cells }
    }
}

/// Whether the marking so far lets `object` live. Null does.
pub(super) fn is_marked(object: Ref) -> bool {
    !object.is_old() || MARKS.get(object.address())
}

impl Trace for Marker {
    fn survivor(&self, object: Ref) -> Option<Ref> {
        is_marked(object).then_some(object)
    }

    fn resurrect(&mut self, slots: &[Slot]) {
        self.clearing = Clearing::None;
        slots.iter().for_each(|slot| self.shade(slot.get()));
        self.drain(usize::MAX);
    }
}

/// Visits the image's slots that may lead out of it. No other page of the image is read.
pub(super) fn for_each_written_image_slot(memory: &Memory, mut visit: impl FnMut(Slot)) {
    cards::for_each_remembered(memory.image(), |card| {
        space::for_each_object_on_card(card, |object| {
            object.layout().for_each_slot_in(object, &(card..card + CARD_SIZE), &mut visit);
        });
    });
}
