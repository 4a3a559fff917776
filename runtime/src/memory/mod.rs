//! The runtime's side of the heap: when to collect, what follows a collection, and what is reported.

mod collection;
mod config;
mod exhaustion;
mod idle;
mod log;
mod metaspace;
mod overhead;
mod references;
mod statistics;
mod summary;
mod unloading;

use std::sync::Mutex;
use std::sync::atomic::AtomicUsize;

pub use collection::VmRoots;
pub(crate) use config::create_heap;
pub use exhaustion::Exhausted;
use rjvm_options::Flags;
pub use statistics::{CollectorRecord, Pause, Pool};

use crate::metadata::MethodArea;

/// What the runtime keeps about memory, beside the heap itself.
pub(crate) struct Memory {
    pending_references: references::Signal,
    metaspace: metaspace::Metaspace,
    statistics: Mutex<statistics::Statistics>,
    observers: Mutex<Vec<statistics::Observer>>,
    overhead: Mutex<overhead::Overhead>,
    exhaustion: exhaustion::Reporting,
    idle_watch: idle::Watch,
    /// Weak cells that collections have cleared since the intern table was last swept.
    cleared_cells: AtomicUsize,
}

impl Memory {
    /// Metadata that is already in `area` came from the boot image, and is not counted as Metaspace.
    pub fn new(flags: &Flags, area: &MethodArea) -> Self {
        Self {
            pending_references: Default::default(),
            metaspace: metaspace::Metaspace::new(flags, area),
            statistics: Mutex::default(),
            observers: Mutex::default(),
            overhead: Mutex::default(),
            exhaustion: Default::default(),
            idle_watch: Default::default(),
            cleared_cells: AtomicUsize::new(0),
        }
    }
}
