//! Fields. A read is `c = a.field`, and a write `c.field = a`, with the field's offset in `b`.
//! A static field is at offset `y` of the mirror whose root has address `x`.

use std::sync::atomic::{Ordering, fence};

use rjvm_gc::{Ref, barrier};
use rjvm_runtime::Thrown;

use super::{faults, resolve};
use crate::code::{Pc, form};
use crate::dispatch::{Registers, Resume, Stopped};
use crate::object::{self, Object, Place, Stored};

const fn words(form: u8) -> usize {
    if form == form::STATIC { 2 } else { 1 }
}

/// `None` if the holder is null.
#[inline(always)]
fn place<const F: u8, T: Stored>(pc: Pc, holder: impl FnOnce() -> Ref) -> Option<Place<T>> {
    match F {
        form::STATIC => Some(Object::new(object::root(pc.x()))?.field(pc.y())),
        _ => Some(Object::new(holder())?.field(pc.b().into())),
    }
}

/// Volatile reads too: every load acquires.
#[inline(always)]
pub fn get<const F: u8, T: Stored>(r: Registers) -> u64 {
    match place::<F, T>(r.pc, || r.a::<Ref, F>()) {
        Some(field) => r.produce(words(F), field.get()),
        None => r.slow(faults::null_pointer),
    }
}

/// `Reference.referent`, which a read must keep alive.
#[inline(always)]
pub fn get_referent<const F: u8>(r: Registers) -> u64 {
    let Some(field) = place::<F, Ref>(r.pc, || r.a::<Ref, F>()) else { return r.slow(faults::null_pointer) };
    let referent = barrier::resolve_weak(field.get());
    r.uncached().produce(1, referent)
}

/// Reads or writes an instance field whose offset does not fit in `b`.
pub fn access_far(s: Stopped) -> Result<Resume, Thrown> {
    let (field, is_write) = resolve::field_of(s)?;
    let holder = Object::new(s.slot(if is_write { s.pc.c() } else { s.pc.a() }));
    let holder = s.thread.non_null(holder.map(|holder| holder.handle(s.thread)))?;
    if !is_write {
        return Ok(s.produce(1, s.thread.get_field(holder, field).to_slot()));
    }
    // SAFETY: the slot holds a value of the field's type, and is a root if that is a reference.
    s.thread.set_field(holder, field, unsafe { s.thread.value_of_slot(field.basic_type, s.slot(s.pc.a())) });
    Ok(s.next(1))
}

#[inline(always)]
pub fn put<const F: u8, T: Stored, const VOLATILE: bool>(r: Registers) -> u64 {
    let Some(field) = place::<F, T>(r.pc, || r.slot(r.pc.c())) else { return r.slow(faults::null_pointer) };
    if !field.try_set(r.a::<T, F>()) {
        return r.slow(put_while_marking::<F>);
    }
    if VOLATILE {
        fence(Ordering::SeqCst);
    }
    r.next(words(F))
}

fn put_while_marking<const F: u8>(s: Stopped) -> Result<Resume, Thrown> {
    let field = place::<F, Ref>(s.pc, || s.slot(s.pc.c())).expect("the handler checked for null");
    field.set(s.slot(s.pc.a()));
    fence(Ordering::SeqCst);
    Ok(s.next(words(F)))
}
