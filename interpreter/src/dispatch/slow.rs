//! The way out of the dispatch loop and back in.

use rjvm_runtime::{Method, Thread, Thrown};

use super::{Registers, Value};
use crate::code::{Opcode, Pc};
use crate::stack::{Frame, Position, unwind};

/// Work that may reach a safepoint. If it throws, unwinding starts at the thread's saved position.
pub type SlowPath = fn(Stopped<'_>) -> Result<Resume, Thrown>;

/// A thread whose position is saved, so that its stack can be walked.
#[derive(Clone, Copy)]
pub struct Stopped<'t> {
    pub pc: Pc,
    pub frame: Frame,
    pub thread: &'t Thread,
}

/// Where dispatch goes on, and what both accumulators then hold.
pub struct Resume {
    pub pc: Pc,
    pub frame: Frame,
    pub opcode: Opcode,
    pub cached: u64,
}

impl Resume {
    pub fn at(pc: Pc, frame: Frame) -> Self {
        Self { pc, frame, opcode: pc.opcode(), cached: 0 }
    }

    /// Continues the caller of `callee`, with the call's result.
    pub fn returning(callee: Frame, result: u64) -> Self {
        Self::after_call(callee.caller_position(), result)
    }

    /// Continues a frame whose call has returned.
    pub fn after_call(caller: Position, result: u64) -> Self {
        let (pc, frame) = (caller.resume_pc(), caller.frame());
        frame.set(pc.result_slot().into(), result);
        Self { cached: result, ..Self::at(pc, frame) }
    }

    #[inline(always)]
    fn leave_in(self, thread: &Thread) -> Opcode {
        Position::executing(self.pc, self.frame).save(thread);
        thread.execution.result.set(self.cached);
        self.opcode
    }
}

impl Stopped<'_> {
    pub fn slot<T: Value>(self, slot: u16) -> T {
        T::from_slot(self.frame.get(slot.into()))
    }

    pub fn method(self) -> &'static Method {
        self.frame.method().expect("only methods run instructions that stop")
    }

    pub fn position(self) -> Position {
        Position::executing(self.pc, self.frame)
    }

    /// Runs the instruction again. It must not take an operand from an accumulator.
    pub fn retry(self) -> Resume {
        Resume::at(self.pc, self.frame)
    }

    pub fn next(self, words: usize) -> Resume {
        Resume::at(self.pc.after(words), self.frame)
    }

    /// Ends an instruction of so many words with its result, which goes to slot `c`.
    pub fn produce(self, words: usize, value: impl Value) -> Resume {
        self.frame.set(self.pc.c().into(), value.to_slot());
        Resume { cached: value.to_slot(), ..self.next(words) }
    }

    /// Discards the frame, so that an exception is thrown by the call that made it.
    pub fn pop(self) {
        self.frame.caller_position().save(self.thread);
    }
}

/// There is one for each path, so that its answer stays in registers and its jump is predicted apart.
#[cold]
#[inline(never)]
pub(super) extern "sysv64" fn handler(
    pc: Pc,
    frame: Frame,
    thread: &Thread,
    path: impl FnOnce(Stopped) -> Result<Resume, Thrown>,
) -> u64 {
    Registers::go_on(thread, take(pc, frame, thread, path))
}

impl Registers<'_> {
    /// Runs `opcode` in the state that [`conclude`] has left in the thread.
    #[inline(always)]
    pub fn go_on(thread: &Thread, opcode: Opcode) -> u64 {
        let (position, integer) = (Position::of(thread), thread.execution.result.get());
        let (pc, frame) = (position.resume_pc(), position.frame());
        Registers { pc, frame, thread, integer, double: f64::from_bits(integer) }.run(opcode)
    }
}

#[inline(never)]
fn take(
    pc: Pc,
    frame: Frame,
    thread: &Thread,
    path: impl FnOnce(Stopped) -> Result<Resume, Thrown>,
) -> Opcode {
    let stopped = Stopped { pc, frame, thread };
    stopped.position().save(thread);
    conclude(thread, || path(stopped))
}

/// Runs a slow path, and leaves its answer in the thread: a handler can receive only scalars.
#[inline(always)]
pub fn conclude(thread: &Thread, path: impl FnOnce() -> Result<Resume, Thrown>) -> Opcode {
    thread.scope(|| match path() {
        Ok(resume) => resume.leave_in(thread),
        Err(_) => recover(thread),
    })
}

#[inline(never)]
fn recover(thread: &Thread) -> Opcode {
    unwind(thread).leave_in(thread)
}
