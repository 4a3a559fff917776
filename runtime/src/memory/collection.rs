//! Running a collection: the roots, and the runtime's work before and after.

use std::sync::atomic::Ordering::Relaxed;

use rjvm_gc::{Cause, Outcome, Ref, Request, Roots};

use super::log::{self, CpuTimes};
use super::{Exhausted, Pause};
use crate::thread::{World, lock};
use crate::{Class, JResult, Symbol, Thread, Vm};

/// The roots that the heap does not hold itself.
pub struct VmRoots<'a> {
    pub vm: &'a Vm,
    pub world: &'a World,
}

impl Roots for VmRoots<'_> {
    fn visit(&mut self, visitor: &mut dyn FnMut(*mut Ref)) {
        self.world.threads().iter().for_each(|thread| thread.visit_roots(visitor));
        self.vm.monitors.visit_roots(visitor);
    }
}

impl Thread {
    /// Zeroed memory for an object of `class`, when the thread's buffer has no room for it. It must
    /// become an object before any safepoint.
    #[cold]
    pub(crate) fn allocate_slowly(&self, class: &Class, bytes: usize) -> JResult<usize> {
        let heap = &self.vm().heap;
        self.vm().tell(|watcher| watcher.allocating(self, class, bytes));
        if let Some(address) = heap.allocate(&self.tlab, bytes) {
            return Ok(address);
        }
        if let Some(rest) = self.start_up_allowance.take().checked_sub(bytes)
            && let Some(address) = heap.allocate_overdrawing(bytes)
        {
            self.start_up_allowance.set(rest);
            return Ok(address);
        }
        if self.out_of_memory.get() || self.is_in_critical_region() {
            return heap.allocate_overdrawing(bytes).ok_or_else(|| self.throw_out_of_memory(Exhausted::Heap));
        }
        let allocation = self.scope(|| {
            let _keeps_class_loaded = class.mirror_if_made().map(|mirror| self.local(mirror));
            // Another thread may collect while this one waits its turn.
            self.poll();
            if let Some(address) = heap.allocate(&self.tlab, bytes) {
                return Ok(address);
            }
            self.stop_to_collect(|world| {
                heap.allocate(&self.tlab, bytes).map_or_else(|| self.collect_for(bytes, world), Ok)
            })
        });
        allocation.map_err(|kind| self.throw_out_of_memory(kind))
    }

    fn collect_for(&self, bytes: usize, world: &World) -> Result<usize, Exhausted> {
        let vm = self.vm();
        if lock(&vm.memory.overhead).take_verdict() {
            let outcome =
                self.collect(Request::Full { cause: Cause::AllocationFailure, clear_soft: true }, world);
            if outcome
                .collections
                .iter()
                .all(|last| super::overhead::leaves_too_little(last, &vm.options.flags))
            {
                return Err(Exhausted::Overhead);
            }
        }
        let outcome = self.collect(Request::Allocation { bytes }, world);
        lock(&vm.memory.overhead).record(&outcome, &vm.options.flags);
        outcome.allocation.inspect(|_| self.tlab.count(bytes)).ok_or(Exhausted::Heap)
    }

    /// A full collection.
    pub fn collect_garbage(&self, cause: Cause) {
        self.stop_to_collect(|world| self.collect(Request::Full { cause, clear_soft: false }, world));
    }

    pub(super) fn collect(&self, request: Request, world: &World) -> Outcome {
        // An idle collection does not wait for critical regions, nor does C that calls Java from inside one.
        if world.has_critical_region() {
            return Outcome::default();
        }
        let vm = self.vm();
        let (cpu, metaspace_before) = (CpuTimes::if_logged(vm), vm.metaspace_usage());
        world.threads().iter().for_each(|thread| vm.heap.retire(&thread.tlab));
        vm.monitors.deflate_idle(world);
        let outcome = vm.heap.collect(request, &mut VmRoots { vm, world });

        // Sweeping the intern table takes as long as the table is large, so the dead must be worth it.
        let cleared =
            vm.memory.cleared_cells.fetch_add(outcome.cleared_cells, Relaxed) + outcome.cleared_cells;
        if matches!(request, Request::Full { .. }) && cleared > 0
            || cleared > lock(&vm.area.interned).live_count() / 4
        {
            vm.memory.cleared_cells.store(0, Relaxed);
            self.sweep_interned_strings();
        }
        if outcome.collections.iter().any(|collection| collection.marked) {
            self.unload(&outcome.dead_classes, world);
            vm.adjust_metaspace_threshold(0);
        }
        Symbol::sweep(world);
        self.hand_over_references();
        vm.release_class_image_pages();

        let (metaspace_after, code_cache) = (vm.metaspace_usage(), vm.engine.code_cache_usage());
        for collection in outcome.collections.iter().cloned() {
            let pause = Pause { collection, metaspace_before, metaspace_after, code_cache };
            log::pause(vm, &pause, cpu);
            vm.record_pause(pause);
        }
        outcome.cycles.iter().for_each(|cycle| log::cycle(vm, cycle));
        if !matches!(request, Request::Idle) {
            vm.watch_for_idleness();
        }
        outcome
    }
}
