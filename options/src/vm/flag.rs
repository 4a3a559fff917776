//! `-XX:` options.

use super::Parser;
use crate::error::{OptionError, Result};
use crate::flags::{Flag, Rejection, foreign};
use crate::words::{self, text};
use crate::{Change, Verify};

impl Parser<'_> {
    /// Applies `+Name`, `-Name` or `Name=value`.
    pub fn flag(&mut self, setting: &[u8]) -> Result {
        let (switch, body) = match setting {
            [b'+', body @ ..] => (Some(true), body),
            [b'-', body @ ..] => (Some(false), body),
            _ => (None, setting),
        };
        let (name, value) =
            words::split_once(body, b'=').map_or((body, None), |(name, value)| (name, Some(value)));
        let (name, body) = (text(name), text(body));
        let Some(flag) = Flag::named(&name) else { return self.foreign_flag(&name, &body, switch, value) };

        let improper = || format!("Improperly specified VM option '{body}'");
        let value: &[u8] = match (flag.is_boolean(), switch, value) {
            (true, Some(true), None) => b"true",
            (true, Some(false), None) => b"false",
            (false, None, Some(b"-1")) if flag.name == "ActiveProcessorCount" => return Ok(()),
            (false, None, Some(value)) => value,
            (true, None, _) => {
                return Err(OptionError::Invalid(format!("Missing +/- setting for VM option '{body}'")));
            }
            (false, Some(_), _) => {
                return Err(OptionError::Invalid(format!("Unexpected +/- setting in VM option '{body}'")));
            }
            _ => return Err(OptionError::Invalid(improper())),
        };
        // Each use of a list adds a line to it.
        let earlier = flag.chosen_value(&self.options.flags).filter(|_| flag.kind == "ccstrlist");
        let joined = earlier.map(|lines| [lines.as_bytes(), b"\n", value].concat());
        flag.assign(&mut self.options.flags, joined.as_deref().unwrap_or(value)).map_err(|rejection| {
            let Rejection::OutOfRange([value, least, most]) = rejection else {
                return OptionError::Invalid(improper());
            };
            let tenuring = flag.name == "MaxTenuringThreshold";
            let kind = if tenuring && Change::NarrowTenuringThreshold.is_in(self.feature) {
                "uint"
            } else {
                flag.kind
            };
            let range = format!("{kind} {name}={value} is outside the allowed range [ {least} ... {most} ]");
            // HotSpot parses these two apart from the rest, and leaves out the second line.
            let brief = tenuring || flag.name == "ReservedCodeCacheSize";
            OptionError::Invalid(if brief { range } else { format!("{range}\n{}", improper()) })
        })
    }

    fn foreign_flag(&mut self, name: &str, body: &str, switch: Option<bool>, value: Option<&[u8]>) -> Result {
        if let Some((_, since, _)) =
            foreign::DEPRECATED.iter().find(|row| row.0 == name && self.feature <= row.2)
        {
            self.warn(&format!(
                "Option {name} was deprecated in version {since}.0 and will likely be removed in a future release."
            ));
            return match (name.strip_suffix("Fraction"), value.and_then(words::size)) {
                (Some(stem), Some(n)) => {
                    self.flag(format!("{stem}Percentage={}", 100.0 / n as f64).as_bytes())
                }
                _ => Ok(()),
            };
        }
        match (name, switch) {
            ("AlwaysTenure", Some(true)) => self.flag(b"MaxTenuringThreshold=0"),
            ("NeverTenure", Some(true)) => self.flag(b"MaxTenuringThreshold=16"),
            ("AlwaysTenure" | "NeverTenure", Some(false)) => Ok(()),
            ("BytecodeVerificationRemote", Some(on)) => {
                self.options.verify = if on { Verify::Remote } else { Verify::None };
                Ok(())
            }
            ("BytecodeVerificationLocal", Some(true)) => self.verify(b"all"),
            ("BytecodeVerificationLocal", Some(false)) => Ok(()),
            _ if name.starts_with("StartFlightRecording") => self.refuse("Flight Recorder"),
            _ if foreign::is_inert(name) || self.options.flags.ignore_unrecognized_vm_options => Ok(()),
            _ => Err(OptionError::Invalid(format!("Unrecognized VM option '{body}'{}", suggestion(name)))),
        }
    }
}

/// Names the closest flag, if one shares most of its pairs of letters with the unknown name.
fn suggestion(unknown: &str) -> String {
    let similarity = |flag: &Flag| {
        let (known, unknown) = (flag.name.as_bytes(), unknown.as_bytes());
        let shared = unknown.windows(2).filter(|pair| known.windows(2).any(|other| other == *pair)).count();
        200 * shared / (known.len() + unknown.len())
    };
    match Flag::all().iter().max_by_key(|flag| similarity(flag)).filter(|flag| similarity(flag) >= 70) {
        Some(flag) if flag.is_boolean() => format!("\nDid you mean '(+/-){}'?", flag.name),
        Some(flag) => format!("\nDid you mean '{}=<value>'?", flag.name),
        None => String::new(),
    }
}
