//! Explains an `OutOfMemoryError`.
//!
//! What filled the heap is often held by the very frames that the error then unwinds. So the heap is
//! copied when the error is made, and analysed only if it turns out to be uncaught.

use std::cell::Cell;
use std::io::{self, IsTerminal, Write};
use std::sync::{Mutex, MutexGuard};
use std::time::Instant;

use rjvm_runtime::memory::{Exhausted, Pool};
use rjvm_runtime::thread::lock;
use rjvm_runtime::{Class, KnownClass, Obj, Symbol, Thread, fields};

use super::resident::direct_memory;
use super::snapshot::Snapshot;
use crate::analysis::Analysis;
use crate::report::{Finding, Topic, findings_text};
use crate::wording::{count, counted, size, source_name};

/// A program that catches the error again and again runs this many times as long as a snapshot took
/// before the next one.
const PATIENCE: u32 = 20;
const EXPLAINED_FINDINGS: usize = 2;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shortage {
    Heap,
    ArraySize,
    Metaspace,
    DirectBuffers,
    Threads,
}

struct Incident {
    shortage: Shortage,
    finding: Finding,
    /// Until it is analysed.
    snapshot: Option<Snapshot>,
    analysis: Option<Analysis>,
    is_explained: bool,
    replace_after: Instant,
}

/// The latest. It is held across safepoints, so it is only waited for outside the VM.
static INCIDENT: Mutex<Option<Incident>> = Mutex::new(None);

thread_local! {
    /// The class and size of the last object that did not fit the thread's buffer.
    static REQUEST: Cell<Option<(Symbol, usize)>> = const { Cell::new(None) };
}

fn incident(thread: &Thread) -> MutexGuard<'static, Option<Incident>> {
    thread.in_native(|| lock(&INCIDENT))
}

pub fn note_request(class: &Class, bytes: usize) {
    REQUEST.set(Some((class.name, bytes)));
}

fn is_explaining(thread: &Thread) -> bool {
    thread.vm().options.inspection.explain_oom || io::stderr().is_terminal()
}

impl Shortage {
    pub fn of_message(message: &str) -> Option<Shortage> {
        let signs = [
            (Exhausted::Heap.message(), Shortage::Heap),
            (Exhausted::Overhead.message(), Shortage::Heap),
            (Exhausted::ArraySize.message(), Shortage::ArraySize),
            (Exhausted::Metaspace.message(), Shortage::Metaspace),
            ("direct buffer memory", Shortage::DirectBuffers),
            ("unable to create native thread", Shortage::Threads),
        ];
        signs.into_iter().find(|(sign, _)| message.contains(sign)).map(|(_, shortage)| shortage)
    }

    /// By who is making an error, which has no message yet.
    pub fn of_maker(thread: &Thread) -> Option<Shortage> {
        let method = thread.find_frame(|frame| !frame.method.class().is_a(KnownClass::Throwable))?.method;
        match (&*method.class().name, &*method.name) {
            (b"java/nio/Bits", b"reserveMemory") => Some(Shortage::DirectBuffers),
            (b"java/lang/Thread", b"start0") => Some(Shortage::Threads),
            _ => None,
        }
    }

    /// The findings that can say what filled the area.
    fn topic(self) -> Option<Topic> {
        match self {
            Shortage::Heap => Some(Topic::Heap),
            Shortage::Metaspace => Some(Topic::Loaders),
            Shortage::DirectBuffers => Some(Topic::DirectBuffers),
            Shortage::ArraySize | Shortage::Threads => None,
        }
    }

    /// The area that filled, and the flag that sizes it.
    fn finding(self, thread: &Thread) -> Finding {
        let vm = thread.vm();
        let of_limit = |area: &str, used: u64, limit: u64, flag: &str| {
            format!(
                "{area} ran out with {} in use. Its limit is {}, which `{flag}` sets.",
                size(used),
                size(limit)
            )
        };
        let headline = match self {
            Shortage::Heap => of_limit(
                "The heap",
                vm.heap.used() as u64,
                vm.options.flags.max_heap_size.unwrap_or(vm.heap.max() as u64),
                "-Xmx",
            ),
            Shortage::Metaspace => {
                let usage = vm.pool_usage(Pool::Metaspace);
                let limit = vm.options.flags.max_metaspace_size.unwrap_or(usage.committed as u64);
                of_limit("Metaspace", usage.committed as u64, limit, "-XX:MaxMetaspaceSize")
            }
            Shortage::DirectBuffers => {
                let [used, limit] =
                    ["RESERVED_MEMORY", "MAX_MEMORY"].map(|field| direct_memory(thread, field).unwrap_or(0));
                of_limit("Direct buffer memory", used, limit, "-XX:MaxDirectMemorySize")
            }
            Shortage::ArraySize => {
                format!(
                    "An array has at most {} elements, and no flag raises that.",
                    count(rjvm_runtime::object::MAX_ARRAY_LENGTH as u64)
                )
            }
            Shortage::Threads => format!(
                "The system refused one more thread beside {}. `ulimit -u` and the cgroup limit their number, and `-Xss` sets their stacks, now {} each.",
                counted(vm.threads.counts().live as u64, "thread"),
                size(vm.options.thread_stack_size as u64)
            ),
        };
        let mut finding = Finding::new(Topic::OutOfMemory, 0, headline);
        if let Some((class, bytes)) =
            REQUEST.get().filter(|(_, bytes)| self == Shortage::Heap && *bytes > vm.heap.max() / 10)
        {
            finding.details.push(format!(
                "It had no room for one `{}` of {}.",
                source_name(&class),
                size(bytes as u64)
            ));
        }
        finding
    }
}

/// Keeps the heap as it is now, if anyone may ask about it. Returns whether this is the first time.
pub fn record(thread: &Thread, shortage: Shortage) -> bool {
    if thread.vm().options.inspection.report.is_none() && !is_explaining(thread) {
        return false;
    }
    let (mut latest, start) = (incident(thread), Instant::now());
    if latest.as_ref().is_some_and(|latest| latest.shortage == shortage && start < latest.replace_after) {
        return false;
    }
    let is_first = latest.take().is_none();
    let mut finding = shortage.finding(thread);
    let snapshot = shortage.topic().map(|_| Snapshot::take(thread)).transpose();
    let snapshot = snapshot.unwrap_or_else(|error| {
        finding.details.push(format!("The heap could not be examined: {error}."));
        None
    });
    let replace_after = Instant::now() + start.elapsed() * PATIENCE;
    *latest =
        Some(Incident { shortage, finding, snapshot, analysis: None, is_explained: false, replace_after });
    is_first
}

impl Incident {
    /// Its findings begin with the area that filled and what holds that.
    fn analysis(&mut self, thread: &Thread) -> Option<&Analysis> {
        match self.snapshot.take().map(|mut snapshot| snapshot.analyse(thread)) {
            Some(Ok(mut analysis)) => {
                analysis.findings.sort_by_key(|finding| Some(finding.topic) != self.shortage.topic());
                analysis.findings.insert(0, self.finding.clone());
                self.analysis = Some(analysis);
            }
            Some(Err(error)) => {
                self.finding.details.push(format!("The heap could not be examined: {error}."))
            }
            None => {}
        }
        self.analysis.as_ref()
    }
}

/// The heap as it was when memory last ran out, if it has.
pub fn latest_analysis(thread: &Thread) -> Option<Analysis> {
    incident(thread).as_mut()?.analysis(thread).cloned()
}

/// Says more about an uncaught exception that is, or was caused by, the latest `OutOfMemoryError`.
pub fn explain(thread: &Thread, exception: Obj) {
    const DEEPEST_CAUSE: usize = 16;
    let mut causes =
        std::iter::successors(Some(exception), |it| it.get_object(thread, fields::THROWABLE_CAUSE))
            .take(DEEPEST_CAUSE);
    let error = causes.find(|cause| cause.is_a(KnownClass::OutOfMemoryError));
    let message = error.and_then(|error| error.get_object(thread, fields::THROWABLE_MESSAGE));
    let Some(shortage) = message
        .and_then(|message| Shortage::of_message(&message.to_text()))
        .filter(|_| is_explaining(thread))
    else {
        return;
    };
    let mut latest = incident(thread);
    let Some(incident) = latest.as_mut().filter(|it| it.shortage == shortage && !it.is_explained) else {
        return;
    };
    incident.is_explained = true;
    let all = incident.analysis(thread).into_iter().flat_map(|analysis| &analysis.findings);
    let holders = all.filter(|finding| Some(finding.topic) == shortage.topic()).take(EXPLAINED_FINDINGS);
    let mut findings: Vec<_> = holders.cloned().collect();
    findings.insert(0, incident.finding.clone());
    // There is nobody to tell if the stream is closed.
    _ = thread
        .in_native(|| io::stderr().write_all(findings_text(&findings, "rjvm: ").to_string().as_bytes()));
}
