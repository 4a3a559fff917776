//! Inflated monitors, and the side table that holds them.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::sync::{Mutex, OnceLock};

use rjvm_gc::Ref;
use rjvm_gc::header::{FREE, HASH_SHIFT, INFLATED, LOCK_MASK, THIN};

use super::header_of;
use super::unmounted::Unmounted;
use crate::thread::{World, futex_wait, futex_wake, lock};
use crate::{Obj, Thread};

const UNLOCKED: u32 = 0;
const LOCKED: u32 = 1;
/// Locked, and a thread may be asleep on the word.
const CONTENDED: u32 = 2;
/// How long a contender pauses before each look at the lock. A look takes the cache line from the owner, and
/// an early one would have the two trade the lock back and forth.
const SPINS: [u32; 4] = [48, 48, 96, 96];
const LOW_WORD: u64 = (1 << HASH_SHIFT) - 1;

#[derive(Default)]
struct Waiters {
    waiting: VecDeque<&'static Thread>,
    /// Notified but still asleep. Each release wakes one, since only one could get the lock.
    notified: VecDeque<&'static Thread>,
}

#[derive(Default)]
pub struct Monitor {
    word: AtomicU32,
    /// Threads that hold on to this monitor across a safepoint; it is not deflated under them.
    users: AtomicU32,
    hash: AtomicU32,
    object: AtomicU32,
    has_notified: AtomicBool,
    waiters: Mutex<Waiters>,
    pub(super) unmounted: Unmounted,
}

impl Monitor {
    #[inline]
    pub fn try_acquire(&self) -> bool {
        self.word.compare_exchange(UNLOCKED, LOCKED, Ordering::SeqCst, Ordering::SeqCst).is_ok()
    }

    pub(super) fn acquire_by_spinning(&self) -> bool {
        SPINS.into_iter().any(|spins| {
            (0..spins).for_each(|_| std::hint::spin_loop());
            self.word.load(Ordering::Relaxed) == UNLOCKED && self.try_acquire()
        })
    }

    pub(super) fn acquire(&self) {
        while self.word.swap(CONTENDED, Ordering::Acquire) != UNLOCKED {
            futex_wait(&self.word, CONTENDED, None);
        }
    }

    pub(super) fn release(&self) {
        let next = self.has_notified.load(Ordering::Relaxed).then(|| {
            let notified = &mut lock(&self.waiters).notified;
            self.has_notified.store(notified.len() > 1, Ordering::Relaxed);
            notified.pop_front()
        });
        if self.word.swap(UNLOCKED, Ordering::SeqCst) == CONTENDED {
            futex_wake(&self.word, 1);
        }
        self.unmounted.released();
        if let Some(Some(thread)) = next {
            thread.wake_up.signal();
        }
    }

    pub(super) fn while_used(&self, body: impl FnOnce()) {
        self.users.fetch_add(1, Ordering::Relaxed);
        body();
        self.users.fetch_sub(1, Ordering::Relaxed);
    }

    pub(super) fn add_waiter(&self, thread: &Thread) {
        // SAFETY: a thread's memory is never freed.
        lock(&self.waiters).waiting.push_back(unsafe { &*std::ptr::from_ref(thread) });
    }

    pub(super) fn remove_waiter(&self, thread: &Thread) {
        let mut waiters = lock(&self.waiters);
        let queue = if thread.notified.load(Ordering::Relaxed) {
            &mut waiters.notified
        } else {
            &mut waiters.waiting
        };
        queue.retain(|waiter| *waiter != thread);
    }

    pub(super) fn notify(&self, all: bool, mut chosen: impl FnMut(&Thread)) {
        let mut waiters = lock(&self.waiters);
        while let Some(thread) = waiters.waiting.pop_front() {
            chosen(thread);
            thread.notified.store(true, Ordering::Release);
            waiters.notified.push_back(thread);
            self.has_notified.store(true, Ordering::Relaxed);
            if !all {
                return;
            }
        }
        self.unmounted.notify(all);
    }

    pub(super) fn hash_or(&self, fresh: impl FnOnce() -> u32) -> u32 {
        if self.hash.load(Ordering::Relaxed) == 0 {
            let _raced = self.hash.compare_exchange(0, fresh(), Ordering::Relaxed, Ordering::Relaxed);
        }
        self.hash.load(Ordering::Relaxed)
    }
}

#[derive(Default)]
struct Indices {
    in_use: Vec<u32>,
    free: Vec<u32>,
}

#[derive(Default)]
pub struct Monitors {
    /// Segment `n` holds the indices from `2^n` up to `2^(n+1)`, so monitors never move.
    segments: [OnceLock<Box<[Monitor]>>; 32],
    indices: Mutex<Indices>,
}

impl Monitors {
    #[inline]
    fn at(&self, index: u32) -> &Monitor {
        let first = 1 << index.ilog2();
        let segment = self.segments[index.ilog2() as usize]
            .get_or_init(|| (0..first).map(|_| Monitor::default()).collect());
        &segment[(index - first) as usize]
    }

    /// The object's monitor if it is inflated, valid until the next safepoint.
    #[inline]
    pub fn of(&self, object: Obj) -> Option<&Monitor> {
        let word = header_of(object).load(Ordering::Acquire);
        (word & LOCK_MASK == INFLATED).then(|| self.at((word >> HASH_SHIFT) as u32))
    }

    /// The object's monitor, valid until the next safepoint.
    pub fn inflate(&self, object: Obj) -> &Monitor {
        if let Some(monitor) = self.of(object) {
            return monitor;
        }
        let mut indices = lock(&self.indices);
        if let Some(monitor) = self.of(object) {
            return monitor;
        }
        let index = indices.free.pop().unwrap_or(indices.in_use.len() as u32 + 1);
        indices.in_use.push(index);
        let monitor = self.at(index);
        monitor.object.store(object.raw().bits(), Ordering::Relaxed);
        // Meanwhile the thin lock may change hands, and the object may get its hash.
        let _inflated = header_of(object).fetch_update(Ordering::AcqRel, Ordering::Acquire, |word| {
            monitor.word.store(if word & LOCK_MASK == THIN { LOCKED } else { UNLOCKED }, Ordering::Relaxed);
            monitor.hash.store((word >> HASH_SHIFT) as u32, Ordering::Relaxed);
            Some(word & LOW_WORD & !LOCK_MASK | INFLATED | u64::from(index) << HASH_SHIFT)
        });
        monitor
    }

    /// Gives every idle monitor's hash back to its object.
    pub fn deflate_idle(&self, _stopped: &World) {
        let Indices { in_use, free } = &mut *lock(&self.indices);
        in_use.retain(|&index| {
            let monitor = self.at(index);
            if monitor.word.load(Ordering::Relaxed) != UNLOCKED
                || monitor.users.load(Ordering::Relaxed) != 0
                || !monitor.unmounted.is_empty()
            {
                return true;
            }
            // SAFETY: a monitor in use is a root of its object.
            let header = unsafe { Ref::from_bits(monitor.object.load(Ordering::Relaxed)).header() };
            let hash = u64::from(monitor.hash.load(Ordering::Relaxed)) << HASH_SHIFT;
            header.store(
                header.load(Ordering::Relaxed) & LOW_WORD & !LOCK_MASK | FREE | hash,
                Ordering::Relaxed,
            );
            free.push(index);
            false
        });
    }

    pub fn visit_roots(&self, visit: &mut dyn FnMut(*mut Ref)) {
        lock(&self.indices).in_use.iter().for_each(|&index| visit(self.at(index).object.as_ptr().cast()));
    }
}
