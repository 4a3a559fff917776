//! The data-flow analysis of a method's locals and operand stack.
//!
//! There is one transfer function (`transfer`) and one solver (`solver`), both generic over a domain
//! of types. The verifier runs them on full types. [`Analysis`] runs them on [`Kind`]s, which is all
//! that the translator, the compiler and the collector need. No `StackMapTable` is read.

mod bits;
pub(crate) mod domain;
mod fault;
mod frame;
pub(crate) mod graph;
mod kinds;
mod liveness;
pub(crate) mod solver;
mod subroutine;
pub(crate) mod transfer;

pub use bits::SlotSet;
pub use fault::Fault;
pub use frame::Frame;
pub use graph::Block;
pub use kinds::Analysis;
pub use liveness::Liveness;

pub use crate::bytecode::Kind;
