//! Parking, sleeping and interrupts.

use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};

use super::Thread;
use crate::exception::names;
use crate::jdk::ThreadStatus;
use crate::{JResult, Obj, fields};

/// Sleeps while `word` holds `expected`; may return early.
pub(crate) fn futex_wait(word: &AtomicU32, expected: u32, timeout: Option<Duration>) {
    let timeout = timeout.map(|timeout| libc::timespec {
        tv_sec: timeout.as_secs().min(i32::MAX as u64) as i64,
        tv_nsec: timeout.subsec_nanos().into(),
    });
    let timeout = timeout.as_ref().map_or(std::ptr::null(), std::ptr::from_ref);
    // SAFETY: the kernel only reads the word and the timeout.
    unsafe {
        libc::syscall(libc::SYS_futex, word, libc::FUTEX_WAIT | libc::FUTEX_PRIVATE_FLAG, expected, timeout)
    };
}

pub(crate) fn futex_wake(word: &AtomicU32, threads: i32) {
    // SAFETY: the kernel only uses the word's address.
    unsafe { libc::syscall(libc::SYS_futex, word, libc::FUTEX_WAKE | libc::FUTEX_PRIVATE_FLAG, threads) };
}

const CLEAR: u32 = 0;
const SIGNALLED: u32 = 1;
const SLEEPING: u32 = u32::MAX;

/// A permit that one thread waits for. A signal that comes early is kept.
#[derive(Default)]
pub struct Event(AtomicU32);

impl Event {
    pub const fn new() -> Event {
        Event(AtomicU32::new(0))
    }

    pub fn signal(&self) {
        if self.0.swap(SIGNALLED, Ordering::SeqCst) == SLEEPING {
            futex_wake(&self.0, 1);
        }
    }

    /// Takes the permit if it is there.
    pub fn try_take(&self) -> bool {
        self.0.swap(CLEAR, Ordering::SeqCst) == SIGNALLED
    }

    /// Waits for the permit and takes it; may return early. A Java thread must be outside the VM.
    pub fn wait(&self, timeout: Option<Duration>) {
        if self.0.fetch_sub(1, Ordering::SeqCst) == CLEAR {
            futex_wait(&self.0, SLEEPING, timeout);
            self.try_take();
        }
    }
}

impl Thread {
    /// The running thread behind a `java.lang.Thread`, valid until the next safepoint.
    pub fn of_object(object: Obj) -> Option<&'static Thread> {
        // SAFETY: the field holds zero or the address of a thread, whose memory is never freed.
        unsafe { (object.get(fields::THREAD_ADDRESS) as *const Thread).as_ref() }
    }

    /// Wakes this thread from any wait, after Java has set its interrupt status.
    pub fn interrupt(&self) {
        self.wake_up.signal();
        self.permit.signal();
    }

    pub fn is_interrupted(&self) -> bool {
        self.platform_object().is_some_and(|object| object.get_flag(fields::THREAD_INTERRUPTED))
    }

    /// Clears the interrupt status, and throws `InterruptedException` if it was set.
    pub fn check_interrupt(&self, message: Option<&str>) -> JResult<()> {
        match self.platform_object().filter(|_| self.is_interrupted()) {
            Some(object) => {
                object.set_flag(fields::THREAD_INTERRUPTED, false);
                // `Thread.stop` interrupts too, and its exception goes first.
                self.throw_deferred()?;
                Err(self.throw_caused(names::INTERRUPTED_EXCEPTION, message, None))
            }
            None => Ok(()),
        }
    }

    /// What `Unsafe.park` does.
    pub fn park(&self, timeout: Option<Duration>) {
        if self.permit.try_take() || self.is_interrupted() || timeout == Some(Duration::ZERO) {
            return;
        }
        let status = if timeout.is_some() { ThreadStatus::ParkedTimed } else { ThreadStatus::Parked };
        self.with_status(status, || self.in_native(|| self.permit.wait(timeout)));
    }

    /// What `Thread.sleep` does.
    pub fn sleep(&self, duration: Duration) -> JResult<()> {
        if duration.is_zero() {
            self.in_native(std::thread::yield_now);
        } else {
            self.with_status(ThreadStatus::Sleeping, || self.wait_until(Some(duration), || false));
        }
        self.check_interrupt(Some("sleep interrupted"))
    }

    /// Blocks until `done`, an interrupt or the timeout. Whoever makes `done` true signals `wake_up`.
    pub(crate) fn wait_until(&self, timeout: Option<Duration>, done: impl Fn() -> bool) {
        let start = Instant::now();
        while !done() && !self.is_interrupted() {
            let left = timeout.map(|timeout| timeout.saturating_sub(start.elapsed()));
            if left == Some(Duration::ZERO) {
                return;
            }
            self.in_native(|| self.wake_up.wait(left));
        }
    }
}
