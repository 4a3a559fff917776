//! Building an image, in a child process: a process has one VM, and this one gets nothing of the run's.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use rjvm_cache::{Folder, Key, digest};
use rjvm_classpath::Jdk;
use rjvm_interpreter::Interpreter;
use rjvm_natives::{JdkNatives, vm_properties};
use rjvm_options::Options;
use rjvm_runtime::{NativeStack, Natives, Start, Vm};
use rustix::process::{Pid, Signal, WaitOptions};

use crate::manifest::{self, Manifest, PLACEHOLDERS};
use crate::select::Settings;
use crate::{audit, warm_up};

/// More than an image takes, in bytes.
pub const USUAL_SIZE: u64 = 24 << 20;
/// Part of every placeholder and of the scratch folder's name, so that the audit can find copies.
pub const MARKER: &str = "rjvm-placeholder";
const LONGEST_BUILD_SECONDS: u32 = 60;
const STACK_SIZE: usize = 8 << 20;
/// So large that nothing is collected before the end, which keeps objects in the order of their making.
const YOUNG_SIZE: u64 = 256 << 20;

pub fn in_child(
    folder: &Folder,
    key: Key,
    jdk: &Jdk,
    settings: &Settings,
    enable_preview: bool,
) -> Result<()> {
    let scratch =
        tempfile::Builder::new().prefix(MARKER).tempdir().context("cannot make a temporary folder")?;
    let errors_path = scratch.path().join("errors");
    let errors = File::create(&errors_path)?;
    // SAFETY: the child ends by `_exit`. If a thread of the host held a lock that it needs, the alarm ends it.
    match unsafe { libc::fork() } {
        -1 => bail!("cannot start a process: {}", std::io::Error::last_os_error()),
        0 => {
            let options = neutral_options(scratch.path(), settings, enable_preview);
            let outcome = isolate(scratch.path(), &errors).and_then(|()| {
                std::thread::scope(|scope| {
                    let thread = std::thread::Builder::new().stack_size(2 * STACK_SIZE);
                    let body = || build(folder, key, jdk.clone(), options, &errors);
                    thread.spawn_scoped(scope, body)?.join().map_err(|_| anyhow!("the builder panicked"))?
                })
            });
            _ = outcome.map_err(|error| write!(&errors, "{error:#}"));
            // SAFETY: it has no preconditions, and runs none of the parent's exit handlers.
            unsafe { libc::_exit(0) }
        }
        child => {
            // A host may reap children itself, so the status counts for nothing: the cache has the result.
            _ = rustix::io::retry_on_intr(|| {
                rustix::process::waitpid(Pid::from_raw(child), WaitOptions::empty())
            });
            let errors = fs::read(errors_path)?;
            ensure!(errors.is_empty(), "{}", String::from_utf8_lossy(&errors).trim_end());
            Ok(())
        }
    }
}

fn isolate(scratch: &Path, errors: &File) -> Result<()> {
    rustix::process::set_parent_process_death_signal(Some(Signal::KILL))?;
    // SAFETY: neither has preconditions.
    unsafe {
        libc::signal(libc::SIGALRM, libc::SIG_DFL);
        libc::alarm(LONGEST_BUILD_SECONDS);
    }
    std::env::set_current_dir(scratch)?;
    rustix::stdio::dup2_stderr(errors)?;
    rustix::stdio::dup2_stdout(errors)?;
    Ok(rustix::stdio::dup2_stdin(File::open("/dev/null")?)?)
}

fn neutral_options(scratch: &Path, settings: &Settings, enable_preview: bool) -> Options {
    let mut options = Options { enable_preview, properties: settings.clone(), ..Options::default() };
    options.flags.use_serial_gc = true;
    options.flags.new_size = Some(YOUNG_SIZE);
    options.flags.max_heap_size = Some(2 * YOUNG_SIZE);
    PLACEHOLDERS.iter().for_each(|name| options.set_property(name, scratch));
    options
}

fn build(folder: &Folder, key: Key, jdk: Jdk, options: Options, errors: &File) -> Result<()> {
    let stack = NativeStack::below_here(STACK_SIZE);
    let thread = Vm::start(options, jdk, &Interpreter, &JdkNatives, stack, Start::BootForImage)?;
    // What a boot prints, such as a warning about an option, must be printed by every run.
    ensure!(errors.metadata()?.len() == 0, "the boot printed that");
    rustix::stdio::dup2_stdout(File::create("/dev/null")?)?;
    thread.scope(|| warm_up::run(thread))?;
    audit::before_freezing(thread)?;

    let placeholders = crate::resume::placeholder_strings(thread)?;
    let snapshot = thread.freeze()?;
    let placeholder_slots = placeholders.map(|string| audit::slots_referring_to(thread, string));
    audit::frozen_heap(thread, &placeholders)?;
    let digests: Vec<_> =
        manifest::memory_of(&snapshot).into_iter().map(|part| digest(part).to_le_bytes()).collect();
    let manifest = Manifest {
        identity: digest(digests.as_flattened()),
        read_properties: audit::read_properties(thread),
        properties: vm_properties(thread.vm()),
        placeholder_slots,
        natives: JdkNatives.save(),
    };
    ensure!(errors.metadata()?.len() == 0, "the warm-up printed that");
    manifest::write(folder, key, &snapshot, &manifest)
}
