//! Fuzz targets: each feeds any bytes to one parser, which must neither panic, hang nor run away.
//!
//! `tests/seeded.rs` runs each on a fixed set of mutants, and `scripts/fuzz` under libFuzzer.

#![forbid(unsafe_code)]

mod cache;
mod class;
mod hprof;
mod jimage;
mod mutation;
mod options;

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::Path;

pub use mutation::mutant;
use tempfile::NamedTempFile;

pub struct Target {
    pub name: &'static str,
    /// Valid inputs, to start from.
    pub seeds: fn() -> Vec<Vec<u8>>,
    /// Says whether the input was accepted.
    pub run: fn(&[u8]) -> bool,
}

pub const TARGETS: &[Target] = &[
    Target { name: "class", seeds: class::seeds, run: class::run },
    Target { name: "cache", seeds: cache::seeds, run: cache::run },
    Target { name: "hprof", seeds: hprof::seeds, run: hprof::run },
    Target { name: "jimage", seeds: jimage::seeds, run: jimage::run },
    Target { name: "options", seeds: options::seeds, run: options::run },
];

/// Truncating a file to nothing would make some file systems flush it.
fn overwrite(file: &File, contents: &[u8]) {
    file.write_all_at(contents, 0).unwrap();
    file.set_len(contents.len() as u64).unwrap();
}

/// For the parsers that take a path.
fn with_file<T>(contents: &[u8], body: impl FnOnce(&Path) -> T) -> T {
    thread_local!(static FILE: NamedTempFile = NamedTempFile::new().unwrap());
    FILE.with(|file| {
        overwrite(file.as_file(), contents);
        body(file.path())
    })
}
