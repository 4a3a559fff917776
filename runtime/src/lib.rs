//! Loaders, linking, the method area, threads and monitors.
//!
//! Nearly every operation is a method of [`Thread`], since any of them may run Java code, throw, or
//! stop for a collection. Code here holds objects through handles ([`Obj`]); raw references appear
//! only in stretches that cannot reach a safepoint.

pub mod backtrace;
pub mod exception;
pub mod execution;
mod exit;
pub mod jdk;
pub mod linking;
pub mod loading;
pub mod memory;
pub mod metadata;
pub mod monitor;
pub mod object;
pub mod panics;
mod snapshot;
pub mod thread;
mod vm;
mod watcher;

pub use exception::{JResult, Thrown};
pub use execution::{Engine, Frame, NativeBinding, NativeFunction, Natives};
pub use jdk::known::{KnownClass, fields};
pub use loading::{Loader, Module, Package};
pub use metadata::{Arena, Class, ClassKind, Field, HeldSymbol, Linker, Method, MethodTraits, Symbol};
pub use object::{Obj, Primitive, Value};
pub use rjvm_options::Change;
pub use snapshot::{Snapshot, Start};
pub use thread::{NativeStack, Thread};
pub use vm::{BootError, Vm};
pub use watcher::Watcher;
