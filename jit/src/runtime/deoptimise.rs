//! Turning a compiled frame into interpreter frames.
//!
//! The oldest compiled frame of an activation is rebuilt in place of the frame that was handed over. Any other
//! runs in a nested interpreter, which its compiled caller takes for the same call.

use rjvm_classfile::BasicType;
use rjvm_gc::address_map::REFERENCE_SHIFT;
use rjvm_gc::{Ref, barrier};
use rjvm_interpreter::Frame;
use rjvm_interpreter::compiler::{self, Activation, Resumption};
use rjvm_runtime::object::size_of_type;
use rjvm_runtime::{JResult, Method, Obj, Thread};

use super::bridge::result_shift;
use super::frames::{NativeFrame, finish, return_address};
use super::machine::{Call, Exit};
use super::plan::{FramePlan, Plan, Source};
use crate::code::{Code, SiteKind};
use crate::ir::{Guess, Meta, Resume};

/// A native frame that is still on the stack, with the objects that had been optimised away.
pub struct State {
    frame: NativeFrame,
    pub plan: &'static Plan,
    objects: Vec<Obj>,
    /// The same once they are filled, after which no safepoint may come.
    references: Vec<Ref>,
}

impl State {
    pub fn of(frame: NativeFrame) -> Self {
        Self { frame, plan: frame.plan(), objects: Vec::new(), references: Vec::new() }
    }

    /// Makes the objects, empty, with handles in the current scope. It may reach a safepoint.
    pub fn allocate(&mut self, thread: &Thread) -> JResult<()> {
        for object in &self.plan.objects {
            self.objects.push(match object.class.is_array() {
                true => thread.new_array(object.class, object.length as i32)?,
                false if let Some(cached) = object.cached_box(thread, |source| self.read(source)) => cached,
                false => thread.new_instance(object.class)?,
            });
        }
        Ok(())
    }

    /// As a slot.
    #[inline]
    fn read(&self, source: Source) -> u64 {
        // SAFETY: the homes are in the frame, and the code keeps its roots.
        unsafe {
            match source {
                Source::Home(home, shift) => self.frame.home(home).read() >> shift,
                Source::Bits(bits) => bits as u64,
                Source::Root(address) => (*(address as usize as *const u32)).into(),
                Source::Object(index) => self.references[index as usize].bits().into(),
            }
        }
    }

    /// Fills and locks the objects. Never a safepoint.
    pub fn fill(&mut self, thread: &Thread) {
        if self.objects.is_empty() {
            return;
        }
        self.references.extend(self.objects.iter().map(|object| object.raw()));
        for (plan, &object) in self.plan.objects.iter().zip(&self.objects) {
            for &(offset, basic_type, source) in &plan.contents {
                // SAFETY: the object has this field or element, and the value has its type.
                unsafe {
                    let (place, value) = (object.raw().field::<u8>(offset), self.read(source));
                    match basic_type {
                        BasicType::Reference => barrier::store(place.cast(), Ref::from_bits(value as u32)),
                        _ => place.copy_from(value.to_le_bytes().as_ptr(), size_of_type(basic_type)),
                    }
                }
            }
            let locks = plan.locks.map_or(0, |locks| self.read(locks) as i32);
            assert!((0..locks).all(|_| thread.try_monitor_enter(object)), "no other thread knows the object");
        }
    }

    /// Without memory for its objects, the frame ends with the error. Its methods' locks are released.
    fn abandon(&self, thread: &Thread) {
        let locks = self.plan.frames.iter().rev().filter_map(|frame| frame.lock);
        for lock in locks.filter(|lock| !matches!(lock, Source::Object(_))) {
            super::helpers::unlock(thread, (self.read(lock) << REFERENCE_SHIFT) as usize);
        }
    }

    /// Writes the frames from `frame`, which has its header, and gives the newest. The objects are filled.
    fn write(&self, mut frame: Frame) -> (Frame, &'static FramePlan) {
        let mut plans = self.plan.frames.iter().peekable();
        loop {
            let plan = plans.next().expect("a state has a frame");
            (0..plan.view.frame_slots()).for_each(|slot| frame.set(slot, 0));
            plan.slots.iter().for_each(|&(slot, source)| frame.set(slot as usize, self.read(source)));
            let Some(callee) = plans.peek() else { return (frame, plan) };
            frame = plan.view.push_callee(frame, callee.method);
        }
    }

    /// Writes the frames, of which the newest is calling `callee`, and pushes the frame for that.
    pub fn write_calling(&self, oldest: Frame, callee: &'static Method) -> Frame {
        let (frame, plan) = self.write(oldest);
        plan.view.push_callee(frame, callee)
    }

    /// `result` is that of the call that the newest frame may be waiting for.
    fn rebuild(self, thread: &Thread, oldest: Frame, result: u64) -> Resumption {
        let (frame, plan) = self.write(oldest);
        if let Some(exception) = plan.exception {
            thread.exception.set(Ref::from_bits(self.read(exception) as u32));
        }
        match plan.resume {
            Resume::Entry => Resumption::at_entry(frame),
            Resume::Before | Resume::Throwing => plan.view.resume(frame),
            Resume::Calling => plan.view.resume_after_call(frame, result),
        }
    }
}

/// Ends the frame, by running the rest of it in the interpreter or by leaving that to the activation. An
/// exception may be pending before and after.
pub fn deoptimise(thread: &Thread, frame: NativeFrame, result: u64) -> Exit {
    thread.execution.exit_frame.set(frame.callee);
    let method = frame.code.unit.method.0;
    let read = thread.scope(|| {
        let returns_reference = frame.details.kind == SiteKind::Call { returns_reference: true };
        // SAFETY: the call has just returned this reference.
        let object = unsafe {
            thread.handle(if returns_reference { Ref::from_address(result as usize) } else { Ref::NULL })
        };
        let mut state = State::of(frame);
        state.allocate(thread).inspect_err(|_| state.abandon(thread))?;
        state.fill(thread);
        JResult::Ok((state, if returns_reference { Obj::raw_or_null(object).bits().into() } else { result }))
    });
    let mut value = 0;
    match (read, NativeFrame::calling(frame.pointer)) {
        (Err(_), _) => {}
        (Ok((state, result)), None) => {
            let activation = Activation::newest(thread).expect("compiled code is running");
            activation.resumption.set(Some(state.rebuild(thread, activation.frame, result)));
        }
        (Ok((state, result)), Some(_)) => {
            thread.execution.exit_frame.set(frame.pointer);
            value =
                compiler::resume_interpreted(thread, method, |oldest| state.rebuild(thread, oldest, result));
        }
    }
    Exit { value: value << result_shift(method), frame: frame.pointer }
}

/// Deoptimises the caller of a helper.
pub fn leave(thread: &Thread, frame: NativeFrame, result: u64) -> Exit {
    let exit = deoptimise(thread, frame, result);
    finish(thread, exit.frame, exit.value)
}

pub fn caller(call: Call) -> NativeFrame {
    NativeFrame::calling(call.0).expect("compiled code has called the helper")
}

pub extern "sysv64" fn trap(thread: &Thread, call: Call) -> Exit {
    let frame = caller(call);
    if let SiteKind::Trap { method, bci, reason } = frame.details.kind {
        crate::jit().note_trap(frame.code, Guess { method: Meta(frame.code.method(method)), bci, reason });
    }
    leave(thread, frame, 0)
}

pub extern "sysv64" fn gate(thread: &Thread, call: Call) -> Exit {
    // A gate is passed once, so its site is not worth keeping decoded.
    // SAFETY: compiled code has called the helper.
    let address = unsafe { *return_address(call.0) };
    let code = Code::at(address).expect("compiled code has called the helper");
    match code.details(address).kind {
        SiteKind::Gate(gate) if crate::jit().pass_gate(code, gate) => Exit::RESTORE,
        _ => leave(thread, caller(call), 0),
    }
}

pub extern "sysv64" fn invalidated(thread: &Thread, call: Call) -> Exit {
    const CALL_LENGTH: usize = 5;
    // SAFETY: the call was patched in at a site, to which the frame's return address now leads again.
    unsafe { *return_address(call.0) -= CALL_LENGTH };
    leave(thread, caller(call), call.accumulator())
}
