//! The heap as a table of spaces, as HotSpot prints it at exit and around collections.

use rjvm_gc::address_map::{EDEN, METADATA, OLD, SURVIVORS};
use rjvm_gc::{Spaces, Usage};

use crate::{Change, Vm};

/// Eden and the occupied survivor space together.
pub(super) fn young_generation(Spaces { eden, survivor, .. }: &Spaces) -> Usage {
    Usage {
        initial: eden.initial + survivor.initial,
        used: eden.used + survivor.used,
        committed: eden.committed + survivor.committed,
        max: eden.max + survivor.max,
    }
}

fn bounds(start: usize, middle: usize, end: usize) -> String {
    format!("[{start:#018x}, {:#018x}, {:#018x})", start + middle, start + end)
}

fn generation(name: &str, usage: Usage, start: usize) -> String {
    let (total, used) = (usage.committed >> 10, usage.used >> 10);
    format!(" {name} total {total}K, used {used}K {}", bounds(start, usage.committed, usage.max))
}

fn space(name: &str, usage: Usage, start: usize) -> String {
    let (total, percent) = (usage.committed >> 10, usage.used * 100 / usage.committed.max(1));
    format!("  {name} space {total}K, {percent:3}% used {}", bounds(start, usage.used, usage.committed))
}

impl Vm {
    /// Each space with its size, use and addresses, on several lines.
    pub fn heap_summary(&self) -> String {
        format!("Heap\n{}", self.summary_lines(&self.heap.spaces(), Some(self.metaspace_usage())).join("\n"))
    }

    pub(super) fn summary_lines(&self, spaces: &Spaces, metaspace: Option<Usage>) -> Vec<String> {
        let (young_name, old_name, old_space) = match self.has(Change::RewordedHeapLog) {
            true => ("DefNew    ", "Tenured   ", "the "),
            false => ("def new generation  ", "tenured generation  ", " the"),
        };
        let [from, to] = [0, 1].map(|other| SURVIVORS[spaces.occupied_survivor ^ other].start);
        let mut lines = vec![
            generation(young_name, young_generation(spaces), EDEN.start),
            space("eden", spaces.eden, EDEN.start),
            space("from", spaces.survivor, from),
            space("to  ", Usage { used: 0, ..spaces.survivor }, to),
            generation(old_name, spaces.old, OLD.start),
            space(old_space, spaces.old, OLD.start),
        ];
        lines.extend(metaspace.map(|metaspace| {
            let [used, committed, reserved] =
                [metaspace.used, metaspace.committed, METADATA.len()].map(|n| n >> 10);
            format!(" Metaspace       used {used}K, committed {committed}K, reserved {reserved}K")
        }));
        lines
    }
}
