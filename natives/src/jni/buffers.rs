//! Direct byte buffers.

use rjvm_runtime::{JResult, KnownClass, Obj, Thread, args, fields};

use super::env::{Env, JObject};

pub extern "C" fn new_direct_byte_buffer(env: Env, address: i64, capacity: i64) -> JObject {
    env.enter(|thread| direct_buffer(thread, address, capacity))
}

/// A `ByteBuffer` over memory that it does not own.
pub fn direct_buffer(thread: &Thread, address: i64, capacity: i64) -> JResult<Obj> {
    let class = thread.boot_class("java/nio/DirectByteBuffer")?;
    // The constructor has checked the capacity's range since JDK 21.
    match class.method("<init>", "(JJ)V") {
        Some(_) => thread.construct(class, "(JJ)V", args![address, capacity]),
        None => thread.construct(class, "(JI)V", args![address, capacity as i32]),
    }
}

pub extern "C" fn get_direct_buffer_address(env: Env, buffer: JObject) -> i64 {
    env.enter(|thread| Ok(direct(thread, buffer).map_or(0, |buffer| buffer.get(fields::BUFFER_ADDRESS))))
}

pub extern "C" fn get_direct_buffer_capacity(env: Env, buffer: JObject) -> i64 {
    env.enter(|thread| {
        Ok(direct(thread, buffer).map_or(-1i64, |buffer| buffer.get(fields::BUFFER_CAPACITY).into()))
    })
}

fn direct(thread: &Thread, buffer: JObject) -> Option<Obj> {
    buffer
        .get(thread)
        .filter(|buffer| buffer.is_a(KnownClass::DirectBuffer) && buffer.is_a(KnownClass::Buffer))
}
