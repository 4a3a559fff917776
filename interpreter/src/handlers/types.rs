//! Type checks. The class is at address `x`, `b` is its place in a display, and `y` has the profile.

use rjvm_gc::Ref;
use rjvm_gc::address_map::METADATA;
use rjvm_runtime::metadata::{DISPLAY_DEPTH, at_address};
use rjvm_runtime::{Class, ClassKind, Thrown};

use super::faults;
use crate::code::Pc;
use crate::dispatch::{Registers, Resume, Stopped, Value};
use crate::object::Object;
use crate::{profile, type_cache};

/// The answer that the type cache gives for "no". For "yes" it is the class asked about.
const UNRELATED: u32 = METADATA.start as u32;

/// Where the displays of subclasses hold `class`; out of range if they do not.
#[inline(always)]
pub fn display_index(class: &Class) -> u16 {
    if class.kind == ClassKind::Instance { class.depth.min(DISPLAY_DEPTH as u32) as u16 } else { u16::MAX }
}

/// Answers without a search, or not at all.
#[inline(always)]
fn test(object: Object, target: u32, display_index: u16) -> Option<bool> {
    if usize::from(display_index) < DISPLAY_DEPTH {
        return Some(object.class().display[usize::from(display_index)] == target);
    }
    type_cache::get(object.class_index(), target).map(|answer| answer == target)
}

/// False also where it would take a search.
#[inline(always)]
pub fn is_surely_instance(object: Object, target: &Class) -> bool {
    object.class_index() == target.index
        || test(object, target.address(), display_index(target)) == Some(true)
}

/// Searches, and remembers the answer.
pub fn search(object: Object, target: &Class) -> bool {
    search_class(object.class(), target)
}

#[inline(never)]
fn search_class(class: &Class, target: &Class) -> bool {
    let is_subtype = class.is_subtype_of(target);
    type_cache::put(class.index, target.address(), if is_subtype { target.address() } else { UNRELATED });
    is_subtype
}

/// The class that resolution stored in an operand.
#[inline(always)]
pub fn class_at(address: u32) -> &'static Class {
    // SAFETY: a class stays loaded while code that has resolved it does.
    unsafe { at_address(address) }
}

#[inline(always)]
fn check<const P: bool>(pc: Pc, object: Object) -> Option<bool> {
    if P {
        profile::record_class(pc.y(), object.class_index());
    }
    test(object, pc.x(), pc.b())
}

#[inline(always)]
pub fn check_cast<const F: u8, const P: bool>(r: Registers) -> u64 {
    let reference = r.a::<Ref, F>();
    if P && reference.is_null() {
        profile::record_null(r.pc.y());
    }
    if Object::new(reference).is_some_and(|object| check::<P>(r.pc, object) != Some(true)) {
        return r.slow(check_cast_slowly);
    }
    Registers { integer: reference.to_slot(), ..r }.next(2)
}

fn check_cast_slowly(s: Stopped) -> Result<Resume, Thrown> {
    let (object, target) = (Object::expect(s.slot(s.pc.a())), class_at(s.pc.x()));
    if !search(object, target) {
        return Err(faults::class_cast(s.thread, object.class(), target));
    }
    Ok(Resume { cached: object.raw().to_slot(), ..s.next(2) })
}

#[inline(always)]
pub fn instance_of<const F: u8, const P: bool>(r: Registers) -> u64 {
    if P && r.a::<Ref, F>().is_null() {
        profile::record_null(r.pc.y());
    }
    match Object::new(r.a::<Ref, F>()).map_or(Some(false), |object| check::<P>(r.pc, object)) {
        Some(is_instance) => r.produce(2, is_instance),
        None => r.slow(instance_of_slowly),
    }
}

fn instance_of_slowly(s: Stopped) -> Result<Resume, Thrown> {
    Ok(s.produce(2, search(Object::expect(s.slot(s.pc.a())), class_at(s.pc.x()))))
}

/// For compiled code, which asks only what a display cannot answer.
#[inline]
pub fn is_subtype(class_index: u32, target: &Class) -> bool {
    type_cache::get(class_index, target.address()).map_or_else(
        // SAFETY: it is the index of a live object's class.
        || search_class(unsafe { Class::with_index(class_index) }, target),
        |answer| answer == target.address(),
    )
}
