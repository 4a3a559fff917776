//! Monitors and identity hashes, which share the object header.
//!
//! The header says only *whether* an object is locked. *Who* holds it, and how often, is recorded on
//! that thread's [`LockStack`] and nowhere else. So any thread can inflate a lock that another holds,
//! and a virtual thread takes its locks along by taking its entries.
//!
//! Under contention or `wait` the lock is inflated: the hash bits then hold the index of a
//! [`Monitor`], which keeps the hash. Idle monitors are deflated whenever the world stops to collect.

mod inflated;
mod lock_stack;
mod unmounted;

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use rjvm_gc::Ref;
use rjvm_gc::header::{FREE, HASH_SHIFT, INFLATED, LOCK_MASK, THIN};

pub use inflated::{Monitor, Monitors};
pub use lock_stack::{LockEntry, LockStack};

use crate::exception::names;
use crate::jdk::ThreadStatus;
use crate::{JResult, Obj, Thread, Thrown};

/// Most thin locks are held briefly, so a contender looks this often before it inflates.
const THIN_SPINS: u32 = 40;

#[inline]
fn header_of(object: Obj) -> &'static AtomicU64 {
    // SAFETY: the object is live, and callers do not keep the header across a safepoint.
    unsafe { object.raw().header() }
}

impl Thread {
    /// Locks an unlocked object, or again the one that was locked last. Never a safepoint; if false,
    /// [`Thread::monitor_enter`] must do it.
    ///
    /// # Safety
    /// `object` is a live object.
    #[inline(always)]
    pub unsafe fn try_thin_enter(&self, object: Ref) -> bool {
        // SAFETY: the caller's promise.
        let header = unsafe { object.header() };
        let word = header.load(Ordering::Relaxed);
        let is_free = word & LOCK_MASK == FREE;
        let take =
            || header.compare_exchange(word, word | THIN, Ordering::Acquire, Ordering::Relaxed).is_ok();
        let locked =
            self.locks.has_room() && if is_free { take() } else { self.locks.newest().object == object };
        if locked {
            self.locks.push(if is_free { LockEntry::first(object) } else { LockEntry::nested(object) });
        }
        locked
    }

    /// Undoes the newest lock, if that is thin or nested. Never a safepoint; if false,
    /// [`Thread::monitor_exit`] must do it.
    ///
    /// # Safety
    /// `object` is a live object.
    #[inline(always)]
    pub unsafe fn try_thin_exit(&self, object: Ref) -> bool {
        // SAFETY: the caller's promise.
        let header = unsafe { object.header() };
        let word = header.load(Ordering::Relaxed);
        let newest = self.locks.newest();
        let released = newest == LockEntry::nested(object)
            || newest == LockEntry::first(object)
                && word & LOCK_MASK == THIN
                && header
                    .compare_exchange(word, word & !LOCK_MASK | FREE, Ordering::Release, Ordering::Relaxed)
                    .is_ok();
        if released {
            self.locks.pop();
        }
        released
    }

    pub fn monitor_enter(&self, object: Obj) {
        if self.try_monitor_enter(object) {
            return;
        }
        let monitor = self.vm().monitors.inflate(object);
        monitor.while_used(|| self.acquire_blocking(object, monitor));
        self.locks.push(LockEntry::first(object.raw()));
    }

    /// Locks the object unless another thread goes on holding it. Never a safepoint.
    #[inline]
    pub fn try_monitor_enter(&self, object: Obj) -> bool {
        self.locks.make_room();
        let inflated = self.vm().monitors.of(object);
        if inflated.is_some_and(Monitor::try_acquire) {
            self.locks.push(LockEntry::first(object.raw()));
            return true;
        }
        self.try_enter_held(object, inflated.is_some())
    }

    fn try_enter_held(&self, object: Obj, is_inflated: bool) -> bool {
        if self.holds_lock(object) {
            self.locks.push(LockEntry::nested(object.raw()));
            return true;
        }
        !is_inflated
            && (0..THIN_SPINS).any(|_| {
                // SAFETY: the handle keeps the object alive.
                let locked = unsafe { self.try_thin_enter(object.raw()) };
                if !locked {
                    std::hint::spin_loop();
                }
                locked
            })
    }

    fn acquire_blocking(&self, object: Obj, monitor: &Monitor) {
        if !monitor.try_acquire() && !monitor.acquire_by_spinning() {
            let outer = self.blocked_on.replace(object.raw());
            self.with_status(ThreadStatus::Blocked, || self.in_native(|| monitor.acquire()));
            self.blocked_on.set(if outer.is_null() { outer } else { object.raw() });
        }
    }

    #[inline]
    pub fn monitor_exit(&self, object: Obj) -> JResult<()> {
        match self.vm().monitors.of(object) {
            Some(monitor) if self.locks.newest() == LockEntry::first(object.raw()) => {
                self.locks.pop();
                monitor.release();
                Ok(())
            }
            _ => self.exit_in_any_order(object),
        }
    }

    fn exit_in_any_order(&self, object: Obj) -> JResult<()> {
        if self.locks.remove(object.raw()).ok_or_else(|| self.throw_not_owner())?.is_nested() {
            return Ok(());
        }
        let unlock = |word| (word & LOCK_MASK == THIN).then_some(word & !LOCK_MASK | FREE);
        if header_of(object).fetch_update(Ordering::Release, Ordering::Acquire, unlock).is_err() {
            self.vm().monitors.inflate(object).release();
        }
        Ok(())
    }

    /// Lets go of the monitors that a thread still holds when it ends.
    pub(crate) fn exit_all_monitors(&self) {
        // SAFETY: the lock stack is a root.
        while let Some(object) = unsafe { self.handle(self.locks.newest().object) } {
            let _is_owner = self.monitor_exit(object);
        }
    }

    pub fn holds_lock(&self, object: Obj) -> bool {
        header_of(object).load(Ordering::Relaxed) & LOCK_MASK != FREE && self.locks.contains(object.raw())
    }

    /// Runs `body` while holding the object's monitor.
    pub fn synchronized<T>(&self, object: Obj, body: impl FnOnce() -> JResult<T>) -> JResult<T> {
        self.monitor_enter(object);
        let result = body();
        self.monitor_exit(object).and(result)
    }

    /// What `Object.wait` does. The lock stack keeps its entries meanwhile.
    pub fn wait(&self, object: Obj, timeout: Option<Duration>) -> JResult<()> {
        self.check_owner(object)?;
        self.check_interrupt(None)?;
        let monitor = self.vm().monitors.inflate(object);
        let notified = || self.notified.load(Ordering::Acquire);
        self.notified.store(false, Ordering::Relaxed);
        self.blocked_on.set(object.raw());
        monitor.while_used(|| {
            monitor.add_waiter(self);
            monitor.release();
            let status = if timeout.is_some() { ThreadStatus::WaitingTimed } else { ThreadStatus::Waiting };
            self.with_status(status, || {
                self.wait_until(timeout, notified);
                // After a timeout or an interrupt, the thread must not take another's notification.
                monitor.remove_waiter(self);
            });
            self.acquire_blocking(object, monitor);
        });
        self.blocked_on.set(Ref::NULL);
        // A notification must not be lost to an interrupt.
        if notified() { Ok(()) } else { self.check_interrupt(None) }
    }

    /// What `Object.notify` and `notifyAll` do.
    pub fn notify(&self, object: Obj, all: bool) -> JResult<()> {
        self.check_owner(object)?;
        if let Some(monitor) = self.vm().monitors.of(object) {
            monitor.notify(all, |waiter| {
                if let Some(waiter) = waiter.platform_object() {
                    self.set_status_of(waiter, ThreadStatus::Blocked);
                }
            });
        }
        Ok(())
    }

    fn check_owner(&self, object: Obj) -> JResult<()> {
        if self.holds_lock(object) { Ok(()) } else { Err(self.throw_not_owner()) }
    }

    #[cold]
    fn throw_not_owner(&self) -> Thrown {
        self.throw_new(names::ILLEGAL_MONITOR_STATE_EXCEPTION, "current thread is not owner")
    }

    /// What `System.identityHashCode` returns. Never a safepoint.
    pub fn identity_hash(&self, object: Obj) -> i32 {
        let header = header_of(object);
        loop {
            let word = header.load(Ordering::Acquire);
            if word & LOCK_MASK == INFLATED {
                return self.vm().monitors.inflate(object).hash_or(|| self.next_hash()) as i32;
            }
            if word >> HASH_SHIFT != 0 {
                return (word >> HASH_SHIFT) as i32;
            }
            let hashed = word | u64::from(self.next_hash()) << HASH_SHIFT;
            let _raced = header.compare_exchange(word, hashed, Ordering::Relaxed, Ordering::Relaxed);
        }
    }

    /// 31 bits of a xorshift generator, not all zero.
    fn next_hash(&self) -> u32 {
        let mut state = self.hash_state.get();
        state ^= state << 13;
        state ^= state >> 17;
        state ^= state << 5;
        self.hash_state.set(state);
        (state >> 1).max(1)
    }
}
