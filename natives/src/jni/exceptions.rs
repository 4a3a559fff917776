//! Throwing and catching from C.

use std::io::{Write, stderr, stdout};

use rjvm_runtime::{JResult, KnownClass, Obj, Thread};

use super::env::{Env, JObject, Text, wrong_type};
use super::{JNI_ERR, JNI_OK};

fn throw_result(env: Env, throwable: impl FnOnce(&Thread) -> JResult<Obj>) -> i32 {
    env.enter_plainly(|thread| {
        thread.scope(|| {
            thread.take_exception();
            throwable(thread).map(|throwable| thread.throw(throwable)).map_or(JNI_ERR, |_| JNI_OK)
        })
    })
}

pub extern "C" fn throw(env: Env, throwable: JObject) -> i32 {
    throw_result(env, |thread| {
        throwable.expect(thread, "a throwable", |class| class.is_a(KnownClass::Throwable))
    })
}

pub extern "C" fn throw_new(env: Env, class: JObject, message: Text) -> i32 {
    throw_result(env, |thread| {
        let class = class.class(thread)?;
        if !class.is_a(KnownClass::Throwable) {
            return Err(wrong_type(thread, class.mirror(), "the class of a throwable"));
        }
        let message = message.get().map(|text| thread.new_string_mutf8(text)).transpose()?;
        thread.new_throwable(class, message, None)
    })
}

pub extern "C" fn exception_occurred(env: Env) -> JObject {
    if !exception_check(env) {
        return JObject::NULL;
    }
    env.enter_plainly(|thread| JObject::local(thread, thread.scope(|| thread.pending_exception())))
}

/// Needs no entry into the VM: a collection may move the exception, but never makes it null.
pub extern "C" fn exception_check(env: Env) -> bool {
    env.thread().has_exception()
}

pub extern "C" fn exception_clear(env: Env) {
    env.enter_plainly(|thread| thread.scope(|| _ = thread.take_exception()));
}

pub extern "C" fn exception_describe(env: Env) {
    env.enter_plainly(|thread| thread.scope(|| describe_pending(thread)));
}

/// Prints and clears the pending exception.
pub fn describe_pending(thread: &Thread) {
    if let Some(throwable) = thread.take_exception() {
        _ = write!(stderr(), "Exception in thread \"{}\" ", thread.name());
        if thread.call_virtual(throwable, "printStackTrace", "()V", &[]).is_err() {
            thread.take_exception();
        }
    }
}

pub extern "C" fn fatal_error(env: Env, message: Text) -> ! {
    _ = writeln!(stdout(), "FATAL ERROR in native method: {}", String::from_utf8_lossy(message.bytes()));
    env.enter_plainly(|thread| {
        thread.frames().iter().for_each(|frame| _ = writeln!(stdout(), "\tat {frame}"))
    });
    std::process::abort()
}
