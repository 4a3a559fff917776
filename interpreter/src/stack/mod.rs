//! The Java stack: its frames, the one way of walking them, their roots, and unwinding.
//!
//! ```text
//! | header | locals | lock | operands | header | locals | ...      higher addresses ->
//!          ^ caller                            ^ callee
//! ```
//!
//! A call copies its arguments to the callee's first locals. Frames link by distance and hold no address
//! of the stack, so a run of them can be copied elsewhere.

mod frame;
mod memory;
mod position;
mod roots;
mod unwind;

pub use frame::{Frame, HEADER_SLOTS};
pub(crate) use memory::{UNCHECKED_FRAME_SLOTS, attach, detach, overflow, release_reserve};
pub use position::Position;
pub(crate) use roots::{SlotUse, forget_root_maps, visit_roots};
pub(crate) use unwind::{throw, unlock, unwind};
