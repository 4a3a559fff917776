//! Records a run, and makes the report on it.

use std::io;
use std::path::Path;
use std::sync::{Mutex, OnceLock};

use rjvm_gc::Cause;
use rjvm_natives::tools::system_message;
use rjvm_runtime::thread::lock;
use rjvm_runtime::{Class, Thread, Vm};

use super::exhaustion;
use super::history::{self, History};
use super::resident::resident_areas;
use super::sampling::{self, Samples};
use super::snapshot::Snapshot;
use crate::analysis::Analysis;
use crate::report::{Moment, Report, Run};
use crate::wording::{duration, printable};

struct Recording {
    start: Moment,
    history: Mutex<History>,
    samples: Mutex<Samples>,
}

static RECORDING: OnceLock<Recording> = OnceLock::new();

/// Records from now on, unless that has begun.
fn recording(vm: &'static Vm) -> &'static Recording {
    RECORDING.get_or_init(|| {
        vm.observe_collections(Box::new(|pause| {
            _ = RECORDING.get().map(|it| lock(&it.history).add(vm, pause))
        }));
        Recording { start: history::now(vm), history: Mutex::default(), samples: Mutex::default() }
    })
}

/// What `--report` does at the start.
pub fn begin(vm: &'static Vm) {
    recording(vm);
    vm.at_exit(write_requested_report);
}

#[inline]
pub fn sample(thread: &Thread, class: &Class, bytes: usize) {
    if let Some(recording) = RECORDING.get()
        && let Some(weight) = sampling::due(thread, bytes)
    {
        let frames = sampling::frames(thread);
        lock(&recording.samples).add(class, &frames, weight);
    }
}

fn run(thread: &Thread) -> io::Result<Run> {
    let (vm, resident) = (thread.vm(), resident_areas(thread)?);
    let (recording, now) = (recording(vm), history::now(vm));
    let (history, samples) = (lock(&recording.history), lock(&recording.samples));
    Ok(Run {
        seconds: now.time,
        max_heap: vm.heap.max() as u64,
        allocated: samples.total,
        timeline: [recording.start].into_iter().chain(history.moments()).chain([now]).collect(),
        causes: history.causes.clone(),
        collections: history.collections.clone().into(),
        survivor_ages: history.mean_bytes_by_age(),
        resident,
        allocation_sites: samples.busiest(),
    })
}

/// The main class, module, jar or source file, without its folder and the program's arguments.
fn program(vm: &Vm) -> String {
    let command = vm.options.property("sun.java.command").unwrap_or_default().to_string_lossy();
    let class_path = vm.options.property("java.class.path").unwrap_or_default().to_string_lossy();
    let mut words = command.split(' ');
    let name = match words.next().unwrap_or_default() {
        _ if class_path.ends_with(".jar") && command.starts_with(&*class_path) => &class_path,
        launcher if launcher.starts_with("jdk.compiler/com.sun.tools.javac.launcher.") => {
            words.next().unwrap_or_default()
        }
        name => name,
    };
    printable(name.rsplit('/').next().filter(|name| !name.is_empty()).unwrap_or("Java program"))
}

fn assemble(thread: &Thread, run: Run, Analysis { mut findings, heap }: Analysis, when: &str) -> Report {
    findings.extend(run.findings(&heap));
    let occasion =
        format!("Recorded for {}. The heap is shown {when}.", duration(run.seconds - run.timeline[0].time));
    Report { subject: program(thread.vm()), occasion, findings, heap, run: Some(run) }
}

/// The report on the heap as it is now.
pub fn report(thread: &Thread, when: &str) -> io::Result<Report> {
    let run = run(thread)?;
    thread.collect_garbage(Cause::HeapInspection);
    Ok(assemble(thread, run, Snapshot::take(thread)?.analyse(thread)?, when))
}

/// Writes the file that `--report` names, if it names one.
pub fn write_requested_report(thread: &Thread) {
    static ONE_WRITER: Mutex<()> = Mutex::new(());
    let Some(path) = &thread.vm().options.inspection.report else { return };
    let _turn = thread.in_native(|| lock(&ONE_WRITER));
    if let Err(error) = write(thread, path) {
        let message =
            format!("rjvm: cannot write the report to {}: {}\n", path.display(), system_message(&error));
        _ = io::Write::write_all(&mut io::stderr(), message.as_bytes());
    }
}

fn write(thread: &Thread, path: &Path) -> io::Result<()> {
    // The analysis takes memory of its own, which is not the program's.
    let run_before = run(thread)?;
    let report = match exhaustion::latest_analysis(thread) {
        Some(analysis) => assemble(thread, run_before, analysis, "as it was when memory ran out"),
        None => report(thread, "as the program left it")?,
    };
    thread.in_native(|| report.write(path))
}
