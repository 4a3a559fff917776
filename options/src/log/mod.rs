//! Unified logging, as `-Xlog` configures it.
//!
//! A line has a level and a set of tags, written as in the output: `"gc,heap"`.

mod config;
mod decorators;
mod file;
mod system;

use std::fmt;
use std::io::{self, Write};
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Instant;

pub(crate) use config::TAGS;
pub use config::{Level, LogConfig};
use config::{OutputConfig, Target};
pub(crate) use decorators::DECORATORS;
use decorators::{Event, Widths};
use file::RotatingFile;

use crate::OptionError;

/// The VM's open log.
#[derive(Debug)]
pub struct Log {
    /// No output shows anything below this level.
    lowest: AtomicU8,
    start: Instant,
    outputs: Mutex<Vec<Output>>,
}

#[derive(Debug)]
struct Output {
    config: OutputConfig,
    file: Option<RotatingFile>,
    widths: Widths,
}

impl Log {
    /// Creates the log's files. Uptime counts from this call.
    pub fn open(config: &LogConfig) -> Result<Log, OptionError> {
        let mut outputs = config.outputs.iter().map(Output::open).collect::<Result<Vec<_>, _>>()?;
        let start = Instant::now();
        for output in &mut outputs {
            for (tags, message) in std::mem::take(&mut output.config.early_warnings) {
                output.write(&Event { tags, level: Level::Warning, uptime: start.elapsed() }, &message);
            }
        }
        Ok(Log { lowest: lowest_level(&outputs).into(), start, outputs: outputs.into() })
    }

    /// Whether any output shows such lines. One comparison when nothing was asked for.
    #[inline]
    pub fn enabled(&self, tags: &str, level: Level) -> bool {
        level as u8 >= self.lowest.load(Relaxed) && self.selected(tags, level)
    }

    #[cold]
    fn selected(&self, tags: &str, level: Level) -> bool {
        self.outputs().iter().any(|output| output.config.shows(tags, level))
    }

    /// Writes a message, of one line or several, to each output that shows it.
    #[inline]
    pub fn write(&self, tags: &str, level: Level, message: fmt::Arguments) {
        if self.enabled(tags, level) {
            self.write_selected(Instant::now(), tags, level, message);
        }
    }

    /// As [`Log::write`], for something that happened a moment ago: the uptime is that of `time`.
    pub fn write_at(&self, time: Instant, tags: &str, level: Level, message: fmt::Arguments) {
        if self.enabled(tags, level) {
            self.write_selected(time, tags, level, message);
        }
    }

    #[cold]
    fn write_selected(&self, time: Instant, tags: &str, level: Level, message: fmt::Arguments) {
        let message = message.to_string();
        let event = Event { tags, level, uptime: time - self.start };
        for output in self.outputs().iter_mut().filter(|output| output.config.shows(tags, level)) {
            output.write(&event, &message);
        }
    }

    /// Turns a tag set on or off on standard output, as the MXBeans' `setVerbose` does.
    pub fn set_verbose(&self, tags: &str, verbose: bool) {
        let mut outputs = self.outputs();
        outputs[0].config.select(tags, if verbose { Level::Info } else { Level::Off });
        self.lowest.store(lowest_level(&outputs), Relaxed);
    }

    /// Whether standard output shows a tag set.
    pub fn is_verbose(&self, tags: &str) -> bool {
        self.outputs()[0].config.shows(tags, Level::Info)
    }

    fn outputs(&self) -> MutexGuard<'_, Vec<Output>> {
        self.outputs.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn lowest_level(outputs: &[Output]) -> u8 {
    outputs.iter().map(|output| output.config.lowest_level()).fold(Level::Off, Level::min) as u8
}

impl Output {
    fn open(config: &OutputConfig) -> Result<Output, OptionError> {
        let file = match &config.target {
            Target::File(name) => Some(RotatingFile::open(name, config).map_err(|error| {
                let error = error.to_string();
                let cause = error.split(" (os error").next().unwrap_or_default();
                let reasons = vec![
                    format!("Error opening log file '{name}': {cause}"),
                    format!("Initialization of output 'file={name}' using options '(null)' failed."),
                ];
                OptionError::Log { option: config.option.clone(), reasons }
            })?),
            Target::Stdout | Target::Stderr => None,
        };
        Ok(Output { config: config.clone(), file, widths: Widths::default() })
    }

    fn write(&mut self, event: &Event, message: &str) {
        let prefix = self.config.decorators.prefix(event, &mut self.widths);
        let lines: String = message.split('\n').flat_map(|line| [&prefix, line, "\n"]).collect();
        let result = match (&mut self.file, &self.config.target) {
            (Some(file), _) => file.write(lines.as_bytes()),
            (None, Target::Stderr) => io::stderr().write_all(lines.as_bytes()),
            (None, _) => io::stdout().write_all(lines.as_bytes()),
        };
        // A full disk or a closed stream must not stop the program.
        drop(result);
    }
}
