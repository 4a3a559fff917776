//! Side bitmaps with a bit for each 8 bytes.

use std::ops::Range;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use crate::address_map::{MARK_BITS, OBJECT_ALIGNMENT, START_BITS};
use crate::{Ref, os, raw};

/// The bytes that one word of a bitmap describes.
pub(crate) const BLOCK_SIZE: usize = u64::BITS as usize * OBJECT_ALIGNMENT;

/// Where the objects of the image and the regions start. Free space therefore needs no filler objects.
pub(crate) const STARTS: Bitmap = Bitmap(START_BITS);
/// Clear except from the start of a marking to the sweep or compaction that follows it. A grey or large
/// object has its first bit set, and any other live object all of its bits.
pub(crate) const MARKS: Bitmap = Bitmap(MARK_BITS);

/// Whether other threads may be changing the same words.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Access {
    Exclusive,
    Shared,
}

#[derive(Clone, Copy)]
pub(crate) struct Bitmap(usize);

/// The position of `address` in its word.
#[inline(always)]
pub(crate) fn bit_index(address: usize) -> usize {
    address % BLOCK_SIZE / OBJECT_ALIGNMENT
}

/// The objects at the set bits of `bits`, of which the lowest describes `block`.
#[inline(always)]
pub(crate) fn objects_in(block: usize, mut bits: u64) -> impl Iterator<Item = Ref> {
    std::iter::from_fn(move || {
        let index = (bits != 0).then(|| bits.trailing_zeros() as usize)?;
        bits &= bits - 1;
        Some(Ref::from_address(block + index * OBJECT_ALIGNMENT))
    })
}

impl Bitmap {
    #[inline(always)]
    pub fn word_address(self, address: usize) -> usize {
        self.0 + address / BLOCK_SIZE * size_of::<u64>()
    }

    /// Where the words that describe `range` are.
    pub fn storage(self, range: &Range<usize>) -> Range<usize> {
        self.word_address(range.start)..self.word_address(range.end.next_multiple_of(BLOCK_SIZE))
    }

    #[inline(always)]
    pub fn word(self, address: usize) -> u64 {
        raw::at::<AtomicU64>(self.word_address(address)).load(Relaxed)
    }

    #[inline(always)]
    pub fn set_word(self, address: usize, bits: u64) {
        raw::at::<AtomicU64>(self.word_address(address)).store(bits, Relaxed);
    }

    #[inline(always)]
    pub fn get(self, address: usize) -> bool {
        self.word(address) >> bit_index(address) & 1 != 0
    }

    #[inline(always)]
    fn add(self, address: usize, bits: u64, access: Access) {
        match access {
            Access::Exclusive => self.set_word(address, self.word(address) | bits),
            Access::Shared => _ = raw::at::<AtomicU64>(self.word_address(address)).fetch_or(bits, Relaxed),
        }
    }

    #[inline(always)]
    pub fn set(self, address: usize, access: Access) {
        self.add(address, 1 << bit_index(address), access);
    }

    /// Sets a bit, and tells whether this call was the one to do so.
    #[inline(always)]
    pub fn claim(self, address: usize, access: Access) -> bool {
        let (word, bit) = (raw::at::<AtomicU64>(self.word_address(address)), 1 << bit_index(address));
        let before = word.load(Relaxed);
        if before & bit != 0 {
            return false;
        }
        match access {
            Access::Exclusive => word.store(before | bit, Relaxed),
            Access::Shared => return word.fetch_or(bit, Relaxed) & bit == 0,
        }
        true
    }

    /// Sets the bits of a range that is not empty.
    #[inline(always)]
    pub fn set_range(self, range: Range<usize>, access: Access) {
        let last = range.end - OBJECT_ALIGNMENT;
        let (mut address, mut bits) = (range.start, u64::MAX << bit_index(range.start));
        while address / BLOCK_SIZE < last / BLOCK_SIZE {
            self.add(address, bits, access);
            (address, bits) = (address + BLOCK_SIZE, u64::MAX);
        }
        self.add(last, bits & u64::MAX >> (63 - bit_index(last)), access);
    }

    /// Clears the words that describe `range`.
    pub fn clear(self, range: &Range<usize>) {
        raw::fill(self.storage(range), 0);
    }

    /// Gives back the pages that describe only `range`, whose bits are clear.
    pub fn release(self, range: &Range<usize>) {
        os::release(self.storage(range));
    }

    /// The last set bit before the end of `range`, looking no further back than the block of its start.
    #[inline(always)]
    pub fn last_in(self, range: Range<usize>) -> Option<usize> {
        let mut block = range.end & !(BLOCK_SIZE - 1);
        let mut bits = self.word(block) & ((1 << bit_index(range.end)) - 1);
        while bits == 0 && block > range.start {
            block -= BLOCK_SIZE;
            bits = self.word(block);
        }
        bits.checked_ilog2().map(|index| block + index as usize * OBJECT_ALIGNMENT)
    }
}
