//! What lasts from one collection to the next, and the limits that allocation works within.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use super::background::Gate;
use super::concurrent::BackgroundCycle;
use super::full::Target;
use super::session::Session;
use super::young::Workers;
use crate::address_map::OBJECT_ALIGNMENT;
use crate::policy::{self, OldPolicy, Settings, YoungPolicy};
use crate::space::Memory;
use crate::{Cause, Outcome, Request, Roots, Spaces, Usage};

/// Under stress, a collection follows this many bytes, or a share of the heap so that checking keeps up.
const STRESS_INTERVAL: usize = 48 << 10;
const STRESS_HEAP_SHARE: usize = 32;

/// The parts of the heap that both running threads and the collector use.
pub(crate) struct Shared {
    pub settings: Settings,
    pub memory: Memory,
    pub limits: Limits,
}

/// What threads may do between collections.
#[derive(Default)]
pub(crate) struct Limits {
    /// Objects of more bytes than this are born old.
    pub largest_young: AtomicUsize,
    /// Objects are born old only while the old generation stays within this.
    pub old_used: AtomicUsize,
    /// Below this, the old generation has too little garbage to collect before it grows for one object.
    pub old_lean: AtomicUsize,
    /// The old generation's addresses that must stay free for promotion.
    pub reserve: AtomicUsize,
    /// While this is not zero, no large object moves.
    pub pins: AtomicUsize,
}

pub(crate) struct Collector {
    pub(super) young: YoungPolicy,
    pub old: OldPolicy,
    pub(super) workers: Workers,
    pub(super) gate: Arc<Gate>,
    pub(super) cycle: Option<BackgroundCycle>,
    /// Why the runtime wants a background cycle.
    pub(super) requested_cycle: Option<&'static str>,
    pub(super) collections: u64,
    pub(super) cycles: u64,
    pub(super) born: Instant,
    /// When the last collection ended, in milliseconds since `born`.
    pub soft_clock: i64,
    /// `soft_clock` when the last background cycle began.
    pub(super) cycle_clock: i64,
}

impl Collector {
    pub fn new(settings: &Settings) -> Self {
        Self {
            young: YoungPolicy::new(settings),
            old: OldPolicy::new(settings),
            workers: Workers::default(),
            gate: Arc::default(),
            cycle: None,
            requested_cycle: None,
            collections: 0,
            cycles: 0,
            born: Instant::now(),
            soft_clock: 0,
            cycle_clock: 0,
        }
    }

    pub fn request_cycle(&mut self, cause: Cause) {
        self.requested_cycle = Some(cause.name());
    }

    /// The old generation may hold more than its maximum, as Serial leaves in Eden what a full
    /// collection cannot promote, and as `Settings::old_limit` allows. That excess is reported as young.
    pub fn spaces(&self, Shared { settings, memory, .. }: &Shared) -> Spaces {
        let (initial, max) = (settings.geometry.initial, settings.geometry.max);
        let usage = |initial, used: usize, capacity: usize, max| {
            let used = used.min(max);
            Usage { initial, used, committed: capacity.max(used), max }
        };
        let borrowed = self.old.capacity().saturating_sub(max.old);
        let eden_capacity = (self.young.eden_capacity(settings) + borrowed).min(max.eden);
        let eden_used = memory.eden.used().len() + memory.old.used().saturating_sub(max.old);
        let survivor_used = memory.survivors.used().len() + eden_used.saturating_sub(max.eden);
        Spaces {
            occupied_survivor: memory.survivors.current(),
            eden: usage(initial.eden, eden_used, eden_capacity, max.eden),
            survivor: usage(
                initial.survivor,
                survivor_used,
                self.young.survivor_capacity(settings),
                max.survivor,
            ),
            old: usage(initial.old, memory.old.used(), self.old.capacity() - borrowed, max.old),
            large: memory.old.used().saturating_sub(memory.old.small_used()),
        }
    }

    /// Sets how far allocation may go before the next collection. Eden takes at least `least` bytes,
    /// if the heap's maximum allows.
    pub fn set_limits(&self, Shared { settings, memory, limits }: &Shared, least: usize) {
        let (old_used, survivors) = (memory.old.used(), memory.survivors.used().len());
        let fill = self.young.allowance(settings);
        let stress_fill = STRESS_INTERVAL.max((old_used + memory.image().len()) / STRESS_HEAP_SHARE);
        let wanted = if settings.config.stress { stress_fill.min(fill) } else { fill };
        let promotable = policy::promotable(memory.old.gap()).saturating_sub(survivors);
        let allowed = settings.geometry.usable().saturating_sub(old_used + survivors).min(promotable);
        let eden = wanted.max(least).min(allowed) / OBJECT_ALIGNMENT * OBJECT_ALIGNMENT;
        memory.eden.set_size(eden, allowed);
        limits.reserve.store(policy::promotion_reserve(eden + survivors), Relaxed);

        limits.largest_young.store(self.young.largest_object(settings), Relaxed);
        let old_limit = match () {
            // A cycle moves on in pauses, so they must keep coming.
            _ if self.cycle.is_some() || settings.config.stress => old_used + wanted,
            _ if OldPolicy::prefers_background(settings, memory.old.small_used()) => self.old.cycle_start(),
            _ => self.old.capacity(),
        };
        limits.old_lean.store(if settings.config.stress { 0 } else { self.old.lean_size() }, Relaxed);
        limits.old_used.store(old_limit.min(settings.old_limit()), Relaxed);
    }

    pub fn collect(&mut self, heap: &Shared, request: Request, roots: &mut dyn Roots) -> Outcome {
        let gate = self.gate.clone();
        Session::new(self, heap, roots, gate.pause()).serve(request)
    }

    /// Moves every live object to the image, if they fit.
    pub fn build_image(&mut self, heap: &Shared, roots: &mut dyn Roots) {
        let gate = self.gate.clone();
        Session::new(self, heap, roots, gate.pause()).full(Cause::SystemGc, false, Target::Image);
    }

    /// Holds background threads still while `action` runs, with no reference waiting to be cleared.
    pub fn undisturbed<T>(&self, action: impl FnOnce() -> T) -> T {
        let _pause = self.gate.pause();
        self.cycle.iter().for_each(BackgroundCycle::clear_references);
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
