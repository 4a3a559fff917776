//! What the heap asks of Linux.

use std::ops::Range;
use std::path::Path;
use std::time::Duration;
use std::{fs, io};

use crate::HeapError;
use crate::address_map::{PAGE_SIZE, RESERVATIONS};

/// Maps zeroed private memory at exactly `address`, never over an existing mapping.
pub fn map_fixed(address: usize, bytes: usize) -> Result<(), HeapError> {
    let protection = libc::PROT_READ | libc::PROT_WRITE;
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE | libc::MAP_FIXED_NOREPLACE;
    // SAFETY: MAP_FIXED_NOREPLACE leaves existing mappings alone.
    let mapped = unsafe { libc::mmap(address as *mut _, bytes, protection, flags, -1, 0) };
    if mapped as usize == address {
        return Ok(());
    }
    let source = if mapped == libc::MAP_FAILED {
        io::Error::last_os_error()
    } else {
        // SAFETY: a kernel older than the flag took the address as a hint; nothing uses that mapping.
        unsafe { libc::munmap(mapped, bytes) };
        io::ErrorKind::AddrInUse.into()
    };
    Err(HeapError::Reserve { address, bytes, source })
}

/// A fixed range that is mapped for as long as this value lives.
pub(crate) struct Reservation(Range<usize>);

impl Reservation {
    pub fn new(range: Range<usize>) -> Result<Self, HeapError> {
        map_fixed(range.start, range.len()).map(|()| Self(range))
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        // SAFETY: this value mapped the range, and the heap that used it is being dropped.
        unsafe { libc::munmap(self.0.start as *mut _, self.0.len()) };
    }
}

/// Gives the whole pages within `range` back to the system. They read as zero afterwards.
pub(crate) fn release(range: Range<usize>) {
    advise(range, libc::MADV_DONTNEED);
}

/// Asks for huge pages, which save faults and TLB misses where a range will be used densely.
pub(crate) fn prefer_huge_pages(range: Range<usize>) {
    advise(range, libc::MADV_HUGEPAGE);
}

/// Faults a range in with one call, which is cheaper than a fault for each page.
pub(crate) fn populate(range: Range<usize>) {
    advise(range, libc::MADV_POPULATE_WRITE);
}

fn advise(range: Range<usize>, advice: libc::c_int) {
    let (start, end) = (range.start.next_multiple_of(PAGE_SIZE), range.end & !(PAGE_SIZE - 1));
    if start < end {
        assert!(RESERVATIONS.iter().any(|reserved| reserved.start <= start && end <= reserved.end));
        // SAFETY: the range is the heap's, and at most its contents change.
        unsafe { libc::madvise(start as *mut _, end - start, advice) };
    }
}

/// The most address space that the process may have.
pub(crate) fn address_limit() -> usize {
    let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: libc::RLIM_INFINITY };
    // SAFETY: the call writes only to `limit`.
    unsafe { libc::getrlimit(libc::RLIMIT_AS, &mut limit) };
    limit.rlim_cur as usize
}

/// How long the calling thread has run, which does not count the time that other programs took from it.
pub(crate) fn thread_time() -> Duration {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the call writes only to `time`.
    unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut time) };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

pub(crate) fn physical_memory() -> usize {
    // SAFETY: `sysconf` has no preconditions.
    let pages = unsafe { libc::sysconf(libc::_SC_PHYS_PAGES) };
    usize::try_from(pages).map_or(usize::MAX, |pages| pages * PAGE_SIZE)
}

/// The memory that this process may use: the machine's, or less under a control group's limit.
pub(crate) fn available_memory() -> usize {
    let groups = fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    group_limit(&groups, Path::new("/sys/fs/cgroup")).unwrap_or(usize::MAX).min(physical_memory())
}

/// The lowest memory limit of the process's group and its ancestors, in either cgroup version.
fn group_limit(groups: &str, mount: &Path) -> Option<usize> {
    let version_1 = groups.lines().find_map(|line| line.split_once(":memory:"));
    let (root, group, file) = match version_1 {
        Some((_, group)) => (mount.join("memory"), group, "memory.limit_in_bytes"),
        None => (mount.to_owned(), groups.lines().find_map(|line| line.strip_prefix("0::"))?, "memory.max"),
    };
    let limit = |group: &Path| fs::read_to_string(root.join(group).join(file)).ok()?.trim().parse().ok();
    Path::new(group.trim_start_matches('/')).ancestors().filter_map(limit).min()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_lowest_limit_among_a_groups_ancestors_counts() {
        let mount = tempfile::tempdir().unwrap();
        let write = |file: &str, text: &str| {
            let path = mount.path().join(file);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        };
        write("a/b/memory.max", "max\n");
        write("a/memory.max", "5000\n");
        write("memory.max", "9000\n");
        write("memory/memory.limit_in_bytes", "700\n");
        assert_eq!(group_limit("0::/a/b\n", mount.path()), Some(5000));
        assert_eq!(group_limit("0::/\n", mount.path()), Some(9000));
        assert_eq!(group_limit("4:memory:/docker/1f\n0::/\n", mount.path()), Some(700));
        assert_eq!(group_limit("", mount.path()), None);
    }
}
