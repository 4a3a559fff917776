//! The background cycle: the old generation is marked and swept while the program runs.
//!
//! A cycle has no pauses of its own. It begins at the end of a young collection that promoted everything,
//! and later young collections help a marker that falls behind, finish the marking, and notice the ends of
//! the clearing and the sweep. The barrier's module states the invariant that makes this sound.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use super::background::{Gate, Pause};
use super::clearance::Clearance;
use super::crew::Crew;
use super::marker::{self, Losses, Marker};
use super::references::Clearing;
use super::work::{self, Task};
use crate::barrier::{self, Duty};
use crate::policy::Settings;
use crate::space::{Memory, OldSpace};
use crate::sync::Lock;
use crate::tables::bitmap::{Access, MARKS};
use crate::{Cycle, Ref, Roots, Strength};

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

#[derive(Default)]
struct Doubtful {
    /// Final references, and those to large objects, which die in the pause.
    urgent: Vec<Ref>,
    deferrable: Vec<Ref>,
}

/// The state of a marking between steps.
struct Marking {
    clearing: Clearing,
    /// With more than one thread, a step leaves half of its stack for another.
    threads: usize,
    stacks: Mutex<Vec<Vec<Task>>>,
    discovered: Mutex<Vec<Ref>>,
    /// Discovered references whose referents were still white when the queues first ran dry.
    doubtful: Mutex<Doubtful>,
    /// Addresses from here on are those of large objects, or were unused when the marking began.
    regions_end: usize,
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
        let mut doubtful = self.doubtful.locked();
        for reference in discovered.drain(rest..) {
            let fields = reference.layout().reference_fields();
            match reference.slot(fields.referent).get() {
                referent if marker::is_marked(referent) => {}
                referent if fields.strength == Strength::Final || referent.address() >= self.regions_end => {
                    doubtful.urgent.push(reference)
                }
                _ => doubtful.deferrable.push(reference),
            }
        }
        any
    }

    /// Whether another thread may yet leave work. If so, this waits a moment for that.
    fn others_are_stepping(&self) -> bool {
        let any = self.steps_running.load(SeqCst) > 0;
        if any {
            std::thread::sleep(Duration::from_micros(50));
        }
        any
    }
}

fn needs_finalizing(reference: Ref) -> bool {
    let fields = reference.layout().reference_fields();
    fields.strength == Strength::Final && !marker::is_marked(reference.slot(fields.referent).get())
}

enum Stage {
    Marking(Arc<Marking>),
    Clearing(Arc<Clearance>),
    Sweeping,
}

/// How many threads work on a cycle.
#[derive(Clone, Copy)]
pub(super) struct Threads {
    /// Zero when only pauses do the work, which makes a cycle repeatable.
    background: usize,
    in_pauses: usize,
}

impl Threads {
    pub fn of(settings: &Settings) -> Self {
        match settings.config.stress {
            true => Self { background: 0, in_pauses: 1 },
            false => {
                Self { background: settings.concurrent_threads(), in_pauses: settings.parallel_threads() }
            }
        }
    }
}

/// A cycle in progress.
pub(super) struct BackgroundCycle {
    stage: Stage,
    threads: Threads,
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
        threads: Threads,
        report: Cycle,
    ) -> Self {
        let marking = Marking {
            clearing,
            threads: threads.background.max(threads.in_pauses),
            stacks: Mutex::default(),
            discovered: Mutex::default(),
            doubtful: Mutex::default(),
            regions_end: memory.old.region_extent().end,
            steps_running: AtomicUsize::new(0),
            small_live: AtomicUsize::new(0),
        };
        let mut marker = Marker::new(Access::Exclusive, clearing);
        marker.shade_roots(memory, roots);
        marking.absorb(marker);
        barrier::set_duty(Duty::Marking);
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
        for _ in 0..if self.is_marking() { self.threads.background } else { self.threads.background.min(1) } {
            let (gate, old) = (gate.clone(), old.clone());
            let _detached = match &self.stage {
                Stage::Marking(marking) => {
                    let marking = marking.clone();
                    super::worker_thread()
                        .spawn(move || gate.run(job, || marking.step(STEP) || marking.others_are_stepping()))
                }
                Stage::Clearing(clearance) => {
                    let clearance = clearance.clone();
                    super::worker_thread().spawn(move || gate.run(job, || clearance.step(STEP)))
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

    fn marking(&self) -> &Marking {
        let Stage::Marking(marking) = &self.stage else { unreachable!("the cycle is marking") };
        marking
    }

    /// Whether less than this share of the marking is done, if every object turns out to be live.
    pub fn is_behind(&self, progress: f64) -> bool {
        let due = progress * self.small_used_at_start as f64;
        self.is_marking() && self.marking().small_live.load(Relaxed) as f64 <= due
    }

    /// Marks a fixed part of the heap, and tells whether the marking is complete.
    pub fn mark_a_share(&self) -> bool {
        const BYTES_PER_TASK: usize = 100;
        self.marking().step(self.used_at_start / BYTES_PER_TASK + 1);
        self.marking().stacks.locked().is_empty()
    }

    /// Marks within a pause while the cycle is behind, or takes the last steps that its threads have left.
    /// Without a deadline it does all. Tells whether the marking is complete.
    pub fn mark_until(&self, progress: f64, deadline: Option<Instant>, crew: &mut Crew) -> bool {
        let (marking, finishing) = (self.marking(), self.threads_are_idle());
        let is_wanted_before =
            |deadline| (finishing || self.is_behind(progress)) && Instant::now() < deadline;
        let wanted = || deadline.is_none_or(is_wanted_before);
        if !wanted() {
            return false;
        }
        if marking.step(STEP) {
            let work = || {
                while wanted() && (marking.step(STEP) || marking.others_are_stepping()) {}
            };
            crew.run(self.threads.in_pauses - 1, &work, work);
        }
        !marking.step(STEP)
    }

    /// Ends a complete marking. The cycle is then in a later stage, and every `Promoter` must be replaced.
    pub fn finish_marking(&mut self, memory: &Memory, roots: &mut dyn Roots) -> Losses {
        let marking = self.marking();
        while marking.step(usize::MAX) {}
        let mut marker = Marker::new(Access::Exclusive, marking.clearing);
        // A stack may hold a mirror or a weak cell's object that was read with no barrier.
        marker.shade_stacks(roots);
        marker.drain(usize::MAX);
        let Doubtful { mut urgent, mut deferrable } = std::mem::take(&mut *marking.doubtful.locked());
        marker.discovered.append(&mut urgent);
        // What a finalizer will see gets marked too, and after that the marks no longer tell what is weak.
        let is_few = self.threads.background > 0 && deferrable.len() <= STEP;
        if is_few || marker.discovered.iter().any(|&reference| needs_finalizing(reference)) {
            marker.discovered.append(&mut deferrable);
        }
        let losses = marker.finish(memory);

        let (old, used) = (&memory.old, memory.old.used());
        let born_marked = old.small_used() - self.small_used_at_start;
        old.sweep_large();
        old.condemn(marking.small_live.load(Relaxed) + marker.small_live + born_marked);
        (self.report.live, self.report.freed) = (old.used(), used - old.used());
        if deferrable.is_empty() {
            self.begin_sweep(old);
        } else {
            barrier::set_duty(Duty::Clearing);
            self.stage = Stage::Clearing(Arc::new(Clearance(Mutex::new(deferrable))));
        }
        losses
    }

    pub fn is_clearing(&self) -> bool {
        matches!(self.stage, Stage::Clearing(_))
    }

    /// Clears a few references within a pause, and begins the sweep if none is left.
    pub fn help_clear(&mut self, old: &OldSpace) {
        if matches!(&self.stage, Stage::Clearing(clearance) if !clearance.step(STEP / 8)) {
            self.begin_sweep(old);
        }
    }

    /// Clears every reference that is waiting for that.
    pub fn clear_references(&self) {
        if let Stage::Clearing(clearance) = &self.stage {
            clearance.step(usize::MAX);
        }
    }

    fn begin_sweep(&mut self, old: &OldSpace) {
        barrier::set_duty(Duty::None);
        old.begin_sweep();
        self.stage = Stage::Sweeping;
    }

    /// Drops the cycle and leaves the marks clear. Its threads must have been dismissed.
    pub fn abandon(mut self, old: &OldSpace) {
        if self.is_clearing() {
            self.clear_references();
            self.begin_sweep(old);
        } else if self.is_marking() {
            barrier::set_duty(Duty::None);
            SHADED.iter().for_each(|queue| queue.locked().clear());
            old.clear_marks();
        }
        while old.sweep_some() {}
    }
}
