//! Compiled code and profiles that outlive a run.
//!
//! A program has a file of its own, and shares another with all programs on the same JDK. Neither is opened
//! until a run has lasted a while, so that short programs pay nothing.

mod classes;
mod install;
mod symbols;

use std::os::unix::ffi::OsStrExt;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, OnceLock};
use std::time::Duration;

use foldhash::{HashMap, HashSet};
use rjvm_cache::{Blob, Folder, Key, Kind, Miss, Store};
use rjvm_options::Level;
use rjvm_runtime::thread::lock;
use rjvm_runtime::{Class, Method, Thread, Vm};

use self::classes::Bindings;
pub use self::classes::{ClassKey, Unmet, is_in_image};
pub use self::install::{Unfinished, advance};
use crate::code::{Artifact, Registry};
use crate::ir::Meta;
use crate::parse::Unit;
use crate::world::World;

/// A file is written if the compiling that it spares takes this long, and as long again for each such share
/// of what it has already.
const WORTH_SAVING: Duration = Duration::from_millis(4);
const BYTES_PER_SHARE: u64 = 2 << 20;
/// The shared file is rewritten only for so much new code.
const WORTH_SHARING: usize = 60;
/// What a run collects to save.
const MOST_NEW_BYTES: usize = 64 << 20;

pub type Found = rjvm_cache::Found<'static>;

struct File {
    key: Key,
    store: Option<Store>,
}

struct Files {
    folder: &'static Folder,
    program: File,
    shared: File,
}

/// What this run has to add.
#[derive(Default)]
struct Harvest {
    /// Each with whether it names only the JDK's core.
    blobs: HashMap<u64, (Blob, bool)>,
    bytes: usize,
    spares: Duration,
}

#[derive(Default)]
pub struct Saved {
    files: OnceLock<Option<Files>>,
    bindings: Mutex<Option<Bindings>>,
    harvest: Mutex<Harvest>,
    has_stopped: AtomicBool,
}

fn log(message: std::fmt::Arguments) {
    crate::jit().vm.log.write("cache", Level::Info, message);
}

impl Files {
    fn open(vm: &'static Vm) -> Option<Self> {
        let folder = vm.cache.get().filter(|_| !vm.options.jit_stress)?;
        let mut key =
            folder.key().number(vm.image_key.get().map_or(0, |key| key.0)).number(vm.options.finalization);
        key = crate::lower::features().into_iter().fold(key, |key, feature| key.bytes(feature));
        // Access checks are not made again, so the options that bear on them must be the same.
        for (name, value) in
            vm.options.properties.iter().filter(|(name, _)| name.as_bytes().starts_with(b"jdk.module.add"))
        {
            key = key.bytes(name.as_bytes()).bytes(value.as_bytes());
        }
        let open = |key: Key, whose: &str| {
            let store = Store::open(folder, Kind::Code, key);
            match &store {
                Ok(store) => log(format_args!("using {} bytes of {whose} compiled code", store.size())),
                Err(Miss::Absent) => {}
                Err(miss) => log(format_args!("not using {whose} compiled code: {miss}")),
            }
            File { key, store: store.ok() }
        };
        let program = open(key.clone().bytes(vm.options.program_name()).finish(), "the program's");
        Some(Self { folder, program, shared: open(key.finish(), "the JDK's") })
    }
}

/// `part` tells a method's blobs apart.
fn key_of(method: &Method, part: u32) -> u64 {
    let class = method.class();
    let identity = if is_in_image(class) { class.address().into() } else { class.fingerprint() };
    rjvm_cache::digest(
        [identity, u64::from(method.index) << 32 | u64::from(part)].map(u64::to_le_bytes).as_flattened(),
    ) as u64
}

fn code_key(unit: Unit) -> u64 {
    key_of(&unit.method, unit.entry_loop.unwrap_or(u32::MAX))
}

fn profile_key(method: &Method) -> u64 {
    key_of(method, u32::MAX - 1)
}

impl Saved {
    fn files(&'static self) -> Option<&'static Files> {
        let vm = crate::jit().vm;
        let is_due = self.files.get().is_some() || vm.options.train || crate::jit().is_due();
        is_due.then(|| self.files.get_or_init(|| Files::open(vm)).as_ref()).flatten()
    }

    /// Whether this program has run before, and so will probably run again.
    pub fn knows_program(&'static self) -> bool {
        self.files().is_some_and(|files| files.program.store.is_some())
    }

    fn find(&'static self, key: impl FnOnce() -> u64, in_shared: bool) -> Option<Found> {
        let files = self.files().filter(|_| !self.has_stopped.load(Relaxed))?;
        let mut stores = [files.program.store.as_ref(), files.shared.store.as_ref().filter(|_| in_shared)]
            .into_iter()
            .flatten()
            .peekable();
        let key = stores.peek().map(|_| key())?;
        stores.find_map(|store| store.find(key))
    }

    /// The caller is in the VM.
    fn with_bindings<T>(&self, body: impl FnOnce(&mut Bindings) -> T) -> T {
        body(lock(&self.bindings).get_or_insert_with(Bindings::of_loaded_classes))
    }

    fn stop_installing(&self) {
        self.has_stopped.store(true, Relaxed);
    }

    /// Installs a unit's code if it has some. Code that other programs left
    /// is tried only for a unit that `is_warm`. It may reach a safepoint.
    pub fn restore(&'static self, thread: &Thread, unit: Unit, is_warm: bool) -> Result<(), Unmet> {
        let found = self.find(|| code_key(unit), is_warm).ok_or(Unmet::Ever)?;
        let outcome = thread.scope(|| install::install(thread, unit, found));
        if let Err(unmet) = outcome {
            crate::report::log(Level::Debug, format_args!("saved code of {unit} does not hold: {unmet:?}"));
        }
        outcome.inspect_err(|&unmet| _ = (unmet == Unmet::Ever).then(|| found.discard()))
    }

    pub fn profile(&'static self, method: &Method) -> Option<Vec<u8>> {
        self.find(|| profile_key(method), true)?.head()
    }

    pub fn class_named(&self, key: ClassKey) -> Option<&'static Class> {
        self.with_bindings(|bindings| bindings.class(key)).ok()
    }

    pub fn class_defined(&self, registry: &mut Registry, class: &'static Class) {
        install::class_defined(registry, &self.bindings, class);
    }

    pub fn unload(&self, dead: &HashSet<Meta<Class>>) {
        lock(&self.bindings).iter_mut().for_each(|bindings| bindings.unload(dead));
    }

    /// Whether anything is collected to be saved.
    pub fn collects(&'static self) -> bool {
        self.files().is_some() && lock(&self.harvest).bytes < MOST_NEW_BYTES
    }

    /// Notes a compilation that took `time`, with the profiles that it used. It may read the classes' files.
    pub fn add(
        &'static self,
        world: &World,
        (unit, attempt): (Unit, u32),
        artifact: &Artifact,
        profiles: Vec<(&'static Method, Vec<u8>)>,
        time: Duration,
    ) {
        let is_core = |class: &Class| {
            class.loader.is_bootstrap() && class.module().name.is_some_and(|name| name.is("java.base"))
        };
        let Some(code) = install::encode(world, artifact, attempt) else {
            return crate::report::log(Level::Debug, format_args!("the code of {unit} cannot be saved"));
        };
        let is_shared = world.classes().all(is_core);
        let profiles =
            profiles.into_iter().map(|(method, head)| (profile_key(method), Blob { head, tail: Vec::new() }));
        let mut harvest = lock(&self.harvest);
        for (key, blob) in profiles.chain([(code_key(unit), code)]) {
            let size = |blob: &Blob| blob.head.len() + blob.tail.len();
            harvest.bytes += size(&blob);
            let was_shared = harvest.blobs.remove(&key).is_some_and(|(old, was_shared)| {
                harvest.bytes -= size(&old);
                was_shared && old.tail.is_empty()
            });
            harvest.blobs.insert(key, (blob, is_shared || was_shared));
        }
        harvest.spares += time;
    }

    /// Writes the files, at the end of a run.
    pub fn save(&'static self) {
        let Some(Some(Files { folder, program, shared })) = self.files.get() else { return };
        let harvest = std::mem::take(&mut *lock(&self.harvest));
        let write = |file: &File, whose: &str, new: HashMap<u64, &Blob>| match Store::write(
            folder,
            Kind::Code,
            file.key,
            file.store.as_ref(),
            &new,
        ) {
            Ok(()) => log(format_args!("saved {} records of {whose} compiled code", new.len())),
            Err(error) => log(format_args!("cannot save {whose} compiled code: {error}")),
        };
        let shares = 1 + program.store.as_ref().map_or(0, Store::size) / BYTES_PER_SHARE;
        if harvest.spares >= WORTH_SAVING * shares as u32
            || crate::jit().vm.options.train && harvest.bytes != 0
        {
            write(
                program,
                "the program's",
                harvest.blobs.iter().map(|(&key, (blob, _))| (key, blob)).collect(),
            );
        }
        let core: HashMap<_, _> = harvest
            .blobs
            .iter()
            .filter(|(_, (_, is_shared))| *is_shared)
            .map(|(&key, (blob, _))| (key, blob))
            .collect();
        if core.values().filter(|blob| !blob.tail.is_empty()).count() >= WORTH_SHARING {
            write(shared, "the JDK's", core);
        }
    }
}
