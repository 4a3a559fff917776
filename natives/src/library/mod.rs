//! Native libraries: loading them, and finding native methods in them.

mod lookup;
mod mangle;
mod registry;
mod shared_object;
mod stub;

use std::sync::OnceLock;

use rjvm_runtime::exception::names;
use rjvm_runtime::{JResult, Obj, Thread};

pub use lookup::bind;
pub use registry::{Library, jdk_libraries, restore_jdk_libraries};
pub use shared_object::{LoadError, SharedObject};

use crate::jni::env::{Env, JObject};
use crate::jvm;

/// Opens a library that may import from `libjvm.so`.
fn open(path: &[u8]) -> Result<SharedObject, LoadError> {
    static STUB: OnceLock<Result<SharedObject, LoadError>> = OnceLock::new();
    STUB.get_or_init(|| stub::load("libjvm.so", &jvm::exports())).clone()?;
    loop {
        let error = match SharedObject::open(path, libc::RTLD_LAZY) {
            Ok(object) => return Ok(object),
            Err(error) => error,
        };
        // Updates and vendors add functions of their own, which seldom are ever called.
        let Some(export) = error.undefined_symbol().and_then(jvm::add_unsupported) else { return Err(error) };
        stub::load(&format!("lib{}.so", export.0), &[export])?;
    }
}

/// A string of text in the encoding of the user's locale, such as a file name or an argument.
pub fn platform_string(thread: &Thread, bytes: &[u8]) -> JResult<Obj> {
    let bytes = bytes.split(|&byte| byte == 0).next().unwrap_or_default();
    if bytes.is_ascii() {
        return thread.new_string_mutf8(bytes);
    }
    let Some(address) = Library::JAVA.symbol(thread, b"JNU_NewStringPlatform")? else {
        return Err(thread.throw_new(names::UNSATISFIED_LINK_ERROR, "JNU_NewStringPlatform"));
    };
    // SAFETY: this is the function's signature in every JDK.
    let convert = unsafe { std::mem::transmute::<usize, extern "C" fn(Env, *const u8) -> JObject>(address) };
    let text = [bytes, b"\0"].concat();
    let string = crate::jni::call_c(thread, |env| convert(env, text.as_ptr()))?;
    string.object(thread)
}
