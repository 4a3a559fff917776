//! The threads that help with a pause. They start when first needed, and sleep between pauses.

use std::sync::{Arc, PoisonError};
#[cfg(not(test))]
use std::sync::{Condvar, Mutex, MutexGuard};

#[cfg(test)]
use loom::sync::{Condvar, Mutex, MutexGuard};

type Task<'a> = &'a (dyn Fn() + Sync + 'a);

#[derive(Default)]
pub(super) struct Crew {
    /// Made with the first thread.
    roster: Option<Arc<Roster>>,
    threads: usize,
}

impl Crew {
    /// Runs `lead` here, and `help` on up to `helpers` threads. A thread that has not begun when `lead`
    /// returns is not waited for, so `lead` must be able to do all the work.
    pub fn run(&mut self, helpers: usize, help: Task, lead: impl FnOnce()) {
        if helpers == 0 {
            return lead();
        }
        let roster = self.roster.get_or_insert_default();
        while self.threads < helpers {
            let theirs = roster.clone();
            if super::worker_thread().spawn(move || theirs.serve()).is_err() {
                break;
            }
            self.threads += 1;
        }
        roster.run(helpers, help, lead);
    }
}

impl Drop for Crew {
    fn drop(&mut self) {
        self.roster.iter().for_each(|roster| roster.disband());
    }
}

#[derive(Default)]
struct Roster {
    state: Mutex<State>,
    called: Condvar,
    returned: Condvar,
}

#[derive(Default)]
struct State {
    /// A copy of the task for each thread that may still take it up.
    seats: Vec<Task<'static>>,
    running: usize,
    disbanded: bool,
}

impl Roster {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn run(&self, helpers: usize, help: Task, lead: impl FnOnce()) {
        struct Recall<'a>(&'a Roster);
        impl Drop for Recall<'_> {
            fn drop(&mut self) {
                let mut state = self.0.state();
                state.seats.clear();
                while state.running > 0 {
                    state = self.0.returned.wait(state).unwrap_or_else(PoisonError::into_inner);
                }
            }
        }

        let _recall = Recall(self);
        // SAFETY: before the borrow ends, `Recall` withdraws every copy and waits for those in use.
        let help = unsafe { std::mem::transmute::<Task<'_>, Task<'static>>(help) };
        self.state().seats.resize(helpers, help);
        (0..helpers).for_each(|_| self.called.notify_one());
        lead();
    }

    fn serve(&self) {
        let mut state = self.state();
        while !state.disbanded {
            let Some(help) = state.seats.pop() else {
                state = self.called.wait(state).unwrap_or_else(PoisonError::into_inner);
                continue;
            };
            state.running += 1;
            drop(state);
            help();
            state = self.state();
            state.running -= 1;
            self.returned.notify_one();
        }
    }

    fn disband(&self) {
        self.state().disbanded = true;
        self.called.notify_all();
    }
}

#[cfg(test)]
mod tests {
    use loom::sync::atomic::AtomicUsize;
    use loom::sync::atomic::Ordering::Relaxed;

    use super::*;

    #[test]
    fn no_helper_is_in_a_task_once_its_run_has_returned() {
        loom::model(|| {
            let roster = loom::sync::Arc::new(Roster::default());
            let theirs = roster.clone();
            let thread = loom::thread::spawn(move || theirs.serve());
            let steps = AtomicUsize::new(0);
            let two_steps = || (0..2).for_each(|_| _ = steps.fetch_add(1, Relaxed));
            let after_each_run = [(); 2].map(|()| {
                roster.run(1, &two_steps, two_steps);
                steps.load(Relaxed)
            });
            roster.disband();
            thread.join().unwrap();
            assert_eq!(after_each_run.map(|count| count % 2), [0, 0]);
            assert_eq!(steps.load(Relaxed), after_each_run[1]);
        });
    }
}
