//! The `JavaVM`: attaching and detaching the threads of C code.

use std::ffi::c_void;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use rjvm_classfile::mutf8;
use rjvm_runtime::{NativeStack, Thread, Vm};

use super::env::{Buffer, Env, JObject, Text};
use super::{JNI_ERR, JNI_OK, supported_versions};
use crate::addresses;

const JNI_EDETACHED: i32 = -2;
const JNI_EVERSION: i32 = -3;
const JNI_ENOMEM: i32 = -4;
const JNI_EEXIST: i32 = -5;

#[repr(C)]
pub struct JavaVm {
    functions: &'static [usize; 8],
    vm: &'static Vm,
}

static JAVA_VM: OnceLock<JavaVm> = OnceLock::new();
static DESTROYED: AtomicBool = AtomicBool::new(false);

/// Whether `DestroyJavaVM` has finished. The VM is then not listed, and takes no more threads.
pub fn is_destroyed() -> bool {
    DESTROYED.load(Ordering::Acquire)
}

/// The `JavaVM*` for C.
pub fn java_vm(vm: &'static Vm) -> *mut c_void {
    let java_vm = JAVA_VM.get_or_init(|| {
        let [destroy, attach, detach, get_env, attach_daemon] =
            addresses![destroy, attach::<false>, detach_current, get_env, attach::<true>];
        JavaVm {
            functions: Box::leak(Box::new([0, 0, 0, destroy, attach, detach, get_env, attach_daemon])),
            vm,
        }
    });
    std::ptr::from_ref(java_vm).cast_mut().cast()
}

/// The `JNIEnv*` for C code that `thread` runs while it is outside the VM.
pub fn jni_env(thread: &Thread) -> *mut c_void {
    Env::of(thread).address() as *mut c_void
}

/// `JNI_CreateJavaVM`, for a library that can also serve as a host.
pub extern "C" fn refuse_second_vm() -> i32 {
    JNI_EEXIST
}

/// `JNI_GetDefaultJavaVMInitArgs`, for the same.
pub extern "C" fn get_default_arguments(version: &i32) -> i32 {
    let is_known = |created: &JavaVm| supported_versions(created.vm).skip(1).any(|known| known == *version);
    if JAVA_VM.get().is_some_and(is_known) { JNI_OK } else { JNI_ERR }
}

/// `JNI_GetCreatedJavaVMs`.
pub extern "C" fn get_created_java_vms(into: Buffer<&'static JavaVm>, room: i32, count: Buffer<i32>) -> i32 {
    let created = JAVA_VM.get().filter(|_| !is_destroyed());
    count.write(&[created.is_some().into()]);
    into.write(created.filter(|_| room > 0).as_slice());
    JNI_OK
}

pub extern "C" fn get_java_vm(env: Env, into: Buffer<*mut c_void>) -> i32 {
    into.write(&[java_vm(env.thread().vm())]);
    JNI_OK
}

pub extern "C" fn get_version(env: Env) -> i32 {
    supported_versions(env.thread().vm()).last().unwrap_or_default()
}

extern "C" fn get_env(java_vm: &JavaVm, into: Buffer<*mut c_void>, version: i32) -> i32 {
    let (env, status) = match Thread::attached() {
        None => (std::ptr::null_mut(), JNI_EDETACHED),
        Some(thread) if supported_versions(java_vm.vm).any(|known| known == version) => {
            (jni_env(thread), JNI_OK)
        }
        Some(_) => (std::ptr::null_mut(), JNI_EVERSION),
    };
    into.write(&[env]);
    status
}

/// A `JavaVMAttachArgs`.
#[repr(C)]
struct AttachArguments<'a> {
    version: i32,
    name: Text<'a>,
    group: JObject,
}

extern "C" fn attach<const DAEMON: bool>(
    java_vm: &JavaVm,
    into: Buffer<*mut c_void>,
    arguments: Option<&AttachArguments>,
) -> i32 {
    let arguments =
        arguments.filter(|given| supported_versions(java_vm.vm).any(|known| known == given.version));
    let name = arguments.and_then(|given| given.name.get()).map(mutf8::to_string);
    let group = arguments.map_or(JObject::NULL, |given| given.group);
    match attach_current(java_vm.vm, DAEMON, name.as_deref(), group) {
        Ok(thread) => {
            into.write(&[jni_env(thread)]);
            JNI_OK
        }
        Err(status) => status,
    }
}

/// Attaches the calling thread unless it is attached, and leaves it outside the VM.
pub fn attach_current(
    vm: &'static Vm,
    daemon: bool,
    name: Option<&str>,
    group: JObject,
) -> Result<&'static Thread, i32> {
    if let Some(thread) = Thread::attached() {
        return Ok(thread);
    }
    if is_destroyed() {
        return Err(JNI_ERR);
    }
    let thread = Thread::attach(vm, NativeStack::of_current_thread(), daemon).ok_or(JNI_ENOMEM)?;
    if thread.create_thread_object(group.get(thread), name).is_err() {
        thread.take_exception();
        thread.detach();
        return Err(JNI_ERR);
    }
    thread.leave_vm();
    Ok(thread)
}

/// Fails on a thread that has Java frames.
pub extern "C" fn detach_current() -> i32 {
    let Some(thread) = Thread::attached() else { return JNI_OK };
    if runs_java(thread) {
        return JNI_ERR;
    }
    thread.enter_vm();
    thread.detach();
    JNI_OK
}

fn runs_java(thread: &Thread) -> bool {
    thread.in_vm(|| thread.find_frame(|_| true).is_some())
}

/// Waits for the program's threads and runs its shutdown hooks. The VM's memory stays mapped.
extern "C" fn destroy(java_vm: &JavaVm) -> i32 {
    match attach_current(java_vm.vm, false, Some("DestroyJavaVM"), JObject::NULL) {
        Ok(thread) if runs_java(thread) => JNI_ERR,
        Ok(thread) => {
            thread.in_vm(|| thread.shut_down());
            DESTROYED.store(true, Ordering::Release);
            detach_current()
        }
        Err(status) => status,
    }
}
