//! `Unsafe`'s loads, stores, atomics and native memory.
//!
//! A place is an object and a byte offset into it, or null and an address. As on any JVM, the caller
//! vouches for it. After a fault in a mapped file, the bulk operations throw at once.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicI32, AtomicI64, fence};

use rjvm_gc::{Ref, barrier};
use rjvm_runtime::{JResult, Obj, Primitive, Thread};

use crate::builtin::adapter::{natives, nothing};

natives! {
    "jdk/internal/misc/Unsafe" {
        "getBoolean" | "getBooleanVolatile" => |t: &Thread, u, base, offset| get::<i8>(t, u, base, offset) != 0,
        "getByte" | "getByteVolatile" => get::<i8>,
        "getChar" | "getCharVolatile" => get::<u16>,
        "getShort" | "getShortVolatile" => get::<i16>,
        "getInt" | "getIntVolatile" => get::<i32>,
        "getLong" | "getLongVolatile" => get::<i64>,
        "getFloat" | "getFloatVolatile" => get::<f32>,
        "getDouble" | "getDoubleVolatile" => get::<f64>,
        "getReference" | "getReferenceVolatile" => get_reference,
        "putBoolean" => put::<bool, false>,
        "putByte" => put::<i8, false>,
        "putChar" => put::<u16, false>,
        "putShort" => put::<i16, false>,
        "putInt" => put::<i32, false>,
        "putLong" => put::<i64, false>,
        "putFloat" => put::<f32, false>,
        "putDouble" => put::<f64, false>,
        "putReference" => put_reference::<false>,
        "putBooleanVolatile" => put::<bool, true>,
        "putByteVolatile" => put::<i8, true>,
        "putCharVolatile" => put::<u16, true>,
        "putShortVolatile" => put::<i16, true>,
        "putIntVolatile" => put::<i32, true>,
        "putLongVolatile" => put::<i64, true>,
        "putFloatVolatile" => put::<f32, true>,
        "putDoubleVolatile" => put::<f64, true>,
        "putReferenceVolatile" => put_reference::<true>,
        "compareAndExchangeInt" => exchange_int,
        "compareAndExchangeLong" => exchange_long,
        "compareAndExchangeReference" => exchange_reference,
        "compareAndSetInt" => |t: &Thread, u, base, at, old, new| exchange_int(t, u, base, at, old, new) == old,
        "compareAndSetLong" => |t: &Thread, u, base, at, old, new| exchange_long(t, u, base, at, old, new) == old,
        "compareAndSetReference" => |t: &Thread, u, base, at, old, new| exchange_reference(t, u, base, at, old, new) == old,
        "loadFence" | "storeFence" | "fullFence" => |_: &Thread| fence(SeqCst),
        "allocateMemory0" => |t: &Thread, u, bytes| reallocate(t, u, 0, bytes),
        "reallocateMemory0" => reallocate,
        "freeMemory0" => free,
        "setMemory0" => fill,
        "copyMemory0" => copy,
        "copySwapMemory0" => copy_swapped,
        // Java calls these only when the VM reports a size of cache line to flush, and this one does not.
        "writeback0" | "writebackPreSync0" | "writebackPostSync0" => nothing,
    }
}

/// Valid only until the next safepoint.
#[inline]
fn place<T>(base: Option<Obj>, offset: i64) -> *mut T {
    Obj::raw_or_null(base).address().wrapping_add(offset as usize) as *mut T
}

/// On x86-64 every load acquires, and an aligned one is atomic.
fn get<T: Primitive>(_: &Thread, _: Obj, base: Option<Obj>, offset: i64) -> T {
    // SAFETY: the caller vouches for the place.
    unsafe { place::<T>(base, offset).read_unaligned() }
}

fn put<T, const VOLATILE: bool>(_: &Thread, _: Obj, base: Option<Obj>, offset: i64, value: T) {
    // SAFETY: the caller vouches for the place.
    unsafe { place::<T>(base, offset).write_unaligned(value) };
    if VOLATILE {
        fence(SeqCst);
    }
}

fn get_reference(thread: &Thread, _: Obj, base: Obj, offset: i64) -> Option<Obj> {
    // SAFETY: the caller vouches for the place, which may be a referent.
    unsafe { thread.handle(barrier::load_referent(place::<Ref>(Some(base), offset))) }
}

fn put_reference<const VOLATILE: bool>(_: &Thread, _: Obj, base: Obj, offset: i64, value: Option<Obj>) {
    // SAFETY: the caller vouches for the place.
    unsafe { barrier::store(place(Some(base), offset), Obj::raw_or_null(value)) };
    if VOLATILE {
        fence(SeqCst);
    }
}

fn exchange_int(_: &Thread, _: Obj, base: Option<Obj>, offset: i64, expected: i32, new: i32) -> i32 {
    // SAFETY: the caller vouches for the place.
    let atomic = unsafe { AtomicI32::from_ptr(place(base, offset)) };
    atomic.compare_exchange(expected, new, SeqCst, SeqCst).unwrap_or_else(|witness| witness)
}

fn exchange_long(_: &Thread, _: Obj, base: Option<Obj>, offset: i64, expected: i64, new: i64) -> i64 {
    // SAFETY: the caller vouches for the place.
    let atomic = unsafe { AtomicI64::from_ptr(place(base, offset)) };
    atomic.compare_exchange(expected, new, SeqCst, SeqCst).unwrap_or_else(|witness| witness)
}

fn exchange_reference(
    thread: &Thread,
    _: Obj,
    base: Obj,
    offset: i64,
    expected: Option<Obj>,
    new: Option<Obj>,
) -> Option<Obj> {
    let (expected, new) = (Obj::raw_or_null(expected), Obj::raw_or_null(new));
    // SAFETY: the caller vouches for the place, and the witness is used at once.
    unsafe { thread.handle(barrier::compare_exchange(place(Some(base), offset), expected, new)) }
}

fn reallocate(_: &Thread, _: Obj, address: i64, bytes: i64) -> i64 {
    // SAFETY: the caller vouches that the address is zero or came from here.
    unsafe { libc::realloc(place(None, address), bytes as usize) as i64 }
}

fn free(_: &Thread, _: Obj, address: i64) {
    // SAFETY: the caller vouches that the address came from `reallocate`.
    unsafe { libc::free(place(None, address)) }
}

fn fill(thread: &Thread, _: Obj, base: Option<Obj>, offset: i64, bytes: i64, value: i8) -> JResult<()> {
    // SAFETY: the caller vouches for the range.
    unsafe { place::<u8>(base, offset).write_bytes(value as u8, bytes as usize) };
    thread.throw_deferred()
}

fn copy(
    thread: &Thread,
    _: Obj,
    from: Option<Obj>,
    from_offset: i64,
    to: Option<Obj>,
    to_offset: i64,
    bytes: i64,
) -> JResult<()> {
    // SAFETY: the caller vouches for both ranges.
    unsafe { place::<u8>(to, to_offset).copy_from(place(from, from_offset), bytes as usize) };
    thread.throw_deferred()
}

#[expect(clippy::too_many_arguments, reason = "the JDK declares them")]
fn copy_swapped(
    thread: &Thread,
    this: Obj,
    from: Option<Obj>,
    from_offset: i64,
    to: Option<Obj>,
    to_offset: i64,
    bytes: i64,
    element_size: i64,
) -> JResult<()> {
    copy(thread, this, from, from_offset, to, to_offset, bytes)?;
    // SAFETY: the caller vouches for the range.
    let copied = unsafe { std::slice::from_raw_parts_mut(place::<u8>(to, to_offset), bytes as usize) };
    match element_size {
        2 => swap_each::<2>(copied),
        4 => swap_each::<4>(copied),
        _ => swap_each::<8>(copied),
    }
    Ok(())
}

fn swap_each<const SIZE: usize>(bytes: &mut [u8]) {
    bytes.as_chunks_mut::<SIZE>().0.iter_mut().for_each(|element| element.reverse());
}
