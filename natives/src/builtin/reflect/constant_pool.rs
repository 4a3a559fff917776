//! `jdk.internal.reflect.ConstantPool`, through which the JDK parses annotations.
//!
//! The object's `constantPoolOop` is the mirror of the class.

use rjvm_classfile::{Constant, MemberKind, MemberRef};
use rjvm_runtime::exception::names;
use rjvm_runtime::{Class, JResult, KnownClass, Obj, Symbol, Thread, Thrown, fields};

use super::{reflect_field, reflect_method};
use crate::builtin::adapter::natives;

/// A function that gives `$result` for an entry that matches `$pattern`.
macro_rules! entry {
    ($pattern:pat => $result:expr) => {
        entry!(|_thread, _class| $pattern => Ok($result))
    };
    (|$thread:ident, $class:ident| $pattern:pat => $result:expr) => {
        |$thread: &Thread, _: Obj, $class: &'static Class, index: i32| match constant($thread, $class, index)? {
            Some($pattern) => $result,
            _ => Err(wrong_type($thread)),
        }
    };
}

natives! {
    "java/lang/Class" {
        "getConstantPool" => pool_of,
    }
    "jdk/internal/reflect/ConstantPool" {
        "getSize0" => |_: &Thread, _: Obj, class: &'static Class| class.pool.len() as i32,
        "getTagAt0" => |thread: &Thread, _: Obj, class, index| constant(thread, class, index).map(tag),
        "getIntAt0" => entry!(Constant::Integer(value) => value),
        "getLongAt0" => entry!(Constant::Long(value) => value),
        "getFloatAt0" => entry!(Constant::Float(value) => value),
        "getDoubleAt0" => entry!(Constant::Double(value) => value),
        "getUTF8At0" => entry!(|thread, _class| Constant::Utf8(text) => thread.new_string_mutf8(text)),
        "getStringAt0" => entry!(|thread, class| Constant::String(text) => {
            thread.intern_mutf8(class.pool.utf8(text).unwrap_or_default())
        }),
        "getClassAt0" => class_at::<true>,
        "getClassAtIfLoaded0" => class_at::<false>,
        "getMethodAt0" => member_at::<false, true>,
        "getMethodAtIfLoaded0" => member_at::<false, false>,
        "getFieldAt0" => member_at::<true, true>,
        "getFieldAtIfLoaded0" => member_at::<true, false>,
        "getClassRefIndexAt0" => |t: &Thread, _: Obj, class, index| Ok(i32::from(member(t, class, index)?.class)),
        "getMemberRefInfoAt0" => |thread: &Thread, _: Obj, class, index| {
            let member = member(thread, class, index)?;
            strings(thread, &[class.pool.class_name(member.class).unwrap_or_default(), member.name, member.descriptor])
        },
        "getNameAndTypeRefIndexAt0" => entry!(
            Constant::Field { name_and_type, .. }
            | Constant::Method { name_and_type, .. }
            | Constant::InterfaceMethod { name_and_type, .. }
            | Constant::InvokeDynamic { name_and_type, .. } => i32::from(name_and_type)
        ),
        "getNameAndTypeRefInfoAt0" => entry!(|thread, class| Constant::NameAndType { name, descriptor } => {
            strings(thread, &[name, descriptor].map(|index| class.pool.utf8(index).unwrap_or_default()))
        }),
    }
}

fn pool_of(thread: &Thread, class: &'static Class) -> JResult<Option<Obj>> {
    if class.is_array() || class.is_primitive() {
        return Ok(None);
    }
    let pool = thread.instantiate(thread.known_class(KnownClass::ConstantPool)?)?;
    pool.set_object(fields::POOL_CLASS, class.mirror());
    Ok(Some(pool))
}

/// None for the unusable entry after a long or a double.
fn constant(thread: &Thread, class: &Class, index: i32) -> JResult<Option<Constant<'static>>> {
    if !(1..class.pool.len() as i32).contains(&index) {
        return Err(thread.throw_new(names::ILLEGAL_ARGUMENT_EXCEPTION, "Constant pool index out of bounds"));
    }
    Ok(class.pool.get(index as u16))
}

fn wrong_type(thread: &Thread) -> Thrown {
    thread.throw_new(names::ILLEGAL_ARGUMENT_EXCEPTION, "Wrong type at constant pool index")
}

fn member(thread: &Thread, class: &Class, index: i32) -> JResult<MemberRef<'static>> {
    constant(thread, class, index)?;
    class.pool.member(index as u16).ok_or_else(|| wrong_type(thread))
}

fn strings(thread: &Thread, texts: &[&[u8]]) -> JResult<Obj> {
    thread.collect_array(thread.known_class(KnownClass::String)?, texts, |text| thread.new_string_mutf8(text))
}

fn class_at<const LOAD: bool>(
    thread: &Thread,
    _: Obj,
    class: &'static Class,
    index: i32,
) -> JResult<Option<&'static Class>> {
    constant(thread, class, index)?;
    let name = class.pool.class_name(index as u16).ok_or_else(|| wrong_type(thread))?;
    match LOAD {
        true => thread.resolve_class(class, index as u16).map(Some),
        false => Ok(Symbol::existing(name).and_then(|name| class.loader.loaded_class(name))),
    }
}

fn member_at<const FIELD: bool, const LOAD: bool>(
    thread: &Thread,
    this: Obj,
    class: &'static Class,
    index: i32,
) -> JResult<Option<Obj>> {
    let member = member(thread, class, index)?;
    if (member.kind == MemberKind::Field) != FIELD {
        return Err(wrong_type(thread));
    }
    let Some(holder) = class_at::<LOAD>(thread, this, class, member.class.into())? else { return Ok(None) };
    let (name, descriptor) = (Symbol::new(member.name), Symbol::new(member.descriptor));
    let (found, kind) = match FIELD {
        true => (holder.lookup_field(name, descriptor).map(|field| reflect_field(thread, field)), "field"),
        false => {
            (holder.declared_method(name, descriptor).map(|method| reflect_method(thread, method)), "method")
        }
    };
    let missing = || {
        thread.throw_new("java/lang/RuntimeException", format!("Unable to look up {kind} in target class"))
    };
    found.ok_or_else(missing)?.map(Some)
}

fn tag(constant: Option<Constant>) -> i8 {
    constant.map_or(0, |constant| match constant {
        Constant::Utf8(_) => 1,
        Constant::Integer(_) => 3,
        Constant::Float(_) => 4,
        Constant::Long(_) => 5,
        Constant::Double(_) => 6,
        Constant::Class(_) => 7,
        Constant::String(_) => 8,
        Constant::Field { .. } => 9,
        Constant::Method { .. } => 10,
        Constant::InterfaceMethod { .. } => 11,
        Constant::NameAndType { .. } => 12,
        Constant::MethodHandle { .. } => 15,
        Constant::MethodType(_) => 16,
        Constant::Dynamic { .. } => 17,
        Constant::InvokeDynamic { .. } => 18,
        Constant::Module(_) => 19,
        Constant::Package(_) => 20,
    })
}
