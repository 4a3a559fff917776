//! The bean of threads.

use std::sync::atomic::{AtomicBool, Ordering};

use foldhash::{HashMap, HashSet};
use rjvm_runtime::exception::names;
use rjvm_runtime::jdk::ThreadStatus;
use rjvm_runtime::thread::WaitRecord;
use rjvm_runtime::{JResult, KnownClass, Obj, Thread, Value, args, fields};

use crate::builtin::lang::thread::{all_threads, stack_trace_elements};
use crate::builtin::natives;
use crate::threads::{Detail, ThreadSnapshot, cpu_time, deadlocks, snapshots};

const THREAD_INFO: &str = "java/lang/management/ThreadInfo";
/// Joins the state of a thread that is running C code.
const IN_NATIVE: i32 = 0x40_0000;

natives! {
    "sun/management/ThreadImpl" {
        "getThreads" => all_threads,
        "getThreadInfo1" => fill_infos,
        "dumpThreads0" => dump_threads,
        "findMonitorDeadlockedThreads0" => |t: &Thread| deadlocked(t, false),
        "findDeadlockedThreads0" => |t: &Thread| deadlocked(t, true),
        "resetPeakThreadCount0" => |t: &Thread| t.vm().threads.reset_peak(),
        "getThreadTotalCpuTime0" => |t: &Thread, id| measure(t, &[id], total_time)[0],
        "getThreadUserCpuTime0" => |t: &Thread, id| measure(t, &[id], user_time)[0],
        "getThreadAllocatedMemory0" => |t: &Thread, id| measure(t, &[id], allocated)[0],
        "getThreadTotalCpuTime1" => |t: &Thread, ids: Obj, into: Obj| into.write_elements(0, &measure(t, &ids.to_vec(), total_time)),
        "getThreadUserCpuTime1" => |t: &Thread, ids: Obj, into: Obj| into.write_elements(0, &measure(t, &ids.to_vec(), user_time)),
        "getThreadAllocatedMemory1" => |t: &Thread, ids: Obj, into: Obj| into.write_elements(0, &measure(t, &ids.to_vec(), allocated)),
        "getTotalThreadAllocatedMemory" => |t: &Thread| t.stop_the_world(|world| t.vm().threads.allocated_bytes(world) as i64),
        "setThreadCpuTimeEnabled0" => |_: &Thread, on| Switch::CpuTime.turn(on),
        "setThreadAllocatedMemoryEnabled0" => |_: &Thread, on| Switch::Allocation.turn(on),
        "setThreadContentionMonitoringEnabled0" => |_: &Thread, on| Switch::Contention.turn(on),
        "resetContentionTimes0" => |t: &Thread| {
            t.stop_the_world(|world| world.threads().iter().for_each(|other| other.reset_wait_times()));
        },
    }
}

/// Measuring costs next to nothing, so these only decide what is reported.
#[derive(Clone, Copy)]
pub enum Switch {
    CpuTime,
    Allocation,
    Contention,
}

static SWITCHES: [AtomicBool; 3] = [AtomicBool::new(true), AtomicBool::new(true), AtomicBool::new(false)];

impl Switch {
    pub fn is_on(self) -> bool {
        SWITCHES[self as usize].load(Ordering::Relaxed)
    }

    fn turn(self, on: bool) {
        SWITCHES[self as usize].store(on, Ordering::Relaxed);
    }
}

fn total_time(thread: &Thread) -> Option<i64> {
    cpu_time(thread, false)
}

fn user_time(thread: &Thread) -> Option<i64> {
    cpu_time(thread, true)
}

fn allocated(thread: &Thread) -> Option<i64> {
    Some(thread.allocated_bytes() as i64)
}

/// A figure for each id, or -1 for a thread that is not alive. Zero stands for the current thread.
fn measure(thread: &Thread, ids: &[i64], figure: fn(&Thread) -> Option<i64>) -> Vec<i64> {
    if ids == [0] {
        return vec![figure(thread).unwrap_or(-1)];
    }
    thread.stop_the_world(|world| {
        let with_id =
            |other: &&'static Thread| Some((other.platform_object()?.get(fields::THREAD_ID), *other));
        let by_id: HashMap<_, _> = world.threads().iter().filter_map(with_id).collect();
        ids.iter().map(|id| by_id.get(id).and_then(|other| figure(other)).unwrap_or(-1)).collect()
    })
}

fn deadlocked(thread: &Thread, with_synchronizers: bool) -> JResult<Option<Obj>> {
    let threads = snapshots(thread, Detail::State, |_| true);
    let stuck = deadlocks(&threads, with_synchronizers).concat();
    if stuck.is_empty() {
        return Ok(None);
    }
    thread
        .collect_array(thread.known_class(KnownClass::Thread)?, stuck, |snapshot| Ok(snapshot.object))
        .map(Some)
}

fn fill_infos(thread: &Thread, ids: Obj, max_depth: i32, into: Obj) -> JResult<()> {
    let infos = dump_threads(thread, Some(ids), false, false, max_depth)?;
    (0..infos.length()).for_each(|index| into.set_element(index, infos.element(thread, index)));
    Ok(())
}

/// Without ids, of every thread. A negative depth sets no limit.
fn dump_threads(
    thread: &Thread,
    ids: Option<Obj>,
    monitors: bool,
    synchronizers: bool,
    max_depth: i32,
) -> JResult<Obj> {
    let ids = ids.map(Obj::to_vec::<i64>);
    if ids.iter().flatten().any(|id| *id <= 0) {
        return Err(thread.throw_new(names::ILLEGAL_ARGUMENT_EXCEPTION, "Invalid thread ID entry"));
    }
    let detail = if synchronizers { Detail::Synchronizers } else { Detail::Frames };
    let wanted: HashSet<_> = ids.iter().flatten().collect();
    let threads = snapshots(thread, detail, |id| ids.is_none() || wanted.contains(&id));
    let by_id: HashMap<_, _> = threads.iter().map(|snapshot| (snapshot.id, snapshot)).collect();
    let chosen: Vec<_> = match &ids {
        Some(ids) => ids.iter().map(|id| by_id.get(id).copied()).collect(),
        None => threads.iter().map(Some).collect(),
    };
    let max_depth = usize::try_from(max_depth).unwrap_or(usize::MAX);
    thread.collect_array(thread.boot_class(THREAD_INFO)?, chosen, |snapshot| {
        snapshot.map(|snapshot| thread_info(thread, snapshot, monitors, max_depth)).transpose()
    })
}

fn thread_info(
    thread: &Thread,
    snapshot: &ThreadSnapshot,
    with_monitors: bool,
    max_depth: usize,
) -> JResult<Obj> {
    let frames = &snapshot.frames[..snapshot.frames.len().min(max_depth)];
    let held =
        snapshot.monitors.iter().filter(|(monitor, _)| with_monitors && Some(*monitor) != snapshot.awaited);
    let depth =
        |holder: Option<usize>| holder.filter(|index| *index < frames.len()).map_or(-1, |index| index as i32);
    let (monitors, depths): (Vec<_>, Vec<_>) =
        held.map(|(monitor, holder)| (*monitor, depth(*holder))).unzip();
    let in_c = snapshot.frames.first().is_some_and(|frame| frame.method.is_native());
    let in_c = in_c
        && snapshot.status == ThreadStatus::Runnable
        && Some(snapshot.object) != thread.platform_object();
    let millis =
        |record: WaitRecord| if Switch::Contention.is_on() { record.time().as_millis() as i64 } else { -1 };
    let objects = |objects: &[Obj]| {
        thread.collect_array(thread.known_class(KnownClass::Object)?, objects, |object| Ok(*object))
    };
    let (blocked, waited) = (snapshot.waits.blocked, snapshot.waits.waited);
    let arguments: &[Value] = args![
        snapshot.object,
        snapshot.status as i32 | if in_c { IN_NATIVE } else { 0 },
        snapshot.awaited,
        snapshot.owner,
        blocked.count as i64,
        millis(blocked),
        waited.count as i64,
        millis(waited),
        stack_trace_elements(thread, frames)?,
        objects(&monitors)?,
        thread.new_primitive_array(&depths)?,
        objects(&snapshot.synchronizers)?,
    ];
    let descriptor = "(Ljava/lang/Thread;ILjava/lang/Object;Ljava/lang/Thread;JJJJ[Ljava/lang/StackTraceElement;\
                      [Ljava/lang/Object;[I[Ljava/lang/Object;)V";
    thread.construct(thread.boot_class(THREAD_INFO)?, descriptor, arguments)
}
