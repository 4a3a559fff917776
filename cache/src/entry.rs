//! Reading and writing entries.
//!
//! A file is its payload, so that it can be mapped, and then a checksum of key and payload. Checking a
//! large file takes longer than the rest of start-up. So a check that succeeds is noted in a *seal*,
//! which names the file's inode and change time: no write to the file can leave those as they were.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::FileExt;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use rustix::fs::{AtFlags, OFlags, Stat};
use twox_hash::XxHash3_128;

use crate::{Folder, Key, Kind, digest};

const CHECKSUM_SIZE: u64 = 16;
/// Small enough to stay in the processor's cache between being read and being hashed.
const PIECE_SIZE: usize = 64 << 10;
/// A smaller file is checked sooner than its seal is read.
const SMALLEST_SEALED: u64 = 256 << 10;
/// A smaller file is checked sooner than a second thread starts.
const SMALLEST_SHARED: u64 = 2 << 20;

/// Why an entry cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum Miss {
    #[error("it is not in the cache")]
    Absent,
    #[error("it is damaged")]
    Damaged,
    #[error("other users can write to it")]
    Untrusted,
    #[error("it cannot be read: {0}")]
    Unreadable(io::Error),
}

impl From<io::Error> for Miss {
    fn from(error: io::Error) -> Miss {
        if error.kind() == io::ErrorKind::NotFound { Miss::Absent } else { Miss::Unreadable(error) }
    }
}

/// An intact entry. Its payload is the first `length` bytes of `file`, and never changes.
#[derive(Debug)]
pub struct Entry {
    pub file: File,
    pub length: u64,
}

impl Entry {
    /// A part of the payload.
    pub fn read(&self, offset: u64, length: u64) -> io::Result<Vec<u8>> {
        if offset.saturating_add(length) > self.length {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        let mut bytes = vec![0; length as usize];
        self.file.read_exact_at(&mut bytes, offset)?;
        Ok(bytes)
    }

    fn is_intact(&self, key: Key) -> io::Result<bool> {
        let mut stored = [0; CHECKSUM_SIZE as usize];
        self.file.read_exact_at(&mut stored, self.length)?;
        Ok(stored == self.checksum(key)?)
    }

    /// The sum of the pieces' hashes, which two threads can share without regard to order.
    fn checksum(&self, key: Key) -> io::Result<[u8; CHECKSUM_SIZE as usize]> {
        let next = AtomicU64::new(0);
        let take_pieces = || {
            let (mut sum, mut buffer) = (0u128, vec![0; PIECE_SIZE.min(self.length as usize)]);
            loop {
                let offset = next.fetch_add(PIECE_SIZE as u64, Ordering::Relaxed);
                if offset >= self.length {
                    return io::Result::Ok(sum);
                }
                let piece = &mut buffer[..PIECE_SIZE.min((self.length - offset) as usize)];
                self.file.read_exact_at(piece, offset)?;
                sum = sum.wrapping_add(XxHash3_128::oneshot_with_seed(key.0 as u64 ^ offset, piece));
            }
        };
        std::thread::scope(|scope| {
            let helper = (self.length >= SMALLEST_SHARED)
                .then(|| std::thread::Builder::new().spawn_scoped(scope, take_pieces).ok());
            let own = take_pieces()?;
            let other = helper.flatten().and_then(|helper| helper.join().ok()).unwrap_or(Ok(0))?;
            Ok(key.0.wrapping_add(own).wrapping_add(other).to_le_bytes())
        })
    }
}

impl Folder {
    /// Opens an entry, to map it or to read parts of it. That counts as a use.
    pub fn open(&self, kind: Kind, key: Key) -> Result<Entry, Miss> {
        let name = Folder::name(kind, key);
        let file = self.open_file(&name)?;
        let status = rustix::fs::fstat(&file).map_err(io::Error::from)?;
        if !self.trusts(&status) {
            return Err(Miss::Untrusted);
        }
        let entry =
            Entry { file, length: (status.st_size as u64).checked_sub(CHECKSUM_SIZE).ok_or(Miss::Damaged)? };
        let is_large = entry.length >= SMALLEST_SEALED;
        let seal_name = format!("{name}.seal");
        if is_large && self.has_seal(&seal_name, &status) {
            return Ok(entry);
        }
        let may_seal = is_large && has_settled(&status);
        if !entry.is_intact(key)? {
            return Err(Miss::Damaged);
        }
        // A folder that is read-only serves as well, only without seals and eviction.
        if may_seal {
            _ = self
                .create(&seal_name, OFlags::empty())
                .and_then(|mut file| file.write_all(&seal_of(&status)));
        } else if !is_large {
            touch(&entry.file);
        }
        Ok(entry)
    }

    /// The whole payload of an entry.
    pub fn read(&self, kind: Kind, key: Key) -> Result<Vec<u8>, Miss> {
        let entry = self.open(kind, key)?;
        Ok(entry.read(0, entry.length)?)
    }

    /// Adds or replaces an entry whose payload is `parts` in a row, then evicts others if need be.
    pub fn write(&self, kind: Kind, key: Key, parts: &[&[u8]]) -> io::Result<()> {
        // The kernel caches a file in units as large as its writes, and a fault makes a whole unit resident.
        let mut pieces = parts.iter().flat_map(|part| part.chunks(PIECE_SIZE));
        let length = parts.iter().map(|part| part.len() as u64).sum();
        self.write_with(kind, key, length, |output| pieces.try_for_each(|piece| output.write_all(piece)))
    }

    /// As [`Folder::write`], for a payload of `length` bytes that `fill` writes bit by bit.
    pub fn write_with(
        &self,
        kind: Kind,
        key: Key,
        length: u64,
        fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> io::Result<()> {
        static WRITES: AtomicU32 = AtomicU32::new(0);
        if length > self.limit {
            return Err(io::Error::other("it is larger than the cache's limit"));
        }
        // Containers that share a folder may have equal process ids.
        let writer = format!(
            "{}:{:?}:{:?}",
            std::process::id(),
            WRITES.fetch_add(1, Ordering::Relaxed),
            SystemTime::now()
        );
        let (name, partial) =
            (Folder::name(kind, key), format!("{}.partial", Key(digest(writer.as_bytes()))));
        let written = write_payload(self.create(&partial, OFlags::EXCL)?, key, length, fill)
            .and_then(|()| Ok(rustix::fs::renameat(&self.descriptor, &partial, &self.descriptor, &name)?));
        if written.is_err() {
            _ = rustix::fs::unlinkat(&self.descriptor, &partial, AtFlags::empty());
        }
        written.and_then(|()| self.evict(&name))
    }

    fn has_seal(&self, name: &str, status: &Stat) -> bool {
        let Ok(file) = self.open_file(name) else { return false };
        let mut seal = [0; 16];
        let holds = file.read_exact_at(&mut seal, 0).is_ok() && seal == seal_of(status);
        touch(&file);
        holds
    }
}

/// There is no `fsync`: what a power cut leaves behind fails its checksum.
fn write_payload(
    file: File,
    key: Key,
    length: u64,
    fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    let mut output = BufWriter::with_capacity(PIECE_SIZE, file);
    fill(&mut output)?;
    let mut entry = Entry { file: output.into_inner()?, length };
    entry.file.write_all(&entry.checksum(key)?)
}

/// The time of boot is part of it, since a power cut may lose the data of a file that keeps its seal.
fn seal_of(status: &Stat) -> [u8; 16] {
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs() as i64;
    let boot_minute = (now - rustix::time::clock_gettime(rustix::time::ClockId::Boottime).tv_sec) / 60;
    let identity = [
        status.st_dev as i64,
        status.st_ino as i64,
        status.st_size,
        status.st_ctime,
        status.st_ctime_nsec as i64,
        boot_minute,
    ];
    digest(identity.map(i64::to_le_bytes).as_flattened()).to_le_bytes()
}

/// Whether a later write would get another change time, given how coarse the file system's clock is.
fn has_settled(status: &Stat) -> bool {
    let tick = if status.st_ctime_nsec == 0 { Duration::from_secs(2) } else { Duration::from_millis(20) };
    let changed = UNIX_EPOCH + Duration::new(status.st_ctime.max(0) as u64, status.st_ctime_nsec as u32);
    changed.elapsed().is_ok_and(|age| age > tick)
}

fn touch(file: &File) {
    _ = file.set_modified(SystemTime::now());
}
