//! The conversions that reflection applies to primitives.

use rjvm_classfile::BasicType;
use rjvm_runtime::Value;

/// An identity or widening conversion between primitive types; none if there is no such conversion.
pub(super) fn widened(value: Value, from: BasicType, to: BasicType) -> Option<Value> {
    use BasicType::{Byte, Char, Double, Float, Int, Long, Short};
    Some(match (from, to, value) {
        _ if from == to => value,
        (Byte, Short, _) | (Byte | Char | Short, Int, _) => value,
        (Byte | Char | Short | Int, Long, _) => Value::Long(value.int().into()),
        (Byte | Char | Short | Int, Float, _) => Value::Float(value.int() as f32),
        (Byte | Char | Short | Int, Double, _) => Value::Double(value.int().into()),
        (Long, Float, _) => Value::Float(value.long() as f32),
        (Long, Double, _) => Value::Double(value.long() as f64),
        (Float, Double, Value::Float(float)) => Value::Double(float.into()),
        _ => return None,
    })
}
