//! The mapping of `lib/modules` that the JDK's own loaders read, and that the boot image's classes point into.

use std::fs::File;
use std::os::fd::AsRawFd;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use rjvm_gc::address_map::CLASS_IMAGE;

use crate::Vm;

/// Collections may come far more often, and faulting the pages in again should cost under 1%.
const RELEASE_INTERVAL: Duration = Duration::from_millis(20);

static MAPPING: OnceLock<Option<&'static [u8]>> = OnceLock::new();

impl Vm {
    /// The whole file, which is mapped on the first call.
    pub fn mapped_class_image(&self) -> Option<&'static [u8]> {
        *MAPPING.get_or_init(|| {
            let file = File::open(self.jdk.lib_dir().join("modules")).ok()?;
            let (start, size) = (CLASS_IMAGE as *mut libc::c_void, file.metadata().ok()?.len() as usize);
            let flags = libc::MAP_SHARED | libc::MAP_FIXED_NOREPLACE;
            // SAFETY: the call replaces nothing, the mapping stays, and a JDK's files are not edited in place.
            unsafe {
                let is_mapped = libc::mmap(start, size, libc::PROT_READ, flags, file.as_raw_fd(), 0) == start;
                is_mapped.then(|| std::slice::from_raw_parts(start.cast(), size))
            }
        })
    }

    /// A copy of the bytes at `address`, if they lie in the mapping. They are read from the file, since
    /// touching one page of a mapping makes many resident.
    pub fn copy_from_class_image(&self, address: usize, length: usize) -> Option<Vec<u8>> {
        within_class_image(address, length)?;
        self.runtime_image().ok()?.read_at(address - CLASS_IMAGE, length).ok()
    }

    /// Unmaps the pages that have been touched, most of which were needed once. A later use faults them in.
    pub(crate) fn release_class_image_pages(&self) {
        static LAST_PERIOD: AtomicU64 = AtomicU64::new(0);
        let period = self.started.elapsed().div_duration_f64(RELEASE_INTERVAL) as u64;
        if let Some(Some(mapping)) = MAPPING.get()
            && LAST_PERIOD.swap(period, Ordering::Relaxed) != period
        {
            // SAFETY: the mapping is shared and read-only, so its contents stay the same.
            unsafe { libc::madvise(mapping.as_ptr().cast_mut().cast(), mapping.len(), libc::MADV_DONTNEED) };
        }
    }
}

/// The `length` bytes at `address`, if they lie in the mapping.
pub(super) fn within_class_image(address: usize, length: usize) -> Option<&'static [u8]> {
    (*MAPPING.get()?)?.get(address.checked_sub(CLASS_IMAGE)?..)?.get(..length)
}
