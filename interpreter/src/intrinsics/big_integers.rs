//! The inner loops of `BigInteger`. Its magnitudes are 32-bit digits, the most significant first; products are
//! worked out in 64-bit limbs, the least significant first, which takes a quarter of the multiplications.

use std::cell::Cell;

use smallvec::{SmallVec, smallvec};

use super::{Arguments, intrinsics};

/// Longer factors reach these loops only when the other factor is short.
type Limbs = SmallVec<[u64; 132]>;

fn limbs(digits: &[u32]) -> Limbs {
    let (odd, pairs) = digits.as_rchunks();
    let mut limbs: Limbs =
        pairs.iter().rev().map(|&[high, low]| u64::from(high) << 32 | u64::from(low)).collect();
    limbs.extend(odd.iter().map(|&digit| digit.into()));
    limbs
}

fn store(digits: &[Cell<u32>], limbs: &[u64]) {
    for (pair, &limb) in digits.rchunks(2).zip(limbs) {
        pair[0].set((limb >> 32) as u32);
        pair[pair.len() - 1].set(limb as u32);
    }
}

/// Adds `factor * by` to the start of `sum`, and gives the carry.
#[inline(always)]
fn add_product(sum: &mut [u64], factor: &[u64], by: u64) -> u64 {
    sum.iter_mut().zip(factor).fold(0, |mut carry, (sum, &limb)| {
        (*sum, carry) = limb.carrying_mul_add(by, *sum, carry);
        carry
    })
}

fn multiply(left: &[u64], right: &[u64]) -> Limbs {
    let (short, long) = if left.len() < right.len() { (left, right) } else { (right, left) };
    let mut limbs: Limbs = smallvec![0; short.len() + long.len()];
    let product = &mut limbs[..];
    for (row, &limb) in short.iter().enumerate() {
        product[row + long.len()] = add_product(&mut product[row..], long, limb);
    }
    limbs
}

/// Each product of two different limbs comes twice, so those are summed once and doubled.
fn square(factor: &[u64]) -> Limbs {
    let mut limbs: Limbs = smallvec![0; 2 * factor.len()];
    let product = &mut limbs[..];
    for (row, &limb) in factor.iter().enumerate() {
        product[row + factor.len()] = add_product(&mut product[2 * row + 1..], &factor[row + 1..], limb);
    }
    let (mut top_bit, mut carry) = (0, false);
    for ([low, high], &limb) in product.as_chunks_mut().0.iter_mut().zip(factor) {
        let doubled = (*low << 1 | top_bit, *high << 1 | *low >> 63);
        let diagonal = limb.carrying_mul(limb, 0);
        top_bit = *high >> 63;
        (*low, carry) = doubled.0.carrying_add(diagonal.0, carry);
        (*high, carry) = doubled.1.carrying_add(diagonal.1, carry);
    }
    limbs
}

/// Montgomery's reduction: divides `product` by the base to the power of the modulus's length, modulo the
/// modulus. `inverse` is the negated inverse of the modulus's lowest limb.
fn reduce<'a>(product: &'a mut [u64], modulus: &[u64], inverse: u64) -> &'a [u64] {
    let (length, mut overflow) = (modulus.len(), false);
    for row in 0..length {
        let multiple = product[row].wrapping_mul(inverse);
        let carry = add_product(&mut product[row..], modulus, multiple);
        (product[row + length], overflow) = product[row + length].carrying_add(carry, overflow);
    }
    // The factors were below the modulus, so this is below twice the modulus.
    let result = &mut product[length..];
    if overflow || result.iter().rev().ge(modulus.iter().rev()) {
        let mut borrow = false;
        for (limb, &subtrahend) in result.iter_mut().zip(modulus) {
            (*limb, borrow) = limb.borrowing_sub(subtrahend, borrow);
        }
    }
    result
}

/// The first `length` digits of the array in a slot.
fn number(a: Arguments, slot: usize, length: usize) -> Option<Limbs> {
    a.array(slot)?.get(..length).filter(|digits| !digits.is_empty()).map(limbs)
}

/// Puts `length` digits in the array in a slot, which is the method's result.
fn result(a: Arguments, slot: usize, length: usize, limbs: &[u64]) -> Option<u32> {
    store(a.output(slot)?.get(..length)?, limbs);
    Some(a.get(slot))
}

/// From `slot` come the modulus, its length, the inverse, and the array for the result.
fn montgomery(a: Arguments, slot: usize, mut product: Limbs) -> Option<u32> {
    let length = a.size(slot + 1).filter(|length| length.is_multiple_of(2))?;
    result(a, slot + 4, length, reduce(&mut product, &number(a, slot, length)?, a.get(slot + 2)))
}

/// Adds `in[..length] * k` to `out`, `offset` digits from its end, and gives the carry.
fn multiply_and_add(a: Arguments) -> Option<u32> {
    let (sum, factor, by) = (a.output::<u32>(0)?, a.output::<u32>(1)?.get(..a.size(3)?)?, a.get::<u32>(4));
    let end = sum.len().checked_sub(a.size(2)?)?;
    Some(sum[end.checked_sub(factor.len())?..end].iter().zip(factor).rev().fold(0, |carry, (sum, digit)| {
        let (low, high) = digit.get().carrying_mul_add(by, sum.get(), carry);
        sum.set(low);
        high
    }))
}

intrinsics! { BIG_INTEGER = |_, a| {
    "implMultiplyToLen ([II[II[I)[I" => {
        let (left, right) = (a.size(1)?, a.size(3)?);
        // Older JDKs leave the allocation to the method.
        a.object(4).filter(|array| array.length() as usize >= left + right)?;
        result(a, 4, left + right, &multiply(&number(a, 0, left)?, &number(a, 2, right)?))?
    },
    "implSquareToLen ([II[II)[I" => result(a, 2, 2 * a.size(1)?, &square(&number(a, 0, a.size(1)?)?))?,
    "implMulAdd ([I[IIII)I" => multiply_and_add(a)?,
    "implMontgomeryMultiply ([I[I[IIJ[I)[I" => {
        montgomery(a, 2, multiply(&number(a, 0, a.size(3)?)?, &number(a, 1, a.size(3)?)?))?
    },
    "implMontgomerySquare ([I[IIJ[I)[I" => montgomery(a, 1, square(&number(a, 0, a.size(2)?)?))?,
}}
