//! The natives of the JDK's internal packages.

pub(crate) mod class_image;
pub(super) mod unsafe_access;
pub(super) mod unsafe_runtime;
pub(crate) mod vm;
