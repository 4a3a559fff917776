//! Before a continuation yields, its compiled frames become interpreter frames, which can be moved.
//!
//! The part of the Java stack above its oldest activation is built anew. The native frames are then forgotten,
//! and the interpreter that made that activation tries the instruction again.

use rjvm_interpreter::compiler::{self, Layer, Resumption};
use rjvm_interpreter::{Frame, Position};
use rjvm_runtime::{Method, Thread};

use super::deoptimise::{Slots, State};
use super::frames::NativeFrame;
use super::machine;
use crate::code::SiteKind;

/// Interpreter frames that lie next to each other. They link by distance, so they move as a whole.
struct Run {
    method: &'static Method,
    /// From the first frame's first slot.
    words: Vec<u64>,
    /// In words: where the last frame starts. Unless that is the thread's newest, an activation stands for it.
    last: usize,
}

impl Run {
    fn new(first: Frame, last: Frame, end: Frame) -> Self {
        let words = |frame: Frame| (frame.address() - first.address()) / size_of::<u64>();
        let method = first.method().expect("an entry frame is followed by a method's");
        Self { method, words: (0..words(end)).map(|slot| first.get(slot)).collect(), last: words(last) }
    }
}

pub fn flatten(thread: &Thread, boundary: Frame) {
    let has_compiled =
        compiler::Activation::newest(thread).is_some_and(|activation| activation.frame > boundary);
    if let Some(oldest) = has_compiled.then(|| thread.scope(|| rewrite(thread, boundary))).flatten() {
        // SAFETY: the frames in between hold nothing to drop, and the activation has its resumption.
        unsafe { machine::return_from(oldest) }
    }
}

/// Gives the frame pointer of the oldest compiled frame.
fn rewrite(thread: &Thread, boundary: Frame) -> Option<usize> {
    let mut layers: Vec<_> = compiler::layers(thread).take_while(|layer| layer.frame() > boundary).collect();
    layers.reverse();
    let is_entry = |layer: &Layer| layer.frame().method().is_none();
    // Each activation with its compiled frames, the oldest first, and the first frame of what they called.
    let mut activations = Vec::new();
    for (index, layer) in layers.iter().enumerate() {
        if let Layer::Compiled { activation, exit_frame, .. } = *layer {
            let mut frames: Vec<_> = NativeFrame::all(exit_frame).collect();
            let calls_java =
                frames.first().is_none_or(|newest| matches!(newest.details.kind, SiteKind::Call { .. }));
            let callee = layers.get(index + 2).filter(|callee| calls_java && !is_entry(callee))?.frame();
            frames.reverse();
            activations.push((
                activation,
                exit_frame,
                frames.into_iter().map(State::of).collect::<Vec<_>>(),
                callee,
            ));
        }
    }
    (layers.iter().filter(|layer| is_entry(layer)).count() == activations.len()).then_some(())?;

    let (newest, base) = (Position::of(thread), activations[0].0);
    let states = || activations.iter().flat_map(|(_, _, states, _)| states);
    let growth: usize = states().map(State::interpreter_bytes).sum();
    (newest.free_frame().address() + growth < thread.execution.limit.get()).then_some(())?;
    if activations
        .iter_mut()
        .flat_map(|(_, _, states, _)| states)
        .any(|state| state.allocate(thread).is_err())
    {
        thread.take_exception();
        return None;
    }

    let mut parts: Vec<(Vec<Slots>, Run)> = Vec::new();
    for (index, (_, _, states, callee)) in activations.iter().enumerate() {
        let (last, end) = activations
            .get(index + 1)
            .map_or((newest.frame(), newest.free_frame()), |next| (next.0.frame, next.0.frame));
        parts.push((
            states.iter().flat_map(|state| state.slots(thread)).collect(),
            Run::new(*callee, last, end),
        ));
    }
    let mut frame = base.frame;
    for (frames, run) in parts {
        let callees = frames.iter().skip(1).map(|slots| slots.method).chain([run.method]);
        for (slots, callee) in frames.iter().zip(callees) {
            slots.write(frame);
            frame = slots.push_callee(frame, callee);
        }
        run.words.iter().enumerate().for_each(|(slot, &word)| frame.set(slot, word));
        // SAFETY: the frame has just been copied there.
        frame = unsafe { Frame::at(frame.slot(run.last) as usize) };
    }
    base.resumption.set(Some(Resumption::retrying(newest, frame)));
    let exit_frame = activations[0].1;
    Some(NativeFrame::all(exit_frame).last().map_or(exit_frame, |oldest| oldest.pointer))
}
