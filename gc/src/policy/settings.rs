//! The flags with their defaults filled in.

use std::num::NonZero;
use std::sync::OnceLock;
use std::time::Duration;

use super::HeapConfig;
use super::geometry::{Geometry, align_down};
use crate::header::MAX_AGE;
use crate::{HeapError, os};

pub(crate) struct Settings {
    pub config: HeapConfig,
    pub geometry: Geometry,
    processors: OnceLock<usize>,
}

impl Settings {
    pub fn new(config: HeapConfig) -> Result<Self, HeapError> {
        let geometry = Geometry::new(&config, Self::memory_gauge(&config))?;
        let processors = config
            .active_processor_count
            .filter(|&count| count > 0)
            .map_or_else(OnceLock::new, OnceLock::from);
        Ok(Self { config, geometry, processors })
    }

    /// A young generation that the user sized is used whole, and takes every object that fits.
    pub fn young_is_explicit(&self) -> bool {
        self.config.new_size.is_some() || self.config.max_new_size.is_some()
    }

    /// Whether Eden is filled only as far as meets the pause goal.
    pub fn follows_pause_goal(&self) -> bool {
        !self.young_is_explicit() && !self.config.serial
    }

    /// The Eden beyond which a burst of survivors would far exceed the pause goal.
    pub fn safe_fill(&self) -> usize {
        const BYTES_PER_MILLISECOND: usize = 3277 << 10;
        align_down(self.pause_goal().as_millis() as usize * BYTES_PER_MILLISECOND)
    }

    /// The most that the old generation holds before only full collections are left. In a large heap
    /// that includes the part of Eden which the pause goal keeps from ever being filled.
    pub fn old_limit(&self) -> usize {
        const EDEN_KEPT: usize = 64 << 20;
        let max = self.geometry.max;
        let lends = self.follows_pause_goal() && self.config.gc_time_ratio.is_none();
        let filled = self.safe_fill().max(EDEN_KEPT);
        max.old + if lends { max.eden.saturating_sub(filled) } else { 0 }
    }

    pub fn max_tenuring_threshold(&self) -> u8 {
        self.config.max_tenuring_threshold.map_or(MAX_AGE, |age| age.min(MAX_AGE.into()) as u8)
    }

    /// The share of time in pauses above which the heap grows.
    pub fn time_share_goal(&self) -> f64 {
        1.0 / (1.0 + self.config.gc_time_ratio.unwrap_or(49) as f64)
    }

    pub fn pause_goal(&self) -> Duration {
        const AN_HOUR: usize = 3_600_000;
        Duration::from_millis(self.config.max_gc_pause_millis.unwrap_or(10).clamp(1, AN_HOUR) as u64)
    }

    pub fn parallel_threads(&self) -> usize {
        const MOST_BY_DEFAULT: usize = 8;
        match self.config.serial {
            true => 1,
            false => self.threads(self.config.parallel_gc_threads, |all| all.min(MOST_BY_DEFAULT)),
        }
    }

    pub fn concurrent_threads(&self) -> usize {
        self.threads(self.config.conc_gc_threads, |all| all.div_ceil(4).min(4))
    }

    fn threads(&self, flag: Option<usize>, default: fn(usize) -> usize) -> usize {
        const MOST: usize = 256;
        flag.filter(|&threads| threads > 0).unwrap_or_else(|| default(self.processors())).min(MOST)
    }

    /// Counting processors takes several system calls, so it waits until threads are needed.
    pub fn processors(&self) -> usize {
        *self.processors.get_or_init(|| std::thread::available_parallelism().map_or(1, NonZero::get))
    }

    pub fn memory_gauge(config: &HeapConfig) -> fn() -> usize {
        if config.use_container_support == Some(false) { os::physical_memory } else { os::available_memory }
    }
}
