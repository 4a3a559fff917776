//! The parsers' view of the process.

use std::ffi::OsString;
use std::io::Write;

/// Where the parsers read variables and send remarks.
pub trait Host {
    fn variable(&self, name: &str) -> Option<OsString>;
    /// Reports something that does not stop the VM, as one line without its end.
    fn remark(&mut self, line: &[u8]);
}

/// The real environment and standard error.
#[derive(Clone, Copy, Debug)]
pub struct Process;

impl Host for Process {
    fn variable(&self, name: &str) -> Option<OsString> {
        std::env::var_os(name)
    }

    fn remark(&mut self, line: &[u8]) {
        let _ = std::io::stderr().write_all(&[line, b"\n"].concat());
    }
}
