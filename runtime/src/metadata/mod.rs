//! The method area: what the VM knows of classes, kept in arenas at fixed addresses.
//!
//! The boot image saves this memory as it is. So nothing here may hold a `Box`, a `Vec`, a function
//! address or a pointer into the executable, and nothing is ever dropped. Heap objects are held
//! through root cells.
//!
//! Metadata is lent out as `&'static`. That of an unloadable class is in truth freed once its
//! mirror is unreachable, so whoever keeps such a reference across a safepoint also keeps the
//! mirror alive: a frame, an instance or a handle does.

mod area;
mod arena;
mod blocks;
mod class;
mod counted;
mod late;
mod member;
mod symbol;
mod table;

pub use area::MethodArea;
pub use arena::{Arena, List};
pub use blocks::Blocks;
pub use class::{Class, ClassKind, ClassState, DISPLAY_DEPTH, Implemented};
pub use counted::HeldSymbol;
pub use late::{Late, address_of, at_address};
pub use member::{Field, Linker, Method, MethodTraits, NO_VTABLE_INDEX};
pub use symbol::{Symbol, Symbols};
pub(crate) use table::hash_word;
pub use table::{Table, hash_bytes};
