//! The folder's promises, without a VM.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::{FileExt, PermissionsExt};
use std::path::PathBuf;
use std::time::{Duration, UNIX_EPOCH};

use rjvm_cache::{Folder, Key, Kind, Miss, Unusable, Usage};

fn folder(limit: u64) -> (tempfile::TempDir, Folder) {
    let parent = tempfile::tempdir().unwrap();
    let folder = Folder::at(parent.path().join("made/on demand"), limit).unwrap();
    (parent, folder)
}

fn path(folder: &Folder, key: u128) -> PathBuf {
    folder.path().join(format!("{}.code", Key(key)))
}

#[test]
fn entries_come_back_and_are_private() {
    let (_parent, folder) = folder(1 << 20);
    assert!(matches!(folder.read(Kind::Code, Key(1)), Err(Miss::Absent)));
    folder.write(Kind::Code, Key(1), &[b"one ", b"entry"]).unwrap();
    assert_eq!(folder.read(Kind::Code, Key(1)).unwrap(), b"one entry");
    assert_eq!(folder.usage(Kind::Code).unwrap(), Usage { entries: 1, bytes: 4096 });
    let mode = |path: &std::path::Path| path.metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!((mode(folder.path()), mode(&path(&folder, 1))), (0o700, 0o600));
    fs::rename(path(&folder, 1), path(&folder, 2)).unwrap();
    assert!(matches!(folder.read(Kind::Code, Key(2)), Err(Miss::Damaged)));
}

/// `RJVM_FUZZ_SECONDS` makes a long run of it.
#[test]
fn any_damage_is_a_miss_even_with_size_and_time_kept() {
    let (_parent, folder) = folder(8 << 20);
    let mut random = fastrand::Rng::with_seed(5);
    let seconds = std::env::var("RJVM_FUZZ_SECONDS").map_or(0, |seconds| seconds.parse().unwrap());
    let started = std::time::Instant::now();
    for _ in (0..).take_while(|&round| round < 200 || started.elapsed().as_secs() < seconds) {
        let longest = 1 << random.u32(..20);
        let mut payload = vec![0; random.usize(..=longest)];
        random.fill(&mut payload);
        folder.write(Kind::Code, Key(1), &[&payload]).unwrap();
        assert_eq!(folder.read(Kind::Code, Key(1)).unwrap(), payload);

        let file = File::options().read(true).write(true).open(path(&folder, 1)).unwrap();
        let before = file.metadata().unwrap();
        let (at, mut byte) = (random.u64(..before.len()), [0]);
        file.read_exact_at(&mut byte, at).unwrap();
        match random.bool() {
            true => file.set_len(at).unwrap(),
            false => file.write_all_at(&[byte[0] ^ random.u8(1..)], at).unwrap(),
        }
        file.set_modified(before.modified().unwrap()).unwrap();
        assert!(matches!(folder.read(Kind::Code, Key(1)), Err(Miss::Damaged)));
    }
}

#[test]
fn a_seal_does_not_outlast_a_write() {
    let (_parent, folder) = folder(8 << 20);
    folder.write(Kind::Code, Key(1), &[&vec![7; 1 << 20]]).unwrap();
    while !path(&folder, 1).with_extension("code.seal").exists() {
        folder.open(Kind::Code, Key(1)).unwrap();
    }
    let file = File::options().write(true).open(path(&folder, 1)).unwrap();
    let modified = file.metadata().unwrap().modified().unwrap();
    file.write_all_at(&[8], 500_000).unwrap();
    file.set_modified(modified).unwrap();
    assert!(matches!(folder.open(Kind::Code, Key(1)), Err(Miss::Damaged)));
}

#[test]
fn the_least_recently_used_entry_goes_first_and_foreign_files_stay() {
    let (_parent, folder) = folder(3 * 4096);
    fs::write(folder.path().join("notes.code"), "mine").unwrap();
    for key in 1..=3 {
        folder.write(Kind::Code, Key(key), &[b"x"]).unwrap();
        File::open(path(&folder, key))
            .unwrap()
            .set_modified(UNIX_EPOCH + Duration::from_secs(key as u64))
            .unwrap();
    }
    folder.read(Kind::Code, Key(1)).unwrap();
    folder.write(Kind::Code, Key(4), &[b"x"]).unwrap();
    assert_eq!([1, 2, 3, 4].map(|key| path(&folder, key).exists()), [true, false, true, true]);
    folder.clear().unwrap();
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
}

#[test]
fn what_others_can_write_is_not_trusted() {
    let (_parent, folder) = folder(1 << 20);
    folder.write(Kind::Code, Key(1), &[b"x"]).unwrap();
    fs::set_permissions(path(&folder, 1), Permissions::from_mode(0o666)).unwrap();
    assert!(matches!(folder.read(Kind::Code, Key(1)), Err(Miss::Untrusted)));
    fs::set_permissions(folder.path(), Permissions::from_mode(0o770)).unwrap();
    assert!(matches!(Folder::at(folder.path().to_owned(), 1), Err(Unusable::Untrusted(_))));
}

#[test]
fn only_one_process_holds_a_claim() {
    let (_parent, folder) = folder(1 << 20);
    let claim = folder.claim(Kind::Image).unwrap();
    assert!(folder.claim(Kind::Image).is_err());
    drop(claim);
    assert!(folder.claim(Kind::Image).is_ok());
}
