//! `--cache-info` and `--cache-clear`.

use anyhow::{Context, Result};
use rjvm_cache::{Folder, Kind};

const KINDS: [(Kind, &str); 3] =
    [(Kind::Image, "boot images"), (Kind::Code, "compiled code"), (Kind::Classes, "classes")];

pub fn info() -> Result<String> {
    let folder = open()?;
    let mib = |bytes: u64| bytes as f64 / f64::from(1 << 20);
    let mut text = format!(
        "{:14} {}\n{:14} {:.0} MiB\n",
        "folder",
        folder.path().display(),
        "limit",
        mib(folder.limit())
    );
    for (kind, name) in KINDS {
        let usage = folder.usage(kind).context("cannot list the cache")?;
        text += &format!("{name:14} {:.1} MiB in {} files\n", mib(usage.bytes), usage.entries);
    }
    Ok(text)
}

pub fn clear() -> Result<()> {
    open()?.clear().context("cannot clear the cache")
}

fn open() -> Result<Folder> {
    Folder::of_user().context("there is no usable cache")
}
