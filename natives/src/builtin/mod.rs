//! The native methods that the VM supplies, as plain Rust functions.
//!
//! They run in the VM, with no JNI transition. This covers the methods for which `libjava` would only
//! forward to the VM too, so that library is needed only for real work of the operating system.

pub(crate) mod adapter;
mod invoke;
pub(crate) mod lang;
pub(crate) mod misc;
pub(crate) mod reflect;

use rjvm_runtime::{Method, NativeFunction};

pub(crate) use adapter::natives;

const TABLES: &[fn(&Method) -> Option<NativeFunction>] = &[
    misc::unsafe_access::find,
    misc::unsafe_runtime::find,
    lang::system::find,
    lang::class::find,
    lang::thread::find,
    lang::loader::find,
    lang::module::find,
    lang::stack_walker::find,
    invoke::linkage::find,
    reflect::array::find,
    reflect::callers::find,
    reflect::members::find,
    reflect::invocation::find,
    reflect::constant_pool::find,
    misc::vm::find,
    misc::class_image::find,
    registration::find,
    crate::management::find,
    crate::foreign::find,
];

/// The function of a native method of the JDK, if the VM has its own.
pub fn find(method: &Method) -> Option<NativeFunction> {
    TABLES.iter().take_while(|_| method.class().loader.is_bootstrap()).find_map(|table| table(method))
}

/// These classes ask for their methods to be bound, which here happens on each one's first call.
mod registration {
    super::natives! {
        "java/lang/Class"
        | "java/lang/ClassLoader"
        | "java/lang/System"
        | "java/lang/Thread"
        | "java/lang/VirtualThread"
        | "java/lang/invoke/MethodHandleNatives"
        | "jdk/internal/misc/ScopedMemoryAccess"
        | "jdk/internal/misc/Unsafe"
        | "jdk/internal/misc/VM"
        | "jdk/internal/vm/Continuation"
        | "jdk/internal/perf/Perf" {
            "registerNatives" | "initialize" => super::adapter::nothing,
        }
    }
}
