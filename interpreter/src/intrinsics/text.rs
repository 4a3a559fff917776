//! Strings, which hold Latin-1 or UTF-16 in a `byte[]`.

use std::cell::Cell;

use rjvm_runtime::fields;

use super::arguments::units;
use super::{Arguments, intrinsics};
use crate::object::Object;

/// A string's bytes, and whether they are UTF-16.
#[inline(always)]
fn contents(string: Object) -> Option<(Object, bool)> {
    let coder = string.field::<u8>(fields::STRING_CODER.offset() as u32).get();
    Some((string.follow(fields::STRING_VALUE)?, coder != 0))
}

fn char_at(a: Arguments) -> Option<u16> {
    let (index, (bytes, is_wide)) = (a.get::<u32>(1) as usize, contents(a.object(0)?)?);
    if is_wide {
        units(bytes).get(index).copied()
    } else {
        bytes.elements::<u8>().get(index).map(|&byte| byte.into())
    }
}

fn equals(string: Object, other: Object) -> Option<bool> {
    if string == other || string.class_index() != other.class_index() {
        return Some(string == other);
    }
    let ((bytes, is_wide), (other_bytes, other_is_wide)) = (contents(string)?, contents(other)?);
    Some(is_wide == other_is_wide && bytes.elements::<u8>() == other_bytes.elements::<u8>())
}

pub(super) fn hash<T: Copy + Into<i32>>(initial: i32, items: &[T]) -> i32 {
    let step = |hash: i32, &item: &T| hash.wrapping_mul(31).wrapping_add(item.into());
    // Hashing a chunk does not wait for the chunks before it.
    let (chunks, rest) = items.as_chunks::<8>();
    let join = |hash: i32, chunk: &[T; 8]| {
        hash.wrapping_mul(31i32.wrapping_pow(8)).wrapping_add(chunk.iter().fold(0, step))
    };
    rest.iter().fold(chunks.iter().fold(initial, join), step)
}

pub(super) fn first_difference(left: &[u8], right: &[u8]) -> Option<usize> {
    let chunks = left.as_chunks::<16>().0.iter().zip(right.as_chunks::<16>().0);
    let equal = 16 * chunks.take_while(|(left, right)| left == right).count();
    Some(equal + left[equal..].iter().zip(&right[equal..]).position(|(left, right)| left != right)?)
}

fn compare(left: &[u8], right: &[u8]) -> i32 {
    let by_length = left.len() as i32 - right.len() as i32;
    first_difference(left, right).map_or(by_length, |index| i32::from(left[index]) - i32::from(right[index]))
}

fn index_or_minus_one(from: usize, found: Option<usize>) -> i32 {
    found.map_or(-1, |index| (from + index) as i32)
}

/// The arguments are the bytes, the character, and the range to search.
fn index_of_byte(a: Arguments, end: usize) -> Option<i32> {
    let (wanted, from) = (u8::try_from(a.get::<i32>(1)).ok()?, a.size(2)?);
    Some(index_or_minus_one(from, memchr::memchr(wanted, a.array(0)?.get(from..end)?)))
}

fn index_of_bytes(text: &[u8], wanted: &[u8], from: usize) -> Option<i32> {
    let text = text.get(from..).filter(|_| !wanted.is_empty())?;
    Some(index_or_minus_one(from, memchr::memmem::find(text, wanted)))
}

/// The arguments are the source, its offset, the target, its offset, and the length.
fn ranges<'a, S, T>(
    a: Arguments,
    source: &'a [S],
    target: &'a [Cell<T>],
) -> Option<(&'a [S], &'a [Cell<T>])> {
    Some((source.get(a.span(1, 4)?)?, target.get(a.span(3, 4)?)?))
}

fn inflate(a: Arguments, target: &[Cell<u16>]) -> Option<()> {
    let (source, target) = ranges::<u8, u16>(a, a.array(0)?, target)?;
    source.iter().zip(target).for_each(|(&byte, unit)| unit.set(byte.into()));
    Some(())
}

/// Declines if a unit is over `limit`, since JDKs differ in what they then return.
fn compress(a: Arguments, source: &[u16], limit: u16) -> Option<i32> {
    let (source, target) = ranges::<u16, u8>(a, source, a.output(2)?)?;
    (source.iter().fold(0, |bits, unit| bits | unit) <= limit).then_some(())?;
    source.iter().zip(target).for_each(|(&unit, byte)| byte.set(unit as u8));
    Some(source.len() as i32)
}

fn count_ascii(a: Arguments) -> Option<usize> {
    let bytes = a.array::<u8>(0)?.get(a.span(1, 2)?)?;
    Some(if bytes.is_ascii() { bytes.len() } else { bytes.iter().take_while(|byte| byte.is_ascii()).count() })
}

intrinsics! { STRING = |_, a| {
    "charAt (I)C" => char_at(a)?,
    "length ()I" => contents(a.object(0)?).map(|(bytes, is_wide)| bytes.length() >> u32::from(is_wide))?,
    "equals (Ljava/lang/Object;)Z" => a.object(1).map_or(Some(false), |other| equals(a.object(0)?, other))?,
}}

intrinsics! { LATIN1 = |_, a| {
    "equals ([B[B)Z" => a.array::<u8>(0)? == a.array::<u8>(1)?,
    "compareTo ([B[B)I" => compare(a.array(0)?, a.array(1)?),
    "hashCode ([B)I" => hash::<u8>(0, a.array(0)?),
    "indexOfChar ([BIII)I" => index_of_byte(a, a.size(3)?)?,
    "indexOf ([B[B)I" => index_of_bytes(a.array(0)?, a.array(1)?, 0)?,
    "indexOf ([BI[BII)I" => index_of_bytes(a.array(0)?.get(..a.size(1)?)?, a.array(2)?.get(..a.size(3)?)?, a.size(4)?)?,
    "inflate ([BI[CII)V" => inflate(a, a.output(2)?)?,
    "inflate ([BI[BII)V" => inflate(a, units(a.object(2)?))?,
}}

intrinsics! { UTF16 = |_, a| {
    "getChar ([BI)C" => *units::<u16>(a.object(0)?).get(a.size(1)?)?,
    "putChar ([BII)V" => units::<Cell<u16>>(a.object(0)?).get(a.size(1)?)?.set(a.get(2)),
    "compress ([CI[BII)I" => compress(a, a.array(0)?, 0xFF)?,
    "compress ([BI[BII)I" => compress(a, units(a.object(0)?), 0xFF)?,
}}

intrinsics! { STRING_CODING = |_, a| {
    "hasNegatives ([BII)Z" => count_ascii(a)? < a.size(2)?,
    "countPositives ([BII)I" => count_ascii(a)? as i32,
    "implEncodeAsciiArray ([CI[BII)I" => compress(a, a.array(0)?, 0x7F)?,
}}
