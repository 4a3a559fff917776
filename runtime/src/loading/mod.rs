//! Class loading: loaders, their modules and packages, and the making of classes from bytes.

mod arrays;
mod bootstrap;
mod build;
mod define;
mod layout;
mod loader;
mod lookup;
mod module;

pub(crate) use bootstrap::BootClassPath;
pub use define::{Definition, Hidden};
pub use loader::Loader;
pub use module::{Module, ModuleInfo, Package};
