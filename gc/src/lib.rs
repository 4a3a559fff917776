//! The heap: precise, moving and generational. It knows shapes and roots, not classes.
//!
//! The heap lives at fixed addresses ([`address_map`]), so a process holds one [`Heap`] at a time, and
//! everything here that reads a table or an object may be used only while that heap exists.

pub mod address_map;
pub mod barrier;
mod collect;
mod error;
mod heap;
mod image;
mod object;
mod os;
mod policy;
mod raw;
mod report;
mod reservation;
mod space;
mod sync;
mod tables;

pub use error::HeapError;
pub use heap::{Heap, Request, Roots};
pub use image::ImageState;
pub use object::{Ref, Shape, Strength, header};
pub use policy::HeapConfig;
pub use report::{Cause, Collection, CollectionKind, Cycle, Outcome, Phase, Spaces, Tenuring, Usage};
pub use space::Tlab;
pub use tables::cells::{CellKind, RootCell};
pub use tables::classes;
