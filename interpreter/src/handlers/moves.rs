//! Constants.

use crate::code::form;
use crate::dispatch::Registers;
use crate::object;

/// A constant of any type: 32 bits in `a` and `b`, sign-extended, or the whole second word.
#[inline(always)]
pub fn constant<const F: u8>(r: Registers) -> u64 {
    match F {
        form::WIDE => r.produce_untyped(2, r.pc.xy()),
        _ => r.produce_untyped(1, (u32::from(r.pc.a()) | u32::from(r.pc.b()) << 16) as i32 as u64),
    }
}

/// The object in the root at address `x`.
#[inline(always)]
pub fn load_root(r: Registers) -> u64 {
    r.produce(2, object::root(r.pc.x()))
}
