//! `java.lang.Class`: what a class is, and how it is nested in others.

use rjvm_classfile::{Access, BasicType, attributes};
use rjvm_runtime::exception::names;
use rjvm_runtime::{Class, ClassKind, JResult, KnownClass, Obj, Thread, fields};

use crate::builtin::adapter::natives;
use crate::builtin::reflect::callers::protection_domain;
use crate::builtin::reflect::{bytes_or_null, class_array, generic_signature};

type This = &'static Class;

natives! {
    "java/lang/Class" {
        "isInstance" => |_: &Thread, class: This, object: Option<Obj>| object.is_some_and(|it| it.is_instance_of(class)),
        "isAssignableFrom" => |_: &Thread, class: This, other: This| other.is_subtype_of(class),
        "isInterface" => |_: &Thread, class: This| class.is_interface(),
        "isArray" => |_: &Thread, class: This| class.is_array(),
        "isPrimitive" => |_: &Thread, class: This| class.is_primitive(),
        "isHidden" => |_: &Thread, class: This| class.is_hidden,
        "isRecord0" => |_: &Thread, class: This| class.is_record(),
        "initClassName" => Thread::class_name_string,
        "getPrimitiveClass" => primitive_class,
        "getSuperclass" => |_: &Thread, class: This| class.super_class.filter(|_| !class.is_interface()),
        "getInterfaces0" => |t: &Thread, class: This| class_array(t, class.direct_interfaces.iter().copied(), Ok),
        "getModifiers" => |_: &Thread, class: This| i32::from(class.modifiers()),
        "getClassAccessFlagsRaw0" => access_flags,
        "getClassFileVersion0" => class_file_version,
        "getSigners" => signers,
        "setSigners" => |_: &Thread, class: This, signers: Option<Obj>| {
            if matches!(class.kind, ClassKind::Instance | ClassKind::Interface) {
                class.mirror().set_object(fields::CLASS_SIGNERS, signers);
            }
        },
        "getProtectionDomain0" => protection_domain,
        "getGenericSignature0" => |thread: &Thread, class: This| generic_signature(thread, class, class.attributes),
        "getRawAnnotations" => |t: &Thread, class: This| bytes_or_null(t, class.attribute("RuntimeVisibleAnnotations")),
        "getRawTypeAnnotations" => |thread: &Thread, class: This| {
            bytes_or_null(thread, class.attribute("RuntimeVisibleTypeAnnotations"))
        },
        "getEnclosingMethod0" => enclosing_method,
        "getDeclaringClass0" => declaring_class,
        "getSimpleBinaryName0" => |thread: &Thread, class: This| {
            let name = class.inner_class_entry().and_then(|entry| class.pool.utf8(entry.name));
            name.map(|name| thread.intern_mutf8(name)).transpose()
        },
        "getDeclaredClasses0" => declared_classes,
        "getNestHost0" => Thread::nest_host,
        "getNestMembers0" => nest_members,
        "getPermittedSubclasses0" => permitted_subclasses,
    }
    "jdk/internal/reflect/Reflection" {
        "getClassAccessFlags" => access_flags,
        "areNestMates" => |t: &Thread, one: This, other: This| Ok(t.nest_host(one)? == t.nest_host(other)?),
    }
}

fn primitive_class(thread: &Thread, name: Obj) -> JResult<&'static Class> {
    let name = name.to_text();
    let mut types = b"ZBCSIJFDV".iter().map(|letter| BasicType::of(&[*letter]));
    let found = types.find(|basic_type| basic_type.java_name() == name);
    found.map(Class::of_basic_type).ok_or_else(|| thread.throw_new(names::CLASS_NOT_FOUND_EXCEPTION, name))
}

fn access_flags(_: &Thread, class: This) -> i32 {
    if class.is_array() { 0 } else { (class.access - Access::MODULE).bits().into() }
}

fn class_file_version(thread: &Thread, class: This) -> i32 {
    /// What a JDK's version is short of its newest class-file version.
    const VERSION_OFFSET: i32 = 44;
    match class.element_class() {
        class if class.is_primitive() => thread.vm().jdk.feature as i32 + VERSION_OFFSET,
        class => i32::from(class.minor_version) << 16 | i32::from(class.major_version),
    }
}

fn signers(thread: &Thread, class: This) -> JResult<Option<Obj>> {
    let signers = class.mirror().get_object(thread, fields::CLASS_SIGNERS);
    signers.map(|signers| thread.clone_object(signers)).transpose()
}

/// The enclosing class, then the name and descriptor of the method, or two nulls.
fn enclosing_method(thread: &Thread, class: This) -> JResult<Option<Obj>> {
    let Some((outer, method)) = class.attribute("EnclosingMethod").and_then(attributes::enclosing_method)
    else {
        return Ok(None);
    };
    let parts = thread.new_array_of(thread.known_class(KnownClass::Object)?, 3)?;
    parts.set_element(0, Some(thread.resolve_class(class, outer)?.mirror()));
    if let Some((name, descriptor)) = class.pool.name_and_type(method) {
        parts.set_element(1, Some(thread.new_string_mutf8(name)?));
        parts.set_element(2, Some(thread.new_string_mutf8(descriptor)?));
    }
    Ok(Some(parts))
}

fn inner_classes(class: This) -> impl Iterator<Item = attributes::InnerClass> {
    attributes::inner_classes(class.attribute("InnerClasses").unwrap_or_default())
}

fn names_class(class: This, index: u16, named: &Class) -> bool {
    class.pool.class_name(index) == Some(named.name.bytes())
}

fn declaring_class(thread: &Thread, class: This) -> JResult<Option<&'static Class>> {
    let Some(entry) = class.inner_class_entry() else { return Ok(None) };
    let is_member = entry.outer != 0;
    let enclosing = || class.attribute("EnclosingMethod").and_then(attributes::enclosing_method);
    let Some(index) = is_member.then_some(entry.outer).or_else(|| Some(enclosing()?.0)) else {
        return Ok(None);
    };
    let outer = thread.resolve_class(class, index)?;
    if !class.is_hidden {
        check_nesting(thread, outer, class, is_member)?;
    }
    Ok(is_member.then_some(outer))
}

/// Checks that `outer` agrees that `inner` is nested in it.
fn check_nesting(thread: &Thread, outer: This, inner: This, is_member: bool) -> JResult<()> {
    let agrees = inner_classes(outer).any(|entry| {
        names_class(outer, entry.inner, inner)
            && if is_member { names_class(outer, entry.outer, outer) } else { entry.outer == 0 }
    });
    if agrees && std::ptr::eq(outer.loader, inner.loader) {
        return Ok(());
    }
    let message = format!("{outer} and {inner} disagree on InnerClasses attribute");
    Err(thread.throw_new(names::INCOMPATIBLE_CLASS_CHANGE_ERROR, message))
}

fn declared_classes(thread: &Thread, class: This) -> JResult<Obj> {
    let members: Vec<_> =
        inner_classes(class).filter(|entry| names_class(class, entry.outer, class)).collect();
    class_array(thread, members, |entry| thread.resolve_class(class, entry.inner))
}

/// The classes that an attribute lists, less those that cannot be loaded.
fn loadable(thread: &Thread, class: This, list: &[u8]) -> JResult<Vec<&'static Class>> {
    let mut classes = Vec::new();
    for index in attributes::indices(list) {
        match thread.resolve_class(class, index) {
            Ok(listed) => classes.push(listed),
            Err(thrown)
                if thread.pending_exception().is_some_and(|it| it.is_a(KnownClass::VirtualMachineError)) =>
            {
                return Err(thrown);
            }
            Err(_) => _ = thread.take_exception(),
        }
    }
    Ok(classes)
}

fn nest_members(thread: &Thread, class: This) -> JResult<Obj> {
    let host = thread.nest_host(class)?;
    let mut members = vec![host];
    for member in loadable(thread, host, host.attribute("NestMembers").unwrap_or_default())? {
        if thread.nest_host(member)? == host {
            members.push(member);
        }
    }
    class_array(thread, members, Ok)
}

fn permitted_subclasses(thread: &Thread, class: This) -> JResult<Option<Obj>> {
    let Some(list) = class.attribute("PermittedSubclasses") else { return Ok(None) };
    let mut subclasses = loadable(thread, class, list)?;
    subclasses.retain(|subclass| !subclass.is_array());
    class_array(thread, subclasses, Ok).map(Some)
}
