//! Access to the heap's reservations by address. Every load and store of the crate passes through here.
//!
//! The invariant that makes these functions safe to call inside the crate: an address comes from the
//! address map or from a reference that the heap handed out, so it lies in a reservation, which stays
//! mapped while the heap exists and holds nothing but plain integers. Debug builds check it.

use std::ops::Range;
use std::ptr;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::atomic::{AtomicU8, AtomicU32, AtomicU64};

use crate::address_map::{IMAGE, RESERVATIONS, TABLES};

/// Types for which any bits are a value, and that threads may share.
pub(crate) trait Plain: Sync {}
impl Plain for AtomicU8 {}
impl Plain for AtomicU32 {}
impl Plain for AtomicU64 {}

#[inline(always)]
fn is_reserved(address: usize, bytes: usize) -> bool {
    let end = address + bytes;
    (address >= IMAGE.start && end <= RESERVATIONS[1].end) || (address >= TABLES.start && end <= TABLES.end)
}

#[inline(always)]
pub(crate) fn at<T: Plain>(address: usize) -> &'static T {
    debug_assert!(is_reserved(address, size_of::<T>()), "{address:#x} is outside the heap");
    // SAFETY: see the module's invariant; `T` is `Plain`.
    unsafe { &*(address as *const T) }
}

#[inline(always)]
pub(crate) fn slice<T: Plain>(address: usize, count: usize) -> &'static [T] {
    debug_assert!(is_reserved(address, count * size_of::<T>()));
    // SAFETY: see the module's invariant; `T` is `Plain`.
    unsafe { std::slice::from_raw_parts(address as *const T, count) }
}

/// Fills a range that no other thread is using.
#[inline]
pub(crate) fn fill(range: Range<usize>, byte: u8) {
    debug_assert!(is_reserved(range.start, range.len()));
    // SAFETY: see the module's invariant.
    unsafe { ptr::write_bytes(range.start as *mut u8, byte, range.len()) }
}

/// Copies between ranges that may overlap and that no other thread is writing.
#[inline]
pub(crate) fn copy(from: usize, to: usize, bytes: usize) {
    debug_assert!(is_reserved(from, bytes) && is_reserved(to, bytes));
    // SAFETY: see the module's invariant.
    unsafe { ptr::copy(from as *const u8, to as *mut u8, bytes) }
}

/// Copies aligned 4-byte words between ranges that may overlap. Other threads see each word whole.
#[inline]
pub(crate) fn copy_words(from: usize, to: usize, count: usize) {
    const GROUP: usize = 32;
    let bytes = count * size_of::<u32>();
    debug_assert!(is_reserved(from, bytes) && is_reserved(to, bytes));
    let copy_word = |index: usize| {
        let offset = bytes / GROUP * GROUP + index * size_of::<u32>();
        at::<AtomicU32>(to + offset).store(at::<AtomicU32>(from + offset).load(Acquire), Release);
    };
    // SAFETY: see the module's invariant. A vector move splits only at cache lines, so between words.
    let copy_group = |index: usize| unsafe {
        std::arch::asm!(
            "movups {low}, [{from}]",
            "movups {high}, [{from} + 16]",
            "movups [{to}], {low}",
            "movups [{to} + 16], {high}",
            from = in(reg) from + index * GROUP,
            to = in(reg) to + index * GROUP,
            low = out(xmm_reg) _,
            high = out(xmm_reg) _,
            options(nostack, preserves_flags),
        );
    };
    let (groups, rest) = (0..bytes / GROUP, 0..bytes % GROUP / size_of::<u32>());
    if to.wrapping_sub(from) >= bytes {
        groups.for_each(copy_group);
        rest.for_each(copy_word);
    } else {
        rest.rev().for_each(copy_word);
        groups.rev().for_each(copy_group);
    }
}

/// A bit for each of the 64 bytes at `address` that shares a bit with `mask`. No other thread writes them.
#[inline(always)]
pub(crate) fn bytes_with_any(address: usize, mask: u8) -> u64 {
    use std::arch::x86_64 as sse;
    debug_assert!(is_reserved(address, 64));
    // SAFETY: see the module's invariant; every x86-64 processor has SSE2.
    let without = (0..4).fold(0, |bits, quarter| unsafe {
        let bytes = sse::_mm_loadu_si128((address as *const sse::__m128i).add(quarter));
        let shared = sse::_mm_and_si128(bytes, sse::_mm_set1_epi8(mask as i8));
        let none = sse::_mm_movemask_epi8(sse::_mm_cmpeq_epi8(shared, sse::_mm_setzero_si128()));
        bits | (none as u64) << (16 * quarter)
    });
    !without
}

/// Starts loading the cache line at `address`, which need not be valid.
#[inline(always)]
pub(crate) fn prefetch(address: usize) {
    use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
    // SAFETY: a prefetch never faults, and every x86-64 processor has SSE.
    unsafe { _mm_prefetch::<_MM_HINT_T0>(address as *const i8) }
}
