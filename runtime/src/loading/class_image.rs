//! The mapping of `lib/modules` that the JDK's own loaders read, and that classes may point into.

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
}

/// The `length` bytes at `address`, if they lie in the mapping and so need no copy.
pub fn within_class_image(address: usize, length: usize) -> Option<&'static [u8]> {
    (*MAPPING.get()?)?.get(address.checked_sub(ADDRESS)?..)?.get(..length)
}
