//! A short report when native code or the VM itself faults.

use std::ffi::{CStr, c_int, c_void};
use std::io::Write;
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, Ordering};

use rjvm_runtime::{Thread, Vm};

use super::{catch_mapping_faults, exchange_action, informed_action};

const MAX_FRAMES: usize = 100;
/// How long a report may take, should it run into a lock that the faulting code held.
const REPORT_SECONDS: u32 = 5;
/// A fault this close to the stack pointer is taken for an overflow.
const STACK_REACH: usize = 64 << 10;

static REPORTS: AtomicBool = AtomicBool::new(false);

/// Makes a fault or a panic print where it happened, with the Java stack, and abort. This takes over
/// the process's handlers, so it suits a launcher and not a program that embeds the VM.
pub fn report_crashes() {
    REPORTS.store(true, Ordering::Relaxed);
    let report = informed_action(report_signal);
    for signal in [libc::SIGSEGV, libc::SIGILL, libc::SIGFPE] {
        exchange_action(signal, Some(&report));
    }
    catch_mapping_faults(Some(report));
    std::panic::set_hook(Box::new(|panic| {
        if rjvm_runtime::panics::is_recovering() {
            return;
        }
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

/// C code from outside the JDK is about to run, which may overflow its stack.
pub fn expect_foreign_code(vm: &Vm) {
    if REPORTS.load(Ordering::Relaxed) {
        vm.threads.want_signal_stacks();
    }
}

/// Nothing here is safe in a signal handler, but the process is lost in any case. The signal is blocked
/// meanwhile, so the same fault in the report ends the process.
extern "C" fn report_signal(signal: c_int, info: &libc::siginfo_t, context: &mut libc::ucontext_t) {
    // SAFETY: an alarm has no preconditions, and each of these signals has an address.
    let address = unsafe {
        libc::alarm(REPORT_SECONDS);
        info.si_addr()
    };
    let [pc, sp] =
        [libc::REG_RIP, libc::REG_RSP].map(|index| context.uc_mcontext.gregs[index as usize] as usize);
    let name = super::name(signal);
    let mut out = std::io::stderr();
    _ = writeln!(out, "rjvm: fatal signal SIG{name} at address {address:p}, in {}", describe(pc));
    if (signal, info.si_code) == (libc::SIGBUS, libc::BUS_ADRERR) {
        _ = writeln!(out, "A mapped file has been cut short, or its disk is full.");
    } else if signal == libc::SIGSEGV && sp.abs_diff(address as usize) < STACK_REACH {
        _ = writeln!(out, "The thread's stack has overflowed. -Xss sets its size.");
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
