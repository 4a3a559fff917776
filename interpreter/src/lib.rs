//! The interpreter: bytecode is translated to a threaded three-address form, and runs on a Java stack.
//!
//! Handlers trust what they run, as compiled code would: bytecode is verified or the JDK's own, and
//! translation keeps every slot and jump in range. That is the ground for the `unsafe` in [`Frame`],
//! `Pc` and `Object`, whose safe methods are used only on such operands.

mod code;
pub mod compiler;
mod continuation;
mod dispatch;
mod engine;
mod handlers;
pub mod intrinsics;
mod object;
pub mod profile;
mod stack;
mod trace;
mod translate;
mod type_cache;

pub use engine::Interpreter;
pub use stack::{Frame, Position};
