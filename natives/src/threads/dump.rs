//! The text of a thread dump, in the shape that tools made for HotSpot parse.

use std::fmt::{self, Display, Formatter};

use rjvm_runtime::jdk::ThreadStatus;
use rjvm_runtime::{Obj, Thread};

use super::{Detail, ThreadSnapshot, deadlocks, snapshots};
use crate::jvm::properties::vm_description;

/// What SIGQUIT and `jstack` print.
pub fn thread_dump(thread: &Thread, with_synchronizers: bool) -> String {
    thread.scope(|| {
        let detail = if with_synchronizers { Detail::Synchronizers } else { Detail::Frames };
        // No safepoint comes after this, so each object is shown with one address.
        let threads = snapshots(thread, detail, |_| true);
        let dump = fmt::from_fn(|f| {
            writeln!(f, "{}\nFull thread dump {}:\n", local_time(), vm_description(thread.vm()))?;
            for snapshot in &threads {
                write_header(f, thread, snapshot)?;
                write_frames(f, snapshot)?;
                writeln!(f)?;
                if with_synchronizers {
                    write_synchronizers(f, snapshot)?;
                }
            }
            write_deadlocks(f, &threads)
        });
        dump.to_string()
    })
}

fn local_time() -> String {
    let mut text = [0u8; 32];
    // SAFETY: zeros are a valid `tm`, and the buffer's size is passed.
    let length = unsafe {
        let mut time = std::mem::zeroed();
        libc::localtime_r(&libc::time(std::ptr::null_mut()), &mut time);
        libc::strftime(text.as_mut_ptr().cast(), text.len(), c"%F %T".as_ptr(), &time)
    };
    String::from_utf8_lossy(&text[..length]).into_owned()
}

fn write_header(f: &mut Formatter, thread: &Thread, snapshot: &ThreadSnapshot) -> fmt::Result {
    let ThreadSnapshot { name, id, os_id, address, object, .. } = snapshot;
    let (activity, state) = match snapshot.status {
        ThreadStatus::New => ("initialized", "NEW"),
        ThreadStatus::Runnable => ("runnable", "RUNNABLE"),
        ThreadStatus::Sleeping => ("waiting on condition", "TIMED_WAITING (sleeping)"),
        ThreadStatus::Waiting => ("in Object.wait()", "WAITING (on object monitor)"),
        ThreadStatus::WaitingTimed => ("in Object.wait()", "TIMED_WAITING (on object monitor)"),
        ThreadStatus::Parked => ("waiting on condition", "WAITING (parking)"),
        ThreadStatus::ParkedTimed => ("waiting on condition", "TIMED_WAITING (parking)"),
        ThreadStatus::Blocked => ("waiting for monitor entry", "BLOCKED (on object monitor)"),
        ThreadStatus::Terminated => ("zombie", "TERMINATED"),
    };
    let daemon = if thread.is_daemon_object(*object) { "daemon " } else { "" };
    let (priority, cpu) = (thread.priority_of(*object), snapshot.cpu_time as f64 / 1e6);
    write!(f, "\"{name}\" #{id} [{os_id}] {daemon}prio={priority} os_prio=0 cpu={cpu:.2}ms ")?;
    writeln!(f, "tid={address:#018x} nid={os_id} {activity}\n   java.lang.Thread.State: {state}")
}

fn type_of(object: Obj) -> String {
    object
        .as_class()
        .map_or_else(|| object.class().to_string(), |class| format!("java.lang.Class for {class}"))
}

fn lock(object: Obj) -> impl Display {
    fmt::from_fn(move |f| write!(f, "<{:#018x}> (a {})", object.raw().address(), type_of(object)))
}

fn write_frames(f: &mut Formatter, snapshot: &ThreadSnapshot) -> fmt::Result {
    for (index, frame) in snapshot.frames.iter().enumerate() {
        writeln!(f, "\tat {frame}")?;
        if let Some(awaited) = snapshot.awaited.filter(|_| index == 0) {
            let verb = match snapshot.status {
                ThreadStatus::Parked | ThreadStatus::ParkedTimed => "parking to wait for ",
                ThreadStatus::Blocked if frame.method.is_native() => "waiting to re-lock in wait()",
                ThreadStatus::Blocked => "waiting to lock",
                _ => "waiting on",
            };
            writeln!(f, "\t- {verb} {}", lock(awaited))?;
        }
        for (monitor, _) in snapshot.monitors.iter().filter(|(_, holder)| *holder == Some(index)) {
            writeln!(f, "\t- locked {}", lock(*monitor))?;
        }
    }
    Ok(())
}

fn write_synchronizers(f: &mut Formatter, snapshot: &ThreadSnapshot) -> fmt::Result {
    writeln!(f, "   Locked ownable synchronizers:")?;
    if snapshot.synchronizers.is_empty() {
        writeln!(f, "\t- None")?;
    }
    snapshot.synchronizers.iter().try_for_each(|object| writeln!(f, "\t- {}", lock(*object)))?;
    writeln!(f)
}

fn write_deadlocks(f: &mut Formatter, threads: &[ThreadSnapshot]) -> fmt::Result {
    let cycles = deadlocks(threads, true);
    for cycle in &cycles {
        writeln!(f, "\nFound one Java-level deadlock:\n{:=<29}", "")?;
        for (waiter, owner) in cycle.iter().zip(cycle.iter().cycle().skip(1)) {
            let Some(awaited) = waiter.awaited else { continue };
            let (address, class) = (awaited.raw().address(), awaited.class());
            writeln!(f, "\"{}\":", waiter.name)?;
            if waiter.status == ThreadStatus::Blocked {
                writeln!(
                    f,
                    "  waiting to lock monitor {address:#018x} (object {address:#018x}, a {class}),"
                )?;
            } else {
                writeln!(f, "  waiting for ownable synchronizer {address:#018x}, (a {class}),")?;
            }
            writeln!(f, "  which is held by \"{}\"\n", owner.name)?;
        }
        writeln!(f, "Java stack information for the threads listed above:\n{:=<51}", "")?;
        for waiter in cycle {
            writeln!(f, "\"{}\":", waiter.name)?;
            write_frames(f, waiter)?;
        }
    }
    match cycles.len() {
        0 => Ok(()),
        1 => writeln!(f, "\nFound 1 deadlock.\n"),
        count => writeln!(f, "\nFound {count} deadlocks.\n"),
    }
}
