//! `MethodHandleNatives`: resolving members for method handles, and changing call sites.

use std::sync::atomic::{Ordering, fence};

use rjvm_classfile::{Access, BasicType};
use rjvm_runtime::exception::names;
use rjvm_runtime::linking::{Dispatch, Invoke};
use rjvm_runtime::{
    Class, HeldSymbol, JResult, KnownClass, Method, MethodTraits, Obj, Symbol, Thread, Value, fields,
};

use super::member_name::{
    IS_CONSTRUCTOR, IS_FIELD, bind_declared_method, bind_field, bind_method, kind, kind_of,
};
use crate::builtin::adapter::{natives, nothing};
use crate::builtin::reflect::{field_of, method_of};

natives! {
    "java/lang/invoke/MethodHandleNatives" {
        "init" => init,
        "expand" => expand,
        "resolve" => resolve,
        "objectFieldOffset" | "staticFieldOffset" => |_: &Thread, member: Obj| i64::from(member.get(fields::MEMBER_INDEX)),
        "staticFieldBase" => |thread: &Thread, member: Obj| member.get_object(thread, fields::MEMBER_CLASS),
        "setCallSiteTargetNormal" | "setCallSiteTargetVolatile" => |thread: &Thread, site: Obj, target: Option<Obj>| {
            site.set_object(fields::CALL_SITE_TARGET, target);
            fence(Ordering::SeqCst);
            thread.vm().engine.call_site_changed(thread, site);
        },
        "clearCallSiteContext" => nothing,
        // The JDK's assertions call these two. Leaving the name null ends the list of constants.
        "getMemberVMInfo" => vm_info,
        "getNamedCon" => |_: &Thread| 0,
    }
    // Reflection is the only way to run these very methods.
    "java/lang/invoke/MethodHandle" {
        "invoke" => |thread: &Thread| refuse_reflection(thread, "invoke"),
        "invokeExact" => |thread: &Thread| refuse_reflection(thread, "invokeExact"),
    }
}

fn refuse_reflection(thread: &Thread, name: &str) -> JResult<Obj> {
    let message = format!("MethodHandle.{name} cannot be invoked reflectively");
    Err(thread.throw_new(names::UNSUPPORTED_OPERATION_EXCEPTION, message))
}

/// Fills `member` in from a `Field`, `Method` or `Constructor`.
fn init(thread: &Thread, member: Obj, reflected: Obj) -> JResult<()> {
    if reflected.class().is(KnownClass::Field) {
        bind_field(member, field_of(reflected), false);
        member.replace_object(fields::MEMBER_NAME, None, reflected.get_object(thread, fields::FIELD_NAME));
        member.replace_object(fields::MEMBER_TYPE, None, reflected.get_object(thread, fields::FIELD_TYPE));
        return Ok(());
    }
    let method = method_of(reflected);
    // Such a method means nothing without the descriptor of a call.
    if method.traits.contains(MethodTraits::SIGNATURE_POLYMORPHIC) {
        return Ok(());
    }
    bind_declared_method(thread, member, method)
}

/// Fills in the name and type of a method's `member`. A field's has them from the start.
fn expand(thread: &Thread, member: Obj) -> JResult<()> {
    let method =
        member.member_target().ok_or_else(|| thread.throw_new(names::INTERNAL_ERROR, "nothing to expand"))?;
    member.replace_object(fields::MEMBER_NAME, None, Some(thread.intern_mutf8(&method.name)?));
    member.replace_object(fields::MEMBER_TYPE, None, Some(thread.new_string_mutf8(&method.descriptor)?));
    Ok(())
}

fn resolve(
    thread: &Thread,
    member: Obj,
    caller: Option<Obj>,
    _mode: i32,
    speculative: bool,
) -> JResult<Option<Obj>> {
    if member.member_target().is_some() || member.get(fields::MEMBER_INDEX) != 0 {
        return Ok(Some(member));
    }
    let part = |field| {
        let part = member.get_object(thread, field);
        part.ok_or_else(|| thread.throw_new(names::ILLEGAL_ARGUMENT_EXCEPTION, "nothing to resolve"))
    };
    let named = part(fields::MEMBER_CLASS)?.mirrored();
    let (name, descriptor) =
        (part(fields::MEMBER_NAME)?.to_mutf8(), descriptor_of(thread, part(fields::MEMBER_TYPE)?)?);
    // The JDK guesses at pre-generated forms all the time, so a miss must be cheap.
    if speculative && !may_exist(named, &name, &descriptor) {
        return Ok(None);
    }
    let (name, descriptor) = (HeldSymbol::new(name), HeldSymbol::new(descriptor));
    match link(thread, member, named, *name, *descriptor, caller.map(Obj::mirrored)) {
        Ok(()) => Ok(Some(member)),
        Err(_) if speculative => thread.catch(KnownClass::LinkageError).map(|_| None),
        Err(thrown) => Err(thrown),
    }
}

fn may_exist(named: &'static Class, name: &[u8], descriptor: &[u8]) -> bool {
    !descriptor.starts_with(b"(")
        || named.is_a(KnownClass::MethodHandle)
        || named.is_a(KnownClass::VarHandle)
        || named.method(name, descriptor).is_some()
}

fn link(
    thread: &Thread,
    member: Obj,
    named: &'static Class,
    name: Symbol,
    descriptor: Symbol,
    caller: Option<&'static Class>,
) -> JResult<()> {
    let (flags, kind) = (member.get(fields::MEMBER_FLAGS), kind_of(member));
    let named = if named.is_array() { thread.known_class(KnownClass::Object)? } else { named };
    thread.link(named)?;
    if flags & IS_FIELD != 0 {
        // Java checks access to fields itself.
        let field = thread.link_field(named, name, descriptor, None)?;
        bind_field(member, field, matches!(kind, kind::PUT_FIELD | kind::PUT_STATIC));
        return Ok(());
    }
    let failed = || thread.throw_new(names::NO_SUCH_METHOD_ERROR, "method resolution failed");
    if name.is("<clinit>") || name.is("<init>") != (flags & IS_CONSTRUCTOR != 0) {
        return Err(failed());
    }
    let invoke = match kind {
        kind::STATIC => Invoke::Static,
        kind::VIRTUAL => Invoke::Virtual,
        kind::INTERFACE => Invoke::Interface,
        _ => Invoke::Special,
    };
    let resolved = thread.link_method(named, name, descriptor, caller)?;
    if resolved.traits.contains(MethodTraits::SIGNATURE_POLYMORPHIC) {
        return Err(failed());
    }
    let call = match thread.plan_call(named, resolved, invoke, caller) {
        Ok(call) => call,
        Err(_) if fails_only_when_called(thread, named, resolved) => {
            thread.take_exception();
            bind_method(thread, member, named, resolved, Dispatch::Direct)?;
            member.set(
                fields::MEMBER_FLAGS,
                member.get(fields::MEMBER_FLAGS) & !i32::from(Access::ABSTRACT.bits()),
            );
            return Ok(());
        }
        Err(thrown) => return Err(thrown),
    };
    // Java itself moves a special call up to the caller's superclass, but does not select defaults.
    let method = if resolved.class().is_interface() { call.method } else { resolved };
    bind_method(thread, member, named, method, call.dispatch)
}

/// Whether the pending refusal of a special call is one that HotSpot puts off. In a type that inherits default
/// methods, it fills each abstract method of an interface in with one that throws `AbstractMethodError`.
fn fails_only_when_called(thread: &Thread, named: &'static Class, resolved: &Method) -> bool {
    thread.pending_exception().is_some_and(|thrown| thrown.class().name.is(names::ABSTRACT_METHOD_ERROR))
        && resolved.is_abstract()
        && resolved.class().is_interface()
        && resolved.class() != named
        && named
            .all_interfaces()
            .chain(named.is_interface().then_some(named))
            .any(Class::declares_default_methods)
}

/// The descriptor of a `MethodType` or a `Class`, or the text of a `String`.
fn descriptor_of(thread: &Thread, member_type: Obj) -> JResult<Vec<u8>> {
    if let Some(class) = member_type.as_class() {
        return Ok(class.descriptor());
    }
    if member_type.class().is(KnownClass::String) {
        return Ok(member_type.to_mutf8());
    }
    if !member_type.class().is(KnownClass::MethodType) {
        return Err(thread.throw_new(names::INTERNAL_ERROR, "unrecognized type"));
    }
    let parameters = thread.non_null(member_type.get_object(thread, fields::METHOD_TYPE_PARAMETERS))?;
    let mut descriptor = vec![b'('];
    for index in 0..parameters.length() {
        descriptor.extend(thread.non_null(parameters.element(thread, index))?.mirrored().descriptor());
    }
    descriptor.push(b')');
    descriptor
        .extend(member_type.get_class(fields::METHOD_TYPE_RETURN).into_iter().flat_map(Class::descriptor));
    Ok(descriptor)
}

/// An index, which is negative for a call without dispatch, and the field's class or the member itself.
fn vm_info(thread: &Thread, member: Obj) -> JResult<Obj> {
    let (index, target) = match (member.member_target(), kind_of(member)) {
        (Some(method), kind::VIRTUAL | kind::INTERFACE) => (method.index.into(), Some(member)),
        (Some(_), _) => (-1, Some(member)),
        (None, _) => {
            (member.get(fields::MEMBER_INDEX).into(), member.get_object(thread, fields::MEMBER_CLASS))
        }
    };
    let parts = [thread.box_value(BasicType::Long, Value::Long(index))?, target];
    thread.collect_array(thread.known_class(KnownClass::Object)?, parts, Ok)
}
