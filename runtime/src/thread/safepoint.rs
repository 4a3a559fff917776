//! Stopping the world.
//!
//! A thread is *in the VM* while it may use raw references, and then polls now and again. It leaves
//! the VM to block or to run C code. The world is stopped once no other thread is in the VM. A thread
//! sets its flag before it reads its poll word, and the stopper does the reverse, so one sees the other.

use std::sync::atomic::Ordering;
use std::time::Duration;

use super::{Thread, futex_wait, futex_wake, lock};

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

    pub fn is_in_vm(&self) -> bool {
        self.in_vm.load(Ordering::Relaxed)
    }

    /// Half of [`Thread::in_native`], for where control does not come back in the same function.
    #[inline]
    pub fn leave_vm(&self) {
        self.in_vm.store(false, Ordering::Release);
        if self.poll.load(Ordering::Relaxed) != 0 {
            self.vm.threads.arrival.signal();
        }
    }

    /// The other half.
    #[inline]
    pub fn enter_vm(&self) {
        self.in_vm.store(true, Ordering::SeqCst);
        if self.poll.load(Ordering::SeqCst) != 0 {
            self.wait_for_world();
        }
    }

    #[cold]
    fn wait_for_world(&self) {
        let threads = &self.vm.threads;
        while self.poll.load(Ordering::SeqCst) != 0 {
            self.leave_vm();
            loop {
                let resumptions = threads.resumptions.load(Ordering::SeqCst);
                if self.poll.load(Ordering::SeqCst) == 0 {
                    break;
                }
                futex_wait(&threads.resumptions, resumptions, None);
            }
            self.in_vm.store(true, Ordering::SeqCst);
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
                    .for_each(|thread| thread.poll.store(1, Ordering::SeqCst));
                break registry.live.clone();
            }
            drop(registry);
            self.poll();
        };
        for thread in asked.iter().filter(|thread| **thread != self) {
            let mut spins = 0;
            while thread.in_vm.load(Ordering::SeqCst) {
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
