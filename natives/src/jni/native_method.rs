//! Calling the C function behind a native method.

use rjvm_classfile::BasicType;
use rjvm_gc::Ref;
use rjvm_runtime::{Method, NativeBinding, Thread, Value};

use super::env::{Env, JObject, value_from_c};
use super::references::in_native_frame;
use crate::abi::{Arguments, is_floating};

/// The binding through which `method` calls the JNI function at `address`.
pub fn binding(method: &Method, address: usize) -> NativeBinding {
    // The JDK's zip natives never block, and call back only outside their critical regions. They are
    // called over and over on parts of one array, so they stay in the VM, where they need no copy.
    let stays_in_vm =
        method.class().loader.is_bootstrap() && method.class().name.starts_with(b"java/util/zip/");
    NativeBinding { function: if stays_in_vm { call::<true> } else { call::<false> }, data: address }
}

/// # Safety
/// `function` implements `method`, and `slots` holds its arguments.
unsafe fn call<const IN_VM: bool>(
    thread: &Thread,
    method: &'static Method,
    function: usize,
    slots: *mut u64,
) -> u64 {
    if thread.check_native_stack().is_err() {
        return 0;
    }
    in_native_frame(thread, || {
        let mut arguments = Arguments::default();
        // SAFETY: the caller's promise.
        let slots = unsafe { std::slice::from_raw_parts(slots, method.argument_slots.into()) };
        push_arguments(thread, method, slots, &mut arguments);
        // SAFETY: the function takes what JNI derives from the method's descriptor.
        let mut invoke = || unsafe { arguments.call(function) };
        let result = if IN_VM { invoke() } else { thread.in_native(invoke) };
        if thread.has_exception() {
            return 0;
        }
        // SAFETY: the function has returned the method's type, and its local references still stand.
        unsafe { value_from_c(thread, method.return_type, result.bits(method.return_type)) }.to_slot()
    })
}

#[inline]
fn push_arguments(thread: &Thread, method: &Method, slots: &[u64], arguments: &mut Arguments) {
    // C may delete the references that it is given, so they must not be the frame's own slots.
    let local = |slot: u64| {
        // SAFETY: the slot is a root of the frame.
        let object = unsafe { thread.handle(Ref::from_bits(slot as u32)) };
        object.map_or(0, |object| object.slot() as u64)
    };
    arguments.push_integer(Env::of(thread).address() as u64);
    arguments.push_integer(match method.is_static() {
        true => JObject::local(thread, Some(method.class().mirror())).slot() as u64,
        false => local(slots[0]),
    });
    let mut index = usize::from(!method.is_static());
    for parameter in method.parameter_types() {
        let slot = slots[index];
        index += parameter.slots();
        match parameter {
            BasicType::Reference => arguments.push_integer(local(slot)),
            _ if is_floating(parameter) => arguments.push_floating(slot),
            _ => arguments.push_integer(Value::of_primitive_slot(parameter, slot).to_slot()),
        }
    }
}
