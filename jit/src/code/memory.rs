//! The memory of the code cache. It lies in the low 2 GiB, so 32 bits hold any address in it.
//!
//! ```text
//! | code and stubs | dispatch table | a byte for each granule |
//! ```

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use rjvm_gc::address_map::PAGE_SIZE;

pub const GRANULE: usize = 32;
/// What fits beside the collector's tables.
const MOST_BYTES: usize = 400 << 20;
pub const DISPATCH_ENTRIES: usize = 1 << 13;
const DISPATCH_BYTES: usize = DISPATCH_ENTRIES * size_of::<u64>();

/// Both are zero until the first compilation.
static START: AtomicUsize = AtomicUsize::new(0);
static SIZE: AtomicUsize = AtomicUsize::new(0);

pub fn start() -> usize {
    START.load(Relaxed)
}

pub fn dispatch_table() -> usize {
    start() + SIZE.load(Relaxed)
}

/// For each granule of a block, how many to go back towards its first one.
fn distance(address: usize) -> *mut u8 {
    (dispatch_table() + DISPATCH_BYTES + (address - start()) / GRANULE) as *mut u8
}

/// The start of the block that holds an address, if that is in the cache.
#[inline]
pub fn block_at(address: usize) -> Option<usize> {
    (address.wrapping_sub(start()) < SIZE.load(Acquire)).then_some(())?;
    let mut granule = address & !(GRANULE - 1);
    loop {
        // SAFETY: the table covers the whole cache.
        match unsafe { distance(granule).read() } {
            0 => return Some(granule),
            back => granule -= usize::from(back) * GRANULE,
        }
    }
}

#[derive(Default)]
pub struct Memory {
    /// The bytes that were ever handed out.
    pub top: usize,
    pub used: usize,
    /// Sizes by address, and the same as pairs by size.
    holes: BTreeMap<usize, usize>,
    by_size: BTreeSet<(usize, usize)>,
}

impl Memory {
    /// `None` if the system refuses.
    pub fn map(reserved: usize) -> Option<Self> {
        let size = reserved.min(MOST_BYTES).next_multiple_of(PAGE_SIZE);
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE | libc::MAP_32BIT;
        let (data, length) = (libc::PROT_READ | libc::PROT_WRITE, size + DISPATCH_BYTES + size / GRANULE);
        // SAFETY: a new private mapping disturbs nothing.
        let start = unsafe { libc::mmap(std::ptr::null_mut(), length, data, flags, -1, 0) };
        // SAFETY: the range was just mapped.
        (start != libc::MAP_FAILED && unsafe { libc::mprotect(start, size, data | libc::PROT_EXEC) } == 0)
            .then_some(())?;
        START.store(start as usize, Relaxed);
        SIZE.store(size, Release);
        Some(Self::default())
    }

    /// Copies `bytes` to a new block.
    pub fn allocate(&mut self, bytes: &[u8]) -> Option<usize> {
        let size = bytes.len().next_multiple_of(GRANULE);
        let address = match self.by_size.range((size, 0)..).next().copied() {
            Some((room, address)) => {
                self.remove_hole(address);
                self.add_hole(address + size, room - size);
                address
            }
            None => {
                self.top = Some(self.top + size).filter(|&top| top <= SIZE.load(Relaxed))?;
                start() + self.top - size
            }
        };
        self.used += size;
        // SAFETY: the block is ours, and so are its entries in the table.
        unsafe {
            (0..size / GRANULE)
                .for_each(|granule| distance(address).add(granule).write(granule.min(255) as u8));
            write(address, bytes);
        }
        Some(address)
    }

    /// No thread may run the block or return to it.
    pub fn free(&mut self, mut address: usize, length: usize) {
        let mut size = length.next_multiple_of(GRANULE);
        self.used -= size;
        size += self.remove_hole(address + size);
        if let Some((&before, _)) =
            self.holes.range(..address).next_back().filter(|(start, size)| *start + *size == address)
        {
            size += self.remove_hole(before);
            address = before;
        }
        self.add_hole(address, size);
    }

    fn add_hole(&mut self, address: usize, size: usize) {
        if size != 0 {
            self.holes.insert(address, size);
            self.by_size.insert((size, address));
        }
    }

    fn remove_hole(&mut self, address: usize) -> usize {
        let size = self.holes.remove(&address).unwrap_or(0);
        self.by_size.remove(&(size, address));
        size
    }
}

/// # Safety
/// The range lies in a block, and no thread is running the instructions there.
pub unsafe fn write(address: usize, bytes: &[u8]) {
    // SAFETY: the caller's promise.
    unsafe { (address as *mut u8).copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) }
}

/// Whether other threads see all or nothing of a word that is written there.
pub fn is_patchable(address: usize) -> bool {
    const CACHE_LINE: usize = 64;
    address % CACHE_LINE <= CACHE_LINE - 4
}

/// Writes an operand with one instruction.
///
/// # Safety
/// The word lies in a block, and is patchable unless no thread is running it.
pub unsafe fn patch(address: usize, word: u32) {
    // SAFETY: the caller's promise.
    unsafe {
        std::arch::asm!("mov dword ptr [{}], {:e}", in(reg) address, in(reg) word, options(nostack, preserves_flags))
    }
}

/// The operand, at `operand`, of a call or jump to `target`.
pub fn displacement(operand: usize, target: usize) -> u32 {
    target.wrapping_sub(operand + 4) as u32
}
