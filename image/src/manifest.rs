//! The file of an image: the snapshot's memory, the manifest, the snapshot, and the manifest's length.

use std::ffi::OsString;

use anyhow::{Context, Result};
use rjvm_cache::{Entry, Folder, Key, Kind, digest};
use rjvm_runtime::Snapshot;
use serde::{Deserialize, Serialize};

const TAIL_SIZE: u64 = size_of::<Snapshot>() as u64 + 8;

/// Properties that the JDK copies as it boots, and that differ too often to key an image. The image has
/// placeholders for them.
pub const PLACEHOLDERS: [&str; 6] =
    ["user.dir", "os.version", "user.home", "user.name", "java.io.tmpdir", "java.library.path"];

#[derive(Serialize, Deserialize)]
pub struct Manifest {
    /// A hash of the memory.
    pub identity: u128,
    /// Sorted hashes of the names of the properties that may have been read.
    pub read_properties: Vec<u32>,
    /// What the VM gave the JDK.
    pub properties: Vec<(OsString, OsString)>,
    /// For each of [`PLACEHOLDERS`], the addresses of the slots that refer to its string.
    pub placeholder_slots: [Vec<usize>; PLACEHOLDERS.len()],
    pub natives: Vec<u8>,
}

pub struct Image {
    pub key: Key,
    pub entry: Entry,
    pub snapshot: Snapshot,
    pub manifest: Manifest,
    /// Whether this run had it built.
    pub is_new: bool,
}

pub fn property_hash(name: &[u8]) -> u32 {
    digest(name) as u32
}

impl Image {
    pub fn open(folder: &Folder, key: Key) -> Result<Image> {
        let entry = folder.open(Kind::Image, key)?;
        let tail_start = entry.length.saturating_sub(TAIL_SIZE);
        let tail = entry.read(tail_start, TAIL_SIZE)?;
        let (snapshot, length) = tail.split_last_chunk().context("it is too short")?;
        let length = u64::from_le_bytes(*length);
        let manifest = postcard::from_bytes(&entry.read(tail_start.saturating_sub(length), length)?)?;
        // SAFETY: these are that many bytes, and a snapshot is made of integers.
        let snapshot = unsafe { snapshot.as_ptr().cast::<Snapshot>().read_unaligned() };
        Ok(Image { key, entry, snapshot, manifest, is_new: false })
    }
}

/// The memory of the frozen VM in this process.
pub fn memory_of(snapshot: &Snapshot) -> Vec<&'static [u8]> {
    // SAFETY: the ranges are mapped, and a frozen VM no longer writes to them.
    snapshot
        .ranges()
        .map(|range| unsafe { std::slice::from_raw_parts(range.start as *const u8, range.len()) })
        .collect()
}

pub fn write(folder: &Folder, key: Key, snapshot: &Snapshot, manifest: &Manifest) -> Result<()> {
    let manifest = postcard::to_stdvec(manifest)?;
    let length = (manifest.len() as u64).to_le_bytes();
    // SAFETY: a snapshot is made of integers, without padding.
    let extent =
        unsafe { std::slice::from_raw_parts(std::ptr::from_ref(snapshot).cast(), size_of::<Snapshot>()) };
    let mut parts = memory_of(snapshot);
    parts.extend([&manifest, extent, &length]);
    Ok(folder.write(Kind::Image, key, &parts)?)
}
