//! The first pass over a dump, which numbers its objects and keeps everything else that is small.

use std::sync::Arc;

use foldhash::HashMap;
use rjvm_classfile::{BasicType, mutf8};

use super::ids::Entry;
use super::{ClassKind, NO_EDGE, Node};
use crate::hprof::{ClassDump, Error, Id, Item, Reader, Result, Root, StackFrame};
use crate::wording::{printable, source_name};

/// Enough neighbours to tell how objects are laid out.
const NEIGHBOURS: usize = 20_000;

/// What the file says of a class, or only that it has instances.
pub struct Mention {
    pub dump: Option<Box<ClassDump>>,
    /// Known once it has an instance.
    pub kind: Option<ClassKind>,
    /// The length in the file of its first instance's values.
    pub values: usize,
}

/// An object that another follows in the file and in memory.
#[derive(Clone, Copy, Default)]
pub struct Neighbour {
    pub class: u32,
    pub length: u32,
    pub distance: u64,
}

#[derive(Default)]
pub struct Index {
    pub id_size: usize,
    /// Of the uncompressed dump, up to the end of the heap.
    pub length: u64,
    pub classes: Vec<Mention>,
    pub class_indices: HashMap<Id, u32>,
    /// By node.
    pub class_of: Vec<u32>,
    pub entries: Vec<Entry>,
    pub segments: Vec<Node>,
    pub roots: Vec<(Id, Root)>,
    pub neighbours: Vec<Neighbour>,
    pub traces: HashMap<u32, Vec<Id>>,
    frames: HashMap<Id, StackFrame>,
    /// Most texts are never used, so they are kept as ranges of one buffer.
    texts: HashMap<Id, std::ops::Range<usize>>,
    text_bytes: Vec<u8>,
    names: HashMap<Id, Id>,
    names_by_serial: HashMap<u32, Id>,
    /// By `BasicType`.
    primitive_arrays: [Option<u32>; 8],
    previous: (Id, Neighbour),
}

impl Index {
    pub fn read(mut reader: Reader) -> Result<Index> {
        let mut index = Index { id_size: reader.id_size, class_of: vec![0], ..Default::default() };
        while let Some(item) = reader.item()? {
            let is_consistent = index.add(item);
            if !is_consistent {
                return Err(reader
                    .input
                    .damaged("an object differs in kind or size from others of its class"));
            }
            if index.class_of.len() + index.classes.len() + index.roots.len() >= NO_EDGE as usize {
                return Err(Error::TooLarge);
            }
        }
        Ok(Index { length: reader.input.offset(), ..index })
    }

    #[inline]
    fn add(&mut self, item: Item) -> bool {
        match item {
            Item::Instance { id, class, values } => {
                let class = self.class_index(class);
                return self.add_object(id, class, ClassKind::Instance, values.len(), 0);
            }
            Item::ObjectArray { id, class, length } => {
                let class = self.class_index(class);
                return self.add_object(id, class, ClassKind::ObjectArray, 0, length);
            }
            Item::PrimitiveArray { id, basic_type, length, .. } => {
                let class = self.primitive_array_class(basic_type);
                return self.add_object(id, class, ClassKind::PrimitiveArray(basic_type), 0, length);
            }
            Item::Text(id, text) => {
                self.texts.insert(id, self.text_bytes.len()..self.text_bytes.len() + text.len());
                self.text_bytes.extend_from_slice(text);
            }
            Item::ClassName { serial, class, name } => {
                self.names.insert(class, name);
                self.names_by_serial.insert(serial, name);
            }
            Item::Frame(frame) => _ = self.frames.insert(frame.id, frame),
            Item::Trace { serial, frames } => _ = self.traces.insert(serial, frames),
            Item::Segment => self.segments.push(self.class_of.len() as Node),
            Item::Root(id, root) => self.roots.push((id, root)),
            Item::Class(dump) => {
                let index = self.class_index(dump.id);
                self.classes[index as usize].dump = Some(dump);
            }
        }
        true
    }

    #[inline]
    fn add_object(&mut self, id: Id, class: u32, kind: ClassKind, values: usize, length: u32) -> bool {
        if self.neighbours.len() < NEIGHBOURS {
            let next = (id, Neighbour { class, length, distance: 0 });
            let (before, neighbour) = std::mem::replace(&mut self.previous, next);
            if before != 0 && id > before {
                self.neighbours.push(Neighbour { distance: id - before, ..neighbour });
            }
        }
        self.entries.push(Entry { id, node: self.class_of.len() as Node });
        self.class_of.push(class);
        let mention = &mut self.classes[class as usize];
        if mention.kind.is_none() {
            (mention.kind, mention.values) = (Some(kind), values);
        }
        (mention.kind, mention.values) == (Some(kind), values)
    }

    #[inline]
    fn class_index(&mut self, id: Id) -> u32 {
        *self.class_indices.entry(id).or_insert_with(|| new_mention(&mut self.classes))
    }

    /// The file gives a primitive array no class, only a type.
    fn primitive_array_class(&mut self, element: BasicType) -> u32 {
        *self.primitive_arrays[element as usize].get_or_insert_with(|| new_mention(&mut self.classes))
    }

    fn raw_text(&self, id: Id) -> &[u8] {
        self.texts.get(&id).map_or(b"?", |range| &self.text_bytes[range.clone()])
    }

    pub fn text(&self, id: Id) -> Arc<str> {
        printable(&mutf8::to_string(self.raw_text(id))).into()
    }

    /// As Java source writes it.
    pub fn class_name(&self, class: Id) -> Arc<str> {
        self.source_name(self.names.get(&class))
    }

    fn source_name(&self, name: Option<&Id>) -> Arc<str> {
        source_name(self.raw_text(name.copied().unwrap_or_default())).into()
    }

    /// As a line of a stack trace has it.
    pub fn frame(&self, id: Id) -> Arc<str> {
        let Some(frame) = self.frames.get(&id) else { return "?".into() };
        let (class, method) =
            (self.source_name(self.names_by_serial.get(&frame.class_serial)), self.text(frame.method));
        match frame.line {
            StackFrame::NATIVE => format!("{class}.{method}(Native Method)"),
            line @ 1.. => format!("{class}.{method}({}:{line})", self.text(frame.source_file)),
            _ => format!("{class}.{method}({})", self.text(frame.source_file)),
        }
        .into()
    }
}

fn new_mention(classes: &mut Vec<Mention>) -> u32 {
    classes.push(Mention { dump: None, kind: None, values: 0 });
    classes.len() as u32 - 1
}
