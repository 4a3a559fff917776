//! The symbols of saved code, and checking them against this run.

use foldhash::HashSet;
use rjvm_gc::{CellKind, Ref, RootCell, classes};
use rjvm_runtime::linking::Site;
use rjvm_runtime::metadata::{address_of, at_address};
use rjvm_runtime::{Class, Method, Obj};
use serde::{Deserialize, Serialize};

use super::classes::{Bindings, ClassKey, Unmet};
use crate::code::{Artifact, Link};
use crate::world::{LinkedSite, Meaning, OnlyTarget, Recipe, SymbolId, World, named_method, read_bits};

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Symbol {
    pub recipe: Recipe,
    /// The gate at which it is checked. A class has its own unless the code cannot be installed without it.
    pub gate: Option<SymbolId>,
    /// The code reads the object from a root.
    needs_cell: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Symbols {
    /// For each symbol of a class, in order.
    classes: Vec<ClassKey>,
    pub all: Vec<Symbol>,
}

impl Symbols {
    /// `None` if another run could not find them again, or they would reveal what a program has generated.
    pub fn of(world: &World, artifact: &Artifact) -> Option<Self> {
        let linked = artifact.relocations.iter().filter_map(|relocation| match relocation.link {
            Link::Address(symbol) | Link::ClassIndex(symbol) | Link::Header(symbol) => Some(symbol),
            _ => None,
        });
        let linked: HashSet<SymbolId> = linked.chain(artifact.state_objects.iter().copied()).collect();
        let (mut symbols, mut custom_loader) = (Self { classes: Vec::new(), all: Vec::new() }, None);
        world.is_savable.then_some(())?;
        for (entry, id) in world.symbols.iter().zip((0..).map(SymbolId)) {
            let mut gate = entry.gate.filter(|&gate| !world.entry(gate).is_eager);
            match (entry.meaning, entry.recipe) {
                (Meaning::Class(class), _) => {
                    let is_custom = !class.loader.arena.is_permanent();
                    let has_one_loader =
                        !is_custom || std::ptr::eq(*custom_loader.get_or_insert(class.loader), class.loader);
                    (has_one_loader && world.thread.vm().may_save(class)).then_some(())?;
                    // Nothing tells when an array class is made.
                    gate = Some(id).filter(|_| !(entry.is_eager || class.is_array() && linked.contains(&id)));
                    symbols.classes.push(ClassKey::of(class));
                }
                // Only a static final is sure to keep an object for as long as its class lives.
                (Meaning::Object(object), Recipe::Reference { object: holder, .. })
                    if object.owner.is_unloadable() && linked.contains(&id) =>
                {
                    world.mirrored(holder)?;
                }
                _ => {}
            }
            symbols.all.push(Symbol { recipe: entry.recipe, gate, needs_cell: linked.contains(&id) });
        }
        Some(symbols)
    }

    pub fn classes(&self) -> impl Iterator<Item = (usize, ClassKey)> {
        let positions = (0..self.all.len()).filter(|&position| self.all[position].recipe == Recipe::Class);
        positions.zip(self.classes.iter().copied())
    }
}

/// Finds out what symbols mean. It never reaches a safepoint.
pub struct Binder<'s> {
    pub symbols: &'s Symbols,
    /// See `Code::value`.
    pub values: Vec<u32>,
    /// The roots that it has made.
    pub cells: Vec<RootCell>,
}

fn require(holds: bool) -> Result<(), Unmet> {
    if holds { Ok(()) } else { Err(Unmet::Ever) }
}

impl Binder<'_> {
    fn bound<T>(&self, symbol: SymbolId) -> Result<&'static T, Unmet> {
        match self.values[symbol.index()] {
            0 => Err(Unmet::Yet),
            // SAFETY: the callers pass the symbol of a `T`, which was bound to one that is loaded.
            address => Ok(unsafe { at_address(address) }),
        }
    }

    pub fn class(&self, symbol: SymbolId) -> Result<&'static Class, Unmet> {
        self.bound(symbol)
    }

    fn method(&self, symbol: SymbolId) -> Result<&'static Method, Unmet> {
        self.bound(symbol)
    }

    /// Binds the classes that exist, with their methods and mirrors.
    pub fn bind_classes(&mut self, bindings: &mut Bindings) -> Result<(), Unmet> {
        for (position, key) in self.symbols.classes() {
            match (self.values[position] == 0).then(|| bindings.class(key)) {
                Some(Ok(class)) => self.values[position] = class.address(),
                Some(Err(Unmet::Ever)) => return Err(Unmet::Ever),
                _ => {}
            }
        }
        let mut custom_loaders =
            self.loaded_classes().map(|class| class.loader).filter(|loader| !loader.arena.is_permanent());
        require(
            custom_loaders.next().is_none_or(|first| custom_loaders.all(|other| std::ptr::eq(first, other))),
        )?;
        drop(custom_loaders);
        for (position, symbol) in self.symbols.all.iter().enumerate() {
            self.values[position] = match symbol.recipe {
                Recipe::Method { class, index } => {
                    self.class(class).map_or(0, |class| address_of(&class.methods[usize::from(index)]))
                }
                Recipe::Mirror { class } => {
                    self.class(class).map_or(0, |class| classes::mirror_slot(class.index) as u32)
                }
                _ => continue,
            };
        }
        Ok(())
    }

    pub fn loaded_classes(&self) -> impl Iterator<Item = &'static Class> {
        self.symbols.classes().filter_map(|(position, _)| self.class(SymbolId(position as u32)).ok())
    }

    /// Those about classes that exist. While a target does not, the class must have no instances.
    pub fn only_targets(&self) -> Vec<OnlyTarget> {
        let assumption = |symbol: &Symbol| {
            let Recipe::OnlyTarget { class, method, target } = symbol.recipe else { return None };
            Some(OnlyTarget {
                class: self.class(class).ok()?,
                method: self.method(method).ok()?,
                target: self.method(target).ok(),
            })
        };
        self.symbols.all.iter().filter_map(assumption).collect()
    }

    fn site(&self, site: LinkedSite) -> Result<Site, Unmet> {
        match site {
            LinkedSite::Dynamic { method, bci } => self.method(method)?.linked_call_site(bci.into()),
            LinkedSite::Handle { class, index } => self.class(class)?.linked_handle_site(index),
        }
        .ok_or(Unmet::Yet)
    }

    /// The root of an object that has one of its own.
    fn root(&self, recipe: Recipe) -> Result<u32, Unmet> {
        Ok(match recipe {
            Recipe::Mirror { class } => classes::mirror_slot(self.class(class)?.index) as u32,
            Recipe::PoolConstant { class, index } => {
                self.class(class)?.resolved_constant(index).ok_or(Unmet::Yet)?.bits()
            }
            Recipe::Appendix(site) => self.site(site)?.appendix.ok_or(Unmet::Ever)?.bits(),
            other => unreachable!("{other:?} has no root"),
        })
    }

    /// The facts that come before the symbol have been checked, so each holder has the class that it had.
    fn object(&self, symbol: SymbolId) -> Result<Ref, Unmet> {
        // SAFETY: see above; a root holds a reference.
        let object = unsafe {
            match self.symbols.all[symbol.index()].recipe {
                Recipe::Reference { object, offset } => {
                    self.object(object)?.field::<Ref>(offset as usize).read_volatile()
                }
                recipe => (self.root(recipe)? as usize as *const Ref).read_volatile(),
            }
        };
        if object.is_null() { Err(Unmet::Yet) } else { Ok(object) }
    }

    fn with_object<T>(&self, symbol: SymbolId, body: impl FnOnce(Obj) -> T) -> Result<T, Unmet> {
        let mut object = self.object(symbol)?;
        // SAFETY: there is no safepoint here, so the local stands in for a root.
        unsafe { Obj::from_slot(&raw mut object) }.map(body).ok_or(Unmet::Yet)
    }

    fn check(&self, id: SymbolId) -> Result<(), Unmet> {
        match self.symbols.all[id.index()].recipe {
            Recipe::Method { .. } | Recipe::Mirror { .. } | Recipe::OnlyTarget { .. } => Ok(()),
            Recipe::Class => self.class(id).map(drop),
            Recipe::PoolConstant { .. } | Recipe::Appendix(_) | Recipe::Reference { .. } => {
                self.object(id).map(drop)
            }
            Recipe::Initialized { class } => {
                self.class(class)?.is_initialized().then_some(()).ok_or(Unmet::Yet)
            }
            Recipe::Adapter { site, method } => require(Ok(self.site(site)?.adapter) == self.method(method)),
            Recipe::Bits { object, offset, size, bits } => {
                // SAFETY: as for an object.
                match unsafe { read_bits(self.object(object)?, offset, size) } {
                    found if found == bits => Ok(()),
                    0 => Err(Unmet::Yet),
                    _ => Err(Unmet::Ever),
                }
            }
            Recipe::HasClass { object, class } => {
                require(Ok(self.with_object(object, Obj::class)?) == self.class(class))
            }
            Recipe::IsMirror { object, class } => {
                require(self.with_object(object, Obj::as_class)?.ok_or(Unmet::Yet) == Ok(self.class(class)?))
            }
            Recipe::Names { object, method } => {
                require(Ok(self.with_object(object, named_method)?) == self.method(method))
            }
            Recipe::AreSame { first, second, same } => {
                require((self.object(first)? == self.object(second)?) == same)
            }
        }
    }

    /// Checks the facts of a gate, or those that have none, and gives their objects roots.
    pub fn pass(&mut self, gate: Option<SymbolId>) -> Result<(), Unmet> {
        let symbols = self.symbols;
        let members =
            || symbols.all.iter().zip((0..).map(SymbolId)).filter(|(symbol, _)| symbol.gate == gate);
        members().try_for_each(|(_, id)| self.check(id))?;
        for (symbol, id) in members().filter(|(symbol, _)| symbol.needs_cell) {
            self.values[id.index()] = match symbol.recipe {
                _ if self.values[id.index()] != 0 => continue,
                Recipe::PoolConstant { .. } | Recipe::Appendix(_) => self.root(symbol.recipe)?,
                Recipe::Reference { object: holder, .. } => {
                    let dies_with_class = match symbols.all[holder.index()].recipe {
                        Recipe::Mirror { class } => self.class(class).is_ok_and(Class::is_unloadable),
                        _ => false,
                    };
                    let kind = if dies_with_class { CellKind::ClassOwned } else { CellKind::Strong };
                    self.cells.push_mut(crate::jit().vm.heap.new_cell(kind, self.object(id)?)).bits()
                }
                _ => continue,
            };
        }
        Ok(())
    }
}
