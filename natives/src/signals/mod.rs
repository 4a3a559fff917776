//! Signal handlers: here those that Java code asks for, through `jdk.internal.misc.Signal`.

mod crash;
mod dispatcher;
mod mapped_files;

use std::ffi::c_int;
use std::sync::Once;
use std::sync::atomic::{AtomicU64, Ordering};

use libc::{SIG_DFL, SIG_IGN};
use rjvm_runtime::{Method, Thread, Vm};

pub use crash::{expect_foreign_code, report_crashes};
pub use mapped_files::catch_mapping_faults;

use crate::addresses;

/// Stands for the VM's own handler, beside `SIG_DFL` and `SIG_IGN`.
pub const JAVA_HANDLER: usize = 2;

/// The names of the signals from 1 on.
const NAMES: &str = "HUP INT QUIT ILL TRAP ABRT BUS FPE KILL USR1 SEGV USR2 PIPE ALRM TERM STKFLT CHLD CONT STOP \
                     TSTP TTIN TTOU URG XCPU XFSZ VTALRM PROF WINCH IO PWR SYS";
const SHUTDOWN_SIGNALS: [c_int; 3] = [libc::SIGHUP, libc::SIGINT, libc::SIGTERM];
const RESERVED_SIGNALS: [c_int; 4] = [libc::SIGQUIT, libc::SIGILL, libc::SIGFPE, libc::SIGSEGV];

/// A bit for each signal for which Java has asked for [`JAVA_HANDLER`], whether or not it got it.
static REQUESTED: AtomicU64 = AtomicU64::new(0);

pub fn number(name: &[u8]) -> Option<c_int> {
    let name = match name {
        b"IOT" => b"ABRT",
        b"CLD" => b"CHLD",
        b"POLL" => &b"IO"[..],
        _ => name,
    };
    NAMES.split(' ').zip(1..).find(|(known, _)| known.as_bytes() == name).map(|(_, number)| number)
}

fn name(signal: c_int) -> &'static str {
    NAMES.split(' ').nth(signal as usize - 1).unwrap_or_default()
}

pub fn requested() -> impl Iterator<Item = c_int> {
    (1..64).filter(|signal| REQUESTED.load(Ordering::Relaxed) >> signal & 1 != 0)
}

/// Turns a broken pipe and a file that is too large into errors of the write, and so into exceptions.
pub fn install_defaults(vm: &Vm) {
    // Unlike `SIG_IGN`, a handler is not inherited by the programs that Java starts.
    extern "C" fn do_nothing(_: c_int) {}
    for signal in [libc::SIGPIPE, libc::SIGXFSZ] {
        let old = exchange_handler(signal, None);
        if old == Some(SIG_DFL) || old == Some(SIG_IGN) && !vm.options.flags.reduce_signal_usage {
            exchange_handler(signal, Some(addresses![do_nothing][0]));
        }
    }
}

/// Calls the JNI function at `address`, which resets `SIGCHLD`, and gives a host its handler back.
///
/// # Safety
/// As for any `NativeFunction`.
pub unsafe fn call_keeping_child_handler(
    thread: &Thread,
    method: &'static Method,
    address: usize,
    slots: *mut u64,
) -> u64 {
    let plain = crate::jni::native_method::binding(method, address);
    let old = exchange_action(libc::SIGCHLD, None);
    // SAFETY: the caller's promise.
    let result = unsafe { (plain.function)(thread, method, plain.data, slots) };
    // With either of these, the system would reap children before Java could wait for them.
    let reaps = |old: &libc::sigaction| {
        matches!(old.sa_sigaction, SIG_DFL | SIG_IGN) || old.sa_flags & libc::SA_NOCLDWAIT != 0
    };
    exchange_action(libc::SIGCHLD, old.filter(|old| !reaps(old)).as_ref());
    result
}

/// Installs a handler and returns the old one; none if the signal is not Java's to handle.
pub fn register(vm: &'static Vm, signal: c_int, handler: usize) -> Option<usize> {
    if !(1..64).contains(&signal) || RESERVED_SIGNALS.contains(&signal) {
        return None;
    }
    if handler == JAVA_HANDLER {
        REQUESTED.fetch_or(1 << signal, Ordering::Relaxed);
    }
    if SHUTDOWN_SIGNALS.contains(&signal) {
        if vm.options.flags.reduce_signal_usage {
            return None;
        }
        // The boot asks for these as soon as Java code can handle a signal, and so print a thread dump.
        static THREAD_DUMPS: Once = Once::new();
        THREAD_DUMPS.call_once(|| _ = exchange_handler(libc::SIGQUIT, dispatcher::start(vm)));
        // `nohup` and shells ignore these on purpose.
        if exchange_handler(signal, None) == Some(SIG_IGN) {
            return Some(SIG_IGN);
        }
    }
    let new = if handler == JAVA_HANDLER { dispatcher::start(vm)? } else { handler };
    exchange_handler(signal, Some(new))
        .map(|old| if old == dispatcher::handler() { JAVA_HANDLER } else { old })
}

/// False if the signal would not reach Java.
pub fn raise(vm: &Vm, signal: c_int) -> bool {
    let reduced = vm.options.flags.reduce_signal_usage;
    let withheld =
        SHUTDOWN_SIGNALS.contains(&signal) && (reduced || exchange_handler(signal, None) == Some(SIG_IGN));
    // SAFETY: it has no preconditions.
    !withheld && unsafe { libc::raise(signal) } == 0
}

/// Returns a signal's handler, and replaces it if a new one is given.
fn exchange_handler(signal: c_int, new: Option<usize>) -> Option<usize> {
    let new = new.map(|handler| action(handler, libc::SA_RESTART));
    exchange_action(signal, new.as_ref()).map(|old| old.sa_sigaction)
}

fn exchange_action(signal: c_int, new: Option<&libc::sigaction>) -> Option<libc::sigaction> {
    let (new, mut old) = (new.map_or(std::ptr::null(), std::ptr::from_ref), action(SIG_DFL, 0));
    // SAFETY: a handler is ours, or one that was installed before.
    (unsafe { libc::sigaction(signal, new, &mut old) } == 0).then_some(old)
}

fn action(handler: usize, flags: c_int) -> libc::sigaction {
    // SAFETY: zeros are a valid action.
    libc::sigaction { sa_sigaction: handler, sa_flags: flags, ..unsafe { std::mem::zeroed() } }
}

type InformedHandler = extern "C" fn(c_int, &libc::siginfo_t, &mut libc::ucontext_t);

/// For a fault. The handler runs on the thread's signal stack, if it has one.
fn informed_action(handler: InformedHandler) -> libc::sigaction {
    action(handler as usize, libc::SA_SIGINFO | libc::SA_ONSTACK)
}
