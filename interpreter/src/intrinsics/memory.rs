//! `Unsafe`, and bulk work on arrays.

use std::cell::Cell;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicU32, AtomicU64, fence};

use rjvm_classfile::BasicType;
use rjvm_gc::{Ref, barrier};

use super::arguments::units;
use super::text::{first_difference, hash};
use super::{Arguments, intrinsics, objects};
use crate::dispatch::Value;
use crate::object::{Place, Stored};

/// An object, or null for an absolute address, and an offset in the next slots.
fn address(a: Arguments, slot: usize) -> usize {
    a.get::<Ref>(slot).address().wrapping_add(a.get::<u64>(slot + 1) as usize)
}

/// What follows the receiver is an address, and from slot 4 come the values. As on HotSpot, the caller of
/// `Unsafe` answers for the address.
fn place<T>(a: Arguments) -> Option<Place<T>> {
    Some(address(a, 1)).filter(|address| address.is_multiple_of(size_of::<T>())).map(Place::at)
}

fn get<T: Stored>(a: Arguments) -> Option<T> {
    Some(place(a)?.get())
}

fn put<T: Stored>(a: Arguments) -> Option<()> {
    place(a).map(|place| place.set(a.get::<T>(4)))
}

fn put_volatile<T: Stored>(a: Arguments) -> Option<()> {
    put::<T>(a).map(|()| fence(SeqCst))
}

fn get_unaligned<T>(a: Arguments) -> T {
    // SAFETY: see `place`.
    unsafe { (address(a, 1) as *const T).read_unaligned() }
}

fn put_unaligned<T: Value>(a: Arguments) {
    // SAFETY: see `place`.
    unsafe { (address(a, 1) as *mut T).write_unaligned(a.get(4)) }
}

fn atomic<'a, T>(a: Arguments) -> Option<&'a T> {
    // SAFETY: see `place`; `T` is an atomic integer.
    Some(unsafe { &*place::<T>(a)?.pointer() })
}

/// These three return what was there before.
fn exchange_int(a: Arguments) -> Option<u32> {
    Some(
        atomic::<AtomicU32>(a)?
            .compare_exchange(a.get(4), a.get(5), SeqCst, SeqCst)
            .unwrap_or_else(|seen| seen),
    )
}

fn exchange_long(a: Arguments) -> Option<u64> {
    Some(
        atomic::<AtomicU64>(a)?
            .compare_exchange(a.get(4), a.get(6), SeqCst, SeqCst)
            .unwrap_or_else(|seen| seen),
    )
}

fn exchange_reference(a: Arguments) -> Option<Ref> {
    // SAFETY: see `place`.
    Some(unsafe { barrier::compare_exchange(place(a)?.pointer(), a.get(4), a.get(5)) })
}

/// The field may be a referent.
fn get_reference(a: Arguments) -> Option<Ref> {
    get(a).map(|object| barrier::resolve_weak(object))
}

/// The signature of accessors with these names, which take an object, an offset and `$rest`.
macro_rules! at {
    ($($name:ident)+, $rest:literal) => {
        concat!($(stringify!($name), " ",)+ "(Ljava/lang/Object;J", $rest)
    };
}

// On x86-64 every load acquires and every store releases, so the weaker modes share the plain code.
intrinsics! { UNSAFE = |thread, a| {
    at!(getReference getReferenceVolatile getReferenceAcquire getReferenceOpaque, ")Ljava/lang/Object;") => get_reference(a)?,
    at!(getInt getIntVolatile getIntAcquire getIntOpaque, ")I") => get::<u32>(a)?,
    at!(getLong getLongVolatile getLongAcquire getLongOpaque, ")J") => get::<u64>(a)?,
    at!(getBoolean getBooleanVolatile, ")Z") => get::<u8>(a)? != 0,
    at!(getByte getByteVolatile, ")B") => get::<i8>(a)?,
    at!(getShort getShortVolatile, ")S") => get::<i16>(a)?,
    at!(getChar getCharVolatile, ")C") => get::<u16>(a)?,
    at!(getFloat getFloatVolatile, ")F") => get::<u32>(a)?,
    at!(getDouble getDoubleVolatile, ")D") => get::<u64>(a)?,
    at!(getShortUnaligned, ")S") => get_unaligned::<i16>(a),
    at!(getCharUnaligned, ")C") => get_unaligned::<u16>(a),
    at!(getIntUnaligned, ")I") => get_unaligned::<u32>(a),
    at!(getLongUnaligned, ")J") => get_unaligned::<u64>(a),

    at!(putReference putReferenceRelease putReferenceOpaque, "Ljava/lang/Object;)V") => put::<Ref>(a)?,
    at!(putInt putIntRelease putIntOpaque, "I)V") => put::<u32>(a)?,
    at!(putLong putLongRelease putLongOpaque, "J)V") => put::<u64>(a)?,
    at!(putBoolean, "Z)V") => put::<bool>(a)?,
    at!(putByte, "B)V") => put::<u8>(a)?,
    at!(putShort, "S)V") => put::<u16>(a)?,
    at!(putChar, "C)V") => put::<u16>(a)?,
    at!(putFloat, "F)V") => put::<u32>(a)?,
    at!(putDouble, "D)V") => put::<u64>(a)?,
    at!(putReferenceVolatile, "Ljava/lang/Object;)V") => put_volatile::<Ref>(a)?,
    at!(putIntVolatile, "I)V") => put_volatile::<u32>(a)?,
    at!(putLongVolatile, "J)V") => put_volatile::<u64>(a)?,
    at!(putShortUnaligned, "S)V") => put_unaligned::<u16>(a),
    at!(putCharUnaligned, "C)V") => put_unaligned::<u16>(a),
    at!(putIntUnaligned, "I)V") => put_unaligned::<u32>(a),
    at!(putLongUnaligned, "J)V") => put_unaligned::<u64>(a),

    at!(compareAndSetReference weakCompareAndSetReference, "Ljava/lang/Object;Ljava/lang/Object;)Z") => {
        exchange_reference(a)? == a.get(4)
    },
    at!(compareAndSetInt weakCompareAndSetInt, "II)Z") => exchange_int(a)? == a.get::<u32>(4),
    at!(compareAndSetLong weakCompareAndSetLong, "JJ)Z") => exchange_long(a)? == a.get::<u64>(4),
    at!(compareAndExchangeReference, "Ljava/lang/Object;Ljava/lang/Object;)Ljava/lang/Object;") => exchange_reference(a)?,
    at!(compareAndExchangeInt, "II)I") => exchange_int(a)?,
    at!(compareAndExchangeLong, "JJ)J") => exchange_long(a)?,
    at!(getAndAddInt, "I)I") => atomic::<AtomicU32>(a)?.fetch_add(a.get(4), SeqCst),
    at!(getAndAddLong, "J)J") => atomic::<AtomicU64>(a)?.fetch_add(a.get(4), SeqCst),
    at!(getAndSetInt, "I)I") => atomic::<AtomicU32>(a)?.swap(a.get(4), SeqCst),
    at!(getAndSetLong, "J)J") => atomic::<AtomicU64>(a)?.swap(a.get(4), SeqCst),

    "loadFence storeFence storeStoreFence ()V" => (),
    "fullFence ()V" => fence(SeqCst),
    "allocateInstance (Ljava/lang/Class;)Ljava/lang/Object;" => objects::allocate_instance(thread, a.object(1)?)?,
}}

fn fill<T: Copy>(array: &[Cell<T>], value: T) {
    array.iter().for_each(|element| element.set(value));
}

fn fill_range<T: Value>(a: Arguments) -> Option<()> {
    a.output::<T>(0)?.get(a.size(1)?..a.size(2)?).map(|elements| fill(elements, a.get(3)))
}

intrinsics! { ARRAYS = |thread, a| {
    "copyOf ([Ljava/lang/Object;ILjava/lang/Class;)[Ljava/lang/Object;" => {
        objects::copy_range(thread, a.object(0)?, 0..a.size(1)?, a.object(2)?)?
    },
    "copyOfRange ([Ljava/lang/Object;IILjava/lang/Class;)[Ljava/lang/Object;" => {
        objects::copy_range(thread, a.object(0)?, a.size(1)?..a.size(2)?, a.object(3)?)?
    },
    "equals ([B[B)Z" => a.array::<u8>(0)? == a.array::<u8>(1)?,
    "equals ([C[C)Z" => a.array::<u16>(0)? == a.array::<u16>(1)?,
    "fill ([ZZ)V" => fill::<bool>(a.output(0)?, a.get(1)),
    "fill ([SS)V" => fill::<u16>(a.output(0)?, a.get(1)),
    "fill ([FF)V" => fill::<u32>(a.output(0)?, a.get(1)),
    "fill ([DD)V" => fill::<u64>(a.output(0)?, a.get(1)),
    "fill ([BIIB)V" => fill_range::<u8>(a)?,
    "fill ([CIIC)V" => fill_range::<u16>(a)?,
    "fill ([IIII)V" => fill_range::<u32>(a)?,
    "fill ([JIIJ)V" => fill_range::<u64>(a)?,
    "fill ([BB)V" => fill::<u8>(a.output(0)?, a.get(1)),
    "fill ([CC)V" => fill::<u16>(a.output(0)?, a.get(1)),
    "fill ([II)V" => fill::<u32>(a.output(0)?, a.get(1)),
    "fill ([JJ)V" => fill::<u64>(a.output(0)?, a.get(1)),
}}

/// The index of the first element that differs, or the complement of how many are left unchecked: none.
fn mismatch(a: Arguments) -> Option<i32> {
    let scale = a.get::<u32>(7);
    let length = a.size(6)? << scale;
    // SAFETY: the JDK has checked both ranges, which are given as for `Unsafe`.
    let bytes = |slot| unsafe { std::slice::from_raw_parts(address(a, slot) as *const u8, length) };
    (length != 0).then(|| first_difference(bytes(0), bytes(3)).map_or(!0, |index| (index >> scale) as i32))
}

/// The JDK names the element type by the operand of `newarray`, where boolean stands for unsigned bytes.
fn hash_array(a: Arguments) -> Option<i32> {
    const BOOLEAN: i32 = 4;
    const CHAR: i32 = 5;
    const BYTE: i32 = 8;
    const SHORT: i32 = 9;
    const INT: i32 = 10;
    let (array, range, initial) = (a.object(0)?, a.span(1, 2)?, a.get(3));
    Some(match (a.get(4), array.class().basic_type) {
        (BOOLEAN, BasicType::Byte) => hash(initial, array.elements::<u8>().get(range)?),
        (BYTE, BasicType::Byte) => hash(initial, array.elements::<i8>().get(range)?),
        (CHAR, BasicType::Byte) => hash(initial, units::<u16>(array).get(range)?),
        (CHAR, BasicType::Char) => hash(initial, array.elements::<u16>().get(range)?),
        (SHORT, BasicType::Short) => hash(initial, array.elements::<i16>().get(range)?),
        (INT, BasicType::Int) => hash(initial, array.elements::<i32>().get(range)?),
        _ => return None,
    })
}

intrinsics! { ARRAYS_SUPPORT = |_, a| {
    "vectorizedMismatch (Ljava/lang/Object;JLjava/lang/Object;JII)I" => mismatch(a)?,
    "vectorizedHashCode (Ljava/lang/Object;IIII)I" => hash_array(a)?,
}}
