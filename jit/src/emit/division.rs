//! Division by a constant, as a multiplication by its scaled reciprocal (Granlund and Montgomery, 1994).

use rjvm_classfile::BasicType;
use rjvm_classfile::bytecode::BinaryOp::{self, *};

use super::Emitter;
use crate::ir::*;

/// The multiplier and shift for which `x * multiplier >> (bits + shift)` rounds `x / divisor` down, or to one
/// below the quotient for a negative `x`. The multiplier is below `2^bits`.
fn reciprocal(divisor: u64, bits: u32) -> (u64, u32) {
    let multiplier = |shift: u32| (1u128 << (bits + shift)) / u128::from(divisor) + 1;
    let is_close_enough =
        |&shift: &u32| multiplier(shift) * u128::from(divisor) - (1 << (bits + shift)) <= 2 << shift;
    let shift = (0..bits).find(is_close_enough).expect("the shift by the divisor's logarithm is enough");
    (multiplier(shift) as u64, shift)
}

impl Emitter<'_, '_> {
    /// `None` where the instruction must do it.
    pub(super) fn divide_by_constant(
        &mut self,
        operator: BinaryOp,
        dividend: Value,
        divisor: i64,
    ) -> Option<Value> {
        let ty = self.graph[dividend].ty;
        let magnitude = Some(divisor.unsigned_abs())
            .filter(|&magnitude| magnitude > 1 && magnitude < 1 << (ty.bits() - 1))?;
        let (low, high) = self.info(dividend).bounds();
        let is_natural = ty == Type::Int && low >= 0;
        if operator == Rem && is_natural && magnitude.is_power_of_two() {
            return Some(self.binary_with(And, dividend, magnitude as i64 - 1));
        }
        let quotient = self.quotient(dividend, magnitude, is_natural);
        if operator == Div {
            if is_natural {
                self.assume(quotient, Info::range(0, high / magnitude as i64));
            }
            return Some(if divisor < 0 { self.math(Math::Negate, ty, &[quotient]) } else { quotient });
        }
        let product = self.binary_with(Mul, quotient, magnitude as i64);
        let remainder = self.binary(Sub, dividend, product);
        let most = (magnitude - 1) as i64;
        if ty == Type::Int {
            self.assume(remainder, Info::range(if is_natural { 0 } else { -most }, most));
        }
        Some(remainder)
    }

    fn quotient(&mut self, dividend: Value, divisor: u64, is_natural: bool) -> Value {
        let ty = self.graph[dividend].ty;
        let sign = if is_natural {
            self.constant(ty, 0)
        } else {
            self.binary_with(Shr, dividend, (ty.bits() - 1).into())
        };
        if divisor.is_power_of_two() {
            let shift = i64::from(divisor.trailing_zeros());
            let bias = self.binary_with(Ushr, sign, i64::from(ty.bits()) - shift);
            let biased = self.binary(Add, dividend, bias);
            return self.binary_with(Shr, biased, shift);
        }
        let (multiplier, shift) = reciprocal(divisor, ty.bits());
        let floor = if ty == Type::Int {
            let wide = self.convert(dividend, BasicType::Long);
            let product = self.binary_with(Mul, wide, multiplier as i64);
            let shifted = self.binary_with(Shr, product, (32 + shift).into());
            self.convert(shifted, BasicType::Int)
        } else {
            let factor = self.long(multiplier as i64);
            let high = self.math(Math::MultiplyHigh, ty, &[dividend, factor]);
            // The processor took a multiplier with its top bit set as negative.
            let high = if (multiplier as i64) < 0 { self.binary(Add, high, dividend) } else { high };
            self.binary_with(Shr, high, shift.into())
        };
        self.binary(Sub, floor, sign)
    }
}

#[cfg(test)]
mod tests {
    use super::reciprocal;

    #[test]
    fn the_reciprocal_gives_the_quotient() {
        let mut random = fastrand::Rng::with_seed(1);
        for bits in [32, 64] {
            let most = i64::MAX >> (64 - bits);
            for _ in 0..20_000 {
                let divisor = (random.i64(0..=most) >> random.u32(..bits)).max(3);
                if divisor.count_ones() == 1 {
                    continue;
                }
                let (multiplier, shift) = reciprocal(divisor as u64, bits);
                let near_multiple = most / divisor * divisor;
                for x in [
                    -most - 1,
                    most,
                    0,
                    -1,
                    near_multiple,
                    near_multiple - 1,
                    -near_multiple,
                    random.i64(-most..most),
                ] {
                    let floor = (i128::from(x) * i128::from(multiplier)) >> (bits + shift);
                    assert_eq!(floor as i64 + i64::from(x < 0), x / divisor, "{x} / {divisor}");
                }
            }
        }
    }
}
