//! Where the bootstrap loader's class bytes come from: the JDK's image, folders and jars.

mod jdk;
mod jimage;
mod search_path;

pub use jdk::{Jdk, JdkError, SUPPORTED_FEATURES};
pub use jimage::{JImage, JImageError, Resource, ResourceName};
pub use search_path::{Found, SearchPath};
