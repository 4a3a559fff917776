//! Continuations, which virtual threads run on.
//!
//! A mounted continuation is the frames above that of `Continuation.enterSpecial`, its *boundary*. Yielding
//! copies them to the heap and returns from that method; running it again copies them back, on any thread.

mod frozen;

use rjvm_runtime::exception::names;
use rjvm_runtime::monitor::LockEntry;
use rjvm_runtime::{JResult, KnownClass, Method, Obj, Thread, fields};
use smallvec::SmallVec;

use self::frozen::{Frozen, Pause};
use crate::code::{self, Opcode, Translation, WORD, form};
use crate::dispatch::{Operation, Resume, SlowPath, Stopped};
use crate::handlers::{entry, monitors};
use crate::object::Object;
use crate::stack::{self, Frame, HEADER_SLOTS, Position, UNCHECKED_FRAME_SLOTS};

/// Where `Continuation.enter` returns to.
static FINISH: u64 = Opcode::new(Operation::FinishContinuation, form::SLOTS).with(0, 0, 0);

/// The native methods that work on frames, by class and name. A stub has the index in `a`.
const NATIVES: [(KnownClass, &str, SlowPath); 6] = [
    (KnownClass::Continuation, "enterSpecial", enter),
    (KnownClass::Continuation, "doYield", do_yield),
    (KnownClass::Continuation, "isPinned0", is_pinned),
    (KnownClass::Continuation, "pin", pin),
    (KnownClass::Continuation, "unpin", unpin),
    (KnownClass::Object, "wait0", wait),
];

pub fn native_index(method: &Method) -> Option<u16> {
    NATIVES
        .iter()
        .position(|&(class, name, _)| method.class().is(class) && method.name.is(name))
        .map(|index| index as u16)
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
    const SLOTS: usize = 3;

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

    fn continuation(self, thread: &Thread) -> Obj {
        object_in(thread, self.0)
    }

    /// Where the continuation's oldest frame lies, and what that returns to.
    fn base(self) -> (Position, Frame) {
        (Position::new(&raw const FINISH as usize, self.0), self.0.above(Self::SLOTS + HEADER_SLOTS))
    }

    /// The frames above, the newest first, if they can be moved.
    fn frames(self, thread: &Thread) -> Result<SmallVec<[Position; 32]>, Pinned> {
        let frames: SmallVec<_> =
            Position::all(thread).take_while(|position| position.frame() > self.0).collect();
        if self.has_pins() {
            Err(Pinned::CriticalSection)
        } else if thread.locks.len() > self.outer_locks()
            && !(self.is_virtual() && fields::VIRTUAL_NOTIFIED.exists())
        {
            Err(Pinned::Monitor)
        } else if frames.iter().any(|position: &Position| position.frame().method().is_none()) {
            Err(Pinned::Native)
        } else {
            Ok(frames)
        }
    }

    /// Copies the frames to the heap, without yet changing the continuation.
    fn freeze(
        self,
        thread: &Thread,
        frames: &[Position],
        pause: Pause,
        monitor: Option<Obj>,
    ) -> JResult<Frozen> {
        let continuation = self.continuation(thread);
        if continuation.get_raw(fields::CONTINUATION_TAIL).is_null() {
            continuation.set_object(
                fields::CONTINUATION_TAIL,
                thread.new_instance(thread.known_class(KnownClass::StackChunk)?)?,
            );
        }
        Frozen::new(thread, frames, self.outer_locks().min(thread.locks.len()), pause, monitor)
    }

    /// Drops the frames and locks that were frozen, and returns from `enterSpecial`.
    fn unmount(self, thread: &Thread, frozen: Frozen) -> Resume {
        set_frozen(thread, self.continuation(thread), Some(frozen));
        thread.locks.split_off(self.outer_locks().min(thread.locks.len()));
        stack::release_reserve(thread, self.0);
        leave(thread, self.0);
        Resume::returning(self.0, 0)
    }
}

fn object_in(thread: &Thread, frame: Frame) -> Obj {
    Object::expect(crate::dispatch::Value::from_slot(frame.get(0))).handle(thread)
}

fn frozen_in(thread: &Thread, continuation: Obj) -> Option<Frozen> {
    continuation
        .get_object(thread, fields::CONTINUATION_TAIL)?
        .get_object(thread, fields::CHUNK_FRAMES)
        .map(Frozen)
}

fn set_frozen(thread: &Thread, continuation: Obj, frozen: Option<Frozen>) {
    let chunk = continuation.get_object(thread, fields::CONTINUATION_TAIL).expect("freezing made a chunk");
    chunk.set_object(fields::CHUNK_FRAMES, frozen.map(|frozen| frozen.0));
    // The JDK's assertions take a chunk to be empty when this equals its `sp`, which stays zero.
    chunk.set(fields::CHUNK_BOTTOM, frozen.is_some().into());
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
    let (thread, continuation, is_virtual) = (s.thread, object_in(s.thread, s.frame), s.slot(2));
    if let Some(frozen) = frozen_in(thread, continuation) {
        return resume(s, continuation, frozen, is_virtual);
    }
    let start = s
        .method()
        .class()
        .method("enter", "(Ljdk/internal/vm/Continuation;Z)V")
        .expect("the JDK has this method");
    let (caller, frame) = Boundary::open(thread, s.frame, is_virtual).base();
    frame.link(caller.frame(), caller.saved(), Some(start));
    frame.set(0, s.frame.get(0));
    frame.set(1, 0);
    Ok(Resume::at(code::entry(start), frame))
}

fn resume(s: Stopped, continuation: Obj, frozen: Frozen, is_virtual: bool) -> JResult<Resume> {
    let thread = s.thread;
    if s.frame.above(frozen.extent()).address() > thread.execution.limit.get() + UNCHECKED_FRAME_SLOTS * WORD
    {
        return Err(thread.throw_stack_overflow());
    }
    let waited_for = frozen.monitor(thread).zip(thread.current_object());
    if waited_for.is_some_and(|(monitor, current)| !thread.acquire_or_queue(current, monitor)) {
        return Ok(Resume::returning(s.frame, 0));
    }
    let (caller, first) = Boundary::open(thread, s.frame, is_virtual).base();
    let newest = frozen.thaw(thread, caller, first);
    newest.save(thread);
    set_frozen(thread, continuation, None);
    let s = Stopped { pc: newest.resume_pc(), frame: newest.frame(), thread };
    match (frozen.pause(), waited_for) {
        (Pause::Entering, Some((monitor, _))) => Ok(entered(s, monitor)),
        (Pause::Waiting, Some((_, current))) => {
            thread.finish_waiting(current).map(|()| Resume::returning(s.frame, 0))
        }
        _ => Ok(Resume::returning(s.frame, 0)),
    }
}

fn do_yield(s: Stopped) -> JResult<Resume> {
    let boundary = Boundary::innermost(s.thread).expect("the JDK yields only inside a continuation");
    match boundary.frames(s.thread) {
        Ok(frames) => {
            Ok(boundary.unmount(s.thread, boundary.freeze(s.thread, &frames, Pause::Yielding, None)?))
        }
        Err(pinned) => Ok(Resume::returning(s.frame, pinned as u64)),
    }
}

/// Freezes the mounted virtual thread, if it can unmount to wait for `monitor`. Otherwise its carrier waits.
fn preempt(thread: &Thread, pause: Pause, monitor: Obj) -> Option<(Boundary, Frozen, Obj)> {
    let boundary = Boundary::innermost(thread).filter(|boundary| boundary.is_virtual())?;
    let current = thread.preemptible_thread()?;
    let frozen = boundary.freeze(thread, &boundary.frames(thread).ok()?, pause, Some(monitor));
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
    let (thread, monitor) = (s.thread, object_in(s.thread, s.frame));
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
    let pinned = Boundary::innermost(s.thread).and_then(|boundary| boundary.frames(s.thread).err());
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

/// The frames of an unmounted continuation, the newest first.
pub fn frames_of(thread: &Thread, continuation: Obj) -> Vec<rjvm_runtime::Frame> {
    let Some(frozen) = frozen_in(thread, continuation) else { return Vec::new() };
    let frames = frozen.methods().into_iter().rev().skip((frozen.pause() == Pause::Yielding).into());
    let bci =
        |method, saved: usize| Translation::of(method).and_then(|code| code.bci_at(saved - 1)).unwrap_or(0);
    frames.map(|(method, saved)| rjvm_runtime::Frame { method, bci: bci(method, saved) }).collect()
}
