//! The commands that look at memory in place of running a program.

use std::cell::Cell;
use std::ffi::{OsStr, OsString};
use std::io::IsTerminal;
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use rjvm_classfile::{BasicType, mutf8};
use rjvm_inspect::report::findings_text;
use rjvm_options::{Command, CommandLine, Stream};
use rjvm_runtime::{Class, JResult, KnownClass, Symbol, Thread};

use super::print;

/// What `--inspect` does.
pub fn inspect(dump: &Path, line: &CommandLine) -> Result<()> {
    ensure!(line.command == Command::Nothing, "--inspect takes one heap dump, and runs no program");
    let mut file = std::fs::File::open(dump).with_context(|| format!("cannot open {}", dump.display()))?;
    let (name, is_terminal, shown) = (
        dump.file_name().unwrap_or_default().to_string_lossy(),
        std::io::stderr().is_terminal(),
        Cell::new(None),
    );
    let show_progress = |share: f64| {
        let percent = Some((share * 100.0) as u32);
        if is_terminal && shown.replace(percent) != percent {
            print(Stream::Error, &format!("\rAnalysing the heap: {:.0}%", (share * 100.0).floor()));
        }
    };
    let report = rjvm_inspect::inspect(&mut file, &name, &show_progress);
    if shown.get().is_some() {
        print(Stream::Error, "\r\x1b[K");
    }
    let report = report.map_err(|error| anyhow!("{} {error}", dump.display()))?;
    print(Stream::Output, &format!("{}{}\n", findings_text(&report.findings, ""), report.occasion));
    let write = |path: &Path| {
        report.write(path).with_context(|| format!("cannot write the report to {}", path.display()))
    };
    line.report().map_or(Ok(()), write)
}

/// What `--layout` does. The class is named as in Java source, and is not initialised.
pub fn print_layout(thread: &Thread, name: &OsStr) -> JResult<()> {
    let name = name.to_string_lossy();
    let element = name.trim_end_matches("[]");
    let descriptor = "()Ljava/lang/ClassLoader;";
    let loader = thread.call_static(
        thread.known_class(KnownClass::ClassLoader)?,
        "getSystemClassLoader",
        descriptor,
        &[],
    )?;
    let primitive =
        b"ZBCSIJFD".iter().map(|letter| BasicType::of(&[*letter])).find(|it| it.java_name() == element);
    let mut class = match primitive.filter(|_| element != name) {
        Some(primitive) => Class::of_basic_type(primitive),
        None => match thread.load_class(
            thread.loader_of(loader.object()),
            Symbol::new(mutf8::from_str(&element.replace('.', "/"))),
        ) {
            Ok(class) => class,
            Err(_) => {
                let cause = thread.catch(KnownClass::LinkageError)?;
                let cause = thread.call_virtual(cause, "toString", "()Ljava/lang/String;", &[])?.object();
                print(
                    Stream::Error,
                    &format!("Error: cannot load {name}: {}\n", thread.non_null(cause)?.to_text()),
                );
                thread.halt(super::FAILURE)
            }
        },
    };
    for _ in name[element.len()..].matches("[]") {
        class = thread.array_class(class)?;
    }
    print(Stream::Output, &rjvm_inspect::layout(class).to_string());
    Ok(())
}

/// What `--cmd` does.
pub fn send_command(pid: &OsStr, words: &[OsString]) -> Result<()> {
    let words: Vec<_> = words.iter().map(|word| word.to_string_lossy().into_owned()).collect();
    let output = rjvm_inspect::send_command(&pid.to_string_lossy(), &words).map_err(anyhow::Error::msg)?;
    print(Stream::Output, &output);
    Ok(())
}
