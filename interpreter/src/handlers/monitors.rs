//! Locks. Only thin ones are taken and released in a handler.

use rjvm_gc::{Ref, classes};
use rjvm_runtime::{Obj, Thrown};

use super::faults;
use crate::code::form;
use crate::continuation;
use crate::dispatch::{Registers, Resume, Stopped, Value};
use crate::object::Object;
use crate::stack::Frame;

#[inline(always)]
pub fn enter(r: Registers) -> u64 {
    let Some(object) = Object::new(r.slot(r.pc.a())) else { return r.slow(faults::null_pointer) };
    if object.try_lock(r.thread) { r.uncached().next(1) } else { r.slow(enter_slowly) }
}

fn enter_slowly(s: Stopped) -> Result<Resume, Thrown> {
    Ok(lock(s, operand(s)))
}

#[inline]
fn lock(s: Stopped, object: Obj) -> Resume {
    if !s.thread.try_monitor_enter(object) {
        if let Some(resume) = continuation::enter_contended(s, object) {
            return resume;
        }
        s.thread.monitor_enter(object);
    }
    entered(s, object)
}

/// Ends the instruction that has locked `object`. Only a prologue has no bci.
#[inline]
pub fn entered(s: Stopped, object: Obj) -> Resume {
    if s.position().bci().is_some() { s.next(1) } else { s.produce(1, object.raw()) }
}

#[inline]
fn operand(s: Stopped) -> Obj {
    Object::expect(s.slot(s.pc.a())).handle(s.thread)
}

#[inline(always)]
pub fn exit(r: Registers) -> u64 {
    let Some(object) = Object::new(r.slot(r.pc.a())) else { return r.slow(faults::null_pointer) };
    if object.try_unlock(r.thread) { r.next(1) } else { r.slow(exit_slowly) }
}

fn exit_slowly(s: Stopped) -> Result<Resume, Thrown> {
    s.thread.monitor_exit(operand(s))?;
    Ok(s.next(1))
}

#[inline(always)]
fn lock_of<const F: u8>(frame: Frame) -> Option<Object> {
    Object::new(if F == form::STATIC {
        classes::mirror(frame.method()?.class().index)
    } else {
        Ref::from_slot(frame.get(0))
    })
}

/// Starts a synchronized method, and keeps the object in slot `c`, since local zero may be overwritten.
#[inline(always)]
pub fn lock_method<const F: u8>(r: Registers) -> u64 {
    match lock_of::<F>(r.frame).filter(|object| object.try_lock(r.thread)) {
        Some(object) => r.uncached().produce(1, object.raw()),
        None => r.slow(lock_method_slowly::<F>),
    }
}

fn lock_method_slowly<const F: u8>(s: Stopped) -> Result<Resume, Thrown> {
    let object = lock_of::<F>(s.frame).expect("a receiver is not null").handle(s.thread);
    Ok(lock(s, object))
}
