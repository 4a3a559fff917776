//! The exceptions that instructions throw, with HotSpot's messages.

use rjvm_gc::Ref;
use rjvm_runtime::exception::names;
use rjvm_runtime::{Class, Method, Thread, Thrown};

use super::resolve;
use crate::dispatch::{Resume, Stopped};
use crate::object::Object;
use crate::stack::Position;

/// The helpful message is worked out from the stack trace, if the program asks for it.
pub fn null_pointer(s: Stopped) -> Result<Resume, Thrown> {
    Err(s.thread.throw_plain(names::NULL_POINTER_EXCEPTION))
}

pub fn division_by_zero(s: Stopped) -> Result<Resume, Thrown> {
    Err(zero_divisor(s.thread))
}

pub fn zero_divisor(thread: &Thread) -> Thrown {
    thread.throw_new(names::ARITHMETIC_EXCEPTION, "/ by zero")
}

pub fn out_of_bounds(thread: &Thread, array: Ref, index: i32) -> Thrown {
    let message = format!("Index {index} out of bounds for length {}", Object::expect(array).length());
    thread.throw_new(names::ARRAY_INDEX_OUT_OF_BOUNDS_EXCEPTION, message)
}

pub fn array_store(thread: &Thread, value: &Class) -> Thrown {
    thread.throw_new(names::ARRAY_STORE_EXCEPTION, value.to_string())
}

pub fn class_cast(thread: &Thread, actual: &'static Class, target: &'static Class) -> Thrown {
    let message = format!(
        "class {actual} cannot be cast to class {target} ({})",
        thread.describe_places(actual, target)
    );
    thread.throw_new(names::CLASS_CAST_EXCEPTION, message)
}

/// For an `invokespecial` in an interface.
pub fn foreign_receiver(thread: &Thread, receiver: &Class, interface: &Class) -> Thrown {
    let message =
        format!("Receiver class {receiver} must be the current class or a subtype of interface {interface}");
    thread.throw_new(names::ILLEGAL_ACCESS_ERROR, message)
}

/// For a call that reached the abstract method `selected`. The thread is at the call.
pub fn abstract_method(thread: &Thread, receiver: &'static Class, selected: &'static Method) -> Thrown {
    let resolved = resolve::call_at(thread, Position::of(thread)).ok().flatten().map(|(_, call)| call.method);
    let resolved = resolved.filter(|resolved| resolved.name == selected.name).unwrap_or(selected);
    thread.select(receiver, resolved).err().unwrap_or_else(|| {
        thread.throw_new(names::ABSTRACT_METHOD_ERROR, format!("'{}'", selected.external_name()))
    })
}
