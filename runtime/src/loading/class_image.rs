//! The mapping of `lib/modules` that the JDK's own loaders read.

use std::fs::File;
use std::os::fd::AsRawFd;
use std::sync::OnceLock;

use crate::Vm;

/// Fixed, since the boot image points into it. It lies above all that the heap maps.
const ADDRESS: usize = 64 << 30;

static MAPPING: OnceLock<Option<&'static [u8]>> = OnceLock::new();

impl Vm {
    /// The whole file, which is mapped on the first call.
    pub fn mapped_class_image(&self) -> Option<&'static [u8]> {
        *MAPPING.get_or_init(|| {
            let file = File::open(self.jdk.lib_dir().join("modules")).ok()?;
            let (start, size) = (ADDRESS as *mut libc::c_void, file.metadata().ok()?.len() as usize);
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
        let offset = address.checked_sub(ADDRESS)?;
        (*MAPPING.get()?)?.get(offset..)?.get(..length)?;
        self.runtime_image().ok()?.read_at(offset, length).ok()
    }
}
