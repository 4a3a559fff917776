//! Small services around the operating system.

use std::ffi::{c_char, c_int};
use std::path::Path;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicI32, Ordering};

use rjvm_runtime::exception::fatal;

use super::calling_thread;
use crate::abi::VaList;
use crate::jni::env::{Env, JObject, Text};
use crate::{addresses, builtin, signals};

unsafe extern "C" {
    pub fn vfprintf(file: *mut libc::FILE, format: *const c_char, list: *mut VaList) -> c_int;
    fn vsnprintf(buffer: *mut c_char, size: usize, format: *const c_char, list: *mut VaList) -> c_int;
}

/// Unlike C's, this gives -1 when the text does not fit.
///
/// # Safety
/// As for `vsnprintf`.
pub unsafe extern "C" fn bounded_vsnprintf(
    buffer: *mut c_char,
    size: isize,
    format: *const c_char,
    list: *mut VaList,
) -> c_int {
    let Ok(size @ 1..) = usize::try_from(size) else { return -1 };
    // SAFETY: the caller's promise.
    let length = unsafe { vsnprintf(buffer, size, format, list) };
    if length as usize >= size { -1 } else { length }
}

pub extern "C" fn answer<const ANSWER: bool>() -> bool {
    ANSWER
}

pub extern "C" fn active_processor_count() -> i32 {
    builtin::lang::system::processor_count(calling_thread().vm())
}

pub extern "C" fn is_use_container_support() -> bool {
    calling_thread().vm().options.flags.use_container_support
}

/// Whether a container runtime has left its mark, or made the control groups read-only.
pub extern "C" fn is_containerized() -> bool {
    let read_only_groups = || {
        let mounts = std::fs::read_to_string("/proc/self/mounts").unwrap_or_default();
        let mut groups = mounts.lines().filter(|mount| mount.starts_with("cgroup")).peekable();
        groups.peek().is_some() && groups.all(|mount| mount.contains(" ro,"))
    };
    let marked = ["/.dockerenv", "/run/.containerenv"].iter().any(|mark| Path::new(mark).exists());
    is_use_container_support() && (marked || read_only_groups())
}

/// The system's monotonic clock, whose origin is the same in every process.
pub extern "C" fn nano_time() -> i64 {
    clock_nanos(libc::CLOCK_MONOTONIC).unwrap_or_default()
}

pub fn clock_nanos(clock: libc::clockid_t) -> Option<i64> {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the pointer is to a live `timespec`.
    let status = unsafe { libc::clock_gettime(clock, &mut time) };
    (status == 0).then(|| time.tv_sec * 1_000_000_000 + time.tv_nsec)
}

pub extern "C" fn native_path(path: *mut c_char) -> *mut c_char {
    path
}

/// Where tools look for running VMs, whatever `java.io.tmpdir` says.
pub extern "C" fn get_temporary_directory(env: Env) -> JObject {
    env.enter(|thread| thread.new_string("/tmp"))
}

pub extern "C" fn raw_monitor_create() -> *mut libc::pthread_mutex_t {
    // SAFETY: with the GNU C library, a mutex of zeros is unlocked.
    unsafe { libc::calloc(1, size_of::<libc::pthread_mutex_t>()).cast() }
}

pub extern "C" fn find_signal(name: Text) -> i32 {
    signals::number(name.bytes()).unwrap_or(-1)
}

pub extern "C" fn register_signal(signal: i32, handler: usize) -> usize {
    signals::register(calling_thread().vm(), signal, handler).unwrap_or(usize::MAX)
}

pub extern "C" fn raise_signal(signal: i32) -> bool {
    signals::raise(calling_thread().vm(), signal)
}

/// The management libraries refuse to load without a table of functions, and ask it for a version.
/// They never use the other entries, since the VM binds their native methods directly.
pub extern "C" fn get_management(version: i32) -> *const usize {
    const GET_VERSION: usize = 2;
    static VERSION: AtomicI32 = AtomicI32::new(0);
    static TABLE: OnceLock<[usize; 48]> = OnceLock::new();
    extern "C" fn get_version() -> i32 {
        VERSION.load(Ordering::Relaxed)
    }
    extern "C" fn unsupported() -> ! {
        fatal("native code called HotSpot's management interface, which is not supported")
    }
    VERSION.store(version, Ordering::Relaxed);
    let [get_version, unsupported] = addresses![get_version, unsupported];
    TABLE
        .get_or_init(|| {
            std::array::from_fn(|slot| if slot == GET_VERSION { get_version } else { unsupported })
        })
        .as_ptr()
}
