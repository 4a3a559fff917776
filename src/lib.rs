//! Runs Java inside a Rust program, on an installed JDK, with no `unsafe` and no link flags.
//!
//! ```
//! let vm = rjvm::Vm::builder().max_heap(64 << 20).build()?;
//!
//! let larger: i32 = vm.class("java.lang.Math")?.call("max", (3, 4))?;
//! assert_eq!(larger, 4);
//!
//! let list = vm.class("java.util.ArrayList")?.construct(())?;
//! list.call::<bool>("add", ("one",))?;
//! assert_eq!(list.call::<String>("toString", ())?, "[one]");
//! # Ok::<(), rjvm::Error>(())
//! ```
//!
//! Arguments are a tuple of [`ToJava`] values, and choose between overloads as they would in Java.
//! Results are any [`FromJava`] type. Every handle can be used from any thread.

#![warn(missing_docs)]

mod embed;
mod java_home;
#[doc(hidden)]
pub mod launcher;
#[doc(hidden)]
pub mod machine;

pub use embed::{
    Arguments, Builder, CallbackError, Class, Error, Exception, FromJava, Implementation, Method, Object,
    Parameters, Result, ToJava, Vm,
};
