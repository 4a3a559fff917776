//! Checksums and message digests.

use std::cell::Cell;

use rjvm_runtime::jdk::known::KnownField;
use rjvm_runtime::{KnownClass, Obj, fields};

use super::{Arguments, intrinsics};
use crate::object::Object;

/// More would hold off a safepoint for long. The JDK then digests a block at a time.
const MOST_DIGESTED: usize = 16 << 20;

/// After the checksum come an array, an offset and a length.
fn in_array<'a>(a: Arguments) -> Option<&'a [u8]> {
    a.array(1)?.get(a.span(2, 3)?)
}

/// After the checksum comes the address of a direct buffer.
fn in_buffer<'a>(a: Arguments, range: std::ops::Range<usize>) -> Option<&'a [u8]> {
    let start = (a.get::<u64>(1) as usize + range.start) as *const u8;
    // SAFETY: the JDK has checked the range, and keeps the buffer alive during the call.
    (!range.is_empty()).then(|| unsafe { std::slice::from_raw_parts(start, range.len()) })
}

intrinsics! { CRC32 = |_, a| {
    "update (II)I" => zlib_rs::crc32::crc32(a.get(0), &[a.get(1)]),
    "updateBytes0 (I[BII)I" => zlib_rs::crc32::crc32(a.get(0), in_array(a)?),
    "updateByteBuffer0 (IJII)I" => zlib_rs::crc32::crc32(a.get(0), in_buffer(a, a.span(3, 4)?)?),
}}

intrinsics! { ADLER32 = |_, a| {
    "update (II)I" => zlib_rs::adler32::adler32(a.get(0), &[a.get(1)]),
    "updateBytes (I[BII)I" => zlib_rs::adler32::adler32(a.get(0), in_array(a)?),
    "updateByteBuffer (IJII)I" => zlib_rs::adler32::adler32(a.get(0), in_buffer(a, a.span(3, 4)?)?),
}}

// The JDK keeps this checksum inverted, and gives the end of a range instead of its length.
intrinsics! { CRC32C = |_, a| {
    "updateBytes (I[BII)I" => !crc32c::crc32c_append(!a.get::<u32>(0), a.array(1)?.get(a.size(2)?..a.size(3)?)?),
    "updateDirectByteBuffer (IJII)I" => !crc32c::crc32c_append(!a.get::<u32>(0), in_buffer(a, a.size(3)?..a.size(4)?)?),
}}

/// Runs `change` on a copy of the words of a digest's state. They are read by size, since SHA-3's state is a
/// `byte[]` in some JDKs.
fn with_state<T: Copy, const N: usize>(
    digest: Object,
    field: KnownField<Obj>,
    change: impl FnOnce(&mut [T; N]),
) -> Option<()> {
    let state: &Cell<[T; N]> = digest.follow_if_present(field)?.data().first()?;
    let mut words = state.get();
    change(&mut words);
    state.set(words);
    Some(())
}

fn absorb(lanes: &mut [u64; 25], blocks: &[u8], block_size: usize) {
    keccak::Keccak::new().with_f1600(|permute| {
        for block in blocks.chunks_exact(block_size) {
            lanes
                .iter_mut()
                .zip(block.as_chunks().0)
                .for_each(|(lane, bytes)| *lane ^= u64::from_le_bytes(*bytes));
            permute(lanes);
        }
    });
}

/// Digests the blocks that start at the offset in slot 2 and up to `last`, and gives the offset after them.
fn compress(a: Arguments, last: usize) -> Option<i32> {
    let (digest, first) = (a.object(0)?, a.size(2)?);
    let block_size = digest.number(fields::DIGEST_BLOCK_SIZE)?.get() as usize;
    let end = first + (last.checked_sub(first)?.checked_div(block_size)? + 1) * block_size;
    let (class, bytes) = (digest.class(), a.array::<u8>(1)?.get(first..end)?);
    (bytes.len() <= MOST_DIGESTED).then_some(())?;
    if class.is_a(KnownClass::Sha2) {
        with_state(digest, fields::SHA2_STATE, |state| {
            sha2::block_api::compress256(state, bytes.as_chunks().0)
        })
    } else if class.is_a(KnownClass::Sha1) {
        with_state(digest, fields::SHA1_STATE, |state| sha1::block_api::compress(state, bytes.as_chunks().0))
    } else if class.is_a(KnownClass::Md5) {
        with_state(digest, fields::MD5_STATE, |state| md5::block_api::compress(state, bytes.as_chunks().0))
    } else if class.is_a(KnownClass::Sha5) {
        with_state(digest, fields::SHA5_STATE, |state| {
            sha2::block_api::compress512(state, bytes.as_chunks().0)
        })
    } else if class.is_a(KnownClass::Sha3) {
        with_state(digest, fields::SHA3_STATE, |state| absorb(state, bytes, block_size))
    } else {
        None
    }?;
    Some(end as i32)
}

intrinsics! { DIGEST_BASE = |_, a| {
    "implCompressMultiBlock0 ([BII)I" => compress(a, a.size(3)?)?,
}}

intrinsics! { DIGEST = |_, a| {
    "implCompress0 ([BI)V" => compress(a, a.size(2)?).map(drop)?,
}}
