//! Objects' classes and monitors.

use rjvm_runtime::Class;

use super::env::{Env, JObject, Succeeded};
use crate::builtin::reflect::invocation::allocate_instance;

pub extern "C" fn alloc_object(env: Env, class: JObject) -> JObject {
    env.enter(|thread| allocate_instance(thread, class.class(thread)?))
}

pub extern "C" fn get_object_class(env: Env, object: JObject) -> JObject {
    env.enter(|thread| Ok(object.object(thread)?.class().mirror()))
}

pub extern "C" fn is_instance_of(env: Env, object: JObject, class: JObject) -> bool {
    env.enter(|thread| match object.get(thread) {
        Some(object) => Ok(object.is_instance_of(class.class(thread)?)),
        None => Ok(true),
    })
}

pub extern "C" fn is_virtual_thread(env: Env, object: JObject) -> bool {
    let is_virtual = |class: &'static Class| class.name.is("java/lang/BaseVirtualThread");
    env.enter(|thread| Ok(object.get(thread).is_some_and(|object| object.class().ancestry().any(is_virtual))))
}

pub extern "C" fn monitor_enter(env: Env, object: JObject) -> i32 {
    env.enter(|thread| {
        thread.monitor_enter(object.object(thread)?);
        Ok(Succeeded)
    })
}

pub extern "C" fn monitor_exit(env: Env, object: JObject) -> i32 {
    env.enter(|thread| thread.monitor_exit(object.object(thread)?).map(|()| Succeeded))
}
