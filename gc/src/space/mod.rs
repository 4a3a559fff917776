//! The spaces that objects are allocated in.

mod tlab;

pub use tlab::Tlab;
