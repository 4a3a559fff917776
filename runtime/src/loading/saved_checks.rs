//! The format checks and verifications that earlier runs of a program have made.
//!
//! A class is known by the hash of its file. Its record is empty if only its format was checked, and
//! otherwise holds what the verifier relied on (see `linking/verify.rs`).
//!
//! Saving a record means reading the class's file again, to be sure that it has one. So a program's first
//! run only leaves an empty store, and the second fills it.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, OnceLock};

use foldhash::HashMap;
use rjvm_cache::{Blob, Folder, Key, Kind, Store};
use rjvm_options::Level;

use super::provenance::Claim;
use crate::thread::lock;
use crate::{Class, Vm};

/// Checking fewer bytes of class files takes less time than opening the store, or than writing it.
const WORTH_OPENING: usize = 48 << 10;
const WORTH_SAVING: usize = 128 << 10;
/// Bounds what a server that keeps loading classes collects.
const MOST_NEW_CLASSES: usize = 100_000;

struct File {
    folder: &'static Folder,
    key: Key,
    store: Option<Store>,
}

#[derive(Default)]
pub(crate) struct SavedChecks {
    file: OnceLock<File>,
    /// The bytes of class files that this run has had to check or verify.
    work: AtomicUsize,
    new: Mutex<HashMap<u64, (Claim, Blob)>>,
}

impl Vm {
    fn checks_file(&'static self) -> Option<&'static File> {
        let checks = &self.saved_checks;
        let is_due = self.options.train || checks.work.load(Relaxed) >= WORTH_OPENING;
        let folder = self.cache.get().filter(|_| is_due)?;
        Some(checks.file.get_or_init(|| self.open_checks(folder)))
    }

    fn open_checks(&'static self, folder: &'static Folder) -> File {
        let rules = folder.key().number(self.jdk.feature).number(self.options.enable_preview);
        let key = rules.bytes(self.options.program_name()).finish();
        let store = Store::open(folder, Kind::Checks, key);
        match &store {
            Ok(store) => {
                self.log_checks(format_args!("using {} bytes of verification results", store.size()))
            }
            Err(miss) => self.log_checks(format_args!("not using verification results: {miss}")),
        }
        self.at_exit(|thread| thread.in_native(|| thread.vm().save_checks()));
        File { folder, key, store: store.ok() }
    }

    /// The record of the class file with this hash, if it has passed its format checks before.
    pub(crate) fn saved_check(&'static self, digest: u64) -> Option<Vec<u8>> {
        self.checks_file()?.store.as_ref()?.find(digest)?.head()
    }

    /// Whether [`Vm::note_check`] has a use for a record of this class.
    pub(crate) fn collects_check(&'static self, class: &Class) -> bool {
        let is_filling = |file: &File| file.store.is_some() || self.options.train;
        class.claimed_source().is_some() && self.checks_file().is_some_and(is_filling)
    }

    /// A class has passed a check, of about `bytes` bytes, that no record could spare.
    pub(crate) fn note_check(&'static self, class: &Class, bytes: usize, record: Vec<u8>) {
        let Some(url) = class.claimed_source() else { return };
        self.saved_checks.work.fetch_add(bytes, Relaxed);
        if self.collects_check(class) {
            let (mut new, blob) = (lock(&self.saved_checks.new), Blob { head: record, tail: Vec::new() });
            if new.len() < MOST_NEW_CLASSES {
                new.insert(class.provenance.digest, (Claim::new(url, class), blob));
            }
        }
    }

    fn save_checks(&'static self) {
        let Some(File { folder, key, store }) = self.checks_file() else { return };
        let new = std::mem::take(&mut *lock(&self.saved_checks.new));
        let is_worth = self.options.train || self.saved_checks.work.load(Relaxed) >= WORTH_SAVING;
        let true_claims = new.iter().filter(|(_, (claim, _))| is_worth && self.is_true(claim));
        let records: HashMap<_, _> = true_claims.map(|(&digest, (_, blob))| (digest, blob)).collect();
        if !records.is_empty() || is_worth && store.is_none() {
            match Store::write(folder, Kind::Checks, *key, store.as_ref(), &records) {
                Ok(()) => self.log_checks(format_args!("saved {} verification results", records.len())),
                Err(error) => self.log_checks(format_args!("cannot save verification results: {error}")),
            }
        }
    }

    fn log_checks(&self, message: std::fmt::Arguments) {
        self.log.write("cache", Level::Info, message);
    }
}
