//! The virtual machine, of which a process has one.

use std::sync::{Mutex, MutexGuard, OnceLock};
use std::time::{Instant, SystemTime};

use rjvm_cache::{Folder, Key};
use rjvm_classpath::{JImage, Jdk};
use rjvm_gc::{Heap, HeapError};
use rjvm_options::{Change, Flag, Flags, Log, OptionError, Options};

use crate::execution::Bindings;
use crate::exit::ExitHooks;
use crate::linking::Initializations;
use crate::loading::{BootClassPath, Constraints, SavedClasses, Sources};
use crate::memory::{Memory, create_heap};
use crate::metadata::MethodArea;
use crate::monitor::Monitors;
use crate::thread::{Threads, lock};
use crate::{Engine, Loader, NativeStack, Natives, Start, Thread, Watcher};

#[derive(Debug, thiserror::Error)]
pub enum BootError {
    #[error(transparent)]
    Heap(#[from] HeapError),
    #[error("{0}")]
    Setup(String),
    /// The boot threw; this is the exception with its trace.
    #[error("{0}")]
    Exception(String),
    /// The JDK has printed the cause itself.
    #[error("the module system could not be started")]
    ModuleSystem,
}

/// What belongs to this process. What a boot image can hold is in the heap and the [`MethodArea`].
pub struct Vm {
    pub options: Options,
    pub jdk: Jdk,
    pub log: Log,
    pub heap: Heap,
    pub area: &'static MethodArea,
    pub engine: &'static dyn Engine,
    pub natives: &'static dyn Natives,
    pub threads: Threads,
    pub monitors: Monitors,
    pub started: Instant,
    pub start_time: SystemTime,
    /// A copy of the flags, made when management first asks for one.
    current_flags: OnceLock<Mutex<Flags>>,
    pub(crate) bindings: Bindings,
    pub(crate) exit_hooks: ExitHooks,
    /// Empty if this run neither uses nor fills the cache.
    pub cache: OnceLock<Folder>,
    /// Names the boot image that is mapped. No two images that were built have the same.
    pub image_key: OnceLock<Key>,
    pub(crate) sources: Sources,
    pub(crate) saved_classes: SavedClasses,
    pub(crate) builds_image: bool,
    pub(crate) boot_class_path: BootClassPath,
    pub(crate) constraints: Mutex<Constraints>,
    pub(crate) initializations: Initializations,
    pub(crate) memory: Memory,
    pub(crate) watcher: OnceLock<&'static dyn Watcher>,
}

impl Vm {
    /// Creates the VM on the calling thread, which is returned as "main", in the VM.
    pub fn start(
        mut options: Options,
        jdk: Jdk,
        engine: &'static dyn Engine,
        natives: &'static dyn Natives,
        stack: NativeStack,
        start: Start,
    ) -> Result<&'static Thread, BootError> {
        let (started, start_time) = (Instant::now(), SystemTime::now());
        let (heap, area) = match start {
            Start::Resume(snapshot, file) => {
                (create_heap(&mut options, Some(snapshot.heap()))?, snapshot.map(file)?)
            }
            Start::Boot | Start::BootForImage => (create_heap(&mut options, None)?, MethodArea::create()?),
        };
        let vm: &'static Vm = Box::leak(Box::new(Vm {
            started,
            start_time,
            log: Log::open(&options.log).map_err(|error| BootError::Setup(error.to_string()))?,
            heap,
            area,
            engine,
            natives,
            threads: Threads::default(),
            monitors: Monitors::default(),
            current_flags: OnceLock::new(),
            bindings: Bindings::default(),
            watcher: OnceLock::new(),
            exit_hooks: ExitHooks::default(),
            cache: OnceLock::new(),
            image_key: OnceLock::new(),
            sources: Sources::default(),
            saved_classes: SavedClasses::default(),
            builds_image: matches!(start, Start::BootForImage),
            boot_class_path: BootClassPath::new(&options),
            constraints: Mutex::default(),
            initializations: Initializations::default(),
            memory: Memory::new(&options.flags, area),
            options,
            jdk,
        }));
        _ = std::io::Write::write_all(&mut std::io::stdout(), vm.options.flags.listing().as_bytes());
        vm.begin_gc_log();
        let main = Thread::attach(vm, stack, false)
            .ok_or_else(|| BootError::Setup("no memory for the main thread's stack".into()))?;
        match start {
            Start::Resume(snapshot, _) => main.resume(snapshot)?,
            Start::Boot | Start::BootForImage => vm.runtime_image().and_then(|_| main.boot_jdk())?,
        }
        Ok(main)
    }

    /// The flags with the changes that management has made. Manageable flags are read from here.
    pub fn current_flags(&self) -> MutexGuard<'_, Flags> {
        lock(self.current_flags.get_or_init(|| Mutex::new(self.options.flags.clone())))
    }

    /// Sets a manageable flag.
    pub fn change_flag(&self, name: &str, value: &str) -> Result<(), OptionError> {
        let flag = Flag::named(name).filter(|flag| flag.manageable);
        let flag =
            flag.ok_or_else(|| OptionError::Invalid(format!("only 'writeable' flags can be set: {name}")))?;
        let mut flags = self.current_flags();
        let mut changed = flags.clone();
        flag.set(&mut changed, value)?;
        let (least, most) = (changed.min_heap_free_ratio, changed.max_heap_free_ratio);
        if least > most {
            return Err(OptionError::Invalid(format!("{name} error: value violates its flag's constraint.")));
        }
        self.heap.set_free_ratios(least as usize, most as usize);
        *flags = changed;
        Ok(())
    }

    /// Whether this VM's JDK has the newer behaviour.
    pub fn has(&self, change: Change) -> bool {
        change.is_in(self.jdk.feature)
    }

    pub fn boot_loader(&self) -> &'static Loader {
        self.area.boot_loader()
    }

    /// The JDK's `lib/modules`.
    pub fn runtime_image(&self) -> Result<&JImage, BootError> {
        self.boot_class_path.image(&self.jdk).map_err(|error| BootError::Setup(error.to_string()))
    }
}
