//! The mapping of `lib/modules` through which the JDK's own loaders read their classes.

use std::fs::File;
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::sync::OnceLock;

use rjvm_runtime::{JResult, Obj, Thread, Vm};

use crate::builtin::adapter::natives;
use crate::jni::buffers::direct_buffer;

/// Fixed, since the boot image holds buffers that point into it. It lies above all that the heap maps.
const ADDRESS: usize = 64 << 30;

natives! {
    "jdk/internal/jimage/NativeImageBuffer" {
        "getNativeMap" => native_map,
    }
}

/// Maps the file, once, and returns its size.
pub fn map_class_image(vm: &Vm) -> Option<u64> {
    static SIZE: OnceLock<Option<u64>> = OnceLock::new();
    *SIZE.get_or_init(|| {
        let file = File::open(vm.jdk.lib_dir().join("modules")).ok()?;
        let (start, size) = (ADDRESS as *mut libc::c_void, file.metadata().ok()?.len());
        let flags = libc::MAP_SHARED | libc::MAP_FIXED_NOREPLACE;
        // SAFETY: the call replaces nothing.
        (unsafe { libc::mmap(start, size as usize, libc::PROT_READ, flags, file.as_raw_fd(), 0) } == start)
            .then_some(size)
    })
}

/// Given null, Java maps the file itself.
fn native_map(thread: &Thread, path: Obj) -> JResult<Option<Obj>> {
    let is_own =
        path.to_text().as_bytes() == thread.vm().jdk.lib_dir().join("modules").as_os_str().as_bytes();
    let Some(size) = map_class_image(thread.vm()).filter(|_| is_own) else { return Ok(None) };
    direct_buffer(thread, ADDRESS as i64, size as i64).map(Some)
}
