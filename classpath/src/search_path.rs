//! Folders and jars that the VM searches itself: `-Xbootclasspath/a` and `--patch-module`.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{BufReader, Read};
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};
use std::sync::{Mutex, OnceLock, PoisonError};

use zip::ZipArchive;

/// An ordered list of folders and jars, each opened when a search first reaches it.
/// As on HotSpot, an entry that is missing or damaged holds nothing.
#[derive(Debug, Default)]
pub struct SearchPath {
    entries: Vec<(PathBuf, OnceLock<Container>)>,
}

/// A file's contents, and the folder or jar that held it.
#[derive(Debug)]
pub struct Found<'a> {
    pub bytes: Vec<u8>,
    pub source: &'a Path,
}

#[derive(Debug)]
enum Container {
    Folder,
    Jar(Mutex<ZipArchive<BufReader<File>>>),
    Unreadable,
}

impl SearchPath {
    pub fn new(paths: Vec<PathBuf>) -> SearchPath {
        SearchPath { entries: paths.into_iter().map(|path| (path, OnceLock::new())).collect() }
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// The first file at a path such as `app/Main.class`. A path that leads outside finds nothing.
    pub fn find(&self, relative_path: &[u8]) -> Option<Found<'_>> {
        let relative_path = Path::new(OsStr::from_bytes(relative_path));
        if self.is_empty() || !relative_path.components().all(|part| matches!(part, Component::Normal(_))) {
            return None;
        }
        self.entries.iter().find_map(|(source, container)| {
            let bytes = match container.get_or_init(|| Container::open(source)) {
                Container::Folder => fs::read(source.join(relative_path)).ok()?,
                Container::Jar(jar) => {
                    read_entry(&mut jar.lock().unwrap_or_else(PoisonError::into_inner), relative_path)?
                }
                Container::Unreadable => return None,
            };
            Some(Found { bytes, source })
        })
    }
}

impl Container {
    fn open(path: &Path) -> Container {
        if path.is_dir() {
            return Container::Folder;
        }
        match File::open(path).map_err(Into::into).and_then(|file| ZipArchive::new(BufReader::new(file))) {
            Ok(jar) => Container::Jar(Mutex::new(jar)),
            Err(error) => {
                log::warn!("cannot open {}: {error}", path.display());
                Container::Unreadable
            }
        }
    }
}

fn read_entry(jar: &mut ZipArchive<BufReader<File>>, name: &Path) -> Option<Vec<u8>> {
    let entry = jar.by_name(name.to_str()?).ok()?;
    let (size, mut bytes) = (entry.size().min(i32::MAX as u64), Vec::new());
    entry.take(size).read_to_end(&mut bytes).ok()?;
    Some(bytes)
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use zip::write::{SimpleFileOptions, ZipWriter};

    use super::*;

    #[test]
    fn searches_in_order_past_missing_and_damaged_entries() {
        let root = tempfile::tempdir().unwrap();
        let paths = ["absent", "damaged.jar", "folder", "lib.jar"].map(|name| root.path().join(name));
        fs::write(&paths[1], "PK\x03\x04 and no more").unwrap();
        fs::create_dir_all(paths[2].join("p")).unwrap();
        fs::write(paths[2].join("p/Both.class"), "folder").unwrap();
        let mut jar = ZipWriter::new(File::create(&paths[3]).unwrap());
        for name in ["p/Both.class", "p/Größe.class"] {
            jar.start_file(name, SimpleFileOptions::default()).unwrap();
            jar.write_all(b"jar").unwrap();
        }
        jar.finish().unwrap();

        let search = SearchPath::new(paths.to_vec());
        let find = |name: &str| search.find(name.as_bytes()).map(|found| (found.bytes, found.source));
        assert_eq!(find("p/Both.class"), Some((b"folder".to_vec(), &*paths[2])));
        assert_eq!(find("p/Größe.class"), Some((b"jar".to_vec(), &*paths[3])));
        assert_eq!(find("p/Absent.class"), None);
        assert_eq!(find("../damaged.jar"), None);
    }
}
