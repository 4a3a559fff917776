//! The buffer through which the JDK's own loaders read `lib/modules`.

use std::os::unix::ffi::OsStrExt;

use rjvm_runtime::{JResult, Obj, Thread};

use crate::builtin::adapter::natives;
use crate::jni::buffers::direct_buffer;

natives! {
    "jdk/internal/jimage/NativeImageBuffer" {
        "getNativeMap" => native_map,
    }
}

/// Given null, Java maps the file itself.
fn native_map(thread: &Thread, path: Obj) -> JResult<Option<Obj>> {
    let is_own =
        path.to_text().as_bytes() == thread.vm().jdk.lib_dir().join("modules").as_os_str().as_bytes();
    let mapping = thread.vm().mapped_class_image().filter(|_| is_own);
    mapping.map(|mapping| direct_buffer(thread, mapping.as_ptr() as i64, mapping.len() as i64)).transpose()
}
