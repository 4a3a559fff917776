//! Compiled frames: walking them, their roots, and unwinding.

use std::ops::ControlFlow;
use std::sync::OnceLock;

use rjvm_gc::{Ref, classes};
use rjvm_interpreter::compiler::{self, Layer};
use rjvm_runtime::{Frame, Thread};

use super::deoptimise::deoptimise;
use super::machine::Exit;
use super::native_call::NativeCall;
use super::plan::Plan;
use crate::code::{Code, Details, FrameRecord, SiteKind};
use crate::ir::{Guess, Meta, Reason};

/// What has been decoded of a site at which a frame has stopped.
struct Stop {
    details: Details<'static>,
    /// The newest first.
    frames: Box<[Frame]>,
    plan: OnceLock<Box<Plan>>,
}

/// A piece of code's stops, by site. Most code never has one.
#[derive(Default)]
pub struct Stops(OnceLock<Box<[OnceLock<Box<Stop>>]>>);

impl Stop {
    #[inline]
    fn at(code: &'static Code, return_address: usize) -> &'static Self {
        let stops = code.stops.0.get_or_init(|| (0..code.site_count()).map(|_| OnceLock::new()).collect());
        stops[code.site_at(return_address)].get_or_init(|| {
            let details = code.details(return_address);
            let java_frame = |(record, _): (FrameRecord, _)| Frame {
                method: code.method(record.method),
                bci: record.bci.into(),
            };
            let frames =
                (details.kind != SiteKind::Throw).then(|| code.frames(details.state).map(java_frame));
            Box::new(Self { details, frames: frames.into_iter().flatten().collect(), plan: OnceLock::new() })
        })
    }
}

/// A compiled frame that waits for a call.
#[derive(Clone, Copy)]
pub struct NativeFrame {
    pub code: &'static Code,
    pub details: &'static Details<'static>,
    stop: &'static Stop,
    pub pointer: usize,
    /// The frame pointer of what it has called.
    pub callee: usize,
}

/// Of the native frame with this frame pointer.
pub fn return_address(frame: usize) -> *mut usize {
    (frame as *mut usize).wrapping_add(1)
}

impl NativeFrame {
    /// The caller of a helper or of a compiled frame; `None` if that is the interpreter.
    #[inline]
    pub fn calling(callee: usize) -> Option<Self> {
        // SAFETY: each of these frames starts with its caller's frame pointer, and then the return address.
        let (pointer, address) = unsafe { (*(callee as *const usize), *return_address(callee)) };
        let code = Code::at(address)?;
        let stop = Stop::at(code, address);
        Some(Self { code, details: &stop.details, stop, pointer, callee })
    }

    /// The frames of one activation, the newest first.
    pub fn all(exit_frame: usize) -> impl Iterator<Item = Self> {
        std::iter::successors(Self::calling(exit_frame & !NativeCall::TAG), |frame| {
            Self::calling(frame.pointer)
        })
    }

    pub fn home(self, home: impl Into<usize>) -> *mut u64 {
        self.code.home(self.pointer, home.into())
    }

    /// With those that were inlined, the newest first.
    pub fn java_frames(self) -> impl Iterator<Item = Frame> {
        self.stop.frames.iter().copied()
    }

    pub fn plan(self) -> &'static Plan {
        self.stop.plan.get_or_init(|| Box::new(Plan::new(self.code, self.details.state)))
    }
}

pub fn walk(exit_frame: usize, visit: &mut dyn FnMut(Frame) -> ControlFlow<()>) -> ControlFlow<()> {
    NativeCall::at(exit_frame)
        .into_iter()
        .try_for_each(|call| visit(Frame { method: call.method(), bci: 0 }))?;
    NativeFrame::all(exit_frame).try_for_each(|frame| frame.java_frames().try_for_each(&mut *visit))
}

pub fn visit_roots(exit_frame: usize, visit: &mut dyn FnMut(Frame, *mut Ref)) {
    if let Some(call) = NativeCall::at(exit_frame) {
        call.roots().for_each(|slot| visit(Frame { method: call.method(), bci: 0 }, slot));
    }
    for frame in NativeFrame::all(exit_frame) {
        let newest = frame.java_frames().next().expect("a state has a frame");
        for (group, &bits) in frame.details.references.iter().enumerate() {
            for home in (0..8).filter(|bit| bits >> bit & 1 != 0).map(|bit| frame.home(8 * group + bit)) {
                // SAFETY: the site says that the home holds an address, and the frame is not running.
                unsafe {
                    let mut reference = Ref::from_address(home.read() as usize);
                    visit(newest, &raw mut reference);
                    home.write(reference.address() as u64);
                }
            }
        }
        rjvm_runtime::thread::lock(&frame.code.unloadable)
            .iter()
            .for_each(|class| visit(newest, &mut classes::mirror(class.index)));
    }
}

/// For a thread that is stopped.
pub fn running_code(thread: &Thread) -> impl Iterator<Item = &'static Code> {
    let exits = compiler::layers(thread).filter_map(|layer| {
        if let Layer::Compiled { exit_frame, .. } = layer { Some(exit_frame) } else { None }
    });
    exits.flat_map(NativeFrame::all).map(|frame| frame.code)
}

/// Has the native frame `ending` return `value`, or throw the pending exception.
#[inline]
pub fn finish(thread: &Thread, ending: usize, value: u64) -> Exit {
    if thread.has_exception() { unwind(thread, ending) } else { Exit { value, frame: ending } }
}

#[cold]
fn unwind(thread: &Thread, mut ending: usize) -> Exit {
    while let Some(frame) = NativeFrame::calling(ending) {
        if !frame.details.catches {
            ending = frame.pointer;
        } else if frame.details.landing != 0 && !frame.code.is_invalid() {
            // SAFETY: the frame has ended, so nothing else reads its return address.
            unsafe { *return_address(ending) = frame.code.address(frame.details.landing as usize) };
            break;
        } else {
            let Frame { method, bci } = frame.java_frames().next().expect("a state has a frame");
            crate::jit().note_trap(
                frame.code,
                Guess { method: Meta(method), bci: bci as u16, reason: Reason::Handler },
            );
            let exit = deoptimise(thread, frame, 0);
            if !thread.has_exception() {
                return exit;
            }
            ending = exit.frame;
        }
    }
    Exit { value: 0, frame: ending }
}
