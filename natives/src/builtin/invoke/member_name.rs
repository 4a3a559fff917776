//! `MemberName`, the JDK's record of a resolved field or method.
//!
//! A method's has a `ResolvedMethodName`, which holds the method's address and keeps its class loaded.
//! A field's has the field's offset.

use rjvm_runtime::linking::Dispatch;
use rjvm_runtime::metadata::{address_of, at_address};
use rjvm_runtime::{Change, Class, Field, JResult, KnownClass, Method, MethodTraits, Obj, Thread, fields};

use crate::builtin::reflect::{field_modifiers, method_modifiers};

const IS_METHOD: i32 = 1 << 16;
pub(super) const IS_CONSTRUCTOR: i32 = 1 << 17;
pub(super) const IS_FIELD: i32 = 1 << 18;
const CALLER_SENSITIVE: i32 = 1 << 20;
const TRUSTED_FINAL: i32 = 1 << 21;
const HIDDEN: i32 = 1 << 22;

/// The reference kinds of method handles (JVMS 5.4.3.5).
pub(super) mod kind {
    pub const GET_FIELD: i32 = 1;
    pub const PUT_FIELD: i32 = 3;
    pub const PUT_STATIC: i32 = 4;
    pub const VIRTUAL: i32 = 5;
    pub const STATIC: i32 = 6;
    pub const SPECIAL: i32 = 7;
    pub const INTERFACE: i32 = 9;
}

const KIND_SHIFT: i32 = 24;

pub(super) fn kind_of(member: Obj) -> i32 {
    member.get(fields::MEMBER_FLAGS) >> KIND_SHIFT & 0xF
}

/// The flags of a method, without a reference kind.
pub(crate) fn method_flags(thread: &Thread, method: &Method) -> i32 {
    let flag = |flag, is_set| if is_set { flag } else { 0 };
    method_modifiers(method)
        | if method.is_constructor() { IS_CONSTRUCTOR } else { IS_METHOD }
        | flag(CALLER_SENSITIVE, method.traits.contains(MethodTraits::CALLER_SENSITIVE))
        | flag(HIDDEN, method.is_hidden() && thread.vm().has(Change::HiddenMemberFlag))
}

/// A new `ResolvedMethodName`.
pub(crate) fn resolved_method(thread: &Thread, method: &'static Method) -> JResult<Obj> {
    let resolved = thread.instantiate(thread.known_class(KnownClass::ResolvedMethodName)?)?;
    resolved.set_object(fields::RESOLVED_HOLDER, method.class().mirror());
    resolved.set(fields::RESOLVED_TARGET, address_of(method) as i32);
    Ok(resolved)
}

/// The method of a `ResolvedMethodName`.
pub(crate) fn target_of(resolved: Obj) -> &'static Method {
    // SAFETY: `resolved_method` made the object, which keeps the method's class loaded.
    unsafe { at_address(resolved.get(fields::RESOLVED_TARGET) as u32) }
}

/// Makes `member` stand for a method that was found in the class `named`.
pub(super) fn bind_method(
    thread: &Thread,
    member: Obj,
    named: &'static Class,
    method: &'static Method,
    dispatch: Dispatch,
) -> JResult<()> {
    let (kind, holder) = match dispatch {
        Dispatch::Interface if named.is_interface() => (kind::INTERFACE, method.class()),
        // Java takes a method that a class inherits from an interface for one of that class.
        Dispatch::Interface => (kind::VIRTUAL, named),
        Dispatch::Virtual => (kind::VIRTUAL, method.class()),
        _ => (if method.is_static() { kind::STATIC } else { kind::SPECIAL }, method.class()),
    };
    member.set_object(fields::MEMBER_METHOD, resolved_method(thread, method)?);
    member.set_object(fields::MEMBER_CLASS, holder.mirror());
    member.set(fields::MEMBER_FLAGS, method_flags(thread, method) | kind << KIND_SHIFT);
    Ok(())
}

/// Makes `member` stand for a method, as a call that names its own class would find it.
pub(crate) fn bind_declared_method(thread: &Thread, member: Obj, method: &'static Method) -> JResult<()> {
    let dispatch = match method.class().is_interface() {
        _ if method.is_statically_bound() => Dispatch::Direct,
        true => Dispatch::Interface,
        false => Dispatch::Virtual,
    };
    bind_method(thread, member, method.class(), method, dispatch)
}

pub(super) fn bind_field(member: Obj, field: &Field, is_setter: bool) {
    let kind = if is_setter { kind::PUT_FIELD } else { kind::GET_FIELD } + i32::from(field.is_static());
    let trusted = if field.is_trusted_final() { TRUSTED_FINAL } else { 0 };
    member.set_object(fields::MEMBER_CLASS, field.class().mirror());
    member.set(fields::MEMBER_INDEX, field.offset as i32);
    member.set(fields::MEMBER_FLAGS, field_modifiers(field) | IS_FIELD | trusted | kind << KIND_SHIFT);
}
