//! What the VM knows of the JDK's classes, and what differs between JDK 17, 21 and 25.

mod boot;
pub mod known;
mod release;
mod threads;
mod upcalls;

pub use release::Change;
pub use threads::ThreadStatus;
pub(crate) use upcalls::Bootstrap;
