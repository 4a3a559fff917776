//! Class loading: loaders, their modules and packages, and the making of classes from bytes.

mod arrays;
mod bootstrap;
mod build;
mod class_image;
mod constraints;
mod contents;
mod define;
mod layout;
mod loader;
mod lookup;
mod module;
mod places;
mod provenance;
mod saved;
mod supertypes;

pub(crate) use bootstrap::BootClassPath;
pub(crate) use constraints::{Constraints, is_contestable};
pub use define::{Definition, Hidden};
pub use loader::Loader;
pub use module::{Module, ModuleInfo, Package};
pub(crate) use provenance::{Origin, Provenance, Sources};
pub use saved::Derived;
pub(crate) use saved::SavedClasses;
