//! Reading and writing fields. Each function serves every type, which it takes from the field.

use rjvm_runtime::exception::names;
use rjvm_runtime::{Field, JResult, Obj, Thread};

use super::env::{Env, JObject, value_from_c, wrong_type};
use crate::abi::Scalar;

type FieldId = Option<&'static Field>;

/// Serves static fields too.
pub extern "C" fn get_field(env: Env, holder: JObject, field: FieldId) -> Scalar {
    env.enter(|thread| locate(thread, holder, field).map(|(holder, field)| thread.get_field(holder, field)))
}

/// Serves static fields too.
pub extern "C" fn set_field(env: Env, holder: JObject, field: FieldId, value: Scalar) {
    env.enter(|thread| {
        let (holder, field) = locate(thread, holder, field)?;
        // SAFETY: C passes a value of the field's type.
        let value = unsafe { value_from_c(thread, field.basic_type, value.bits(field.basic_type)) };
        thread.set_field(holder, field, value);
        Ok(())
    });
}

#[inline]
fn locate(thread: &Thread, holder: JObject, field: FieldId) -> JResult<(Obj, &'static Field)> {
    let Some(field) = field else {
        return Err(thread.throw_new(names::NULL_POINTER_EXCEPTION, "JNI was given a null field ID"));
    };
    if field.is_static() {
        return Ok((field.class().mirror(), field));
    }
    let holder = holder.object(thread)?;
    if !holder.is_instance_of(field.class()) {
        return Err(wrong_type(thread, holder, &field.class().to_string()));
    }
    Ok((holder, field))
}
