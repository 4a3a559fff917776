//! What the heap tells logs and management beans.

use std::time::{Duration, Instant};

use crate::header::MAX_AGE;

/// The sizes of one memory pool, in bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    pub initial: usize,
    pub used: usize,
    pub committed: usize,
    pub max: usize,
}

/// The heap's pools. `survivor` is the one of the two survivor spaces that holds objects.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Spaces {
    pub eden: Usage,
    pub survivor: Usage,
    pub old: Usage,
    /// Which of `address_map::SURVIVORS` holds objects.
    pub occupied_survivor: usize,
    /// The bytes of `old` that large objects use.
    pub large: usize,
}

impl Spaces {
    /// The whole heap. As on HotSpot, only `initial` counts the empty survivor space.
    pub fn total(&self) -> Usage {
        let sum = |size: fn(&Usage) -> usize| size(&self.eden) + size(&self.survivor) + size(&self.old);
        Usage {
            initial: sum(|pool| pool.initial) + self.survivor.initial,
            used: sum(|pool| pool.used),
            committed: sum(|pool| pool.committed),
            max: sum(|pool| pool.max),
        }
    }
}

/// Why a collection ran.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    AllocationFailure,
    SystemGc,
    MetadataThreshold,
    MetadataClearSoftReferences,
    HeapDump,
    HeapInspection,
    DiagnosticCommand,
    Idle,
}

impl Cause {
    /// HotSpot's name for the cause.
    pub fn name(self) -> &'static str {
        match self {
            Cause::AllocationFailure => "Allocation Failure",
            Cause::SystemGc => "System.gc()",
            Cause::MetadataThreshold => "Metadata GC Threshold",
            Cause::MetadataClearSoftReferences => "Metadata GC Clear Soft References",
            Cause::HeapDump => "Heap Dump Initiated GC",
            Cause::HeapInspection => "Heap Inspection Initiated GC",
            Cause::DiagnosticCommand => "Diagnostic Command",
            Cause::Idle => "Periodic Collection",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CollectionKind {
    Young,
    Full,
}

/// A step of a full collection.
#[derive(Clone, Copy, Debug)]
pub struct Phase {
    pub name: &'static str,
    pub time: Duration,
}

/// The survivors of a young collection by age, and what follows from them.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tenuring {
    pub bytes_by_age: [usize; MAX_AGE as usize + 1],
    pub desired_survivor_size: usize,
    /// The age at which the next collection promotes.
    pub threshold: u8,
    pub max_threshold: u8,
}

/// One pause.
#[derive(Clone, Debug)]
pub struct Collection {
    /// Counts collections of both kinds from zero.
    pub id: u64,
    pub kind: CollectionKind,
    pub cause: Cause,
    pub start: Instant,
    pub pause: Duration,
    pub before: Spaces,
    pub after: Spaces,
    /// Bytes that moved to the old generation.
    pub promoted: usize,
    /// A marking of the old generation ended in this pause, so `after` counts little garbage there.
    pub marked: bool,
    /// Set for a young collection.
    pub tenuring: Option<Tenuring>,
    /// Empty for a young collection.
    pub phases: Vec<Phase>,
}

/// A finished background cycle of marking and sweeping.
#[derive(Clone, Debug)]
pub struct Cycle {
    /// Counts cycles from zero.
    pub id: u64,
    pub cause: &'static str,
    pub start: Instant,
    pub total: Duration,
    /// The part of `total` during which it held the program up.
    pub pause: Duration,
    pub live: usize,
    pub freed: usize,
}

/// The result of `Heap::collect`.
#[derive(Debug, Default)]
pub struct Outcome {
    /// The zeroed memory that was asked for, or `None` when the heap is exhausted. Its header must be
    /// written before any other collection.
    pub allocation: Option<usize>,
    pub collections: Vec<Collection>,
    pub cycles: Vec<Cycle>,
    /// How many weak cells were cleared.
    pub cleared_cells: usize,
    /// Classes whose mirrors died. The runtime frees them and calls `Heap::release_class`.
    pub dead_classes: Vec<u32>,
}
