//! Heap dumps: the reader, the graph, the analysis and both forms of the report.

use std::io::{Cursor, Read, Result};

use flate2::Compression;
use flate2::bufread::GzEncoder;
use rjvm_classfile::BasicType::{self, Byte, Int, Reference};
use rjvm_inspect::hprof::{ClassDump, Field, Id, Root, StackFrame, Writer};

type Fields = &'static [(&'static str, BasicType)];

/// Each class by its name, with the index of its superclass and the fields that the analysis looks at.
const CLASSES: [(&str, usize, Fields); 10] = [
    ("java/lang/Object", usize::MAX, &[]),
    ("java/lang/Class", 0, &[]),
    ("java/lang/String", 0, &[("value", Reference), ("coder", Byte)]),
    ("java/lang/Thread", 0, &[("name", Reference), ("threadStatus", Int), ("holder", Reference)]),
    ("java/lang/ClassLoader", 0, &[("name", Reference), ("parent", Reference), ("ucp", Reference)]),
    ("java/lang/ref/Reference", 0, &[("referent", Reference), ("discovered", Reference)]),
    ("java/lang/ref/SoftReference", 5, &[]),
    ("java/nio/DirectByteBuffer", 0, &[("capacity", Int), ("cleaner", Reference)]),
    ("java/util/HashMap$Node", 0, &[("value", Reference), ("next", Reference)]),
    ("[Ljava/lang/Object;", 0, &[]),
];
const INSTANCES: u64 = 16;

fn class_id(index: usize) -> Id {
    if index < CLASSES.len() { 0x1000 + 0x100 * index as Id } else { 0 }
}

/// The ids after those of the instances are of the three arrays.
fn object_id(number: u64) -> Id {
    0x8000 + 0x40 * (number % (INSTANCES + 3))
}

/// Heaps that are wired in different ways, and one gzipped.
pub fn seeds() -> Vec<Vec<u8>> {
    let mut seeds: Vec<_> = (1..6).map(|stride| dump(stride).unwrap()).collect();
    let mut zipped = Vec::new();
    GzEncoder::new(&*seeds[0], Compression::fast()).read_to_end(&mut zipped).unwrap();
    seeds.push(zipped);
    seeds
}

fn dump(stride: u64) -> Result<Vec<u8>> {
    let mut writer = Writer::new(Vec::new())?;
    let mut targets = (0..).map(|number| object_id(number * stride));
    let mut classes = Vec::new();
    for (index, (name, parent, fields)) in CLASSES.into_iter().enumerate() {
        writer.class_name(index as u32 + 1, class_id(index), name.as_bytes())?;
        let mut field =
            |&(name, basic_type): &(&str, _)| Ok(Field { name: writer.text(name.as_bytes())?, basic_type });
        classes.push(ClassDump {
            id: class_id(index),
            super_class: class_id(parent),
            loader: if index == 8 { object_id(2) } else { 0 },
            statics: vec![(field(&("root", Reference))?, object_id(index as u64 * stride))],
            fields: fields.iter().map(field).collect::<Result<_>>()?,
            ..ClassDump::default()
        });
    }
    let text = writer.text(b"run")?;
    writer.frame(StackFrame {
        id: 1,
        method: text,
        descriptor: text,
        source_file: text,
        class_serial: 4,
        line: 7,
    })?;
    writer.trace(2, 1, &[1])?;
    writer.root(object_id(1), Root::Thread { thread: 1, trace: 2 })?;
    writer.root(object_id(INSTANCES + 1), Root::Local { thread: 1, depth: 0 })?;
    for class in &classes {
        writer.class(class, 0)?;
        writer.root(class.id, if class.loader == 0 { Root::Class } else { Root::Vm })?;
    }
    for number in 0..INSTANCES {
        let index = 2 + number as usize % 7;
        let fields = CLASSES[index].2.iter().chain(CLASSES[CLASSES[index].1].2);
        let values = fields.zip(&mut targets).map(|(field, target)| (field.1, target));
        writer.instance(object_id(number), class_id(index), values)?;
    }
    writer.primitive_array(object_id(INSTANCES), Byte, b"<name>")?;
    writer.object_array(
        object_id(INSTANCES + 1),
        class_id(9),
        (0..9).map(|number| object_id(number as u64 * 2)),
    )?;
    writer.hollow_array(object_id(INSTANCES + 2), Int, 50_000_000)?;
    let mut bytes = writer.finish()?;
    // The time of writing would make runs differ.
    bytes[23..31].fill(0);
    Ok(bytes)
}

pub fn run(bytes: &[u8]) -> bool {
    let report = rjvm_inspect::inspect(&mut Cursor::new(bytes), "dump", &|_| {});
    report.map(|report| (report.page(), report.json().unwrap())).map_err(|error| error.to_string()).is_ok()
}
