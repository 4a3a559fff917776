//! The parser of VM options.

mod consistency;
mod flag;
mod properties;

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;

use crate::error::{OptionError, Result};
use crate::table::{self, Action, Match, Section};
use crate::words::{self, text};
use crate::{Host, Level, Options, Verify};

/// The launcher's own settings, which a program is not shown among its VM's arguments.
const UNLISTED: [&str; 3] = ["-Djava.class.path", "-Dsun.java.command", "-Dsun.java.launcher"];

pub struct Parser<'a> {
    pub options: Options,
    feature: u32,
    host: &'a mut dyn Host,
    /// The option being applied, for messages.
    argument: Vec<u8>,
    gc_log_file: Option<String>,
    in_options_file: bool,
    dropped_reserved_property: bool,
}

impl Options {
    /// Parses `JAVA_TOOL_OPTIONS`, then `arguments`, then `_JAVA_OPTIONS`; the last setting wins.
    /// `feature` is the JDK's release, since the set of options differs a little between them.
    pub fn parse(arguments: &[OsString], feature: u32, host: &mut dyn Host) -> Result<Options> {
        let first = variable_options("JAVA_TOOL_OPTIONS", host)?;
        let last = variable_options("_JAVA_OPTIONS", host)?;
        let given = arguments.iter().map(|argument| argument.as_bytes());
        let all = first.iter().map(Vec::as_slice).chain(given).chain(last.iter().map(Vec::as_slice));

        let mut options = Options::default();
        options.set_property("java.class.path", host.variable("CLASSPATH").unwrap_or_default());
        // This flag also covers the options before it.
        options.flags.ignore_unrecognized_vm_options =
            all.clone().any(|argument| argument == b"-XX:+IgnoreUnrecognizedVMOptions");
        let mut parser = Parser {
            options,
            feature,
            host,
            argument: Vec::new(),
            gc_log_file: None,
            in_options_file: false,
            dropped_reserved_property: false,
        };
        for argument in all {
            parser.apply(argument)?;
        }
        parser.finish()
    }
}

fn variable_options(name: &str, host: &mut dyn Host) -> Result<Vec<Vec<u8>>> {
    let Some(value) = host.variable(name) else { return Ok(Vec::new()) };
    host.remark(&[b"Picked up ", name.as_bytes(), b": ", value.as_bytes()].concat());
    words::split_quoted(value.as_bytes())
        .ok_or_else(|| OptionError::Invalid(format!("Unmatched quote in {name}")))
}

impl Parser<'_> {
    fn apply(&mut self, argument: &[u8]) -> Result {
        argument.clone_into(&mut self.argument);
        let found = table::find(argument).filter(|found| found.spec.jdks.contains(&self.feature));
        let own = found.as_ref().is_some_and(|found| found.spec.section == Section::Own);
        if !own && !UNLISTED.iter().any(|prefix| argument.starts_with(prefix.as_bytes())) {
            self.options.vm_arguments.push(words::os(argument));
        }
        match found {
            Some(Match { spec: table::Spec { action: Action::Vm(action), .. }, value: Some(value) }) => {
                action(self, value)
            }
            _ if self.options.flags.ignore_unrecognized_vm_options => Ok(()),
            _ => Err(OptionError::Invalid(format!("Unrecognized option: {}", self.current()))),
        }
    }

    pub fn current(&self) -> String {
        text(&self.argument).into_owned()
    }

    /// Build tools filter these lines by HotSpot's prefix.
    pub fn warn(&mut self, message: &str) {
        if self.options.flags.print_warnings {
            self.host.remark(format!("OpenJDK 64-Bit Server VM warning: {message}").as_bytes());
        }
    }

    pub fn refuse(&self, feature: &str) -> Result {
        Err(OptionError::Invalid(format!("rjvm does not support {feature}: {}", self.current())))
    }

    pub fn heap_size(&mut self, value: &[u8], flags: &[&str], what: &str) -> Result {
        // Only -Xms takes 0, which leaves the choice to the VM.
        let size = words::size(value).filter(|&size| size > 0 || flags.contains(&"MinHeapSize"));
        let size = size.ok_or_else(|| OptionError::Invalid(format!("Invalid {what}: {}", self.current())))?;
        flags.iter().try_for_each(|flag| self.flag(format!("{flag}={size}").as_bytes()))
    }

    /// `bound` is `Min` or `Max`.
    pub fn free_fraction(&mut self, bound: &str, value: &[u8]) -> Result {
        let fraction = text(value).parse::<f64>().ok().filter(|fraction| (0.0..=1.0).contains(fraction));
        let bad = || format!("Bad {} heap free percentage size: {}", bound.to_lowercase(), self.current());
        let percent = (fraction.ok_or_else(|| OptionError::Invalid(bad()))? * 100.0) as u32;
        self.flag(format!("{bound}HeapFreeRatio={percent}").as_bytes())
    }

    pub fn stack_size(&mut self, value: &[u8]) -> Result {
        let invalid =
            |more| OptionError::Invalid(format!("Invalid thread stack size: {}{more}", self.current()));
        match words::size(value).ok_or_else(|| invalid(""))? {
            size @ ..=0x4000_0000 => self.flag(format!("ThreadStackSize={}", size.div_ceil(1024)).as_bytes()),
            _ => Err(invalid("\nThe specified size exceeds the maximum representable size.")),
        }
    }

    pub fn verbose(&mut self, subject: &[u8]) {
        let log = &mut self.options.log;
        match subject {
            b"" | b"class" => {
                ["class,load", "class,unload"].into_iter().for_each(|t| log.select_on_stdout(t, Level::Info))
            }
            b"module" => ["module,load", "module,unload"]
                .into_iter()
                .for_each(|t| log.select_on_stdout(t, Level::Info)),
            b"gc" => log.select_on_stdout("gc", Level::Info),
            b"jni" => log.select_on_stdout("jni,resolve", Level::Debug),
            _ => {}
        }
    }

    pub fn gc_log_file(&mut self, file: &[u8]) {
        let file = text(file).into_owned();
        self.options
            .log
            .warn_at_start("gc", format!("-Xloggc is deprecated. Will use -Xlog:gc:{file} instead."));
        self.gc_log_file = Some(file);
    }

    pub fn verify(&mut self, which: &[u8]) -> Result {
        self.options.verify = match which {
            b"" | b"all" => Verify::All,
            b"remote" => Verify::Remote,
            b"none" => {
                self.warn(
                    "Options -Xverify:none and -noverify were deprecated in JDK 13 \
                     and will likely be removed in a future release.",
                );
                Verify::None
            }
            _ => {
                return Err(OptionError::Invalid(format!(
                    "Unrecognized verification option: {}",
                    self.current()
                )));
            }
        };
        Ok(())
    }

    pub fn finalization(&mut self, value: &[u8]) -> Result {
        if !matches!(value, b"enabled" | b"disabled") {
            let message =
                format!("Invalid finalization value '{}', must be 'disabled' or 'enabled'.", text(value));
            return Err(OptionError::Invalid(message));
        }
        self.options.finalization = value == b"enabled";
        Ok(())
    }

    pub fn options_file(&mut self, name: &[u8]) -> Result {
        let invalid = |message: &str| OptionError::Invalid(message.replace("{}", &text(name)));
        if self.in_options_file {
            return Err(invalid("A VM options file may not refer to a VM options file: '{}'"));
        }
        let contents = crate::command_line::read_options(&words::path(name))
            .map_err(|_| invalid("Could not open options file '{}'"))?;
        let arguments = words::split_quoted(&contents).ok_or_else(|| invalid("Unmatched quote in {}"))?;
        // The file's options stand in its place.
        self.options.vm_arguments.pop();
        self.in_options_file = true;
        arguments.iter().try_for_each(|argument| self.apply(argument))?;
        self.in_options_file = false;
        Ok(())
    }
}
