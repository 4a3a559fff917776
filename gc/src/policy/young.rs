//! Sizing the young generation, and choosing when objects leave it.
//!
//! Eden starts small, which suits the caches and costs little memory. It doubles while pauses take more
//! than their share of the time, and shrinks when they grow longer than the goal or become very rare.
//! The larger Eden is beside the old generation, the more time it must save to be worth doubling.

use std::time::{Duration, Instant};

use super::geometry::align_down;
use super::{KIB, MIB, Settings, TimeShare};
use crate::Tenuring;
use crate::collect::Survival;

const SMALLEST_FILL: usize = MIB;
/// Eden does not outgrow this for the sake of time while the old generation is smaller.
const MODEST_EDEN: usize = 16 * MIB;
/// Work that is worth waking one more thread for.
const WORK_PER_THREAD: Duration = Duration::from_micros(400);
/// How many collections run on one thread after helpers have found next to nothing to do.
const SOLITARY_COLLECTIONS: u32 = 8;
/// How many collections promote at once before ageing is tried again.
const EAGER_COLLECTIONS: u32 = 24;

pub(crate) struct YoungPolicy {
    /// How much of Eden is filled between collections.
    fill: usize,
    /// Less than that while the program is held back for a background cycle.
    paced_fill: usize,
    tenuring_threshold: u8,
    /// Collections left that promote every survivor, because lately ageing only copied them twice.
    eager: u32,
    /// What the last collection would have taken on one thread.
    work: Duration,
    /// Collections left that ask for no help.
    solitary: u32,
    share: TimeShare,
    last_end: Instant,
}

impl YoungPolicy {
    /// Unless its size was given, Eden takes only objects of which it has room for this many.
    const LARGEST_OBJECTS: usize = 4;

    pub fn new(settings: &Settings) -> Self {
        Self {
            fill: Self::first_fill(settings),
            paced_fill: usize::MAX,
            tenuring_threshold: settings.max_tenuring_threshold(),
            eager: 0,
            work: Duration::ZERO,
            solitary: 0,
            share: TimeShare::default(),
            last_end: Instant::now(),
        }
    }

    fn first_fill(settings: &Settings) -> usize {
        let initial = settings.geometry.initial.eden;
        if settings.follows_pause_goal() { initial.min(settings.safe_fill()) } else { initial }
    }

    pub fn fill(&self) -> usize {
        self.fill
    }

    /// How much may be allocated before the next collection.
    pub fn allowance(&self, settings: &Settings) -> usize {
        // Compiled code allocates a little more on its way to a safepoint, which must not touch another huge page.
        const MARGIN: usize = 32 * KIB;
        (self.fill - if settings.follows_pause_goal() { MARGIN } else { 0 }).min(self.paced_fill)
    }

    /// Makes pauses, each of which helps a background cycle, come sooner while the cycle is behind or
    /// the old generation's `room` is running out.
    pub fn pace(&mut self, settings: &Settings, survival: &Survival, room: Option<usize>, keeps_up: bool) {
        const SMALLEST: usize = 128 * KIB;
        const PAUSES_LEFT: usize = 8;
        let Some(room) = room.filter(|_| settings.follows_pause_goal()) else { return self.stop_pacing() };
        let by_progress =
            if keeps_up { self.paced_fill.saturating_mul(2) } else { self.allowance(settings) / 2 };
        let surviving_share = survival.from_eden as f64 / survival.eden_used.max(1) as f64;
        let by_room = ((room / PAUSES_LEFT) as f64 / surviving_share.max(f64::EPSILON)) as usize;
        self.paced_fill = by_progress.min(by_room).max(SMALLEST);
    }

    pub fn stop_pacing(&mut self) {
        self.paced_fill = usize::MAX;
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
            _ if self.solitary > 0 => 1,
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

    /// Learns from a young collection.
    pub fn record(&mut self, settings: &Settings, survival: &Survival, old_used: usize) -> Tenuring {
        let now = Instant::now();
        let share = self.share.record(survival.time, now - std::mem::replace(&mut self.last_end, now));
        self.work = survival.copy_time.div_f64((1.0 - survival.helped).max(1.0 / survival.workers as f64));
        self.solitary = match survival.workers > 1 && survival.helped < 0.1 {
            true => SOLITARY_COLLECTIONS,
            false => self.solitary.saturating_sub(1),
        };
        let tenuring = self.adjust_tenuring(settings, survival);
        if survival.eden_used >= self.fill / 2 {
            self.fill = self.next_fill(settings, survival.copy_time, share, old_used);
        }
        tenuring
    }

    /// Learns that an object of `bytes` was too large for Eden and caused a collection. Most die young, and
    /// in the old generation only a marking frees them, so Eden grows towards taking the next one.
    pub fn make_room_for(&mut self, settings: &Settings, bytes: usize, old_used: usize) {
        let (wanted, ceiling) =
            (bytes.saturating_mul(Self::LARGEST_OBJECTS), Self::ceiling(settings, old_used));
        if self.fill < wanted && wanted <= ceiling {
            self.fill = (2 * self.fill).min(ceiling);
        }
    }

    /// Objects of more bytes than this skip Eden.
    pub fn largest_object(&self, settings: &Settings) -> usize {
        let fitting =
            if settings.young_is_explicit() { self.fill } else { self.fill / Self::LARGEST_OBJECTS };
        let pretenured = settings.config.pretenure_size_threshold.filter(|&bytes| bytes > 0);
        fitting.min(pretenured.unwrap_or(usize::MAX))
    }

    fn ceiling(settings: &Settings, old_used: usize) -> usize {
        let geometry = &settings.geometry;
        let thrifty = MODEST_EDEN.max(align_down(old_used));
        let ceiling = match () {
            _ if settings.young_is_explicit() || settings.config.gc_time_ratio.is_some() => geometry.max.eden,
            _ if settings.follows_pause_goal() => thrifty.min(settings.safe_fill()),
            _ => thrifty,
        };
        ceiling.clamp(geometry.initial.eden, geometry.max.eden)
    }

    fn next_fill(&self, settings: &Settings, copy_time: Duration, share: f64, old_used: usize) -> usize {
        let initial = settings.geometry.initial.eden;
        let paced = settings.follows_pause_goal();
        // Aiming below the goal leaves room for variation, and for helping a background cycle.
        let load = if paced { copy_time.div_duration_f64(settings.pause_goal()) } else { 0.0 };
        let floor = if paced { SMALLEST_FILL.min(initial) } else { initial };
        let price = match settings.config.gc_time_ratio {
            Some(_) => 1.0,
            None => self.fill as f64 / (MODEST_EDEN / 4 + old_used / 16) as f64,
        };
        let goal = settings.time_share_goal() * price;
        let factor = match () {
            _ if load > 0.7 => (0.6 / load).max(0.5),
            _ if self.fill < initial || share > goal => (0.5 / load).clamp(1.0, 2.0),
            _ if share < goal / 16.0 && self.fill > initial => 0.9,
            _ => 1.0,
        };
        align_down((self.fill as f64 * factor) as usize).clamp(floor, Self::ceiling(settings, old_used))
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

        let adaptive = settings.follows_pause_goal() && settings.config.max_tenuring_threshold.is_none();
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
