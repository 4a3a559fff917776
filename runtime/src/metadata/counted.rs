//! Symbols that are freed once nothing holds them, as the names of unloaded classes must be.
//!
//! A counted symbol follows the number of its holders: arenas and [`HeldSymbol`]s. Its address is odd and
//! every other symbol's is even, so holding one of those reads no memory. A symbol without holders stays in
//! the table, and may be held again, until a sweep while the world is stopped.

use std::alloc::Layout;
use std::ops::Deref;
use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicUsize};

use super::symbol::HEADER_SIZE;
use super::{Blocks, MethodArea, Symbol};
use crate::thread::{World, lock};

/// From the count to the symbol.
const LEAD: usize = size_of::<AtomicU32>() + 1;
/// The count of a symbol that has become permanent.
const FOR_EVER: u32 = u32::MAX;
const GRANULE: usize = 8;
/// A slot of more granules than this is a block of its own.
const SMALL_SIZES: usize = 32;

#[derive(Default)]
pub(super) struct CountedSymbols {
    /// By size, from one granule; each list is linked through its slots' first words.
    free: Mutex<[u32; SMALL_SIZES]>,
    /// How often a count has fallen to zero since the last sweep.
    released: AtomicUsize,
}

/// A symbol that stays valid for as long as this lives.
pub struct HeldSymbol(Symbol);

impl HeldSymbol {
    pub fn new(bytes: impl AsRef<[u8]>) -> Self {
        Self(Symbol::intern(bytes.as_ref(), make_counted, |symbol| _ = symbol.hold()))
    }

    pub(crate) fn of(symbol: Symbol) -> Self {
        symbol.hold();
        Self(symbol)
    }
}

impl Deref for HeldSymbol {
    type Target = Symbol;

    fn deref(&self) -> &Symbol {
        &self.0
    }
}

impl Drop for HeldSymbol {
    fn drop(&mut self) {
        self.0.release();
    }
}

impl Symbol {
    #[inline]
    fn count(self) -> Option<&'static AtomicU32> {
        // SAFETY: only `make_counted` gives odd addresses, and it puts a count before each.
        (self.bits() % 2 == 1).then(|| unsafe { &*((self.bits() as usize - LEAD) as *const AtomicU32) })
    }

    /// Says whether a [`release`](Self::release) is owed.
    #[inline]
    pub(super) fn hold(self) -> bool {
        let raised = |count: u32| (count != FOR_EVER).then(|| count + 1);
        self.count().is_some_and(|count| count.try_update(Relaxed, Relaxed, raised).is_ok())
    }

    #[inline]
    pub(super) fn hold_for_ever(self) {
        // A needless store would copy a page of the boot image.
        if let Some(count) = self.count().filter(|count| count.load(Relaxed) != FOR_EVER) {
            count.store(FOR_EVER, Relaxed);
        }
    }

    #[inline]
    pub(super) fn release(self) {
        let lowered = |count: u32| (count != FOR_EVER).then(|| count - 1);
        if self.count().is_some_and(|count| count.try_update(Relaxed, Relaxed, lowered) == Ok(1)) {
            MethodArea::get().counted_symbols.released.fetch_add(1, Relaxed);
        }
    }

    /// Frees the symbols without holders, if they may be enough to repay a pass over the table.
    pub(crate) fn sweep(_stopped: &World) {
        let area = MethodArea::get();
        let (mut table, released) = (lock(&area.symbols.0), &area.counted_symbols.released);
        if released.load(Relaxed) <= table.live_count() / 4 {
            return;
        }
        released.store(0, Relaxed);
        table.retain(|bits| {
            // SAFETY: the table holds only symbols.
            let symbol = unsafe { Symbol::from_bits(bits) };
            let is_held = symbol.count().is_none_or(|count| count.load(Relaxed) != 0);
            if !is_held {
                // SAFETY: nothing holds it, and only the table, which is locked and drops it, leads to it.
                unsafe { free_slot(bits as usize - LEAD, granules_for(&symbol)) };
            }
            is_held
        });
    }
}

fn granules_for(bytes: &[u8]) -> usize {
    (LEAD + HEADER_SIZE + bytes.len()).div_ceil(GRANULE)
}

/// A symbol without holders. One too long for a class file is permanent.
fn make_counted(bytes: &[u8]) -> Symbol {
    if bytes.len() > u16::MAX.into() {
        return Symbol::make_permanent(bytes);
    }
    let slot = take_slot(granules_for(bytes));
    // SAFETY: the slot is unused and aligned, and has room for the count and the symbol.
    unsafe {
        slot.cast::<u32>().write(0);
        Symbol::write(slot.add(LEAD), bytes)
    }
}

fn take_slot(granules: usize) -> *mut u8 {
    let (area, size) = (MethodArea::get(), granules * GRANULE);
    match lock(&area.counted_symbols.free).get_mut(granules - 1) {
        None => lock(&area.blocks).take(Blocks::size_for(size)) as *mut u8,
        Some(0) => {
            area.symbol_arena().alloc_raw(Layout::from_size_align(size, GRANULE).expect("it is small"))
        }
        Some(list) => {
            let slot = *list as usize as *mut u32;
            // SAFETY: a free slot starts with the link to the next.
            *list = unsafe { slot.read() };
            slot.cast()
        }
    }
}

/// # Safety
/// `slot` came from `take_slot(granules)`, and nothing uses it any more.
unsafe fn free_slot(slot: usize, granules: usize) {
    let area = MethodArea::get();
    // SAFETY: the caller's promise.
    unsafe {
        match lock(&area.counted_symbols.free).get_mut(granules - 1) {
            None => lock(&area.blocks).give_back(slot, Blocks::size_for(granules * GRANULE)),
            Some(list) => (slot as *mut u32).write(std::mem::replace(list, slot as u32)),
        }
    }
}
