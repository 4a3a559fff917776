//! The root of the method area, from which all metadata is reached.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, AtomicU64, AtomicUsize, Ordering};

use rjvm_gc::address_map::{METADATA, map_fixed};
use rjvm_gc::{HeapError, RootCell};

use super::blocks::MAP_STEP;
use super::counted::CountedSymbols;
use super::{Arena, Blocks, Class, Field, Late, List, Symbols, Table};
use crate::jdk::known::Known;
use crate::loading::{Loader, Module};

/// Lies at the start of the metadata range, which a process has only one of.
pub struct MethodArea {
    pub(crate) known: Known,
    pub blocks: Mutex<Blocks>,
    pub(crate) symbols: Symbols,
    pub(super) counted_symbols: CountedSymbols,
    symbol_arena: Late<Arena>,
    boot_loader: Late<Loader>,
    /// Every live loader but the bootstrap loader.
    pub(crate) loaders: Mutex<Table>,
    pub(crate) java_base: Late<Module>,
    /// By `BasicType`.
    pub(crate) primitives: [Late<Class>; 10],
    /// Weak root cells, by the hash of the text.
    pub(crate) interned: Mutex<Table>,
    /// The synthetic methods behind `invokeBasic` and `linkTo*`.
    pub(crate) linkers: Mutex<Table>,
    /// The root cell of the main `ThreadGroup`.
    pub(crate) main_thread_group: AtomicU32,
    /// Root cells of the errors to throw when there is no room to make one, by `Exhausted`.
    pub(crate) spare_errors: [AtomicU32; crate::memory::Exhausted::COUNT],
    /// The threads that Java started while the boot image was built.
    pub(crate) held_threads: List<RootCell>,
    pub(crate) reset_fields: List<&'static Field>,
    pub(crate) lambdas_spun: AtomicU32,
    pub(crate) next_module_id: AtomicU32,
    pub(crate) next_native_id: AtomicU32,
    /// From JDK 21, Java increments this through its address.
    pub next_thread_id: AtomicU64,
    pub classes_loaded: AtomicU64,
    pub classes_unloaded: AtomicU64,
    /// What all arenas have handed out.
    pub(crate) used_bytes: AtomicUsize,
    image_end: AtomicUsize,
}

impl MethodArea {
    /// Maps and fills a fresh method area. A second one fails, since the address is taken.
    pub(crate) fn create() -> Result<&'static MethodArea, HeapError> {
        map_fixed(METADATA.start, MAP_STEP)?;
        let blocks = Blocks::new(METADATA.start + size_of::<MethodArea>(), METADATA.start + MAP_STEP);
        let area = MethodArea {
            known: Known::default(),
            blocks: Mutex::new(blocks),
            symbols: Symbols::default(),
            counted_symbols: CountedSymbols::default(),
            symbol_arena: Late::default(),
            boot_loader: Late::default(),
            loaders: Mutex::default(),
            java_base: Late::default(),
            primitives: Default::default(),
            interned: Mutex::default(),
            linkers: Mutex::default(),
            main_thread_group: AtomicU32::new(0),
            spare_errors: Default::default(),
            held_threads: List::default(),
            reset_fields: List::default(),
            lambdas_spun: AtomicU32::new(0),
            next_module_id: AtomicU32::new(0),
            next_native_id: AtomicU32::new(0),
            next_thread_id: AtomicU64::new(0),
            classes_loaded: AtomicU64::new(0),
            classes_unloaded: AtomicU64::new(0),
            used_bytes: AtomicUsize::new(0),
            image_end: AtomicUsize::new(0),
        };
        // SAFETY: the memory was just mapped, and `blocks` starts after this value.
        unsafe { (METADATA.start as *mut MethodArea).write(area) };
        let area = Self::get();
        area.symbol_arena.set_once(Arena::create(true));
        area.boot_loader.set_once(Loader::create_bootstrap());
        Ok(area)
    }

    /// Only reachable through a `Vm`, a `Thread` or metadata, all of which exist after `create`.
    #[inline]
    pub(crate) fn get() -> &'static MethodArea {
        // SAFETY: as above, the value is in place, and it is never unmapped.
        unsafe { &*(METADATA.start as *const MethodArea) }
    }

    pub(crate) fn symbol_arena(&self) -> &'static Arena {
        self.symbol_arena.get().expect("made with the method area")
    }

    pub fn boot_loader(&self) -> &'static Loader {
        self.boot_loader.get().expect("made with the method area")
    }

    /// Metadata below this address came from the boot image.
    pub fn image_end(&self) -> usize {
        self.image_end.load(Ordering::Relaxed)
    }

    pub(crate) fn set_image_end(&self, end: usize) {
        self.image_end.store(end, Ordering::Relaxed);
    }
}
