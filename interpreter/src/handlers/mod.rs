//! What each operation does. A function that takes `Registers` is inlined into a handler and ends in a
//! jump; one that takes `Stopped` is a slow path.

pub mod allocation;
pub mod arithmetic;
pub mod arrays;
pub mod branches;
pub mod calls;
pub mod entry;
pub mod faults;
pub mod fields;
pub mod monitors;
pub mod moves;
pub mod resolve;
mod trivial;
pub mod types;
