//! Options, in the JDK's two layers.
//!
//! [`CommandLine`] is the launcher's: it decides what to run, and leaves a list of VM options.
//! [`Options`] is the VM's: it is parsed from that list, which an embedding program supplies itself.
//! Two tables, of named options and of `-XX` [`Flags`], drive the parsers and make the [`help`].

mod assertions;
mod command_line;
mod error;
mod flags;
pub mod help;
mod host;
mod log;
mod options;
mod release;
mod table;
mod vm;
mod words;

pub use assertions::{Assertions, Directive};
pub use command_line::{Command, CommandLine, Main, Query, Stream, expand_wildcards};
pub use error::OptionError;
pub use flags::{Flag, Flags, Origin};
pub use host::{Host, Process};
pub use log::{Level, Log, LogConfig};
pub use options::{Inspection, Options, Verify};
pub use release::Change;
