//! Arithmetic and bits.

use super::intrinsics;

/// Leaves NaN and the infinities, where C and Java differ, to the JDK.
fn finite(value: f64) -> Option<f64> {
    value.is_finite().then_some(value)
}

/// Leaves errors and overflows to the JDK too.
fn real(argument: f64, function: impl FnOnce(f64) -> f64) -> Option<f64> {
    finite(function(finite(argument)?))
}

// Like HotSpot, these use a native library where the specification allows an error of one ulp.
intrinsics! { MATH = |_, a| {
    "sqrt (D)D" => a.get::<f64>(0).sqrt(),
    "sin (D)D" => real(a.get(0), f64::sin)?,
    "cos (D)D" => real(a.get(0), f64::cos)?,
    "tan (D)D" => real(a.get(0), f64::tan)?,
    "exp (D)D" => real(a.get(0), f64::exp)?,
    "log (D)D" => real(a.get(0), f64::ln)?,
    "log10 (D)D" => real(a.get(0), f64::log10)?,
    "pow (DD)D" => finite(finite(a.get(0))?.powf(finite(a.get(2))?))?,
    "floor (D)D" => real(a.get(0), f64::floor)?,
    "ceil (D)D" => real(a.get(0), f64::ceil)?,
    "rint (D)D" => real(a.get(0), f64::round_ties_even)?,
    "fma (DDD)D" => a.get::<f64>(0).mul_add(a.get(2), a.get(4)),
    "fma (FFF)F" => a.get::<f32>(0).mul_add(a.get(1), a.get(2)),
    "abs (D)D" => a.get::<f64>(0).abs(),
    "abs (F)F" => a.get::<f32>(0).abs(),
    "multiplyHigh (JJ)J" => ((i128::from(a.get::<i64>(0)) * i128::from(a.get::<i64>(2))) >> 64) as i64,
    "unsignedMultiplyHigh (JJ)J" => ((u128::from(a.get::<u64>(0)) * u128::from(a.get::<u64>(2))) >> 64) as u64,
}}

intrinsics! { INTEGER = |_, a| {
    "bitCount (I)I" => a.get::<u32>(0).count_ones(),
    "numberOfLeadingZeros (I)I" => a.get::<u32>(0).leading_zeros(),
    "numberOfTrailingZeros (I)I" => a.get::<u32>(0).trailing_zeros(),
    "reverseBytes (I)I" => a.get::<u32>(0).swap_bytes(),
    "rotateLeft (II)I" => a.get::<u32>(0).rotate_left(a.get(1)),
    "rotateRight (II)I" => a.get::<u32>(0).rotate_right(a.get(1)),
}}

intrinsics! { LONG = |_, a| {
    "bitCount (J)I" => a.get::<u64>(0).count_ones(),
    "numberOfLeadingZeros (J)I" => a.get::<u64>(0).leading_zeros(),
    "numberOfTrailingZeros (J)I" => a.get::<u64>(0).trailing_zeros(),
    "reverseBytes (J)J" => a.get::<u64>(0).swap_bytes(),
    "rotateLeft (JI)J" => a.get::<u64>(0).rotate_left(a.get(2)),
    "rotateRight (JI)J" => a.get::<u64>(0).rotate_right(a.get(2)),
}}

intrinsics! { FLOAT = |_, a| {
    "floatToRawIntBits (F)I" => a.get::<u32>(0),
    "intBitsToFloat (I)F" => a.get::<u32>(0),
}}

intrinsics! { DOUBLE = |_, a| {
    "doubleToRawLongBits (D)J" => a.get::<u64>(0),
    "longBitsToDouble (J)D" => a.get::<u64>(0),
}}

intrinsics! { PRECONDITIONS = |_, a| {
    "checkIndex (IILjava/util/function/BiFunction;)I" => (a.size(0)? < a.size(1)?).then(|| a.get::<i32>(0))?,
}}
