//! When a background cycle begins, and how much of it each young collection does.

use std::time::{Duration, Instant};

use super::Session;
use crate::Cycle;
use crate::collect::concurrent::{BackgroundCycle, Threads};
use crate::collect::references::Clearing;
use crate::collect::{Shared, Survival};
use crate::policy::OldPolicy;

impl Session<'_> {
    /// Why a background cycle should begin now, if it should.
    pub(super) fn cycle_cause(&mut self, born_old: usize) -> Option<&'static str> {
        let (settings, old) = (&self.heap.settings, &self.heap.memory.old);
        if self.state.cycle.is_some() || settings.config.serial {
            return None;
        }
        let due = old.used().saturating_add(born_old) > self.state.old.cycle_start()
            && OldPolicy::prefers_background(settings, old.small_used() + old.large_reference_arrays());
        let stress = settings.config.stress && self.state.collections.is_multiple_of(3);
        self.state.requested_cycle.take().or(due.then_some("Occupancy")).or(stress.then_some("Stress"))
    }

    /// Does the cycle's part of the young collection that began at `pause_start`, and paces the program.
    pub(super) fn drive_cycle(
        &mut self,
        cause: Option<&'static str>,
        pause_start: Instant,
        survival: &Survival,
    ) {
        let (settings, old, start) = (&self.heap.settings, &self.heap.memory.old, Instant::now());
        let keeps_up = match cause {
            Some(cause) => {
                self.begin_cycle(cause);
                true
            }
            None => self.advance_cycle(pause_start),
        };
        if let Some(cycle) = &mut self.state.cycle {
            cycle.report.pause += start.elapsed();
            self.state.old.cover(settings, old.used());
        }
        let room = self.room(self.heap.memory.survivors.used().len());
        self.state.young.pace(settings, survival, room, keeps_up);
    }

    /// What can be promoted after `coming` bytes before a full collection is due, if cycles may avoid one.
    fn room(&self, coming: usize) -> Option<usize> {
        let old = &self.heap.memory.old;
        self.state.old.room_for_cycles(&self.heap.settings, old.small_used(), old.used() + coming)
    }

    fn begin_cycle(&mut self, cause: &'static str) {
        let (id, none) = (self.state.cycles, Duration::ZERO);
        self.state.cycles += 1;
        let report = Cycle { id, cause, start: Instant::now(), total: none, pause: none, live: 0, freed: 0 };
        let threads = Threads::of(&self.heap.settings);
        // In a tight heap, soft references unused since the last cycle began go before they force a full pause.
        let is_tight = self.heap.memory.old.used() > self.heap.settings.old_limit() / 4 * 3;
        let previous_start = std::mem::replace(&mut self.state.cycle_clock, self.state.soft_clock);
        let clearing =
            Clearing::SoftBefore(self.soft_cutoff().max(if is_tight { previous_start } else { i64::MIN }));
        let cycle = BackgroundCycle::begin(&self.heap.memory, self.roots, clearing, threads, report);
        self.start_threads(&cycle);
        self.state.cycle = Some(cycle);
    }

    /// Returns false if the cycle is behind the program, and this pause was too short to catch up.
    fn advance_cycle(&mut self, pause_start: Instant) -> bool {
        let (settings, old) = (&self.heap.settings, &self.heap.memory.old);
        let Some(mut cycle) = self.state.cycle.take() else { return true };
        let goal = settings.pause_goal();
        let deadline = (pause_start + goal.mul_f64(0.8)).max(Instant::now() + goal / 4);
        // Once the next cycle is due, what is left of this one holds it up.
        let is_overdue = !cycle.is_marking() && old.used() > self.state.old.cycle_start();
        let mut steps = 0..if settings.config.stress { 8 } else { 32 };
        let mut has_time = || steps.next().is_some() || is_overdue && Instant::now() < deadline;
        let keeps_up = if cycle.is_marking() {
            self.advance_marking(&mut cycle, deadline)
        } else if cycle.is_clearing() {
            while cycle.is_clearing() && has_time() {
                cycle.help_clear(old);
            }
            if !cycle.is_clearing() {
                self.start_threads(&cycle);
            }
            !is_overdue
        } else {
            while has_time() {
                if !old.sweep_some() {
                    cycle.report.total = cycle.report.start.elapsed();
                    self.outcome.cycles.push(cycle.report);
                    return true;
                }
            }
            !is_overdue
        };
        self.state.cycle = Some(cycle);
        keeps_up
    }

    fn advance_marking(&mut self, cycle: &mut BackgroundCycle, deadline: Instant) -> bool {
        let Shared { settings, memory, .. } = self.heap;
        let growth = memory.old.used() - cycle.used_at_start;
        let progress = self.state.old.progress_due(settings, cycle.used_at_start, growth);
        // Out of room, the rest of the marking is the shorter pause: the other way is a full collection.
        let deadline = (self.room(0) != Some(0)).then_some(deadline);
        let is_complete = match settings.config.stress {
            true => cycle.mark_a_share(),
            false => cycle.mark_until(progress, deadline, &mut self.state.workers.crew),
        };
        if is_complete {
            let losses = cycle.finish_marking(memory, self.roots);
            self.report_losses(losses);
            self.state.workers.drop_holes();
            self.state.old.record_cycle(settings, memory.old.used(), cycle.report.freed, growth);
        }
        if is_complete || cycle.threads_are_idle() {
            self.start_threads(cycle);
        }
        !cycle.is_behind(progress)
    }

    fn start_threads(&mut self, cycle: &BackgroundCycle) {
        let keep = self.spare_old();
        cycle.start_threads(&self.state.gate, &mut self.pause, &self.heap.memory.old, keep);
    }
}
