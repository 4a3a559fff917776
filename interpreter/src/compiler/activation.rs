//! How interpreted and compiled frames alternate.
//!
//! Compiled frames lie on the native stack. Where the interpreter enters compiled code, an [`Activation`]
//! stands for them, in place of the frame that was handed over. Where compiled code or Rust calls the
//! interpreter, an entry frame is pushed.

use std::cell::Cell;
use std::sync::atomic::Ordering::Relaxed;

use rjvm_classfile::Access;
use rjvm_runtime::{Method, Thread};

use super::{Compiler, Outcome, Resumption, installed};
use crate::code::{self, Opcode, Pc, form};
use crate::dispatch::{Operation, Registers};
use crate::handlers::calls;
use crate::stack::{self, Frame, HEADER_SLOTS, Position};

/// The end of a call whose result goes to slot zero, and then the instruction that leaves the interpreter.
static EXIT: [u64; 2] = [0, Opcode::new(Operation::Exit, form::SLOTS).with(0, 0, 0)];

pub struct Activation {
    outer: usize,
    outer_exit_frame: usize,
    /// The frame that was handed over. Its slots are dead until the oldest compiled frame is rebuilt there.
    pub frame: Frame,
    /// Set if the compiled frames end by becoming interpreter frames.
    pub resumption: Cell<Option<Resumption>>,
}

impl Activation {
    /// Runs `body`, which enters compiled code in place of `frame`.
    #[inline(always)]
    pub fn run(thread: &Thread, frame: Frame, body: impl FnOnce() -> u64) -> Outcome {
        let state = &thread.execution;
        let (outer, outer_exit_frame) = (state.activation.get(), state.exit_frame.get());
        let activation = Self { outer, outer_exit_frame, frame, resumption: Cell::new(None) };
        state.activation.set(&raw const activation as usize);
        let result = body();
        state.activation.set(outer);
        state.exit_frame.set(outer_exit_frame);
        match activation.resumption.get() {
            Some(resumption) => {
                resumption.leave_in(thread);
                Outcome::Deoptimised
            }
            None if thread.has_exception() => Outcome::Threw,
            None => Outcome::Returned(result),
        }
    }

    #[inline]
    pub fn newest(thread: &Thread) -> Option<&Activation> {
        // SAFETY: `run` keeps the address there only while the record lives.
        unsafe { (thread.execution.activation.get() as *const Self).as_ref() }
    }

    #[inline]
    fn outer(&self) -> Option<&Activation> {
        // SAFETY: an outer record outlives this one.
        unsafe { (self.outer as *const Self).as_ref() }
    }
}

#[derive(Clone, Copy)]
pub enum Layer<'t> {
    Interpreted(Position),
    Compiled { compiler: &'static dyn Compiler, activation: &'t Activation, exit_frame: usize },
}

impl Layer<'_> {
    #[inline]
    pub fn frame(self) -> Frame {
        match self {
            Self::Interpreted(position) => position.frame(),
            Self::Compiled { activation, .. } => activation.frame,
        }
    }
}

/// The whole stack of a thread that is stopped or in the runtime, the newest part first.
pub fn layers(thread: &Thread) -> impl Iterator<Item = Layer<'_>> {
    let (mut next, mut next_exit_frame) = (Activation::newest(thread), thread.execution.exit_frame.get());
    Position::all(thread).map(move |position| match next.filter(|next| next.frame == position.frame()) {
        Some(activation) => {
            next = activation.outer();
            let exit_frame = std::mem::replace(&mut next_exit_frame, activation.outer_exit_frame);
            Layer::Compiled { compiler: installed().expect("it made the activation"), activation, exit_frame }
        }
        None => Layer::Interpreted(position),
    })
}

/// Pushes an entry frame and above it a frame of `method`, and runs `body` until that has ended.
#[inline(always)]
fn nested(thread: &Thread, method: &'static Method, body: impl FnOnce(Frame) -> u64) -> u64 {
    let outer = Position::of(thread);
    let entry_frame = outer.free_frame();
    let frame = entry_frame.above(1 + HEADER_SLOTS);
    // SAFETY: the static holds that instruction, and the operand before it that a return reads.
    let exit = unsafe { Pc::at(std::ptr::from_ref(&EXIT[1]) as usize) };
    entry_frame.link(outer.frame(), outer.saved(), None);
    frame.link(entry_frame, exit.address(), Some(method));
    let result = body(frame);
    outer.save(thread);
    result
}

/// Calls `method` as an instruction would, with the arguments that `fill` puts in its frame. `fill` may reach
/// a safepoint once it has done so.
#[inline(always)]
pub fn call_interpreted(thread: &Thread, method: &'static Method, fill: impl FnOnce(Frame)) -> u64 {
    nested(thread, method, |frame| {
        if frame.address() > thread.execution.limit.get() && stack::overflow(thread).is_err() {
            return 0;
        }
        Position::executing(code::stub(method), frame).save(thread);
        fill(frame);
        let is_native = code::stub(method).opcode() == Opcode::new(Operation::Native, form::SLOTS);
        if is_native && !method.access.contains(Access::SYNCHRONIZED) {
            // SAFETY: the frame holds the arguments, which are roots while it is at a stub.
            return unsafe { thread.call_native(method, frame.slot(0)) };
        }
        let r = Registers { pc: code::entry(method), frame, thread, integer: 0, double: 0.0 };
        if installed().is_some() && method.execution.counter.load(Relaxed) != 0 {
            calls::enter::<true>(r, frame, method)
        } else {
            r.next(0)
        }
    })
}

/// Runs the frames that `rebuild` makes, of which the oldest is that of `method`, until they have ended.
pub fn resume_interpreted(
    thread: &Thread,
    method: &'static Method,
    rebuild: impl FnOnce(Frame) -> Resumption,
) -> u64 {
    nested(thread, method, |frame| {
        let resume = thread.scope(|| rebuild(frame).resume(thread).unwrap_or_else(|_| stack::unwind(thread)));
        let (pc, frame, integer) = (resume.pc, resume.frame, resume.cached);
        Registers { pc, frame, thread, integer, double: f64::from_bits(integer) }.run(resume.opcode)
    })
}
