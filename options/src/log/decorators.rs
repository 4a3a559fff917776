//! The bracketed fields at the start of a log line.

use std::fmt::Write;
use std::time::{Duration, SystemTime};

use super::{Level, system};

/// What is known of a line apart from its text.
pub struct Event<'a> {
    pub tags: &'a str,
    pub level: Level,
    pub uptime: Duration,
}

type Decorator = (&'static str, &'static str, fn(&Event) -> String);

/// Name, abbreviation and value, in the order printed.
pub const DECORATORS: [Decorator; 12] = [
    ("time", "t", |_| system::Calendar::local().iso_8601()),
    ("utctime", "utc", |_| system::Calendar::utc().iso_8601()),
    ("uptime", "u", |event| format!("{:.3}s", event.uptime.as_secs_f64())),
    ("timemillis", "tm", |_| {
        format!("{}ms", SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis())
    }),
    ("uptimemillis", "um", |event| format!("{}ms", event.uptime.as_millis())),
    ("timenanos", "tn", |_| format!("{}ns", system::monotonic_nanos())),
    ("uptimenanos", "un", |event| format!("{}ns", event.uptime.as_nanos())),
    ("hostname", "hn", |_| system::host_name()),
    ("pid", "p", |_| std::process::id().to_string()),
    ("tid", "ti", |_| system::thread_id().to_string()),
    ("level", "l", |event| event.level.name().to_owned()),
    ("tags", "tg", |event| event.tags.to_owned()),
];

/// The widest value that each decorator has had on an output, to which later ones are padded.
pub type Widths = [usize; DECORATORS.len()];

/// A bit for each chosen row of [`DECORATORS`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Decorators(u16);

impl Decorators {
    /// Uptime, level and tags.
    pub const DEFAULT: Decorators = Decorators(1 << 2 | 1 << 10 | 1 << 11);

    pub fn parse(list: &str) -> Result<Decorators, String> {
        match list.to_ascii_lowercase().as_str() {
            "" => Ok(Decorators::DEFAULT),
            "none" => Ok(Decorators(0)),
            list => list.split(',').try_fold(Decorators(0), |chosen, name| {
                let row = DECORATORS.iter().position(|&(long, short, _)| name == long || name == short);
                Ok(Decorators(chosen.0 | 1 << row.ok_or_else(|| format!("Invalid decorator '{name}'."))?))
            }),
        }
    }

    pub fn prefix(self, event: &Event, widths: &mut Widths) -> String {
        let mut prefix = String::new();
        for (row, (_, _, value)) in DECORATORS.iter().enumerate().filter(|(row, _)| self.0 & 1 << row != 0) {
            let value = value(event);
            widths[row] = widths[row].max(value.len());
            let _ = write!(prefix, "[{value:<0$}]", widths[row]);
        }
        if !prefix.is_empty() {
            prefix.push(' ');
        }
        prefix
    }
}
