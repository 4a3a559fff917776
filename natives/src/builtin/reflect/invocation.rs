//! `Method.invoke` and `Constructor.newInstance`, until the JDK has made an accessor of its own.

use rjvm_runtime::exception::names;
use rjvm_runtime::{Change, Class, JResult, Obj, Thread, Thrown, Value, args, fields};
use smallvec::SmallVec;

use super::method_of;
use crate::builtin::adapter::natives;

natives! {
    "jdk/internal/reflect/NativeMethodAccessorImpl" | "jdk/internal/reflect/DirectMethodHandleAccessor$NativeAccessor" {
        "invoke0" => invoke,
    }
    "jdk/internal/reflect/NativeConstructorAccessorImpl"
    | "jdk/internal/reflect/DirectConstructorHandleAccessor$NativeAccessor" {
        "newInstance0" => new_instance,
    }
}

type Arguments = SmallVec<[Value; 8]>;

fn invoke(
    thread: &Thread,
    reflected: Obj,
    receiver: Option<Obj>,
    arguments: Option<Obj>,
) -> JResult<Option<Obj>> {
    let method = method_of(reflected);
    thread.initialize(method.class())?;
    let receiver = if method.is_static() { None } else { Some(thread.non_null(receiver)?) };
    if let Some(receiver) = receiver.filter(|receiver| !receiver.is_instance_of(method.class())) {
        let message = match thread.vm().has(Change::DetailedMemberMessages) {
            false => "object is not an instance of declaring class".to_owned(),
            true => format!("object of type {} is not an instance of {}", receiver.class(), method.class()),
        };
        return Err(thread.throw_new(names::ILLEGAL_ARGUMENT_EXCEPTION, message));
    }
    let values = convert(thread, reflected.get_object(thread, fields::METHOD_PARAMETERS), arguments)?;
    let result = match receiver {
        Some(receiver) => thread.call_selected(method, receiver, &values),
        None => thread.call(method, &values),
    };
    thread.box_value(method.return_type, result.map_err(|_| wrap_thrown(thread))?)
}

fn new_instance(thread: &Thread, reflected: Obj, arguments: Option<Obj>) -> JResult<Obj> {
    let constructor = method_of(reflected);
    let object = allocate_instance(thread, constructor.class())?;
    let mut values =
        convert(thread, reflected.get_object(thread, fields::CONSTRUCTOR_PARAMETERS), arguments)?;
    values.insert(0, object.into());
    thread.call(constructor, &values).map_err(|_| wrap_thrown(thread))?;
    Ok(object)
}

/// An instance on which no constructor has run. Unlike `new`, this throws checked exceptions.
pub(crate) fn allocate_instance(thread: &Thread, class: &'static Class) -> JResult<Obj> {
    if class.is_primitive() {
        return Err(thread.throw_plain(names::INSTANTIATION_EXCEPTION));
    }
    if class.is_abstract() {
        return Err(thread.throw_new(names::INSTANTIATION_EXCEPTION, class.to_string()));
    }
    if class.is(rjvm_runtime::KnownClass::Class) {
        return Err(thread.throw_new("java/lang/IllegalAccessException", class.to_string()));
    }
    thread.instantiate(class)
}

/// Checks and unboxes `arguments` for parameters whose classes are in the array `types`.
fn convert(thread: &Thread, types: Option<Obj>, arguments: Option<Obj>) -> JResult<Arguments> {
    let illegal = |message: &str| thread.throw_new(names::ILLEGAL_ARGUMENT_EXCEPTION, message);
    let types = thread.non_null(types)?;
    let (expected, given) = (types.length(), arguments.map_or(0, Obj::length));
    if given != expected {
        return Err(match thread.vm().has(Change::DetailedMemberMessages) {
            false => illegal("wrong number of arguments"),
            true => illegal(&format!("wrong number of arguments: {given} expected: {expected}")),
        });
    }
    let convert_one = |index| {
        let class = thread.non_null(types.element(thread, index))?.mirrored();
        let value = match arguments.and_then(|arguments| arguments.element(thread, index)) {
            None if class.is_primitive() => return Err(thread.throw_plain(names::ILLEGAL_ARGUMENT_EXCEPTION)),
            None => Some(Value::NULL),
            Some(object) if class.is_primitive() => {
                thread.unbox(object).and_then(|(from, value)| value.widened(from, class.basic_type))
            }
            Some(object) => object.is_instance_of(class).then(|| object.into()),
        };
        value.ok_or_else(|| illegal("argument type mismatch"))
    };
    (0..expected).map(convert_one).collect()
}

fn wrap_thrown(thread: &Thread) -> Thrown {
    let target = thread.take_exception();
    let wrapper = thread
        .boot_class("java/lang/reflect/InvocationTargetException")
        .and_then(|class| thread.construct(class, "(Ljava/lang/Throwable;)V", args![target]));
    wrapper.map_or(Thrown, |wrapper| thread.throw(wrapper))
}
