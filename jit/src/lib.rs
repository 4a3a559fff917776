//! The optimising compiler.
//!
//! ```text
//! policy -> queue -> parse -> opt -> lower -> code
//!                      \______/        (Cranelift)
//!                        emit
//! ```
//!
//! Generated code trusts verified bytecode and the records that were made with it, as the interpreter's
//! handlers do. That is the ground for the `unsafe` in `code` and `runtime`.

#![expect(clippy::mutable_key_type, reason = "`Meta` hashes only an address")]

mod code;
mod compile;
mod emit;
mod ir;
mod lower;
mod opt;
mod parse;
mod policy;
mod profile;
mod queue;
mod report;
mod runtime;
mod saved;
mod world;

use std::ops::{ControlFlow, Deref};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, MutexGuard, OnceLock};
use std::time::Duration;

use rjvm_gc::{Ref, Usage};
use rjvm_interpreter::Frame;
use rjvm_interpreter::compiler::{self, Outcome};
use rjvm_runtime::thread::lock;
use rjvm_runtime::{Class, Method, Obj, Thread, Vm};

use crate::code::Registry;
use crate::ir::Meta;
use crate::world::Hierarchy;

static JIT: OnceLock<Jit> = OnceLock::new();

/// The compiler of this process. Locks are taken in the order of the fields.
struct Jit {
    is_stressed: bool,
    vm: &'static Vm,
    registry: Mutex<Registry>,
    hierarchy: Mutex<Option<Hierarchy>>,
    saved: saved::Saved,
    queue: queue::Queue,
    history: profile::History,
    views: runtime::Views,
    nanoseconds: AtomicU64,
}

fn jit() -> &'static Jit {
    JIT.get().expect("the compiler is installed")
}

/// Plugs the compiler into the interpreter, unless the options forbid it. Nothing is set up until code is hot.
pub fn install(vm: &'static Vm) {
    if !vm.options.interpret_only {
        let (registry, hierarchy, saved, queue, history, views, nanoseconds) = Default::default();
        let jit = Jit {
            is_stressed: vm.options.jit_stress,
            vm,
            registry,
            hierarchy,
            saved,
            queue,
            history,
            views,
            nanoseconds,
        };
        compiler::install(JIT.get_or_init(|| jit));
        vm.at_exit(|thread| self::jit().on_exit(thread));
    }
}

struct HierarchyGuard<'a>(MutexGuard<'a, Option<Hierarchy>>);

impl Deref for HierarchyGuard<'_> {
    type Target = Hierarchy;

    fn deref(&self) -> &Hierarchy {
        self.0.as_ref().expect("it was made when the lock was taken")
    }
}

impl Jit {
    fn hierarchy(&self) -> HierarchyGuard<'_> {
        let mut hierarchy = lock(&self.hierarchy);
        hierarchy.get_or_insert_with(Hierarchy::of_loaded_classes);
        HierarchyGuard(hierarchy)
    }
}

impl compiler::Compiler for Jit {
    fn method_is_warm(&self, thread: &Thread, method: &'static Method, invocations: u32) {
        jit().on_call(thread, method, invocations);
    }

    fn loop_is_warm(&self, thread: &Thread, frame: Frame, bci: u32, passes: u32) -> Outcome {
        jit().on_loop(thread, frame, bci, passes)
    }

    fn call(&self, thread: &Thread, frame: Frame) -> Outcome {
        runtime::enter_method(thread, frame)
    }

    fn walk(
        &self,
        exit_frame: usize,
        visit: &mut dyn FnMut(rjvm_runtime::Frame) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        runtime::walk(exit_frame, visit)
    }

    fn visit_roots(&self, exit_frame: usize, visit: &mut dyn FnMut(rjvm_runtime::Frame, *mut Ref)) {
        runtime::visit_roots(exit_frame, visit);
    }

    fn flatten(&self, thread: &Thread, boundary: Frame) {
        runtime::flatten(thread, boundary);
    }

    fn compilation_time(&self) -> Duration {
        Duration::from_nanos(self.nanoseconds.load(Relaxed))
    }

    fn code_cache_usage(&self) -> Usage {
        lock(&self.registry).usage()
    }

    fn class_defined(&self, thread: &Thread, class: &'static Class) {
        let mut registry = lock(&self.registry);
        lock(&self.hierarchy).iter_mut().for_each(|hierarchy| hierarchy.add(class));
        self.saved.class_defined(&mut registry, class);
        if registry.doom_for_class(class) {
            drop(registry);
            self.invalidate_doomed(thread);
        }
    }

    fn classes_unloading(&self, classes: &[&'static Class]) {
        let dead = classes.iter().copied().map(Meta).collect();
        lock(&self.registry).unload(&dead);
        lock(&self.hierarchy).iter_mut().for_each(|hierarchy| hierarchy.remove(&dead));
        self.saved.unload(&dead);
        self.queue.unload(&dead);
        self.history.unload(&dead);
        self.views.clear();
    }

    fn call_site_changed(&self, thread: &Thread, _site: Obj) {
        if lock(&self.registry).doom_for_call_sites() {
            self.invalidate_doomed(thread);
        }
    }
}
