//! Threads that work beside the program and stand still during pauses.

use std::sync::PoisonError;
#[cfg(not(test))]
use std::sync::{Condvar, Mutex, MutexGuard};

#[cfg(test)]
use loom::sync::{Condvar, Mutex, MutexGuard};

/// The hand-shake between pauses and background threads. A thread works in short steps and keeps nothing
/// between them; so a pause finds all the work in shared queues, and may finish or drop it.
///
/// A pause waits for the running steps only. A read-write lock would not do: it lets a reader in again
/// while the writer is still waking up.
#[derive(Default)]
pub(super) struct Gate {
    state: Mutex<State>,
    opened: Condvar,
    cleared: Condvar,
}

#[derive(Default)]
struct State {
    /// Names the job that threads may do.
    job: u64,
    closed: bool,
    stepping: usize,
    waiting: usize,
}

/// While this exists, no background step runs. There is one at a time.
pub(super) struct Pause<'a>(&'a Gate);

/// A thread's permission to take steps, until the next `Pause::dismiss_threads`.
#[derive(Clone, Copy)]
pub(super) struct Job(u64);

impl Gate {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn pause(&self) -> Pause<'_> {
        let mut state = self.state();
        state.closed = true;
        while state.stepping > 0 {
            state = self.cleared.wait(state).unwrap_or_else(PoisonError::into_inner);
        }
        Pause(self)
    }

    /// Repeats `step` until it returns false or the job is over.
    pub fn run(&self, job: Job, mut step: impl FnMut() -> bool) {
        let (mut state, mut more) = (self.state(), true);
        while more && state.job == job.0 {
            if state.closed {
                state.waiting += 1;
                state = self.opened.wait(state).unwrap_or_else(PoisonError::into_inner);
                state.waiting -= 1;
                continue;
            }
            state.stepping += 1;
            drop(state);
            more = step();
            state = self.state();
            state.stepping -= 1;
            if state.closed {
                self.cleared.notify_one();
            }
        }
    }
}

impl Pause<'_> {
    pub fn current_job(&self) -> Job {
        Job(self.0.state().job)
    }

    /// Ends the current job, whose threads take no further step, and returns the next.
    pub fn dismiss_threads(&mut self) -> Job {
        let mut state = self.0.state();
        state.job += 1;
        Job(state.job)
    }
}

impl Drop for Pause<'_> {
    fn drop(&mut self) {
        let mut state = self.0.state();
        state.closed = false;
        if state.waiting > 0 {
            self.0.opened.notify_all();
        }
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
            let shared = Arc::new((Gate::default(), AtomicUsize::new(0)));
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
