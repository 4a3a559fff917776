//! The launcher's command line: what to run, and which options go to the VM.

mod arguments;
mod launcher;
mod wildcard;

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

pub(crate) use arguments::read_options;
pub(crate) use launcher::{Launcher, Mode};
pub use wildcard::expand_wildcards;

use crate::{Change, words};

/// Where a text that the user asked for goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stream {
    Output,
    Error,
}

/// The program to run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Main {
    Class(OsString),
    Jar(OsString),
    /// `module` or `module/class`.
    Module(OsString),
    /// A source file, which is the first of the program's arguments.
    Source,
}

impl Main {
    /// The class, jar or module that the JDK is asked to load.
    pub fn name(&self, feature: u32) -> &OsStr {
        match self {
            Main::Class(name) | Main::Jar(name) | Main::Module(name) => name,
            Main::Source if Change::SourceLauncher.is_in(feature) => {
                "jdk.compiler/com.sun.tools.javac.launcher.SourceLauncher".as_ref()
            }
            Main::Source => "jdk.compiler/com.sun.tools.javac.launcher.Main".as_ref(),
        }
    }
}

/// What the command line asks for.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Command {
    Run(Main),
    /// No program was named, which is an error unless there is a [`Query`].
    #[default]
    Nothing,
    Version(Stream),
    FullVersion(Stream),
    /// A help text, which needs no JDK.
    Print(Stream, String),
    MakeJavaHome(PathBuf),
    CacheInfo,
    CacheClear,
    /// Send the program's arguments, as a diagnostic command, to the process with this id.
    Attach(OsString),
}

/// Questions about modules and classes, which are answered instead of running the program.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Query {
    pub list_modules: bool,
    pub describe_module: Option<OsString>,
    pub validate_modules: bool,
    /// The class whose instances are to be described.
    pub layout: Option<OsString>,
}

/// A parsed command line; see [`CommandLine::parse`].
#[derive(Clone, Debug, Default)]
pub struct CommandLine {
    pub command: Command,
    pub program_arguments: Vec<OsString>,
    pub java_home: Option<PathBuf>,
    pub show_version: Option<Stream>,
    /// The whole `-XshowSettings` option, as the JDK wants it.
    pub show_settings: Option<OsString>,
    pub query: Query,
    pub dry_run: bool,
    /// A heap dump to analyse, in place of running a program.
    pub inspect: Option<PathBuf>,
    vm_options: Vec<OsString>,
}

impl CommandLine {
    /// The file that `--report` names, for where no VM is made to read that option.
    pub fn report(&self) -> Option<&Path> {
        let path =
            self.vm_options.iter().rev().find_map(|option| option.as_bytes().strip_prefix(b"--report="))?;
        Some(Path::new(OsStr::from_bytes(path)))
    }

    /// The arguments for [`Options::parse`](crate::Options::parse) on a JDK of this release.
    pub fn vm_options(&self, feature: u32) -> Vec<OsString> {
        let mut options = self.vm_options.clone();
        if let Command::Run(main) = &self.command {
            let mut command = [b"-Dsun.java.command=", main.name(feature).as_bytes()].concat();
            for argument in &self.program_arguments {
                command.push(b' ');
                command.extend(argument.as_bytes());
            }
            if *main == Main::Source && Change::SourceLauncher.is_in(feature) {
                options.push("-Dsun.java.launcher.mode=source".into());
            }
            options.push(words::os(command));
        }
        options.push("-Dsun.java.launcher=SUN_STANDARD".into());
        options
    }
}
