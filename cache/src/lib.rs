//! The cache folder, which can only change speed.
//!
//! An entry is an immutable file, named by its [`Kind`] and [`Key`], that appears whole or not at all.
//! Nothing is handed out unless it is intact and this build of rjvm wrote it. Any failure is a miss.

#![forbid(unsafe_code)]

mod entry;
mod folder;
mod key;
mod store;
mod upkeep;

pub use entry::{Entry, Miss};
pub use folder::{Folder, Unusable};
pub use key::{Key, KeyBuilder, Kind, digest};
pub use store::{Blob, Found, Store};
pub use upkeep::Usage;
