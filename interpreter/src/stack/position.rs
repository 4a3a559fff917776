//! Stopped frames, and the iterator over them.

use rjvm_runtime::Thread;

use super::{Frame, HEADER_SLOTS};
use crate::code::{Pc, Translation};

/// Marks a saved address as that of an instruction that has not finished.
const EXECUTING: usize = 1;

/// A frame and where it has stopped: within an instruction, or after a call that has yet to return.
/// Either way, the byte before the saved address belongs to that instruction.
#[derive(Clone, Copy, Debug)]
pub struct Position {
    saved: usize,
    frame: Frame,
}

impl Position {
    #[inline(always)]
    pub(crate) fn new(saved: usize, frame: Frame) -> Self {
        Self { saved, frame }
    }

    #[inline(always)]
    pub(crate) fn executing(pc: Pc, frame: Frame) -> Self {
        Self::new(pc.address() | EXECUTING, frame)
    }

    /// The newest frame of a thread that has a stack and is not in the dispatch loop.
    #[inline(always)]
    pub fn of(thread: &Thread) -> Self {
        // SAFETY: only `save` stores there.
        Self::new(thread.execution.pc.get(), unsafe { Frame::at(thread.execution.frame.get()) })
    }

    #[inline(always)]
    pub(crate) fn save(self, thread: &Thread) {
        thread.execution.pc.set(self.saved);
        thread.execution.frame.set(self.frame.address());
    }

    /// Every frame of a thread, the newest first, entry frames included.
    pub fn all(thread: &Thread) -> impl Iterator<Item = Position> {
        let newest = (thread.execution.stack_start.get() != 0).then(|| Self::of(thread));
        std::iter::successors(newest, |position| position.caller())
    }

    #[inline]
    pub fn caller(self) -> Option<Position> {
        Some(self.frame.caller_position()).filter(|caller| caller.frame != self.frame)
    }

    #[inline(always)]
    pub fn frame(self) -> Frame {
        self.frame
    }

    #[inline(always)]
    pub(crate) fn saved(self) -> usize {
        self.saved
    }

    /// Whether the frame waits for a callee, which then owns the arguments.
    pub(crate) fn is_calling(self) -> bool {
        self.saved & EXECUTING == 0
    }

    /// The unfinished instruction, or the one after the call.
    #[inline(always)]
    pub(crate) fn resume_pc(self) -> Pc {
        // SAFETY: a position is made from an instruction's address.
        unsafe { Pc::at(self.saved & !EXECUTING) }
    }

    /// `None` while the frame holds only arguments: in a native method, a stub or a prologue.
    #[inline]
    pub fn bci(self) -> Option<u32> {
        Translation::of(self.frame.method()?)?.bci_at(self.saved - 1)
    }

    /// `None` for an entry frame.
    #[inline]
    pub(crate) fn java_frame(self) -> Option<rjvm_runtime::Frame> {
        Some(rjvm_runtime::Frame { method: self.frame.method()?, bci: self.bci().unwrap_or(0) })
    }

    /// Where a frame may be pushed without disturbing this one.
    #[inline]
    pub fn free_frame(self) -> Frame {
        let method = self.frame.method();
        let arguments = method.map_or(1, |method| usize::from(method.argument_slots)) + HEADER_SLOTS;
        let translation = self.bci().and(method).and_then(Translation::of);
        self.frame.above(translation.map_or(arguments, |code| usize::from(code.frame_slots) + HEADER_SLOTS))
    }
}
