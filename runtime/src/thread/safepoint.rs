//! Stopping the world.
//!
//! A thread is *in the VM* while it may use raw references, and then polls now and again. It leaves
//! the VM to block or to run C code. The world is stopped once no other thread is in the VM. A thread
//! sets its flag before it reads its poll word, and the stopper does the reverse, so one sees the other.
//! The fence between the two costs as much as the rest of a native call, so the stopper has the kernel make it.

use std::sync::atomic::{AtomicBool, Ordering, compiler_fence, fence};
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

/// The bits of `Thread::poll`.
pub(super) mod request {
    /// Another thread is stopping the world.
    pub const STOP: u32 = 1;
    /// A deferred exception waits. Only Java code answers this.
    pub const THROW: u32 = 2;
    /// There is work that only the thread itself can do, and must before it runs C code.
    pub const CHORES: u32 = 4;
}

/// The bits of `Thread::presence`.
const IN_VM: u32 = 1;
/// A page of a mapped file is covered, after a fault.
const COVERING: u32 = 2;

const SPINS_BEFORE_SLEEP: u32 = 200;
/// Leaving the VM has no fence, so its wake-up can be missed; the stopper then looks again.
const LOOK_AGAIN: Duration = Duration::from_micros(500);

/// It may be set at any time: a stopper that still finds it clear has set the poll words before.
static KERNEL_FENCES: AtomicBool = AtomicBool::new(false);

/// Spares threads a fence on entering the VM, if the kernel allows. In a process that has several threads,
/// this takes milliseconds.
pub fn use_kernel_fences() {
    KERNEL_FENCES.store(membarrier(libc::MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED), Ordering::SeqCst);
}

fn membarrier(command: libc::c_int) -> bool {
    // SAFETY: the call touches no memory.
    unsafe { libc::syscall(libc::SYS_membarrier, command, 0, 0) == 0 }
}

impl Thread {
    /// A safepoint: waits here while another thread has the world stopped.
    #[inline]
    pub fn poll(&self) {
        if self.poll.load(Ordering::Acquire) != 0 {
            self.answer_requests();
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

    pub(super) fn is_covering(&self) -> bool {
        self.presence.load(Ordering::Relaxed) & COVERING != 0
    }

    pub(super) fn set_covering(&self, is_covering: bool) {
        let others = self.presence.load(Ordering::Relaxed) & !COVERING;
        self.presence.store(if is_covering { others | COVERING } else { others }, Ordering::Release);
    }

    /// Half of [`Thread::in_native`], for where control does not come back in the same function.
    #[inline]
    pub fn leave_vm(&self) {
        self.presence.store(self.presence.load(Ordering::Relaxed) & !IN_VM, Ordering::Release);
        if self.poll.load(Ordering::Relaxed) != 0 {
            self.answer_on_leaving();
        }
    }

    /// The other half.
    #[inline]
    pub fn enter_vm(&self) {
        self.presence.store(self.presence.load(Ordering::Relaxed) | IN_VM, Ordering::Relaxed);
        compiler_fence(Ordering::SeqCst);
        if !KERNEL_FENCES.load(Ordering::Acquire) {
            fence(Ordering::SeqCst);
        }
        if self.poll.load(Ordering::SeqCst) != 0 {
            self.answer_requests();
        }
    }

    pub(super) fn ask_to_poll(&self, requests: u32) {
        self.poll.fetch_or(requests, Ordering::SeqCst);
        self.execution.trip.store(TRIPPED, Ordering::SeqCst);
    }

    #[inline]
    pub(super) fn is_asked(&self, request: u32) -> bool {
        self.poll.load(Ordering::SeqCst) & request != 0
    }

    pub(super) fn withdraw(&self, requests: u32) {
        self.poll.fetch_and(!requests, Ordering::SeqCst);
    }

    pub(super) fn do_chores(&self) {
        if self.is_asked(request::CHORES) {
            self.withdraw(request::CHORES);
            self.lift_covers();
            self.install_signal_stack_if_wanted();
        }
    }

    #[cold]
    fn answer_on_leaving(&self) {
        self.do_chores();
        self.vm.threads.arrival.signal();
    }

    #[cold]
    fn answer_requests(&self) {
        self.do_chores();
        let threads = &self.vm.threads;
        while self.is_asked(request::STOP) {
            self.leave_vm();
            loop {
                let resumptions = threads.resumptions.load(Ordering::SeqCst);
                if !self.is_asked(request::STOP) {
                    break;
                }
                futex_wait(&threads.resumptions, resumptions, None);
            }
            self.presence.store(IN_VM, Ordering::SeqCst);
        }
    }

    /// Runs `body` while no other thread is in the VM. It must not run Java code or allocate objects.
    pub fn stop_the_world<T>(&self, body: impl FnOnce(&World) -> T) -> T {
        self.do_chores();
        let threads = &self.vm.threads;
        let asked = loop {
            let mut registry = lock(&threads.registry);
            if !std::mem::replace(&mut registry.stopping, true) {
                registry
                    .live
                    .iter()
                    .filter(|thread| **thread != self)
                    .for_each(|thread| thread.ask_to_poll(request::STOP));
                break registry.live.clone();
            }
            drop(registry);
            self.poll();
        };
        if asked.len() > 1 && KERNEL_FENCES.load(Ordering::SeqCst) {
            assert!(
                membarrier(libc::MEMBARRIER_CMD_PRIVATE_EXPEDITED),
                "the kernel has stopped making fences"
            );
        }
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
        registry.live.iter().for_each(|thread| thread.withdraw(request::STOP));
        let alone = registry.live.len() == 1;
        drop(registry);
        threads.resumptions.fetch_add(1, Ordering::SeqCst);
        if !alone {
            futex_wake(&threads.resumptions, i32::MAX);
        }
        result
    }
}
