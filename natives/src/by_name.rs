//! Fields of the JDK's objects by name, for paths too seldom taken to earn a place among the known ones.

use rjvm_runtime::exception::names;
use rjvm_runtime::{Class, Field, JResult, Obj, Thread, Value};

fn find(thread: &Thread, class: &'static Class, name: &str) -> JResult<&'static Field> {
    let field = class.ancestry().find_map(|class| class.field_named(name));
    field.ok_or_else(|| thread.throw_new(names::NO_SUCH_FIELD_ERROR, format!("{class}.{name}")))
}

pub fn get(thread: &Thread, holder: Obj, name: &str) -> JResult<Value> {
    Ok(thread.get_field(holder, find(thread, holder.class(), name)?))
}

pub fn set(thread: &Thread, holder: Obj, name: &str, value: Value) -> JResult<()> {
    find(thread, holder.class(), name).map(|field| thread.set_field(holder, field, value))
}

/// A field that is not null.
pub fn get_object(thread: &Thread, holder: Obj, name: &str) -> JResult<Obj> {
    thread.non_null(get(thread, holder, name)?.object())
}

pub fn get_static(thread: &Thread, class: &str, name: &str) -> JResult<Value> {
    let class = thread.boot_class(class)?;
    thread.initialize(class)?;
    Ok(thread.get_field(class.mirror(), find(thread, class, name)?))
}
