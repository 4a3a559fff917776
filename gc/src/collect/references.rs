//! Soft, weak, final and phantom references, for every kind of collection.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use crate::object::{Ref, ReferenceFields, Slot, Strength};
use crate::raw;
use crate::tables::cards;
use crate::tables::cells::PENDING_REFERENCES;

/// Which references a trace may clear. It follows the others like strong fields.
#[derive(Clone, Copy)]
pub(crate) enum Clearing {
    None,
    /// Weak, final and phantom references, and soft ones last used before this time on the soft clock.
    SoftBefore(i64),
}

impl Clearing {
    pub const KEEP_SOFT: Clearing = Clearing::SoftBefore(i64::MIN);
    pub const ALL: Clearing = Clearing::SoftBefore(i64::MAX);

    pub(super) fn applies_to(self, reference: Ref, fields: &ReferenceFields) -> bool {
        let Clearing::SoftBefore(cutoff) = self else { return false };
        match fields.strength {
            Strength::Soft => {
                let last_use = raw::at::<AtomicU64>(reference.address() + fields.timestamp as usize);
                (last_use.load(Relaxed) as i64) < cutoff
            }
            Strength::Final => reference.slot(fields.next).get().is_null(),
            Strength::Weak | Strength::Phantom => true,
        }
    }
}

/// A trace that has reached everything strongly reachable.
pub(super) trait Trace {
    /// Where an object is now, unless the trace has found no way to it.
    fn survivor(&self, object: Ref) -> Option<Ref>;

    /// Traces from the slots, clearing no reference that it meets.
    fn resurrect(&mut self, slots: &[Slot]);
}

/// Settles the references whose referents the trace left alone, and makes pending those that lost them.
pub(super) fn process(discovered: &[Ref], trace: &mut impl Trace) {
    let with_fields =
        || discovered.iter().map(|&reference| (reference, reference.layout().reference_fields()));
    let mut finalizable = Vec::new();
    for (reference, fields) in with_fields().filter(|(_, fields)| fields.strength != Strength::Phantom) {
        let referent = reference.slot(fields.referent);
        if update(referent, trace) {
            continue;
        }
        if fields.strength == Strength::Final {
            finalizable.push(referent);
            cards::store(reference.slot(fields.next), reference);
            make_pending(reference, &fields);
        } else {
            clear(reference, &fields);
        }
    }
    trace.resurrect(&finalizable);
    for (reference, fields) in with_fields().filter(|(_, fields)| fields.strength == Strength::Phantom) {
        if !update(reference.slot(fields.referent), trace) {
            clear(reference, &fields);
        }
    }
}

/// Clears the root cells whose objects died, and updates the others. Returns how many it cleared.
pub(super) fn process_weak_cells(cells: impl Iterator<Item = Slot>, trace: &impl Trace) -> usize {
    cells.filter(|&cell| !update(cell, trace)).inspect(|cell| cell.set(Ref::NULL)).count()
}

/// Points a slot at its surviving object, or tells that there is none. Null counts as surviving.
fn update(slot: Slot, trace: &impl Trace) -> bool {
    let object = slot.get();
    let Some(survivor) = trace.survivor(object) else { return false };
    if survivor != object || survivor.is_young() {
        cards::store(slot, survivor);
    }
    true
}

pub(super) fn clear(reference: Ref, fields: &ReferenceFields) {
    reference.slot(fields.referent).set(Ref::NULL);
    make_pending(reference, fields);
}

/// Outside a pause, the JDK's reference handler may take the list at any moment.
fn make_pending(reference: Ref, fields: &ReferenceFields) {
    loop {
        let first = PENDING_REFERENCES.get();
        cards::store(reference.slot(fields.discovered), first);
        if PENDING_REFERENCES.replace(first, reference) {
            return cards::dirty(PENDING_REFERENCES.address());
        }
    }
}
