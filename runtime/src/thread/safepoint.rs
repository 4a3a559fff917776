//! Stopping the world.
//!
//! A thread is *in the VM* while it may use raw references, and then polls now and again. It leaves
//! the VM to block or to run C code. The world is stopped once no other thread is in the VM. A thread
//! sets its flag before it reads its poll word, and the stopper does the reverse, so one sees the other.
//! C code that has a pointer into a movable object holds the world off in the same way.

use std::sync::atomic::Ordering;
use std::time::Duration;

use super::{Thread, futex_wait, futex_wake, lock};
use crate::execution::TRIPPED;

/// Proof that every other thread is stopped.
pub struct World {
    threads: Vec<&'static Thread>,
}

impl World {
    /// Every thread, the one that stopped the world included.
    pub fn threads(&self) -> &[&'static Thread] {
        &self.threads
    }
}

/// The parts of `Thread::presence`: a flag, and a count above it.
const IN_VM: u32 = 1;
const HOLD: u32 = 2;

const SPINS_BEFORE_SLEEP: u32 = 200;
/// Leaving the VM has no fence, so its wake-up can be missed; the stopper then looks again.
const LOOK_AGAIN: Duration = Duration::from_micros(500);

impl Thread {
    /// A safepoint: waits here while another thread has the world stopped.
    #[inline]
    pub fn poll(&self) {
        if self.poll.load(Ordering::Acquire) != 0 {
            self.wait_for_world();
        }
    }

    /// Runs code that may block or take long. It must not touch handles or the heap.
    #[inline]
    pub fn in_native<T>(&self, body: impl FnOnce() -> T) -> T {
        self.leave_vm();
        let result = body();
        self.enter_vm();
        result
    }

    /// Comes back into the VM from inside [`Thread::in_native`].
    #[inline]
    pub fn in_vm<T>(&self, body: impl FnOnce() -> T) -> T {
        self.enter_vm();
        let result = body();
        self.leave_vm();
        result
    }

    #[inline]
    pub fn is_in_vm(&self) -> bool {
        self.presence.load(Ordering::Relaxed) & IN_VM != 0
    }

    /// Keeps the world from stopping, even while this thread is outside the VM, until as many calls of
    /// [`Thread::let_world_stop`]. The thread is in the VM for both.
    #[inline]
    pub fn hold_off_stops(&self) {
        self.presence.store(self.presence.load(Ordering::Relaxed) + HOLD, Ordering::Relaxed);
    }

    #[inline]
    pub fn let_world_stop(&self) {
        if self.holds_off_stops() {
            self.presence.store(self.presence.load(Ordering::Relaxed) - HOLD, Ordering::Relaxed);
        }
    }

    #[inline]
    pub fn holds_off_stops(&self) -> bool {
        self.presence.load(Ordering::Relaxed) >= HOLD
    }

    /// Half of [`Thread::in_native`], for where control does not come back in the same function.
    #[inline]
    pub fn leave_vm(&self) {
        self.presence.store(self.presence.load(Ordering::Relaxed) & !IN_VM, Ordering::Release);
        if self.poll.load(Ordering::Relaxed) != 0 {
            self.vm.threads.arrival.signal();
        }
    }

    /// The other half.
    #[inline]
    pub fn enter_vm(&self) {
        self.presence.store(self.presence.load(Ordering::Relaxed) | IN_VM, Ordering::SeqCst);
        if self.poll.load(Ordering::SeqCst) != 0 {
            self.wait_for_world();
        }
    }

    fn ask_to_poll(&self) {
        self.poll.store(1, Ordering::SeqCst);
        self.execution.trip.store(TRIPPED, Ordering::SeqCst);
    }

    #[cold]
    fn wait_for_world(&self) {
        let threads = &self.vm.threads;
        while self.poll.load(Ordering::SeqCst) != 0 && !self.holds_off_stops() {
            self.leave_vm();
            loop {
                let resumptions = threads.resumptions.load(Ordering::SeqCst);
                if self.poll.load(Ordering::SeqCst) == 0 {
                    break;
                }
                futex_wait(&threads.resumptions, resumptions, None);
            }
            self.presence.store(IN_VM, Ordering::SeqCst);
        }
    }

    /// Runs `body` while no other thread is in the VM. It must not run Java code or allocate objects.
    pub fn stop_the_world<T>(&self, body: impl FnOnce(&World) -> T) -> T {
        let threads = &self.vm.threads;
        let asked = loop {
            let mut registry = lock(&threads.registry);
            if !std::mem::replace(&mut registry.stopping, true) {
                registry
                    .live
                    .iter()
                    .filter(|thread| **thread != self)
                    .for_each(|thread| thread.ask_to_poll());
                break registry.live.clone();
            }
            drop(registry);
            self.poll();
        };
        for thread in asked.iter().filter(|thread| **thread != self) {
            let mut spins = 0;
            while thread.presence.load(Ordering::SeqCst) != 0 {
                spins += 1;
                if spins < SPINS_BEFORE_SLEEP {
                    std::hint::spin_loop()
                } else {
                    threads.arrival.wait(Some(LOOK_AGAIN))
                }
            }
        }

        // Threads may have started or ended on the way to their safepoints.
        let world = World { threads: threads.all() };
        let result = body(&world);

        let mut registry = lock(&threads.registry);
        registry.stopping = false;
        registry.live.iter().for_each(|thread| thread.poll.store(0, Ordering::SeqCst));
        let alone = registry.live.len() == 1;
        drop(registry);
        threads.resumptions.fetch_add(1, Ordering::SeqCst);
        if !alone {
            futex_wake(&threads.resumptions, i32::MAX);
        }
        result
    }
}
