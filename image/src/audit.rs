//! Checks that nothing of the builder's process is about to be saved. A JDK that fails them, being newer
//! than they are, gets no image and boots normally.

use std::ops::Range;

use anyhow::{Result, bail, ensure};
use rjvm_classfile::BasicType;
use rjvm_gc::Ref;
use rjvm_gc::address_map::IMAGE;
use rjvm_runtime::{Class, Field, KnownClass, Loader, Obj, Thread, fields};

use crate::build::MARKER;
use crate::fields::{Place, for_each_object, loaded};
use crate::manifest::property_hash;
use crate::warm_up;

/// Their statics hold seeds, the environment, the processor count, counters that programs see, or settings
/// from files that the key does not cover.
const FORBIDDEN: [&str; 17] = [
    "java/io/File$TempDirectory",
    "java/lang/ProcessEnvironment",
    "java/lang/ProcessHandleImpl",
    "java/lang/ProcessImpl",
    "java/lang/reflect/Proxy$ProxyBuilder",
    "java/net/InetAddress",
    "java/nio/file/TempFileHelper",
    "java/security/SecureRandom",
    "java/security/Security",
    "java/util/Currency",
    "java/util/SplittableRandom",
    "java/util/UUID$Holder",
    "java/util/concurrent/Executors$DefaultThreadFactory",
    "java/util/concurrent/ForkJoinPool",
    "java/util/concurrent/ThreadLocalRandom",
    "java/util/concurrent/atomic/Striped64",
    "java/util/logging/LogManager",
];
/// The only threads that may be held, since they start only once a reference has died.
const REFERENCE_THREADS: [&str; 3] = ["Reference Handler", "Finalizer", "Common-Cleaner"];
/// Above the heap, its tables and the JDK's class image, which lie at the same addresses in every run.
const LOWEST_NATIVE_ADDRESS: usize = 1 << 40;

pub fn before_freezing(thread: &Thread) -> Result<()> {
    warm_up::settle(thread)?;
    for name in FORBIDDEN {
        ensure!(!loaded(thread, name).is_some_and(Class::is_initialized), "{name} was initialised");
    }
    if loaded(thread, "java/util/TimeZone").is_some() {
        let zone = Place::of_static(thread, "java/util/TimeZone", "defaultTimeZone")?;
        ensure!(zone.get().object().is_none(), "the default time zone was read");
    }
    for held in thread.held_threads() {
        let name = Place::of(thread, held, "name")?.object()?.to_text();
        ensure!(REFERENCE_THREADS.contains(&name.as_str()), "the thread {name} was started");
    }
    let kept = Loader::all().into_iter().find(|loader| !loader.arena.is_permanent());
    kept.map_or(Ok(()), |loader| bail!("the loader {} is still in use", loader.describe(thread)))
}

/// An object's fields, and for a mirror the static fields of its class too.
fn fields_of(object: Obj) -> impl Iterator<Item = &'static Field> {
    let own = object.class().ancestry().flat_map(|class| class.fields).filter(|field| !field.is_static());
    own.chain(object.as_class().into_iter().flat_map(|class| class.fields).filter(|field| field.is_static()))
}

pub fn slots_referring_to(thread: &Thread, target: Obj) -> Vec<usize> {
    debug_assert!(IMAGE.contains(&target.raw().address()));
    let mut slots = Vec::new();
    for_each_object(thread, |object| {
        for field in fields_of(object).filter(|field| field.basic_type == BasicType::Reference) {
            let slot = object.raw().address() + field.offset as usize;
            // SAFETY: that is a reference field of the object.
            slots.extend((unsafe { (slot as *const Ref).read() } == target.raw()).then_some(slot));
        }
    });
    slots
}

/// Looks for native addresses, open files, and copies of the placeholders, which resuming would not replace.
pub fn frozen_heap(thread: &Thread, placeholders: &[Obj]) -> Result<()> {
    let mapped = native_memory()?;
    let placeholder_texts: Vec<_> =
        placeholders.iter().map(|string| string.get_raw(fields::STRING_VALUE)).collect();
    let (marker, mut faults) = (memchr::memmem::Finder::new(MARKER), Vec::new());
    for_each_object(thread, |object| {
        let class = object.class();
        if class.name.is("[B") && !placeholder_texts.contains(&object.raw()) {
            let bytes = object.to_vec::<u8>();
            faults.extend(
                marker.find(&bytes).map(|_| format!("the text {:.200}", String::from_utf8_lossy(&bytes))),
            );
        }
        if class.is_array() && class.basic_type == BasicType::Reference {
            let holds = |index| {
                thread.scope(|| {
                    object.element(thread, index).is_some_and(|element| placeholders.contains(&element))
                })
            };
            faults.extend((0..object.length()).any(holds).then(|| "a placeholder in an array".to_owned()));
        }
        if class.name.is("java/io/FileDescriptor")
            && Place::of(thread, object, "fd").is_ok_and(|fd| fd.get().int() > 2)
        {
            faults.push("an open file".to_owned());
        }
        let is_thread_address = |field: &Field| object.is_a(KnownClass::Thread) && field.name.is("eetop");
        for field in
            fields_of(object).filter(|field| field.basic_type == BasicType::Long && !is_thread_address(field))
        {
            let value = thread.get_field(object, field).long() as usize;
            if value >= LOWEST_NATIVE_ADDRESS && mapped.iter().any(|range| range.contains(&value)) {
                faults.push(format!("a native address in {}.{}", field.class(), field.name));
            }
        }
    });
    ensure!(faults.is_empty(), "the heap holds {}", faults.join(", "));
    Ok(())
}

fn native_memory() -> Result<Vec<Range<usize>>> {
    let range = |line: &str| {
        let (start, end) = line.split(' ').next()?.split_once('-')?;
        Some(usize::from_str_radix(start, 16).ok()?..usize::from_str_radix(end, 16).ok()?)
    };
    Ok(String::from_utf8_lossy(&std::fs::read("/proc/self/maps")?).lines().filter_map(range).collect())
}

/// A constant is interned when the code that names it first runs, so every property that was read by a
/// constant name is among the interned strings that look like such a name.
pub fn read_properties(thread: &Thread) -> Vec<u32> {
    let is_name = |text: &Vec<u8>| {
        text.contains(&b'.') && text.iter().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(byte))
    };
    let names = thread.interned_strings().into_iter().map(Obj::to_mutf8).filter(is_name);
    let mut hashes: Vec<_> = names.map(|name| property_hash(&name)).collect();
    hashes.sort_unstable();
    hashes
}
