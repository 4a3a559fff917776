//! The seam at which the diagnostic tools, which build on this crate, plug in.

use std::io;
use std::path::Path;
use std::sync::OnceLock;

use rjvm_runtime::exception::names;
use rjvm_runtime::{JResult, Thread, Vm};

/// A command of `jcmd`.
#[derive(Clone, Copy)]
pub struct CommandInfo {
    pub name: &'static str,
    pub description: &'static str,
    /// Empty if it takes none.
    pub arguments: &'static str,
}

pub trait Tools: Sync {
    /// Writes an HPROF file, of the reachable objects only if `live`.
    fn dump_heap(&self, thread: &Thread, path: &Path, live: bool) -> io::Result<()>;

    fn commands(&self) -> Vec<CommandInfo>;

    /// Runs a command line of `jcmd`, and returns its output or what is wrong with it.
    fn execute(&self, thread: &Thread, line: &str) -> Result<String, String>;

    /// The program has run for long enough that tools should be able to list it.
    fn announce(&self, vm: &'static Vm);

    /// SIGQUIT has come. Returns true if that was a tool asking to attach.
    fn accept_attachment(&self, thread: &Thread) -> bool;
}

/// The system's message for an error, without Rust's note of its number.
pub fn system_message(error: &io::Error) -> String {
    error.to_string().split(" (os error").next().unwrap_or_default().to_owned()
}

static TOOLS: OnceLock<&'static dyn Tools> = OnceLock::new();

/// Only the first call in a process has an effect.
pub fn install(tools: &'static dyn Tools) {
    TOOLS.get_or_init(|| tools);
}

pub(crate) fn installed() -> Option<&'static dyn Tools> {
    TOOLS.get().copied()
}

pub(crate) fn require(thread: &Thread) -> JResult<&'static dyn Tools> {
    installed().ok_or_else(|| {
        thread.throw_new(names::UNSUPPORTED_OPERATION_EXCEPTION, "this VM has no diagnostic tools")
    })
}
