//! The Java Native Interface: calls from Java to C, and the functions through which C calls back.
//!
//! The types in [`env`] can only come from C, and stand for its promise to keep JNI's rules. That is
//! what lets most functions here be safe Rust. Where a rule is cheap to check, breaking it throws.

mod arrays;
pub(crate) mod buffers;
mod calls;
pub mod classes;
pub(crate) mod env;
mod exceptions;
mod fields;
pub(crate) mod invocation;
pub(crate) mod native_method;
mod objects;
mod references;
mod strings;
mod table;

use rjvm_runtime::{JResult, Thread, Vm};

use env::Env;
pub use exceptions::describe_pending;
pub use table::functions;

const JNI_OK: i32 = 0;
const JNI_ERR: i32 = -1;

/// The versions of the interface, each with the first JDK that has it.
const VERSIONS: [(i32, u32); 11] = [
    (0x1_0001, 1),
    (0x1_0002, 2),
    (0x1_0004, 4),
    (0x1_0006, 6),
    (0x1_0008, 8),
    (0x9_0000, 9),
    (0xA_0000, 10),
    (0x13_0000, 19),
    (0x14_0000, 20),
    (0x15_0000, 21),
    (0x18_0000, 24),
];

/// The versions of the interface that go with this VM's JDK, the oldest first.
pub fn supported_versions(vm: &Vm) -> impl Iterator<Item = i32> {
    let jdk = vm.jdk.feature;
    VERSIONS.into_iter().filter(move |&(_, since)| since <= jdk).map(|(version, _)| version)
}

/// Runs C code that uses JNI, outside a native method. Its local references join the current scope.
pub fn call_c<T>(thread: &Thread, body: impl FnOnce(Env) -> T) -> JResult<T> {
    let result = references::in_native_frame(thread, || thread.in_native(|| body(Env::of(thread))));
    thread.check_exception().map(|()| result)
}
