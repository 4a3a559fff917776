//! The `gc` log, in the line shapes of HotSpot's Serial collector.

use std::fmt;
use std::time::{Duration, Instant};

use rjvm_gc::address_map::{METADATA, OLD};
use rjvm_gc::{CollectionKind, Cycle, Tenuring, Usage};
use rjvm_options::Level;

use super::Pause;
use crate::Vm;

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
struct Change(Usage, Usage);

impl fmt::Display for Change {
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

fn sum(a: Usage, b: Usage) -> Usage {
    Usage { used: a.used + b.used, committed: a.committed + b.committed, ..a }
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

    fn ages(&self, tenuring: &Tenuring) {
        let Tenuring { bytes_by_age, desired_survivor_size: desired, threshold, max_threshold } = tenuring;
        let threshold = format_args!("threshold {threshold} (max threshold {max_threshold})");
        self.write(
            "gc,age",
            Level::Debug,
            format_args!("Desired survivor size {desired} bytes, new {threshold}"),
        );
        match self.vm.jdk.feature {
            25.. => self.write("gc,age", Level::Trace, format_args!("Age table:")),
            _ => self.write("gc,age", Level::Trace, format_args!("Age table with {threshold}")),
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
    for phase in &collection.phases {
        lines.info("gc,phases,start", format_args!("{}", phase.name));
        lines.now += phase.time;
        lines.info("gc,phases", format_args!("{} {}", phase.name, Millis(phase.time)));
    }
    lines.now = collection.start + collection.pause;
    collection.tenuring.iter().for_each(|tenuring| lines.ages(tenuring));

    let young = Change(sum(before.eden, before.survivor), sum(after.eden, after.survivor));
    let (eden, from) = (Change(before.eden, after.eden), Change(before.survivor, after.survivor));
    lines.info("gc,heap", format_args!("DefNew: {young} Eden: {eden} From: {from}"));
    lines.info("gc,heap", format_args!("Tenured: {}", Change(before.old, after.old)));
    // There is no compressed class space, so all metadata is in the other part.
    let (metaspace, none) =
        (Change(pause.metaspace_before, pause.metaspace_after), Change(Usage::default(), Usage::default()));
    lines.info("gc,metaspace", format_args!("Metaspace: {metaspace} NonClass: {metaspace} Class: {none}"));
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
        self.log.write("gc,init", Level::Info, format_args!("Compressed Oops: Enabled (Zero based)"));
        for (name, size) in sizes {
            let size = exact_size(size.unwrap_or_default());
            self.log.write("gc,init", Level::Info, format_args!("Heap {name} Capacity: {size}"));
        }
        self.log.write("gc,init", Level::Info, format_args!("Pre-touch: Disabled"));
    }

    fn log_heap_at_exit(&self) {
        let tags = if self.jdk.feature >= 25 { "gc,exit" } else { "gc,heap,exit" };
        if self.log.enabled(tags, Level::Info) {
            self.log.write(tags, Level::Info, format_args!("{}", self.heap_summary()));
        }
    }

    /// Each space with its size, use and addresses, on several lines.
    pub fn heap_summary(&self) -> String {
        let (spaces, metaspace) = (self.heap.spaces(), self.metaspace_usage());
        let [eden, from, to] = self.heap.young_addresses();
        let (young_name, old_name, old_space) = match self.jdk.feature {
            25.. => ("DefNew    ", "Tenured   ", "the "),
            _ => ("def new generation  ", "tenured generation  ", " the"),
        };
        let bounds = |start: usize, middle: usize, end: usize| {
            format!("[{start:#018x}, {:#018x}, {:#018x})", start + middle, start + end)
        };
        let generation = |name: &str, usage: Usage, start: usize| {
            let (total, used, bounds) =
                (usage.committed >> 10, usage.used >> 10, bounds(start, usage.committed, usage.max));
            format!(" {name} total {total}K, used {used}K {bounds}")
        };
        let space = |name: &str, usage: Usage, start: usize| {
            let (total, percent) = (usage.committed >> 10, usage.used * 100 / usage.committed.max(1));
            format!(
                "  {name} space {total}K, {percent:3}% used {}",
                bounds(start, usage.used, usage.committed)
            )
        };
        let [used, committed, reserved] =
            [metaspace.used, metaspace.committed, METADATA.len()].map(|n| n >> 10);
        [
            "Heap".to_owned(),
            generation(
                young_name,
                Usage { max: spaces.eden.max + spaces.survivor.max, ..sum(spaces.eden, spaces.survivor) },
                eden,
            ),
            space("eden", spaces.eden, eden),
            space("from", spaces.survivor, from),
            space("to  ", Usage { used: 0, ..spaces.survivor }, to),
            generation(old_name, spaces.old, OLD.start),
            space(old_space, spaces.old, OLD.start),
            format!(" Metaspace       used {used}K, committed {committed}K, reserved {reserved}K"),
        ]
        .join("\n")
    }
}
