//! What management beans report of a thread: how much it has waited, and allocated.

use std::time::{Duration, Instant};

use super::Thread;
use crate::jdk::ThreadStatus;

/// How often and how long a thread has been in some state.
#[derive(Clone, Copy, Default)]
pub struct WaitRecord {
    pub count: u64,
    finished: Duration,
    since: Option<Instant>,
}

impl WaitRecord {
    /// Includes a wait that is still going on.
    pub fn time(self) -> Duration {
        self.finished + self.since.map(|since| since.elapsed()).unwrap_or_default()
    }
}

#[derive(Clone, Copy, Default)]
pub struct Waits {
    /// On entering a monitor.
    pub blocked: WaitRecord,
    /// In `wait`, `sleep` and `park`.
    pub waited: WaitRecord,
}

impl Thread {
    /// Counts `body` as time spent in `status`.
    pub(crate) fn account_wait<T>(&self, status: ThreadStatus, body: impl FnOnce() -> T) -> T {
        let change = |change: fn(WaitRecord) -> WaitRecord| {
            let mut waits = self.waits.get();
            let record = if status == ThreadStatus::Blocked { &mut waits.blocked } else { &mut waits.waited };
            *record = change(*record);
            self.waits.set(waits);
        };
        change(|record| WaitRecord { count: record.count + 1, since: Some(Instant::now()), ..record });
        let result = body();
        change(|record| WaitRecord { finished: record.time(), since: None, ..record });
        result
    }

    /// The thread is the caller, or stopped.
    pub fn reset_wait_times(&self) {
        let reset = |record: WaitRecord| WaitRecord {
            finished: Duration::ZERO,
            since: record.since.map(|_| Instant::now()),
            ..record
        };
        self.waits.update(|waits| Waits { blocked: reset(waits.blocked), waited: reset(waits.waited) });
    }

    /// The thread is the caller, or stopped.
    pub fn allocated_bytes(&self) -> usize {
        self.tlab.allocated_bytes() - self.allocated_by_others.get()
    }
}
