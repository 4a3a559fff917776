//! Calling Java methods and constructors from C.
//!
//! Each function is generic over the form in which C gives the arguments, and serves every result
//! type, which it takes from the method.

use rjvm_classfile::BasicType;
use rjvm_runtime::exception::names;
use rjvm_runtime::{JResult, Method, Obj, Thread, Value};
use smallvec::SmallVec;

use super::env::{Env, JObject, value_from_c, wrong_type};
use crate::abi::{Scalar, VaList};
use crate::builtin::reflect::invocation::allocate_instance;

/// A list of arguments from C.
pub trait ArgumentList {
    /// # Safety
    /// The list has another argument, of that type.
    unsafe fn next(&mut self, basic_type: BasicType) -> u64;
}

/// A `va_list`. C's convention is that the callee consumes it.
#[repr(transparent)]
pub struct Variadic(*mut VaList);

impl ArgumentList for Variadic {
    #[inline]
    unsafe fn next(&mut self, basic_type: BasicType) -> u64 {
        // SAFETY: C passed a list with this argument, and promoted a float to a double.
        unsafe {
            match basic_type {
                BasicType::Float => ((*self.0).double() as f32).to_bits().into(),
                BasicType::Double => (*self.0).double().to_bits(),
                _ => (*self.0).integer(),
            }
        }
    }
}

/// An array of `jvalue`s.
#[repr(transparent)]
pub struct Array(*const u64);

impl ArgumentList for Array {
    #[inline]
    unsafe fn next(&mut self, _: BasicType) -> u64 {
        self.0 = self.0.wrapping_add(1);
        // SAFETY: the caller's promise. Each member of the union starts at its low end.
        unsafe { self.0.sub(1).read() }
    }
}

type MethodId = Option<&'static Method>;

pub extern "C" fn call_virtual<A: ArgumentList>(
    env: Env,
    receiver: JObject,
    method: MethodId,
    list: A,
) -> Scalar {
    env.enter(|thread| {
        let (receiver, method) = with_receiver(thread, receiver.object(thread)?, method)?;
        call(thread, thread.select(receiver.class(), method)?, Some(receiver), list)
    })
}

pub extern "C" fn call_nonvirtual<A: ArgumentList>(
    env: Env,
    receiver: JObject,
    _class: JObject,
    method: MethodId,
    list: A,
) -> Scalar {
    env.enter(|thread| {
        let (receiver, method) = with_receiver(thread, receiver.object(thread)?, method)?;
        call(thread, method, Some(receiver), list)
    })
}

pub extern "C" fn call_static<A: ArgumentList>(
    env: Env,
    _class: JObject,
    method: MethodId,
    list: A,
) -> Scalar {
    env.enter(|thread| {
        let method = of_kind(thread, method, true)?;
        thread.initialize(method.class())?;
        call(thread, method, None, list)
    })
}

pub extern "C" fn new_object<A: ArgumentList>(
    env: Env,
    class: JObject,
    constructor: MethodId,
    list: A,
) -> JObject {
    env.enter(|thread| {
        let object = allocate_instance(thread, class.class(thread)?)?;
        let (object, constructor) = with_receiver(thread, object, constructor)?;
        call(thread, constructor, Some(object), list).map(|_| object)
    })
}

#[inline]
fn of_kind(thread: &Thread, method: MethodId, is_static: bool) -> JResult<&'static Method> {
    match method {
        Some(method) if method.is_static() == is_static => Ok(method),
        Some(method) => Err(thread.throw_new(names::INCOMPATIBLE_CLASS_CHANGE_ERROR, method.external_name())),
        None => Err(thread.throw_new(names::NULL_POINTER_EXCEPTION, "JNI was given a null method ID")),
    }
}

#[inline]
fn with_receiver(thread: &Thread, receiver: Obj, method: MethodId) -> JResult<(Obj, &'static Method)> {
    let method = of_kind(thread, method, false)?;
    if !receiver.is_instance_of(method.class()) {
        return Err(wrong_type(thread, receiver, &method.class().to_string()));
    }
    Ok((receiver, method))
}

#[inline]
fn call(
    thread: &Thread,
    method: &'static Method,
    receiver: Option<Obj>,
    mut list: impl ArgumentList,
) -> JResult<Value> {
    let mut slots = SmallVec::<[u64; 12]>::new();
    if let Some(receiver) = receiver {
        slots.push(Value::from(receiver).to_slot());
    }
    // SAFETY: C passes what the method's descriptor asks for, and reading that reaches no safepoint.
    unsafe {
        for parameter in method.parameter_types() {
            slots.push(value_from_c(thread, parameter, list.next(parameter)).to_slot());
            if parameter.slots() == 2 {
                slots.push(0);
            }
        }
        thread.call_with_slots(method, &slots).map(|result| thread.value_of_slot(method.return_type, result))
    }
}
