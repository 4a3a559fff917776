//! The `gc` log, in the line shapes of HotSpot's Serial collector.

use std::fmt;
use std::time::{Duration, Instant};

use rjvm_gc::{CollectionKind, Cycle, Spaces, Tenuring, Usage};
use rjvm_options::Level;

use super::Pause;
use super::summary::young_generation;
use crate::{Change, Vm};

/// The process's user and system time at the start of a stop.
#[derive(Clone, Copy)]
pub(super) struct CpuTimes(Duration, Duration);

impl CpuTimes {
    pub fn if_logged(vm: &Vm) -> Option<CpuTimes> {
        vm.log.enabled("gc,cpu", Level::Info).then(Self::now)
    }

    fn now() -> CpuTimes {
        // SAFETY: `rusage` is plain integers, which `getrusage` fills in.
        let usage = unsafe {
            let mut usage = std::mem::zeroed();
            libc::getrusage(libc::RUSAGE_SELF, &mut usage);
            usage
        };
        let duration = |time: libc::timeval| Duration::new(time.tv_sec as u64, time.tv_usec as u32 * 1000);
        CpuTimes(duration(usage.ru_utime), duration(usage.ru_stime))
    }
}

/// A pool before and after, as `used(committed)->used(committed)`.
struct Transition(Usage, Usage);

impl fmt::Display for Transition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [a, b, c, d] =
            [self.0.used, self.0.committed, self.1.used, self.1.committed].map(|bytes| bytes >> 10);
        write!(f, "{a}K({b}K)->{c}K({d}K)")
    }
}

struct Millis(Duration);

impl fmt::Display for Millis {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.3}ms", self.0.as_secs_f64() * 1000.0)
    }
}

/// A size in the largest unit that divides it.
fn exact_size(bytes: u64) -> String {
    let unit =
        [(30, "G"), (20, "M"), (10, "K")].into_iter().find(|(shift, _)| bytes.trailing_zeros() >= *shift);
    unit.map_or_else(|| format!("{bytes}B"), |(shift, name)| format!("{}{name}", bytes >> shift))
}

/// Writes one collection's lines, each with the time at which it happened.
struct Lines<'a> {
    vm: &'a Vm,
    id: u64,
    now: Instant,
}

impl Lines<'_> {
    fn write(&self, tags: &str, level: Level, text: fmt::Arguments) {
        self.vm.log.write_at(self.now, tags, level, format_args!("GC({}) {text}", self.id));
    }

    fn info(&self, tags: &str, text: fmt::Arguments) {
        self.write(tags, Level::Info, text);
    }

    /// The whole heap, when `counts` collections of each kind have ended.
    fn heap(&self, moment: [&str; 2], counts: [u64; 2], spaces: &Spaces, metaspace: Usage) {
        if !self.vm.log.enabled("gc,heap", Level::Debug) {
            return;
        }
        let is_recent = self.vm.has(Change::RewordedHeapLog);
        let (moment, [young, full]) = (moment[usize::from(is_recent)], counts);
        let title = format!("Heap {moment} GC invocations={} (full {full}):", young + full);
        for line in
            [title].into_iter().chain(self.vm.summary_lines(spaces, (!is_recent).then_some(metaspace)))
        {
            self.write("gc,heap", Level::Debug, format_args!("{line}"));
        }
    }

    fn ages(&self, tenuring: &Tenuring) {
        let Tenuring { bytes_by_age, desired_survivor_size: desired, threshold, max_threshold } = tenuring;
        let threshold = format_args!("threshold {threshold} (max threshold {max_threshold})");
        self.write(
            "gc,age",
            Level::Debug,
            format_args!("Desired survivor size {desired} bytes, new {threshold}"),
        );
        match self.vm.has(Change::RewordedHeapLog) {
            true => self.write("gc,age", Level::Trace, format_args!("Age table:")),
            false => self.write("gc,age", Level::Trace, format_args!("Age table with {threshold}")),
        }
        let mut total = 0;
        for (age, bytes) in bytes_by_age.iter().enumerate().filter(|(_, bytes)| **bytes > 0) {
            total += bytes;
            self.write(
                "gc,age",
                Level::Trace,
                format_args!("- age {age:3}: {bytes:10} bytes, {total:10} total"),
            );
        }
    }
}

pub(super) fn pause(vm: &Vm, pause: &Pause, cpu: Option<CpuTimes>) {
    let collection = &pause.collection;
    let (before, after) = (collection.before, collection.after);
    let kind = if collection.kind == CollectionKind::Young { "Young" } else { "Full" };
    let title = format_args!("Pause {kind} ({})", collection.cause.name());
    let mut lines = Lines { vm, id: collection.id, now: collection.start };
    lines.info("gc,start", title);
    let mut counts = [CollectionKind::Young, CollectionKind::Full].map(|kind| vm.collection_count(kind));
    lines.heap(["before", "Before"], counts, &before, pause.metaspace_before);
    for phase in &collection.phases {
        lines.info("gc,phases,start", format_args!("{}", phase.name));
        lines.now += phase.time;
        lines.info("gc,phases", format_args!("{} {}", phase.name, Millis(phase.time)));
    }
    lines.now = collection.start + collection.pause;
    collection.tenuring.iter().for_each(|tenuring| lines.ages(tenuring));

    let young = Transition(young_generation(&before), young_generation(&after));
    let (eden, from) = (Transition(before.eden, after.eden), Transition(before.survivor, after.survivor));
    lines.info("gc,heap", format_args!("DefNew: {young} Eden: {eden} From: {from}"));
    lines.info("gc,heap", format_args!("Tenured: {}", Transition(before.old, after.old)));
    // There is no compressed class space, so all metadata is in the other part.
    let (metaspace, none) = (
        Transition(pause.metaspace_before, pause.metaspace_after),
        Transition(Usage::default(), Usage::default()),
    );
    lines.info("gc,metaspace", format_args!("Metaspace: {metaspace} NonClass: {metaspace} Class: {none}"));
    counts[collection.kind as usize] += 1;
    lines.heap(["after", "After"], counts, &after, pause.metaspace_after);
    let [from, to, capacity] =
        [before.total().used, after.total().used, after.total().committed].map(|n| n >> 20);
    lines.info("gc", format_args!("{title} {from}M->{to}M({capacity}M) {}", Millis(collection.pause)));
    if let Some(start) = cpu {
        let now = CpuTimes::now();
        let [user, system, real] =
            [now.0 - start.0, now.1 - start.1, collection.pause].map(|t| t.as_secs_f64());
        lines.info("gc,cpu", format_args!("User={user:.2}s Sys={system:.2}s Real={real:.2}s"));
    }
}

pub(super) fn cycle(vm: &Vm, cycle: &Cycle) {
    let Cycle { id, cause, .. } = cycle;
    let (freed, live, pause, total) =
        (cycle.freed >> 10, cycle.live >> 10, Millis(cycle.pause), Millis(cycle.total));
    let text = format_args!(
        "Concurrent Cycle({id}) ({cause}) freed {freed}K, live {live}K, pauses {pause}, total {total}"
    );
    vm.log.write("gc,marking", Level::Info, text);
}

impl Vm {
    /// Writes the first lines, and arranges for the last.
    pub(crate) fn begin_gc_log(&self) {
        self.at_exit(|thread| thread.vm().log_heap_at_exit());
        self.log.write("gc", Level::Info, format_args!("Using Serial"));
        if !self.log.enabled("gc,init", Level::Info) {
            return;
        }
        let flags = &self.options.flags;
        let sizes = [
            ("Min", flags.min_heap_size),
            ("Initial", flags.initial_heap_size),
            ("Max", flags.max_heap_size),
        ];
        let init = |text: fmt::Arguments| self.log.write("gc,init", Level::Info, text);
        // SAFETY: `sysconf` has no preconditions.
        let processors = unsafe { libc::sysconf(libc::_SC_NPROCESSORS_CONF) };
        init(format_args!("Version: {} (release)", self.jdk.version));
        init(format_args!("CPUs: {processors} total, {} available", self.heap.processors()));
        init(format_args!("Memory: {}M", self.heap.available_memory() >> 20));
        init(format_args!("Compressed Oops: Enabled (Zero based)"));
        for (name, size) in sizes {
            let size = exact_size(size.unwrap_or_default());
            init(format_args!("Heap {name} Capacity: {size}"));
        }
        init(format_args!("Pre-touch: Disabled"));
    }

    fn log_heap_at_exit(&self) {
        let tags = if self.has(Change::RewordedHeapLog) { "gc,exit" } else { "gc,heap,exit" };
        if self.log.enabled(tags, Level::Info) {
            self.log.write(tags, Level::Info, format_args!("{}", self.heap_summary()));
        }
    }
}
