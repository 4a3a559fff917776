//! The barriers around every reference store and `Reference.get`.
//!
//! They keep four invariants:
//!
//! 1. A slot outside the young generation that holds a young object lies on a dirty card.
//! 2. An image slot that holds an object outside the image lies on a card that was dirtied once.
//! 3. While concurrent marking runs, whatever was reachable when it began gets marked (a snapshot at the
//!    beginning). The young generation is empty at that moment, so only overwriting a slot outside it,
//!    or reading a weak one, can hide an object from the marker.
//! 4. Once a marking has ended, no thread obtains an object that it left unmarked, even from a reference
//!    that is still waiting to be cleared.
//!
//! So a store to a young object needs no barrier at all. Generated code does this, with the constants
//! of [`address_map`](crate::address_map), unsigned comparisons and no safepoint in between:
//!
//! ```text
//!         cmp  holder, FIRST_YOUNG_REFERENCE    ; the 32-bit reference of the object written to
//!         jb   outside
//!         mov  [slot], value
//! done:
//!
//! outside:
//!         cmp  byte [MARKING_FLAG], 0
//!         jne  marking                          ; call `store(slot, value)`, a leaf, and go to `done`
//!         mov  [slot], value
//!         cmp  value, FIRST_YOUNG_REFERENCE     ; these four lines only save work for the collector
//!         jae  card
//!         cmp  holder, FIRST_OLD_REFERENCE
//!         jae  done
//! card:   shr  slot, CARD_SHIFT
//!         mov  byte [CARDS + slot], DIRTY
//!         shr  slot, SUMMARY_SHIFT - CARD_SHIFT
//!         mov  byte [CARD_SUMMARIES + slot], DIRTY
//!         jmp  done
//! ```
//!
//! Storing null needs no card. `Reference.get` loads the referent, and replaces it by [`resolve_weak`]'s
//! result if `MARKING_FLAG` is set. A new object may be old, so its first stores need the barrier too.

use std::sync::atomic::Ordering::{Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicU8, AtomicU32};

use crate::address_map::{MARKING_FLAG, OLD, YOUNG};
use crate::object::Slot;
use crate::tables::cards;
use crate::{Ref, collect, raw, space};

/// What a background cycle needs of the barriers: the value of `MARKING_FLAG`.
#[derive(Clone, Copy)]
pub(crate) enum Duty {
    None,
    Marking,
    Clearing,
}

#[inline(always)]
fn duty_is(duty: Duty) -> bool {
    raw::at::<AtomicU8>(MARKING_FLAG).load(Relaxed) == duty as u8
}

#[inline(always)]
pub(crate) fn is_marking() -> bool {
    duty_is(Duty::Marking)
}

pub(crate) fn set_duty(duty: Duty) {
    raw::at::<AtomicU8>(MARKING_FLAG).store(duty as u8, Relaxed);
}

/// Tells the concurrent marker that `object` is reachable.
#[cold]
#[inline(never)]
extern "C" fn shade(object: Ref) {
    collect::shade(object);
}

/// What the program may use of an object that it read from a weak slot.
#[inline(always)]
#[must_use]
pub extern "C" fn resolve_weak(object: Ref) -> Ref {
    #[cold]
    #[inline(never)]
    extern "C" fn during_cycle(object: Ref) -> Ref {
        if is_marking() {
            collect::shade(object);
        }
        peek_weak(object)
    }

    if duty_is(Duty::None) { object } else { during_cycle(object) }
}

/// As [`resolve_weak`], for an object that is only compared, as by `refersTo`: it keeps nothing alive.
#[inline(always)]
#[must_use]
pub extern "C" fn peek_weak(object: Ref) -> Ref {
    if duty_is(Duty::Clearing) && space::is_condemned(object) { Ref::NULL } else { object }
}

/// Runs `write`, which may put `value` in the slot, between the two hooks.
#[inline(always)]
fn guarded<T>(slot: *mut Ref, value: Ref, write: impl FnOnce(&AtomicU32) -> T) -> T {
    let address = slot as usize;
    if address >= YOUNG.start {
        return write(raw::at(address));
    }
    if is_marking() {
        shade(Slot::at(address).get());
    }
    let result = write(raw::at(address));
    if value.is_young() || address < OLD.start {
        cards::dirty(address);
    }
    result
}

/// Stores with release order; a volatile store adds its own fence.
///
/// # Safety
/// `slot` is a reference field or element of a live object, and `value` is null or a live object.
#[inline(always)]
pub unsafe fn store(slot: *mut Ref, value: Ref) {
    guarded(slot, value, |slot| slot.store(value.bits(), Release));
}

/// Returns what the slot held, which equals `expected` if `new` was stored.
///
/// # Safety
/// As for [`store`].
#[inline]
pub unsafe fn compare_exchange(slot: *mut Ref, expected: Ref, new: Ref) -> Ref {
    let result =
        guarded(slot, new, |slot| slot.compare_exchange(expected.bits(), new.bits(), SeqCst, SeqCst));
    Ref::from_bits(result.unwrap_or_else(|witness| witness))
}

/// # Safety
/// As for [`store`].
#[inline]
pub unsafe fn swap(slot: *mut Ref, value: Ref) -> Ref {
    Ref::from_bits(guarded(slot, value, |slot| slot.swap(value.bits(), SeqCst)))
}

/// Copies elements, each atomically. The ranges may overlap.
///
/// # Safety
/// Both ranges lie within the elements of live reference arrays.
#[inline]
pub unsafe fn copy(from: *const Ref, to: *mut Ref, count: usize) {
    let target = to as usize..to as usize + count * Slot::SIZE;
    if target.start < YOUNG.start {
        if is_marking() {
            Slot::all_in(target.clone()).for_each(|slot| shade(slot.get()));
        }
        cards::dirty_range(target.clone());
    }
    raw::copy_words(from as usize, target.start, count);
}

/// Follows a raw copy into a new object, as `clone` makes.
///
/// # Safety
/// The range lies within an object that was allocated since the last safepoint.
#[inline]
pub unsafe fn written(start: usize, bytes: usize) {
    if start < YOUNG.start {
        cards::dirty_range(start..start + bytes);
    }
}

/// Reads a referent for `Reference.get`.
///
/// # Safety
/// `slot` is the referent field of a live `Reference`.
#[inline(always)]
pub unsafe fn load_referent(slot: *const Ref) -> Ref {
    resolve_weak(Slot::at(slot as usize).get())
}

/// Does what [`store`] does if that needs no call, so that the caller saves no registers. False if it did nothing.
///
/// # Safety
/// As for [`store`].
#[inline(always)]
pub unsafe fn store_unless_marking(slot: *mut Ref, value: Ref) -> bool {
    let address = slot as usize;
    if address < YOUNG.start && is_marking() {
        return false;
    }
    Slot::at(address).set(value);
    if address < YOUNG.start && (value.is_young() || address < OLD.start) {
        cards::dirty(address);
    }
    true
}
