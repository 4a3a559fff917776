//! `-XX` flags: typed fields for the VM, and lookup by name for parsers and management.

pub(crate) mod foreign;
mod table;
mod value;

use std::ops::RangeInclusive;

use table::FLAGS;
pub use table::Flags;
pub(crate) use value::Rejection;
use value::Value;

use crate::OptionError;

/// A row of the flag table.
pub struct Flag {
    pub name: &'static str,
    /// HotSpot's name for the type.
    pub kind: &'static str,
    pub help: &'static str,
    /// Whether a running program may change it.
    pub manageable: bool,
    range: RangeInclusive<u64>,
    field: fn(&Flags) -> &dyn Value,
    field_mut: fn(&mut Flags) -> &mut dyn Value,
}

/// Who chose a flag's value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    Default,
    /// The VM filled in an `Option` field.
    Ergonomic,
    CommandLine,
}

const _: () = assert!(FLAGS.len() <= u128::BITS as usize, "`Flags::given` has a bit for each flag");

impl Flag {
    pub fn all() -> &'static [Flag] {
        FLAGS
    }

    pub fn named(name: &str) -> Option<&'static Flag> {
        FLAGS.iter().find(|flag| flag.name == name)
    }

    /// The option that would give it the value that it has.
    pub fn as_option(&self, flags: &Flags) -> String {
        match self.value(flags) {
            value if self.is_boolean() => {
                format!("-XX:{}{}", if value == "true" { '+' } else { '-' }, self.name)
            }
            value => format!("-XX:{}={value}", self.name),
        }
    }

    pub fn is_boolean(&self) -> bool {
        self.kind == "bool"
    }

    /// The value as HotSpot prints it. One that is still to be chosen is 0 or empty.
    pub fn value(&self, flags: &Flags) -> String {
        let unset = if self.kind.starts_with("ccstr") { "" } else { "0" };
        self.chosen_value(flags).unwrap_or_else(|| unset.to_owned())
    }

    pub fn origin(&self, flags: &Flags) -> Origin {
        if flags.given & self.bit() != 0 {
            Origin::CommandLine
        } else if self.chosen_value(flags) == self.chosen_value(&Flags::default()) {
            Origin::Default
        } else {
            Origin::Ergonomic
        }
    }

    /// Changes the value, as `HotSpotDiagnosticMXBean.setVMOption` does.
    pub fn set(&self, flags: &mut Flags, value: &str) -> Result<(), OptionError> {
        self.assign(flags, value.as_bytes()).map_err(|_| {
            OptionError::Invalid(format!("{} error: value violates its flag's range.", self.name))
        })
    }

    pub(crate) fn chosen_value(&self, flags: &Flags) -> Option<String> {
        (self.field)(flags).show()
    }

    pub(crate) fn assign(&self, flags: &mut Flags, value: &[u8]) -> Result<(), Rejection> {
        (self.field_mut)(flags).assign(value, &self.range)?;
        flags.given |= self.bit();
        Ok(())
    }

    fn bit(&self) -> u128 {
        FLAGS.iter().position(|flag| std::ptr::eq(flag, self)).map_or(0, |row| 1 << row)
    }
}

impl Flags {
    /// Whether the user set the flag with this Java name.
    pub fn is_given(&self, name: &str) -> bool {
        self.given != 0 && Flag::named(name).is_some_and(|flag| self.given & flag.bit() != 0)
    }

    /// What `-XX:+PrintCommandLineFlags` and `-XX:+PrintFlagsFinal` ask for; usually nothing.
    pub fn listing(&self) -> String {
        let mut text = String::new();
        if self.print_command_line_flags {
            text += &(self.command_line() + "\n");
        }
        if self.print_flags_final {
            text += &self.table();
        }
        text
    }

    /// The flags that are not at their defaults, as options.
    pub fn command_line(&self) -> String {
        let changed = by_name().filter(|flag| flag.origin(self) != Origin::Default);
        changed.map(|flag| flag.as_option(self) + " ").collect()
    }

    /// Every flag with its type, value and origin, in HotSpot's columns.
    pub fn table(&self) -> String {
        let rows = by_name().map(|flag| {
            let (kind, name, value) = (flag.kind, flag.name, flag.value(self));
            let class = if flag.manageable { "{manageable}" } else { "{product}" };
            let origin = match flag.origin(self) {
                Origin::Default => "default",
                Origin::Ergonomic => "ergonomic",
                Origin::CommandLine => "command line",
            };
            format!("{kind:>9} {name:<40} = {value:<30} {class:>20} {{{origin}}}\n")
        });
        "[Global flags]\n".to_owned() + &rows.collect::<String>()
    }
}

fn by_name() -> impl Iterator<Item = &'static Flag> {
    let mut flags: Vec<_> = FLAGS.iter().collect();
    flags.sort_by_key(|flag| flag.name);
    flags.into_iter()
}
