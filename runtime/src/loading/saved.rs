//! What earlier runs of a program have derived from class files, each of which is known by its hash.
//!
//! Saving a record means reading the class's file again, to be sure that it has one. So a program's first
//! run only leaves an empty store, and the second fills it.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, OnceLock};

use foldhash::HashMap;
use rjvm_cache::{Blob, Folder, Key, Kind, Store};
use rjvm_options::Level;

use super::provenance::{Claim, Origin};
use crate::thread::lock;
use crate::{Class, Vm};

/// Work is counted in bytes of class files checked. Less than this takes less time than opening the store,
/// or than writing it.
const WORTH_OPENING: usize = 48 << 10;
const WORTH_SAVING: usize = 128 << 10;
/// Bounds what a server that keeps loading classes collects.
const MOST_NEW_BYTES: usize = 24 << 20;

/// What a record holds of a class.
#[derive(Clone, Copy)]
pub enum Derived {
    /// Nothing if only its format was checked, and otherwise what the verifier relied on.
    Checks,
    /// The interpreter's form of the method with this index.
    Translation(u16),
}

impl Derived {
    fn key(self, digest: u64) -> u64 {
        match self {
            Derived::Checks => digest,
            Derived::Translation(index) => {
                rjvm_cache::digest([digest, index.into()].map(u64::to_le_bytes).as_flattened()) as u64
            }
        }
    }
}

struct File {
    folder: &'static Folder,
    key: Key,
    store: Option<Store>,
}

/// The records of one class file, which has a claim unless it is the JDK's.
struct Records {
    claim: Option<Claim>,
    blobs: Vec<(u64, Blob)>,
}

#[derive(Default)]
pub(crate) struct SavedClasses {
    file: OnceLock<File>,
    /// What this run has had to do for want of a record.
    work: AtomicUsize,
    new: Mutex<HashMap<u64, Records>>,
    new_bytes: AtomicUsize,
}

fn has_file(class: &Class) -> bool {
    !class.is_hidden && matches!(class.provenance.origin, Origin::Jdk | Origin::Claimed(_))
}

impl Vm {
    fn class_store(&'static self) -> Option<&'static File> {
        let saved = &self.saved_classes;
        let is_due = self.options.train || saved.work.load(Relaxed) >= WORTH_OPENING;
        let folder = self.cache.get().filter(|_| is_due)?;
        Some(saved.file.get_or_init(|| self.open_class_store(folder)))
    }

    fn open_class_store(&'static self, folder: &'static Folder) -> File {
        let rules = folder.key().number(self.jdk.feature).number(self.options.enable_preview);
        let key = rules.bytes(self.options.program_name()).finish();
        let store = Store::open(folder, Kind::Classes, key);
        match &store {
            Ok(store) => self.log_cache(format_args!("using {} bytes of prepared classes", store.size())),
            Err(miss) => self.log_cache(format_args!("not using prepared classes: {miss}")),
        }
        self.at_exit(|thread| thread.in_native(|| thread.vm().save_classes()));
        File { folder, key, store: store.ok() }
    }

    pub(super) fn record_by_digest(&'static self, digest: u64, derived: Derived) -> Option<Vec<u8>> {
        self.class_store()?.store.as_ref()?.find(derived.key(digest))?.head()
    }

    pub fn saved_record(&'static self, class: &Class, derived: Derived) -> Option<Vec<u8>> {
        self.record_by_digest(class.provenance.digest, derived)
    }

    /// Whether [`Vm::add_record`] has a use for a record of this class.
    pub(crate) fn collects_records(&'static self, class: &Class) -> bool {
        let is_filling = |file: &File| file.store.is_some() || self.options.train;
        has_file(class)
            && self.saved_classes.new_bytes.load(Relaxed) < MOST_NEW_BYTES
            && self.class_store().is_some_and(is_filling)
    }

    /// Notes `work` that a record would have spared. Never a safepoint.
    pub fn add_record(
        &'static self,
        class: &Class,
        derived: Derived,
        work: usize,
        record: impl FnOnce() -> Vec<u8>,
    ) {
        let (saved, digest) = (&self.saved_classes, class.provenance.digest);
        if self.collects_records(class) {
            let blob = Blob { head: record(), tail: Vec::new() };
            saved.new_bytes.fetch_add(size_of::<Records>() + blob.head.len(), Relaxed);
            let none_yet = || Records {
                claim: class.claimed_source().map(|url| Claim::new(url, class)),
                blobs: Vec::new(),
            };
            lock(&saved.new).entry(digest).or_insert_with(none_yet).blobs.push((derived.key(digest), blob));
        }
        saved.work.fetch_add(if has_file(class) { work } else { 0 }, Relaxed);
    }

    fn save_classes(&'static self) {
        let is_worth = self.options.train || self.saved_classes.work.load(Relaxed) >= WORTH_SAVING;
        let Some(File { folder, key, store }) = self.class_store().filter(|_| is_worth) else { return };
        let mut new = std::mem::take(&mut *lock(&self.saved_classes.new));
        new.retain(|_, records| records.claim.as_ref().is_none_or(|claim| self.is_true(claim)));
        // Of two with one key, the later says more.
        let blobs: HashMap<_, _> =
            new.values().flat_map(|records| &records.blobs).map(|(key, blob)| (*key, blob)).collect();
        if !blobs.is_empty() || store.is_none() {
            let own = new.values().filter(|records| records.claim.is_some()).count();
            match Store::write(folder, Kind::Classes, *key, store.as_ref(), &blobs) {
                Ok(()) => self.log_cache(format_args!(
                    "saved {own} of the program's classes and {} of the JDK's",
                    new.len() - own
                )),
                Err(error) => self.log_cache(format_args!("cannot save prepared classes: {error}")),
            }
        }
    }

    fn log_cache(&self, message: std::fmt::Arguments) {
        self.log.write("cache", Level::Info, message);
    }
}
