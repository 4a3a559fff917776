//! Installing an artifact: what its symbols mean in this run, and filling them in.

use std::borrow::Cow;
use std::sync::atomic::{AtomicBool, AtomicU32};

use rjvm_gc::{CellKind, RootCell, header};
use rjvm_runtime::metadata::address_of;
use rjvm_runtime::{Class, JResult, fields};

use super::registry::{Installed, Registry};
use super::stubs::{self, SKIP, Stub};
use super::{Artifact, Code, Link, Relocation, memory};
use crate::ir::{Guess, Meta};
use crate::parse::Unit;
use crate::world::{Meaning, OnlyTarget, Recipe, SymbolId, World};

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    #[error("the code cache is full")]
    Full,
    #[error("an assumption has ended")]
    Stale,
}

/// The roots of a mutable call site, and of the target that code takes it to have.
#[derive(Clone, Copy)]
pub struct SiteTarget {
    site: RootCell,
    target: RootCell,
    pub guess: Guess,
}

impl SiteTarget {
    pub fn holds(&self) -> bool {
        // SAFETY: the root holds a call site, and the caller is in the VM.
        unsafe {
            self.site.get().field::<rjvm_gc::Ref>(fields::CALL_SITE_TARGET.offset()).read_volatile()
                == self.target.peek()
        }
    }
}

#[derive(Default)]
pub struct Linkage {
    /// See [`Code::value`].
    pub values: Vec<u32>,
    pub unloadable: Vec<&'static Class>,
    pub only_targets: Vec<OnlyTarget>,
    pub site_targets: Vec<SiteTarget>,
    /// The roots that were made for this code, and are freed with it.
    pub cells: Vec<RootCell>,
}

impl Linkage {
    /// For code that has just been compiled. It may reach a safepoint.
    pub fn of(world: &World, artifact: &Artifact) -> JResult<Self> {
        let mut linkage = Self::default();
        for entry in &world.symbols {
            linkage.values.push(match entry.meaning {
                Meaning::Class(class) => class.address(),
                Meaning::Method(method) => address_of(method),
                Meaning::Object(object) => object.cell.unwrap_or(0),
                Meaning::Fact => 0,
            });
            match (entry.recipe, entry.meaning) {
                (_, Meaning::Class(class)) if class.is_unloadable() => linkage.unloadable.push(class),
                (Recipe::OnlyTarget { class, method, target }, _) => linkage.assume(class, method, target),
                _ => {}
            }
        }
        let in_code = artifact.relocations.iter().filter_map(|relocation| {
            if let Link::Address(symbol) = relocation.link { Some(symbol) } else { None }
        });
        let assumed = world.fixed_targets.iter().flat_map(|fixed| [fixed.site, fixed.target]);
        for symbol in in_code.chain(artifact.state_objects.iter().copied()).chain(assumed) {
            if linkage.values[symbol.index()] == 0 {
                let object = world.object(symbol);
                let cell = if object.owner.is_unloadable() {
                    world.thread.new_class_cell(object.owner, object.handle)?
                } else {
                    *linkage.cells.push_mut(world.thread.new_cell(CellKind::Strong, object.handle))
                };
                linkage.values[symbol.index()] = cell.bits();
            }
        }
        let cell = |symbol: SymbolId| {
            RootCell::from_bits(linkage.values[symbol.index()]).expect("it was just given a cell")
        };
        linkage.site_targets = world
            .fixed_targets
            .iter()
            .map(|fixed| SiteTarget {
                site: cell(fixed.site),
                target: cell(fixed.target),
                guess: fixed.guess,
            })
            .collect();
        Ok(linkage)
    }

    fn assume(&mut self, class: SymbolId, method: SymbolId, target: SymbolId) {
        let [class, method, target] = [class, method, target].map(|symbol| self.values[symbol.index()]);
        // SAFETY: the symbols are those of a class and two methods that are loaded.
        self.only_targets.push(unsafe {
            use rjvm_runtime::metadata::at_address;
            OnlyTarget { class: at_address(class), method: at_address(method), target: at_address(target) }
        });
    }
}

impl Registry {
    /// Makes the code the one that runs for its unit. Never a safepoint.
    pub fn install(
        &mut self,
        unit: Unit,
        artifact: &Artifact,
        linkage: Linkage,
    ) -> Result<&'static Code, Refusal> {
        let Linkage { values, unloadable, only_targets, site_targets, cells } = linkage;
        let holds = only_targets.iter().all(|&assumption| crate::jit().hierarchy().confirms(assumption))
            && site_targets.iter().all(SiteTarget::holds);
        let start = if holds {
            self.memory().and_then(|memory| memory.allocate(&artifact.code)).ok_or(Refusal::Full)
        } else {
            Err(Refusal::Stale)
        };
        let start =
            start.inspect_err(|_| cells.iter().for_each(|&cell| crate::jit().vm.heap.free_cell(cell)))?;
        self.compilations += 1;
        let code: &'static Code = Box::leak(Box::new(Code {
            unit,
            number: self.compilations,
            start,
            size: artifact.code.len(),
            sites: artifact.sites.as_slice().into(),
            encoded: Cow::Owned(artifact.encoded.clone()),
            homes: artifact.homes,
            values: values.into_iter().map(AtomicU32::new).collect(),
            unloadable: unloadable.into(),
            is_invalid: AtomicBool::new(false),
            traps: AtomicU32::new(0),
        }));
        // SAFETY: the block is new.
        unsafe { memory::write(start, &stubs::prologue(code)) };
        self.installed.insert(Meta(code), Installed { cells, site_targets, ..Installed::default() });
        only_targets.into_iter().for_each(|assumption| self.assume(code, assumption));
        if artifact.relocations.iter().try_for_each(|&relocation| self.relocate(code, relocation)).is_none() {
            self.free(code);
            return Err(Refusal::Full);
        }
        self.activate(code);
        Ok(code)
    }

    /// `None` if there is no room for a stub.
    fn relocate(&mut self, code: &'static Code, Relocation { offset, link }: Relocation) -> Option<()> {
        let operand = code.address(offset as usize);
        let method = |symbol| Meta(code.method(symbol));
        let word = match link {
            Link::ClassIndex(class) => code.class(class).index,
            Link::Header(class) => code.class(class).index << header::CLASS_SHIFT,
            Link::Address(symbol) => code.value(symbol),
            Link::Gate(_) => {
                // SAFETY: the call's opcode precedes its operand.
                unsafe { memory::write(operand - 1, &[SKIP]) };
                return Some(());
            }
            Link::Direct(callee) => {
                memory::displacement(operand, self.add_caller(code, operand, method(callee))?)
            }
            Link::Helper(helper) => memory::displacement(operand, self.stub(Stub::Helper(helper))?),
            Link::Virtual(callee) => memory::displacement(operand, self.stub(Stub::Virtual(method(callee)))?),
            Link::Interface { method: callee, named } => memory::displacement(
                operand,
                self.stub(Stub::Interface(method(callee), Meta(code.class(named))))?,
            ),
            Link::Computed => memory::displacement(operand, self.stub(Stub::Computed)?),
            Link::Intrinsic(callee) => {
                memory::displacement(operand, self.stub(Stub::Intrinsic(method(callee)))?)
            }
        };
        // SAFETY: no thread can reach the instruction yet.
        unsafe { memory::patch(operand, word) };
        Some(())
    }
}
