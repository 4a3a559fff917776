//! The list of threads.

use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::sync::{Condvar, Mutex, PoisonError};

use super::critical::CriticalGate;
use super::safepoint::request;
use super::{Event, Thread, World, lock};
use crate::Vm;

#[derive(Default)]
pub(super) struct Registry {
    pub live: Vec<&'static Thread>,
    /// Ended threads, whose memory later ones reuse.
    spare: Vec<&'static Thread>,
    /// A thread is stopping the world, or has stopped it.
    pub stopping: bool,
    counts: ThreadCounts,
}

#[derive(Clone, Copy, Default)]
pub struct ThreadCounts {
    pub live: usize,
    pub daemons: usize,
    pub peak: usize,
    pub started: u64,
}

#[derive(Default)]
pub struct Threads {
    pub(super) registry: Mutex<Registry>,
    ended: Condvar,
    /// Live threads that have no thread of the operating system yet.
    pub(super) dormant: Mutex<Vec<&'static Thread>>,
    /// A thread has left the VM for a stopper.
    pub(super) arrival: Event,
    /// Counts the times that the world has been let go.
    pub(super) resumptions: AtomicU32,
    pub(super) critical_gate: CriticalGate,
    pub(super) wants_signal_stacks: AtomicBool,
}

impl Threads {
    /// The threads that are alive now, in the order in which they started.
    pub fn all(&self) -> Vec<&'static Thread> {
        lock(&self.registry).live.clone()
    }

    pub fn counts(&self) -> ThreadCounts {
        lock(&self.registry).counts
    }

    /// By all threads, the ended ones included.
    pub fn allocated_bytes(&self, _stopped: &World) -> usize {
        let registry = lock(&self.registry);
        registry.live.iter().chain(&registry.spare).map(|thread| thread.tlab.allocated_bytes()).sum()
    }

    /// Leaves a daemon that has just been attached, and that never ends, out of the counts.
    pub fn hide_daemon(&self) {
        let counts = &mut lock(&self.registry).counts;
        counts.peak -= usize::from(counts.peak == counts.live);
        (counts.live, counts.daemons, counts.started) =
            (counts.live - 1, counts.daemons - 1, counts.started - 1);
    }

    pub fn reset_peak(&self) {
        let counts = &mut lock(&self.registry).counts;
        counts.peak = counts.live;
    }

    /// A thread with a Java stack, which is not yet in the VM; none if there is no memory for it.
    pub(super) fn add(&self, vm: &'static Vm, daemon: bool, stack_size: usize) -> Option<&'static Thread> {
        let spare = lock(&self.registry).spare.pop();
        let thread = spare.unwrap_or_else(|| Box::leak(Box::new(Thread::new(vm))));
        let attached = vm.engine.attach(thread, stack_size);
        let mut registry = lock(&self.registry);
        if !attached {
            registry.spare.push(thread);
            return None;
        }
        let counts = &mut registry.counts;
        counts.live += 1;
        counts.daemons += usize::from(daemon);
        counts.peak = counts.peak.max(counts.live);
        counts.started += 1;
        thread.hash_state.set((counts.started as u32).wrapping_mul(0x9E37_79B9) | 1);
        thread.is_daemon.store(daemon, Ordering::Relaxed);
        let stop = if registry.stopping { request::STOP } else { 0 };
        let chores = if self.wants_signal_stacks.load(Ordering::Relaxed) { request::CHORES } else { 0 };
        thread.poll.store(stop | chores, Ordering::SeqCst);
        registry.live.push(thread);
        Some(thread)
    }

    /// The caller is in the VM, and is the thread itself or has failed to start it.
    pub(super) fn remove(&self, thread: &Thread) {
        thread.vm.heap.retire(&thread.tlab);
        thread.vm.engine.detach(thread);
        thread.clear();
        let mut registry = lock(&self.registry);
        if let Some(position) = registry.live.iter().position(|live| *live == thread) {
            let thread = registry.live.remove(position);
            registry.counts.live -= 1;
            registry.counts.daemons -= usize::from(thread.is_daemon());
            thread.withdraw(request::CHORES);
            thread.leave_vm();
            registry.spare.push(thread);
        }
        self.ended.notify_all();
    }
}

impl Thread {
    pub fn is_daemon(&self) -> bool {
        self.is_daemon.load(Ordering::Relaxed)
    }

    /// Waits until every other thread is a daemon.
    pub fn await_other_threads(&self) {
        let (threads, own) = (&self.vm.threads, usize::from(!self.is_daemon()));
        self.in_native(|| {
            let others_run = |registry: &mut Registry| registry.counts.live - registry.counts.daemons > own;
            drop(
                threads
                    .ended
                    .wait_while(lock(&threads.registry), others_run)
                    .unwrap_or_else(PoisonError::into_inner),
            );
        });
    }
}
