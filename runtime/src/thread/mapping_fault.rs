//! Surviving an access to a mapped file that was cut short, or whose disk is full.
//!
//! The signal handler *covers* the page with zeroed memory, so that the instruction can finish, whichever it
//! is. At its next poll the thread puts the file's page back and throws. Until then the world cannot stop,
//! which keeps a cleaner or a closing arena from unmapping the file.

use std::ffi::{c_int, c_void};
use std::sync::Mutex;

use libc::{MAP_FAILED, MREMAP_DONTUNMAP, MREMAP_FIXED, MREMAP_MAYMOVE};
use rjvm_gc::address_map::{HEAP, METADATA, PAGE_SIZE};

use super::safepoint::request;
use super::{Thread, lock};

/// One instruction may need a source and a target that each straddle two pages. A long copy keeps no more.
const MOST_COVERS_OF_A_THREAD: usize = 4;

struct Cover {
    page: usize,
    /// Where the file's page is mapped meanwhile.
    original: usize,
    owner: &'static Thread,
}

/// The oldest first. No code faults while it holds this lock or the allocator's, so the handler may take both.
static COVERS: Mutex<Vec<Cover>> = Mutex::new(Vec::new());

/// # Safety
/// As for `mremap`, of one page.
unsafe fn remap(from: usize, old_size: usize, flags: c_int, to: usize) -> Option<usize> {
    // SAFETY: the caller's promise.
    let moved = unsafe { libc::mremap(from as *mut c_void, old_size, PAGE_SIZE, MREMAP_MAYMOVE | flags, to) };
    (moved != MAP_FAILED).then_some(moved as usize)
}

impl Cover {
    /// No step leaves the page unmapped, since other threads may be using it.
    ///
    /// # Safety
    /// `page` belongs to a mapped file, and has nothing behind it.
    unsafe fn lay(page: usize, owner: &'static Thread) -> Option<Cover> {
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_FIXED;
        // SAFETY: the caller's promise. The first form duplicates a shared mapping, and the second a private one.
        unsafe {
            let original = remap(page, 0, 0, 0).or_else(|| remap(page, PAGE_SIZE, MREMAP_DONTUNMAP, 0))?;
            let zeros =
                libc::mmap(page as *mut c_void, PAGE_SIZE, libc::PROT_READ | libc::PROT_WRITE, flags, -1, 0);
            (zeros != MAP_FAILED).then_some(Cover { page, original, owner })
        }
    }

    fn lift(self) {
        // SAFETY: this replaces only what `lay` has mapped.
        if unsafe { remap(self.original, PAGE_SIZE, MREMAP_FIXED, self.page) }.is_none() {
            crate::exception::fatal("cannot restore a mapped file after a fault");
        }
    }
}

impl Thread {
    /// Lets the faulting instruction run again, and has `InternalError` thrown soon after it. False if the
    /// fault cannot be survived: it is in C code, or in the VM's own memory.
    ///
    /// # Safety
    /// The caller is handling this thread's `SIGBUS` for an `address` that has nothing behind it.
    pub unsafe fn survive_mapping_fault(&'static self, address: usize) -> bool {
        if !self.is_in_vm() || (METADATA.start..HEAP.end).contains(&address) {
            return false;
        }
        let (page, mut covers) = (address / PAGE_SIZE * PAGE_SIZE, lock(&COVERS));
        // Another thread may have faulted on the same page just before.
        if covers.iter().all(|cover| cover.page != page) {
            let own: Vec<_> = (0..covers.len()).filter(|&index| covers[index].owner == self).collect();
            if own.len() == MOST_COVERS_OF_A_THREAD {
                covers.remove(own[0]).lift();
            }
            // SAFETY: the caller's promise.
            let Some(cover) = (unsafe { Cover::lay(page, self) }) else { return false };
            covers.push(cover);
            self.set_covering(true);
        }
        self.ask_to_poll(request::THROW | request::CHORES);
        true
    }

    pub(super) fn lift_covers(&self) {
        if self.is_covering() {
            lock(&COVERS).extract_if(.., |cover| cover.owner == self).for_each(Cover::lift);
            self.set_covering(false);
        }
    }
}
