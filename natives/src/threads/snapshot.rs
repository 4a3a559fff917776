//! What each thread is doing, holding and waiting for.

use std::ops::ControlFlow;
use std::sync::atomic::Ordering;

use foldhash::HashMap;
use rjvm_classfile::{Access, Instruction, bytecode};
use rjvm_runtime::jdk::ThreadStatus;
use rjvm_runtime::thread::{Waits, World};
use rjvm_runtime::{Frame, KnownClass, Obj, Thread, fields};

/// Its handles belong to the scope of the thread that took it.
pub struct ThreadSnapshot {
    pub object: Obj,
    pub id: i64,
    pub os_id: i32,
    pub address: usize,
    pub name: String,
    pub status: ThreadStatus,
    pub cpu_time: i64,
    pub waits: Waits,
    /// The newest first.
    pub frames: Vec<Frame>,
    /// Each monitor that it has entered, the newest first, with the index of the frame that did so.
    /// One on which it is waiting is among them.
    pub monitors: Vec<(Obj, Option<usize>)>,
    /// The locks of `java.util.concurrent` that it owns.
    pub synchronizers: Vec<Obj>,
    /// The monitor that it is entering or waiting on, or the object for which it is parked.
    pub awaited: Option<Obj>,
    /// The `java.lang.Thread` that holds `awaited`.
    pub owner: Option<Obj>,
}

#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Detail {
    State,
    /// Adds the frames and monitors.
    Frames,
    /// Adds the synchronizers, which takes a walk through the heap.
    Synchronizers,
}

/// Stops the world to look at the threads whose ids are `wanted`.
pub fn snapshots(thread: &Thread, detail: Detail, wanted: impl Fn(i64) -> bool) -> Vec<ThreadSnapshot> {
    thread.stop_the_world(|world| {
        let alive = world.threads().iter().filter_map(|other| Some((*other, other.platform_object()?)));
        let chosen = alive.filter(|(_, object)| {
            Thread::of_object(*object).is_some() && wanted(object.get(fields::THREAD_ID))
        });
        let owners = monitor_owners(world);
        let mut all: Vec<_> = chosen
            .map(|(other, object)| snapshot(thread, &owners, other, thread.local(object), detail))
            .collect();
        if detail == Detail::Synchronizers {
            add_synchronizers(thread, &mut all);
        }
        all
    })
}

fn snapshot(
    thread: &Thread,
    owners: &ByAddress<Obj>,
    other: &Thread,
    object: Obj,
    detail: Detail,
) -> ThreadSnapshot {
    let status = thread.status_of(object);
    // SAFETY: the slot is a root, and its thread is stopped.
    let monitor = unsafe { thread.handle(other.blocked_on.get()) };
    let (awaited, owner) = match status {
        ThreadStatus::Parked | ThreadStatus::ParkedTimed => {
            let blocker = object.get_object(thread, fields::THREAD_PARK_BLOCKER);
            (blocker, blocker.and_then(|blocker| synchronizer_owner(thread, blocker)))
        }
        _ => {
            (monitor, monitor.and_then(|monitor| Some(thread.local(*owners.get(&monitor.raw().address())?))))
        }
    };
    let frames = if detail >= Detail::Frames { stopped_frames(thread, other) } else { Vec::new() };
    ThreadSnapshot {
        object,
        id: object.get(fields::THREAD_ID),
        os_id: other.os_id.load(Ordering::Relaxed),
        address: other.address(),
        name: other.name(),
        status,
        cpu_time: super::cpu_time(other, false).unwrap_or_default(),
        waits: other.waits.get(),
        monitors: if detail >= Detail::Frames { monitors(thread, other, &frames) } else { Vec::new() },
        frames,
        synchronizers: Vec::new(),
        awaited,
        owner,
    }
}

/// The frames of a stopped thread. Handles in the scope of `thread` keep their classes loaded.
pub fn stopped_frames(thread: &Thread, other: &Thread) -> Vec<Frame> {
    let mut frames = Vec::new();
    thread.vm().engine.walk(other, &mut |frame| {
        if frame.method.class().is_unloadable() {
            thread.local(frame.method.class().mirror());
        }
        frames.push(frame);
        ControlFlow::Continue(())
    });
    frames
}

/// A map from objects, valid until the next safepoint.
type ByAddress<T> = HashMap<usize, T>;

/// The `java.lang.Thread` that holds each monitor. One that waits keeps its entry, but does not hold it.
fn monitor_owners(world: &World) -> ByAddress<Obj> {
    let mut owners = ByAddress::default();
    for other in world.threads() {
        let held = other.locks.to_vec().into_iter().filter(|entry| entry.object != other.blocked_on.get());
        owners.extend(held.filter_map(|entry| Some((entry.object.address(), other.platform_object()?))));
    }
    owners
}

/// Each thread's position, by its `java.lang.Thread`.
pub(super) fn positions(threads: &[ThreadSnapshot]) -> ByAddress<usize> {
    threads.iter().map(|snapshot| snapshot.object.raw().address()).zip(0..).collect()
}

fn synchronizer_owner(thread: &Thread, object: Obj) -> Option<Obj> {
    object
        .is_a(KnownClass::OwnableSynchronizer)
        .then(|| object.get_object(thread, fields::SYNCHRONIZER_OWNER))?
}

fn add_synchronizers(thread: &Thread, threads: &mut [ThreadSnapshot]) {
    let positions = positions(threads);
    thread.vm().heap.for_each_object(|mut reference| {
        // SAFETY: the world is stopped, so the local stands in for a root.
        if let Some(object) = unsafe { Obj::from_slot(&raw mut reference) }
            && let Some(owner) = synchronizer_owner(thread, object)
            && let Some(&position) = positions.get(&owner.raw().address())
        {
            threads[position].synchronizers.push(thread.local(object));
        }
    });
}

/// Locking does not record its frame, so the entries are dealt out to the frames, the oldest first.
/// What is left over was entered by JNI.
fn monitors(thread: &Thread, other: &Thread, frames: &[Frame]) -> Vec<(Obj, Option<usize>)> {
    let holders = frames
        .iter()
        .enumerate()
        .rev()
        .flat_map(|(index, frame)| std::iter::repeat_n(index, monitors_held(*frame)));
    let holders = holders.map(Some).chain(std::iter::repeat(None));
    // SAFETY: the lock stack is a root, and its thread is stopped.
    let objects = other.locks.to_vec().into_iter().filter_map(|entry| unsafe { thread.handle(entry.object) });
    let mut monitors: Vec<_> = objects.zip(holders).collect();
    monitors.reverse();
    monitors
}

/// Compilers cover each `synchronized` block with a handler that begins by leaving the monitor.
fn monitors_held(Frame { method, bci }: Frame) -> usize {
    const WITHIN_INSTRUCTIONS: usize = 3;
    let blocks = method.code().map_or(0, |code| {
        let leaves_monitor = |start: &u16| {
            let next = |(_, at): &(_, u32)| bytecode::decode(code.bytecode, *at);
            let instructions = std::iter::successors(bytecode::decode(code.bytecode, (*start).into()), next);
            instructions
                .take(WITHIN_INSTRUCTIONS)
                .any(|(instruction, _)| matches!(instruction, Instruction::MonitorExit))
        };
        let covering = code.handlers().filter(|handler| handler.catch_type == 0 && handler.covers(bci));
        covering.map(|handler| handler.handler).filter(leaves_monitor).count()
    });
    blocks + usize::from(method.access.contains(Access::SYNCHRONIZED))
}
