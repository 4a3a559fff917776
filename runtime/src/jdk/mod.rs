//! What the VM knows of the JDK's classes, and how it boots and calls them.

mod boot;
pub mod known;
mod threads;
mod upcalls;

pub use threads::ThreadStatus;
pub(crate) use upcalls::Bootstrap;
