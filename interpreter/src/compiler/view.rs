//! Interpreter frames as the compiler reads and rebuilds them.

use rjvm_runtime::{Method, Thread, Thrown};

use crate::code::Translation;
use crate::dispatch::Resume;
use crate::stack::{Frame, Position};
use crate::translate::{Operand, Source, translate};

/// A rebuilt frame that is ready to run.
#[derive(Clone, Copy)]
pub struct Resumption {
    position: Position,
    cached: u64,
}

impl Resumption {
    /// For a frame of a prepared method that holds only its arguments.
    pub fn at_entry(frame: Frame) -> Self {
        Self { position: Position::executing(Translation::of_frame(frame).instruction(0), frame), cached: 0 }
    }

    /// For a frame that was in a slow path at `position`, and has been moved to `frame`.
    pub fn retrying(position: Position, frame: Frame) -> Self {
        Self { position: Position::new(position.saved(), frame), cached: 0 }
    }

    #[cold]
    pub(super) fn leave_in(self, thread: &Thread) {
        self.position.save(thread);
        thread.execution.result.set(self.cached);
    }

    pub(super) fn left_in(thread: &Thread) -> Self {
        Self { position: Position::of(thread), cached: thread.execution.result.get() }
    }

    pub(super) fn resume(self, thread: &Thread) -> Result<Resume, Thrown> {
        self.position.save(thread);
        thread.check_exception()?;
        if self.position.is_calling() {
            self.position.frame().set(self.position.resume_pc().result_slot().into(), self.cached);
        }
        Ok(Resume { cached: self.cached, ..Resume::at(self.position.resume_pc(), self.position.frame()) })
    }
}

/// Where a prepared method's frame keeps the specification's locals and operands, just before a bytecode.
pub struct FrameView {
    translation: &'static Translation,
    layout: crate::translate::SlotLayout,
    point: crate::translate::Point,
}

impl FrameView {
    /// Every reachable bytecode has a view, except a branch that follows `lcmp`, `dcmpl` or `dcmpg`, a `goto`
    /// that follows `iinc`, and a return that only `goto`s lead to. It costs one translation.
    pub fn new(method: &'static Method, bci: u32) -> Option<Self> {
        let translated = translate(Source::of(method)?, Some(bci));
        Some(Self {
            translation: Translation::of(method)?,
            point: translated.point?,
            layout: translated.layout,
        })
    }

    /// The slot of a local; `None` for one that the code never names.
    pub fn local_slot(&self, local: u16) -> Option<usize> {
        self.layout.find_local(local).map(usize::from)
    }

    /// The slot of the object that a synchronized method has locked.
    pub fn lock_slot(&self) -> usize {
        self.layout.lock().into()
    }

    /// The slot of an operand, counted in slots from the bottom; `None` for a constant or the second half of a
    /// long or double. It may be a local's slot, so a frame is rebuilt locals first, then operands. A dead local
    /// that the type analysis calls a reference is a root all the same, and must be set to null.
    pub fn operand_slot(&self, position: usize) -> Option<usize> {
        match self.point.operands[position] {
            Operand::Slot(slot) => Some(slot.into()),
            _ => None,
        }
    }

    /// The number of slots that the frame may use.
    #[inline]
    pub fn frame_slots(&self) -> usize {
        self.translation.frame_slots.into()
    }

    /// For a rebuilt `frame` that is to run this bytecode, or to throw from it if it is one that can.
    pub fn resume(&self, frame: Frame) -> Resumption {
        let cached = self.point.cached.map_or(0, |slot| frame.get(slot.into()));
        let position = Position::executing(self.translation.instruction(self.point.words.start), frame);
        Resumption { position, cached }
    }

    /// For a rebuilt `frame` whose bytecode is a call that has returned `result`, or has thrown.
    pub fn resume_after_call(&self, frame: Frame, result: u64) -> Resumption {
        let end = self.translation.instruction(self.point.words.end);
        Resumption { position: Position::new(end.address(), frame), cached: result }
    }

    /// For a rebuilt `frame` whose bytecode is a call in progress: pushes the frame of `callee`, which the
    /// caller then fills. The call's arguments need not be rebuilt.
    #[inline]
    pub fn push_callee(&self, frame: Frame, callee: &'static Method) -> Frame {
        let end = self.translation.instruction(self.point.words.end);
        let callee_frame =
            frame.above(self.layout.stack_base() + self.point.operands.len() + crate::stack::HEADER_SLOTS);
        callee_frame.link(frame, end.address(), Some(callee));
        callee_frame
    }
}
