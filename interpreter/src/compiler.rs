//! Where a compiler plugs in: it hears of warm code, takes over calls and loops, and hands frames back.

use std::sync::OnceLock;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use rjvm_runtime::{Class, Method, Obj, Thread, Thrown};

use crate::code::{self, Opcode, Translation, form};
use crate::dispatch::{self, Operation, Resume, Stopped};
use crate::handlers::entry;
use crate::profile::Counter;
use crate::stack::{Frame, Position};
use crate::translate::{Operand, Source, translate};

/// A method is reported on its first call, and then once in this many.
pub const CALL_INTERVAL: u32 = 128;
/// A back edge is reported on its first pass, and then once in this many.
pub const LOOP_INTERVAL: u32 = 1024;

static COMPILER: OnceLock<&'static dyn Compiler> = OnceLock::new();

/// The functions run on the Java thread, with its position saved, and may reach a safepoint.
pub trait Compiler: Sync {
    /// `method` is being called, for the `invocations`-th time counted from zero.
    fn method_is_warm(&self, thread: &Thread, method: &'static Method, invocations: u32);

    /// `frame` is at the loop header `bci`, and the back edge has been taken `passes` times. The compiler may
    /// run the rest of the method, from the values that [`FrameView`] gives.
    fn loop_is_warm(&self, thread: &Thread, frame: Frame, bci: u32, passes: u32) -> Outcome;

    /// Runs a method that has a compiled entry. Its arguments are the first slots of `frame`.
    fn call(&self, thread: &Thread, frame: Frame) -> Outcome;

    /// See `Engine::class_defined`.
    fn class_defined(&self, thread: &Thread, class: &'static Class);

    /// See `Engine::classes_unloading`.
    fn classes_unloading(&self, classes: &[&'static Class]);

    /// See `Engine::call_site_changed`.
    fn call_site_changed(&self, thread: &Thread, site: Obj);
}

/// How the interpreter goes on after offering a frame to the compiler.
pub enum Outcome {
    /// The compiler did nothing.
    Declined,
    /// The method has finished, and has released its lock.
    Returned(u64),
    /// As `Returned`, with an exception pending.
    Threw,
    /// The frame, and maybe new ones above it, were rebuilt; this is the newest. If an exception is
    /// pending, it is thrown there.
    Deoptimised(Resumption),
}

/// Installs the compiler and turns profiling on. Call it once, before any Java code runs.
pub fn install(compiler: &'static dyn Compiler) {
    assert!(COMPILER.set(compiler).is_ok(), "a compiler is already installed");
    dispatch::enable_profiling();
}

/// Compiled frames cannot be moved, so they would tie a virtual thread to its carrier.
fn runnable_on(thread: &Thread) -> Option<&'static dyn Compiler> {
    installed().filter(|_| thread.execution.continuation.get() == 0)
}

pub(crate) fn installed() -> Option<&'static dyn Compiler> {
    COMPILER.get().copied()
}

/// Translates `method` if need be, so that it can have a compiled entry and frames. False if it has no code,
/// or a frame too large to run.
pub fn prepare(method: &'static Method) -> bool {
    entry::translation(method).is_some()
}

/// A word that a prepared method keeps for the compiler.
pub fn compiled_word(method: &Method) -> Option<&'static AtomicU32> {
    Some(&Translation::of(method)?.compiled)
}

/// Sends the interpreter's calls of a prepared method to [`Compiler::call`], or stops doing so. A call that
/// has already begun may still arrive there. An intrinsic keeps its own entry.
pub fn set_compiled_entry(method: &'static Method, compiled: bool) {
    let translation = Translation::of(method).expect("the method is prepared");
    if crate::intrinsics::index_of(method).is_some() {
        return;
    }
    code::set_stub(method, Opcode::new(Operation::Compiled, form::SLOTS), 0);
    method.execution.counter.store(if compiled { 0 } else { translation.counters }, Relaxed);
    code::set_entry(method, if compiled { code::stub(method) } else { translation.instruction(0) });
}

pub(crate) fn report_call(s: Stopped) -> Result<Resume, Thrown> {
    let method = s.method();
    if let Some(compiler) = installed() {
        compiler.method_is_warm(
            s.thread,
            method,
            crate::profile::Profile::invocations_of(method).wrapping_sub(1),
        );
    }
    Ok(Resume::at(code::entry(method), s.frame))
}

pub(crate) fn report_loop(s: Stopped) -> Result<Resume, Thrown> {
    s.thread.poll();
    let (bci, passes) = (s.position().bci().expect("a loop has a bci"), Counter::at(s.pc.y(), 0).get());
    let outcome = installed()
        .map_or(Outcome::Declined, |compiler| compiler.loop_is_warm(s.thread, s.frame, bci, passes));
    follow(s, outcome, Resume::at(s.pc.displaced(s.pc.x()), s.frame))
}

pub(crate) fn call_compiled(s: Stopped) -> Result<Resume, Thrown> {
    let outcome =
        runnable_on(s.thread).map_or(Outcome::Declined, |compiler| compiler.call(s.thread, s.frame));
    follow(s, outcome, Resume::at(Translation::of_frame(s.frame).instruction(0), s.frame))
}

fn follow(s: Stopped, outcome: Outcome, declined: Resume) -> Result<Resume, Thrown> {
    match outcome {
        Outcome::Declined => Ok(declined),
        Outcome::Returned(result) => Ok(Resume::returning(s.frame, result)),
        Outcome::Threw => {
            s.pop();
            Err(Thrown)
        }
        Outcome::Deoptimised(Resumption { position, cached }) => {
            position.save(s.thread);
            s.thread.check_exception()?;
            Ok(Resume { cached, ..Resume::at(position.resume_pc(), position.frame()) })
        }
    }
}

/// A rebuilt frame that is ready to run.
pub struct Resumption {
    position: Position,
    cached: u64,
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
    pub fn frame_slots(&self) -> usize {
        self.translation.frame_slots.into()
    }

    /// For a rebuilt `frame` that is to run this bytecode, or to throw from it if it is one that can.
    pub fn resume(&self, frame: Frame) -> Resumption {
        let cached = self.point.cached.map_or(0, |slot| frame.get(slot.into()));
        let position = Position::executing(self.translation.instruction(self.point.words.start), frame);
        Resumption { position, cached }
    }

    /// For a rebuilt `frame` whose bytecode is a call in progress: pushes the frame of `callee`, which the
    /// caller then fills. The call's arguments need not be rebuilt.
    pub fn push_callee(&self, frame: Frame, callee: &'static Method) -> Frame {
        let end = self.translation.instruction(self.point.words.end);
        let callee_frame =
            frame.above(self.layout.stack_base() + self.point.operands.len() + crate::stack::HEADER_SLOTS);
        callee_frame.link(frame, end.address(), Some(callee));
        callee_frame
    }
}
