//! What the JDK's libraries import from `libjvm.so`.
//!
//! Most imports only serve C functions that forward a native method to the VM. Those methods are
//! bound directly, so the imports are never called, and merely have to exist.

mod libraries;
pub mod properties;
pub mod system;
mod unsupported;

use rjvm_runtime::Thread;
use rjvm_runtime::exception::fatal;

pub use unsupported::add_unsupported;

use crate::abi::variadic;
use crate::addresses;
use crate::jni::{classes, invocation};

macro_rules! by_name {
    ($($name:ident => $function:expr,)*) => { [$(stringify!($name)),*].into_iter().zip(addresses![$($function),*]) };
}

/// Each symbol with its address.
pub fn exports() -> Vec<(&'static str, usize)> {
    let functions = by_name! {
        JNI_CreateJavaVM => invocation::refuse_second_vm,
        JNI_GetDefaultJavaVMInitArgs => invocation::get_default_arguments,
        JNI_GetCreatedJavaVMs => invocation::get_created_java_vms,
        JVM_ActiveProcessorCount => system::active_processor_count,
        JVM_FindClassFromBootLoader => classes::find_boot_class,
        JVM_FindLibraryEntry => libraries::find_library_entry,
        JVM_FindSignal => system::find_signal,
        JVM_GetManagement => system::get_management,
        JVM_GetProperties => properties::get_properties,
        JVM_GetTemporaryDirectory => system::get_temporary_directory,
        JVM_InitAgentProperties => properties::init_agent_properties,
        JVM_IsContainerized => system::is_containerized,
        JVM_IsForeignLinkerSupported => system::answer::<true>,
        JVM_IsStaticallyLinked => system::answer::<false>,
        JVM_IsSupportedJNIVersion => libraries::is_supported_jni_version,
        JVM_IsUseContainerSupport => system::is_use_container_support,
        JVM_LoadLibrary => libraries::load_library,
        JVM_LoadZipLibrary => libraries::load_zip_library,
        JVM_NanoTime => system::nano_time,
        JVM_NativePath => system::native_path,
        JVM_RaiseSignal => system::raise_signal,
        JVM_RawMonitorCreate => system::raw_monitor_create,
        JVM_RawMonitorDestroy => libc::free,
        JVM_RawMonitorEnter => libc::pthread_mutex_lock,
        JVM_RawMonitorExit => libc::pthread_mutex_unlock,
        JVM_RegisterSignal => system::register_signal,
        JVM_UnloadLibrary => libraries::unload_library,
        jio_vfprintf => system::vfprintf,
        jio_vsnprintf => system::bounded_vsnprintf,
    };
    let variadics = [
        ("jio_fprintf", variadic!(2, system::vfprintf)),
        ("jio_snprintf", variadic!(3, system::bounded_vsnprintf)),
    ];
    functions.chain(variadics).chain(unsupported::exports()).collect()
}

/// The thread of a function that has no `JNIEnv` parameter, but is only called from native methods.
fn calling_thread() -> &'static Thread {
    Thread::attached()
        .unwrap_or_else(|| fatal("native code called the VM from a thread that is not attached"))
}
