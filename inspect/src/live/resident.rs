//! Where the process's resident memory goes, from the kernel's list of its mappings.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;

use rjvm_gc::address_map::{HEAP, IMAGE, METADATA, PAGE_SIZE, RESERVATIONS};
use rjvm_runtime::{Symbol, Thread};

use crate::report::Area;

const JAVA_HEAP: &str = "Java heap";
const TABLES: &str = "Collector's tables";
const BOOT_IMAGE: &str = "Boot image";
const METASPACE: &str = "Metaspace";
const CODE_CACHE: &str = "Code cache";
const STACKS: &str = "Thread stacks";
const DIRECT_BUFFERS: &str = "Direct buffers";
const LIBRARIES: &str = "rjvm and libraries";
const FILES: &str = "Mapped files";
const REST: &str = "Other native memory";

struct Mapping<'a> {
    addresses: Range<usize>,
    is_executable: bool,
    /// Empty if it is anonymous.
    name: &'a str,
    resident: u64,
}

fn mappings(smaps: &str) -> Vec<Mapping<'_>> {
    let mut mappings = Vec::<Mapping>::new();
    for line in smaps.lines() {
        let (first, rest) = line.split_once(' ').unwrap_or_default();
        let address = |digits| usize::from_str_radix(digits, 16).ok();
        if let Some(addresses) =
            first.split_once('-').and_then(|(start, end)| Some(address(start)?..address(end)?))
        {
            let name = rest.splitn(5, ' ').nth(4).unwrap_or_default().trim();
            mappings.push(Mapping {
                addresses,
                is_executable: rest.get(2..3) == Some("x"),
                name,
                resident: 0,
            });
        } else if let ("Rss:", Some(mapping)) = (first, mappings.last_mut()) {
            mapping.resident = rest.trim().trim_end_matches(" kB").parse::<u64>().unwrap_or(0) << 10;
        }
    }
    mappings
}

/// The areas add up to the resident size.
pub fn resident_areas(thread: &Thread) -> io::Result<Vec<Area>> {
    let mut stacks: Vec<usize> = thread.stop_the_world(|world| {
        let inside = |other: &&Thread| {
            [other.execution.stack_end.get().saturating_sub(1), other.native_stack_limit.get()]
        };
        world.threads().iter().flat_map(inside).collect()
    });
    stacks.sort_unstable();
    let smaps = std::fs::read("/proc/self/smaps")?;
    let smaps = String::from_utf8_lossy(&smaps);
    let mappings = mappings(&smaps);
    let is_program =
        |it: &&Mapping| it.is_executable && it.name.starts_with('/') && !it.name.starts_with("/memfd:");
    let programs: Vec<&str> = mappings.iter().filter(is_program).map(|it| it.name).collect();

    let area_of = |Mapping { addresses, is_executable, name, .. }: &Mapping| {
        let (start, is_file) = (addresses.start, name.starts_with('/'));
        let is_reserved = RESERVATIONS.iter().any(|range| range.contains(&start));
        let has_stack =
            stacks.get(stacks.partition_point(|&at| at < start)).is_some_and(|at| addresses.contains(at));
        match () {
            _ if IMAGE.contains(&start) && addresses.end <= IMAGE.end => BOOT_IMAGE,
            _ if is_file && (is_reserved || METADATA.contains(&start)) => BOOT_IMAGE,
            _ if METADATA.contains(&start) => METASPACE,
            _ if (IMAGE.start..HEAP.end).contains(&start) => JAVA_HEAP,
            _ if is_reserved => TABLES,
            _ if *name == "[stack]" || has_stack => STACKS,
            _ if programs.contains(name) || name.starts_with("[v") => LIBRARIES,
            _ if *is_executable => CODE_CACHE,
            _ if is_file => FILES,
            _ => REST,
        }
    };
    let names = [
        JAVA_HEAP,
        TABLES,
        BOOT_IMAGE,
        METASPACE,
        CODE_CACHE,
        STACKS,
        DIRECT_BUFFERS,
        LIBRARIES,
        FILES,
        REST,
    ];
    let mut areas = names.map(|name| Area { name, bytes: 0 });
    let mut add =
        |name, bytes| areas.iter_mut().filter(|area| area.name == name).for_each(|area| area.bytes += bytes);
    for mapping in &mappings {
        // The kernel joins anonymous neighbours, as it does the collector's tables and Metaspace.
        let joined = if mapping.addresses.start < METADATA.start {
            METADATA.start..mapping.addresses.end.min(METADATA.end)
        } else {
            0..0
        };
        let metaspace = present_bytes(joined).unwrap_or(0).min(mapping.resident);
        add(METASPACE, metaspace);
        add(area_of(mapping), mapping.resident - metaspace);
    }
    // Buffers come from `malloc`, and are zeroed when they are made, so all of each is resident.
    let [.., direct, _, _, rest] = &mut areas;
    direct.bytes = direct_memory(thread, "RESERVED_MEMORY").unwrap_or(0).min(rest.bytes);
    rest.bytes -= direct.bytes;
    Ok(areas.into())
}

fn present_bytes(addresses: Range<usize>) -> io::Result<u64> {
    const IS_PRESENT: u64 = 1 << 63;
    let mut entries = vec![[0; size_of::<u64>()]; addresses.len() / PAGE_SIZE];
    if !entries.is_empty() {
        let offset = addresses.start / PAGE_SIZE * size_of::<u64>();
        File::open("/proc/self/pagemap")?.read_exact_at(entries.as_flattened_mut(), offset as u64)?;
    }
    Ok((entries.into_iter().filter(|entry| u64::from_ne_bytes(*entry) & IS_PRESENT != 0).count() * PAGE_SIZE)
        as u64)
}

/// A static field of `java.nio.Bits`, which does the accounting of direct buffers.
pub fn direct_memory(thread: &Thread, field: &str) -> Option<u64> {
    thread.scope(|| {
        let bits = thread.vm().boot_loader().loaded_class(Symbol::existing("java/nio/Bits")?)?;
        let value = thread.get_field(bits.mirror(), bits.field_named(field)?);
        Some(match value.object() {
            Some(atomic) => thread.get_field(atomic, atomic.class().field_named("value")?).long(),
            None => value.long(),
        } as u64)
    })
}
