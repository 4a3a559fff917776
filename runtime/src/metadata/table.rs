//! A hash table of 32-bit values in metadata memory, so that the boot image can hold it.

use std::hash::BuildHasher;

use super::{Blocks, MethodArea};
use crate::thread::lock;

/// A hash that is the same in every process, as a saved table needs.
pub fn hash_bytes(bytes: &[u8]) -> u32 {
    foldhash::fast::FixedState::default().hash_one(bytes) as u32
}

/// As [`hash_bytes`], for an address or another number.
#[inline]
pub(crate) fn hash_word(word: u32) -> u32 {
    (u64::from(word).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 32) as u32
}

#[derive(Clone, Copy, Default)]
struct Entry {
    hash: u32,
    /// Zero in an empty entry.
    value: u32,
}

/// Open addressing with linear probing, at most three quarters full.
#[derive(Default)]
struct Layer {
    entries: &'static mut [Entry],
    count: usize,
}

/// Maps hashes to non-zero values; the caller compares keys.
#[derive(Default)]
pub struct Table {
    /// What the boot image holds. New entries go elsewhere, so its pages stay shared.
    frozen: Layer,
    live: Layer,
}

impl Table {
    pub fn find(&self, hash: u32, mut matches: impl FnMut(u32) -> bool) -> Option<u32> {
        self.frozen.find(hash, &mut matches).or_else(|| self.live.find(hash, &mut matches))
    }

    /// Starts to load what a search will read first, so that the cache misses of many searches overlap.
    #[inline]
    pub fn prefetch(&self, hash: u32) {
        for Layer { entries, .. } in [&self.frozen, &self.live] {
            let first = entries.get(hash as usize & entries.len().wrapping_sub(1));
            std::hint::black_box(first.map(|entry| entry.value));
        }
    }

    pub fn insert(&mut self, hash: u32, value: u32) {
        if (self.live.count + 1) * 4 > self.live.entries.len() * 3 {
            self.live.rebuild(self.live.count + 1);
        }
        self.live.add(Entry { hash, value });
    }

    pub fn values(&self) -> impl Iterator<Item = u32> {
        self.frozen.occupied().chain(self.live.occupied()).map(|entry| entry.value)
    }

    /// Drops the values that `keep` rejects. Frozen ones always stay.
    pub fn retain(&mut self, mut keep: impl FnMut(u32) -> bool) {
        let mut dropped = 0;
        for entry in self.live.entries.iter_mut().filter(|entry| entry.value != 0) {
            if !keep(entry.value) {
                entry.value = 0;
                dropped += 1;
            }
        }
        if dropped > 0 {
            self.live.rebuild(self.live.count - dropped);
        }
    }

    /// Entries added since the table was frozen.
    pub fn live_count(&self) -> usize {
        self.live.count
    }

    /// Makes every entry permanent, before the boot image is saved.
    pub fn freeze(&mut self) {
        let mut frozen = std::mem::take(&mut self.frozen);
        frozen.occupied().for_each(|entry| self.insert(entry.hash, entry.value));
        frozen.release();
        self.frozen = std::mem::take(&mut self.live);
    }

    /// Gives the memory back, when the table's owner is unloaded.
    pub fn clear(&mut self) {
        self.frozen.release();
        self.live.release();
    }
}

impl Layer {
    #[inline]
    fn find(&self, hash: u32, matches: &mut impl FnMut(u32) -> bool) -> Option<u32> {
        let mask = self.entries.len().checked_sub(1)?;
        let mut at = hash as usize & mask;
        loop {
            let entry = self.entries[at];
            if entry.value == 0 {
                return None;
            }
            if entry.hash == hash && matches(entry.value) {
                return Some(entry.value);
            }
            at = (at + 1) & mask;
        }
    }

    fn add(&mut self, entry: Entry) {
        let mask = self.entries.len() - 1;
        let mut at = entry.hash as usize & mask;
        while self.entries[at].value != 0 {
            at = (at + 1) & mask;
        }
        self.entries[at] = entry;
        self.count += 1;
    }

    fn occupied(&self) -> impl Iterator<Item = Entry> {
        self.entries.iter().copied().filter(|entry| entry.value != 0)
    }

    fn rebuild(&mut self, count: usize) {
        let size = Blocks::size_for(count * 3 / 2 * size_of::<Entry>());
        let block = lock(&MethodArea::get().blocks).take(size);
        // SAFETY: the block is zeroed, which makes every entry empty, and is this layer's alone.
        let entries =
            unsafe { std::slice::from_raw_parts_mut(block as *mut Entry, size / size_of::<Entry>()) };
        let mut old = std::mem::replace(self, Layer { entries, count: 0 });
        old.occupied().for_each(|entry| self.add(entry));
        old.release();
    }

    fn release(&mut self) {
        let entries = std::mem::take(self).entries;
        if !entries.is_empty() {
            // SAFETY: the entries are one block, and the only reference to it ends here.
            unsafe {
                lock(&MethodArea::get().blocks).give_back(entries.as_ptr() as usize, size_of_val(entries))
            };
        }
    }
}
