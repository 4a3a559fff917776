//! Running methods: the seams at which the engine and the natives plug in, and calls from Rust.

mod call;
mod native;
mod state;

use std::ops::ControlFlow;

use rjvm_gc::Ref;

pub(crate) use native::Bindings;
pub use native::{NativeBinding, NativeFunction, Natives};
pub use state::*;

use crate::{Class, Method, Obj, Thread};

/// One activation of a method, whether it is interpreted, compiled, inlined or native.
#[derive(Clone, Copy, Debug)]
pub struct Frame {
    pub method: &'static Method,
    /// The bytecode that is running; zero in a native method.
    pub bci: u32,
}

/// Runs bytecode, and knows the frames that this makes.
///
/// The methods that take a thread are called by that thread, or while it is stopped.
pub trait Engine: Send + Sync {
    /// Gives a new thread a Java stack of `stack_size` bytes; false if there is no memory for it.
    fn attach(&self, thread: &Thread, stack_size: usize) -> bool;

    /// Frees the Java stack of a thread that has no frames left.
    fn detach(&self, thread: &Thread);

    /// Runs exactly `method`, which may be native, abstract or a linker. The arguments are laid out
    /// as frame slots, and become roots before any safepoint. The result is a slot too, and means
    /// nothing if an exception is left pending.
    fn call(&self, thread: &Thread, method: &'static Method, arguments: &[u64]) -> u64;

    /// The frames of a `Continuation` that is not running, the newest first. `thread` is the caller.
    fn unmounted_frames(&self, thread: &Thread, continuation: Obj) -> Vec<Frame>;

    /// Visits the frames, the newest first: those of the mounted virtual thread, if there is one.
    fn walk(&self, thread: &Thread, visit: &mut dyn FnMut(Frame) -> ControlFlow<()>);

    /// Visits each slot of the frames that holds a reference, once. The mirrors of the frames'
    /// unloadable classes are visited as well, through copies.
    fn visit_roots(&self, thread: &Thread, visit: &mut dyn FnMut(*mut Ref));

    /// For heap dumps: the references that frames hold, each with its frame's method, the newest frame
    /// first. One that is left out is still dumped as a root of the thread.
    fn visit_locals(&self, thread: &Thread, visit: &mut dyn FnMut(Frame, Ref));

    /// A class is about to become visible, so assumptions about its supertypes may end.
    fn class_defined(&self, _thread: &Thread, _class: &'static Class) {}

    /// These classes are about to be freed. The world is stopped.
    fn classes_unloading(&self, _classes: &[&'static Class]) {}

    /// The time spent on compiling so far.
    fn compilation_time(&self) -> std::time::Duration {
        std::time::Duration::ZERO
    }

    /// What compiled code takes of the code cache.
    fn code_cache_usage(&self) -> rjvm_gc::Usage {
        rjvm_gc::Usage::default()
    }

    /// A `CallSite` has a new target.
    fn call_site_changed(&self, _thread: &Thread, _site: Obj) {}
}

impl Thread {
    /// Visits this thread's frames, the newest first, until `visit` breaks with a result.
    pub fn walk_frames<T>(&self, mut visit: impl FnMut(Frame) -> ControlFlow<T>) -> Option<T> {
        let mut result = None;
        self.vm().engine.walk(self, &mut |frame| visit(frame).map_break(|found| result = Some(found)));
        result
    }

    /// The newest frame that `wanted` accepts.
    pub fn find_frame(&self, mut wanted: impl FnMut(Frame) -> bool) -> Option<Frame> {
        self.walk_frames(
            |frame| if wanted(frame) { ControlFlow::Break(frame) } else { ControlFlow::Continue(()) },
        )
    }

    /// All frames, the newest first.
    pub fn frames(&self) -> Vec<Frame> {
        let mut frames = Vec::new();
        self.find_frame(|frame| {
            frames.push(frame);
            false
        });
        frames
    }
}
