//! Linking and initialisation (JVMS 5.4 and 5.5).

mod access;
mod agreement;
mod constants;
mod dynamic;
mod initialize;
mod resolve;
mod select;
mod spin;
mod verify;

pub use dynamic::Site;
pub(crate) use initialize::Initializations;
pub use resolve::{Call, Dispatch, FieldUse, Invoke};
pub(crate) use select::{build_vtable, inherited_vtable};
