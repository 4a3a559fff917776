//! Cache files. Their contents are trusted once read, so nothing but what was written may come back.

use std::fs;
use std::path::PathBuf;

use rjvm_cache::{Folder, Key, Kind};
use tempfile::TempDir;

const PAYLOAD: &[u8] = b"what some run has derived from a program's class files";
const KEY: Key = Key(7);

struct Cache {
    folder: Folder,
    entry: PathBuf,
    _place: TempDir,
}

impl Cache {
    fn new() -> Cache {
        let place = tempfile::tempdir().unwrap();
        let folder = Folder::at(place.path().join("cache"), u64::MAX).unwrap();
        folder.write(Kind::Code, KEY, &[PAYLOAD]).unwrap();
        Cache { entry: folder.path().join(format!("{KEY}.code")), folder, _place: place }
    }
}

pub fn seeds() -> Vec<Vec<u8>> {
    vec![fs::read(&Cache::new().entry).unwrap()]
}

pub fn run(bytes: &[u8]) -> bool {
    thread_local!(static CACHE: Cache = Cache::new());
    CACHE.with(|cache| {
        crate::overwrite(&fs::File::options().write(true).open(&cache.entry).unwrap(), bytes);
        cache.folder.read(Kind::Code, KEY).inspect(|payload| assert_eq!(payload, PAYLOAD)).is_ok()
    })
}
