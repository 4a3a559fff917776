//! `java.lang.Thread`.

use std::time::Duration;

use rjvm_runtime::exception::names;
use rjvm_runtime::{Frame, JResult, KnownClass, Obj, Thread};

use super::system::non_negative_timeout;
use crate::builtin::adapter::{natives, nothing, null};
use crate::threads::stopped_frames;

natives! {
    "java/lang/Thread" {
        "currentThread" => Thread::current_object,
        "currentCarrierThread" => Thread::platform_object,
        "setCurrentThread" => |thread: &Thread, _: Obj, current: Obj| thread.current.set(current.raw()),
        "start0" => Thread::start_thread,
        "yield" | "yield0" => |thread: &Thread| thread.in_native(std::thread::yield_now),
        "sleep" => |t: &Thread, time| t.sleep(Duration::from_millis(non_negative_timeout(t, time)?)),
        "sleep0" | "sleepNanos0" => |t: &Thread, time| t.sleep(Duration::from_nanos(non_negative_timeout(t, time)?)),
        "interrupt0" => |_: &Thread, this| Thread::of_object(this).into_iter().for_each(Thread::interrupt),
        "holdsLock" => Thread::holds_lock,
        "setPriority0" => Thread::set_priority_of,
        "setNativeName" => |thread: &Thread, this: Obj, name: Obj| {
            if thread.platform_object() == Some(this) {
                thread.set_os_name(&name.to_text());
            }
        },
        "getThreads" => all_threads,
        "dumpThreads" => dump_threads,
        "getStackTrace0" => stack_trace,
        "getNextThreadIdOffset" => |thread: &Thread| thread.vm().area.next_thread_id.as_ptr() as i64,
        "scopedValueCache" => |thread: &Thread| {
            // SAFETY: the slot is a root.
            unsafe { thread.handle(thread.scoped_value_cache.get()) }
        },
        "setScopedValueCache" => |thread: &Thread, cache| thread.scoped_value_cache.set(Obj::raw_or_null(cache)),
        // Java asks only for bindings that the VM has dropped from the thread, which this one never does.
        "findScopedValueBindings" => null,
        "clearInterruptEvent" | "ensureMaterializedForStackWalk" => nothing,
        "stop0" => Thread::stop_thread,
        "suspend0" => |thread: &Thread| -> JResult<()> {
            Err(thread.throw_new(names::UNSUPPORTED_OPERATION_EXCEPTION, "rjvm does not support Thread.suspend"))
        },
        // No thread is ever suspended.
        "resume0" => nothing,
    }
    "java/lang/VirtualThread" {
        "takeVirtualThreadListToUnblock" => Thread::take_thread_to_unblock,
        // These report to debuggers and Flight Recorder.
        "notifyJvmtiStart" | "notifyJvmtiEnd" | "notifyJvmtiMount" | "notifyJvmtiUnmount" | "notifyJvmtiHideFrames"
        | "notifyJvmtiDisableSuspend" | "postPinnedEvent" => nothing,
    }
}

pub(crate) fn all_threads(thread: &Thread) -> JResult<Obj> {
    let alive: Vec<Obj> = thread.stop_the_world(|world| {
        let objects = world.threads().iter().filter_map(|other| other.platform_object());
        objects
            .filter(|object| Thread::of_object(*object).is_some())
            .map(|object| thread.local(object))
            .collect()
    });
    thread.collect_array(thread.known_class(KnownClass::Thread)?, alive, Ok)
}

/// The frames of each of some threads at one moment; none for one that is not alive. Handles in the
/// caller's scope keep their classes loaded.
fn frames_of(thread: &Thread, objects: &[Option<Obj>]) -> Vec<Option<Vec<Frame>>> {
    thread.stop_the_world(|world| {
        let carrier_of =
            |object: Obj| world.threads().iter().copied().find(|other| other.current.get() == object.raw());
        let running = |object: Obj| {
            if object.is_a(KnownClass::VirtualThread) {
                carrier_of(object)
            } else {
                Thread::of_object(object)
            }
        };
        objects
            .iter()
            .map(|object| object.and_then(running).map(|other| stopped_frames(thread, other)))
            .collect()
    })
}

/// A `StackTraceElement[]`. The caller keeps the frames' classes loaded.
pub(crate) fn stack_trace_elements(thread: &Thread, frames: &[Frame]) -> JResult<Obj> {
    let class = thread.known_class(KnownClass::StackTraceElement)?;
    thread.collect_array(class, frames, |frame| {
        let element = thread.instantiate(class)?;
        thread.fill_in_stack_trace_element(element, *frame).map(|()| element)
    })
}

fn dump_threads(thread: &Thread, threads: Obj) -> JResult<Obj> {
    let objects: Vec<_> = (0..threads.length()).map(|index| threads.element(thread, index)).collect();
    let trace_class = thread.array_class(thread.known_class(KnownClass::StackTraceElement)?)?;
    thread.collect_array(trace_class, frames_of(thread, &objects), |frames| {
        frames.map(|frames| stack_trace_elements(thread, &frames)).transpose()
    })
}

fn stack_trace(thread: &Thread, this: Obj) -> JResult<Option<Obj>> {
    let Some(mut frames) = frames_of(thread, &[Some(this)]).pop().flatten() else { return Ok(None) };
    frames.retain(|frame| !frame.method.is_hidden());
    if let limit @ 1.. = thread.vm().options.flags.max_java_stack_trace_depth as usize {
        frames.truncate(limit);
    }
    stack_trace_elements(thread, &frames).map(Some)
}
