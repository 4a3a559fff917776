//! The `rjvm` command: from a command line to an exit status, as the JDK's `java` goes.

mod cache;
mod diagnosis;
mod jar;
mod program;

use std::ffi::OsString;
use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result};
use rjvm_classpath::Jdk;
use rjvm_options::{Command, CommandLine, Main, OptionError, Options, Process, Query, Stream, help};
use rjvm_runtime::{BootError, NativeStack, Thread};

use crate::java_home::{self, tools::Tool};
use crate::machine;
use program::Launch;

const FAILURE: i32 = 1;

/// Runs the process's command line. It returns only if no VM was created.
pub fn main() -> i32 {
    if std::env::var_os("RJVM_LOG").is_some() {
        env_logger::init_from_env("RJVM_LOG");
    }
    reserve_standard_streams();
    rjvm_natives::report_crashes();
    run().unwrap_or_else(|error| {
        report(&error);
        FAILURE
    })
}

/// The next file to be opened would take the place of a closed stream, and get what is meant for that.
fn reserve_standard_streams() {
    let mut streams = [0, 1, 2].map(|fd| libc::pollfd { fd, events: 0, revents: 0 });
    // SAFETY: the call only writes to the three entries.
    unsafe { libc::poll(streams.as_mut_ptr(), 3, 0) };
    for closed in streams.iter().filter(|stream| stream.revents & libc::POLLNVAL != 0) {
        // Opened the wrong way round, it still fails every use as a closed one does.
        let mode = if closed.fd == 0 { libc::O_WRONLY } else { libc::O_RDONLY };
        // SAFETY: the path is a C string.
        unsafe { libc::open(c"/dev/null".as_ptr(), mode) };
    }
}

/// Prints why there is no VM, in HotSpot's form where it has one.
pub fn report(error: &anyhow::Error) {
    match (error.downcast_ref::<OptionError>(), error.downcast_ref::<BootError>()) {
        (Some(refusal), _) => refusal.print(),
        (_, Some(BootError::ModuleSystem)) => {}
        (_, Some(failure)) => OptionError::Initialization(failure.to_string()).print(),
        _ if error.is::<rjvm_classpath::JdkError>() => print(Stream::Error, &format!("Error: {error}\n")),
        _ => print(Stream::Error, &format!("Error: {error:#}\n")),
    }
}

fn run() -> Result<i32> {
    let line = command_line()?;
    if let Some(dump) = &line.inspect {
        return diagnosis::inspect(dump, &line).map(|()| 0);
    }
    match &line.command {
        Command::Attach(pid) => return diagnosis::send_command(pid, &line.program_arguments).map(|()| 0),
        Command::Print(stream, text) => {
            print(*stream, text);
            return Ok(0);
        }
        Command::CacheInfo => {
            print(Stream::Output, &cache::info()?);
            return Ok(0);
        }
        Command::CacheClear => return cache::clear().map(|()| 0),
        Command::Nothing if line.query == Query::default() && line.show_settings.is_none() => {
            print(Stream::Error, &help::usage());
            return Ok(FAILURE);
        }
        Command::Run(Main::Jar(jar)) => jar::check(Path::new(jar))?,
        _ => {}
    }

    let jdk = Jdk::find(line.java_home.as_deref())?;
    if let Command::MakeJavaHome(home) = &line.command {
        java_home::make(home, &jdk)
            .with_context(|| format!("cannot make a Java home in {}", home.display()))?;
        return Ok(0);
    }
    let options = Options::parse(&line.vm_options(jdk.feature), jdk.feature, &mut Process)?;
    rjvm_runtime::thread::use_kernel_fences();
    on_large_enough_stack(NativeStack::size_for(options.thread_stack_size), move |stack| {
        let thread = machine::start(options, jdk, stack)?;
        let status = if Launch::run(thread, &line).is_ok() { 0 } else { FAILURE };
        finish(thread, status)
    })
}

/// Ends "main", reporting what it threw, and then the VM once its other threads are done.
fn finish(thread: &Thread, status: i32) -> ! {
    thread.end_thread_object();
    if thread.create_thread_object(None, Some("DestroyJavaVM")).is_err() {
        thread.take_exception();
    }
    thread.shut_down();
    thread.halt(status)
}

/// In a made Java home, the executable's place names the JDK, and its name may name a tool.
fn command_line() -> Result<CommandLine, OptionError> {
    let mut arguments = std::env::args_os();
    let called = arguments.next().map(std::path::PathBuf::from).unwrap_or_default();
    let executable = if called.ends_with("rjvm") { None } else { std::env::current_exe().ok() };
    let Some((home, name)) = executable.and_then(home_and_name) else {
        return CommandLine::parse(arguments, &mut Process);
    };
    let mut line = match Tool::named(&name) {
        Some(mut tool) => CommandLine::parse(tool.java_arguments(&home, arguments), &mut tool)?,
        None => CommandLine::parse(arguments, &mut Process)?,
    };
    line.java_home.get_or_insert(home);
    Ok(line)
}

fn home_and_name(executable: std::path::PathBuf) -> Option<(std::path::PathBuf, OsString)> {
    Some((java_home::containing(&executable, 1)?, executable.file_name()?.to_owned()))
}

/// Uses the process's own stack if its limit allows, which saves creating a thread.
fn on_large_enough_stack(size: usize, body: impl FnOnce(NativeStack) -> Result<i32> + Send) -> Result<i32> {
    /// For the frames that come before `body`, and thread-local storage.
    const SLACK: usize = 64 << 10;
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: the call only writes to `limit`.
    unsafe { libc::getrlimit(libc::RLIMIT_STACK, &mut limit) };
    // The arguments and the environment may take a quarter of the limit.
    if (size + SLACK) as u64 <= limit.rlim_cur / 4 * 3 {
        return body(NativeStack::below_here(size));
    }
    std::thread::scope(|scope| {
        let builder = std::thread::Builder::new().stack_size(size + SLACK);
        let main = builder.spawn_scoped(scope, || body(NativeStack::below_here(size)));
        main.context("cannot create the main thread")?.join().unwrap_or(Ok(FAILURE))
    })
}

/// A closed stream is no error.
fn print(stream: Stream, text: &str) {
    let _ = match stream {
        Stream::Output => std::io::stdout().write_all(text.as_bytes()),
        Stream::Error => std::io::stderr().write_all(text.as_bytes()),
    };
}
