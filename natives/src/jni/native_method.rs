//! Calling the C function behind a native method.

use rjvm_classfile::BasicType;
use rjvm_gc::Ref;
use rjvm_runtime::{Method, NativeBinding, Thread};

use super::env::{Env, value_from_c};
use super::references::in_native_frame;
use crate::abi::{Arguments, Scalar, is_floating};

/// Most methods have few parameters and no floating ones. Their *shape*, two bits for each parameter
/// from the lowest, then lies above the function's address in the binding, and spares each call from
/// reading the descriptor.
const ADDRESS_BITS: u32 = 48;
const NARROW: usize = 1;
const WIDE: usize = 2;
const REFERENCE: usize = 3;

/// The binding through which `method` calls the JNI function at `address`.
pub fn binding(method: &Method, address: usize) -> NativeBinding {
    let code = |parameter: BasicType| match parameter {
        BasicType::Reference => REFERENCE,
        _ if parameter.slots() == 2 => WIDE,
        _ => NARROW,
    };
    let count = method.parameter_types().count();
    if count > 8 || method.parameter_types().any(is_floating) || address >> ADDRESS_BITS != 0 {
        return NativeBinding { function: call_any, data: address };
    }
    let codes = method.parameter_types().enumerate().map(|(index, parameter)| code(parameter) << (2 * index));
    let function = if count <= 4 { call_shaped::<4> } else { call_shaped::<8> };
    NativeBinding { function, data: address | codes.sum::<usize>() << ADDRESS_BITS }
}

/// # Safety
/// `data` is from the binding of `method`, which has at most `N` parameters, and `slots` holds its arguments.
unsafe fn call_shaped<const N: usize>(
    thread: &Thread,
    method: &'static Method,
    data: usize,
    slots: *mut u64,
) -> u64 {
    let (function, mut shape) = (data % (1 << ADDRESS_BITS), data >> ADDRESS_BITS);
    // SAFETY: the caller's promise. C ignores the arguments beyond those that it declares.
    unsafe {
        call(thread, method, slots, |env, receiver, mut slot| {
            let mut words = [0; 8];
            for word in &mut words[..N] {
                match shape % 4 {
                    0 => break,
                    REFERENCE => *word = local(thread, *slot),
                    _ => *word = *slot,
                }
                slot = slot.add(if shape % 4 == WIDE { 2 } else { 1 });
                shape /= 4;
            }
            type Short = extern "C" fn(u64, u64, u64, u64, u64, u64) -> Scalar;
            type Long = extern "C" fn(u64, u64, u64, u64, u64, u64, u64, u64, u64, u64) -> Scalar;
            let [a, b, c, d, e, f, g, h] = words;
            thread.in_native(|| match N {
                4 => std::mem::transmute::<usize, Short>(function)(env, receiver, a, b, c, d),
                _ => std::mem::transmute::<usize, Long>(function)(env, receiver, a, b, c, d, e, f, g, h),
            })
        })
    }
}

/// # Safety
/// `function` implements `method`, and `slots` holds its arguments.
unsafe fn call_any(thread: &Thread, method: &'static Method, function: usize, slots: *mut u64) -> u64 {
    // SAFETY: the caller's promise.
    unsafe {
        call(thread, method, slots, |env, receiver, mut slot| {
            let mut arguments = Arguments::default();
            arguments.push_integer(env);
            arguments.push_integer(receiver);
            for parameter in method.parameter_types() {
                match parameter {
                    BasicType::Reference => arguments.push_integer(local(thread, *slot)),
                    _ if is_floating(parameter) => arguments.push_floating(*slot),
                    _ => arguments.push_integer(*slot),
                }
                slot = slot.add(parameter.slots());
            }
            thread.in_native(|| arguments.call(function))
        })
    }
}

/// Gives `invoke` the first two arguments and the slots of the rest, and converts its result.
///
/// # Safety
/// `slots` holds the method's arguments, and `invoke` returns its type.
#[inline(always)]
unsafe fn call(
    thread: &Thread,
    method: &'static Method,
    slots: *const u64,
    invoke: impl FnOnce(u64, u64, *const u64) -> Scalar,
) -> u64 {
    if thread.check_native_stack().is_err() {
        return 0;
    }
    // SAFETY: the caller's promise. The function's local references still stand when it has returned.
    in_native_frame(thread, || unsafe {
        let (receiver, rest) = match method.is_static() {
            true => (thread.local(method.class().mirror()).slot() as u64, slots),
            false => (local(thread, *slots), slots.add(1)),
        };
        let result = invoke(Env::of(thread).address() as u64, receiver, rest).bits(method.return_type);
        // The usual types are tested one by one, since a jump through a table costs as much as the call.
        match method.return_type {
            BasicType::Int => u64::from(result as u32),
            BasicType::Long | BasicType::Void => result,
            other => unusual_result(thread, other, result),
        }
    })
}

/// # Safety
/// C has returned `bits` as that type.
#[inline(never)]
unsafe fn unusual_result(thread: &Thread, basic_type: BasicType, bits: u64) -> u64 {
    // SAFETY: the caller's promise. Beside an exception, the result means nothing.
    if thread.has_exception() { 0 } else { unsafe { value_from_c(thread, basic_type, bits) }.to_slot() }
}

/// C may delete the references that it is given, so they must not be the frame's own slots.
///
/// # Safety
/// `slot` was just read from a root.
#[inline(always)]
unsafe fn local(thread: &Thread, slot: u64) -> u64 {
    // SAFETY: the caller's promise.
    unsafe { thread.handle(Ref::from_bits(slot as u32)) }.map_or(0, |object| object.slot() as u64)
}
