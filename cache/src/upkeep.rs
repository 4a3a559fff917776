//! Measuring, bounding and emptying the folder. Files that the cache did not name are left alone.

use std::collections::BTreeMap;
use std::io;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use rustix::fs::{AtFlags, Dir};

use crate::{Folder, Kind};

/// A partial file that is older than this was left by a process that was killed.
const LONGEST_WRITE: Duration = Duration::from_secs(60);
const KEY_DIGITS: usize = 32;

/// How much of one kind there is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    pub entries: usize,
    pub bytes: u64,
}

/// An entry with its seal, or a partial file.
#[derive(Default)]
struct Stored {
    files: Vec<String>,
    bytes: u64,
    last_use: Duration,
}

impl Folder {
    pub fn usage(&self, kind: Kind) -> io::Result<Usage> {
        let all = self.list()?.into_iter().filter(|(name, _)| name.ends_with(kind.extension()));
        Ok(all.fold(Usage::default(), |sum, (_, stored)| Usage {
            entries: sum.entries + 1,
            bytes: sum.bytes + stored.bytes,
        }))
    }

    /// Whether an entry of that size fits the limit and the disk.
    pub fn has_room(&self, bytes: u64) -> bool {
        let disk = rustix::fs::fstatvfs(&self.descriptor);
        bytes <= self.limit && disk.is_ok_and(|disk| disk.f_bavail.saturating_mul(disk.f_frsize) >= bytes)
    }

    /// Removes every entry. Running programs keep what they have mapped.
    pub fn clear(&self) -> io::Result<()> {
        self.list()?.values().try_for_each(|stored| self.remove(stored))
    }

    /// Removes abandoned files, and the least recently used entries until the rest fits the limit.
    pub(crate) fn evict(&self, newest: &str) -> io::Result<()> {
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
        let mut all: Vec<_> = self.list()?.into_iter().collect();
        all.sort_by_key(|(_, stored)| stored.last_use);
        let mut total: u64 = all.iter().map(|(_, stored)| stored.bytes).sum();
        for (name, stored) in &all {
            let goes = match name.ends_with(".partial") {
                true => stored.last_use + LONGEST_WRITE < now,
                false => total > self.limit && name != newest,
            };
            if goes {
                self.remove(stored)?;
                total -= stored.bytes;
            }
        }
        Ok(())
    }

    fn list(&self) -> io::Result<BTreeMap<String, Stored>> {
        let mut all = BTreeMap::<String, Stored>::new();
        for file in Dir::read_from(&self.descriptor)? {
            let file = file?;
            let Ok(file_name) = file.file_name().to_str() else { continue };
            let name = file_name.strip_suffix(".seal").unwrap_or(file_name);
            if is_ours(name)
                && let Ok(status) = rustix::fs::statat(&self.descriptor, file_name, AtFlags::SYMLINK_NOFOLLOW)
            {
                let stored = all.entry(name.to_owned()).or_default();
                stored.files.push(file_name.to_owned());
                stored.bytes += (status.st_size as u64).next_multiple_of(4096);
                stored.last_use = stored
                    .last_use
                    .max(Duration::new(status.st_mtime.max(0) as u64, status.st_mtime_nsec as u32));
            }
        }
        Ok(all)
    }

    fn remove(&self, stored: &Stored) -> io::Result<()> {
        stored.files.iter().try_for_each(|name| {
            match rustix::fs::unlinkat(&self.descriptor, name, AtFlags::empty()) {
                Ok(()) | Err(rustix::io::Errno::NOENT) => Ok(()),
                Err(error) => Err(error.into()),
            }
        })
    }
}

fn is_ours(name: &str) -> bool {
    name.split_once('.').is_some_and(|(key, extension)| {
        key.len() == KEY_DIGITS
            && key.bytes().all(|digit| digit.is_ascii_hexdigit())
            && (extension == "partial" || Kind::ALL.iter().any(|kind| kind.extension() == extension))
    })
}
