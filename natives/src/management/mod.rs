//! The native methods behind `java.lang.management` and `com.sun.management`.
//!
//! Pools and collectors have the names that they have under HotSpot's Serial collector. The
//! operating system's bean needs nothing from the VM, and stays with the JDK's own library.

mod counters;
mod diagnostics;
mod memory;
mod notifications;
mod runtime;
mod thread_dumper;
mod threads;

use rjvm_runtime::{Method, NativeFunction};

pub fn find(method: &Method) -> Option<NativeFunction> {
    [
        memory::find,
        notifications::find,
        runtime::find,
        threads::find,
        thread_dumper::find,
        diagnostics::find,
        counters::find,
    ]
    .iter()
    .find_map(|table| table(method))
}
