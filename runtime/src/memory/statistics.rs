//! The figures behind the memory and collector beans.

use std::time::Duration;

use rjvm_gc::{Collection, CollectionKind, Spaces, Usage};

use crate::Vm;
use crate::thread::lock;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pool {
    Eden,
    Survivor,
    Tenured,
    Metaspace,
    CodeCache,
}

impl Pool {
    pub const ALL: [Pool; 5] = [Pool::Eden, Pool::Survivor, Pool::Tenured, Pool::Metaspace, Pool::CodeCache];

    pub fn is_heap(self) -> bool {
        !matches!(self, Pool::Metaspace | Pool::CodeCache)
    }

    /// The pool's name under HotSpot's Serial collector.
    pub fn name(self) -> &'static str {
        match self {
            Pool::Eden => "Eden Space",
            Pool::Survivor => "Survivor Space",
            Pool::Tenured => "Tenured Gen",
            Pool::Metaspace => "Metaspace",
            Pool::CodeCache => "CodeCache",
        }
    }

    fn among(self, heap: &Spaces, metaspace: Usage, code_cache: Usage) -> Usage {
        match self {
            Pool::Eden => heap.eden,
            Pool::Survivor => heap.survivor,
            Pool::Tenured => heap.old,
            Pool::Metaspace => metaspace,
            Pool::CodeCache => code_cache,
        }
    }
}

/// A collection, with what it did to Metaspace.
#[derive(Clone, Debug)]
pub struct Pause {
    pub collection: Collection,
    pub metaspace_before: Usage,
    pub metaspace_after: Usage,
    pub code_cache: Usage,
}

impl Pause {
    pub fn before(&self, pool: Pool) -> Usage {
        pool.among(&self.collection.before, self.metaspace_before, self.code_cache)
    }

    /// Whether the collection removed the pool's garbage.
    pub fn covers(&self, pool: Pool) -> bool {
        matches!(pool, Pool::Eden | Pool::Survivor) || pool == Pool::Tenured && self.collection.marked
    }

    pub fn after(&self, pool: Pool) -> Usage {
        pool.among(&self.collection.after, self.metaspace_after, self.code_cache)
    }
}

/// All the collections of one kind.
#[derive(Clone, Debug, Default)]
pub struct CollectorRecord {
    pub count: u64,
    pub time: Duration,
    pub last: Option<Pause>,
}

pub(super) type Observer = Box<dyn Fn(&Pause) + Send>;

#[derive(Default)]
pub(super) struct Statistics {
    /// By `CollectionKind`.
    collectors: [CollectorRecord; 2],
    /// By `Pool`. Only a collection lowers a pool's use, so its start is the moment to look.
    peaks: [Usage; Pool::ALL.len()],
    /// By `Pool`, as the last collection that covered it left it.
    collected: [Option<Usage>; Pool::ALL.len()],
}

impl Statistics {
    fn raise_peak(&mut self, pool: Pool, now: Usage) -> Usage {
        let peak = &mut self.peaks[pool as usize];
        *peak = Usage { used: peak.used.max(now.used), committed: peak.committed.max(now.committed), ..now };
        *peak
    }
}

impl Vm {
    /// A Metaspace without a limit has `usize::MAX` as its maximum.
    pub fn pool_usage(&self, pool: Pool) -> Usage {
        pool.among(&self.heap.spaces(), self.metaspace_usage(), self.engine.code_cache_usage())
    }

    /// The pools outside the heap together.
    pub fn non_heap_usage(&self) -> Usage {
        let (metaspace, code) = (self.metaspace_usage(), self.engine.code_cache_usage());
        let (used, committed) = (metaspace.used + code.used, metaspace.committed + code.committed);
        Usage { initial: code.initial, used, committed, max: metaspace.max.saturating_add(code.max) }
    }

    pub fn peak_usage(&self, pool: Pool) -> Usage {
        let now = self.pool_usage(pool);
        lock(&self.memory.statistics).raise_peak(pool, now)
    }

    pub fn reset_peak_usage(&self, pool: Pool) {
        let now = self.pool_usage(pool);
        lock(&self.memory.statistics).peaks[pool as usize] = now;
    }

    /// The pool as the last collection that covered it left it.
    pub fn collected_usage(&self, pool: Pool) -> Option<Usage> {
        lock(&self.memory.statistics).collected[pool as usize]
    }

    pub(super) fn collection_count(&self, kind: CollectionKind) -> u64 {
        lock(&self.memory.statistics).collectors[kind as usize].count
    }

    pub fn collector_record(&self, kind: CollectionKind) -> CollectorRecord {
        lock(&self.memory.statistics).collectors[kind as usize].clone()
    }

    /// Has `observer` called after each collection, while the world is still stopped.
    pub fn observe_collections(&self, observer: Box<dyn Fn(&Pause) + Send>) {
        lock(&self.memory.observers).push(observer);
    }

    pub(super) fn record_pause(&self, pause: Pause) {
        let mut statistics = lock(&self.memory.statistics);
        for pool in Pool::ALL {
            statistics.raise_peak(pool, pause.before(pool));
            statistics.raise_peak(pool, pause.after(pool));
            if pause.covers(pool) {
                statistics.collected[pool as usize] = Some(pause.after(pool));
            }
        }
        let record = &mut statistics.collectors[pause.collection.kind as usize];
        (record.count, record.time) = (record.count + 1, record.time + pause.collection.pause);
        record.last = Some(pause.clone());
        drop(statistics);
        lock(&self.memory.observers).iter().for_each(|observer| observer(&pause));
    }
}
