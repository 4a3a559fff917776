//! Where a compiler plugs in: it hears of warm code, takes over calls and loops, and hands frames back.

mod activation;
mod view;

use std::ops::ControlFlow;
use std::sync::OnceLock;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use rjvm_classfile::Access;
use rjvm_gc::{Ref, Usage};
use rjvm_runtime::{Class, Method, Obj, Thread, Thrown};

pub use self::activation::{Activation, Layer, call_interpreted, layers, resume_interpreted};
pub use self::view::{FrameView, Resumption};
use crate::code::{self, Opcode, Pc, Translation, form};
use crate::continuation;
use crate::dispatch::{self, Operation, Registers, Resume, Stopped};
pub use crate::handlers::faults::{array_store, class_cast, out_of_bounds, zero_divisor};
pub use crate::handlers::types::is_subtype;
use crate::handlers::{calls, entry};
use crate::intrinsics::{self, Leaf};
use crate::profile::Counter;
use crate::stack::Frame;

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

    /// Visits the frames of a [`Layer::Compiled`], the newest first. Never a safepoint.
    fn walk(
        &self,
        exit_frame: usize,
        visit: &mut dyn FnMut(rjvm_runtime::Frame) -> ControlFlow<()>,
    ) -> ControlFlow<()>;

    /// Visits their roots, each with the newest method of its native frame. Never a safepoint.
    fn visit_roots(&self, exit_frame: usize, visit: &mut dyn FnMut(rjvm_runtime::Frame, *mut Ref));

    /// Turns the compiled frames above `boundary` into interpreter frames, which can be moved, and starts
    /// the thread's slow path again: it does not return then, so the caller must hold nothing to drop.
    /// It returns if there are none, or if Rust code or a full stack is in the way.
    fn flatten(&self, thread: &Thread, boundary: Frame);

    /// See `Engine::compilation_time`.
    fn compilation_time(&self) -> Duration;

    /// See `Engine::code_cache_usage`.
    fn code_cache_usage(&self) -> Usage;

    /// See `Engine::class_defined`.
    fn class_defined(&self, thread: &Thread, class: &'static Class);

    /// See `Engine::classes_unloading`.
    fn classes_unloading(&self, classes: &[&'static Class]);

    /// See `Engine::call_site_changed`.
    fn call_site_changed(&self, thread: &Thread, site: Obj);
}

/// How the interpreter goes on after offering a frame to the compiler. It fits in two registers.
#[derive(Clone, Copy)]
pub enum Outcome {
    /// The compiler did nothing.
    Declined,
    /// The method has finished, and has released its lock.
    Returned(u64),
    /// As `Returned`, with an exception pending.
    Threw,
    /// The frame, and maybe new ones above it, were rebuilt, and the thread's position is the newest. If an
    /// exception is pending, it is thrown there.
    Deoptimised,
}

/// Installs the compiler and turns profiling on. Call it once, before the program starts.
pub fn install(compiler: &'static dyn Compiler) {
    assert!(COMPILER.set(compiler).is_ok(), "a compiler is already installed");
    dispatch::enable_profiling();
}

pub(crate) fn installed() -> Option<&'static dyn Compiler> {
    COMPILER.get().copied()
}

/// Translates `method` if need be, so that it can have a compiled entry and frames. False if it has no code,
/// or a frame too large to run.
pub fn prepare(method: &'static Method) -> bool {
    entry::translation(method).is_some()
}

/// The intrinsic of a method that has been called through its stub.
#[inline]
pub fn leaf_of(method: &Method) -> Option<Leaf> {
    let stub = code::stub(method);
    (stub.opcode() == Opcode::new(Operation::Intrinsic, form::SLOTS)).then(|| intrinsics::leaf_at(stub.a()))
}

/// Whether a call of `method` needs nothing but [`Thread::call_native`].
pub fn is_plain_native(method: &Method) -> bool {
    let is_special = || method.linker().is_some() || continuation::native_index(method).is_some();
    method.is_native() && !method.access.contains(Access::SYNCHRONIZED) && !is_special()
}

/// A word that a prepared method keeps for the compiler.
pub fn compiled_word(method: &Method) -> Option<&'static AtomicU32> {
    Some(&Translation::of(method)?.compiled)
}

/// Sends the interpreter's calls of a prepared method to [`Compiler::call`], or stops doing so. A call that
/// has already begun may still arrive there. An intrinsic keeps its own entry.
pub fn set_compiled_entry(method: &'static Method, compiled: bool) {
    let translation = Translation::of(method).expect("the method is prepared");
    if intrinsics::index_of(method).is_some() {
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
    follow(s, outcome, || Resume::at(s.pc.displaced(s.pc.x()), s.frame))
}

/// The stub of a compiled method. While a program warms up many calls come this way, so a plain return does without
/// the slow path.
#[inline(always)]
pub(crate) fn call_compiled(r: Registers) -> u64 {
    match run_compiled(r.pc, r.frame, r.thread) {
        Ok(result) => calls::finish(r, result),
        Err(opcode) => Registers::go_on(r.thread, Opcode(opcode as u16)),
    }
}

/// Gives the result, or else the opcode that the thread goes on with.
#[inline(never)]
fn run_compiled(pc: Pc, frame: Frame, thread: &Thread) -> Result<u64, u64> {
    let s = Stopped { pc, frame, thread };
    s.position().save(thread);
    match installed().map_or(Outcome::Declined, |compiler| compiler.call(thread, frame)) {
        Outcome::Returned(result) => Ok(result),
        outcome => Err(follow_call(s, outcome).0.into()),
    }
}

#[cold]
fn follow_call(s: Stopped, outcome: Outcome) -> Opcode {
    let declined = || Resume::at(Translation::of_frame(s.frame).instruction(0), s.frame);
    dispatch::conclude(s.thread, || follow(s, outcome, declined))
}

fn follow(s: Stopped, outcome: Outcome, declined: impl FnOnce() -> Resume) -> Result<Resume, Thrown> {
    match outcome {
        Outcome::Declined => Ok(declined()),
        Outcome::Returned(result) => Ok(Resume::returning(s.frame, result)),
        Outcome::Threw => {
            s.pop();
            Err(Thrown)
        }
        Outcome::Deoptimised => Resumption::left_in(s.thread).resume(s.thread),
    }
}
