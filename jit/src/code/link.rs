//! Installing an artifact: what its symbols mean in this run, and filling them in.

use std::sync::atomic::Ordering::Release;
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::sync::{Mutex, OnceLock};

use rjvm_gc::{CellKind, RootCell, header};
use rjvm_runtime::metadata::address_of;
use rjvm_runtime::thread::lock;
use rjvm_runtime::{Class, JResult, fields};

use super::registry::{Installed, Registry};
use super::stubs::{self, SKIP, Stub};
use super::{Artifact, Code, Link, Records, Relocation, memory};
use crate::ir::{Guess, Meta};
use crate::parse::Unit;
use crate::runtime::Helper;
use crate::saved::{Found, Unfinished};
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
    /// `None` opens them all.
    pub open_gates: Option<Vec<SymbolId>>,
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
            OnlyTarget {
                class: at_address(class),
                method: at_address(method),
                target: Some(at_address(target)),
            }
        });
    }
}

/// Code on its way into the cache.
pub struct Template<'a> {
    pub code: &'a [u8],
    pub relocations: &'a [Relocation],
    pub homes: u32,
    pub attempt: u32,
    /// Those of saved code are read when they are first needed.
    pub records: Result<Records, Found>,
    pub unfinished: Option<Unfinished>,
}

/// Stands for a class that does not exist yet. Neither it nor a half-written replacement is an index or address.
const UNBOUND: u32 = 0x7F00_0000;

impl Registry {
    /// Makes the code the one that runs for its unit. Never a safepoint.
    pub fn install(
        &mut self,
        unit: Unit,
        template: Template,
        linkage: Linkage,
    ) -> Result<&'static Code, Refusal> {
        let Some(start) = self.memory().and_then(|memory| memory.allocate(template.code)) else {
            linkage.cells.iter().for_each(|&cell| crate::jit().vm.heap.free_cell(cell));
            return Err(Refusal::Full);
        };
        self.compilations += 1;
        let code: &'static Code = Box::leak(Box::new(Code {
            unit,
            number: self.compilations,
            attempt: template.attempt,
            start,
            size: template.code.len(),
            saved: template.records.as_ref().err().copied(),
            records: template.records.map_or_else(|_| OnceLock::new(), OnceLock::from),
            homes: template.homes,
            values: linkage.values.iter().map(|_| AtomicU32::new(0)).collect(),
            unloadable: Mutex::default(),
            is_invalid: AtomicBool::new(false),
            traps: AtomicU32::new(0),
            shut_gates: AtomicU32::new(0),
            stops: Default::default(),
        }));
        // SAFETY: the block is new.
        unsafe { memory::write(start, &stubs::prologue(code)) };
        let installed = Installed {
            unfinished: template.unfinished,
            unlinked: template.relocations.to_vec(),
            ..Installed::default()
        };
        self.installed.insert(Meta(code), installed);
        self.relink(code, linkage).inspect_err(|_| self.free(code))?;
        self.activate(code);
        Ok(code)
    }

    /// Fills in what the linkage knows. Other threads may be running the rest of the code.
    pub fn relink(&mut self, code: &'static Code, linkage: Linkage) -> Result<(), Refusal> {
        let Linkage { values, unloadable, only_targets, site_targets, cells, open_gates } = linkage;
        code.values.iter().zip(values).for_each(|(slot, value)| slot.store(value, Release));
        *lock(&code.unloadable) = unloadable;
        let holds = only_targets.iter().all(|&assumption| crate::jit().hierarchy().confirms(assumption))
            && site_targets.iter().all(SiteTarget::holds);
        self.assume(code, only_targets);
        let installed = self.installed.get_mut(&Meta(code)).expect("the code is installed");
        installed.cells.extend(cells);
        installed.site_targets = site_targets;
        holds.then_some(()).ok_or(Refusal::Stale)?;

        let (mut unlinked, mut gates) = (Vec::new(), Vec::new());
        for relocation in std::mem::take(&mut installed.unlinked) {
            match relocation.link {
                Link::Gate(gate) if open_gates.as_ref().is_none_or(|open| open.contains(&gate)) => {
                    gates.push(relocation.offset)
                }
                _ if self.relocate(code, relocation).ok_or(Refusal::Full)? => {}
                _ => unlinked.push(relocation),
            }
        }
        // SAFETY: a call's opcode precedes its operand, and one byte changes at once.
        gates
            .into_iter()
            .for_each(|operand| unsafe { memory::write(code.address(operand as usize - 1), &[SKIP]) });
        self.installed.entry(Meta(code)).and_modify(|installed| installed.unlinked = unlinked);
        Ok(())
    }

    /// False if it must be done again later, and `None` if there is no room for a stub.
    fn relocate(&mut self, code: &'static Code, Relocation { offset, link }: Relocation) -> Option<bool> {
        let operand = code.address(offset as usize);
        let (method, is_unbound) = (|symbol| Meta(code.method(symbol)), |symbol| code.value(symbol) == 0);
        let target = match link {
            Link::ClassIndex(symbol) | Link::Header(symbol) | Link::Address(symbol) => {
                let word = match link {
                    _ if is_unbound(symbol) => UNBOUND,
                    Link::ClassIndex(_) => code.class(symbol).index,
                    Link::Header(_) => code.class(symbol).index << header::CLASS_SHIFT,
                    _ => code.value(symbol),
                };
                // SAFETY: a test for an unbound class may be running, and fails until the top byte is written.
                unsafe {
                    memory::patch(operand, word & 0x00FF_FFFF | UNBOUND);
                    memory::patch(operand, word);
                }
                return Some(word != UNBOUND);
            }
            Link::Direct(symbol) | Link::Virtual(symbol) | Link::Intrinsic(symbol) if is_unbound(symbol) => {
                return Some(false);
            }
            Link::Interface { method, named } if is_unbound(method) || is_unbound(named) => {
                return Some(false);
            }
            Link::Direct(callee) => self.add_caller(code, operand, method(callee))?,
            Link::Gate(_) => self.stub(Stub::Helper(Helper::Gate))?,
            Link::Helper(helper) => self.stub(Stub::Helper(helper))?,
            Link::Virtual(callee) => self.stub(Stub::Virtual(method(callee)))?,
            Link::Interface { method: callee, named } => {
                self.stub(Stub::Interface(method(callee), Meta(code.class(named))))?
            }
            Link::Computed => self.stub(Stub::Computed)?,
            Link::Intrinsic(callee) => self.stub(Stub::Intrinsic(method(callee)))?,
        };
        // SAFETY: no thread can reach the call yet, or it already has this target.
        unsafe { memory::patch(operand, memory::displacement(operand, target)) };
        Some(!matches!(link, Link::Gate(_)))
    }
}
