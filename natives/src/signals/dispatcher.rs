//! The thread that turns signals into calls of Java code.
//!
//! A signal handler can do no more than wake a thread that exists. That thread costs a few pages
//! while it waits, and joins the VM only when the first signal comes.

use std::ffi::c_int;
use std::io::Write;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use rjvm_runtime::thread::Event;
use rjvm_runtime::{JResult, NativeStack, Thread, Vm, args};

use crate::jni::describe_pending;
use crate::{addresses, thread_dump, tools};

const STACK_SIZE: usize = 1 << 20;
/// A program that ends sooner is spared the file through which `jps` would list it.
const ANNOUNCE_AFTER: Duration = Duration::from_millis(250);

/// How often each signal has come and not yet been dispatched.
static PENDING: [AtomicU32; 64] = [const { AtomicU32::new(0) }; 64];
static ARRIVAL: Event = Event::new();

/// The address of the signal handler.
pub fn handler() -> usize {
    addresses![note_signal][0]
}

/// Makes sure that the thread runs, and returns the handler that wakes it.
pub fn start(vm: &'static Vm) -> Option<usize> {
    static STARTED: OnceLock<bool> = OnceLock::new();
    let spawn = || std::thread::Builder::new().stack_size(STACK_SIZE).spawn(move || serve(vm)).is_ok();
    STARTED.get_or_init(spawn).then(handler)
}

extern "C" fn note_signal(signal: c_int) {
    if let Some(count) = PENDING.get(signal as usize) {
        count.fetch_add(1, Ordering::Release);
        ARRIVAL.signal();
    }
}

fn next_signal() -> c_int {
    let take = |count: &AtomicU32| {
        count.fetch_update(Ordering::Acquire, Ordering::Relaxed, |n| n.checked_sub(1)).is_ok()
    };
    loop {
        match PENDING.iter().position(take) {
            Some(signal) => return signal as c_int,
            None => ARRIVAL.wait(None),
        }
    }
}

fn serve(vm: &'static Vm) {
    ARRIVAL.wait(Some(ANNOUNCE_AFTER));
    if let Some(tools) = tools::installed() {
        tools.announce(vm);
    }
    let mut signal = next_signal();
    let Some(thread) = Thread::attach(vm, NativeStack::of_current_thread(), true) else {
        // Without memory for a stack no hook can run, but the signal should still end the process.
        std::process::exit(128 + signal);
    };
    let name = "Signal Dispatcher";
    thread.set_os_name(name);
    let mut outcome = thread.create_thread_object(thread.system_thread_group(), Some(name));
    loop {
        if outcome.and_then(|()| thread.scope(|| dispatch(thread, signal))).is_err() {
            thread.scope(|| describe_pending(thread));
        }
        (signal, outcome) = (thread.in_native(next_signal), Ok(()));
    }
}

fn dispatch(thread: &Thread, signal: c_int) -> JResult<()> {
    if signal == libc::SIGQUIT {
        if !tools::installed().is_some_and(|tools| tools.accept_attachment(thread)) {
            let dump = thread_dump(thread, false);
            // There is nobody to tell if standard output is closed.
            _ = thread.in_native(|| std::io::stdout().write_all(dump.as_bytes()));
        }
        return Ok(());
    }
    thread
        .call_static(thread.boot_class("jdk/internal/misc/Signal")?, "dispatch", "(I)V", args![signal])
        .map(drop)
}
