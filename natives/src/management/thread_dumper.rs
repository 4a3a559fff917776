//! What JDK 25's thread dumps in plain text and JSON, which cover virtual threads, ask about one thread.

use rjvm_runtime::jdk::ThreadStatus;
use rjvm_runtime::{JResult, KnownClass, Obj, Thread, Value, args, fields};

use crate::builtin::lang::thread::stack_trace_elements;
use crate::builtin::natives;
use crate::by_name;
use crate::threads::{Detail, ThreadSnapshot, snapshots};

natives! {
    "jdk/internal/vm/ThreadSnapshot" {
        "create" => create,
    }
}

/// None for a thread that has ended.
fn create(thread: &Thread, target: Obj) -> JResult<Option<Obj>> {
    let result = thread.instantiate(thread.boot_class("jdk/internal/vm/ThreadSnapshot")?)?;
    let set = |name, value: Value| by_name::set(thread, result, name, value);
    set("name", target.get_object(thread, fields::THREAD_NAME).into())?;
    if target.is_a(KnownClass::VirtualThread) {
        return describe_virtual(thread, target, result);
    }
    let id = target.get(fields::THREAD_ID);
    let Some(snapshot) = snapshots(thread, Detail::Frames, |other| other == id).pop() else {
        return Ok(None);
    };
    let shown: Vec<_> = snapshot.frames.iter().copied().filter(|frame| !frame.method.is_hidden()).collect();
    // This decides which loaders and modules the frames are printed with.
    let (class, descriptor) = (
        thread.known_class(KnownClass::StackTraceElement)?,
        "([Ljava/lang/StackTraceElement;)[Ljava/lang/StackTraceElement;",
    );
    set(
        "stackTrace",
        thread.call_static(class, "of", descriptor, args![stack_trace_elements(thread, &shown)?])?,
    )?;
    set("locks", locks(thread, &snapshot)?.into())?;
    set_state(thread, result, snapshot.status, snapshot.awaited).map(Some)
}

/// A virtual thread's state and frames are the JDK's to find, wherever it is. Its monitors are not shown.
fn describe_virtual(thread: &Thread, target: Obj, result: Obj) -> JResult<Option<Obj>> {
    let state = thread
        .non_null(thread.call_virtual(target, "getState", "()Ljava/lang/Thread$State;", &[])?.object())?;
    let status = match by_name::get_object(thread, state, "name")?.to_text().as_str() {
        "RUNNABLE" => ThreadStatus::Runnable,
        "BLOCKED" => ThreadStatus::Blocked,
        "WAITING" => ThreadStatus::Parked,
        "TIMED_WAITING" => ThreadStatus::ParkedTimed,
        _ => return Ok(None),
    };
    let frames = thread.call_virtual(target, "getStackTrace", "()[Ljava/lang/StackTraceElement;", &[])?;
    by_name::set(thread, result, "stackTrace", frames)?;
    by_name::set(thread, result, "carrierThread", by_name::get(thread, target, "carrierThread")?)?;
    let blocker =
        target.get_object(thread, fields::THREAD_PARK_BLOCKER).filter(|_| status != ThreadStatus::Blocked);
    set_state(thread, result, status, blocker).map(Some)
}

fn set_state(thread: &Thread, result: Obj, status: ThreadStatus, awaited: Option<Obj>) -> JResult<Obj> {
    // The ordinals of `BlockerLockType`.
    let kind = match status {
        ThreadStatus::Blocked => 1,
        ThreadStatus::Waiting | ThreadStatus::WaitingTimed => 2,
        _ => 0,
    };
    by_name::set(thread, result, "threadStatus", (status as i32).into())?;
    by_name::set(thread, result, "blockerTypeOrdinal", kind.into())?;
    by_name::set(thread, result, "blockerObject", awaited.into()).map(|()| result)
}

fn locks(thread: &Thread, snapshot: &ThreadSnapshot) -> JResult<Obj> {
    let class = thread.boot_class("jdk/internal/vm/ThreadSnapshot$ThreadLock")?;
    let shown_above =
        |index: usize| snapshot.frames[..index].iter().filter(|frame| !frame.method.is_hidden()).count();
    thread.collect_array(class, &snapshot.monitors, |(monitor, holder)| {
        let lock = thread.instantiate(class)?;
        by_name::set(thread, lock, "depth", holder.map_or(-1, |index| shown_above(index) as i32).into())?;
        by_name::set(thread, lock, "obj", (*monitor).into()).map(|()| lock)
    })
}
