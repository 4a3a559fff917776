//! A young collection: everything live leaves Eden and the occupied survivor space.

use std::sync::Mutex;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::thread;
use std::time::{Duration, Instant};

use super::crew::Crew;
use super::evacuator::{Copied, Evacuator};
use super::exchange::Exchange;
use super::references::{self, Clearing};
use super::update_roots;
use crate::header::MAX_AGE;
use crate::object::Slot;
use crate::space::{Memory, Promoter};
use crate::sync::Lock;
use crate::tables::cards::{self, CARD_SIZE};
use crate::{CellKind, Roots, os, raw};

/// What vacated memory holds under stress, so that a stale reference fails at once.
const POISON: u8 = 0xFB;

pub(super) struct Plan {
    /// Objects of at least this age are promoted.
    pub tenuring_threshold: u8,
    pub survivor_capacity: usize,
    pub clearing: Clearing,
    pub workers: usize,
    pub poison: bool,
}

/// What a young collection found.
pub(crate) struct Survival {
    pub bytes_by_age: [usize; MAX_AGE as usize + 1],
    pub eden_used: usize,
    pub from_eden: usize,
    pub survivors_used: usize,
    pub from_survivors: usize,
    pub promoted: usize,
    pub cleared_cells: usize,
    /// The leader's processor time: what the pause takes on a machine that has nothing else to do.
    pub time: Duration,
    /// The part of `time` that depends on how much was allocated, unlike that for the runtime's roots.
    pub copy_time: Duration,
    /// The share of the copying that the leader left to others.
    pub helped: f64,
    pub workers: usize,
}

/// Dirty cards that workers claim a piece at a time.
struct CardQueue {
    cards: Vec<usize>,
    claimed: AtomicUsize,
    queued: AtomicUsize,
}

impl CardQueue {
    const PIECE: usize = 256;

    fn new(memory: &Memory) -> Self {
        let mut cards = Vec::new();
        for space in [memory.image(), memory.old.region_extent(), memory.old.large_extent()] {
            cards::take_dirty(space, &mut cards);
        }
        Self { cards, claimed: AtomicUsize::new(0), queued: AtomicUsize::new(0) }
    }

    /// Returns when every card has been read, by whichever worker, so that promotion may begin.
    fn work(&self, evacuator: &mut Evacuator) {
        while let Some(piece) = self.cards.chunks(Self::PIECE).nth(self.claimed.fetch_add(1, Relaxed)) {
            evacuator.queue_cards(piece);
            self.queued.fetch_add(piece.len(), Release);
        }
        while self.queued.load(Acquire) < self.cards.len() {
            thread::yield_now();
        }
    }
}

/// What the workers keep from one collection to the next.
#[derive(Default)]
pub(super) struct Workers {
    pub crew: Crew,
    /// An allocator for each worker.
    promoters: Vec<Promoter>,
}

impl Workers {
    /// Follows a marking, after which the sweep or the compaction accounts for all free space.
    pub fn drop_holes(&mut self) {
        self.promoters.clear();
    }
}

pub(super) fn collect(
    memory: &Memory,
    workers: &mut Workers,
    plan: &Plan,
    roots: &mut dyn Roots,
) -> Survival {
    let start = os::thread_time();
    let eden = memory.eden.used();
    let from_space = memory.survivors.flip(plan.survivor_capacity);
    let (cards, exchange) = (CardQueue::new(memory), Exchange::new());
    let Workers { crew, promoters } = workers;
    promoters.resize_with(promoters.len().max(plan.workers), Promoter::default);
    let mut evacuators = promoters.iter_mut().take(plan.workers).map(|promoter| {
        let mut evacuator = Evacuator::new(memory, promoter, plan.tenuring_threshold, plan.clearing);
        evacuator.exchange = (plan.workers > 1).then_some(&exchange);
        evacuator
    });
    let mut leader = evacuators.next().expect("at least one worker");

    let (unused, finished) = (Mutex::new(evacuators.collect::<Vec<_>>()), Mutex::new(Vec::new()));
    let help = || {
        let helper = unused.locked().pop();
        if let Some(mut helper) = helper.filter(|_| exchange.join()) {
            cards.work(&mut helper);
            helper.drain();
            finished.locked().push(helper.finish());
        }
    };
    let mut root_time = Duration::ZERO;
    crew.run(plan.workers - 1, &help, || {
        cards.work(&mut leader);
        queue_table_roots(memory, &mut leader);
        let roots_start = Instant::now();
        update_roots(roots, |object| leader.forward_root(object));
        root_time = roots_start.elapsed();
        leader.drain();
    });
    let by_helpers: usize = finished.locked().iter().map(Copied::total).sum();
    finished.locked().drain(..).for_each(|copied| leader.absorb(copied));
    leader.exchange = None;
    references::process(&leader.take_discovered(), &mut leader);
    let mut weak_cards = Vec::new();
    cards::take_dirty(memory.cell_area(CellKind::Weak), &mut weak_cards);
    let weak_cells = weak_cards.into_iter().flat_map(|card| Slot::all_in(card..card + CARD_SIZE));
    let cleared_cells = references::process_weak_cells(weak_cells, &leader);
    let copied = leader.finish();

    memory.eden.reset();
    if plan.poison {
        raw::fill(eden.clone(), POISON);
        raw::fill(from_space.clone(), POISON);
    }
    let time = os::thread_time() - start;
    Survival {
        bytes_by_age: copied.bytes_by_age,
        eden_used: eden.len(),
        from_eden: copied.from_eden,
        survivors_used: from_space.len(),
        from_survivors: copied.total() - copied.from_eden,
        promoted: copied.promoted,
        cleared_cells,
        time,
        copy_time: time.saturating_sub(root_time),
        helped: by_helpers as f64 / copied.total().max(1) as f64,
        workers: plan.workers,
    }
}

/// Queues the mirrors and the cells that may be young, except weak cells.
fn queue_table_roots(memory: &Memory, evacuator: &mut Evacuator) {
    let mut dirty = Vec::new();
    cards::take_dirty(memory.classes.locked().mirrors(), &mut dirty);
    cards::take_dirty(memory.cell_area(CellKind::Strong), &mut dirty);
    cards::take_dirty(memory.cell_area(CellKind::ClassOwned), &mut dirty);
    dirty.into_iter().for_each(|card| evacuator.queue_run(card..card + CARD_SIZE));
}
