//! Dispatch: every handler ends by jumping to the next, with the machine's state in argument registers.
//!
//! The jumps are sibling calls, which Rust makes only while a handler owns nothing to drop and lets the
//! address of no local escape. So handlers stay small, and leave anything else to a [`SlowPath`].

mod operations;
mod registers;
mod slow;
mod value;

pub use operations::{Operation, enable_profiling};
pub use registers::Registers;
pub use slow::{Resume, SlowPath, Stopped, conclude};
pub use value::Value;
