//! The tools that look at this process's own VM.

pub mod commands;
mod delegation;
mod dump;
mod dump_file;
mod exhaustion;
mod history;
pub mod layout;
mod listings;
#[allow(unsafe_code)]
mod objects;
mod recording;
mod resident;
mod sampling;
mod snapshot;

use std::io;
use std::path::Path;

use dump_file::DumpRequest;
use exhaustion::Shortage;
use rjvm_natives::tools::{self, CommandInfo, Tools};
use rjvm_runtime::memory::Exhausted;
use rjvm_runtime::{Class, Loader, Obj, Thread, Vm, Watcher};

use crate::attach;

/// Connects the tools to the VM. It makes no system call, unless an option asks for a tool.
pub fn install(vm: &'static Vm) {
    tools::install(&Inspector);
    vm.set_watcher(&Inspector);
    if vm.options.inspection.report.is_some() {
        recording::begin(vm);
    }
    attach::remove_files_at_exit(vm);
}

struct Inspector;

/// The process may not get as far as its exit, so the first shortage writes the report at once.
fn ran_out(thread: &Thread, shortage: Option<Shortage>) {
    if shortage.is_some_and(|shortage| exhaustion::record(thread, shortage)) {
        recording::write_requested_report(thread);
    }
}

impl Watcher for Inspector {
    fn exhausted(&self, thread: &Thread, kind: Exhausted, is_first: bool) {
        if is_first {
            dump_file::dump_if_wanted(thread, kind.message());
        }
        ran_out(thread, Shortage::of_message(kind.message()));
    }

    fn memory_error_made(&self, thread: &Thread) {
        ran_out(thread, Shortage::of_maker(thread));
    }

    fn uncaught(&self, thread: &Thread, exception: Obj) {
        thread.scope(|| exhaustion::explain(thread, exception));
    }

    fn allocating(&self, thread: &Thread, class: &Class, bytes: usize) {
        exhaustion::note_request(class, bytes);
        recording::sample(thread, class, bytes);
    }

    fn loader_asked(&self, thread: &Thread, loader: &Loader, name: &[u8]) {
        if thread.vm().options.inspection.loaders {
            delegation::asked(thread, loader, name);
        }
    }

    fn class_found(&self, thread: &Thread, class: &Class, is_new: bool) {
        if thread.vm().options.inspection.loaders {
            delegation::found(thread, class, is_new);
        }
    }
}

impl Tools for Inspector {
    fn dump_heap(&self, thread: &Thread, path: &Path, live: bool) -> io::Result<()> {
        DumpRequest::new(path, live).write(thread).map(drop)
    }

    fn commands(&self) -> Vec<CommandInfo> {
        commands::all()
    }

    fn execute(&self, thread: &Thread, line: &str) -> Result<String, String> {
        commands::execute_line(thread, line)
    }

    fn announce(&self, vm: &'static Vm) {
        attach::announce(vm);
    }

    fn accept_attachment(&self, thread: &Thread) -> bool {
        attach::accept_attachment(thread)
    }
}
