//! How large the spaces are and when they are collected.

mod config;
mod geometry;
mod old;
mod settings;
mod young;

use std::time::Duration;

pub use config::HeapConfig;
pub(crate) use old::OldPolicy;
pub(crate) use settings::Settings;
pub(crate) use young::YoungPolicy;

const KIB: usize = 1 << 10;
const MIB: usize = 1 << 20;

/// Old addresses that stay free beyond what promotion is reckoned to need.
const SPARE_ADDRESSES: usize = 128 * MIB;

/// The old addresses that are sure to hold `young` bytes: promotion wastes less than a quarter.
pub(crate) fn promotion_reserve(young: usize) -> usize {
    young / 3 * 4 + SPARE_ADDRESSES
}

/// The young bytes that are sure to fit a `gap` of old addresses.
pub(crate) fn promotable(gap: usize) -> usize {
    gap.saturating_sub(SPARE_ADDRESSES) / 4 * 3
}

/// A running estimate of the share of time that some kind of pause takes.
#[derive(Default)]
struct TimeShare {
    paused: f64,
    elapsed: f64,
}

impl TimeShare {
    /// How much of the past each new sample leaves.
    const DECAY: f64 = 0.7;

    /// Adds a pause and the time since the previous one ended, and returns the estimate.
    fn record(&mut self, pause: Duration, elapsed: Duration) -> f64 {
        self.paused = self.paused * Self::DECAY + pause.as_secs_f64();
        self.elapsed = self.elapsed * Self::DECAY + elapsed.as_secs_f64();
        self.paused / self.elapsed.max(f64::MIN_POSITIVE)
    }
}
