//! The VM's record of a class loader.

use std::sync::Mutex;

use rjvm_gc::{CellKind, RootCell};

use super::{Module, ModuleInfo};
use crate::metadata::{Late, List, MethodArea, Table, address_of, at_address, hash_word};
use crate::thread::lock;
use crate::{Arena, Class, KnownClass, Obj, Symbol, Thread, fields};

/// Lives in its own arena, and is freed with it once the `ClassLoader` object is unreachable. That
/// object keeps the mirrors of the classes it has loaded, and each mirror keeps its loader.
pub struct Loader {
    /// None for the bootstrap loader.
    pub(crate) cell: Option<RootCell>,
    pub arena: &'static Arena,
    /// The classes for which this is an initiating loader, by name.
    pub(crate) classes: Mutex<Table>,
    /// The classes in this loader's arena, arrays and strongly held hidden classes included.
    pub(crate) defined: List<&'static Class>,
    pub(crate) packages: Mutex<Table>,
    pub(crate) modules: List<&'static Module>,
    unnamed_module: Late<Module>,
    /// The bootstrap or the platform loader.
    pub is_trusted: bool,
}

impl Loader {
    pub(crate) fn create_bootstrap() -> &'static Loader {
        let loader = Self::create(None, true, true);
        // Classes are loaded into `java.base` long before Java defines that module.
        let base = ModuleInfo {
            name: Some(Symbol::new("java.base")),
            is_open: false,
            version: None,
            location: None,
        };
        MethodArea::get().java_base.set_once(loader.add_module(base));
        loader
    }

    fn create(cell: Option<RootCell>, permanent: bool, is_trusted: bool) -> &'static Loader {
        let arena = Arena::create(permanent);
        let loader: &'static Loader = arena.alloc(Loader {
            cell,
            arena,
            classes: Mutex::default(),
            defined: List::default(),
            packages: Mutex::default(),
            modules: List::default(),
            unnamed_module: Late::default(),
            is_trusted,
        });
        loader.unnamed_module.set_once(loader.add_module(ModuleInfo {
            name: None,
            is_open: true,
            version: None,
            location: None,
        }));
        loader
    }

    /// Every loader that is not yet unloaded, valid until the next safepoint.
    pub fn all() -> Vec<&'static Loader> {
        let area = MethodArea::get();
        // SAFETY: the table holds the addresses of live loaders.
        let others: Vec<_> =
            lock(&area.loaders).values().map(|address| unsafe { at_address(address) }).collect();
        std::iter::once(area.boot_loader()).chain(others).collect()
    }

    pub fn is_bootstrap(&self) -> bool {
        self.cell.is_none()
    }

    /// The `ClassLoader`; none for the bootstrap loader.
    pub fn object(&self, thread: &Thread) -> Option<Obj> {
        thread.load_cell(self.cell?)
    }

    pub fn unnamed_module(&self) -> &'static Module {
        self.unnamed_module.get().expect("made with the loader")
    }

    /// The class, if this loader has loaded it, itself or by delegation.
    pub fn loaded_class(&self, name: Symbol) -> Option<&'static Class> {
        find_by_name(&lock(&self.classes), name)
    }

    /// Notes that this loader has loaded `class`. If it knows one by that name, that one is returned.
    pub(crate) fn record(&self, class: &'static Class) -> &'static Class {
        let mut classes = lock(&self.classes);
        find_by_name(&classes, class.name).unwrap_or_else(|| {
            classes.insert(class.name.table_hash(), class.address());
            class
        })
    }

    /// The classes that it has defined and that are unloaded with it, the newest first.
    pub fn defined_classes(&self) -> impl Iterator<Item = &'static Class> + use<> {
        self.defined.iter().copied()
    }

    /// As HotSpot's messages name a loader: `'app'`, or `MyLoader @1b6d3586`.
    pub fn describe(&self, thread: &Thread) -> String {
        match self.object(thread) {
            None => "'bootstrap'".into(),
            Some(object) => object
                .get_object(thread, fields::LOADER_NAME_AND_ID)
                .map_or_else(|| object.class().to_string(), Obj::to_text),
        }
    }
}

fn find_by_name(classes: &Table, name: Symbol) -> Option<&'static Class> {
    // SAFETY: the table holds classes that its loader keeps loaded.
    let class = |address| unsafe { at_address::<Class>(address) };
    classes.find(name.table_hash(), |address| class(address).name == name).map(class)
}

impl PartialEq for Loader {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Thread {
    /// The record of a `ClassLoader`, made on first use; null stands for the bootstrap loader.
    pub fn loader_of(&self, object: Option<Obj>) -> &'static Loader {
        let area = MethodArea::get();
        let Some(object) = object else { return area.boot_loader() };
        let existing = || {
            let address = object.get(fields::LOADER_ADDRESS) as u32;
            // SAFETY: the field is set below, and the record lives as long as the object.
            (address != 0).then(|| unsafe { at_address::<Loader>(address) })
        };
        existing().unwrap_or_else(|| {
            let mut loaders = lock(&area.loaders);
            existing().unwrap_or_else(|| {
                let is_platform = object.class().is(KnownClass::PlatformClassLoader);
                let permanent = is_platform || object.class().is(KnownClass::AppClassLoader);
                let cell =
                    self.new_cell(if permanent { CellKind::Strong } else { CellKind::ClassOwned }, object);
                let loader = Loader::create(Some(cell), permanent, is_platform);
                loader.arena.own_cell(cell);
                if let Some(module) = object.get_object(self, fields::LOADER_UNNAMED_MODULE) {
                    self.bind_module(loader.unnamed_module(), module);
                }
                loaders.insert(hash_word(address_of(loader)), address_of(loader));
                object.set(fields::LOADER_ADDRESS, address_of(loader) as i32);
                loader
            })
        })
    }
}
