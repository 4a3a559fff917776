//! Before a continuation yields, its compiled frames become interpreter frames, which can be moved.
//!
//! The part of the Java stack above its oldest activation is built anew. The native frames are then forgotten,
//! and the interpreter that made that activation tries the instruction again.

use std::ops::Range;

use rjvm_interpreter::compiler::{self, Activation, Layer, Resumption};
use rjvm_interpreter::{Frame, Position};
use rjvm_runtime::{Method, Thread};
use smallvec::SmallVec;

use super::deoptimise::State;
use super::frames::NativeFrame;
use super::{NativeCall, machine};
use crate::code::SiteKind;

/// An activation's compiled frames, and the interpreter frames that they have called. Those link by distance, so
/// they move as a whole.
struct Part {
    /// Among all states, which are the newest first.
    states: Range<usize>,
    /// The first interpreter frame.
    callee: Frame,
    method: &'static Method,
    /// The last. Unless it is the thread's newest, an activation stands for it.
    last: Frame,
    end: Frame,
}

fn words_between(first: Frame, last: Frame) -> usize {
    (last.address() - first.address()) / size_of::<u64>()
}

pub fn flatten(thread: &Thread, boundary: Frame) {
    let has_compiled = Activation::newest(thread).is_some_and(|activation| activation.frame > boundary);
    if let Some(oldest) = has_compiled.then(|| thread.scope(|| rewrite(thread, boundary))).flatten() {
        // SAFETY: the frames in between hold nothing to drop, and the activation has its resumption.
        unsafe { machine::return_from(oldest) }
    }
}

/// Gives the frame pointer of the oldest compiled frame.
fn rewrite(thread: &Thread, boundary: Frame) -> Option<usize> {
    let newest = Position::of(thread);
    let (mut parts, mut states) = (SmallVec::<[Part; 4]>::new(), SmallVec::<[State; 16]>::new());
    // The two frames above the current layer, the nearer first.
    let (mut above, mut base) = ([None::<Frame>; 2], None::<(&Activation, usize)>);
    for layer in compiler::layers(thread).take_while(|layer| layer.frame() > boundary) {
        let follows_entry = above[0].is_some_and(|frame| frame.method().is_none());
        if let Layer::Compiled { activation, exit_frame, .. } = layer {
            let is_plain_call = follows_entry && NativeCall::at(exit_frame).is_none();
            let (callee, first) = (above[1].filter(|_| is_plain_call)?, states.len());
            let mut oldest = exit_frame;
            for frame in NativeFrame::all(exit_frame) {
                matches!(frame.details.kind, SiteKind::Call { .. }).then_some(())?;
                states.push(State::of(frame));
                oldest = frame.pointer;
            }
            let (last, end) =
                base.map_or((newest.frame(), newest.free_frame()), |(newer, _)| (newer.frame, newer.frame));
            parts.push(Part { states: first..states.len(), callee, method: callee.method()?, last, end });
            base = Some((activation, oldest));
        } else if follows_entry {
            // Rust code has made the call.
            return None;
        }
        above = [Some(layer.frame()), above[0]];
    }

    let ((base, oldest), growth) = (base?, states.iter().map(|state| state.plan.bytes).sum::<usize>());
    (newest.free_frame().address() + growth < thread.execution.limit.get()).then_some(())?;
    if states.iter_mut().any(|state| state.allocate(thread).is_err()) {
        thread.take_exception();
        return None;
    }
    states.iter_mut().rev().for_each(|state| state.fill(thread));

    // SAFETY: these are the slots of the frames that are about to be moved.
    let slots = unsafe {
        std::slice::from_raw_parts(base.frame.slot(0), words_between(base.frame, newest.free_frame()))
    };
    let (before, mut frame) = (SmallVec::<[u64; 256]>::from_slice(slots), base.frame);
    for part in parts.iter().rev() {
        let mut states = states[part.states.clone()].iter().rev().peekable();
        while let Some(state) = states.next() {
            frame = state.write_calling(
                frame,
                states.peek().map_or(part.method, |callee| callee.plan.frames[0].method),
            );
        }
        let words = &before[words_between(base.frame, part.callee)..words_between(base.frame, part.end)];
        // SAFETY: the stack has room, and the last frame is among those that are copied.
        unsafe {
            frame.slot(0).copy_from_nonoverlapping(words.as_ptr(), words.len());
            frame = Frame::at(frame.slot(words_between(part.callee, part.last)) as usize);
        }
    }
    base.resumption.set(Some(Resumption::retrying(newest, frame)));
    Some(oldest)
}
