//! Sizing the old generation, and choosing how and when to collect it.

use std::ops::RangeInclusive;
use std::time::{Duration, Instant};

use super::geometry::SPACE_ALIGNMENT;
use super::{KIB, MIB, Settings, TimeShare};

const SMALLEST_HEADROOM: usize = 4 * MIB;
/// Headroom does not outgrow this for the sake of time.
const MODEST_HEADROOM: usize = 32 * MIB;
/// The small objects that a full collection handles in a millisecond.
const COMPACTED_PER_MILLISECOND: usize = 1600 * KIB;

pub(crate) struct OldPolicy {
    /// `MinHeapFreeRatio` and `MaxHeapFreeRatio`, which a running program may change.
    pub free_percentages: RangeInclusive<usize>,
    /// The committed size. Growing beyond it calls for a collection.
    capacity: usize,
    /// The bytes in use after the last marking.
    live: usize,
    /// The least free space that a collection leaves. It doubles while full collections come too often.
    headroom: usize,
    /// What the program is expected to add to the old generation during a background marking.
    runway: usize,
    share: TimeShare,
    last_end: Instant,
}

impl OldPolicy {
    pub fn new(settings: &Settings) -> Self {
        let config = &settings.config;
        Self {
            free_percentages: config.min_heap_free_ratio.unwrap_or(40)
                ..=config.max_heap_free_ratio.unwrap_or(70),
            capacity: settings.geometry.initial.old,
            live: 0,
            headroom: SMALLEST_HEADROOM,
            runway: 0,
            share: TimeShare::default(),
            last_end: Instant::now(),
        }
    }

    pub fn capacity(&self) -> usize {
        self.capacity
    }

    pub fn live(&self) -> usize {
        self.live
    }

    /// Up to this occupancy, a collection can find little that the last one did not.
    pub fn lean_size(&self) -> usize {
        self.live + SMALLEST_HEADROOM / 2
    }

    /// Whether a full collection would exceed the pause goal, so that background cycles should be used.
    pub fn prefers_background(settings: &Settings, small_used: usize) -> bool {
        !settings.config.serial
            && small_used > settings.pause_goal().as_millis() as usize * COMPACTED_PER_MILLISECOND
    }

    /// The occupancy at which a background cycle must begin in order to finish within the capacity.
    pub fn cycle_start(&self) -> usize {
        let free = self.capacity.saturating_sub(self.live);
        self.capacity - self.runway.clamp(free / 8, free / 4 * 3)
    }

    /// The share of a marking that should be done when the old generation has grown by `growth` since `start`.
    pub fn progress_due(&self, settings: &Settings, start: usize, growth: usize) -> f64 {
        let limit = self.capacity.max(start + start / 4).min(settings.old_limit());
        let consumed = growth as f64 / limit.saturating_sub(start).max(1) as f64;
        // Threads have the first quarter to themselves, and the last tenth is a margin.
        (consumed - 0.25) / 0.65
    }

    /// How much can be promoted before a full collection is due, if background cycles can hope to avoid one.
    pub fn room_for_cycles(&self, settings: &Settings, small_used: usize, used: usize) -> Option<usize> {
        let limit = settings.old_limit();
        let can_cope = Self::prefers_background(settings, small_used) && self.live < limit - limit / 16;
        can_cope.then(|| limit.saturating_sub(used))
    }

    /// Whether so much of the old generation is holes that nothing fits that it should be compacted.
    pub fn is_fragmented(&self, settings: &Settings, footprint: usize) -> bool {
        let max = settings.old_limit();
        footprint > (max + max / 8).min(self.capacity * 3) + MODEST_HEADROOM
    }

    /// Whether compacting is worth a long pause while the program is idle.
    pub fn is_sparse(used: usize, footprint: usize) -> bool {
        footprint > 2 * used + MODEST_HEADROOM
    }

    /// Grows to hold `used` bytes, as far as the maximum allows.
    pub fn cover(&mut self, settings: &Settings, used: usize) {
        self.capacity = self.capacity.max(used.next_multiple_of(SPACE_ALIGNMENT).min(settings.old_limit()));
    }

    pub fn record_cycle(
        &mut self,
        settings: &Settings,
        live: usize,
        freed: usize,
        growth_while_marking: usize,
    ) {
        let only_grows = freed < live / 16;
        // What came during the marking counts as live, but where objects die it has replaced as much.
        self.resize(
            settings,
            if only_grows { live } else { live - (growth_while_marking / 2).min(live / 8) },
        );
        // A heap that only grows loses nothing by a late start, unless it has no room to grow into.
        let is_relaxed = only_grows && self.capacity < settings.old_limit() / 2;
        self.runway = if is_relaxed { 0 } else { growth_while_marking * 5 / 4 };
    }

    /// Learns from a full collection that the program's allocation made necessary.
    pub fn record_forced_pause(&mut self, settings: &Settings, pause: Duration) {
        let now = Instant::now();
        let share = self.share.record(pause, now - std::mem::replace(&mut self.last_end, now));
        let most =
            if settings.config.gc_time_ratio.is_some() { settings.old_limit() } else { MODEST_HEADROOM };
        let headroom =
            if share > settings.time_share_goal() { self.headroom * 2 } else { self.headroom / 4 * 3 };
        self.headroom = headroom.min(most).max(SMALLEST_HEADROOM);
    }

    /// Forgets that time called for more headroom, after a program has asked for memory to be given up.
    pub fn restart(&mut self) {
        self.headroom = SMALLEST_HEADROOM;
    }

    /// Keeps the free share between `MinHeapFreeRatio` and `MaxHeapFreeRatio`.
    pub fn resize(&mut self, settings: &Settings, live: usize) {
        let with_free =
            |percent: usize| (live * 100).checked_div(100 - percent.min(100)).unwrap_or(usize::MAX);
        let least = with_free(*self.free_percentages.start()).max(live + self.headroom);
        let most = with_free(*self.free_percentages.end()).max(least);
        let capacity =
            self.capacity.clamp(least, most).clamp(settings.geometry.min_old, settings.old_limit());
        (self.capacity, self.live) = (capacity.next_multiple_of(SPACE_ALIGNMENT), live);
    }
}
