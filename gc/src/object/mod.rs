//! Objects as the collector sees them: a header, a size and reference slots.

pub mod header;
mod layout;
mod reference;
mod shape;
mod slot;

pub(crate) use layout::{Kind, Layout, ReferenceFields};
pub use reference::Ref;
pub use shape::{Shape, Strength};
pub(crate) use slot::Slot;
