//! The interpreter as the runtime sees it.

use std::ops::ControlFlow;
use std::time::Duration;

use rjvm_gc::{Ref, Usage};
use rjvm_runtime::{Class, Engine, Method, Obj, Thread};

use crate::compiler::{self, Layer};
use crate::stack::{self, Frame};
use crate::{continuation, trace, type_cache};

#[derive(Debug, Default)]
pub struct Interpreter;

impl Engine for Interpreter {
    fn attach(&self, thread: &Thread, stack_size: usize) -> bool {
        trace::enable(&thread.vm().options.inspection.trace);
        stack::attach(thread, stack_size)
    }

    fn detach(&self, thread: &Thread) {
        stack::detach(thread);
    }

    fn call(&self, thread: &Thread, method: &'static Method, arguments: &[u64]) -> u64 {
        let fill =
            |frame: Frame| arguments.iter().enumerate().for_each(|(slot, &value)| frame.set(slot, value));
        compiler::call_interpreted(thread, method, fill)
    }

    fn walk(&self, thread: &Thread, visit: &mut dyn FnMut(rjvm_runtime::Frame) -> ControlFlow<()>) {
        let end = continuation::carrier_boundary(thread);
        let mut layers = compiler::layers(thread).take_while(|layer| Some(layer.frame()) != end);
        let mounted = layers.try_for_each(|layer| match layer {
            Layer::Interpreted(position) => {
                position.java_frame().map_or(ControlFlow::Continue(()), &mut *visit)
            }
            Layer::Compiled { compiler, exit_frame, .. } => compiler.walk(exit_frame, visit),
        });
        if let Some(boundary) = end.filter(|_| mounted.is_continue()) {
            let _ = continuation::walk_frozen(boundary, visit);
        }
    }

    fn unmounted_frames(&self, _: &Thread, continuation: Obj) -> Vec<rjvm_runtime::Frame> {
        continuation::frames_of(continuation)
    }

    fn visit_roots(&self, thread: &Thread, visit: &mut dyn FnMut(*mut Ref)) {
        stack::visit_roots(thread, visit);
    }

    fn visit_locals(&self, thread: &Thread, visit: &mut dyn FnMut(rjvm_runtime::Frame, Ref)) {
        for layer in compiler::layers(thread) {
            match layer {
                Layer::Interpreted(position) => {
                    let Some(frame) = position.java_frame() else { continue };
                    position.for_each_root(|slot| {
                        visit(frame, Ref::from_bits(position.frame().get(slot) as u32))
                    });
                }
                Layer::Compiled { compiler, exit_frame, .. } => {
                    // SAFETY: the compiler gives the addresses of references.
                    compiler.visit_roots(exit_frame, &mut |frame, slot| visit(frame, unsafe { *slot }));
                }
            }
        }
    }

    fn compilation_time(&self) -> Duration {
        compiler::installed().map_or(Duration::ZERO, |compiler| compiler.compilation_time())
    }

    fn code_cache_usage(&self) -> Usage {
        compiler::installed().map_or_else(Usage::default, |compiler| compiler.code_cache_usage())
    }

    fn class_defined(&self, thread: &Thread, class: &'static Class) {
        compiler::installed().inspect(|compiler| compiler.class_defined(thread, class));
    }

    fn classes_unloading(&self, classes: &[&'static Class]) {
        type_cache::clear();
        stack::forget_root_maps();
        trace::forget_methods();
        compiler::installed().inspect(|compiler| compiler.classes_unloading(classes));
    }

    fn call_site_changed(&self, thread: &Thread, site: Obj) {
        compiler::installed().inspect(|compiler| compiler.call_site_changed(thread, site));
    }
}
