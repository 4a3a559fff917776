//! One compilation, from bytecode to installed code.

use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use rjvm_options::Level;
use rjvm_runtime::Thread;
use rjvm_runtime::panics::recovering;
use rjvm_runtime::thread::lock;

use crate::code::{Artifact, Linkage, Refusal, Template};
use crate::lower::{Backend, Failure};
use crate::parse::{Compilation, Sources, Unit, parse};
use crate::world::World;
use crate::{jit, opt, report};

/// What a later run spends on the traps that lead to compiling a unit again.
const COST_OF_TRAPS: Duration = Duration::from_millis(1);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    /// It is installed, or may be compiled when it is next found hot.
    Done,
    Never,
}

/// What one thread keeps between compilations.
pub struct Compiler {
    backend: Backend,
    sources: Sources,
}

impl Compiler {
    pub fn new() -> Self {
        Self { backend: Backend::new(jit().is_stressed), sources: Sources::default() }
    }

    /// Handles of the current scope keep the unit's classes loaded afterwards.
    pub fn compile(&mut self, thread: &Thread, unit: Unit, attempt: u32) -> Verdict {
        let (started, mut world) = (Instant::now(), World::new(thread));
        let artifact = self.generate(&mut world, unit, attempt);
        if matches!(artifact, Err(Failure::Fault(_))) {
            *self = Self::new();
        }
        jit().nanoseconds.fetch_add(started.elapsed().as_nanos() as u64, Relaxed);
        let installed = artifact.as_ref().map(|artifact| install(&world, (unit, attempt), artifact));
        match installed {
            Ok(Ok(())) => {
                artifact
                    .iter()
                    .filter(|_| world.is_savable)
                    .for_each(|artifact| self.save(&world, (unit, attempt), artifact, started));
                return Verdict::Done;
            }
            Ok(Err(refusal)) => report::skipped(unit, &refusal),
            Err(failure) => report::skipped(unit, failure),
        }
        if matches!(installed, Ok(Err(Refusal::Stale))) { Verdict::Done } else { Verdict::Never }
    }

    fn save(&self, world: &World, compilation: (Unit, u32), artifact: &Artifact, started: Instant) {
        let profile = |method| Some((method, self.sources.cached(method)?.profile.snapshot()));
        let profiles = world.methods().filter_map(profile).collect();
        let spared = started.elapsed() + if compilation.1 == 0 { Duration::ZERO } else { COST_OF_TRAPS };
        world.thread.in_native(|| jit().saved.add(world, compilation, artifact, profiles, spared));
    }

    fn generate(&mut self, world: &mut World, unit: Unit, attempt: u32) -> Result<Artifact, Failure> {
        let (started, thread) = (Instant::now(), world.thread);
        let mut compilation = Compilation { unit, attempt, sources: &mut self.sources, inlined: Vec::new() };
        let graph = surviving_faults(|| parse(world, &mut compilation).ok_or(Failure::Unsupported))?;
        jit().queue.withdraw(&compilation.inlined, unit);
        let (inlined, parsed) = (compilation.inlined.len(), started.elapsed());
        let finish = || {
            let graph = opt::optimise(graph, world, &|guess| jit().history.may_guess(guess, attempt));
            let optimised = started.elapsed();
            report::log(Level::Trace, format_args!("graph of {unit}\n{graph}"));
            let artifact = self.backend.compile(&graph, world, unit)?;
            let times = [parsed, optimised - parsed, started.elapsed() - optimised];
            report::generated((unit, attempt), inlined, &artifact, times);
            Ok(artifact)
        };
        // Only the parser reads the heap, so the world may stop meanwhile.
        thread.in_native(|| surviving_faults(finish))
    }
}

/// A fault in the compiler has changed nothing that the program sees, so the unit can stay interpreted. Under
/// stress it is fatal, so that tests find it.
fn surviving_faults<T>(stage: impl FnOnce() -> Result<T, Failure>) -> Result<T, Failure> {
    if jit().is_stressed { stage() } else { recovering(stage).map_err(Failure::Fault)? }
}

fn install(world: &World, (unit, attempt): (Unit, u32), artifact: &Artifact) -> Result<(), Refusal> {
    let thread = world.thread;
    let try_once = || {
        let linkage = Linkage::of(world, artifact).map_err(|_| {
            thread.take_exception();
            Refusal::Stale
        })?;
        let Artifact { code, relocations, homes, records, .. } = artifact;
        let template = Template {
            code,
            relocations,
            homes: *homes,
            attempt,
            records: Ok(records.clone()),
            unfinished: None,
        };
        lock(&jit().registry).install(unit, template, linkage).map(report::compiled)
    };
    let outcome = try_once();
    let is_full = outcome == Err(Refusal::Full);
    if !lock(&jit().registry).wants_sweep(is_full) {
        return outcome;
    }
    thread.stop_the_world(|stopped| lock(&jit().registry).sweep(stopped));
    if is_full { try_once() } else { outcome }
}
