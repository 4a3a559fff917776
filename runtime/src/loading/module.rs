//! Modules and run-time packages, as far as access checks and the bootstrap loader need them.

use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};

use rjvm_gc::{CellKind, RootCell};

use super::Loader;
use crate::metadata::{Late, List, MethodArea, Table, address_of, at_address};
use crate::thread::lock;
use crate::{HeldSymbol, Obj, Symbol, Thread, fields};

pub struct ModuleInfo {
    pub name: Option<Symbol>,
    pub is_open: bool,
    pub version: Option<Symbol>,
    pub location: Option<Symbol>,
}

pub struct Module {
    /// None for an unnamed module.
    pub name: Option<Symbol>,
    pub loader: &'static Loader,
    pub is_open: bool,
    /// Never reused, so other modules can list this one even after it is unloaded.
    id: u32,
    cell: AtomicU32,
    version: AtomicU32,
    location: AtomicU32,
    reads: List<u32>,
    reads_all_unnamed: AtomicBool,
}

pub struct Package {
    /// With slashes; empty for the unnamed package.
    pub name: Symbol,
    module: Late<Module>,
    exported_to_all: AtomicBool,
    exported_to_unnamed: AtomicBool,
    exported_to: List<u32>,
    /// Whether a class has been loaded into it.
    pub(crate) has_classes: AtomicBool,
    /// For a package on the appended boot class path, the folder or jar.
    source: AtomicU32,
}

fn load_symbol(slot: &AtomicU32) -> Option<Symbol> {
    let bits = slot.load(Ordering::Acquire);
    // SAFETY: `store_symbol` is the only writer of these slots.
    (bits != 0).then(|| unsafe { Symbol::from_bits(bits) })
}

fn store_symbol(slot: &AtomicU32, symbol: Option<Symbol>) {
    slot.store(symbol.map_or(0, Symbol::bits), Ordering::Release);
}

impl Module {
    pub fn java_base() -> &'static Module {
        MethodArea::get().java_base.get().expect("made with the bootstrap loader")
    }

    /// The `java.lang.Module`; none before the module system has made it.
    pub fn object(&self, thread: &Thread) -> Option<Obj> {
        thread.load_cell(RootCell::from_bits(self.cell.load(Ordering::Acquire))?)
    }

    /// Whether Java has defined it, as it does `java.base` only in the boot's second phase.
    pub fn is_defined(&self) -> bool {
        self.cell.load(Ordering::Acquire) != 0
    }

    pub fn version(&self) -> Option<Symbol> {
        load_symbol(&self.version)
    }

    pub fn location(&self) -> Option<Symbol> {
        load_symbol(&self.location)
    }

    pub fn set_origin(&self, version: Option<Symbol>, location: Option<Symbol>) {
        let held = |symbol| self.loader.arena.hold(symbol);
        store_symbol(&self.version, version.map(held));
        store_symbol(&self.location, location.map(held));
    }

    /// Makes it read `other`, or every unnamed module.
    pub fn add_reads(&self, other: Option<&Module>) {
        match other {
            None => self.reads_all_unnamed.store(true, Ordering::Release),
            Some(other) if !self.reads(other) => _ = self.reads.push(self.loader.arena, other.id),
            Some(_) => {}
        }
    }

    pub fn reads(&self, other: &Module) -> bool {
        self.name.is_none()
            || self == other
            || other == Module::java_base()
            || other.name.is_none() && self.reads_all_unnamed.load(Ordering::Acquire)
            || self.reads.iter().any(|id| *id == other.id)
    }
}

impl PartialEq for Module {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Package {
    pub fn module(&self) -> &'static Module {
        self.module.get().expect("set when the package is made")
    }

    pub fn has_classes(&self) -> bool {
        self.has_classes.load(Ordering::Acquire)
    }

    /// Where the bootstrap loader found its classes, if it is in no named module.
    pub fn source(&self) -> Option<Symbol> {
        load_symbol(&self.source)
    }

    pub(super) fn set_source(&self, source: Symbol) {
        store_symbol(&self.source, Some(source));
    }

    pub fn export_to_all(&self) {
        self.exported_to_all.store(true, Ordering::Release);
    }

    pub fn export_to_all_unnamed(&self) {
        self.exported_to_unnamed.store(true, Ordering::Release);
    }

    pub fn export_to(&self, reader: &Module) {
        if !self.is_exported_to(reader) {
            self.exported_to.push(self.module().loader.arena, reader.id);
        }
    }

    pub(crate) fn is_exported_to(&self, reader: &Module) -> bool {
        self.exported_to_all.load(Ordering::Acquire)
            || self.module().is_open
            || self.module() == reader
            || reader.name.is_none() && self.exported_to_unnamed.load(Ordering::Acquire)
            || self.exported_to.iter().any(|id| *id == reader.id)
    }
}

impl Loader {
    /// A new module of this loader, with no packages and no `java.lang.Module` yet.
    pub fn add_module(&'static self, info: ModuleInfo) -> &'static Module {
        let module: &'static Module = self.arena.alloc(Module {
            name: info.name.map(|name| self.arena.hold(name)),
            loader: self,
            is_open: info.is_open,
            id: MethodArea::get().next_module_id.fetch_add(1, Ordering::Relaxed),
            cell: AtomicU32::new(0),
            version: AtomicU32::new(0),
            location: AtomicU32::new(0),
            reads: List::default(),
            reads_all_unnamed: AtomicBool::new(false),
        });
        module.set_origin(info.version, info.location);
        self.modules.push(self.arena, module);
        module
    }

    pub fn module_named(&self, name: Symbol) -> Option<&'static Module> {
        self.modules.iter().copied().find(|module| module.name == Some(name))
    }

    /// The package, if a module has declared it or a class has been defined in it.
    pub fn package(&self, name: Symbol) -> Option<&'static Package> {
        find_package(&lock(&self.packages), name)
    }

    pub fn all_packages(&self) -> Vec<&'static Package> {
        // SAFETY: the table holds this loader's packages.
        lock(&self.packages).values().map(|address| unsafe { at_address(address) }).collect()
    }

    /// Puts a package in `module`, unless the loader has it already. Either way it is returned.
    pub fn add_package(&self, name: Symbol, module: &'static Module) -> &'static Package {
        let mut packages = lock(&self.packages);
        find_package(&packages, name).unwrap_or_else(|| {
            let package: &'static Package = self.arena.alloc(Package {
                name: self.arena.hold(name),
                module: Late::default(),
                exported_to_all: AtomicBool::new(false),
                exported_to_unnamed: AtomicBool::new(false),
                exported_to: List::default(),
                has_classes: AtomicBool::new(false),
                source: AtomicU32::new(0),
            });
            package.module.set_once(module);
            packages.insert(name.table_hash(), address_of(package));
            package
        })
    }

    /// The run-time package of a class that this loader defines.
    pub(super) fn package_for(&self, class_name: &[u8]) -> &'static Package {
        let in_base = self.is_bootstrap() && !Module::java_base().is_defined();
        self.add_package(
            *HeldSymbol::new(package_name(class_name)),
            if in_base { Module::java_base() } else { self.unnamed_module() },
        )
    }
}

pub(super) fn package_name(class_name: &[u8]) -> &[u8] {
    &class_name[..class_name.iter().rposition(|&byte| byte == b'/').unwrap_or(0)]
}

fn find_package(packages: &Table, name: Symbol) -> Option<&'static Package> {
    // SAFETY: the table holds its loader's packages.
    let package = |address| unsafe { at_address::<Package>(address) };
    packages.find(name.table_hash(), |address| package(address).name == name).map(package)
}

impl Thread {
    /// The record of a `java.lang.Module`; none for a named module that was never defined.
    pub fn module_of(&self, object: Obj) -> Option<&'static Module> {
        match object.get(fields::MODULE_ADDRESS) as u32 {
            0 if object.get_raw(fields::MODULE_NAME).is_null() => {
                Some(self.loader_of(object.get_object(self, fields::MODULE_LOADER)).unnamed_module())
            }
            0 => None,
            // SAFETY: `bind_module` set the field, and the object keeps the module's loader alive.
            address => Some(unsafe { at_address(address) }),
        }
    }

    /// Ties a module to its `java.lang.Module`. For a named module of a loader that can be unloaded,
    /// follow this with [`Thread::keep_with_loader`].
    pub fn bind_module(&self, module: &'static Module, object: Obj) {
        let arena = module.loader.arena;
        let cell =
            self.new_cell(if arena.is_permanent() { CellKind::Strong } else { CellKind::ClassOwned }, object);
        arena.own_cell(cell);
        object.set(fields::MODULE_ADDRESS, address_of(module) as i32);
        module.cell.store(cell.bits(), Ordering::Release);
        // The bootstrap loader's first classes are older than their modules.
        if module.loader.is_bootstrap() && (module == Module::java_base() || module.name.is_none()) {
            let members = module.loader.defined_classes().filter(|class| class.module() == module);
            members.for_each(|class| class.mirror().set_object(fields::CLASS_MODULE, object));
        }
    }
}
