//! `-XX:+PrintCompilation`, and the log with the tag `jit`.

use std::fmt;
use std::io::Write;
use std::time::Duration;

use rjvm_classfile::Access;
use rjvm_options::Level;

use crate::code::{Artifact, Code};
use crate::ir::Guess;
use crate::parse::Unit;

impl fmt::Display for Unit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}::{}", self.method.class(), self.method.name)?;
        self.entry_loop.map_or(Ok(()), |bci| write!(f, " @ {bci}"))
    }
}

/// A line in HotSpot's layout: milliseconds, the compilation's number, flags, the method and a remark.
fn print(number: u32, unit: Unit, remark: fmt::Arguments) {
    let vm = crate::jit().vm;
    if vm.options.flags.print_compilation {
        let code = unit.method.code().unwrap_or_default();
        let flags = [
            (unit.entry_loop.is_some(), '%'),
            (unit.method.access.contains(Access::SYNCHRONIZED), 's'),
            (code.handlers().len() != 0, '!'),
        ];
        let flags: String = flags.iter().map(|&(is_set, letter)| if is_set { letter } else { ' ' }).collect();
        let (time, size) = (vm.started.elapsed().as_millis(), code.bytecode.len());
        let _may_be_closed =
            writeln!(std::io::stdout(), "{time:7} {number:4} {flags}     {unit} ({size} bytes){remark}");
    }
}

pub fn log(level: Level, message: fmt::Arguments) {
    crate::jit().vm.log.write("jit", level, message);
}

/// In the format of the map files that `perf` reads.
fn log_place(code: &Code) {
    log(Level::Debug, format_args!("at {:x} {:x} {}", code.address(0), code.size, code.unit));
}

/// The times are those of parsing, optimising and lowering.
pub fn generated((unit, attempt): (Unit, u32), inlined: usize, artifact: &Artifact, times: [Duration; 3]) {
    let (size, records) =
        (artifact.code.len(), artifact.records.encoded.len() + size_of_val(&*artifact.records.sites));
    let [parsing, optimising, lowering] = times.map(|time| time.as_micros());
    log(
        Level::Info,
        format_args!(
            "compiled {unit}: attempt {attempt}, {inlined} calls inlined, {size} bytes of code, \
             {records} of records, {parsing} + {optimising} + {lowering} us"
        ),
    );
}

pub fn compiled(code: &Code) {
    log_place(code);
    print(code.number, code.unit, format_args!(""));
}

pub fn restored(code: &Code) {
    log_place(code);
    print(code.number, code.unit, format_args!("   from the cache"));
}

pub fn skipped(unit: Unit, reason: &dyn fmt::Display) {
    print(0, unit, format_args!("   COMPILE SKIPPED: {reason}"));
    log(Level::Info, format_args!("skipped {unit}: {reason}"));
}

pub fn retired(code: &Code) {
    print(code.number, code.unit, format_args!("   made not entrant"));
}

pub fn trap(code: &Code, Guess { method, bci, reason }: Guess) {
    log(
        Level::Debug,
        format_args!("trap in {}: {reason:?} at {}::{} @ {bci}", code.unit, method.class(), method.name),
    );
}
