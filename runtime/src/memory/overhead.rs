//! `-XX:+UseGCOverheadLimit`: giving up on a heap that is collected all the time for little gain.

use std::time::Instant;

use rjvm_gc::{Collection, CollectionKind, Outcome};
use rjvm_options::Flags;

/// So many futile full collections in a row exceed the limit.
const PATIENCE: u32 = 5;

#[derive(Default)]
pub(super) struct Overhead {
    futile: u32,
    last_end: Option<Instant>,
}

pub(super) fn leaves_too_little(collection: &Collection, flags: &Flags) -> bool {
    let heap = collection.after.total();
    heap.max.saturating_sub(heap.used) * 100 < heap.max * flags.gc_heap_free_limit as usize
}

impl Overhead {
    /// Takes in the collections that one allocation caused.
    pub fn record(&mut self, outcome: &Outcome, flags: &Flags) {
        let (Some(first), Some(last)) = (outcome.collections.first(), outcome.collections.last()) else {
            return;
        };
        let end = last.start + last.pause;
        let elapsed = self.last_end.replace(end).map(|previous| end - previous);
        let too_long =
            elapsed.is_some_and(|elapsed| (end - first.start) * 100 > elapsed * flags.gc_time_limit);
        let futile = last.kind == CollectionKind::Full && too_long && leaves_too_little(last, flags);
        self.futile = if futile && flags.use_gc_overhead_limit { self.futile + 1 } else { 0 };
    }

    /// Whether the limit is exceeded. The count then starts again, so that the program can recover.
    pub fn take_verdict(&mut self) -> bool {
        self.futile >= PATIENCE && std::mem::take(&mut self.futile) > 0
    }
}
