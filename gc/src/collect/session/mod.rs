//! Chooses which collections a request needs, runs them, and applies the sizing policy.

mod cycle;

use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use super::background::Pause;
use super::collector::{Collector, Shared};
use super::full::{self, Target};
use super::marker::Losses;
use super::references::Clearing;
use super::verify::verify;
use super::young::{self, Plan};
use crate::policy::OldPolicy;
use crate::{Cause, Collection, CollectionKind, Outcome, Request, Roots, os};

/// Under stress, one collection in this many is a full one.
const STRESS_FULL_PERIOD: u64 = 23;

/// One stop of the world, which may hold several collections.
pub(super) struct Session<'a> {
    state: &'a mut Collector,
    heap: &'a Shared,
    roots: &'a mut dyn Roots,
    pause: Pause<'a>,
    /// The program is idle, so no free memory is worth keeping.
    is_idle: bool,
    /// A marking has ended during the current collection.
    has_marked: bool,
    outcome: Outcome,
}

impl<'a> Session<'a> {
    pub fn new(
        state: &'a mut Collector,
        heap: &'a Shared,
        roots: &'a mut dyn Roots,
        pause: Pause<'a>,
    ) -> Self {
        Self { state, heap, roots, pause, is_idle: false, has_marked: false, outcome: Outcome::default() }
    }

    pub fn serve(mut self, request: Request) -> Outcome {
        match request {
            Request::Allocation { bytes } => self.outcome.allocation = self.make_room(bytes),
            Request::Full { cause, clear_soft } => self.full(cause, clear_soft, Target::Compact),
            Request::Idle => self.shrink(),
        }
        self.outcome
    }

    fn shrink(&mut self) {
        let Shared { settings, memory, .. } = self.heap;
        self.is_idle = true;
        self.state.young.restart(settings);
        self.state.old.restart();
        if self.state.cycle.is_some() {
            self.young(Cause::Idle, 0);
        } else if OldPolicy::prefers_background(settings, memory.old.small_used()) {
            self.state.request_cycle(Cause::Idle);
            self.young(Cause::Idle, 0);
        } else {
            self.full(Cause::Idle, false, Target::Compact);
        }
        // Scattered survivors keep whole regions, which only a compaction gives back.
        if !self.outcome.cycles.is_empty() && OldPolicy::is_sparse(memory.old.used(), memory.old.footprint())
        {
            self.full(Cause::Idle, false, Target::Compact);
        }
        memory.eden.trim(0);
        memory.survivors.trim(0);
    }

    /// Escalates until `bytes` can be allocated: young, full, then full without soft references.
    fn make_room(&mut self, bytes: usize) -> Option<usize> {
        let (settings, old) = (&self.heap.settings, &self.heap.memory.old);
        let born_old = || if bytes > self.heap.limits.largest_young.load(Relaxed) { bytes } else { 0 };
        let max = settings.old_limit();
        let stress_full =
            settings.config.stress && (self.state.collections + 1).is_multiple_of(STRESS_FULL_PERIOD);
        if old.used() <= max && !stress_full {
            self.young(Cause::AllocationFailure, born_old());
            let background =
                OldPolicy::prefers_background(settings, old.small_used()) || self.state.cycle.is_some();
            let room = if background { max } else { self.state.old.capacity() };
            let is_fragmented =
                self.state.cycle.is_none() && self.state.old.is_fragmented(settings, old.footprint());
            if old.used().saturating_add(born_old()) <= room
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
        let (geometry, used) = (&self.heap.settings.geometry, self.heap.memory.old.used());
        let room = if bytes <= geometry.max.eden { geometry.usable() } else { geometry.max.old };
        used.saturating_add(bytes) <= room
    }

    fn allocate(&mut self, bytes: usize) -> Option<usize> {
        let Shared { settings, memory, limits } = self.heap;
        if bytes <= limits.largest_young.load(Relaxed) {
            self.state.set_limits(self.heap, bytes);
            return memory.eden.allocate(bytes);
        }
        if !self.fits(bytes) {
            return None;
        }
        let address = memory.old.allocate(bytes, limits.reserve.load(Relaxed))?;
        self.state.old.cover(settings, memory.old.used());
        self.state.set_limits(self.heap, 0);
        Some(address)
    }

    /// A young collection, with whatever a background cycle needs of a pause. `born_old` bytes are
    /// about to be added to the old generation.
    fn young(&mut self, cause: Cause, born_old: usize) {
        let Shared { settings, memory, .. } = self.heap;
        let stress = settings.config.stress;
        let mut collection = self.begin(CollectionKind::Young, cause);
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
        let survival = young::collect(memory, &mut self.state.workers, &plan, self.roots);
        collection.promoted = survival.promoted;
        self.outcome.cleared_cells += survival.cleared_cells;
        collection.tenuring = Some(policy.record(settings, &survival, memory.old.used()));
        policy.make_room_for(settings, born_old, memory.old.used());

        self.drive_cycle(cycle_cause, collection.start, &survival);
        self.prepare_for_promotion(survival.promoted);
        self.end(collection);
    }

    /// Has another thread take the page faults of a growing old generation, which would otherwise be
    /// most of the next pause.
    fn prepare_for_promotion(&self, promoted: usize) {
        const HUGE_PAGE: usize = 2 << 20;
        let (settings, old) = (&self.heap.settings, &self.heap.memory.old);
        let bytes = (8 * promoted).min(old.small_used() / 16).min(old.gap() / 8).next_multiple_of(HUGE_PAGE);
        if bytes == 0
            || !OldPolicy::prefers_background(settings, old.small_used())
            || settings.parallel_threads() == 1
        {
            return;
        }
        let fresh = old.extend_ahead(bytes);
        if !fresh.is_empty() {
            // A page at a time, and never during a pause, when it would take a worker's processor.
            let mut pages =
                fresh.clone().step_by(HUGE_PAGE).map(move |start| start..fresh.end.min(start + HUGE_PAGE));
            let (gate, job) = (self.state.gate.clone(), self.pause.current_job());
            let _detached = super::worker_thread()
                .spawn(move || gate.run(job, || pages.next().map(os::populate).is_some()));
        }
    }

    fn report_losses(&mut self, losses: Losses) {
        self.outcome.dead_classes.extend(losses.classes);
        self.outcome.cleared_cells += losses.weak_cells;
        self.has_marked = true;
    }

    pub fn full(&mut self, cause: Cause, clear_soft: bool, target: Target) {
        let Shared { settings, memory, .. } = self.heap;
        let mut collection = self.begin(CollectionKind::Full, cause);
        self.pause.dismiss_threads();
        self.state.requested_cycle = None;
        if let Some(cycle) = self.state.cycle.take() {
            cycle.abandon(&memory.old);
        }
        let clearing = if clear_soft { Clearing::ALL } else { Clearing::SoftBefore(self.soft_cutoff()) };
        let is_pinned = target == Target::CompactAll && self.heap.limits.pins.load(Relaxed) > 0;
        let target = if is_pinned { Target::Compact } else { target };
        let report = full::collect(memory, &mut self.state.workers, self.roots, clearing, target);
        self.report_losses(report.losses);
        (collection.phases, collection.promoted) = (report.phases, report.promoted);

        match cause {
            Cause::AllocationFailure => {
                self.state.old.record_forced_pause(settings, collection.start.elapsed())
            }
            Cause::SystemGc | Cause::DiagnosticCommand => {
                self.state.young.restart(settings);
                self.state.old.restart();
            }
            _ => {}
        }
        self.state.old.resize(settings, memory.old.used());
        self.state.young.stop_pacing();
        if memory.old.used() + self.state.young.fill() > settings.old_limit() {
            self.state.young.maximise(settings);
        }
        let keep =
            if cause == Cause::AllocationFailure { self.spare_old() } else { self.spare_old().min(1 << 20) };
        while memory.old.release_some(keep) {}
        self.end(collection);
    }

    /// The free memory that the old generation will soon use again.
    fn spare_old(&self) -> usize {
        if self.is_idle { 0 } else { self.state.old.capacity().saturating_sub(self.heap.memory.old.used()) }
    }

    /// As on HotSpot, a soft reference may go unused for a time that grows with the free memory.
    fn soft_cutoff(&self) -> i64 {
        let free_megabytes = self.heap.settings.geometry.usable().saturating_sub(self.state.old.live()) >> 20;
        let grace = free_megabytes
            .saturating_mul(self.heap.settings.config.soft_ref_lru_policy_ms_per_mb.unwrap_or(1000));
        self.state.soft_clock.saturating_sub_unsigned(grace as u64)
    }

    fn begin(&mut self, kind: CollectionKind, cause: Cause) -> Collection {
        if self.heap.settings.config.stress {
            verify(&self.heap.memory, self.roots, "before a collection");
        }
        let (id, before) = (self.state.collections, self.state.spaces(self.heap));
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
            marked: false,
            tenuring: None,
            phases: Vec::new(),
        }
    }

    fn end(&mut self, mut collection: Collection) {
        let Shared { settings, memory, .. } = self.heap;
        // Some slack keeps an Eden that wavers from paying for its pages again and again.
        let slack = if collection.kind == CollectionKind::Young { 2 } else { 1 };
        memory.eden.trim(slack * self.state.young.fill());
        memory.survivors.trim(slack * self.state.young.survivor_capacity(settings));
        self.state.set_limits(self.heap, 0);
        self.state.soft_clock = self.state.born.elapsed().as_millis() as i64;
        collection.marked = std::mem::take(&mut self.has_marked);
        collection.after = self.state.spaces(self.heap);
        collection.pause = collection.start.elapsed();
        self.outcome.collections.push(collection);
        if settings.config.stress {
            verify(memory, self.roots, "after a collection");
        }
    }
}
