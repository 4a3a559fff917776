//! The C calling convention of x86-64 Linux (System V). All assembly of this crate lives here, so
//! that another processor needs only another version of this folder.

mod call;
mod callback;
mod numbered;
mod variadic;

use rjvm_classfile::BasicType;

pub use call::{Arguments, Registers};
pub use callback::{free_callback, new_callback};
pub(crate) use numbered::numbered_entries;
pub use numbered::{NUMBERED_ENTRIES, numbered_entry};
pub use variadic::VaList;
pub(crate) use variadic::{variadic, variadic_prologue};

/// How many integer and pointer arguments travel in registers.
pub const INTEGER_REGISTERS: usize = 6;
/// How many floating-point arguments travel in registers.
pub const VECTOR_REGISTERS: usize = 8;

/// Any one scalar, of a type that only the receiver knows. C passes and returns this pair in the next
/// integer and the next vector register, so one function serves for `jint`, `jdouble` and the rest.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Scalar {
    integer: u64,
    floating: f64,
}

impl Scalar {
    /// `bits` in both registers.
    #[inline]
    pub fn new(bits: u64) -> Self {
        Self { integer: bits, floating: f64::from_bits(bits) }
    }

    /// The register that holds a value of that type. Above its width, the bits are arbitrary.
    #[inline]
    pub fn bits(self, basic_type: BasicType) -> u64 {
        if is_floating(basic_type) { self.floating.to_bits() } else { self.integer }
    }
}

#[inline]
pub fn is_floating(basic_type: BasicType) -> bool {
    matches!(basic_type, BasicType::Float | BasicType::Double)
}
