//! `dir/*` in a class path.

use std::borrow::Cow;
use std::os::unix::ffi::OsStrExt;

use crate::words;

/// Replaces each wildcard with the folder's jars, in the folder's own order as `java` does.
/// A wildcard that matches nothing stays.
pub fn expand_wildcards(class_path: &[u8]) -> Cow<'_, [u8]> {
    if !class_path.contains(&b'*') {
        return class_path.into();
    }
    let entries = class_path.split(|&byte| byte == b':');
    let expanded: Vec<_> =
        entries.flat_map(|entry| jars(entry).unwrap_or_else(|| vec![entry.to_vec()])).collect();
    expanded.join(&b':').into()
}

fn jars(entry: &[u8]) -> Option<Vec<Vec<u8>>> {
    let folder = entry.strip_suffix(b"*").filter(|folder| folder.is_empty() || folder.ends_with(b"/"))?;
    if words::path(entry).exists() {
        return None;
    }
    let files = std::fs::read_dir(words::path(&[folder, b"."].concat())).ok()?.flatten();
    let jars: Vec<_> = files
        .map(|file| file.file_name())
        .filter(|name| [b".jar", b".JAR"].iter().any(|extension| name.as_bytes().ends_with(*extension)))
        .filter(|name| !name.as_bytes().contains(&b':'))
        .map(|name| [folder, name.as_bytes()].concat())
        .collect();
    (!jars.is_empty()).then_some(jars)
}
