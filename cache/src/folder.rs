//! Finding the folder, and deciding whether to trust it.

use std::env;
use std::fs::{DirBuilder, File};
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use rustix::fs::{Mode, OFlags, Stat};

use crate::{Key, KeyBuilder, Kind};

const DEFAULT_LIMIT: u64 = 512 << 20;

/// Why there is no cache.
#[derive(Debug, thiserror::Error)]
pub enum Unusable {
    #[error("none of RJVM_CACHE_DIR, XDG_CACHE_HOME and HOME names a folder")]
    Nowhere,
    #[error("cannot open or create {}: {source}", path.display())]
    Unreachable { path: PathBuf, source: io::Error },
    #[error("other users can write to {}", .0.display())]
    Untrusted(PathBuf),
    #[error("this executable was linked without a build id")]
    NoBuildId,
}

/// An open cache folder. Entries are reached through its descriptor, so the folder that was checked
/// is the one that is used.
#[derive(Debug)]
pub struct Folder {
    path: PathBuf,
    pub(crate) descriptor: OwnedFd,
    pub(crate) limit: u64,
    user: u32,
    build_id: &'static [u8],
}

impl Folder {
    /// Opens `RJVM_CACHE_DIR`, else the user's cache folder. `RJVM_CACHE_LIMIT` is its size in MiB.
    pub fn of_user() -> Result<Folder, Unusable> {
        let variable = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let below = |name, rest| variable(name).filter(|path| path.is_absolute()).map(|path| path.join(rest));
        let path = variable("RJVM_CACHE_DIR")
            .or_else(|| below("XDG_CACHE_HOME", "rjvm"))
            .or_else(|| below("HOME", ".cache/rjvm"));
        let limit = env::var("RJVM_CACHE_LIMIT").ok().and_then(|limit| limit.parse::<u64>().ok());
        Folder::at(
            path.ok_or(Unusable::Nowhere)?,
            limit.map_or(DEFAULT_LIMIT, |mib| mib.saturating_mul(1 << 20)),
        )
    }

    /// Opens a folder, which is created if it is absent, and is kept below `limit` bytes.
    pub fn at(path: PathBuf, limit: u64) -> Result<Folder, Unusable> {
        let build_id = buildid::build_id().ok_or(Unusable::NoBuildId)?;
        let (descriptor, status) = match open_or_create(&path) {
            Ok(opened) => opened,
            Err(source) => return Err(Unusable::Unreachable { path, source }),
        };
        let folder = Folder { path, descriptor, limit, user: rustix::process::geteuid().as_raw(), build_id };
        if folder.trusts(&status) { Ok(folder) } else { Err(Unusable::Untrusted(folder.path)) }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn limit(&self) -> u64 {
        self.limit
    }

    /// Starts a key, which already depends on this build of rjvm.
    pub fn key(&self) -> KeyBuilder {
        KeyBuilder(Vec::with_capacity(1024)).bytes(self.build_id)
    }

    /// The right to make an entry that is costly to make, until the file is dropped or the process ends.
    /// It fails at once if another process has it, or if the folder cannot be written to.
    pub fn claim(&self, kind: Kind) -> io::Result<File> {
        let file = self.create(&format!("{}.lock", kind.extension()), OFlags::empty())?;
        file.try_lock()?;
        Ok(file)
    }

    /// Root is trusted as an owner, since it fills the caches of container images.
    pub(crate) fn trusts(&self, status: &Stat) -> bool {
        [self.user, 0].contains(&status.st_uid) && status.st_mode & 0o022 == 0
    }

    pub(crate) fn name(kind: Kind, key: Key) -> String {
        format!("{key}.{}", kind.extension())
    }

    pub(crate) fn open_file(&self, name: &str) -> io::Result<File> {
        // Without NONBLOCK, a pipe under that name would hang the run.
        let flags = OFlags::RDONLY | OFlags::CLOEXEC | OFlags::NONBLOCK;
        Ok(rustix::fs::openat(&self.descriptor, name, flags, Mode::empty())?.into())
    }

    pub(crate) fn create(&self, name: &str, flags: OFlags) -> io::Result<File> {
        let flags =
            flags | OFlags::RDWR | OFlags::CREATE | OFlags::CLOEXEC | OFlags::NOFOLLOW | OFlags::NONBLOCK;
        Ok(rustix::fs::openat(&self.descriptor, name, flags, Mode::RUSR | Mode::WUSR)?.into())
    }
}

fn open_or_create(path: &Path) -> io::Result<(OwnedFd, Stat)> {
    let open = || rustix::fs::open(path, OFlags::RDONLY | OFlags::DIRECTORY | OFlags::CLOEXEC, Mode::empty());
    let descriptor = open().or_else(|_| {
        DirBuilder::new().recursive(true).mode(0o700).create(path)?;
        open().map_err(io::Error::from)
    })?;
    let status = rustix::fs::fstat(&descriptor)?;
    Ok((descriptor, status))
}
