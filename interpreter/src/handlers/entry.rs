//! How methods begin: the stubs that stand in for translated code, and prologues.
//!
//! At a stub the frame has been pushed and holds only the arguments.

use std::sync::atomic::Ordering::Relaxed;

use rjvm_classfile::Access;
use rjvm_runtime::exception::names;
use rjvm_runtime::metadata::address_of;
use rjvm_runtime::{Linker, Method, Thrown, fields};

use super::calls::{self, method_at};
use super::faults;
use crate::code::{self, Opcode, Translation, form};
use crate::dispatch::{Operation, Registers, Resume, Stopped};
use crate::object::Object;
use crate::translate::{Source, saved_or_translated};
use crate::{continuation, intrinsics, stack, type_cache};

/// The method's translated code, made now if need be. `None` if it has no code or its frame is too large.
pub fn translation(method: &'static Method) -> Option<&'static Translation> {
    Translation::of(method).or_else(|| {
        let source = Source::of(method)?;
        let translated =
            Some(saved_or_translated(method, source)).filter(|translated| translated.is_addressable())?;
        Some(Translation::install(method, translated, source))
    })
}

/// The first call of a method decides how all later ones start.
pub fn prepare(s: Stopped) -> Result<Resume, Thrown> {
    let method = s.method();
    if method.class().is_provisional() {
        s.thread.initialize(method.class()).inspect_err(|_| s.pop())?;
    }
    let (operation, operand) = match (method.linker(), intrinsics::index_of(method)) {
        (Some(Linker::InvokeBasic), _) => (Operation::InvokeBasic, 0),
        (Some(Linker::Static), _) => (Operation::LinkToStatic, method.argument_slots - 1),
        (Some(Linker::Special), _) => (Operation::LinkToSpecial, method.argument_slots - 1),
        (Some(Linker::Virtual | Linker::Interface), _) => {
            (Operation::LinkToSelected, method.argument_slots - 1)
        }
        (_, Some(index)) => (Operation::Intrinsic, index),
        _ if method.is_native() => continuation::native_index(method)
            .map_or((Operation::Native, 0), |index| (Operation::FrameNative, index)),
        _ => {
            let translation = translate_or_throw(s)?;
            method.execution.counter.store(translation.counters, Relaxed);
            code::set_entry(method, translation.instruction(0));
            return Ok(Resume::at(translation.instruction(0), s.frame));
        }
    };
    code::set_stub(method, Opcode::new(operation, form::SLOTS), operand);
    Ok(s.retry())
}

fn translate_or_throw(s: Stopped) -> Result<&'static Translation, Thrown> {
    let method = s.method();
    translation(method).ok_or_else(|| {
        let receiver = method.is_abstract().then(|| Object::expect(s.slot(0)).class());
        s.pop();
        match receiver {
            Some(receiver) => faults::abstract_method(s.thread, receiver, method),
            None => s.thread.throw_stack_overflow(),
        }
    })
}

#[inline]
pub fn native(s: Stopped) -> Result<Resume, Thrown> {
    let (thread, method) = (s.thread, s.method());
    // SAFETY: the frame holds the arguments, which are roots while it is at a stub.
    let call = || unsafe { thread.call_native(method, s.frame.slot(0)) };
    let result = if method.access.contains(Access::SYNCHRONIZED) {
        let lock = if method.is_static() {
            method.class().mirror()
        } else {
            Object::expect(s.slot(0)).handle(thread)
        };
        thread.monitor_enter(lock);
        // SAFETY: the method returned this slot as its result type, and no safepoint came since.
        let result = unsafe { thread.value_of_slot(method.return_type, call()) };
        stack::unlock(thread, lock.raw());
        result.to_slot()
    } else {
        call()
    };
    thread.check_exception()?;
    Ok(Resume::returning(s.frame, result))
}

/// `a` is the intrinsic's index.
#[inline(always)]
pub fn intrinsic(r: Registers) -> u64 {
    let r = r.uncached();
    match intrinsics::run(r.thread, r.frame, r.pc.a()) {
        Some(result) => calls::finish(r, result),
        None => r.slow(without_intrinsic),
    }
}

fn without_intrinsic(s: Stopped) -> Result<Resume, Thrown> {
    if s.method().is_native() {
        native(s)
    } else {
        Ok(Resume::at(translate_or_throw(s)?.instruction(0), s.frame))
    }
}

/// The method of a resolved `MemberName`.
#[inline(always)]
fn target_of(member: Option<Object>) -> Option<&'static Method> {
    let resolved = member?.follow(fields::MEMBER_METHOD)?;
    Some(method_at(resolved.field(fields::RESOLVED_TARGET.offset() as u32).get()))
}

/// A linker hands its frame to the target, so it never shows in a stack trace.
#[inline(always)]
fn hand_over<const P: bool>(r: Registers, target: Option<&Method>) -> u64 {
    let Some(target) = target else { return r.slow(null_in_linker) };
    r.frame.set_method(target);
    calls::enter::<P>(r, r.frame, target)
}

fn null_in_linker(s: Stopped) -> Result<Resume, Thrown> {
    s.pop();
    Err(s.thread.throw_plain(names::NULL_POINTER_EXCEPTION))
}

#[inline(always)]
pub fn invoke_basic<const P: bool>(r: Registers) -> u64 {
    let entry = || Object::new(r.slot(0))?.follow(fields::HANDLE_FORM)?.follow(fields::FORM_ENTRY);
    hand_over::<P>(r, target_of(entry()))
}

/// For this and the other `linkTo` methods, the `MemberName` is in slot `a`.
#[inline(always)]
pub fn link_to_static<const P: bool>(r: Registers) -> u64 {
    hand_over::<P>(r, target_of(Object::new(r.slot(r.pc.a()))))
}

#[inline(always)]
pub fn link_to_special<const P: bool>(r: Registers) -> u64 {
    if Object::new(r.slot(0)).is_none() { r.slow(null_in_linker) } else { link_to_static::<P>(r) }
}

#[inline(always)]
pub fn link_to_selected<const P: bool>(r: Registers) -> u64 {
    let (Some(receiver), Some(method)) = (Object::new(r.slot(0)), target_of(Object::new(r.slot(r.pc.a()))))
    else {
        return r.slow(null_in_linker);
    };
    match type_cache::get(receiver.class_index(), address_of(method)) {
        Some(target) => hand_over::<P>(r, Some(method_at(target))),
        None => r.slow(select_for_linker),
    }
}

fn select_for_linker(s: Stopped) -> Result<Resume, Thrown> {
    let class = Object::expect(s.slot(0)).class();
    let method = target_of(Object::new(s.slot(s.pc.a()))).expect("the handler found it");
    // Selection reaches a safepoint only to throw, and then the frame is not needed.
    s.pop();
    type_cache::put(class.index, address_of(method), address_of(s.thread.select(class, method)?));
    Ok(s.retry())
}

/// Starts a method whose frame is too large for the check that a call makes.
pub fn check_stack(s: Stopped) -> Result<Resume, Thrown> {
    let end = s.frame.above(Translation::of_frame(s.frame).frame_slots.into());
    while end.address() > s.thread.execution.limit.get() {
        stack::overflow(s.thread)?;
    }
    Ok(s.next(1))
}

/// Comes before each return of a `@ReservedStackAccess` method.
#[inline(always)]
pub fn leave_reserve(r: Registers) -> u64 {
    if r.thread.execution.reserve_owner.get() == r.frame.address() {
        r.slow(throw_delayed_overflow)
    } else {
        r.next(1)
    }
}

fn throw_delayed_overflow(s: Stopped) -> Result<Resume, Thrown> {
    stack::release_reserve(s.thread, s.frame);
    s.pop();
    Err(s.thread.throw_stack_overflow())
}
