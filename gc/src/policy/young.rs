//! Sizing the young generation, and choosing when objects leave it.
//!
//! Eden starts small, which suits the caches and costs little memory. It doubles while pauses take more
//! than their share of the time, and shrinks when they grow longer than the goal or become very rare.

use std::time::{Duration, Instant};

use super::geometry::align_down;
use super::{KIB, MIB, Settings, TimeShare};
use crate::Tenuring;
use crate::collect::Survival;

const SMALLEST_FILL: usize = MIB;
/// Eden does not outgrow this for the sake of time while the old generation is small.
const MODEST_EDEN: usize = 16 * MIB;
/// The Eden per millisecond of the pause goal beyond which a burst of survivors would far exceed the goal.
const EDEN_PER_MILLISECOND: usize = 3277 * KIB;
/// Work that is worth starting one more thread for.
const WORK_PER_THREAD: Duration = Duration::from_micros(1500);
/// How many collections promote at once before ageing is tried again.
const EAGER_COLLECTIONS: u32 = 24;

pub(crate) struct YoungPolicy {
    /// How much of Eden is filled between collections.
    fill: usize,
    tenuring_threshold: u8,
    /// Collections left that promote every survivor, because lately ageing only copied them twice.
    eager: u32,
    /// What the last collection would have taken on one thread.
    work: Duration,
    share: TimeShare,
    last_end: Instant,
}

impl YoungPolicy {
    pub fn new(settings: &Settings) -> Self {
        Self {
            fill: Self::first_fill(settings),
            tenuring_threshold: settings.max_tenuring_threshold(),
            eager: 0,
            work: Duration::ZERO,
            share: TimeShare::default(),
            last_end: Instant::now(),
        }
    }

    fn follows_pause_goal(settings: &Settings) -> bool {
        !settings.young_is_explicit() && !settings.config.serial
    }

    fn safe_fill(settings: &Settings) -> usize {
        align_down(settings.pause_goal().as_millis() as usize * EDEN_PER_MILLISECOND)
    }

    fn first_fill(settings: &Settings) -> usize {
        let initial = settings.geometry.initial.eden;
        if Self::follows_pause_goal(settings) { initial.min(Self::safe_fill(settings)) } else { initial }
    }

    pub fn fill(&self) -> usize {
        self.fill
    }

    pub fn eden_capacity(&self, settings: &Settings) -> usize {
        self.fill.max(settings.geometry.initial.eden)
    }

    pub fn survivor_capacity(&self, settings: &Settings) -> usize {
        settings.geometry.survivor_beside(self.fill)
    }

    pub fn tenuring_threshold(&self) -> u8 {
        if self.eager > 0 { 0 } else { self.tenuring_threshold }
    }

    pub fn workers(&self, settings: &Settings) -> usize {
        match self.work.div_duration_f64(WORK_PER_THREAD) as usize {
            0 | 1 => 1,
            wanted => wanted.min(settings.parallel_threads()),
        }
    }

    /// Goes back to the first size, after a program has asked for memory to be given up.
    pub fn restart(&mut self, settings: &Settings) {
        *self = Self::new(settings);
    }

    /// Makes Eden as large as it can be, for a heap so full that every collection is a full one.
    pub fn maximise(&mut self, settings: &Settings) {
        self.fill = settings.geometry.max.eden;
    }

    /// Learns from a young collection that took `pause`.
    pub fn record(
        &mut self,
        settings: &Settings,
        survival: &Survival,
        pause: Duration,
        old_used: usize,
    ) -> Tenuring {
        let now = Instant::now();
        let share = self.share.record(pause, now - std::mem::replace(&mut self.last_end, now));
        // Threads do not divide the time evenly, so each further one is counted as half.
        self.work = survival.copy_time.mul_f64((survival.workers + 1) as f64 / 2.0);
        let tenuring = self.adjust_tenuring(settings, survival);
        if survival.eden_used >= self.fill / 2 {
            self.fill = self.next_fill(settings, survival.copy_time, share, old_used);
        }
        tenuring
    }

    fn next_fill(&self, settings: &Settings, copy_time: Duration, share: f64, old_used: usize) -> usize {
        let geometry = &settings.geometry;
        let paced = Self::follows_pause_goal(settings);
        // Aiming below the goal leaves room for variation, and for helping a background cycle.
        let load = if paced { copy_time.div_duration_f64(settings.pause_goal()) } else { 0.0 };
        let thrifty = MODEST_EDEN.max(align_down(old_used / 2));
        let ceiling = match () {
            _ if settings.young_is_explicit() || settings.config.gc_time_ratio.is_some() => geometry.max.eden,
            _ if paced => thrifty.min(Self::safe_fill(settings)),
            _ => thrifty,
        };
        let ceiling = ceiling.clamp(geometry.initial.eden, geometry.max.eden);
        let floor = if paced { SMALLEST_FILL.min(geometry.initial.eden) } else { geometry.initial.eden };
        let wanted = self.fill < geometry.initial.eden || share > settings.time_share_goal();
        let factor = match () {
            _ if load > 0.7 => (0.6 / load).max(0.5),
            _ if wanted => (0.5 / load).clamp(1.0, 2.0),
            _ if share < settings.time_share_goal() / 16.0 && self.fill > geometry.initial.eden => 0.9,
            _ => 1.0,
        };
        align_down((self.fill as f64 * factor) as usize).clamp(floor, ceiling)
    }

    /// As in Serial, the threshold is the age at which survivors outgrow `TargetSurvivorRatio`.
    fn adjust_tenuring(&mut self, settings: &Settings, survival: &Survival) -> Tenuring {
        let target = settings.config.target_survivor_ratio.unwrap_or(50).min(100);
        let desired_survivor_size = self.survivor_capacity(settings) * target / 100;
        let max_threshold = settings.max_tenuring_threshold();
        let mut total = 0;
        let crowded_age = survival.bytes_by_age.iter().position(|bytes| {
            total += bytes;
            total > desired_survivor_size
        });
        self.tenuring_threshold = crowded_age.map_or(max_threshold, |age| max_threshold.min(age as u8));

        let adaptive = Self::follows_pause_goal(settings) && settings.config.max_tenuring_threshold.is_none();
        let is_stream = survival.survivors_used.min(survival.from_eden) > (self.fill / 32).max(128 * KIB);
        let ageing_failed = survival.from_survivors > survival.survivors_used / 10 * 9;
        self.eager = match adaptive && is_stream && ageing_failed {
            true => EAGER_COLLECTIONS,
            // Once few objects survive, ageing them is cheap again.
            false if survival.from_eden < survival.eden_used / 64 => 0,
            false => self.eager.saturating_sub(1),
        };
        let (bytes_by_age, threshold) = (survival.bytes_by_age, self.tenuring_threshold());
        Tenuring { bytes_by_age, desired_survivor_size, threshold, max_threshold }
    }
}
