//! A full collection: the young generation is promoted, then the old one is marked and compacted.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use super::compact::Compaction;
use super::marker::{Losses, Marker};
use super::references::Clearing;
use super::young::{self, Plan, Workers};
use crate::address_map::{IMAGE, OLD};
use crate::space::{Memory, Move};
use crate::tables::bitmap::Access;
use crate::{Phase, Roots};

/// Where the live objects go.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Target {
    /// Small objects slide together, and large ones stay.
    Compact,
    /// Large objects slide together too.
    CompactAll,
    /// All go to the image, if they fit.
    Image,
}

pub(super) struct Report {
    pub phases: Vec<Phase>,
    pub promoted: usize,
    pub losses: Losses,
}

/// No background cycle may be in progress.
pub(super) fn collect(
    memory: &Memory,
    workers: &mut Workers,
    roots: &mut dyn Roots,
    clearing: Clearing,
    target: Target,
) -> Report {
    let mut phases = Vec::new();
    let mut phase_start = Instant::now();
    let mut end_phase = |name| {
        let start = std::mem::replace(&mut phase_start, Instant::now());
        phases.push(Phase { name, time: phase_start - start });
    };

    // Clearing nothing yet leaves every reference to the one trace that sees the whole heap.
    let plan = Plan {
        tenuring_threshold: 0,
        survivor_capacity: 0,
        clearing: Clearing::None,
        workers: 1,
        poison: false,
    };
    let promoted = young::collect(memory, workers, &plan, roots).promoted;
    workers.drop_holes();
    let mut marker = Marker::new(Access::Exclusive, clearing);
    marker.shade_roots(memory, roots);
    marker.drain(usize::MAX);
    let losses = marker.finish(memory);
    memory.old.sweep_large();
    end_phase("Phase 1: Mark live objects");

    let (destination, large_moves) = match target {
        Target::Compact => (OLD.start, Vec::new()),
        Target::CompactAll => (OLD.start, memory.old.plan_large_packing()),
        Target::Image => plan_image(memory, marker.small_live).unwrap_or((OLD.start, Vec::new())),
    };
    let compaction = Compaction::plan(memory, destination, large_moves);
    end_phase("Phase 2: Compute new object addresses");
    compaction.update_outside(memory, roots);
    end_phase("Phase 3: Adjust pointers");
    let image_growth = match destination < OLD.start {
        true => marker.small_live + memory.old.used() - memory.old.small_used(),
        false => 0,
    };
    compaction.move_objects(memory);
    memory.image_end.fetch_add(image_growth, Relaxed);
    end_phase("Phase 4: Move objects");
    Report { phases, promoted, losses }
}

/// Places the small objects at the image's end, and the large ones after them.
fn plan_image(memory: &Memory, small_live: usize) -> Option<(usize, Vec<Move>)> {
    let start = memory.image().end;
    let mut end = start + small_live;
    let place = |(from, bytes)| {
        end += bytes;
        Move { from, to: end - bytes, bytes }
    };
    let moves = memory.old.large_objects().into_iter().rev().map(place).collect();
    (end <= IMAGE.end).then_some((start, moves))
}
