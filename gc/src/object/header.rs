//! The first 8 bytes of every object.
//!
//! ```text
//! 63          32 31          10 9     6 5   2 1    0
//! | hash        | class index  | spare | age | lock |
//! ```
//!
//! The collector changes only the age, so the lock and the high word survive every move.

/// Bytes in a header; fields start here.
pub const SIZE: usize = 8;
pub const ARRAY_LENGTH_OFFSET: usize = 8;
pub const ARRAY_DATA_OFFSET: usize = 16;
/// A mirror's `u32` that holds its whole size in bytes.
pub const MIRROR_SIZE_OFFSET: usize = 8;
/// A mirror's `u32` that counts its static reference fields, which start at its shape's `size`.
pub const MIRROR_REFERENCES_OFFSET: usize = 12;

/// The class index is the low word shifted right by this.
pub const CLASS_SHIFT: u64 = 10;
/// The high word is the identity hash (0 for none), or a monitor's index when the lock is inflated.
pub const HASH_SHIFT: u64 = 32;

pub const LOCK_MASK: u64 = 0b11;
pub const FREE: u64 = 0;
pub const THIN: u64 = 1;
pub const INFLATED: u64 = 2;
/// Seen only inside a collection: the high word is the copy's reference.
pub(crate) const FORWARDED: u64 = 3;

pub const AGE_SHIFT: u64 = 2;
/// The most young collections that an object can survive without being promoted.
pub const MAX_AGE: u8 = 15;
