//! The diagnostic commands, which `jcmd`, `--cmd` and the management bean send.

use std::path::Path;

use rjvm_gc::Cause;
use rjvm_natives::thread_dump;
use rjvm_natives::tools::{CommandInfo, system_message};
use rjvm_runtime::{Change, JResult, Obj, Thread, Value, args};

use super::dump_file::DumpRequest;
use super::{listings, recording};
use crate::report::findings_text;

/// The output, or what is wrong.
pub type Answer = Result<String, String>;

struct Command {
    info: CommandInfo,
    run: fn(&Thread, &mut Arguments) -> Answer,
}

macro_rules! commands {
    ($($name:literal $arguments:literal, $description:literal, $run:expr;)*) => {
        const COMMANDS: &[Command] = &[$(
            Command { info: CommandInfo { name: $name, description: $description, arguments: $arguments }, run: $run },
        )*];
    };
}

commands! {
    "GC.class_histogram" "[-all]", "Count the instances of each class, after a collection unless -all is given.", class_histogram;
    "GC.heap_dump" "[-all] [-gz=<level>] [-overwrite] <file>", "Write an HPROF file.", heap_dump;
    "GC.heap_info" "", "Print the size and use of each space.", |thread, arguments| {
        arguments.end().map(|()| thread.vm().heap_summary().trim_start_matches("Heap\n").to_owned() + "\n")
    };
    "GC.run" "", "Run a full collection.", |thread, arguments| {
        arguments.end().map(|()| thread.collect_garbage(Cause::DiagnosticCommand)).map(|()| String::new())
    };
    "Thread.dump_to_file" "[-format=plain|json] [-overwrite] <file>", "Write the stacks of all threads, the virtual ones too.", dump_threads;
    "Thread.print" "[-l]", "Print every thread's stack, and any deadlock. -l adds the locks of java.util.concurrent.", |thread, arguments| {
        let (locks, _extended) = (arguments.flag("-l"), arguments.flag("-e"));
        arguments.end().map(|()| thread_dump(thread, locks))
    };
    "VM.classloaders" "[show-classes]", "Print the tree of class loaders.", |thread, arguments| {
        let with_classes = arguments.flag("show-classes");
        arguments.end().map(|()| listings::loader_tree(thread, with_classes))
    };
    "VM.command_line" "", "Print the options and the program's arguments.", |thread, arguments| arguments.end().map(|()| command_line(thread));
    "VM.flags" "[-all]", "Print the flags that were given or chosen, or all of them.", |thread, arguments| {
        let (all, flags) = (arguments.flag("-all"), thread.vm().current_flags());
        arguments.end().map(|()| if all { flags.table() } else { flags.command_line() + "\n" })
    };
    "VM.native_memory" "[summary]", "Print where resident memory goes.", |thread, arguments| {
        arguments.flag("summary");
        arguments.end().and_then(|()| listings::native_memory(thread).map_err(|error| system_message(&error)))
    };
    "VM.report" "[<file>]", "Print what holds the memory, and write the page or JSON of --report.", report;
    "VM.set_flag" "<name> <value>", "Change a manageable flag.", |thread, arguments| {
        let (name, value) = (arguments.required("flag name")?, arguments.required("value")?);
        arguments.end()?;
        thread.vm().change_flag(&name, &value).map(|()| String::new()).map_err(|error| error.to_string())
    };
    "VM.system_properties" "", "Print the system properties.", |thread, arguments| arguments.end().and_then(|()| system_properties(thread));
    "VM.uptime" "", "Print how long the VM has run.", |thread, arguments| {
        arguments.end().map(|()| format!("{:.3} s\n", thread.vm().started.elapsed().as_secs_f64()))
    };
    "VM.version" "", "Print the versions of the VM and the JDK.", |thread, arguments| {
        arguments.end().map(|()| format!("rjvm version {}\nJDK {}\n", env!("CARGO_PKG_VERSION"), thread.vm().jdk.feature))
    };
    "help" "[<command>]", "List the commands, or describe one.", help;
}

/// The words after a command's name. Each is taken out as it is understood.
struct Arguments(Vec<String>);

impl Arguments {
    /// What follows `name=`; empty for the name alone.
    fn option(&mut self, name: &str) -> Option<String> {
        let position = self.0.iter().position(|word| word.split('=').next() == Some(name))?;
        Some(self.0.remove(position)[name.len()..].trim_start_matches('=').to_owned())
    }

    fn flag(&mut self, name: &str) -> bool {
        self.option(name).is_some_and(|value| value != "false")
    }

    fn optional(&mut self) -> Option<String> {
        Some(self.0.remove(self.0.iter().position(|word| !word.starts_with('-'))?))
    }

    fn required(&mut self, what: &str) -> Result<String, String> {
        self.optional().ok_or_else(|| format!("The argument '{what}' is mandatory."))
    }

    fn end(&self) -> Result<(), String> {
        self.0.first().map_or(Ok(()), |word| Err(format!("Unknown argument '{word}' in diagnostic command.")))
    }
}

pub fn all() -> Vec<CommandInfo> {
    COMMANDS.iter().map(|command| command.info).collect()
}

fn find(name: &str) -> Result<&'static Command, String> {
    COMMANDS
        .iter()
        .find(|command| command.info.name == name)
        .ok_or_else(|| "Unknown diagnostic command".into())
}

pub fn execute_line(thread: &Thread, line: &str) -> Answer {
    execute(thread, shlex::split(line).ok_or("A quote in the diagnostic command is not closed.")?)
}

pub fn execute(thread: &Thread, mut words: Vec<String>) -> Answer {
    let name = if words.is_empty() { "help".into() } else { words.remove(0) };
    thread.scope(|| (find(&name)?.run)(thread, &mut Arguments(words)))
}

fn help(_: &Thread, arguments: &mut Arguments) -> Answer {
    let Some(name) = arguments.optional() else {
        let names: String = COMMANDS.iter().flat_map(|command| [command.info.name, "\n"]).collect();
        return Ok(format!(
            "The following commands are available:\n{names}\nFor more information about a specific command use 'help <command>'.\n"
        ));
    };
    let CommandInfo { name, description, arguments } = find(&name)?.info;
    Ok(format!("{name}\n{description}\n\nSyntax: {name} {arguments}\n"))
}

fn class_histogram(thread: &Thread, arguments: &mut Arguments) -> Answer {
    let (all, _threads) = (arguments.flag("-all"), arguments.option("-parallel"));
    arguments.end()?;
    if !all {
        thread.collect_garbage(Cause::HeapInspection);
    }
    Ok(listings::class_histogram(thread))
}

fn heap_dump(thread: &Thread, arguments: &mut Arguments) -> Answer {
    let level = |text: String| {
        text.parse()
            .ok()
            .filter(|level| (1..=9).contains(level))
            .ok_or(format!("Compression level out of range (1-9): {text}"))
    };
    let (gzip_level, _threads) =
        (arguments.option("-gz").map(level).transpose()?, arguments.option("-parallel"));
    let (live_only, overwrite) = (!arguments.flag("-all"), arguments.flag("-overwrite"));
    let path = arguments.option("filename").map_or_else(|| arguments.required("filename"), Ok)?;
    arguments.end()?;
    let mut output = String::new();
    DumpRequest { path: Path::new(&path), live_only, gzip_level, overwrite }
        .write_aloud(thread, |line| output.extend([line, "\n"]));
    Ok(output)
}

fn report(thread: &Thread, arguments: &mut Arguments) -> Answer {
    let path = arguments.optional();
    arguments.end()?;
    let report = recording::report(thread, "as it was when the report was asked for")
        .map_err(|error| system_message(&error))?;
    let findings = findings_text(&report.findings, "").to_string();
    let Some(path) = path else { return Ok(findings) };
    match thread.in_native(|| report.write(Path::new(&path))) {
        Ok(()) => Ok(format!("{findings}Report written to {path}\n")),
        Err(error) => Err(format!("Unable to create {path}: {}", system_message(&error))),
    }
}

fn command_line(thread: &Thread) -> String {
    let options = &thread.vm().options;
    let [command, class_path] = ["sun.java.command", "java.class.path"]
        .map(|key| options.property(key).unwrap_or_default().display());
    let arguments = options.vm_arguments.join(" ".as_ref());
    format!(
        "VM Arguments:\njvm_args: {}\njava_command: {command}\njava_class_path (initial): {class_path}\n",
        arguments.display()
    )
}

fn dump_threads(thread: &Thread, arguments: &mut Arguments) -> Answer {
    let method = match arguments.option("-format").as_deref() {
        _ if !thread.vm().has(Change::ThreadDumpToFile) => {
            return Err("Thread.dump_to_file needs JDK 21 or later.".into());
        }
        None | Some("plain") => "dumpThreads",
        Some("json") => "dumpThreadsToJson",
        Some(other) => return Err(format!("Unknown format '{other}'.")),
    };
    let (overwrite, path) = (arguments.flag("-overwrite"), arguments.required("filepath")?);
    arguments.end()?;
    answer_of_jdk(thread, || {
        let dumper = thread.boot_class("jdk/internal/vm/ThreadDumper")?;
        thread.call_static(
            dumper,
            method,
            "(Ljava/lang/String;Z)[B",
            args![thread.new_string(&path)?, overwrite],
        )
    })
}

fn system_properties(thread: &Thread) -> Answer {
    answer_of_jdk(thread, || {
        thread.call_static(
            thread.boot_class("jdk/internal/vm/VMSupport")?,
            "serializePropertiesToByteArray",
            "()[B",
            &[],
        )
    })
}

/// `call` returns a `byte[]` of text.
fn answer_of_jdk(thread: &Thread, call: impl FnOnce() -> JResult<Value>) -> Answer {
    match call().ok().and_then(Value::object).map(Obj::to_vec::<u8>) {
        Some(bytes) => Ok(String::from_utf8_lossy(&bytes).into_owned()),
        None => Err(thread.take_exception().map(|thrown| thrown.class().to_string()).unwrap_or_default()),
    }
}
