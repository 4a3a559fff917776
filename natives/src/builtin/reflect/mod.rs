//! Core reflection: the objects that stand for members, and calls through them.

pub(super) mod array;
pub(super) mod callers;
pub(super) mod constant_pool;
pub(crate) mod invocation;
pub(super) mod members;
mod objects;
mod order;

pub(super) use objects::{bytes_or_null, class_array, field_modifiers, generic_signature, method_modifiers};
pub(crate) use objects::{field_of, method_of, reflect_field, reflect_method};
