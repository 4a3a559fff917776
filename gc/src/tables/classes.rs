//! Dense tables by class index. Each look-up is one load.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use crate::address_map::{CLASS_ADDRESSES, LAYOUT_DETAILS, MAX_CLASSES, MIRRORS};
use crate::object::{Layout, Ref, Shape, Slot};
use crate::raw;

/// The address that the class was registered with.
#[inline(always)]
pub fn address(index: u32) -> u32 {
    address_entry(index).load(Relaxed)
}

/// The class's mirror, or null while it has none.
#[inline(always)]
pub fn mirror(index: u32) -> Ref {
    mirror_entry(index).get()
}

/// Where the class's mirror is kept. Only `Heap::set_mirror` and the collector write there.
#[inline(always)]
pub fn mirror_slot(index: u32) -> *mut Ref {
    mirror_entry(index).address() as *mut Ref
}

#[inline(always)]
fn address_entry(index: u32) -> &'static AtomicU32 {
    raw::at(CLASS_ADDRESSES + index as usize % MAX_CLASSES * size_of::<u32>())
}

#[inline(always)]
pub(crate) fn mirror_entry(index: u32) -> Slot {
    Slot::at(MIRRORS + index as usize % MAX_CLASSES * Slot::SIZE)
}

/// Hands out class indices.
pub(crate) struct ClassTable {
    /// One more than the highest index ever used.
    pub end: u32,
    pub details_end: usize,
    free: Vec<u32>,
    /// Equal details are stored once and never freed, so redeploying a class adds nothing.
    details: BTreeMap<Vec<u32>, u32>,
}

impl ClassTable {
    pub fn new() -> Self {
        Self { end: 1, details_end: LAYOUT_DETAILS.start, free: Vec::new(), details: BTreeMap::new() }
    }

    pub fn register(&mut self, shape: Shape<'_>, class_address: u32, unloadable: bool) -> Option<u32> {
        let index = self.free.last().copied().or((self.end < MAX_CLASSES as u32).then_some(self.end))?;
        Layout::of(index).define(shape, unloadable, |details| self.store_details(details))?;
        address_entry(index).store(class_address, Relaxed);
        if self.free.pop().is_none() {
            self.end += 1;
        }
        Some(index)
    }

    pub fn release(&mut self, index: u32) {
        assert!(index < self.end && Layout::of(index).is_defined(), "class {index} is not registered");
        Layout::of(index).undefine();
        address_entry(index).store(0, Relaxed);
        mirror_entry(index).set(Ref::NULL);
        self.free.push(index);
    }

    pub fn make_all_permanent(&self) {
        (1..self.end).for_each(|index| Layout::of(index).make_permanent());
    }

    /// The part of the mirror table that is in use.
    pub fn mirrors(&self) -> Range<usize> {
        MIRRORS..MIRRORS + self.end as usize * Slot::SIZE
    }

    fn store_details(&mut self, details: Vec<u32>) -> Option<u32> {
        if let Some(&address) = self.details.get(&details) {
            return Some(address);
        }
        let address = self.details_end;
        self.details_end = Some(address + size_of_val(&*details)).filter(|&end| end <= LAYOUT_DETAILS.end)?;
        for (word, &value) in raw::slice::<AtomicU32>(address, details.len()).iter().zip(&details) {
            word.store(value, Relaxed);
        }
        self.details.insert(details, address as u32);
        Some(address as u32)
    }
}
