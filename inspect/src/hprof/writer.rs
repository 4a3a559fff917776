//! Streams an HPROF file with 8-byte ids, holding one segment at a time.

use std::io::{Result, Write};
use std::time::{SystemTime, UNIX_EPOCH};

use foldhash::HashMap;
use rjvm_classfile::BasicType;

use super::{ClassDump, Id, MAGIC, Root, StackFrame, TYPE_CODES, entry, record, value_size};

const ID_SIZE: usize = size_of::<Id>();
const SEGMENT_SIZE: usize = 1 << 20;
/// A record's length has 32 bits, so a longer array is cut short, as HotSpot does.
const MOST_ARRAY_BYTES: usize = u32::MAX as usize - 32;
/// The serial number of the empty trace that stands for every object's unknown birthplace.
const NO_TRACE: u32 = 1;

/// Appends numbers, each in its own width.
macro_rules! put {
    ($bytes:expr, $($number:expr),+) => {{ $($bytes.extend_from_slice(&$number.to_be_bytes());)+ }};
}

/// Texts, class names and traces must come before the entries of the heap that use them.
pub struct Writer<W> {
    output: W,
    segment: Vec<u8>,
    texts: HashMap<Vec<u8>, Id>,
}

impl<W: Write> Writer<W> {
    pub fn new(mut output: W) -> Result<Self> {
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
        let mut header = MAGIC.to_vec();
        put!(header, ID_SIZE as u32, now.as_millis() as u64);
        output.write_all(&header)?;
        let mut writer = Writer { output, segment: Vec::new(), texts: HashMap::default() };
        writer.trace(NO_TRACE, 0, &[])?;
        Ok(writer)
    }

    pub fn finish(mut self) -> Result<W> {
        self.flush_segment()?;
        self.record(record::END, &[])?;
        Ok(self.output)
    }

    /// The id of a text, which is written when it is first used.
    pub fn text(&mut self, text: &[u8]) -> Result<Id> {
        if let Some(&id) = self.texts.get(text) {
            return Ok(id);
        }
        let id = self.texts.len() as Id + 1;
        self.texts.insert(text.to_vec(), id);
        self.record(record::TEXT, &[&id.to_be_bytes(), text].concat()).map(|()| id)
    }

    pub fn class_name(&mut self, serial: u32, class: Id, name: &[u8]) -> Result<()> {
        let mut body = Vec::new();
        put!(body, serial, class, NO_TRACE, self.text(name)?);
        self.record(record::CLASS_NAME, &body)
    }

    pub fn frame(&mut self, frame: StackFrame) -> Result<()> {
        let mut body = Vec::new();
        put!(
            body,
            frame.id,
            frame.method,
            frame.descriptor,
            frame.source_file,
            frame.class_serial,
            frame.line
        );
        self.record(record::FRAME, &body)
    }

    /// `serial` is at least 2.
    pub fn trace(&mut self, serial: u32, thread: u32, frames: &[Id]) -> Result<()> {
        let mut body = Vec::new();
        put!(body, serial, thread, frames.len() as u32);
        frames.iter().for_each(|frame| put!(body, frame));
        self.record(record::TRACE, &body)
    }

    pub fn root(&mut self, object: Id, root: Root) -> Result<()> {
        match root {
            Root::Class => put!(self.segment, entry::ROOT_CLASS, object),
            Root::Thread { thread, trace } => put!(self.segment, entry::ROOT_THREAD, object, thread, trace),
            Root::Local { thread, depth } => put!(self.segment, entry::ROOT_FRAME, object, thread, depth),
            Root::Vm => put!(self.segment, entry::ROOT_UNKNOWN, object),
        }
        self.end_entry()
    }

    /// `instance_bytes` is the length of an instance's values in the file.
    pub fn class(&mut self, class: &ClassDump, instance_bytes: u32) -> Result<()> {
        let (reserved, constants) = (0 as Id, 0u16);
        let statics = &class.statics[..class.statics.len().min(u16::MAX.into())];
        put!(self.segment, entry::CLASS, class.id, NO_TRACE, class.super_class, class.loader, class.signers);
        put!(self.segment, class.protection_domain, reserved, reserved, instance_bytes, constants);
        put!(self.segment, statics.len() as u16);
        for (field, value) in statics {
            put!(self.segment, field.name, type_code(field.basic_type));
            put_value(&mut self.segment, field.basic_type, *value);
        }
        put!(self.segment, class.fields.len() as u16);
        class.fields.iter().for_each(|field| put!(self.segment, field.name, type_code(field.basic_type)));
        self.end_entry()
    }

    pub fn instance(
        &mut self,
        id: Id,
        class: Id,
        values: impl Iterator<Item = (BasicType, u64)>,
    ) -> Result<()> {
        put!(self.segment, entry::INSTANCE, id, NO_TRACE, class, 0u32);
        let start = self.segment.len();
        values.for_each(|(basic_type, value)| put_value(&mut self.segment, basic_type, value));
        let length = (self.segment.len() - start) as u32;
        self.segment[start - size_of::<u32>()..start].copy_from_slice(&length.to_be_bytes());
        self.end_entry()
    }

    pub fn object_array(
        &mut self,
        id: Id,
        class: Id,
        elements: impl ExactSizeIterator<Item = Id>,
    ) -> Result<()> {
        let length = elements.len().min(MOST_ARRAY_BYTES / ID_SIZE);
        let start = self.segment.len();
        put!(self.segment, entry::OBJECT_ARRAY, id, NO_TRACE, length as u32, class);
        self.array(start, length * ID_SIZE, elements.take(length), |bytes, element| put!(bytes, element))
    }

    /// `elements` are little-endian.
    pub fn primitive_array(&mut self, id: Id, basic_type: BasicType, elements: &[u8]) -> Result<()> {
        const PIECE: usize = 64 << 10;
        let size = value_size(basic_type, ID_SIZE);
        let length = elements.len().min(MOST_ARRAY_BYTES) / size;
        let start = self.segment.len();
        put!(self.segment, entry::PRIMITIVE_ARRAY, id, NO_TRACE, length as u32, type_code(basic_type));
        self.array(start, length * size, elements[..length * size].chunks(PIECE), |bytes, piece| {
            let start = bytes.len();
            bytes.extend_from_slice(piece);
            if size > 1 {
                bytes[start..].chunks_exact_mut(size).for_each(<[u8]>::reverse);
            }
        })
    }

    /// Other tools do not read this entry.
    pub fn hollow_array(&mut self, id: Id, basic_type: BasicType, length: u32) -> Result<()> {
        put!(self.segment, entry::HOLLOW_ARRAY, id, NO_TRACE, length, type_code(basic_type));
        self.end_entry()
    }

    /// Completes the entry at `start` with `bytes` of elements. A large one is streamed as its own segment.
    fn array<T>(
        &mut self,
        start: usize,
        bytes: usize,
        pieces: impl Iterator<Item = T>,
        append: impl Fn(&mut Vec<u8>, T),
    ) -> Result<()> {
        if bytes <= SEGMENT_SIZE {
            pieces.for_each(|piece| append(&mut self.segment, piece));
            return self.end_entry();
        }
        let mut pending = self.segment.split_off(start);
        self.flush_segment()?;
        self.begin_record(record::SEGMENT, pending.len() + bytes)?;
        for piece in pieces {
            append(&mut pending, piece);
            if pending.len() >= SEGMENT_SIZE {
                self.output.write_all(&pending)?;
                pending.clear();
            }
        }
        self.output.write_all(&pending)
    }

    fn end_entry(&mut self) -> Result<()> {
        if self.segment.len() >= SEGMENT_SIZE { self.flush_segment() } else { Ok(()) }
    }

    fn flush_segment(&mut self) -> Result<()> {
        if !self.segment.is_empty() {
            self.begin_record(record::SEGMENT, self.segment.len())?;
            self.output.write_all(&self.segment)?;
            self.segment.clear();
        }
        Ok(())
    }

    fn record(&mut self, tag: u8, body: &[u8]) -> Result<()> {
        self.begin_record(tag, body.len())?;
        self.output.write_all(body)
    }

    fn begin_record(&mut self, tag: u8, length: usize) -> Result<()> {
        let (mut header, time) = (vec![tag], 0u32);
        put!(header, time, length as u32);
        self.output.write_all(&header)
    }
}

fn type_code(basic_type: BasicType) -> u8 {
    TYPE_CODES.iter().find(|(_, known)| *known == basic_type).map_or(0, |(code, _)| *code)
}

#[inline]
fn put_value(bytes: &mut Vec<u8>, basic_type: BasicType, value: u64) {
    match value_size(basic_type, ID_SIZE) {
        1 => bytes.push(value as u8),
        2 => put!(bytes, value as u16),
        4 => put!(bytes, value as u32),
        _ => put!(bytes, value),
    }
}
