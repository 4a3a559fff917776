//! Strings, which hold Latin-1 or UTF-16 in a `byte[]`.

use std::cell::Cell;

use rjvm_classfile::BasicType;
use rjvm_gc::Ref;
use rjvm_runtime::{Class, Thread, fields};

use super::arguments::units;
use super::{Arguments, intrinsics, objects};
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
    // Asking for the processor's features is slow the first time, so start-up's short strings avoid it.
    if items.len() >= 4 * HASH_LANES && is_x86_feature_detected!("avx2") {
        // SAFETY: the feature was just checked.
        return unsafe { hash_in_lanes(initial, items) };
    }
    // Hashing a chunk does not wait for the chunks before it.
    let (chunks, rest) = items.as_chunks::<8>();
    let join = |hash: i32, chunk: &[T; 8]| {
        hash.wrapping_mul(31i32.wrapping_pow(8)).wrapping_add(hash_in_turn(0, chunk))
    };
    hash_in_turn(chunks.iter().fold(initial, join), rest)
}

#[inline(always)]
fn hash_in_turn<T: Copy + Into<i32>>(initial: i32, items: &[T]) -> i32 {
    items.iter().fold(initial, |hash, &item| hash.wrapping_mul(31).wrapping_add(item.into()))
}

const HASH_LANES: usize = 32;

/// Each lane hashes every 32nd item.
#[target_feature(enable = "avx2")]
fn hash_in_lanes<T: Copy + Into<i32>>(initial: i32, items: &[T]) -> i32 {
    let (chunks, rest) = items.as_chunks::<HASH_LANES>();
    let mut lanes = [0i32; HASH_LANES];
    lanes[HASH_LANES - 1] = initial;
    for chunk in chunks {
        for (lane, &item) in lanes.iter_mut().zip(chunk) {
            *lane = lane.wrapping_mul(31i32.wrapping_pow(HASH_LANES as u32)).wrapping_add(item.into());
        }
    }
    hash_in_turn(hash_in_turn(0, &lanes), rest)
}

pub(super) fn first_difference(left: &[u8], right: &[u8]) -> Option<usize> {
    let chunks = left.as_chunks::<32>().0.iter().zip(right.as_chunks::<32>().0);
    let mut equal = 32 * chunks.take_while(|(left, right)| left == right).count();
    for (left, right) in left[equal..].as_chunks().0.iter().zip(right[equal..].as_chunks().0) {
        match u64::from_le_bytes(*left) ^ u64::from_le_bytes(*right) {
            0 => equal += 8,
            difference => return Some(equal + difference.trailing_zeros() as usize / 8),
        }
    }
    Some(equal + left[equal..].iter().zip(&right[equal..]).position(|(left, right)| left != right)?)
}

/// `String.compareTo`, given where the two first differ.
fn order<L: Copy + Into<i32>, R: Copy + Into<i32>>(
    left: &[L],
    right: &[R],
    difference: Option<usize>,
) -> i32 {
    difference
        .map_or(left.len() as i32 - right.len() as i32, |index| left[index].into() - right[index].into())
}

fn compare(left: &[u8], right: &[u8]) -> i32 {
    order(left, right, first_difference(left, right))
}

fn compare_wide(left: Object, right: Object) -> i32 {
    let difference = first_difference(left.elements(), right.elements()).map(|byte| byte / 2);
    order::<u16, u16>(units(left), units(right), difference)
}

fn compare_mixed(left: &[u8], right: &[u16]) -> i32 {
    order(left, right, left.iter().zip(right).position(|(&byte, &unit)| u16::from(byte) != unit))
}

/// The first unit that `is_wanted`. Whole chunks are tested without a branch, which makes vector code.
#[inline(always)]
fn find_unit(units: &[u16], is_wanted: impl Fn(u16) -> bool) -> Option<usize> {
    let lacks = |chunk: &&[u16; 16]| !chunk.iter().fold(false, |found, &unit| found | is_wanted(unit));
    let skipped = 16 * units.as_chunks().0.iter().take_while(lacks).count();
    Some(skipped + units[skipped..].iter().position(|&unit| is_wanted(unit))?)
}

fn index_of_unit(a: Arguments) -> Option<i32> {
    let (wanted, from) = (u16::try_from(a.get::<i32>(1)).ok()?, a.size(2)?);
    Some(index_or_minus_one(
        from,
        find_unit(units(a.object(0)?).get(from..a.size(3)?)?, |unit| unit == wanted),
    ))
}

/// A search may compare each unit of the text with each wanted one, so the JDK does those that could hold off
/// a safepoint for long.
fn index_of_units<T: Copy + Into<u16>>(text: &[u16], wanted: &[T], from: usize) -> Option<i32> {
    const SHORT: usize = 64;
    const MOST_COMPARISONS: usize = 1 << 26;
    (wanted.len() <= SHORT || text.len() * wanted.len() <= MOST_COMPARISONS).then_some(())?;
    let (first, last_start) = ((*wanted.first()?).into(), text.len().checked_sub(wanted.len())?);
    let mut start = from;
    while let Some(offset) = find_unit(text.get(start..=last_start)?, |unit| unit == first) {
        start += offset + 1;
        if text[start..].iter().zip(&wanted[1..]).all(|(&unit, &wanted)| unit == wanted.into()) {
            return Some(start as i32 - 1);
        }
    }
    Some(-1)
}

/// The arguments are the text and its length, what is wanted and its length, and where to start.
fn index_in_prefix<T: Copy + Into<u16>>(a: Arguments, wanted: &[T]) -> Option<i32> {
    index_of_units(units(a.object(0)?).get(..a.size(1)?)?, wanted.get(..a.size(3)?)?, a.size(4)?)
}

fn copy_units(source: &[u16], target: &[Cell<u16>]) {
    source.iter().zip(target).for_each(|(&unit, place)| place.set(unit));
}

fn to_bytes(thread: &Thread, chars: &[u16]) -> Option<Ref> {
    let class = Class::of_basic_type(BasicType::Byte).existing_array_class()?;
    let bytes = objects::new_array(thread, class, size_of_val(chars))?;
    copy_units(chars, units(bytes));
    Some(bytes.raw())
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

/// Copies up to the first unit that is over `limit`, a mask, and gives how many it copied. Another thread may write
/// to the source, so each unit is read once: what is copied is what was tested.
fn encode(a: Arguments, source: &[Cell<u16>], limit: u16) -> Option<i32> {
    let (source, target) = ranges::<_, u8>(a, source, a.output(2)?)?;
    let count = encode_chunks::<16>(source, target, limit);
    Some((count + encode_chunks::<1>(&source[count..], &target[count..], limit)) as i32)
}

#[inline(always)]
fn encode_chunks<const N: usize>(source: &[Cell<u16>], target: &[Cell<u8>], limit: u16) -> usize {
    let mut count = 0;
    for (chunk, bytes) in source.as_chunks::<N>().0.iter().zip(target.as_chunks::<N>().0) {
        let units = chunk.each_ref().map(Cell::get);
        if units.iter().fold(0, |bits, unit| bits | unit) > limit {
            break;
        }
        bytes.iter().zip(units).for_each(|(byte, unit)| byte.set(unit as u8));
        count += N;
    }
    count
}

/// Declines if a unit is not Latin-1, since JDKs differ in what they then return. The method writes the same bytes.
fn compress(a: Arguments, source: &[Cell<u16>]) -> Option<i32> {
    encode(a, source, 0xFF).filter(|&count| count == a.get::<i32>(4))
}

fn count_ascii(a: Arguments) -> Option<usize> {
    let bytes = a.array::<u8>(0)?.get(a.span(1, 2)?)?;
    if bytes.len() < 256 && bytes.is_ascii() {
        return Some(bytes.len());
    }
    let skipped = 64 * bytes.as_chunks::<64>().0.iter().take_while(|chunk| chunk.is_ascii()).count();
    Some(skipped + bytes[skipped..].iter().take_while(|byte| byte.is_ascii()).count())
}

intrinsics! { STRING = |_, a| {
    "charAt (I)C" => char_at(a)?,
    "length ()I" => contents(a.object(0)?).map(|(bytes, is_wide)| bytes.length() >> u32::from(is_wide))?,
    "equals (Ljava/lang/Object;)Z" => a.object(1).map_or(Some(false), |other| equals(a.object(0)?, other))?,
}}

intrinsics! { LATIN1 = |_, a| {
    "equals ([B[B)Z" => a.array::<u8>(0)? == a.array::<u8>(1)?,
    "compareTo ([B[B)I" => compare(a.array(0)?, a.array(1)?),
    "compareToUTF16 ([B[B)I" => compare_mixed(a.array(0)?, units(a.object(1)?)),
    "hashCode ([B)I" => hash::<u8>(0, a.array(0)?),
    "indexOfChar ([BIII)I" => index_of_byte(a, a.size(3)?)?,
    "indexOf ([B[B)I" => index_of_bytes(a.array(0)?, a.array(1)?, 0)?,
    "indexOf ([BI[BII)I" => index_of_bytes(a.array(0)?.get(..a.size(1)?)?, a.array(2)?.get(..a.size(3)?)?, a.size(4)?)?,
    "inflate ([BI[CII)V" => inflate(a, a.output(2)?)?,
    "inflate ([BI[BII)V" => inflate(a, units(a.object(2)?))?,
}}

intrinsics! { UTF16 = |thread, a| {
    "equals ([B[B)Z" => a.array::<u8>(0)? == a.array::<u8>(1)?,
    "compareTo ([B[B)I" => compare_wide(a.object(0)?, a.object(1)?),
    "hashCode ([B)I" => hash::<u16>(0, units(a.object(0)?)),
    "indexOfChar ([BIII)I" => index_of_unit(a)?,
    "indexOf ([B[B)I" => index_of_units::<u16>(units(a.object(0)?), units(a.object(1)?), 0)?,
    "indexOf ([BI[BII)I" => index_in_prefix::<u16>(a, units(a.object(2)?))?,
    "indexOfLatin1 ([B[B)I" => index_of_units::<u8>(units(a.object(0)?), a.array(1)?, 0)?,
    "indexOfLatin1 ([BI[BII)I" => index_in_prefix::<u8>(a, a.array(2)?)?,
    "toBytes ([CII)[B" => to_bytes(thread, a.array(0)?.get(a.span(1, 2)?)?)?,
    "getChars ([BII[CI)V" => {
        let source = units(a.object(0)?).get(a.size(1)?..a.size(2)?)?;
        copy_units(source, a.output(3)?.get(a.size(4)?..)?.get(..source.len())?)
    },
    "getChar ([BI)C" => *units::<u16>(a.object(0)?).get(a.size(1)?)?,
    "putChar ([BII)V" => units::<Cell<u16>>(a.object(0)?).get(a.size(1)?)?.set(a.get(2)),
    "compress ([CI[BII)I" => compress(a, a.array(0)?)?,
    "compress ([BI[BII)I" => compress(a, units(a.object(0)?))?,
}}

intrinsics! { STRING_CODING = |_, a| {
    "hasNegatives ([BII)Z" => count_ascii(a)? < a.size(2)?,
    "countPositives ([BII)I" => count_ascii(a)? as i32,
    "implEncodeAsciiArray ([CI[BII)I" => encode(a, a.array(0)?, 0x7F)?,
    "implEncodeISOArray ([BI[BII)I" => encode(a, units(a.object(0)?), 0xFF)?,
}}

intrinsics! { ISO_ENCODER = |_, a| {
    "implEncodeISOArray ([CI[BII)I" => encode(a, a.array(0)?, 0xFF)?,
}}
