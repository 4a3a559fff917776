//! Continuations, which virtual threads run on.
//!
//! A mounted continuation is the frames above that of `Continuation.enterSpecial`, its *boundary*. Yielding
//! copies them to the heap and returns from that method; running it again copies them back, on any thread.
//! A virtual thread gets only the newest few back, and the oldest of those returns to an instruction that thaws more.

mod frozen;

use std::ops::ControlFlow;

use rjvm_gc::Ref;
use rjvm_runtime::exception::names;
use rjvm_runtime::monitor::LockEntry;
use rjvm_runtime::{JResult, KnownClass, Method, Obj, Thread, fields};

use self::frozen::{Chunk, Contents, Header, Pause, Thawed};
use crate::code::{self, Opcode, WORD, form};
use crate::compiler;
use crate::dispatch::{Operation, Resume, SlowPath, Stopped};
use crate::handlers::{entry, monitors};
use crate::object::Object;
use crate::stack::{self, Frame, HEADER_SLOTS, Position, UNCHECKED_FRAME_SLOTS};

/// Where `Continuation.enter` returns to.
static FINISH: u64 = Opcode::new(Operation::FinishContinuation, form::SLOTS).with(0, 0, 0);

/// The end of a call whose result goes to the boundary, and then the instruction that thaws the caller.
static THAW: [u64; 2] =
    [(Boundary::RESULT as u64) << 48, Opcode::new(Operation::ThawContinuation, form::SLOTS).with(0, 0, 0)];
/// What is thawed and not returned to must be frozen again.
const FRAMES_PER_THAW: usize = 4;

/// The native methods that work on frames, by class and name. A stub has the index in `a`.
const NATIVES: [(KnownClass, &str, SlowPath); 6] = [
    (KnownClass::Continuation, "enterSpecial", enter),
    (KnownClass::Continuation, "doYield", do_yield),
    (KnownClass::Continuation, "isPinned0", is_pinned),
    (KnownClass::Continuation, "pin", pin),
    (KnownClass::Continuation, "unpin", unpin),
    (KnownClass::Object, "wait0", wait),
];

/// It goes by names, since saved code is linked to a class before that is recorded as a known one.
pub fn native_index(method: &Method) -> Option<u16> {
    let holder = Some(method.class()).filter(|class| class.loader.is_bootstrap())?;
    let index =
        NATIVES.iter().position(|&(class, name, _)| holder.name.is(class.name()) && method.name.is(name));
    index.map(|index| index as u16)
}

pub fn native(s: Stopped) -> JResult<Resume> {
    NATIVES[usize::from(s.pc.a())].2(s)
}

/// Why a continuation cannot yield, as `Continuation.pinnedReason` numbers it.
#[derive(Clone, Copy)]
enum Pinned {
    CriticalSection = 2,
    Native = 3,
    Monitor = 4,
}

/// The frame of `enterSpecial`. Once its two boolean arguments are read, their slots are used for this.
#[derive(Clone, Copy)]
struct Boundary(Frame);

impl Boundary {
    /// The height of the lock stack on entry, and in the high half the number of pins.
    const LOCKS_AND_PINS: usize = 1;
    const ONE_PIN: u64 = 1 << 32;
    /// The enclosing boundary, plus one if this is a virtual thread's.
    const OUTER: usize = 2;
    /// What a frame returns to a caller that is still frozen. No safepoint comes before it is passed on.
    const RESULT: usize = 3;
    const SLOTS: usize = 4;

    fn at(address: usize) -> Option<Self> {
        // SAFETY: the thread and each boundary hold zero or the address of a frame on the same stack.
        (address != 0).then(|| Self(unsafe { Frame::at(address) }))
    }

    fn innermost(thread: &Thread) -> Option<Self> {
        Self::at(thread.execution.continuation.get())
    }

    fn open(thread: &Thread, frame: Frame, is_virtual: bool) -> Self {
        frame.set(Self::LOCKS_AND_PINS, thread.locks.len() as u64);
        frame.set(
            Self::OUTER,
            thread.execution.continuation.replace(frame.address()) as u64 | u64::from(is_virtual),
        );
        Self(frame)
    }

    fn outer(self) -> usize {
        self.0.get(Self::OUTER) as usize & !1
    }

    fn is_virtual(self) -> bool {
        self.0.get(Self::OUTER) & 1 != 0
    }

    fn outer_locks(self) -> usize {
        self.0.get(Self::LOCKS_AND_PINS) as u32 as usize
    }

    fn has_pins(self) -> bool {
        self.0.get(Self::LOCKS_AND_PINS) >= Self::ONE_PIN
    }

    fn continuation(self) -> Object {
        object_in(self.0)
    }

    /// Where the continuation's oldest frame lies.
    fn base(self) -> Frame {
        self.0.above(Self::SLOTS + HEADER_SLOTS)
    }

    /// Puts frozen frames back on the stack, and makes the newest the thread's position. Never a safepoint.
    fn thaw(self, thread: &Thread, chunk: Chunk) -> Position {
        // Only a virtual thread's frozen frames are part of the stack traces of a mounted one.
        let count = if self.is_virtual() { FRAMES_PER_THAW } else { usize::MAX };
        let Thawed { newest, oldest: (oldest, method), rest } = chunk.thaw(thread, self.base(), count);
        let end = if rest.is_some() { &raw const THAW[1] } else { &raw const FINISH };
        oldest.link(self.0, end as usize, Some(method));
        set_frozen(self.continuation(), rest);
        newest.save(thread);
        newest
    }

    fn thaw_caller(self, thread: &Thread) -> Position {
        self.thaw(thread, frozen_in(self.continuation()).expect("the frame's caller was left frozen"))
    }

    /// Why the frames above cannot be moved, if they cannot. If some are compiled, they are replaced
    /// and the slow path starts again, so it must have had no effect yet.
    fn pinned(self, thread: &Thread) -> Option<Pinned> {
        if self.has_pins() {
            return Some(Pinned::CriticalSection);
        }
        if thread.locks.len() > self.outer_locks()
            && !(self.is_virtual() && fields::VIRTUAL_NOTIFIED.exists())
        {
            return Some(Pinned::Monitor);
        }
        compiler::installed().inspect(|compiler| compiler.flatten(thread, self.0));
        let is_entry = |position: Position| position.frame().method().is_none();
        frozen::frames_from(thread, self.base()).any(is_entry).then_some(Pinned::Native)
    }

    /// Copies the frames to a chunk, without yet changing the continuation.
    fn freeze(self, thread: &Thread, pause: Pause, monitor: Option<Obj>) -> JResult<Obj> {
        if self.continuation().follow(fields::CONTINUATION_TAIL).is_none() {
            let tail = thread.new_instance(thread.known_class(KnownClass::StackChunk)?)?;
            self.continuation().handle(thread).set_object(fields::CONTINUATION_TAIL, tail);
        }
        let older = frozen_in(self.continuation()).map(|chunk| chunk.0.handle(thread));
        let outer_locks = self.outer_locks().min(thread.locks.len());
        frozen::freeze(thread, Contents { base: self.base(), older, outer_locks, pause, monitor })
    }

    /// Drops the frames and locks that were frozen, and returns from `enterSpecial`.
    fn unmount(self, thread: &Thread, chunk: Obj) -> Resume {
        set_frozen(self.continuation(), Some(Chunk::of(chunk)));
        thread.locks.truncate(self.outer_locks());
        stack::release_reserve(thread, self.0);
        leave(thread, self.0);
        Resume::returning(self.0, 0)
    }
}

fn object_in(frame: Frame) -> Object {
    Object::expect(crate::dispatch::Value::from_slot(frame.get(0)))
}

fn frozen_in(continuation: Object) -> Option<Chunk> {
    continuation.follow(fields::CONTINUATION_TAIL)?.follow(fields::CHUNK_FRAMES).map(Chunk)
}

fn set_frozen(continuation: Object, chunk: Option<Chunk>) {
    let tail = continuation.follow(fields::CONTINUATION_TAIL).expect("freezing made a tail");
    tail.field(fields::CHUNK_FRAMES.offset() as u32).set(chunk.map_or(Ref::NULL, |chunk| chunk.0.raw()));
    // The JDK's assertions take a tail to be empty when this equals its `sp`, which stays zero.
    tail.field::<u32>(fields::CHUNK_BOTTOM.offset() as u32).set(chunk.is_some().into());
}

/// Where the oldest frame on the stack returns to, while there are older ones.
pub fn return_to_frozen(s: Stopped) -> JResult<Resume> {
    let result = s.frame.get(Boundary::RESULT);
    Ok(Resume::after_call(Boundary(s.frame).thaw_caller(s.thread), result))
}

/// The position that an exception has reached, once that is on the stack.
#[inline]
pub fn thaw_for_exception(thread: &Thread, position: Position) -> Position {
    if position.saved() == &raw const THAW[1] as usize {
        Boundary(position.frame()).thaw_caller(thread)
    } else {
        position
    }
}

/// Called for each frame that ends by an exception, and for a boundary however it ends.
pub fn leave(thread: &Thread, frame: Frame) {
    if thread.execution.continuation.get() == frame.address() {
        thread.execution.continuation.set(Boundary(frame).outer());
    }
}

pub fn finish(s: Stopped) -> JResult<Resume> {
    leave(s.thread, s.frame);
    Ok(Resume::returning(s.frame, 0))
}

fn enter(s: Stopped) -> JResult<Resume> {
    let (thread, is_virtual) = (s.thread, s.slot(2));
    if let Some(chunk) = frozen_in(object_in(s.frame)) {
        return resume(s, chunk, is_virtual);
    }
    let start = s
        .method()
        .class()
        .method("enter", "(Ljdk/internal/vm/Continuation;Z)V")
        .expect("the JDK has this method");
    let frame = Boundary::open(thread, s.frame, is_virtual).base();
    frame.link(s.frame, &raw const FINISH as usize, Some(start));
    frame.set(0, s.frame.get(0));
    frame.set(1, 0);
    Ok(Resume::at(code::entry(start), frame))
}

fn resume(s: Stopped, chunk: Chunk, is_virtual: bool) -> JResult<Resume> {
    let thread = s.thread;
    let Header { extent, pause, .. } = chunk.header();
    if s.frame.above(extent as usize).address() > thread.execution.limit.get() + UNCHECKED_FRAME_SLOTS * WORD
    {
        return Err(thread.throw_stack_overflow());
    }
    let waited_for = match pause {
        Pause::Yielding => None,
        _ => thread.current_object().map(|current| (chunk.monitor().handle(thread), current)),
    };
    if waited_for.is_some_and(|(monitor, current)| !thread.acquire_or_queue(current, monitor)) {
        return Ok(Resume::returning(s.frame, 0));
    }
    let newest = Boundary::open(thread, s.frame, is_virtual).thaw(thread, chunk);
    let s = Stopped { pc: newest.resume_pc(), frame: newest.frame(), thread };
    match (pause, waited_for) {
        (Pause::Entering, Some((monitor, _))) => Ok(entered(s, monitor)),
        (Pause::Waiting, Some((_, current))) => {
            thread.finish_waiting(current).map(|()| Resume::returning(s.frame, 0))
        }
        _ => Ok(Resume::returning(s.frame, 0)),
    }
}

fn do_yield(s: Stopped) -> JResult<Resume> {
    let boundary = Boundary::innermost(s.thread).expect("the JDK yields only inside a continuation");
    if let Some(pinned) = boundary.pinned(s.thread) {
        return Ok(Resume::returning(s.frame, pinned as u64));
    }
    Ok(boundary.unmount(s.thread, boundary.freeze(s.thread, Pause::Yielding, None)?))
}

/// Freezes the mounted virtual thread, if it can unmount to wait for `monitor`. Otherwise its carrier waits.
fn preempt(thread: &Thread, pause: Pause, monitor: Obj) -> Option<(Boundary, Obj, Obj)> {
    let boundary = Boundary::innermost(thread).filter(|boundary| boundary.is_virtual())?;
    let current = thread.preemptible_thread().filter(|_| boundary.pinned(thread).is_none())?;
    let frozen = boundary.freeze(thread, pause, Some(monitor));
    // Without memory for the frames, the thread stays pinned.
    thread.take_exception();
    Some((boundary, frozen.ok()?, current))
}

/// For an instruction that finds `monitor` locked. `None` if the thread itself must wait.
pub fn enter_contended(s: Stopped, monitor: Obj) -> Option<Resume> {
    let (boundary, frozen, current) = preempt(s.thread, Pause::Entering, monitor)?;
    Some(if s.thread.acquire_or_queue(current, monitor) {
        entered(s, monitor)
    } else {
        boundary.unmount(s.thread, frozen)
    })
}

fn entered(s: Stopped, monitor: Obj) -> Resume {
    s.thread.locks.push(LockEntry::first(monitor.raw()));
    monitors::entered(s, monitor)
}

/// Whatever would throw is left to the native method.
fn wait(s: Stopped) -> JResult<Resume> {
    let (thread, monitor) = (s.thread, object_in(s.frame).handle(s.thread));
    let may_wait = thread.holds_lock(monitor) && !thread.is_interrupted();
    let Some((boundary, frozen, current)) =
        may_wait.then(|| preempt(thread, Pause::Waiting, monitor)).flatten()
    else {
        return entry::native(s);
    };
    thread.release_and_queue(current, monitor, s.slot(1));
    Ok(boundary.unmount(thread, frozen))
}

fn is_pinned(s: Stopped) -> JResult<Resume> {
    let pinned = Boundary::innermost(s.thread).and_then(|boundary| boundary.pinned(s.thread));
    Ok(Resume::returning(s.frame, pinned.map_or(0, |pinned| pinned as u64)))
}

fn pin(s: Stopped) -> JResult<Resume> {
    change_pins(s, "Pin overflow", |word| word.checked_add(Boundary::ONE_PIN))
}

fn unpin(s: Stopped) -> JResult<Resume> {
    change_pins(s, "Not pinned", |word| word.checked_sub(Boundary::ONE_PIN))
}

fn change_pins(s: Stopped, failure: &str, change: fn(u64) -> Option<u64>) -> JResult<Resume> {
    if let Some(Boundary(frame)) = Boundary::innermost(s.thread) {
        let changed = change(frame.get(Boundary::LOCKS_AND_PINS));
        frame.set(
            Boundary::LOCKS_AND_PINS,
            changed.ok_or_else(|| s.thread.throw_new(names::ILLEGAL_STATE_EXCEPTION, failure))?,
        );
    }
    Ok(Resume::returning(s.frame, 0))
}

/// The frame below which a stack trace ends, because the rest belongs to a virtual thread's carrier.
pub fn carrier_boundary(thread: &Thread) -> Option<Frame> {
    let mut boundaries =
        std::iter::successors(Boundary::innermost(thread), |boundary| Boundary::at(boundary.outer()));
    boundaries.find(|boundary| boundary.is_virtual()).map(|boundary| boundary.0)
}

/// Visits the frames that a virtual thread with this boundary has yet to thaw.
pub fn walk_frozen(
    boundary: Frame,
    visit: impl FnMut(rjvm_runtime::Frame) -> ControlFlow<()>,
) -> ControlFlow<()> {
    frozen_in(Boundary(boundary).continuation()).map_or(ControlFlow::Continue(()), |chunk| chunk.walk(visit))
}

/// The frames of an unmounted continuation, the newest first.
pub fn frames_of(continuation: Obj) -> Vec<rjvm_runtime::Frame> {
    let Some(chunk) = frozen_in(Object::expect(continuation.raw())) else { return Vec::new() };
    let mut frames = Vec::new();
    let _ = chunk.walk(|frame| {
        frames.push(frame);
        ControlFlow::Continue(())
    });
    frames.split_off((chunk.header().pause == Pause::Yielding).into())
}
