//! The code that exists, what it assumes and who calls it.
//!
//! Code is *active* while new calls run it. It is then *retired*, and freed once no frame runs it. Retired
//! code is still right, unless it is also *invalid*. The lock is taken only in the VM.

use std::sync::atomic::Ordering::{Relaxed, Release};

use foldhash::{HashMap, HashSet};
use rjvm_gc::{RootCell, Usage};
use rjvm_interpreter::compiler;
use rjvm_runtime::thread::{World, lock};
use rjvm_runtime::{Class, Method};

use super::link::SiteTarget;
use super::memory::{self, Memory};
use super::stubs::{self, CALL, ENTRY, Stub};
use super::{Code, Details, Records, Relocation, SiteKind, decode, entry_of};
use crate::ir::Meta;
use crate::parse::Unit;
use crate::runtime::{self, Helper};
use crate::saved::Unfinished;
use crate::world::OnlyTarget;

/// Frames are looked at once this much code has been retired.
const SWEEP_BYTES: usize = 512 << 10;

#[derive(Default)]
pub(super) struct Installed {
    pub cells: Vec<RootCell>,
    pub site_targets: Vec<SiteTarget>,
    /// Of saved code: what is not known yet, and where that is to be filled in.
    pub unfinished: Option<Unfinished>,
    pub unlinked: Vec<Relocation>,
    /// The methods that it calls directly, and the classes about which it assumes something.
    pub callees: Vec<Meta<Method>>,
    pub watched: Vec<Meta<Class>>,
}

#[derive(Default)]
pub struct Registry {
    memory: Option<Memory>,
    pub(super) compilations: u32,
    pub(super) installed: HashMap<Meta<Code>, Installed>,
    active: HashMap<Unit, &'static Code>,
    retired: Vec<&'static Code>,
    retired_since_sweep: usize,
    /// Code that the next stop of the world makes invalid.
    doomed: Vec<&'static Code>,
    stubs: HashMap<Stub, usize>,
    /// The operands of the calls that lead straight to a method's active code, or else to its stub.
    callers: HashMap<Meta<Method>, Vec<u32>>,
    assumptions: HashMap<Meta<Class>, Vec<(OnlyTarget, &'static Code)>>,
}

impl Registry {
    /// Maps the cache when it is first needed. Its first stub leads to the interpreter.
    pub(super) fn memory(&mut self) -> Option<&mut Memory> {
        if self.memory.is_none() && memory::start() == 0 {
            self.memory = Memory::map(crate::jit().vm.options.flags.reserved_code_cache_size as usize);
            for helper in [Helper::Interpret, Helper::SelectAndCall, Helper::Invalidated] {
                let address = Stub::Helper(helper).generate(self.memory.as_mut()?, 0)?;
                self.stubs.insert(Stub::Helper(helper), address);
            }
        }
        self.memory.as_mut()
    }

    pub fn usage(&self) -> Usage {
        let (used, committed) = self.memory.as_ref().map_or((0, 0), |memory| (memory.used, memory.top));
        Usage {
            used,
            committed,
            max: crate::jit().vm.options.flags.reserved_code_cache_size as usize,
            ..Usage::default()
        }
    }

    pub(super) fn stub(&mut self, stub: Stub) -> Option<usize> {
        self.stubs.get(&stub).copied().or_else(|| {
            let on_miss = self.stubs[&Stub::Helper(Helper::SelectAndCall)];
            stub.generate(self.memory()?, on_miss).inspect(|&address| _ = self.stubs.insert(stub, address))
        })
    }

    /// Gives the target for a direct call whose operand lies at this address.
    pub(super) fn add_caller(
        &mut self,
        code: &'static Code,
        operand: usize,
        callee: Meta<Method>,
    ) -> Option<usize> {
        let stub = self.stub(Stub::Direct(callee))?;
        if !memory::is_patchable(operand) {
            return Some(stub);
        }
        self.callers.entry(callee).or_default().push(operand as u32);
        self.installed.get_mut(&Meta(code))?.callees.push(callee);
        Some(entry_of(&callee).unwrap_or(stub))
    }

    /// Replaces the code's assumptions.
    pub(super) fn assume(&mut self, code: &'static Code, assumptions: Vec<OnlyTarget>) {
        let watched = assumptions.iter().map(|assumption| Meta(assumption.class)).collect();
        for class in std::mem::replace(&mut self.installed.entry(Meta(code)).or_default().watched, watched) {
            self.assumptions
                .entry(class)
                .and_modify(|all| all.retain(|(_, other)| !std::ptr::eq(*other, code)));
        }
        for assumption in assumptions {
            self.assumptions.entry(Meta(assumption.class)).or_default().push((assumption, code));
        }
    }

    /// The code, unless it has been freed or invalidated.
    pub fn still_valid(&self, code: Meta<Code>, number: u32) -> Option<&'static Code> {
        self.installed
            .get_key_value(&code)
            .map(|(code, _)| code.0)
            .filter(|code| code.number == number && !code.is_invalid())
    }

    pub fn unfinished(&self, code: &'static Code) -> Option<&Unfinished> {
        self.installed.get(&Meta(code))?.unfinished.as_ref()
    }

    pub fn saved_code(&self) -> impl Iterator<Item = &'static Code> {
        self.installed.keys().map(|code| code.0).filter(|code| code.saved.is_some())
    }

    pub fn active_code(&self) -> impl Iterator<Item = &'static Code> {
        self.active.values().copied()
    }

    /// Valid until the next safepoint.
    pub fn active(&self, unit: Unit) -> Option<&'static Code> {
        self.active.get(&unit).copied()
    }

    fn set_entry(&mut self, method: Meta<Method>, entry: Option<usize>) {
        method.execution.code.store(entry.map_or(0, |entry| (entry - memory::start()) as u32), Release);
        compiler::set_compiled_entry(method.0, entry.is_some());
        for &operand in self.callers.get(&method).into_iter().flatten() {
            let (operand, target) =
                (operand as usize, entry.unwrap_or_else(|| self.stubs[&Stub::Direct(method)]));
            // SAFETY: only patchable calls are listed, and only while their code is valid.
            unsafe { memory::patch(operand, memory::displacement(operand, target)) };
        }
    }

    pub(super) fn activate(&mut self, code: &'static Code) {
        if code.unit.entry_loop.is_none() {
            self.set_entry(code.unit.method, Some(code.address(ENTRY)));
        }
        if let Some(replaced) = self.active.insert(code.unit, code) {
            self.note_retired(replaced);
        }
    }

    /// Sends new calls to the interpreter, if they run this code.
    pub fn retire(&mut self, code: &'static Code) {
        if self.active(code.unit).is_some_and(|active| std::ptr::eq(active, code)) {
            self.active.remove(&code.unit);
            if code.unit.entry_loop.is_none() {
                self.set_entry(code.unit.method, None);
            }
            self.note_retired(code);
        }
    }

    fn note_retired(&mut self, code: &'static Code) {
        crate::report::retired(code);
        code.saved.inspect(|found| found.discard());
        self.retired.push(code);
        self.retired_since_sweep += code.size;
    }

    /// Takes the code out of the lists of callers and assumptions.
    fn detach(&mut self, code: &'static Code) {
        let Some(installed) = self.installed.get_mut(&Meta(code)) else { return };
        installed.site_targets.clear();
        for callee in std::mem::take(&mut installed.callees) {
            let is_foreign =
                |&operand: &u32| !(code.start..code.start + code.size).contains(&(operand as usize));
            self.callers.entry(callee).and_modify(|operands| operands.retain(is_foreign));
        }
        self.assume(code, Vec::new());
    }

    /// No frame runs the code, and no call leads to it.
    pub(super) fn free(&mut self, code: &'static Code) {
        self.detach(code);
        self.doomed.retain(|other| !std::ptr::eq(*other, code));
        let cells = self.installed.remove(&Meta(code)).map(|installed| installed.cells);
        cells.into_iter().flatten().for_each(|cell| crate::jit().vm.heap.free_cell(cell));
        self.memory.iter_mut().for_each(|memory| memory.free(code.start, code.size));
        // SAFETY: `install` leaked the record, and nothing refers to it any more.
        drop(unsafe { Box::from_raw(std::ptr::from_ref(code).cast_mut()) });
    }

    /// Marks the code that a new class proves wrong. True if the world must be stopped to invalidate it.
    pub fn doom_for_class(&mut self, class: &'static Class) -> bool {
        let assumptions =
            class.ancestry().skip(1).filter_map(|ancestor| self.assumptions.get(&Meta(ancestor))).flatten();
        self.doomed
            .extend(assumptions.filter(|(assumption, _)| !assumption.holds_for(class)).map(|(_, code)| code));
        !self.doomed.is_empty()
    }

    /// The same, for the call sites that have a new target.
    pub fn doom_for_call_sites(&mut self) -> bool {
        for (code, installed) in &self.installed {
            for changed in installed.site_targets.iter().filter(|site| !site.holds()) {
                crate::jit().history.note_retargeting(changed.guess);
                self.doomed.push(code.0);
            }
        }
        !self.doomed.is_empty()
    }

    pub fn doom(&mut self, code: &'static Code) {
        self.doomed.push(code);
    }

    /// Every frame of doomed code waits for a call, so what follows each call now deoptimises it.
    pub fn invalidate_doomed(&mut self, _stopped: &World) {
        for code in
            std::mem::take(&mut self.doomed).into_iter().filter(|code| !code.is_invalid.swap(true, Relaxed))
        {
            self.retire(code);
            self.detach(code);
            let Records { sites, encoded } = code.records();
            let returns =
                |details: Details| matches!(details.kind, SiteKind::Call { .. } | SiteKind::Runtime);
            for site in sites.iter().filter(|site| returns(decode(&encoded[site.details as usize..]).0)) {
                let (address, target) =
                    (code.address(site.offset as usize), self.stubs[&Stub::Helper(Helper::Invalidated)]);
                // SAFETY: the world is stopped, and sites are a call's length apart.
                unsafe {
                    memory::write(address, &[CALL]);
                    memory::patch(address + 1, memory::displacement(address + 1, target));
                }
            }
        }
    }

    pub fn wants_sweep(&self, is_full: bool) -> bool {
        self.retired_since_sweep > if is_full { 0 } else { SWEEP_BYTES }
    }

    /// Frees the retired code that no frame runs.
    pub fn sweep(&mut self, stopped: &World) {
        let running: HashSet<_> =
            stopped.threads().iter().flat_map(|thread| runtime::running_code(thread)).map(Meta).collect();
        let idle: Vec<_> = self.retired.extract_if(.., |code| !running.contains(&Meta(*code))).collect();
        idle.into_iter().for_each(|code| self.free(code));
        self.retired_since_sweep = 0;
    }

    /// The world is stopped, and no frame runs code that names a dead class.
    pub fn unload(&mut self, dead: &HashSet<Meta<Class>>) {
        let names_dead =
            |code: &Code| lock(&code.unloadable).iter().any(|&class| dead.contains(&Meta(class)));
        let ended: Vec<_> =
            self.installed.keys().map(|code| code.0).filter(|code| names_dead(code)).collect();
        ended.iter().for_each(|code| self.retire(code));
        self.retired.retain(|code| !names_dead(code));
        ended.into_iter().for_each(|code| self.free(code));

        let is_dead = |method: &Meta<Method>| dead.contains(&Meta(method.class()));
        self.callers.retain(|method, _| !is_dead(method));
        self.assumptions.retain(|class, _| !dead.contains(class));
        let Some(memory) = &mut self.memory else { return };
        let stubs = self.stubs.extract_if(|stub, _| match stub {
            Stub::Direct(method) | Stub::Virtual(method) => is_dead(method),
            Stub::Interface(method, named) => is_dead(method) || dead.contains(named),
            _ => false,
        });
        stubs.for_each(|(stub, address)| memory.free(address, stub.size()));
        stubs::forget_selections();
    }
}
