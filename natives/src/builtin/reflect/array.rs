//! `java.lang.reflect.Array`.

use rjvm_classfile::BasicType;
use rjvm_classfile::descriptor::{MAX_DIMENSIONS, dimensions};
use rjvm_runtime::exception::names;
use rjvm_runtime::{Class, JResult, Obj, Thread, Thrown, Value};

use crate::builtin::adapter::{Outcome, natives};

natives! {
    "java/lang/reflect/Array" {
        "getLength" => |thread: &Thread, array| Ok(length(thread, array)? as i32),
        "get" => get,
        "getBoolean" => |t: &Thread, array, index| get_as(t, array, index, |bits| bits != 0),
        "getByte" => |t: &Thread, array, index| get_as(t, array, index, |bits| bits as i8),
        "getChar" => |t: &Thread, array, index| get_as(t, array, index, |bits| bits as u16),
        "getShort" => |t: &Thread, array, index| get_as(t, array, index, |bits| bits as i16),
        "getInt" => |t: &Thread, array, index| get_as(t, array, index, |bits| bits as i32),
        "getLong" => |t: &Thread, array, index| get_as(t, array, index, |bits| bits as i64),
        "getFloat" => |t: &Thread, array, index| get_as(t, array, index, |bits| f32::from_bits(bits as u32)),
        "getDouble" => |t: &Thread, array, index| get_as(t, array, index, f64::from_bits),
        "set" => set,
        "setBoolean" => set_from::<bool>,
        "setByte" => set_from::<i8>,
        "setChar" => set_from::<u16>,
        "setShort" => set_from::<i16>,
        "setInt" => set_from::<i32>,
        "setLong" => set_from::<i64>,
        "setFloat" => set_from::<f32>,
        "setDouble" => set_from::<f64>,
        "newArray" => |thread: &Thread, component, length| create(thread, component, &[length]),
        "multiNewArray" => |thread: &Thread, component, lengths: Obj| create(thread, component, &lengths.to_vec()),
    }
}

fn illegal(thread: &Thread, message: &str) -> Thrown {
    thread.throw_new(names::ILLEGAL_ARGUMENT_EXCEPTION, message)
}

fn length(thread: &Thread, array: Obj) -> JResult<usize> {
    if array.class().is_array() {
        Ok(array.length())
    } else {
        Err(illegal(thread, "Argument is not an array"))
    }
}

fn checked_index(thread: &Thread, array: Obj, index: i32) -> JResult<usize> {
    let length = length(thread, array)?;
    let index = usize::try_from(index).ok().filter(|index| *index < length);
    index.ok_or_else(|| thread.throw_plain(names::ARRAY_INDEX_OUT_OF_BOUNDS_EXCEPTION))
}

fn primitive_element_type(thread: &Thread, array: Obj) -> JResult<BasicType> {
    length(thread, array)?;
    match array.class().basic_type {
        BasicType::Reference => Err(illegal(thread, "Argument is not an array of primitive type")),
        primitive => Ok(primitive),
    }
}

fn widen(thread: &Thread, value: Value, from: BasicType, to: BasicType) -> JResult<Value> {
    value.widened(from, to).ok_or_else(|| illegal(thread, "argument type mismatch"))
}

fn get(thread: &Thread, array: Obj, index: i32) -> JResult<Option<Obj>> {
    let value = array.value_at(thread, checked_index(thread, array, index)?);
    thread.box_value(array.class().basic_type, value)
}

fn get_as<T: Outcome>(thread: &Thread, array: Obj, index: i32, from_bits: fn(u64) -> T) -> JResult<T> {
    let element_type = primitive_element_type(thread, array)?;
    let value = array.value_at(thread, checked_index(thread, array, index)?);
    Ok(from_bits(widen(thread, value, element_type, T::TYPE)?.to_slot()))
}

fn set(thread: &Thread, array: Obj, index: i32, element: Option<Obj>) -> JResult<()> {
    length(thread, array)?;
    let Some(component) = array.class().component.filter(|component| !component.is_primitive()) else {
        let element = element.ok_or_else(|| thread.throw_plain(names::ILLEGAL_ARGUMENT_EXCEPTION))?;
        let (from, value) = thread.unbox(element).unwrap_or((BasicType::Void, Value::Void));
        return store(thread, array, index, from, value);
    };
    let index = checked_index(thread, array, index)?;
    if element.is_some_and(|element| !element.is_instance_of(component)) {
        return Err(illegal(thread, "array element type mismatch"));
    }
    array.set_element(index, element);
    Ok(())
}

fn set_from<T: Outcome + Into<Value>>(thread: &Thread, array: Obj, index: i32, value: T) -> JResult<()> {
    primitive_element_type(thread, array)?;
    store(thread, array, index, T::TYPE, value.into())
}

fn store(thread: &Thread, array: Obj, index: i32, from: BasicType, value: Value) -> JResult<()> {
    let index = checked_index(thread, array, index)?;
    array.set_value_at(index, widen(thread, value, from, array.class().basic_type)?);
    Ok(())
}

fn create(thread: &Thread, component: &'static Class, lengths: &[i32]) -> JResult<Obj> {
    if lengths.is_empty() || lengths.len() > MAX_DIMENSIONS {
        return Err(thread.throw_plain(names::ILLEGAL_ARGUMENT_EXCEPTION));
    }
    if let Some(negative) = lengths.iter().find(|length| **length < 0) {
        return Err(thread.throw_new(names::NEGATIVE_ARRAY_SIZE_EXCEPTION, negative.to_string()));
    }
    if component.basic_type == BasicType::Void || dimensions(&component.name) + lengths.len() > MAX_DIMENSIONS
    {
        return Err(thread.throw_plain(names::ILLEGAL_ARGUMENT_EXCEPTION));
    }
    let class = lengths.iter().try_fold(component, |class, _| thread.array_class(class))?;
    thread.new_multi_array(class, lengths)
}
