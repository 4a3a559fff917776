//! The parser of the launcher's command line.

use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};

use super::arguments::Arguments;
use super::{Command, CommandLine, Main, Stream, expand_wildcards};
use crate::error::{OptionError, Result};
use crate::table::{self, Action, Match, Syntax};
use crate::words::{self, text};
use crate::{Host, help};

const VARIABLE: &str = "JDK_JAVA_OPTIONS";

/// What an option has said that the first other argument is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Jar,
    Source,
}

pub struct Launcher {
    pub line: CommandLine,
    pub arguments: Arguments,
    /// The option being applied.
    pub current: Vec<u8>,
    mode: Option<Mode>,
    has_class_path: bool,
}

impl CommandLine {
    /// Parses `JDK_JAVA_OPTIONS` and then `arguments`, which exclude the executable's name.
    pub fn parse(arguments: impl IntoIterator<Item = OsString>, host: &mut dyn Host) -> Result<CommandLine> {
        let mut launcher = Launcher {
            line: CommandLine::default(),
            arguments: Arguments::default(),
            current: Vec::new(),
            mode: None,
            has_class_path: false,
        };
        if let Some(path) = host.variable("CLASSPATH") {
            launcher.class_path(path.as_bytes());
        }
        if let Some(value) = host.variable(VARIABLE) {
            host.remark(&[b"NOTE: Picked up ", VARIABLE.as_bytes(), b": ", value.as_bytes()].concat());
            launcher.apply_variable(value.as_bytes())?;
        }
        launcher.arguments.extend(arguments.into_iter().map(OsString::into_vec));
        launcher.apply_until_command()?;
        if launcher.mode == Some(Mode::Jar) && launcher.line.command == Command::Nothing {
            return Err(OptionError::Launcher("-jar requires jar file specification".into()));
        }
        launcher.line.program_arguments.extend(launcher.arguments.rest().map(words::os));
        Ok(launcher.line)
    }
}

impl Launcher {
    /// The variable may hold options only: nothing that chooses the program or ends the launcher.
    fn apply_variable(&mut self, value: &[u8]) -> Result {
        let refuse = |what: &str| OptionError::Launcher(format!("{what} in environment variable {VARIABLE}"));
        self.arguments.extend(words::split_quoted(value).ok_or_else(|| refuse("Unmatched quote"))?);
        while let Some(argument) = self.arguments.next()? {
            if !argument.starts_with(b"-") {
                return Err(refuse("Cannot specify main class"));
            }
            self.apply(&argument)?;
            if self.line.command != Command::Nothing || self.mode == Some(Mode::Jar) || self.line.dry_run {
                return Err(refuse(&format!("Option {} is not allowed", text(&argument))));
            }
        }
        Ok(())
    }

    fn apply_until_command(&mut self) -> Result {
        while self.line.command == Command::Nothing {
            match self.arguments.next()? {
                Some(option) if option.starts_with(b"-") => self.apply(&option)?,
                Some(program) => self.program(words::os(program)),
                None => break,
            }
        }
        Ok(())
    }

    fn apply(&mut self, option: &[u8]) -> Result {
        option.clone_into(&mut self.current);
        if option == b"-Xlog:help" {
            self.finish_with(Command::Print(Stream::Output, help::logging()));
            return Ok(());
        }
        // The VM judges what the launcher does not know.
        let Some(Match { spec, value }) = table::find(option) else {
            self.pass_to_vm(option);
            return Ok(());
        };
        let next = if value.is_none() { self.arguments.next()? } else { None };
        let given = value.or(next.as_deref());
        if let Syntax::Separate(missing) = spec.syntax {
            // Only a class path may be empty.
            let is_class_path = spec.names.starts_with("-cp ");
            let usable = |value: &[u8]| {
                (is_class_path || !value.is_empty()) && !(next.is_some() && value.starts_with(b"-"))
            };
            if !given.is_some_and(usable) {
                return Err(OptionError::Launcher(format!("{} requires {missing}", text(option))));
            }
        }
        match (spec.action, &next) {
            (Action::Launcher(action), _) => return action(self, given.unwrap_or_default()),
            (Action::Vm(_), None) => self.pass_to_vm(option),
            (Action::Vm(_), Some(value)) => {
                let long_name = spec.names.rsplit(' ').next().unwrap_or_default();
                self.pass_to_vm(&[long_name.as_bytes(), b"=", value].concat());
            }
        }
        Ok(())
    }

    fn program(&mut self, name: OsString) {
        if self.mode.is_none() && !self.has_class_path {
            self.class_path(b".");
        }
        let is_source = || name.as_bytes().ends_with(b".java") && std::path::Path::new(&name).exists();
        let main = match self.mode {
            Some(Mode::Jar) => {
                self.pass_to_vm(&[b"-Djava.class.path=", name.as_bytes()].concat());
                Main::Jar(name)
            }
            None if !is_source() => Main::Class(name),
            _ => {
                self.pass_to_vm(b"--add-modules=ALL-DEFAULT");
                self.line.program_arguments.push(name);
                Main::Source
            }
        };
        self.finish_with(Command::Run(main));
    }

    pub fn pass_to_vm(&mut self, option: &[u8]) {
        self.line.vm_options.push(words::os(option));
    }

    /// Ends the options: any further arguments are the program's.
    pub fn finish_with(&mut self, command: Command) {
        self.line.command = command;
    }

    pub fn class_path(&mut self, path: &[u8]) {
        self.has_class_path = true;
        self.pass_to_vm(&[b"-Djava.class.path=", &*expand_wildcards(path)].concat());
    }

    pub fn select(&mut self, mode: Mode) -> Result {
        self.refuse_with_source()?;
        self.mode = Some(mode);
        Ok(())
    }

    pub fn source_version(&mut self, version: &[u8]) {
        self.mode = Some(Mode::Source);
        self.pass_to_vm(&[b"-Djdk.internal.javac.source=", version].concat());
    }

    pub fn main_module(&mut self, name: &[u8]) -> Result {
        self.refuse_with_source()?;
        let module = words::split_once(name, b'/').map_or(name, |(module, _)| module);
        self.pass_to_vm(&[b"-Djdk.module.main=", module].concat());
        self.finish_with(Command::Run(Main::Module(words::os(name))));
        Ok(())
    }

    pub fn generate(&mut self, kind: &[u8]) -> Result {
        let unknown = || OptionError::Launcher("--generate requires man, bash, zsh or fish".into());
        self.finish_with(Command::Print(Stream::Output, help::generate(&text(kind)).ok_or_else(unknown)?));
        Ok(())
    }

    pub fn validate_modules(&mut self) {
        self.pass_to_vm(b"-Djdk.module.validation=true");
        self.line.query.validate_modules = true;
    }

    fn refuse_with_source(&self) -> Result {
        if self.mode == Some(Mode::Source) {
            return Err(OptionError::Launcher(format!(
                "Option {} is not allowed with --source",
                text(&self.current)
            )));
        }
        Ok(())
    }
}
