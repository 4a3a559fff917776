//! One cache for the questions about a receiver's class that take a search: which method it selects for an
//! interface call, and whether it is a subtype of an interface, an array type or a deep class.
//!
//! Call sites keep no such state, so running saved code writes nothing to it, and unloading a class
//! empties one table.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use rjvm_gc::address_map::METADATA;

const INDEX_BITS: u32 = 12;
/// An address in the metadata arenas, less its alignment and the bits that all of them share.
const ADDRESS_BITS: u32 = 27;
const ADDRESS_MASK: u64 = (1 << ADDRESS_BITS) - 1;
const _: () = assert!(
    METADATA.end - METADATA.start <= 8 << ADDRESS_BITS && METADATA.start.is_multiple_of(8 << ADDRESS_BITS)
);

/// An entry is one word, so threads share it without a lock: the class index (22 bits), the part of the
/// question that the position does not give (15), and the answer (27).
static ENTRIES: [AtomicU64; 1 << INDEX_BITS] = [const { AtomicU64::new(0) }; 1 << INDEX_BITS];

#[inline(always)]
fn locate(class_index: u32, question: u32) -> (&'static AtomicU64, u64) {
    let question = u64::from(question >> 3) & ADDRESS_MASK;
    let entry = &ENTRIES[(class_index as usize ^ question as usize) % ENTRIES.len()];
    (entry, u64::from(class_index) << (ADDRESS_BITS - INDEX_BITS) | question >> INDEX_BITS)
}

/// Questions and answers are addresses of words in the metadata arenas.
#[inline(always)]
pub fn get(class_index: u32, question: u32) -> Option<u32> {
    let (entry, tag) = locate(class_index, question);
    let entry = entry.load(Acquire);
    (entry >> ADDRESS_BITS == tag).then_some(METADATA.start as u32 | ((entry & ADDRESS_MASK) << 3) as u32)
}

pub fn put(class_index: u32, question: u32, answer: u32) {
    let (entry, tag) = locate(class_index, question);
    entry.store(tag << ADDRESS_BITS | u64::from(answer >> 3) & ADDRESS_MASK, Release);
}

pub fn clear() {
    ENTRIES.iter().filter(|entry| entry.load(Relaxed) != 0).for_each(|entry| entry.store(0, Relaxed));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn questions_that_share_an_entry_are_told_apart() {
        let (first, last) = (METADATA.start as u32, METADATA.end as u32 - 8);
        put(0x3F_FFFF, last, first);
        assert_eq!(get(0x3F_FFFF, last), Some(first));
        assert_eq!(get(0x1F_FFFF, last), None);
        assert_eq!(get(0x3F_FFFF, last - (8 << INDEX_BITS)), None);
        assert_eq!(get(0x3F_FFFE, last - 8), None);
        put(0x3F_FFFF, last, last);
        assert_eq!(get(0x3F_FFFF, last), Some(last));
        clear();
        assert_eq!(get(0x3F_FFFF, last), None);
    }
}
