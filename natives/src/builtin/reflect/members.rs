//! The members that a class declares, and their attributes. All but constructors keep the class file's order.

use rjvm_classfile::{Access, attributes};
use rjvm_runtime::exception::names;
use rjvm_runtime::{Class, JResult, KnownClass, Method, Obj, Thread, args};

use super::objects::{TYPE_ANNOTATIONS, reflect_component};
use super::{bytes_or_null, field_of, method_of, order, reflect_field, reflect_method};
use crate::builtin::adapter::{natives, nothing};

natives! {
    "java/lang/Class" {
        "getDeclaredFields0" => declared_fields,
        "getDeclaredMethods0" => |thread: &Thread, class, public_only| {
            executables(thread, class, public_only, KnownClass::Method, |class| {
                class.methods.iter().filter(|method| !method.is_initializer()).collect()
            })
        },
        "getDeclaredConstructors0" => |thread: &Thread, class, public_only| {
            executables(thread, class, public_only, KnownClass::Constructor, order::constructors)
        },
        "getRecordComponents0" => record_components,
    }
    "java/lang/reflect/Executable" {
        "getParameters0" => parameters,
        "getTypeAnnotationBytes0" => |t: &Thread, this| bytes_or_null(t, method_of(this).attribute(TYPE_ANNOTATIONS)),
    }
    "java/lang/reflect/Field" {
        "getTypeAnnotationBytes0" => |t: &Thread, this| bytes_or_null(t, field_of(this).attribute(TYPE_ANNOTATIONS)),
    }
    "java/io/ObjectStreamClass" {
        "initNative" => nothing,
        "hasStaticInitializer" => |thread: &Thread, class: &'static Class| {
            thread.initialize(class).map(|()| class.methods.iter().any(|method| method.name.is("<clinit>")))
        },
    }
}

fn declared_fields(thread: &Thread, class: &'static Class, public_only: bool) -> JResult<Obj> {
    thread.link(class)?;
    let visible = class.fields.iter().filter(|field| !field.is_injected);
    let chosen: Vec<_> =
        visible.filter(|field| !public_only || field.access.contains(Access::PUBLIC)).collect();
    thread.collect_array(thread.known_class(KnownClass::Field)?, chosen, |field| reflect_field(thread, field))
}

fn executables(
    thread: &Thread,
    class: &'static Class,
    public_only: bool,
    kind: KnownClass,
    list: fn(&Class) -> Vec<&'static Method>,
) -> JResult<Obj> {
    thread.link(class)?;
    let mut chosen = list(class);
    chosen.retain(|method| !public_only || method.access.contains(Access::PUBLIC));
    thread.collect_array(thread.known_class(kind)?, chosen, |method| reflect_method(thread, method))
}

fn record_components(thread: &Thread, class: &'static Class) -> JResult<Option<Obj>> {
    let Some(body) = class.attribute("Record") else { return Ok(None) };
    let components: Vec<_> = attributes::record_components(body).collect();
    let element = thread.known_class(KnownClass::RecordComponent)?;
    thread
        .collect_array(element, components, |component| reflect_component(thread, class, component))
        .map(Some)
}

fn parameters(thread: &Thread, executable: Obj) -> JResult<Option<Obj>> {
    const CONSTRUCTOR: &str = "(Ljava/lang/String;ILjava/lang/reflect/Executable;I)V";
    let method = method_of(executable);
    let Some(body) = method.attribute("MethodParameters") else { return Ok(None) };
    let (pool, class) = (method.class().pool, thread.boot_class("java/lang/reflect/Parameter")?);
    let array =
        thread.collect_array(class, attributes::method_parameters(body).enumerate(), |(index, parameter)| {
            let name = match pool.utf8(parameter.name) {
                Some(name) => Some(thread.new_string_mutf8(name)?),
                None if parameter.name == 0 => None,
                None => {
                    let out_of_range = usize::from(parameter.name) >= pool.len();
                    let problem = if out_of_range {
                        "Constant pool index out of bounds"
                    } else {
                        "Wrong type at constant pool index"
                    };
                    return Err(thread.throw_new(names::ILLEGAL_ARGUMENT_EXCEPTION, problem));
                }
            };
            thread.construct(
                class,
                CONSTRUCTOR,
                args![name, parameter.access.bits(), executable, index as i32],
            )
        });
    array.map(Some)
}
