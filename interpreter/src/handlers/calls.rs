//! Calls and returns; `call_words` describes a call's operands. Unless said otherwise, the method is at
//! address `x`. Java calls use no native stack.

use std::sync::atomic::Ordering::Relaxed;

use rjvm_runtime::metadata::{address_of, at_address};
use rjvm_runtime::{Method, Thrown};

use super::branches::must_poll;
use super::{faults, resolve};
use crate::code::{self, call_words, form};
use crate::dispatch::{Registers, Resume, Stopped, Value};
use crate::object::{self, Object, Stored};
use crate::profile::{self, Counter};
use crate::stack::{self, Frame};
use crate::{compiler, intrinsics, type_cache};

/// Set in the `y` of a call to an intrinsic that has a receiver; the rest is the intrinsic's index.
pub const HAS_RECEIVER: u32 = 1 << 16;

/// The method that resolution or selection stored.
#[inline(always)]
pub fn method_at(address: u32) -> &'static Method {
    // SAFETY: a method stays loaded while code or an object that leads to it does.
    unsafe { at_address(address) }
}

#[inline(always)]
fn words<const F: u8>(r: Registers) -> usize {
    if F == form::MANY { call_words(r.pc.c().into()) } else { call_words(0) }
}

/// Short forms copy a fixed number of slots. Those beyond the arguments are harmless.
#[inline(always)]
fn copy_arguments<const F: u8>(r: Registers) -> Frame {
    let callee = r.frame.above(r.pc.b().into());
    let copy = |index: usize| callee.set(index, r.frame.get(r.pc.argument(index).into()));
    match F {
        form::UP_TO_ONE => copy(0),
        form::TWO => (0..2).for_each(copy),
        _ => (0..4).for_each(copy),
    }
    if F == form::MANY {
        let mut index = 4;
        while index < r.pc.c().into() {
            (index..index + 4).for_each(copy);
            index += 4;
        }
    }
    callee
}

#[inline(always)]
fn must_stop(r: Registers) -> bool {
    r.frame.above(r.pc.b().into()).address() > r.thread.execution.limit.get() || must_poll(r.thread)
}

fn stop(s: Stopped) -> Result<Resume, Thrown> {
    s.thread.poll_and_throw()?;
    if s.frame.above(s.pc.b().into()).address() > s.thread.execution.limit.get() {
        stack::overflow(s.thread)?;
    }
    Ok(s.retry())
}

/// Starts `method` in a frame that has its header and arguments.
#[inline(always)]
pub fn enter<const P: bool>(r: Registers, frame: Frame, method: &Method) -> u64 {
    let r = Registers { frame, ..r };
    if P {
        let counter = method.execution.counter.load(Relaxed);
        if counter != 0 && Counter::at(counter, 0).increment().is_multiple_of(compiler::CALL_INTERVAL) {
            return Registers { pc: code::stub(method), ..r }.slow(compiler::report_call);
        }
    }
    r.jump(code::entry(method))
}

#[inline(always)]
fn push<const F: u8, const P: bool>(r: Registers, callee: Frame, method: &Method) -> u64 {
    callee.link(r.frame, r.pc.after(words::<F>(r)).address(), Some(method));
    enter::<P>(r, callee, method)
}

#[inline(always)]
fn invoke<const F: u8, const P: bool>(r: Registers, method: &Method) -> u64 {
    if must_stop(r) { r.slow(stop) } else { push::<F, P>(r, copy_arguments::<F>(r), method) }
}

#[inline(always)]
fn receiver(r: Registers) -> Option<Object> {
    Object::new(r.slot(r.pc.a()))
}

#[inline(always)]
pub fn fixed<const F: u8, const P: bool>(r: Registers) -> u64 {
    invoke::<F, P>(r, method_at(r.pc.x()))
}

#[inline(always)]
pub fn direct<const F: u8, const P: bool>(r: Registers) -> u64 {
    if receiver(r).is_none() { r.slow(faults::null_pointer) } else { fixed::<F, P>(r) }
}

/// The receiver's method for the call whose likeliest target is `guess`; `None` if the receiver is null.
#[inline(always)]
fn virtual_target<const P: bool>(r: Registers, guess: &Method) -> Option<&'static Method> {
    let receiver = receiver(r)?;
    if P {
        profile::record_class(r.pc.y(), receiver.class_index());
    }
    Some(receiver.virtual_method(guess.vtable_index))
}

/// `x` is the likeliest target, and `y` has the profile. Everything that the callee does depends on the address of
/// its code, which is five loads away from the receiver. Branching on the guess lets the processor run ahead.
#[inline(always)]
pub fn by_vtable<const F: u8, const P: bool>(r: Registers) -> u64 {
    let guess = method_at(r.pc.x());
    match virtual_target::<P>(r, guess) {
        Some(target) if is_same(target, guess) => invoke::<F, P>(r, guess),
        Some(target) => invoke::<F, P>(r, target),
        None => r.slow(faults::null_pointer),
    }
}

/// Compares in a way that keeps the compiler from using one in place of the other.
#[inline(always)]
fn is_same(first: &Method, second: &Method) -> bool {
    let mut difference = address_of(first) ^ address_of(second);
    // SAFETY: it does nothing.
    unsafe {
        std::arch::asm!("/* {0:e} */", inout(reg) difference, options(pure, nomem, nostack, preserves_flags))
    };
    difference == 0
}

/// A virtual call of a method that returns its receiver's 32-bit field at offset `c`, unless it is overridden.
#[inline(always)]
pub fn virtual_getter<const P: bool>(r: Registers) -> u64 {
    let guess = method_at(r.pc.x());
    match virtual_target::<P>(r, guess) {
        Some(target) if target == guess => read_field::<u32>(r, r.pc.c().into()),
        Some(target) => invoke::<{ form::UP_TO_ONE }, P>(r, target),
        None => r.slow(faults::null_pointer),
    }
}

/// A call whose receiver must be checked, or searched for its method. `x` is the question to the type
/// cache, and `y` has the profile.
#[inline(always)]
pub fn selected<const F: u8, const P: bool>(r: Registers) -> u64 {
    let Some(receiver) = receiver(r) else { return r.slow(faults::null_pointer) };
    let Some(target) = type_cache::get(receiver.class_index(), r.pc.x()) else { return r.slow(select) };
    if P {
        profile::record_class(r.pc.y(), receiver.class_index());
    }
    invoke::<F, P>(r, method_at(target))
}

fn select(s: Stopped) -> Result<Resume, Thrown> {
    let class = Object::expect(s.slot(s.pc.a())).class();
    // A question that is a method can mostly be answered without reading the class file again.
    let asked = (s.pc.x() as usize != s.pc.address()).then(|| method_at(s.pc.x()));
    let known = asked
        .filter(|method| class.is_subtype_of(method.class()))
        .and_then(|method| class.try_select(method));
    type_cache::put(class.index, s.pc.x(), address_of(known.map_or_else(|| resolve::select(s, class), Ok)?));
    Ok(s.retry())
}

/// Calls the adapter of a call site or method handle, with the object in the root at `y` as its last argument.
#[inline(always)]
pub fn adapter<const F: u8, const P: bool>(r: Registers) -> u64 {
    if must_stop(r) {
        return r.slow(stop);
    }
    let callee = copy_arguments::<F>(r);
    callee.set(r.pc.c().into(), object::root(r.pc.y()).to_slot());
    push::<F, P>(r, callee, method_at(r.pc.x()))
}

#[inline(always)]
pub fn handle_adapter<const F: u8, const P: bool>(r: Registers) -> u64 {
    if receiver(r).is_none() { r.slow(faults::null_pointer) } else { adapter::<F, P>(r) }
}

/// Pushes a frame only if the intrinsic declines; the method's stub then asks it once more.
#[inline(always)]
pub fn intrinsic<const F: u8>(r: Registers) -> u64 {
    if r.pc.y() & HAS_RECEIVER != 0 && receiver(r).is_none() {
        return r.slow(faults::null_pointer);
    }
    let r = r.uncached();
    let end = r.pc.after(words::<F>(r));
    match intrinsics::run(r.thread, copy_arguments::<F>(r), r.pc.y() as u16) {
        Some(result) => r.with_untyped(end.result_slot(), result).jump(end),
        None => fixed::<F, false>(r),
    }
}

/// Stands for a call of an instance method that does nothing, with few arguments.
#[inline(always)]
pub fn empty(r: Registers) -> u64 {
    if receiver(r).is_none() { r.slow(faults::null_pointer) } else { r.next(call_words(0)) }
}

/// Stands for a call of a method that returns its receiver's field, at offset `y`.
#[inline(always)]
pub fn getter<T: Stored>(r: Registers) -> u64 {
    read_field::<T>(r, r.pc.y())
}

#[inline(always)]
fn read_field<T: Stored>(r: Registers, offset: u32) -> u64 {
    let Some(receiver) = receiver(r) else { return r.slow(faults::null_pointer) };
    let end = r.pc.after(call_words(1));
    r.with_untyped(end.result_slot(), receiver.field::<T>(offset).get().to_slot()).jump(end)
}

#[inline(always)]
pub fn ret<const F: u8>(r: Registers, mask: u64) -> u64 {
    match F {
        form::RETURN_VOID => Registers { frame: r.frame.caller(), ..r }.jump(r.frame.return_pc()),
        form::RETURN_CONSTANT => finish(r, r.pc.bc() as u64),
        _ => finish(r, r.a::<u64, F>() & mask),
    }
}

/// Pops the frame, and gives `result` to its caller.
#[inline(always)]
pub fn finish(r: Registers, result: u64) -> u64 {
    let pc = r.frame.return_pc();
    Registers { frame: r.frame.caller(), ..r }.with_untyped(pc.result_slot(), result).jump(pc)
}
