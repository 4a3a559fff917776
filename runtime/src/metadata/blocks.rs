//! The source of all metadata memory: zeroed blocks whose sizes are powers of two.

use rjvm_gc::address_map::{METADATA, map_fixed};

const SMALLEST: usize = 256;
const PAGE: usize = 4096;
/// Address space is mapped in steps, so that a process with little of it can still start.
pub(super) const MAP_STEP: usize = 16 << 20;

pub struct Blocks {
    top: usize,
    mapped_end: usize,
    /// By log2 of the size; each list is linked through its blocks' first words.
    free: [u32; 32],
    committed: usize,
}

impl Blocks {
    pub(super) fn new(top: usize, mapped_end: usize) -> Self {
        Self { top, mapped_end, free: [0; 32], committed: 0 }
    }

    /// The size of the block that serves a request.
    pub(super) fn size_for(bytes: usize) -> usize {
        bytes.next_power_of_two().max(SMALLEST)
    }

    /// Bytes in blocks that are handed out.
    pub fn committed(&self) -> usize {
        self.committed
    }

    /// The end of the memory that has ever been handed out.
    pub fn top(&self) -> usize {
        self.top
    }

    /// Notes that memory is mapped up to `end` and no further, as it is after restoring an image.
    pub(crate) fn mapped_up_to(&mut self, end: usize) {
        self.top = end;
        self.mapped_end = end;
        // Reusing a block would copy a page of the image.
        self.free = [0; 32];
    }

    pub(super) fn take(&mut self, size: usize) -> usize {
        debug_assert_eq!(size, Self::size_for(size));
        self.committed += size;
        let list = &mut self.free[size.ilog2() as usize];
        if *list != 0 {
            let block = *list as usize;
            // SAFETY: a free block is mapped, ours, and zero but for this link.
            *list = unsafe { (block as *mut u32).replace(0) };
            return block;
        }
        let block = self.top.next_multiple_of(size.min(PAGE));
        self.top = block + size;
        if self.top > self.mapped_end {
            let step = (self.top - self.mapped_end).next_multiple_of(MAP_STEP);
            let step = step.min(METADATA.end - self.mapped_end);
            if self.top > METADATA.end || map_fixed(self.mapped_end, step).is_err() {
                crate::exception::fatal("no address space is left for class metadata");
            }
            self.mapped_end += step;
        }
        block
    }

    /// # Safety
    /// `block` came from `take(size)`, and nothing uses it any more.
    pub(super) unsafe fn give_back(&mut self, block: usize, size: usize) {
        self.committed -= size;
        let list = &mut self.free[size.ilog2() as usize];
        // SAFETY: the block is ours again. Blocks of several pages are aligned to pages, and never
        // part of an image, so discarding their pages zeroes them.
        unsafe {
            if size > PAGE && block >= super::MethodArea::get().image_end() {
                libc::madvise(block as *mut libc::c_void, size, libc::MADV_DONTNEED);
            } else {
                (block as *mut u8).write_bytes(0, size);
            }
            (block as *mut u32).write(*list);
        }
        *list = block as u32;
    }
}
