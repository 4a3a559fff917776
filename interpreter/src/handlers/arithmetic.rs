//! Operations on numbers: `c = a op b`.

use super::faults;
use crate::code::form;
use crate::dispatch::{Registers, Value};

/// `int` and `long`. Shifts use only the low bits of the distance.
pub trait Integer: Value + PartialEq {
    const ZERO: Self;

    fn shl(self, distance: Self) -> Self;
    fn shr(self, distance: Self) -> Self;
    fn ushr(self, distance: Self) -> Self;
}

macro_rules! integer {
    ($signed:ty, $unsigned:ty) => {
        impl Integer for $signed {
            const ZERO: Self = 0;

            #[inline(always)]
            fn shl(self, distance: Self) -> Self {
                self.wrapping_shl(distance as u32)
            }

            #[inline(always)]
            fn shr(self, distance: Self) -> Self {
                self.wrapping_shr(distance as u32)
            }

            #[inline(always)]
            fn ushr(self, distance: Self) -> Self {
                (self as $unsigned).wrapping_shr(distance as u32) as Self
            }
        }
    };
}

integer!(i32, u32);
integer!(i64, u64);

#[inline(always)]
pub fn unary<const F: u8, T: Value, R: Value>(r: Registers, operation: impl FnOnce(T) -> R) -> u64 {
    r.produce(1, operation(r.a::<T, F>()))
}

#[inline(always)]
pub fn binary<const F: u8, T: Value, R: Value>(r: Registers, operation: impl FnOnce(T, T) -> R) -> u64 {
    r.produce(1, operation(r.a::<T, F>(), r.b::<T, F>()))
}

#[inline(always)]
pub fn divide<const F: u8, T: Integer>(r: Registers, operation: impl FnOnce(T, T) -> T) -> u64 {
    if r.b::<T, F>() == T::ZERO { r.slow(faults::division_by_zero) } else { binary::<F, T, T>(r, operation) }
}

/// The second operand is a constant, which is not zero for a division.
#[inline(always)]
pub fn with_constant<const F: u8, T: Value>(r: Registers, operation: impl FnOnce(T, T) -> T) -> u64 {
    let (words, constant) = if F & form::WIDE != 0 { (2, r.pc.xy()) } else { (1, r.pc.b() as i16 as u64) };
    r.produce(words, operation(r.a_beside_constant::<T, F>(), T::from_slot(constant)))
}

/// `fcmpl` and its kin, which differ in their result for NaN.
#[inline(always)]
pub fn compare<const UNORDERED: i32, T: PartialOrd>(a: T, b: T) -> i32 {
    a.partial_cmp(&b).map_or(UNORDERED, |order| order as i32)
}
