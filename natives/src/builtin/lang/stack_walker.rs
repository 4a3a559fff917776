//! `StackWalker`, which takes frames in batches while `callStackWalk` is on the stack.

use std::cell::{Cell, RefCell};

use rjvm_runtime::exception::names;
use rjvm_runtime::{Frame, JResult, KnownClass, Method, MethodTraits, Obj, Thread, Value, args, fields};

use crate::builtin::adapter::natives;
use crate::builtin::invoke::member_name;

natives! {
    "java/lang/StackStreamFactory" {
        "checkStackWalkModes" => |_: &Thread| true,
    }
    "java/lang/StackStreamFactory$AbstractStackWalker" {
        "callStackWalk" in "(JIII[Ljava/lang/Object;)Ljava/lang/Object;" =>
            |thread: &Thread, walker, mode: i64, skip, size, start, buffer| {
                walk(thread, walker, mode as i32, skip, None, Batch { size, start, end: start + size, buffer })
            },
        "callStackWalk" in "(JILjdk/internal/vm/ContinuationScope;Ljdk/internal/vm/Continuation;II[Ljava/lang/Object;)\
                            Ljava/lang/Object;" =>
            |thread: &Thread, walker, mode: i64, skip, _: Option<Obj>, continuation, size, start, buffer| {
                walk(thread, walker, mode as i32, skip, continuation, Batch { size, start, end: start + size, buffer })
            },
        "callStackWalk" => |thread: &Thread, walker, mode, skip, _: Option<Obj>, continuation, size, start, buffer| {
            walk(thread, walker, mode, skip, continuation, Batch { size, start, end: size, buffer })
        },
        "fetchStackFrames" in "(JJII[Ljava/lang/Object;)I" =>
            |thread: &Thread, _: Obj, _: i64, anchor, size, start, buffer| {
                Ok(start + fetch(thread, anchor, Batch { size, start, end: start + size, buffer })?)
            },
        "fetchStackFrames" => |thread: &Thread, _: Obj, _: i32, anchor, _: i32, size, start, buffer| {
            fetch(thread, anchor, Batch { size, start, end: size, buffer })
        },
    }
    "java/lang/StackFrameInfo" {
        "expandStackFrameInfo" => expand,
    }
    "java/lang/StackTraceElement" {
        "initStackTraceElement" => |thread: &Thread, element, info| {
            thread.fill_in_stack_trace_element(element, frame_of(thread, info)?)
        },
    }
}

const CLASSES_ONLY: i32 = 0x2;
const FOR_CALLER_CLASS: i32 = 0x4;
const SHOW_HIDDEN: i32 = 0x20;

/// A walk in progress. Java holds its address, and forgets that before `walk` returns.
struct Walk {
    mode: i32,
    skip: usize,
    /// How many of the thread's walks were open when this one began.
    outer_walks: usize,
    /// The newest of its frames. They stay on the stack during the walk, which keeps their classes loaded.
    frames: RefCell<Vec<Frame>>,
    has_all: Cell<bool>,
    next: Cell<usize>,
}

thread_local! {
    /// The number of `doStackWalk` frames on the stack. A virtual thread is pinned while it has one.
    static OPEN_WALKS: Cell<usize> = const { Cell::new(0) };
}

/// The part of a buffer that is to be filled. Up to JDK 21 `size` counts frames; then, the buffer.
struct Batch {
    size: i32,
    start: i32,
    end: i32,
    buffer: Obj,
}

fn walk(
    thread: &Thread,
    walker: Obj,
    mode: i32,
    skip: i32,
    continuation: Option<Obj>,
    batch: Batch,
) -> JResult<Option<Obj>> {
    let walk = Walk {
        mode,
        skip: skip as usize,
        outer_walks: OPEN_WALKS.get(),
        frames: RefCell::default(),
        has_all: Cell::new(continuation.is_some()),
        next: Cell::new(0),
    };
    if let Some(continuation) = continuation {
        thread.vm().engine.unmounted_frames(thread, continuation).into_iter().any(walk.gatherer(usize::MAX));
    }
    let count = walk.fill(thread, &batch)?;
    let (anchor, end) = (&raw const walk as i64, batch.start + count);
    let size = if fields::FRAME_CLASS_OR_METHOD.exists() { count } else { batch.size };
    let consume = thread.require_method(
        thread.known_class(KnownClass::AbstractStackWalker)?,
        "doStackWalk",
        "(JIIII)Ljava/lang/Object;",
    )?;
    OPEN_WALKS.set(walk.outer_walks + 1);
    let result = thread.call(consume, args![walker, anchor, skip, size, batch.start, end]);
    OPEN_WALKS.set(walk.outer_walks);
    result.map(Value::object)
}

fn fetch(thread: &Thread, anchor: i64, batch: Batch) -> JResult<i32> {
    // SAFETY: the JDK passes back the anchor only on this thread, and only while the walk is open.
    unsafe { &*(anchor as *const Walk) }.fill(thread, &batch)
}

fn is_walker(method: &Method) -> bool {
    let class = method.class();
    class.is_a(KnownClass::AbstractStackWalker)
        || class.loader.is_bootstrap() && class.name.is("java/lang/StackWalker")
}

impl Walk {
    /// Starts the frames afresh. The result is given the stack from the top, and says when it has `count` of them.
    fn gatherer(&self, count: usize) -> impl FnMut(Frame) -> bool {
        let shows_hidden = self.mode & SHOW_HIDDEN != 0 && self.mode & FOR_CALLER_CLASS == 0;
        // The code that consumes this walk is above it, and may have begun others.
        let mut walks_above = OPEN_WALKS.get() - self.outer_walks;
        let (mut is_in_walker, mut skip) = (true, self.skip);
        let mut frames = self.frames.borrow_mut();
        frames.clear();
        move |frame| {
            if walks_above > 0 {
                walks_above -= usize::from(frame.method.name.is("doStackWalk") && is_walker(frame.method));
                return false;
            }
            is_in_walker = is_in_walker && is_walker(frame.method);
            if is_in_walker {
                return false;
            }
            if skip > 0 {
                skip -= 1;
            } else if shows_hidden || !frame.method.is_hidden() {
                frames.push(frame);
            }
            frames.len() >= count
        }
    }

    /// Has the first `count` frames gathered, if there are so many. Each search starts at the top of the stack, so
    /// it goes several times as far as the last.
    fn reach(&self, thread: &Thread, count: usize) {
        let gathered = self.frames.borrow().len();
        if gathered < count && !self.has_all.get() {
            self.has_all.set(thread.find_frame(self.gatherer(count.max(4 * gathered))).is_none());
        }
    }

    /// Returns the number of frames.
    fn fill(&self, thread: &Thread, batch: &Batch) -> JResult<i32> {
        let first = self.next.get();
        let places = batch.start as usize..batch.buffer.length().min(batch.end as usize);
        self.reach(thread, first + places.len());
        for (index, frame) in places.zip(&self.frames.borrow()[first..]) {
            if self.mode & FOR_CALLER_CLASS != 0 && index == batch.start as usize {
                check_not_caller_sensitive(thread, frame.method)?;
            }
            thread.scope(|| self.record(thread, batch.buffer, index, *frame))?;
            self.next.set(self.next.get() + 1);
        }
        Ok((self.next.get() - first) as i32)
    }

    fn record(
        &self,
        thread: &Thread,
        buffer: Obj,
        index: usize,
        Frame { method, bci }: Frame,
    ) -> JResult<()> {
        const KEPT_BY_JAVA: i32 = !0x00FF_FFFF;
        if buffer.class().component.is_some_and(|component| component.is(KnownClass::Class)) {
            buffer.set_element(index, Some(method.class().mirror()));
            return Ok(());
        }
        let info = thread.non_null(buffer.element(thread, index))?;
        if fields::FRAME_CLASS_OR_METHOD.exists() {
            let flags =
                info.get(fields::FRAME_FLAGS) & KEPT_BY_JAVA | member_name::method_flags(thread, method);
            info.set(fields::FRAME_FLAGS, flags);
            if self.mode & CLASSES_ONLY != 0 {
                info.set_object(fields::FRAME_CLASS_OR_METHOD, method.class().mirror());
                return Ok(());
            }
            info.set_object(fields::FRAME_CLASS_OR_METHOD, member_name::resolved_method(thread, method)?);
        } else {
            let member = thread.non_null(info.get_object(thread, fields::FRAME_MEMBER))?;
            member_name::bind_declared_method(thread, member, method)?;
        }
        info.set(fields::FRAME_BCI, bci as i32);
        Ok(())
    }
}

fn check_not_caller_sensitive(thread: &Thread, method: &Method) -> JResult<()> {
    if !method.traits.contains(MethodTraits::CALLER_SENSITIVE) {
        return Ok(());
    }
    let message = format!(
        "StackWalker::getCallerClass called from @CallerSensitive '{}' method",
        method.external_name()
    );
    Err(thread.throw_new(names::UNSUPPORTED_OPERATION_EXCEPTION, message))
}

fn frame_of(thread: &Thread, info: Obj) -> JResult<Frame> {
    let resolved = match fields::FRAME_CLASS_OR_METHOD.exists() {
        true => info.get_object(thread, fields::FRAME_CLASS_OR_METHOD),
        false => info
            .get_object(thread, fields::FRAME_MEMBER)
            .and_then(|it| it.get_object(thread, fields::MEMBER_METHOD)),
    };
    Ok(Frame {
        method: member_name::target_of(thread.non_null(resolved)?),
        bci: info.get(fields::FRAME_BCI) as u32,
    })
}

fn expand(thread: &Thread, info: Obj) -> JResult<()> {
    let method = frame_of(thread, info)?.method;
    info.set_object(fields::FRAME_NAME, thread.intern_mutf8(&method.name)?);
    let descriptor = thread.new_string_mutf8(&method.descriptor)?;
    info.replace_object(fields::FRAME_TYPE, None, Some(descriptor));
    Ok(())
}
