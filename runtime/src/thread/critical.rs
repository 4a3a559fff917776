//! JNI's critical regions, in which C code has a pointer into an array.
//!
//! If the heap cannot pin the array, collections wait for the region to end. Other stops of the world do not.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::time::Duration;

use super::{Thread, World, futex_wait, futex_wake, lock};
use crate::Obj;

/// Leaving a region has no fence, so its wake-up can be missed; the collector then looks again.
const LOOK_AGAIN: Duration = Duration::from_millis(2);

#[derive(Default)]
pub(super) struct CriticalGate {
    /// How many threads wait to collect. No region begins meanwhile, or they might wait for ever.
    collectors: AtomicU32,
    /// Counts the regions that have ended while a collector waited.
    exits: AtomicU32,
}

impl World {
    /// Whether objects must stay where they are.
    pub(crate) fn has_critical_region(&self) -> bool {
        self.threads().iter().any(|thread| thread.is_in_critical_region())
    }
}

impl Thread {
    #[inline]
    pub(crate) fn is_in_critical_region(&self) -> bool {
        self.critical_regions.load(Relaxed) != 0
    }

    /// Keeps `array` where it is afterwards, until [`Thread::leave_critical_region`]. It may be a safepoint.
    #[inline]
    pub fn enter_critical_region(&self, array: Obj) {
        let collectors = &self.vm.threads.critical_gate.collectors;
        while !self.is_in_critical_region()
            && let waiting @ 1.. = collectors.load(Relaxed)
        {
            self.in_native(|| futex_wait(collectors, waiting, None));
        }
        if !self.vm.heap.pin(array.raw()) {
            self.critical_regions.store(self.critical_regions.load(Relaxed) + 1, Relaxed);
        }
    }

    #[inline]
    pub fn leave_critical_region(&self, array: Option<Obj>) {
        if array.is_some_and(|array| self.vm.heap.unpin(array.raw())) {
            return;
        }
        self.critical_regions.store(self.critical_regions.load(Relaxed).saturating_sub(1), Relaxed);
        let gate = &self.vm.threads.critical_gate;
        if gate.collectors.load(Relaxed) != 0 {
            gate.exits.fetch_add(1, SeqCst);
            futex_wake(&gate.exits, i32::MAX);
        }
    }

    /// As [`Thread::stop_the_world`], at a moment when no thread is in a critical region. One that is in a
    /// region itself, and so breaks JNI's rules, does not wait.
    pub(crate) fn stop_to_collect<T>(&self, body: impl Fn(&World) -> T) -> T {
        let attempt = || {
            self.stop_the_world(|world| {
                (self.is_in_critical_region() || !world.has_critical_region()).then(|| body(world))
            })
        };
        attempt().unwrap_or_else(|| {
            let collectors = &self.vm.threads.critical_gate.collectors;
            collectors.fetch_add(1, SeqCst);
            let result = loop {
                self.in_native(|| self.await_end_of_regions());
                if let Some(result) = attempt() {
                    break result;
                }
            };
            collectors.fetch_sub(1, SeqCst);
            futex_wake(collectors, i32::MAX);
            result
        })
    }

    fn await_end_of_regions(&self) {
        let threads = &self.vm.threads;
        loop {
            let exits = threads.critical_gate.exits.load(SeqCst);
            if !lock(&threads.registry).live.iter().any(|thread| thread.is_in_critical_region()) {
                return;
            }
            futex_wait(&threads.critical_gate.exits, exits, Some(LOOK_AGAIN));
        }
    }
}
