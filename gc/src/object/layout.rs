//! The compact form of a shape, which the collectors read for every object.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU8, AtomicU32};

use super::header::{self, ARRAY_DATA_OFFSET, ARRAY_LENGTH_OFFSET};
use super::{Ref, Shape, Slot, Strength};
use crate::address_map::{LAYOUTS, OBJECT_ALIGNMENT};
use crate::raw::{self, Plain};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Instance,
    PrimitiveArray,
    ReferenceArray,
    Mirror,
    Reference,
}

/// The fields of a `Reference` that the collector uses, as offsets.
#[derive(Clone, Copy)]
pub(crate) struct ReferenceFields {
    pub strength: Strength,
    pub referent: u32,
    pub discovered: u32,
    pub next: u32,
    pub timestamp: u32,
}

const STRENGTHS: [Strength; 4] = [Strength::Soft, Strength::Weak, Strength::Final, Strength::Phantom];
/// Reference fields below this offset are bits of `Layout::near`.
const NEAR_LIMIT: u32 = header::SIZE as u32 + u32::BITS * Slot::SIZE as u32;

/// An entry of the table by class index. An unused entry has size 0.
#[repr(C, align(16))]
pub(crate) struct Layout {
    /// An instance's size, or the fixed part of an array or mirror.
    size: AtomicU32,
    /// A bit for each of the first 32 slots after the header that holds a strong reference.
    near: AtomicU32,
    /// Zero, or the address of `u32`s: a count, that many further offsets, then any `ReferenceFields`.
    details: AtomicU32,
    kind: AtomicU8,
    element_shift: AtomicU8,
    unloadable: AtomicU8,
}

impl Plain for Layout {}

impl Layout {
    #[inline(always)]
    pub fn of(class: u32) -> &'static Layout {
        raw::at(LAYOUTS + class as usize * size_of::<Layout>())
    }

    #[inline(always)]
    pub fn of_header(header: u64) -> &'static Layout {
        Self::of(header as u32 >> header::CLASS_SHIFT)
    }

    /// Fills this entry. `store` gives the address of a lasting copy of the details, if there is room.
    pub fn define(
        &self,
        shape: Shape<'_>,
        unloadable: bool,
        store: impl FnOnce(Vec<u32>) -> Option<u32>,
    ) -> Option<()> {
        let array = ARRAY_DATA_OFFSET as u32;
        let (kind, size, references, shift) = match shape {
            Shape::Instance { size, references } => (Kind::Instance, size, references, 0),
            Shape::Reference { size, references, .. } => (Kind::Reference, size, references, 0),
            Shape::Mirror { size, references } => (Kind::Mirror, size, references, 0),
            Shape::PrimitiveArray { element_shift } => (Kind::PrimitiveArray, array, &[][..], element_shift),
            Shape::ReferenceArray => (Kind::ReferenceArray, array, &[][..], Slot::SIZE.ilog2() as u8),
        };
        let mut details: Vec<u32> = references.iter().copied().filter(|&at| at >= NEAR_LIMIT).collect();
        let far = details.len() as u32;
        if let Shape::Reference { strength, referent, discovered, next, timestamp, .. } = shape {
            details.extend([strength as u32, referent, discovered, next, timestamp]);
        }
        let details = if details.is_empty() { 0 } else { store([&[far], &details[..]].concat())? };
        let near = references.iter().filter(|&&at| at < NEAR_LIMIT);
        let near = near.fold(0, |bits, at| bits | 1 << ((at - header::SIZE as u32) / Slot::SIZE as u32));
        let size = if kind == Kind::Mirror { size } else { size.next_multiple_of(OBJECT_ALIGNMENT as u32) };
        self.size.store(size, Relaxed);
        self.near.store(near, Relaxed);
        self.details.store(details, Relaxed);
        self.kind.store(kind as u8, Relaxed);
        self.element_shift.store(shift, Relaxed);
        self.unloadable.store(unloadable.into(), Relaxed);
        Some(())
    }

    pub fn undefine(&self) {
        self.size.store(0, Relaxed);
        self.make_permanent();
    }

    pub fn make_permanent(&self) {
        self.unloadable.store(0, Relaxed);
    }

    pub fn is_defined(&self) -> bool {
        self.size.load(Relaxed) != 0
    }

    #[inline(always)]
    pub fn is_unloadable(&self) -> bool {
        self.unloadable.load(Relaxed) != 0
    }

    #[inline(always)]
    pub fn kind(&self) -> Kind {
        match self.kind.load(Relaxed) {
            0 => Kind::Instance,
            1 => Kind::PrimitiveArray,
            2 => Kind::ReferenceArray,
            3 => Kind::Mirror,
            _ => Kind::Reference,
        }
    }

    /// Reads nothing of the object's header, which may already hold a forwarding address.
    #[inline(always)]
    pub fn size_of(&self, object: Ref) -> usize {
        let aligned = |bytes: usize| (bytes + OBJECT_ALIGNMENT - 1) & !(OBJECT_ALIGNMENT - 1);
        match self.kind() {
            Kind::Instance | Kind::Reference => self.size.load(Relaxed) as usize,
            Kind::Mirror => aligned(object.u32_at(header::MIRROR_SIZE_OFFSET)),
            Kind::PrimitiveArray | Kind::ReferenceArray => {
                let data = object.u32_at(ARRAY_LENGTH_OFFSET) << self.element_shift.load(Relaxed);
                aligned(ARRAY_DATA_OFFSET + data)
            }
        }
    }

    fn far_offsets(&self) -> &'static [AtomicU32] {
        let details = self.details.load(Relaxed) as usize;
        raw::slice(details + size_of::<u32>(), raw::at::<AtomicU32>(details).load(Relaxed) as usize)
    }

    /// Only for `Kind::Reference`.
    pub fn reference_fields(&self) -> ReferenceFields {
        let words = raw::slice::<AtomicU32>(self.far_offsets().as_ptr_range().end as usize, 5);
        let [strength, referent, discovered, next, timestamp] =
            std::array::from_fn(|index| words[index].load(Relaxed));
        ReferenceFields { strength: STRENGTHS[strength as usize], referent, discovered, next, timestamp }
    }

    /// The run of slots whose length differs between objects: an array's elements or a mirror's statics.
    #[inline(always)]
    pub fn elements(&self, object: Ref) -> Range<usize> {
        let count = match self.kind() {
            Kind::ReferenceArray => object.u32_at(ARRAY_LENGTH_OFFSET),
            Kind::Mirror => object.u32_at(header::MIRROR_REFERENCES_OFFSET),
            _ => 0,
        };
        let start = object.address() + self.size.load(Relaxed) as usize;
        start..start + count * Slot::SIZE
    }

    /// Visits the strong instance fields: neither `elements` nor a referent.
    #[inline(always)]
    pub fn for_each_field(&self, object: Ref, mut visit: impl FnMut(Slot)) {
        let mut near = self.near.load(Relaxed);
        while near != 0 {
            visit(object.slot(header::SIZE as u32 + near.trailing_zeros() * Slot::SIZE as u32));
            near &= near - 1;
        }
        if self.details.load(Relaxed) != 0 {
            self.far_offsets().iter().for_each(|offset| visit(object.slot(offset.load(Relaxed))));
        }
    }

    /// Visits every slot of the object that lies in `window`, a referent too.
    #[inline(always)]
    pub fn for_each_slot_in(&self, object: Ref, window: &Range<usize>, mut visit: impl FnMut(Slot)) {
        let mut visit_inside = |slot: Slot| {
            if window.contains(&slot.address()) {
                visit(slot);
            }
        };
        self.for_each_field(object, &mut visit_inside);
        match self.kind() {
            Kind::Instance | Kind::PrimitiveArray => {}
            Kind::Reference => visit_inside(object.slot(self.reference_fields().referent)),
            Kind::ReferenceArray | Kind::Mirror => {
                let elements = self.elements(object);
                Slot::all_in(elements.start.max(window.start)..elements.end.min(window.end)).for_each(visit);
            }
        }
    }

    /// Visits every slot of the object, a referent too.
    #[inline(always)]
    pub fn for_each_slot(&self, object: Ref, visit: impl FnMut(Slot)) {
        self.for_each_slot_in(object, &(0..usize::MAX), visit);
    }
}
