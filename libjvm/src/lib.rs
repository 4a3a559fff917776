//! `libjvm.so`: the three functions through which a C host creates and finds the VM.

#![allow(non_snake_case)]

use std::ffi::{CStr, OsStr, OsString, c_void};
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use jni_sys::{JNI_EEXIST, JNI_EINVAL, JNI_ERR, JNI_EVERSION, JNI_OK, JavaVM, JavaVMInitArgs, jint, jsize};
use rjvm_classpath::Jdk;
use rjvm_options::{OptionError, Options, Process};
use rjvm_runtime::Vm;

/// Set once a boot has begun, which cannot be repeated even if it fails.
static CLAIMED: AtomicBool = AtomicBool::new(false);
static CREATED: OnceLock<&Vm> = OnceLock::new();

/// Creates the VM, and attaches the calling thread as "main".
///
/// # Safety
/// The pointers are as the JNI specification describes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn JNI_CreateJavaVM(
    vm: *mut *mut JavaVM,
    env: *mut *mut c_void,
    arguments: &JavaVMInitArgs,
) -> jint {
    if !is_supported(arguments.version) {
        return JNI_EVERSION;
    }
    if CLAIMED.load(Ordering::Acquire) {
        return if rjvm_natives::is_destroyed() { JNI_ERR } else { JNI_EEXIST };
    }
    // SAFETY: the caller's promise.
    let (strings, exit_hook) = unsafe { read_options(arguments) };
    let (jdk, options) = match configure(strings) {
        Ok(configuration) => configuration,
        Err(error) => {
            _ = writeln!(std::io::stderr(), "{error}");
            return if error.is::<OptionError>() { JNI_EINVAL } else { JNI_ERR };
        }
    };
    if CLAIMED.swap(true, Ordering::AcqRel) {
        return JNI_EEXIST;
    }
    match rjvm::machine::start_in_host(options, jdk) {
        Ok(thread) => {
            thread.leave_vm();
            exit_hook.inspect(|&hook| thread.vm().at_halt(hook));
            CREATED.get_or_init(|| thread.vm());
            // SAFETY: the caller's promise.
            unsafe {
                (*vm, *env) =
                    (rjvm_natives::java_vm(thread.vm()).cast(), rjvm_natives::jni_env(thread).cast())
            };
            JNI_OK
        }
        Err(error) => {
            rjvm::launcher::report(&error.into());
            JNI_ERR
        }
    }
}

/// Reports whether the version in `arguments` is supported.
#[unsafe(no_mangle)]
pub extern "C" fn JNI_GetDefaultJavaVMInitArgs(arguments: &mut JavaVMInitArgs) -> jint {
    // The JDK's own launcher still asks about version 1.1, whose structure has other fields.
    if is_supported(arguments.version) { JNI_OK } else { JNI_ERR }
}

/// Lists the process's VM, from its creation until it is destroyed.
///
/// # Safety
/// `vms` has room for `capacity` pointers.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn JNI_GetCreatedJavaVMs(
    vms: *mut *mut JavaVM,
    capacity: jsize,
    count: Option<&mut jsize>,
) -> jint {
    let created = CREATED.get().filter(|_| !rjvm_natives::is_destroyed());
    if let Some(vm) = created.filter(|_| capacity > 0) {
        // SAFETY: the caller's promise.
        unsafe { *vms = rjvm_natives::java_vm(vm).cast() };
    }
    if let Some(count) = count {
        *count = created.is_some().into();
    }
    JNI_OK
}

fn is_supported(version: jint) -> bool {
    (jni_sys::JNI_VERSION_1_2..=jni_sys::JNI_VERSION_24).contains(&version)
}

type ExitHook = Option<extern "C" fn(jint)>;

/// # Safety
/// `arguments` points to as many options as it says, each with a C string.
unsafe fn read_options(arguments: &JavaVMInitArgs) -> (Vec<OsString>, ExitHook) {
    let (mut strings, mut exit_hook) = (Vec::new(), None);
    for index in 0..arguments.nOptions.max(0) as usize {
        // SAFETY: the caller's promise. JNI prescribes the hook's signature.
        unsafe {
            let option = &*arguments.options.add(index);
            match CStr::from_ptr(option.optionString).to_bytes() {
                b"exit" => exit_hook = std::mem::transmute::<*mut c_void, ExitHook>(option.extraInfo),
                // These hook HotSpot's own output and crash handler.
                b"vfprintf" | b"abort" => {}
                other => strings.push(OsStr::from_bytes(other).to_owned()),
            }
        }
    }
    strings.extend(arguments.ignoreUnrecognized.then(|| "-XX:+IgnoreUnrecognizedVMOptions".into()));
    (strings, exit_hook)
}

/// The JDK is `-Djava.home`, else the one that holds this library or the host, else found as usual.
fn configure(options: Vec<OsString>) -> anyhow::Result<(Jdk, Options)> {
    let given = options.iter().rev().find_map(|option| option.as_bytes().strip_prefix(b"-Djava.home="));
    let home = given.map(|home| PathBuf::from(OsStr::from_bytes(home)));
    let home = home
        .or_else(|| home_above(&own_path()?, 3))
        .or_else(|| home_above(&std::env::current_exe().ok()?, 2));
    let jdk = Jdk::find(home.as_deref())?;
    let options = Options::parse(&options, jdk.feature, &mut Process)?;
    Ok((jdk, options))
}

fn home_above(file: &Path, levels: usize) -> Option<PathBuf> {
    file.ancestors().nth(levels).filter(|home| home.join("lib/modules").is_file()).map(Path::to_owned)
}

fn own_path() -> Option<PathBuf> {
    // SAFETY: all zeroes is a valid `Dl_info`. On success its name is a C string that outlives this library.
    unsafe {
        let mut found: libc::Dl_info = std::mem::zeroed();
        (libc::dladdr(own_path as *const c_void, &mut found) != 0)
            .then(|| OsStr::from_bytes(CStr::from_ptr(found.dli_fname).to_bytes()).into())
    }
}
