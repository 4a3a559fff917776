//! Looking at all threads at one moment: for management beans and for thread dumps.

mod deadlock;
mod dump;
mod snapshot;

pub use deadlock::deadlocks;
pub use dump::thread_dump;
pub use snapshot::{Detail, ThreadSnapshot, snapshots, stopped_frames};

use std::sync::atomic::Ordering;

use rjvm_runtime::Thread;

use crate::jvm::system::clock_nanos;

/// The nanoseconds for which a thread has run: in its own code only, or in the kernel too.
pub fn cpu_time(thread: &Thread, user_only: bool) -> Option<i64> {
    // Linux encodes the thread's id and the kind of time in the id of a clock.
    const PER_THREAD: i32 = 4;
    let kind = if user_only { 1 } else { 2 };
    clock_nanos(!thread.os_id.load(Ordering::Relaxed) << 3 | PER_THREAD | kind)
}
