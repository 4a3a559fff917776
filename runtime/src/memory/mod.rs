//! The runtime's side of collection: when to collect, what the roots are, and what follows.

mod exhaustion;
mod unloading;

use std::sync::{Condvar, Mutex, PoisonError};

use rjvm_gc::{Cause, HeapConfig, Ref, Request, Roots};
use rjvm_options::Options;

pub use exhaustion::Exhausted;

use crate::thread::{World, lock};
use crate::{Class, JResult, Obj, Thread, Vm};

/// Wakes the JDK's Reference Handler.
#[derive(Default)]
pub(crate) struct PendingReferences {
    lock: Mutex<()>,
    found: Condvar,
}

pub(crate) fn heap_config(options: &Options) -> HeapConfig {
    let bytes = |size: Option<u64>| size.map(|size| size as usize);
    HeapConfig {
        initial_heap_size: bytes(options.flags.initial_heap_size),
        max_heap_size: bytes(options.flags.max_heap_size),
        stress: options.gc_stress,
        ..HeapConfig::default()
    }
}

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
    /// Zeroed memory for an object of `class`, when the thread's buffer has no room for it.
    #[cold]
    pub(crate) fn allocate_slowly(&self, class: &Class, bytes: usize) -> JResult<usize> {
        self.poll();
        if let Some(address) = self.vm().heap.allocate(&self.tlab, bytes) {
            return Ok(address);
        }
        let _keeps_class_loaded = class.mirror_if_made().map(|mirror| self.local(mirror));
        self.collect(Request::Allocation { bytes }).ok_or_else(|| self.throw_out_of_memory(Exhausted::Heap))
    }

    /// A full collection.
    pub fn collect_garbage(&self, cause: Cause) {
        self.collect(Request::Full { cause, clear_soft: false });
    }

    /// Returns the memory that an allocation asked for. It must become an object before any safepoint.
    fn collect(&self, request: Request) -> Option<usize> {
        let vm = self.vm();
        let allocation = self.stop_the_world(|world| {
            // Another thread may have collected while this one waited its turn.
            if let Request::Allocation { bytes } = request
                && !vm.options.gc_stress
                && let Some(address) = vm.heap.allocate(&self.tlab, bytes)
            {
                return Some(address);
            }
            world.threads().iter().for_each(|thread| vm.heap.retire(&thread.tlab));
            vm.monitors.deflate_idle(world);
            let outcome = vm.heap.collect(request, &mut VmRoots { vm, world });
            self.sweep_interned_strings();
            self.unload(&outcome.dead_classes, world);
            outcome.allocation
        });
        if vm.heap.has_pending_references() {
            drop(lock(&vm.pending_references.lock));
            vm.pending_references.found.notify_all();
        }
        allocation
    }

    /// Blocks until a collection has found references for Java to enqueue.
    pub fn await_pending_references(&self) {
        let vm = self.vm();
        self.in_native(|| {
            let pending = &vm.pending_references;
            let none = |_: &mut ()| !vm.heap.has_pending_references();
            drop(pending.found.wait_while(lock(&pending.lock), none).unwrap_or_else(PoisonError::into_inner));
        });
    }

    /// Takes the list of those references, which is linked through `discovered`.
    pub fn take_pending_references(&self) -> Option<Obj> {
        // SAFETY: the list was a root until now.
        unsafe { self.handle(self.vm().heap.take_pending_references()) }
    }
}
