//! The handler of `SIGBUS`, which turns a fault in a mapped file into `InternalError`.

use std::ffi::c_int;
use std::sync::OnceLock;

use libc::{SIG_DFL, SIG_IGN, SIGBUS, siginfo_t, ucontext_t};
use rjvm_runtime::Thread;

use super::{InformedHandler, exchange_action, informed_action};

/// What gets every other `SIGBUS`: the crash report, or what a host had installed.
static FALLBACK: OnceLock<libc::sigaction> = OnceLock::new();

/// Installs the handler, once. Without a `fallback`, that is the handler which the process has now.
pub fn catch_mapping_faults(fallback: Option<libc::sigaction>) {
    if let Some(fallback) = fallback.or_else(|| exchange_action(SIGBUS, None))
        && FALLBACK.set(fallback).is_ok()
    {
        exchange_action(SIGBUS, Some(&informed_action(handle)));
    }
}

extern "C" fn handle(signal: c_int, info: &siginfo_t, context: &mut ucontext_t) {
    // SAFETY: with this code the signal is a fault of this thread, at an address that has nothing behind it.
    let survives = |thread: &'static Thread| unsafe { thread.survive_mapping_fault(info.si_addr() as usize) };
    if info.si_code == libc::BUS_ADRERR && Thread::attached().is_some_and(survives) {
        return;
    }
    let Some(fallback) = FALLBACK.get() else { return };
    // SAFETY: an action's flags say which signature its handler has.
    unsafe {
        match fallback.sa_sigaction {
            SIG_DFL | SIG_IGN => {
                exchange_action(signal, Some(fallback));
                libc::raise(signal);
            }
            handler if fallback.sa_flags & libc::SA_SIGINFO != 0 => {
                std::mem::transmute::<usize, InformedHandler>(handler)(signal, info, context)
            }
            handler => std::mem::transmute::<usize, extern "C" fn(c_int)>(handler)(signal),
        }
    }
}
