//! How the JDK's tools find and reach a running VM.
//!
//! `jps` lists the files in `/tmp/hsperfdata_<user>`. A tool that wants more makes a file `.attach_pid<pid>`
//! and sends SIGQUIT, upon which the VM starts to listen on the socket `/tmp/.java_pid<pid>`. A request is
//! five texts that end in zeros: the protocol's version, an operation and three arguments. The reply is a
//! line with a status, and then the output.

#![forbid(unsafe_code)]

mod client;
mod listener;
mod listing;

use std::path::{Path, PathBuf};
use std::sync::Mutex;

pub use client::send_command;
pub use listener::accept_attachment;
pub use listing::announce;
use rjvm_runtime::Vm;
use rjvm_runtime::thread::lock;

/// The tools look here, whatever `java.io.tmpdir` says.
const TMP: &str = "/tmp";
const PROTOCOL_VERSION: &str = "1";

fn socket_name(pid: u32) -> String {
    format!(".java_pid{pid}")
}

fn trigger_name(pid: u32) -> String {
    format!(".attach_pid{pid}")
}

/// The files to remove when the VM ends; none once it has.
static FILES: Mutex<Option<Vec<PathBuf>>> = Mutex::new(Some(Vec::new()));

/// Has `make` make a file that the VM's end removes, unless that end has come.
fn make_until_exit<T>(path: &Path, make: impl FnOnce() -> std::io::Result<T>) -> Option<T> {
    let mut files = lock(&FILES);
    files.as_mut()?.push(path.to_owned());
    make().ok()
}

pub fn remove_files_at_exit(vm: &Vm) {
    vm.at_exit(|_| lock(&FILES).take().into_iter().flatten().for_each(|path| _ = std::fs::remove_file(path)));
}
