//! The interpreter as the runtime sees it.

use std::ops::ControlFlow;

use rjvm_gc::Ref;
use rjvm_runtime::{Class, Engine, Method, Obj, Thread};

use crate::code::{self, Opcode, Pc, form};
use crate::dispatch::{Operation, Registers};
use crate::stack::{self, HEADER_SLOTS, Position};
use crate::{compiler, continuation, trace, type_cache};

/// The end of a call whose result goes to slot zero, and then the instruction that leaves the interpreter.
static EXIT: [u64; 2] = [0, Opcode::new(Operation::Exit, form::SLOTS).with(0, 0, 0)];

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
        let outer = Position::of(thread);
        let entry_frame = outer.free_frame();
        let frame = entry_frame.above(1 + HEADER_SLOTS);
        if frame.address() > thread.execution.limit.get() && stack::overflow(thread).is_err() {
            return 0;
        }
        // SAFETY: the static holds that instruction, and the operand before it that a return reads.
        let exit = unsafe { Pc::at(std::ptr::from_ref(&EXIT[1]) as usize) };
        entry_frame.link(outer.frame(), outer.saved(), None);
        frame.link(entry_frame, exit.address(), Some(method));
        for (slot, &argument) in arguments.iter().enumerate() {
            frame.set(slot, argument);
        }
        let result = Registers { pc: code::entry(method), frame, thread, integer: 0, double: 0.0 }.next(0);
        outer.save(thread);
        result
    }

    fn walk(&self, thread: &Thread, visit: &mut dyn FnMut(rjvm_runtime::Frame) -> ControlFlow<()>) {
        let end = continuation::carrier_boundary(thread);
        let mut positions = Position::all(thread).take_while(|position| Some(position.frame()) != end);
        let mounted = positions.try_for_each(|position| match position.frame().method() {
            Some(method) => visit(rjvm_runtime::Frame { method, bci: position.bci().unwrap_or(0) }),
            None => ControlFlow::Continue(()),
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
        for position in Position::all(thread) {
            let Some(method) = position.frame().method() else { continue };
            let frame = rjvm_runtime::Frame { method, bci: position.bci().unwrap_or(0) };
            position.for_each_root(|slot| visit(frame, Ref::from_bits(position.frame().get(slot) as u32)));
        }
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
