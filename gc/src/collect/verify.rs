//! The heap checker that stress mode runs around every collection.
//!
//! It checks every slot of every object that is not known to be dead. Run after a marking, that proves
//! the marked objects closed under reachability, which is what a second trace would show.

use super::update_roots;
use crate::address_map::{IMAGE, YOUNG};
use crate::header::{FORWARDED, LOCK_MASK};
use crate::object::{Kind, Ref, Slot};
use crate::space::Memory;
use crate::tables::bitmap::STARTS;
use crate::tables::cards;
use crate::{Roots, barrier, tables::classes};

/// Panics, naming the holder and the slot, if the heap breaks an invariant.
pub(super) fn verify(memory: &Memory, roots: &mut dyn Roots, when: &str) {
    let mut young = Vec::new();
    memory.for_each_young_object(|object| {
        check_header(object, when);
        young.push(object);
    });
    let is_object = |object: Ref| match object {
        Ref::NULL => true,
        _ if object.is_young() => young.binary_search(&object).is_ok(),
        _ if object.is_old() => memory.old.contains(object),
        _ => memory.image().contains(&object.address()) && STARTS.get(object.address()),
    };
    let fault = |slot: Slot| {
        let (address, target) = (slot.address(), slot.get());
        if !is_object(target) {
            Some("is not an object")
        } else if target.is_young() && address < YOUNG.start && !cards::is_dirty(address) {
            Some("is young, but the card is clean")
        } else if target.is_old() && IMAGE.contains(&address) && !cards::was_ever_dirty(address) {
            Some("is outside the image, but the card was never dirty")
        } else {
            None
        }
    };

    let mut index = 0;
    update_roots(roots, |object| {
        assert!(is_object(object), "{when}: root {index} holds {object:?}, which is not an object");
        index += 1;
        object
    });
    for slot in memory.table_slots() {
        if let Some(fault) = fault(slot) {
            panic!("{when}: the table entry at {:#x} holds {:?}, which {fault}", slot.address(), slot.get());
        }
    }
    memory.for_each_object(|holder| {
        check_header(holder, when);
        holder.layout().for_each_slot(holder, |slot| {
            if let Some(fault) = fault(slot).filter(|_| !awaits_clearing(holder, slot)) {
                let (class, offset) = (holder.class(), slot.address() - holder.address());
                panic!(
                    "{when}: {holder:?} of class {class} (at {:#x}) holds {:?} at offset {offset}, which {fault}",
                    classes::address(class),
                    slot.get()
                );
            }
        });
    });
}

fn awaits_clearing(holder: Ref, slot: Slot) -> bool {
    let layout = holder.layout();
    layout.kind() == Kind::Reference
        && slot.address() == holder.slot(layout.reference_fields().referent).address()
        && barrier::peek_weak(slot.get()).is_null()
}

fn check_header(object: Ref, when: &str) {
    let header = object.header_word().load(std::sync::atomic::Ordering::Relaxed);
    let is_valid = header & LOCK_MASK != FORWARDED && object.layout().is_defined();
    assert!(is_valid, "{when}: {object:?} has the bad header {header:#018x}");
}
