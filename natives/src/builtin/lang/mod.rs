//! The natives of `java.lang`.

pub(super) mod class;
pub(crate) mod loader;
pub(super) mod module;
pub(super) mod stack_walker;
pub(crate) mod system;
pub(crate) mod thread;
