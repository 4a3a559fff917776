//! A short report when native code or the VM itself faults.

use std::ffi::{CStr, c_int, c_void};
use std::io::Write;
use std::ops::ControlFlow;

use rjvm_runtime::Thread;

use crate::addresses;

const FAULTS: [c_int; 4] = [libc::SIGSEGV, libc::SIGBUS, libc::SIGILL, libc::SIGFPE];
const MAX_FRAMES: usize = 100;
/// How long a report may take, should it run into a lock that the faulting code held.
const REPORT_SECONDS: u32 = 5;

/// Makes a fault or a panic print where it happened, with the Java stack, and abort. This takes over
/// the process's handlers, so it suits a launcher and not a program that embeds the VM.
pub fn report_crashes() {
    // SAFETY: zeros are a valid action, and the handler has the signature that `SA_SIGINFO` asks for.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        action.sa_sigaction = addresses![report_signal][0];
        // A second fault, such as one while the report is written, ends the process.
        action.sa_flags = libc::SA_SIGINFO | libc::SA_RESETHAND;
        FAULTS.iter().for_each(|&signal| _ = libc::sigaction(signal, &action, std::ptr::null_mut()));
    }
    std::panic::set_hook(Box::new(|panic| {
        let (place, trace) =
            (panic.location().map(ToString::to_string), std::backtrace::Backtrace::capture());
        let what = panic.payload_as_str().unwrap_or_default();
        _ = writeln!(std::io::stderr(), "rjvm: internal error at {}: {what}", place.unwrap_or_default());
        if trace.status() == std::backtrace::BacktraceStatus::Captured {
            _ = writeln!(std::io::stderr(), "{trace}");
        }
        abort_with_java_stack()
    }));
}

/// Nothing here is safe in a signal handler, but the process is lost in any case.
extern "C" fn report_signal(signal: c_int, info: &libc::siginfo_t, context: &libc::ucontext_t) {
    // SAFETY: an alarm has no preconditions, and each of these signals has an address.
    let address = unsafe {
        libc::alarm(REPORT_SECONDS);
        info.si_addr()
    };
    let (name, pc) = (super::name(signal), context.uc_mcontext.gregs[libc::REG_RIP as usize] as usize);
    let mut out = std::io::stderr();
    _ = writeln!(out, "rjvm: fatal signal SIG{name} at address {address:p}, in {}", describe(pc));
    if (signal, info.si_code) == (libc::SIGBUS, libc::BUS_ADRERR) {
        _ = writeln!(out, "A mapped file has been cut short, or its disk is full.");
    }
    abort_with_java_stack()
}

/// Ends the process, after the calling thread's Java frames.
fn abort_with_java_stack() -> ! {
    // SAFETY: an alarm has no preconditions.
    unsafe { libc::alarm(REPORT_SECONDS) };
    let mut out = std::io::stderr();
    if let Some(thread) = Thread::attached() {
        _ = writeln!(out, "Java frames of thread \"{}\":", thread.name().escape_debug());
        let mut count = 0;
        thread.walk_frames(|frame| {
            _ = writeln!(out, "\tat {frame}");
            count += 1;
            if count < MAX_FRAMES { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        });
    }
    std::process::abort();
}

/// The function and the file that hold the code at `pc`, as far as they are known.
fn describe(pc: usize) -> String {
    // SAFETY: zeros are a valid `Dl_info`, and `dladdr` fills it with null or C strings.
    unsafe {
        let mut found: libc::Dl_info = std::mem::zeroed();
        if libc::dladdr(pc as *const c_void, &mut found) == 0 {
            return format!("generated code at {pc:#x}");
        }
        let text =
            |name: *const libc::c_char| name.as_ref().map(|name| CStr::from_ptr(name).to_string_lossy());
        let (function, file) =
            (text(found.dli_sname).unwrap_or("a function".into()), text(found.dli_fname).unwrap_or_default());
        format!("{function} ({file}+{:#x})", pc - found.dli_fbase as usize)
    }
}
