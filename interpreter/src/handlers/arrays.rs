//! Array elements. A load is `c = a[b]`, and a store `c[b] = a`.

use rjvm_classfile::BasicType;
use rjvm_gc::Ref;
use rjvm_runtime::Thrown;

use super::{faults, types};
use crate::code::form;
use crate::dispatch::{Registers, Resume, Stopped};
use crate::object::{Object, Stored};

#[inline(always)]
pub fn length<const F: u8>(r: Registers) -> u64 {
    let Some(array) = Object::new(r.a::<Ref, F>()) else { return r.slow(faults::null_pointer) };
    r.produce(1, array.length())
}

#[inline(always)]
pub fn load<const F: u8, T: Stored>(r: Registers) -> u64 {
    let Some(array) = Object::new(r.a::<Ref, F>()) else { return r.slow(faults::null_pointer) };
    let index = if F == form::CONSTANT_INDEX { r.pc.b().into() } else { r.b::<u32, F>() };
    match array.element::<T>(index) {
        Some(element) => r.produce(1, element.get()),
        None => r.slow(load_out_of_bounds::<F>),
    }
}

fn load_out_of_bounds<const F: u8>(s: Stopped) -> Result<Resume, Thrown> {
    let index = if F == form::CONSTANT_INDEX { s.pc.b().into() } else { s.slot(s.pc.b()) };
    Err(faults::out_of_bounds(s.thread, s.slot(s.pc.a()), index))
}

#[inline(always)]
fn store_with<const F: u8, T: Stored>(r: Registers, convert: impl FnOnce(Object, T) -> Option<T>) -> u64 {
    let Some(array) = Object::new(r.slot(r.pc.c())) else { return r.slow(faults::null_pointer) };
    let Some(element) = array.element::<T>(r.b::<u32, F>()) else { return r.slow(store_out_of_bounds) };
    match convert(array, r.a::<T, F>()) {
        Some(value) if element.try_set(value) => r.next(1),
        _ => r.slow(store_reference_slowly),
    }
}

fn store_out_of_bounds(s: Stopped) -> Result<Resume, Thrown> {
    Err(faults::out_of_bounds(s.thread, s.slot(s.pc.c()), s.slot(s.pc.b())))
}

#[inline(always)]
pub fn store<const F: u8, T: Stored>(r: Registers) -> u64 {
    store_with::<F, T>(r, |_, value| Some(value))
}

/// `bastore` serves both `byte[]` and `boolean[]`.
#[inline(always)]
pub fn store_byte<const F: u8>(r: Registers) -> u64 {
    store_with::<F, u8>(r, |array, value| {
        Some(if array.class().basic_type == BasicType::Boolean { value & 1 } else { value })
    })
}

#[inline(always)]
pub fn store_reference<const F: u8>(r: Registers) -> u64 {
    store_with::<F, Ref>(r, |array, value| {
        let fits = |value: Object| types::is_surely_instance(value, array.component());
        Object::new(value).is_none_or(fits).then_some(value)
    })
}

/// Finishes a store whose array and index have been checked.
fn store_reference_slowly(s: Stopped) -> Result<Resume, Thrown> {
    let (array, value) = (Object::expect(s.slot(s.pc.c())), s.slot::<Ref>(s.pc.a()));
    if let Some(value) = Object::new(value).filter(|&value| !types::search(value, array.component())) {
        return Err(faults::array_store(s.thread, value.class()));
    }
    array.element(s.slot(s.pc.b())).expect("the handler checked the index").set(value);
    Ok(s.next(1))
}
