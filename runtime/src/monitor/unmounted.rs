//! Virtual threads that wait for a monitor without a carrier, as they do from JDK 24.
//!
//! Such a thread is a root cell in one of the monitor's queues. Each release hands the first that wants to
//! enter to the JDK's unblocker thread, which schedules it; it then competes for the lock like any other.

use std::collections::VecDeque;
use std::sync::Mutex;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicI32};

use rjvm_gc::{CellKind, RootCell};

use super::Monitor;
use crate::thread::{Event, lock};
use crate::{JResult, Obj, Thread, fields};

/// Values of `VirtualThread.state`.
mod state {
    pub const RUNNING: i32 = 2;
    pub const BLOCKING: i32 = 12;
    pub const BLOCKED: i32 = 13;
    pub const WAITING: i32 = 15;
    pub const WAIT: i32 = 16;
    pub const TIMED_WAITING: i32 = 17;
    pub const TIMED_WAIT: i32 = 18;
}

static TO_UNBLOCK: Mutex<VecDeque<RootCell>> = Mutex::new(VecDeque::new());
static UNBLOCKER: Event = Event::new();

/// A queued thread's `vmQueued` holds its cell. That changes only under the lock of the queues.
#[derive(Default)]
struct Queues {
    entering: VecDeque<RootCell>,
    waiting: VecDeque<RootCell>,
}

#[derive(Default)]
pub(super) struct Unmounted {
    /// Set before a thread's last attempt to lock, and read after each release, so one sees the other.
    has_entering: AtomicBool,
    queues: Mutex<Option<Box<Queues>>>,
}

fn thread_in(cell: RootCell) -> Obj {
    // SAFETY: a queued cell is a root, and is not freed while the caller holds the queues' lock.
    unsafe { Obj::from_slot(cell.slot()) }.expect("a queued cell holds a thread")
}

fn state_of(thread: Obj) -> &'static AtomicI32 {
    // SAFETY: a virtual thread has this field, and callers do not keep it across a safepoint.
    unsafe { &*thread.raw().field(fields::VIRTUAL_STATE.offset()) }
}

impl Unmounted {
    fn with_queues<T>(&self, body: impl FnOnce(&mut Queues) -> T) -> T {
        let mut queues = lock(&self.queues);
        let queues = queues.get_or_insert_default();
        let result = body(queues);
        self.has_entering.store(!queues.entering.is_empty(), SeqCst);
        result
    }

    pub fn is_empty(&self) -> bool {
        lock(&self.queues)
            .as_ref()
            .is_none_or(|queues| queues.entering.is_empty() && queues.waiting.is_empty())
    }

    #[inline]
    pub fn released(&self) {
        if self.has_entering.load(SeqCst) {
            self.unblock_first();
        }
    }

    fn unblock_first(&self) {
        let first = self.with_queues(|queues| {
            queues.entering.pop_front().inspect(|&cell| thread_in(cell).set(fields::VIRTUAL_QUEUED, 0))
        });
        lock(&TO_UNBLOCK).extend(first);
        UNBLOCKER.signal();
    }

    pub fn notify(&self, all: bool) {
        if lock(&self.queues).is_none() {
            return;
        }
        self.with_queues(|Queues { entering, waiting }| {
            for cell in waiting.drain(..if all { waiting.len() } else { waiting.len().min(1) }) {
                let thread = thread_in(cell);
                thread.set_flag(fields::VIRTUAL_NOTIFIED, true);
                std::sync::atomic::fence(SeqCst);
                // One that is still unmounting sees the flag, and makes this change itself.
                let is_asleep = |state| matches!(state, state::WAIT | state::TIMED_WAIT);
                let _ = state_of(thread)
                    .fetch_update(SeqCst, SeqCst, |state| is_asleep(state).then_some(state::BLOCKED));
                entering.push_back(cell);
            }
        });
    }
}

impl Thread {
    /// The mounted virtual thread, if this JDK lets it leave its carrier to wait for a monitor.
    pub fn preemptible_thread(&self) -> Option<Obj> {
        let is_virtual = fields::VIRTUAL_NOTIFIED.exists() && self.current.get() != self.platform.get();
        self.current_object()
            .filter(|&current| is_virtual && current.get(fields::VIRTUAL_STATE) == state::RUNNING)
    }

    fn enqueue(&self, current: Obj, monitor: &Monitor, queue: fn(&mut Queues) -> &mut VecDeque<RootCell>) {
        let cell = self.new_cell(CellKind::Strong, current);
        monitor.unmounted.with_queues(|queues| {
            current.set(fields::VIRTUAL_QUEUED, cell.bits() as i32);
            queue(queues).push_back(cell);
        });
    }

    /// A thread that is woken by a timeout or an interrupt is still queued.
    fn dequeue(&self, current: Obj, monitor: &Monitor) {
        monitor.unmounted.with_queues(|queues| {
            let Some(cell) = RootCell::from_bits(current.get(fields::VIRTUAL_QUEUED) as u32) else { return };
            for queue in [&mut queues.entering, &mut queues.waiting] {
                queue.iter().position(|&queued| queued == cell).and_then(|index| queue.remove(index));
            }
            current.set(fields::VIRTUAL_QUEUED, 0);
            self.vm().heap.free_cell(cell);
        });
    }

    /// Locks `object` for the virtual thread `current`, without adding to the lock stack. If another holds it,
    /// the result is false: `current` is queued, and must unmount. Never a safepoint.
    pub fn acquire_or_queue(&self, current: Obj, object: Obj) -> bool {
        let monitor = self.vm().monitors.inflate(object);
        self.dequeue(current, monitor);
        if monitor.try_acquire() || monitor.acquire_by_spinning() {
            return true;
        }
        self.enqueue(current, monitor, |queues| &mut queues.entering);
        let acquired = monitor.try_acquire();
        if acquired {
            self.dequeue(current, monitor);
        } else {
            state_of(current).store(state::BLOCKING, SeqCst);
        }
        acquired
    }

    /// The first half of `Object.wait`, for a virtual thread that holds the lock and must now unmount. Zero
    /// milliseconds are for ever. Never a safepoint.
    pub fn release_and_queue(&self, current: Obj, object: Obj, milliseconds: i64) {
        let monitor = self.vm().monitors.inflate(object);
        current.set_flag(fields::VIRTUAL_NOTIFIED, false);
        current.set(fields::VIRTUAL_TIMEOUT, milliseconds);
        state_of(current)
            .store(if milliseconds == 0 { state::WAITING } else { state::TIMED_WAITING }, SeqCst);
        self.enqueue(current, monitor, |queues| &mut queues.waiting);
        monitor.release();
    }

    /// The second half, once the virtual thread has the lock again.
    pub fn finish_waiting(&self, current: Obj) -> JResult<()> {
        if current.get_flag(fields::VIRTUAL_NOTIFIED) { Ok(()) } else { self.check_interrupt(None) }
    }

    /// What `VirtualThread.takeVirtualThreadListToUnblock` does, with lists of one.
    pub fn take_thread_to_unblock(&self) -> Obj {
        loop {
            let Some(cell) = lock(&TO_UNBLOCK).pop_front() else {
                self.in_native(|| UNBLOCKER.wait(None));
                continue;
            };
            let thread = self.local(thread_in(cell));
            self.vm().heap.free_cell(cell);
            thread.set_flag(fields::VIRTUAL_ON_WAITING_LIST, true);
            return thread;
        }
    }
}
