//! The natives of the JDK's internal packages.

pub(super) mod unsafe_access;
pub(super) mod unsafe_runtime;
pub(crate) mod vm;
