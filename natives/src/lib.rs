//! The border with the JDK: JNI and the native methods that the VM supplies.
//!
//! A native method is bound on its first call. Those that the VM itself implements are plain Rust
//! functions, in `builtin`. The rest are C functions in the JDK's libraries or the program's, which
//! `library` finds, and which reach the VM through `jni` and `jvm`.

mod abi;
mod builtin;
mod by_name;
mod foreign;
mod image;
mod jni;
mod jvm;
mod library;
mod management;
mod signals;
mod threads;
pub mod tools;

use std::ffi::c_void;

use rjvm_runtime::{JResult, Method, NativeBinding, Natives, Thread, Vm};

pub use builtin::lang::system::processor_count;
pub use jni::invocation::{is_destroyed, java_vm, jni_env};
pub use jvm::properties::vm_properties;
pub use library::platform_string;
pub use signals::report_crashes;
pub use threads::thread_dump;

/// The natives of the process's one VM.
pub struct JdkNatives;

impl Natives for JdkNatives {
    fn bind(&self, thread: &Thread, method: &'static Method) -> JResult<NativeBinding> {
        match builtin::find(method) {
            Some(function) => Ok(NativeBinding { function, data: 0 }),
            None => library::bind(thread, method),
        }
    }

    fn jni_functions(&self) -> *const c_void {
        jni::functions()
    }

    fn before_boot(&self, thread: &Thread) -> JResult<()> {
        prepare_process(thread.vm());
        Ok(())
    }

    fn save(&self) -> Vec<u8> {
        image::save()
    }

    fn restore(&self, thread: &Thread, saved: &[u8]) {
        prepare_process(thread.vm());
        image::restore(thread.vm(), saved);
    }
}

fn prepare_process(vm: &'static Vm) {
    java_vm(vm);
    signals::install_defaults(vm);
}

/// The addresses of some functions, as an array.
macro_rules! addresses {
    ($($function:expr),* $(,)?) => { [$($function as *const () as usize),*] };
}
pub(crate) use addresses;
