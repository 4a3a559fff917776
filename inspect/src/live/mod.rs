//! The tools that look at this process's own VM.

mod dump;
mod dump_file;
mod objects;

use std::io;
use std::path::Path;

use dump_file::DumpRequest;
use rjvm_natives::tools::{self, CommandInfo, Tools};
use rjvm_runtime::memory::Exhausted;
use rjvm_runtime::{Class, Loader, Obj, Thread, Vm, Watcher};

/// Connects the tools to the VM. It makes no system call, unless an option asks for a tool.
pub fn install(vm: &'static Vm) {
    tools::install(&Inspector);
    vm.set_watcher(&Inspector);
}

struct Inspector;

impl Watcher for Inspector {
    fn exhausted(&self, thread: &Thread, kind: Exhausted, is_first: bool) {
        if is_first {
            dump_file::dump_if_wanted(thread, kind.message());
        }
    }

    fn memory_error_made(&self, _: &Thread) {}

    fn uncaught(&self, _: &Thread, _: Obj) {}

    fn allocating(&self, _: &Thread, _: &Class, _: usize) {}

    fn loader_asked(&self, _: &Thread, _: &Loader, _: &[u8]) {}

    fn class_found(&self, _: &Thread, _: &Class, _: bool) {}
}

impl Tools for Inspector {
    fn dump_heap(&self, thread: &Thread, path: &Path, live: bool) -> io::Result<()> {
        DumpRequest::new(path, live).write(thread).map(drop)
    }

    fn commands(&self) -> Vec<CommandInfo> {
        Vec::new()
    }

    fn execute(&self, _: &Thread, _: &str) -> Result<String, String> {
        Err("Unknown diagnostic command".into())
    }

    fn announce(&self, _: &'static Vm) {}

    fn accept_attachment(&self, _: &Thread) -> bool {
        false
    }
}
