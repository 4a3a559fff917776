//! Threads that work beside the program and stand still during pauses.

use std::sync::PoisonError;
#[cfg(not(test))]
use std::sync::{RwLock, RwLockWriteGuard};

#[cfg(test)]
use loom::sync::{RwLock, RwLockWriteGuard};

/// The hand-shake between pauses and background threads. A thread works in short steps, each under the
/// read lock, and keeps nothing between them; so a pause, which holds the write lock, finds all the work
/// in shared queues and may finish or drop it. The number in the lock names the job that threads may do.
pub(super) struct Gate(RwLock<u64>);

/// While this exists, no background step runs.
pub(super) struct Pause<'a>(RwLockWriteGuard<'a, u64>);

/// A thread's permission to take steps, until the next `Pause::dismiss_threads`.
#[derive(Clone, Copy)]
pub(super) struct Job(u64);

impl Gate {
    pub fn new() -> Self {
        Self(RwLock::new(0))
    }

    pub fn pause(&self) -> Pause<'_> {
        Pause(self.0.write().unwrap_or_else(PoisonError::into_inner))
    }

    /// Repeats `step` until it returns false or the job is over.
    pub fn run(&self, job: Job, mut step: impl FnMut() -> bool) {
        while self.0.read().is_ok_and(|current| *current == job.0 && step()) {}
    }
}

impl Pause<'_> {
    /// Ends the current job, whose threads take no further step, and returns the next.
    pub fn dismiss_threads(&mut self) -> Job {
        *self.0 += 1;
        Job(*self.0)
    }
}

#[cfg(test)]
mod tests {
    use loom::sync::Arc;
    use loom::sync::atomic::AtomicUsize;
    use loom::sync::atomic::Ordering::Relaxed;

    use super::*;

    #[test]
    fn a_pause_never_sees_half_a_step_and_dismissed_threads_take_no_more() {
        loom::model(|| {
            let shared = Arc::new((Gate::new(), AtomicUsize::new(0)));
            let job = shared.0.pause().dismiss_threads();
            let theirs = shared.clone();
            let thread = loom::thread::spawn(move || {
                theirs.0.run(job, || {
                    theirs.1.fetch_add(1, Relaxed);
                    theirs.1.fetch_add(1, Relaxed) < 3
                });
            });
            let mut pause = shared.0.pause();
            let half_steps = shared.1.load(Relaxed);
            assert_eq!(half_steps % 2, 0);
            pause.dismiss_threads();
            drop(pause);
            thread.join().unwrap();
            assert_eq!(shared.1.load(Relaxed), half_steps);
        });
    }
}
