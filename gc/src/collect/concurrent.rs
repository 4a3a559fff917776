//! The background cycle: the old generation is marked and swept while the program runs.
//!
//! A cycle has no pauses of its own. It begins at the end of a young collection that promoted everything,
//! and later young collections help a marker that falls behind, finish the marking, and notice the end of
//! the sweep. The barrier's module states the invariant that makes this sound.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use super::background::{Gate, Pause};
use super::marker::{self, Marker};
use super::references::Clearing;
use super::work::{self, Task};
use crate::space::{Memory, OldSpace};
use crate::sync::Lock;
use crate::tables::bitmap::{Access, MARKS};
use crate::{Cycle, Ref, Roots, barrier};

/// Objects that the barrier turned grey. Each comes here at most once in a cycle, and its address picks
/// the queue, so threads rarely meet and have no buffers that a pause would have to flush.
static SHADED: [Mutex<Vec<Task>>; 16] = [const { Mutex::new(Vec::new()) }; 16];

/// The tasks of one step, which is how long a pause may wait for a background thread.
const STEP: usize = 2048;

pub(crate) fn shade(object: Ref) {
    if object.is_old() && MARKS.claim(object.address(), Access::Shared) {
        SHADED[(object.bits() >> 6) as usize % SHADED.len()].locked().push(Task::single(object.address()));
    }
}

/// The state of a marking between steps.
struct Marking {
    clearing: Clearing,
    /// With more than one thread, a step leaves half of its stack for another.
    threads: usize,
    stacks: Mutex<Vec<Vec<Task>>>,
    discovered: Mutex<Vec<Ref>>,
    /// Discovered references whose referents were still white when the queues first ran dry.
    doubtful: Mutex<Vec<Ref>>,
    steps_running: AtomicUsize,
    small_live: AtomicUsize,
}

impl Marking {
    /// Marks a little, and tells whether there was anything to do.
    fn step(&self, budget: usize) -> bool {
        self.steps_running.fetch_add(1, SeqCst);
        let shaded =
            || SHADED.iter().map(|queue| std::mem::take(&mut *queue.locked())).find(|q| !q.is_empty());
        let stack = self.stacks.locked().pop();
        let worked = stack.or_else(shaded).map(|stack| {
            let mut marker = Marker::new(Access::Shared, self.clearing);
            marker.stack = stack;
            marker.drain(budget);
            self.absorb(marker);
        });
        self.steps_running.fetch_sub(1, SeqCst);
        worked.is_some() || self.sift_references(budget)
    }

    fn absorb(&self, mut marker: Marker) {
        self.small_live.fetch_add(marker.small_live, Relaxed);
        self.discovered.locked().append(&mut marker.discovered);
        let mut stacks = self.stacks.locked();
        if stacks.len() + 1 < self.threads && marker.stack.len() > 1 {
            stacks.push(work::split(&mut marker.stack));
        }
        stacks.extend(Some(marker.stack).filter(|stack| !stack.is_empty()));
    }

    /// Drops some references whose referents have been marked meanwhile, to shorten the last pause.
    fn sift_references(&self, budget: usize) -> bool {
        let mut discovered = self.discovered.locked();
        let rest = discovered.len().saturating_sub(budget);
        let any = !discovered.is_empty();
        self.doubtful.locked().extend(discovered.drain(rest..).filter(|reference| {
            !marker::is_marked(reference.slot(reference.layout().reference_fields().referent).get())
        }));
        any
    }

    /// A background thread's step: it stays while another thread may yet leave it work.
    fn background_step(&self) -> bool {
        self.step(STEP) || {
            let others_work = self.steps_running.load(SeqCst) > 0;
            if others_work {
                std::thread::sleep(Duration::from_micros(50));
            }
            others_work
        }
    }
}

enum Stage {
    Marking(Arc<Marking>),
    Sweeping,
}

/// How much of a cycle's work a pause does.
#[derive(Clone, Copy)]
pub(super) enum Help {
    /// Until this share of the marking is done or the deadline passes. The last steps are always taken.
    Paced { progress: f64, deadline: Instant },
    /// One step of this many tasks, which makes a cycle without threads repeatable.
    Fixed(usize),
}

/// A cycle in progress.
pub(super) struct BackgroundCycle {
    stage: Stage,
    /// Zero when only pauses do the work.
    threads: usize,
    small_used_at_start: usize,
    pub used_at_start: usize,
    pub report: Cycle,
}

impl BackgroundCycle {
    /// Takes the snapshot. The young generation must be empty.
    pub fn begin(
        memory: &Memory,
        roots: &mut dyn Roots,
        clearing: Clearing,
        threads: usize,
        report: Cycle,
    ) -> Self {
        let marking = Marking {
            clearing,
            threads,
            stacks: Mutex::default(),
            discovered: Mutex::default(),
            doubtful: Mutex::default(),
            steps_running: AtomicUsize::new(0),
            small_live: AtomicUsize::new(0),
        };
        let mut marker = Marker::new(Access::Exclusive, clearing);
        marker.shade_roots(memory, roots);
        marking.absorb(marker);
        barrier::set_marking(true);
        let (small_used_at_start, used_at_start) = (memory.old.small_used(), memory.old.used());
        Self { stage: Stage::Marking(Arc::new(marking)), threads, small_used_at_start, used_at_start, report }
    }

    pub fn is_marking(&self) -> bool {
        matches!(self.stage, Stage::Marking(_))
    }

    /// Starts threads for the current stage. After sweeping they give back all but `keep` free bytes.
    /// If the system refuses a thread, pauses do the work.
    pub fn start_threads(&self, gate: &Arc<Gate>, pause: &mut Pause, old: &Arc<OldSpace>, keep: usize) {
        let job = pause.dismiss_threads();
        for _ in 0..if self.is_marking() { self.threads } else { self.threads.min(1) } {
            let (gate, old) = (gate.clone(), old.clone());
            let _detached = match &self.stage {
                Stage::Marking(marking) => {
                    let marking = marking.clone();
                    super::worker_thread().spawn(move || gate.run(job, || marking.background_step()))
                }
                Stage::Sweeping => super::worker_thread()
                    .spawn(move || gate.run(job, || old.sweep_some() || old.release_some(keep))),
            };
        }
    }

    /// Whether the marking threads have run out of work, and so have left.
    pub fn threads_are_idle(&self) -> bool {
        matches!(&self.stage, Stage::Marking(marking) if Arc::strong_count(marking) == 1)
    }

    /// Marks within a pause. If that finishes the marking, the sweep is queued, every `Promoter` must be
    /// replaced, and the result is the classes that died.
    pub fn help_mark(&mut self, memory: &Memory, roots: &mut dyn Roots, help: Help) -> Option<Vec<u32>> {
        let Stage::Marking(marking) = &self.stage else { return None };
        let unfinished = match help {
            Help::Fixed(tasks) => marking.step(tasks) && !marking.stacks.locked().is_empty(),
            Help::Paced { progress, deadline } => {
                let due = (progress * self.small_used_at_start as f64) as usize;
                let finishing = self.threads_are_idle();
                let behind = || finishing || marking.small_live.load(Relaxed) <= due;
                loop {
                    if !behind() || Instant::now() >= deadline {
                        break true;
                    }
                    if !marking.step(STEP) {
                        break false;
                    }
                }
            }
        };
        if unfinished {
            return None;
        }
        while marking.step(usize::MAX) {}
        let mut marker = Marker::new(Access::Exclusive, marking.clearing);
        // A stack may hold a mirror or a weak cell's object that was read with no barrier.
        marker.shade_stacks(roots);
        marker.drain(usize::MAX);
        marker.discovered.append(&mut marking.doubtful.locked());
        let dead_classes = marker.finish(memory);
        barrier::set_marking(false);

        let (old, used) = (&memory.old, memory.old.used());
        let born_marked = old.small_used() - self.small_used_at_start;
        old.sweep_large();
        old.begin_sweep(marking.small_live.load(Relaxed) + marker.small_live + born_marked);
        (self.report.live, self.report.freed) = (old.used(), used - old.used());
        self.stage = Stage::Sweeping;
        Some(dead_classes)
    }

    /// Drops the cycle and leaves the marks clear. Its threads must have been dismissed.
    pub fn abandon(self, old: &OldSpace) {
        if self.is_marking() {
            barrier::set_marking(false);
            SHADED.iter().for_each(|queue| queue.locked().clear());
            old.clear_marks();
        }
        while old.sweep_some() {}
    }
}
