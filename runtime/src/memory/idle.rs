//! Giving memory back when a program has gone quiet.
//!
//! A thread watches only while the heap is well above its first size, so most programs never start it.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;
use std::time::Duration;

use rjvm_gc::{Cause, CollectionKind, Request};

use crate::{NativeStack, Thread, Vm};

/// A heap that has grown by less than this has too little to give back.
const WORTHWHILE_GROWTH: usize = 16 << 20;
/// A program is idle if it causes no collection and allocates less than `QUIET_BYTES` in this time.
const QUIET_TIME: Duration = Duration::from_secs(4);
const QUIET_BYTES: usize = 1 << 20;
/// The time between the short pauses that move a background cycle on.
const STEP_INTERVAL: Duration = Duration::from_millis(50);

#[derive(Default)]
pub(super) struct Watch {
    is_running: AtomicBool,
}

impl Vm {
    /// Follows each collection that the program caused.
    pub(super) fn watch_for_idleness(&'static self) {
        let heap = self.heap.spaces().total();
        if heap.committed > heap.initial + WORTHWHILE_GROWTH
            && !self.memory.idle_watch.is_running.swap(true, Relaxed)
        {
            // If the system refuses the thread, the heap keeps its size until the program needs a collection.
            let _detached = thread::Builder::new().name("Idle Watcher".to_owned()).spawn(|| {
                self.await_idleness();
                self.shrink_heap();
                // SAFETY: it only gives the C library's free memory back to the system.
                unsafe { libc::malloc_trim(0) };
                self.memory.idle_watch.is_running.store(false, Relaxed);
            });
        }
    }

    fn activity(&self) -> (u64, usize) {
        let count = |kind| self.collection_count(kind);
        (count(CollectionKind::Young) + count(CollectionKind::Full), self.heap.used())
    }

    fn await_idleness(&self) {
        loop {
            let (collections, used) = self.activity();
            thread::sleep(QUIET_TIME);
            if matches!(self.activity(), (now, used_now) if now == collections && used_now < used + QUIET_BYTES)
            {
                return;
            }
        }
    }

    /// Collects until the heap has shrunk, or the program wakes up and collects for itself.
    fn shrink_heap(&'static self) {
        while let Some(thread) = Thread::attach(self, NativeStack::of_current_thread(), true) {
            let outcome = thread.stop_the_world(|world| thread.collect(Request::Idle, world));
            thread.detach();
            let was_full =
                outcome.collections.iter().any(|collection| collection.kind == CollectionKind::Full);
            if was_full || outcome.cycles.iter().any(|cycle| cycle.cause == Cause::Idle.name()) {
                return;
            }
            let (collections, _) = self.activity();
            thread::sleep(STEP_INTERVAL);
            if self.activity().0 != collections {
                return;
            }
        }
    }
}
