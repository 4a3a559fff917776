//! Chooses which collections a request needs, runs them, and applies the sizing policy.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use super::background::{Gate, Pause};
use super::concurrent::{BackgroundCycle, Help};
use super::full::{self, Target};
use super::references::Clearing;
use super::verify::verify;
use super::young::{self, Plan};
use crate::address_map::OBJECT_ALIGNMENT;
use crate::policy::{OldPolicy, Settings, YoungPolicy};
use crate::space::{Memory, Promoter};
use crate::{Cause, Collection, CollectionKind, Cycle, Outcome, Request, Roots, Spaces, Usage};

/// Under stress, a collection follows this many bytes, or a share of the heap so that checking keeps up.
const STRESS_INTERVAL: usize = 48 << 10;
const STRESS_HEAP_SHARE: usize = 32;
/// Under stress, one collection in this many is a full one.
const STRESS_FULL_PERIOD: u64 = 23;

/// What the collector shares with running threads: above all, how far they may allocate.
#[derive(Default)]
pub(crate) struct Limits {
    /// Objects of more bytes than this are born old.
    pub largest_young: AtomicUsize,
    /// Objects are born old only while the old generation stays within this.
    pub old_used: AtomicUsize,
    /// The old generation's addresses that must stay free for promotion.
    pub reserve: AtomicUsize,
    /// While this is not zero, no large object moves.
    pub pins: AtomicUsize,
}

/// What lasts from one collection to the next.
pub(crate) struct Collector {
    young: YoungPolicy,
    old: OldPolicy,
    promoters: Vec<Promoter>,
    gate: Arc<Gate>,
    cycle: Option<BackgroundCycle>,
    /// Why the runtime wants a background cycle.
    requested_cycle: Option<&'static str>,
    collections: u64,
    cycles: u64,
    born: Instant,
    /// When the last collection ended, in milliseconds since `born`.
    soft_clock: i64,
}

impl Collector {
    pub fn new(settings: &Settings) -> Self {
        Self {
            young: YoungPolicy::new(settings),
            old: OldPolicy::new(settings),
            promoters: Vec::new(),
            gate: Arc::new(Gate::new()),
            cycle: None,
            requested_cycle: None,
            collections: 0,
            cycles: 0,
            born: Instant::now(),
            soft_clock: 0,
        }
    }

    pub fn soft_clock(&self) -> i64 {
        self.soft_clock
    }

    pub fn request_cycle(&mut self, cause: Cause) {
        self.requested_cycle = Some(cause.name());
    }

    /// The old generation may hold more than its maximum, as Serial leaves in Eden what a full
    /// collection cannot promote. That excess is reported as young.
    pub fn spaces(&self, settings: &Settings, memory: &Memory) -> Spaces {
        let (initial, max) = (settings.geometry.initial, settings.geometry.max);
        let usage = |initial, used: usize, capacity: usize, max| {
            let used = used.min(max);
            Usage { initial, used, committed: capacity.max(used), max }
        };
        let eden_used = memory.eden.used().len() + memory.old.used().saturating_sub(max.old);
        let survivor_used = memory.survivors.used().len() + eden_used.saturating_sub(max.eden);
        Spaces {
            eden: usage(initial.eden, eden_used, self.young.eden_capacity(settings), max.eden),
            survivor: usage(
                initial.survivor,
                survivor_used,
                self.young.survivor_capacity(settings),
                max.survivor,
            ),
            old: usage(initial.old, memory.old.used(), self.old.capacity(), max.old),
        }
    }

    /// Sets how far allocation may go before the next collection. Eden takes at least `least` bytes,
    /// if the heap's maximum allows.
    pub fn set_limits(&self, settings: &Settings, memory: &Memory, limits: &Limits, least: usize) {
        let (old_used, survivors) = (memory.old.used(), memory.survivors.used().len());
        let fill = self.young.fill();
        let stress_fill = STRESS_INTERVAL.max((old_used + memory.image().len()) / STRESS_HEAP_SHARE);
        let wanted = if settings.config.stress { stress_fill.min(fill) } else { fill };
        // Promotion wastes less than a quarter of the addresses that it takes.
        let promotable = (memory.old.gap() / 4 * 3).saturating_sub(survivors + (128 << 20));
        let allowed = settings.geometry.usable().saturating_sub(old_used + survivors).min(promotable);
        let eden = wanted.max(least).min(allowed) / OBJECT_ALIGNMENT * OBJECT_ALIGNMENT;
        memory.eden.set_size(eden);
        limits.reserve.store((eden + survivors) / 3 * 4 + (128 << 20), Relaxed);

        let largest_young = if settings.young_is_explicit() { fill } else { fill / 4 };
        let pretenured = settings.config.pretenure_size_threshold.filter(|&bytes| bytes > 0);
        limits.largest_young.store(largest_young.min(pretenured.unwrap_or(usize::MAX)), Relaxed);
        let old_limit = match () {
            // A cycle moves on in pauses, so they must keep coming.
            _ if self.cycle.is_some() || settings.config.stress => old_used + wanted,
            _ if OldPolicy::prefers_background(settings, memory.old.small_used()) => self.old.cycle_start(),
            _ => self.old.capacity(),
        };
        limits.old_used.store(old_limit.min(settings.geometry.max.old), Relaxed);
    }

    /// Runs `action` with background threads held still.
    fn paused<T>(
        &mut self,
        (settings, memory, limits): (&Settings, &Memory, &Limits),
        roots: &mut dyn Roots,
        action: impl FnOnce(&mut Session) -> T,
    ) -> (T, Outcome) {
        let gate = self.gate.clone();
        let (pause, outcome) = (gate.pause(), Outcome::default());
        let mut session = Session { state: self, settings, memory, limits, roots, pause, outcome };
        let result = action(&mut session);
        (result, session.outcome)
    }

    pub fn collect(
        &mut self,
        heap: (&Settings, &Memory, &Limits),
        request: Request,
        roots: &mut dyn Roots,
    ) -> Outcome {
        let (allocation, outcome) = self.paused(heap, roots, |session| match request {
            Request::Allocation { bytes } => session.make_room(bytes),
            Request::Full { cause, clear_soft } => {
                session.full(cause, clear_soft, Target::Compact);
                None
            }
        });
        Outcome { allocation, ..outcome }
    }

    /// Moves every live object to the image, if they fit.
    pub fn build_image(&mut self, heap: (&Settings, &Memory, &Limits), roots: &mut dyn Roots) {
        self.paused(heap, roots, |session| session.full(Cause::SystemGc, false, Target::Image));
    }

    /// Holds background threads still while `action` runs.
    pub fn undisturbed<T>(&self, action: impl FnOnce() -> T) -> T {
        let _pause = self.gate.pause();
        action()
    }

    /// Ends all background work, before the heap is unmapped.
    pub fn shut_down(&mut self, memory: &Memory) {
        let mut pause = self.gate.pause();
        pause.dismiss_threads();
        if let Some(cycle) = self.cycle.take() {
            cycle.abandon(&memory.old);
        }
    }
}

/// One stop of the world, which may hold several collections.
struct Session<'a> {
    state: &'a mut Collector,
    settings: &'a Settings,
    memory: &'a Memory,
    limits: &'a Limits,
    roots: &'a mut dyn Roots,
    pause: Pause<'a>,
    outcome: Outcome,
}

impl Session<'_> {
    /// Escalates until `bytes` can be allocated: young, full, then full without soft references.
    fn make_room(&mut self, bytes: usize) -> Option<usize> {
        let (settings, old) = (self.settings, &self.memory.old);
        let born_old = if bytes > self.limits.largest_young.load(Relaxed) { bytes } else { 0 };
        let max = settings.geometry.max.old;
        let stress_full =
            settings.config.stress && (self.state.collections + 1).is_multiple_of(STRESS_FULL_PERIOD);
        if old.used() <= max && !stress_full {
            self.young(born_old);
            let background =
                OldPolicy::prefers_background(settings, old.small_used()) || self.state.cycle.is_some();
            let room = if background { max } else { self.state.old.capacity() };
            let is_fragmented =
                self.state.cycle.is_none() && self.state.old.is_fragmented(settings, old.footprint());
            if old.used().saturating_add(born_old) <= room
                && !is_fragmented
                && let Some(address) = self.allocate(bytes)
            {
                return Some(address);
            }
        }
        let first = if settings.config.stress { Target::CompactAll } else { Target::Compact };
        self.full(Cause::AllocationFailure, false, first);
        self.allocate(bytes).or_else(|| {
            // Moving large objects helps only if there is room for the object, but no addresses.
            let target = if self.fits(bytes) { Target::CompactAll } else { Target::Compact };
            self.full(Cause::AllocationFailure, true, target);
            self.allocate(bytes)
        })
    }

    /// Whether the heap's maximum has room for one more object, in the old generation or in Eden.
    fn fits(&self, bytes: usize) -> bool {
        let (geometry, used) = (&self.settings.geometry, self.memory.old.used());
        let room = if bytes <= geometry.max.eden { geometry.usable() } else { geometry.max.old };
        used.saturating_add(bytes) <= room
    }

    fn allocate(&mut self, bytes: usize) -> Option<usize> {
        let (settings, memory, limits) = (self.settings, self.memory, self.limits);
        if bytes <= limits.largest_young.load(Relaxed) {
            self.state.set_limits(settings, memory, limits, bytes);
            return memory.eden.allocate(bytes);
        }
        if !self.fits(bytes) {
            return None;
        }
        let address = memory.old.allocate(bytes, limits.reserve.load(Relaxed))?;
        self.state.old.cover(settings, memory.old.used());
        self.state.set_limits(settings, memory, limits, 0);
        Some(address)
    }

    /// A young collection, with whatever a background cycle needs of a pause. `born_old` bytes are
    /// about to be added to the old generation.
    fn young(&mut self, born_old: usize) {
        let (settings, memory, stress) = (self.settings, self.memory, self.settings.config.stress);
        let mut collection = self.begin(CollectionKind::Young, Cause::AllocationFailure);
        let cycle_cause = self.cycle_cause(born_old);
        let policy = &mut self.state.young;
        let plan = Plan {
            tenuring_threshold: if cycle_cause.is_some() { 0 } else { policy.tenuring_threshold() },
            survivor_capacity: policy.survivor_capacity(settings),
            clearing: Clearing::KEEP_SOFT,
            workers: match stress && collection.id % 4 == 3 {
                true => settings.parallel_threads(),
                false => policy.workers(settings),
            },
            poison: stress,
        };
        let survival = young::collect(memory, &mut self.state.promoters, &plan, self.roots);
        collection.promoted = survival.promoted;
        collection.tenuring =
            Some(policy.record(settings, &survival, collection.start.elapsed(), memory.old.used()));

        let cycle_work_start = Instant::now();
        match cycle_cause {
            Some(cause) => self.begin_cycle(cause),
            None => self.advance_cycle(collection.start),
        }
        if let Some(cycle) = &mut self.state.cycle {
            cycle.report.pause += cycle_work_start.elapsed();
            self.state.old.cover(settings, memory.old.used());
        }
        self.end(collection);
    }

    /// Why a background cycle should begin now, if it should.
    fn cycle_cause(&mut self, born_old: usize) -> Option<&'static str> {
        let (settings, old) = (self.settings, &self.memory.old);
        if self.state.cycle.is_some() || settings.config.serial {
            return None;
        }
        let due = OldPolicy::prefers_background(settings, old.small_used())
            && old.used().saturating_add(born_old) > self.state.old.cycle_start();
        let stress = settings.config.stress && self.state.collections.is_multiple_of(3);
        self.state.requested_cycle.take().or(due.then_some("Occupancy")).or(stress.then_some("Stress"))
    }

    fn begin_cycle(&mut self, cause: &'static str) {
        let (id, none) = (self.state.cycles, Duration::ZERO);
        self.state.cycles += 1;
        let report = Cycle { id, cause, start: Instant::now(), total: none, pause: none, live: 0, freed: 0 };
        let threads = if self.settings.config.stress { 0 } else { self.settings.concurrent_threads() };
        let clearing = self.soft_policy();
        let cycle = BackgroundCycle::begin(self.memory, self.roots, clearing, threads, report);
        cycle.start_threads(&self.state.gate, &mut self.pause, &self.memory.old, 0);
        self.state.cycle = Some(cycle);
    }

    fn advance_cycle(&mut self, pause_start: Instant) {
        let (settings, old) = (self.settings, &self.memory.old);
        let Some(mut cycle) = self.state.cycle.take() else { return };
        if cycle.is_marking() {
            let growth = old.used() - cycle.used_at_start;
            let help = self.help_for(&cycle, pause_start);
            let dead_classes = cycle.help_mark(self.memory, self.roots, help);
            if let Some(dead_classes) = dead_classes {
                self.outcome.dead_classes.extend(dead_classes);
                self.state.promoters.clear();
                self.state.old.record_cycle(settings, old.used(), growth);
            }
            if !cycle.is_marking() || cycle.threads_are_idle() {
                let keep = self.spare_old();
                cycle.start_threads(&self.state.gate, &mut self.pause, old, keep);
            }
        } else if !(0..if settings.config.stress { 8 } else { 32 }).all(|_| old.sweep_some()) {
            cycle.report.total = cycle.report.start.elapsed();
            self.outcome.cycles.push(cycle.report);
            return;
        }
        self.state.cycle = Some(cycle);
    }

    /// Paces the program: marking must be as far along as the old generation is towards its limit.
    fn help_for(&self, cycle: &BackgroundCycle, pause_start: Instant) -> Help {
        if self.settings.config.stress {
            const BYTES_PER_TASK: usize = 100;
            return Help::Fixed(cycle.used_at_start / BYTES_PER_TASK + 1);
        }
        let (start, goal) = (cycle.used_at_start, self.settings.pause_goal());
        let limit = self.state.old.capacity().max(start + start / 2).min(self.settings.geometry.max.old);
        let consumed = (self.memory.old.used() - start) as f64 / limit.saturating_sub(start).max(1) as f64;
        // Threads have the first quarter to themselves, and the last tenth is a margin.
        let progress = (consumed - 0.25) / 0.65;
        Help::Paced { progress, deadline: (pause_start + goal.mul_f64(0.9)).max(Instant::now() + goal / 4) }
    }

    fn full(&mut self, cause: Cause, clear_soft: bool, target: Target) {
        let (settings, memory) = (self.settings, self.memory);
        let mut collection = self.begin(CollectionKind::Full, cause);
        self.pause.dismiss_threads();
        self.state.requested_cycle = None;
        if let Some(cycle) = self.state.cycle.take() {
            cycle.abandon(&memory.old);
        }
        let clearing = if clear_soft { Clearing::ALL } else { self.soft_policy() };
        let is_pinned = target == Target::CompactAll && self.limits.pins.load(Relaxed) > 0;
        let target = if is_pinned { Target::Compact } else { target };
        let report = full::collect(memory, &mut self.state.promoters, self.roots, clearing, target);
        self.outcome.dead_classes.extend(report.dead_classes);
        (collection.phases, collection.promoted) = (report.phases, report.promoted);

        match cause {
            Cause::AllocationFailure => {
                self.state.old.record_forced_pause(settings, collection.start.elapsed())
            }
            Cause::SystemGc | Cause::DiagnosticCommand | Cause::Idle => {
                self.state.young.restart(settings);
                self.state.old.restart();
            }
            _ => {}
        }
        self.state.old.resize(settings, memory.old.used());
        if memory.old.used() + self.state.young.fill() > settings.geometry.max.old {
            self.state.young.maximise(settings);
        }
        let keep =
            if cause == Cause::AllocationFailure { self.spare_old() } else { self.spare_old().min(1 << 20) };
        while memory.old.release_some(keep) {}
        if cause == Cause::Idle {
            memory.eden.trim(0);
            memory.survivors.trim(0);
        }
        self.end(collection);
    }

    /// The free memory that the old generation will soon use again.
    fn spare_old(&self) -> usize {
        self.state.old.capacity().saturating_sub(self.memory.old.used())
    }

    /// As on HotSpot, a soft reference may go unused for a time that grows with the free memory.
    fn soft_policy(&self) -> Clearing {
        let free_megabytes = self.settings.geometry.usable().saturating_sub(self.state.old.live()) >> 20;
        let grace =
            free_megabytes.saturating_mul(self.settings.config.soft_ref_lru_policy_ms_per_mb.unwrap_or(1000));
        Clearing::SoftBefore(self.state.soft_clock.saturating_sub_unsigned(grace as u64))
    }

    fn begin(&mut self, kind: CollectionKind, cause: Cause) -> Collection {
        if self.settings.config.stress {
            verify(self.memory, self.roots, "before a collection");
        }
        let (id, before) = (self.state.collections, self.state.spaces(self.settings, self.memory));
        self.state.collections += 1;
        Collection {
            id,
            kind,
            cause,
            start: Instant::now(),
            pause: Duration::ZERO,
            before,
            after: before,
            promoted: 0,
            tenuring: None,
            phases: Vec::new(),
        }
    }

    fn end(&mut self, mut collection: Collection) {
        let (settings, memory) = (self.settings, self.memory);
        // Some slack keeps an Eden that wavers from paying for its pages again and again.
        let slack = if collection.kind == CollectionKind::Young { 2 } else { 1 };
        memory.eden.trim(slack * self.state.young.fill());
        memory.survivors.trim(slack * self.state.young.survivor_capacity(settings));
        self.state.set_limits(settings, memory, self.limits, 0);
        self.state.soft_clock = self.state.born.elapsed().as_millis() as i64;
        collection.after = self.state.spaces(settings, memory);
        collection.pause = collection.start.elapsed();
        self.outcome.collections.push(collection);
        if settings.config.stress {
            verify(memory, self.roots, "after a collection");
        }
    }
}
