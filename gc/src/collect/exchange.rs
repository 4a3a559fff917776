//! How the workers of a parallel collection balance their load and agree that they have finished.
//!
//! Each worker has a private stack, which costs no atomic operation. One that runs dry asks for work,
//! and takes the half of a stack that the first busy worker to notice puts up. The work is finished when
//! nobody is busy and nothing is on offer, so a worker that starts late, or never, delays no one.

#[cfg(not(test))]
use std::sync::{Condvar, Mutex, atomic::AtomicBool};
use std::sync::{PoisonError, atomic::Ordering::Relaxed};

#[cfg(test)]
use loom::sync::{Condvar, Mutex, atomic::AtomicBool};

use super::work;

pub(super) struct Exchange<T> {
    state: Mutex<State<T>>,
    changed: Condvar,
    /// More workers wait than there are offers. Only a hint: nothing depends on seeing it in time.
    wanted: AtomicBool,
}

struct State<T> {
    offers: Vec<Vec<T>>,
    busy: usize,
    waiting: usize,
}

impl<T: Copy> Exchange<T> {
    /// The thread that makes the exchange counts as busy; others become so through `join`.
    pub fn new() -> Self {
        let state = State { offers: Vec::new(), busy: 1, waiting: 0 };
        Self { state: Mutex::new(state), changed: Condvar::new(), wanted: AtomicBool::new(false) }
    }

    /// Counts the caller as busy, unless the work is already finished.
    pub fn join(&self) -> bool {
        let mut state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        let unfinished = state.busy > 0 || !state.offers.is_empty();
        state.busy += usize::from(unfinished);
        unfinished
    }

    /// Puts up half of a busy worker's stack if another wants it.
    #[inline(always)]
    pub fn share(&self, stack: &mut Vec<T>) {
        if self.wanted.load(Relaxed) && stack.len() > 1 {
            self.offer(work::split(stack));
        }
    }

    #[cold]
    fn offer(&self, tasks: Vec<T>) {
        let mut state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        state.offers.push(tasks);
        self.wanted.store(state.waiting > state.offers.len(), Relaxed);
        self.changed.notify_one();
    }

    /// Waits for more work for a busy worker whose stack is empty. `None` means that all is finished.
    pub fn steal(&self) -> Option<Vec<T>> {
        let mut state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        state.busy -= 1;
        state.waiting += 1;
        while state.offers.is_empty() && state.busy > 0 {
            self.wanted.store(true, Relaxed);
            state = self.changed.wait(state).unwrap_or_else(PoisonError::into_inner);
        }
        state.waiting -= 1;
        let tasks = state.offers.pop();
        match tasks {
            Some(_) => state.busy += 1,
            None => self.changed.notify_all(),
        }
        self.wanted.store(state.waiting > state.offers.len(), Relaxed);
        tasks
    }
}

#[cfg(test)]
mod tests {
    use loom::sync::Arc;
    use loom::sync::atomic::AtomicUsize;

    use super::*;

    /// A task is the depth of a binary tree, of which each node is counted.
    fn work(exchange: &Exchange<u8>, mut stack: Vec<u8>, nodes: &AtomicUsize) {
        loop {
            while let Some(depth) = stack.pop() {
                nodes.fetch_add(1, Relaxed);
                stack.extend(depth.checked_sub(1).map(|child| [child; 2]).into_iter().flatten());
                exchange.share(&mut stack);
            }
            match exchange.steal() {
                Some(tasks) => stack = tasks,
                None => return,
            }
        }
    }

    #[test]
    fn no_interleaving_loses_a_task_finishes_early_or_hangs() {
        let mut model = loom::model::Builder::new();
        model.preemption_bound = Some(2);
        model.check(|| {
            let shared = Arc::new((Exchange::new(), AtomicUsize::new(0)));
            let helpers = [shared.clone(), shared.clone()].map(|shared| {
                loom::thread::spawn(move || {
                    if shared.0.join() {
                        work(&shared.0, Vec::new(), &shared.1);
                    }
                })
            });
            work(&shared.0, vec![2], &shared.1);
            assert_eq!(shared.1.load(Relaxed), 7);
            helpers.into_iter().for_each(|helper| helper.join().unwrap());
        });
    }
}
