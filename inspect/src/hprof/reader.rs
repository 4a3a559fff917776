//! Parses a dump into a stream of items, and trusts none of its lengths.

use rjvm_classfile::BasicType;

use super::{
    ClassDump, Error, Field, Id, Input, MAGIC, Result, Root, StackFrame, TYPE_CODES, entry, record,
    value_size,
};

/// No VM makes a larger instance or name, so a larger length is not believed.
const LARGEST_ITEM: usize = 16 << 20;
/// Only a shorter primitive array is given with its elements.
pub const LONGEST_NAME: usize = 512;

pub enum Item<'a> {
    Text(Id, &'a [u8]),
    ClassName {
        serial: u32,
        class: Id,
        name: Id,
    },
    Frame(StackFrame),
    Trace {
        serial: u32,
        frames: Vec<Id>,
    },
    /// A segment begins, which [`Reader::skip_segment`] can pass over.
    Segment,
    Root(Id, Root),
    Class(Box<ClassDump>),
    Instance {
        id: Id,
        class: Id,
        values: &'a [u8],
    },
    /// [`Reader::element`] gives the elements.
    ObjectArray {
        id: Id,
        class: Id,
        length: u32,
    },
    PrimitiveArray {
        id: Id,
        basic_type: BasicType,
        length: u32,
        elements: Option<&'a [u8]>,
    },
}

/// How much of the heap has been seen.
#[derive(Clone, Copy, PartialEq)]
enum Heap {
    None,
    Some,
    All,
}

pub struct Reader<'a> {
    pub input: Input<'a>,
    pub id_size: usize,
    heap: Heap,
    /// Where the last record or array ends, whether or not it has been read to there.
    item_end: u64,
    segment_end: u64,
}

impl<'a> Reader<'a> {
    pub fn new(mut input: Input<'a>) -> Result<Self> {
        let start = input.peek(MAGIC.len())?;
        let family = &MAGIC[..MAGIC.len() - 2];
        if start.is_empty() || !family.starts_with(&start[..start.len().min(family.len())]) {
            return Err(Error::Foreign(what_else(start)));
        }
        if !matches!(input.bytes(MAGIC.len())?, [.., b'1' | b'2', 0]) {
            return Err(Error::Foreign("its version of the format is not 1.0.1 or 1.0.2"));
        }
        let id_size = input.u32()? as usize;
        if !matches!(id_size, 4 | 8) {
            return Err(input.damaged(format!("its ids have {id_size} bytes")));
        }
        let _time = input.number(size_of::<u64>())?;
        Ok(Reader { input, id_size, heap: Heap::None, item_end: 0, segment_end: 0 })
    }

    /// None after the first heap in the file.
    #[inline]
    pub fn item(&mut self) -> Result<Option<Item<'_>>> {
        let offset = self.input.offset();
        if self.item_end > offset {
            self.input.skip(self.item_end - offset)?;
        }
        if self.input.offset() < self.segment_end { self.entry().map(Some) } else { self.record() }
    }

    /// The next element of the array that was the last item.
    #[inline]
    pub fn element(&mut self) -> Result<Id> {
        self.id()
    }

    pub fn skip_segment(&mut self) {
        self.item_end = self.segment_end;
    }

    #[inline]
    fn id(&mut self) -> Result<Id> {
        self.input.number(self.id_size)
    }

    fn record(&mut self) -> Result<Option<Item<'_>>> {
        if self.input.offset() > self.segment_end.max(self.item_end) && self.segment_end != 0 {
            return Err(self.input.damaged("an item runs past the end of its record"));
        }
        while self.heap != Heap::All {
            if self.input.peek(1)?.is_empty() {
                return Err(Error::Truncated(self.input.offset()));
            }
            let (tag, _time, length) = (self.input.u8()?, self.input.u32()?, self.input.u32()?);
            self.item_end = self.input.offset() + u64::from(length);
            return Ok(Some(match tag {
                record::TEXT => {
                    let id = self.id()?;
                    Item::Text(id, self.bytes((length as usize).wrapping_sub(self.id_size))?)
                }
                record::CLASS_NAME => {
                    let (serial, class, _trace) = (self.input.u32()?, self.id()?, self.input.u32()?);
                    Item::ClassName { serial, class, name: self.id()? }
                }
                record::FRAME => Item::Frame(StackFrame {
                    id: self.id()?,
                    method: self.id()?,
                    descriptor: self.id()?,
                    source_file: self.id()?,
                    class_serial: self.input.u32()?,
                    line: self.input.u32()? as i32,
                }),
                record::TRACE => {
                    let (serial, _thread, count) = (self.input.u32()?, self.input.u32()?, self.input.u32()?);
                    let count = (count as usize).min(length as usize / self.id_size);
                    Item::Trace { serial, frames: (0..count).map(|_| self.id()).collect::<Result<_>>()? }
                }
                record::SEGMENT | record::WHOLE_HEAP => {
                    self.heap = if tag == record::SEGMENT { Heap::Some } else { Heap::All };
                    self.segment_end = std::mem::take(&mut self.item_end);
                    Item::Segment
                }
                record::END if self.heap == Heap::Some => break,
                ..=record::END => {
                    self.input.skip(length.into())?;
                    continue;
                }
                _ => return Err(self.input.damaged(format!("no record has the tag {tag:#04x}"))),
            }));
        }
        Ok(None)
    }

    #[inline]
    fn entry(&mut self) -> Result<Item<'_>> {
        let (tag, id) = (self.input.u8()?, self.id()?);
        Ok(match tag {
            entry::INSTANCE => {
                let (_trace, class, length) = (self.input.u32()?, self.id()?, self.input.u32()?);
                Item::Instance { id, class, values: self.bytes(length as usize)? }
            }
            entry::OBJECT_ARRAY => {
                let (_trace, length, class) = (self.input.u32()?, self.input.u32()?, self.id()?);
                self.expect_elements(length as usize * self.id_size)?;
                Item::ObjectArray { id, class, length }
            }
            entry::PRIMITIVE_ARRAY | entry::HOLLOW_ARRAY => {
                let (_trace, length, basic_type) = (self.input.u32()?, self.input.u32()?, self.basic_type()?);
                if basic_type == BasicType::Reference {
                    return Err(self.input.damaged("a primitive array holds references"));
                }
                let mut elements = None;
                if tag == entry::PRIMITIVE_ARRAY {
                    let size = length as usize * value_size(basic_type, self.id_size);
                    self.expect_elements(size)?;
                    elements = (size <= LONGEST_NAME).then(|| self.input.bytes(size)).transpose()?;
                }
                Item::PrimitiveArray { id, basic_type, length, elements }
            }
            entry::CLASS => Item::Class(Box::new(self.class(id)?)),
            _ => Item::Root(id, self.root(tag)?),
        })
    }

    #[inline]
    fn bytes(&mut self, count: usize) -> Result<&[u8]> {
        if count > LARGEST_ITEM {
            return Err(self.input.damaged("a length is out of all proportion"));
        }
        self.input.bytes(count)
    }

    #[inline]
    fn expect_elements(&mut self, bytes: usize) -> Result<()> {
        self.item_end = self.input.offset() + bytes as u64;
        match self.item_end <= self.segment_end {
            true => Ok(()),
            false => Err(self.input.damaged("an array runs past the end of its record")),
        }
    }

    fn root(&mut self, tag: u8) -> Result<Root> {
        Ok(match tag {
            entry::ROOT_CLASS => Root::Class,
            entry::ROOT_THREAD => Root::Thread { thread: self.input.u32()?, trace: self.input.u32()? },
            entry::ROOT_FRAME | entry::ROOT_JNI_LOCAL => {
                Root::Local { thread: self.input.u32()?, depth: self.input.u32()? }
            }
            entry::ROOT_NATIVE_STACK | entry::ROOT_THREAD_BLOCK => {
                Root::Local { thread: self.input.u32()?, depth: u32::MAX }
            }
            entry::ROOT_JNI_GLOBAL => self.id().map(|_reference| Root::Vm)?,
            entry::ROOT_UNKNOWN | entry::ROOT_MONITOR => Root::Vm,
            _ => return Err(self.input.damaged(format!("nothing in a heap has the tag {tag:#04x}"))),
        })
    }

    fn class(&mut self, id: Id) -> Result<ClassDump> {
        let (_trace, super_class, loader) = (self.input.u32()?, self.id()?, self.id()?);
        let (signers, protection_domain) = (self.id()?, self.id()?);
        let (_reserved, _instance_bytes) = ([self.id()?, self.id()?], self.input.u32()?);
        let _constants = self.list(|this| {
            let (_index, basic_type) = (this.input.number(size_of::<u16>())?, this.basic_type()?);
            this.value(basic_type)
        })?;
        let statics =
            self.list(|this| this.field().and_then(|field| Ok((field, this.value(field.basic_type)?))))?;
        Ok(ClassDump {
            id,
            super_class,
            loader,
            signers,
            protection_domain,
            statics,
            fields: self.list(Self::field)?,
        })
    }

    fn list<T>(&mut self, item: fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        (0..self.input.number(size_of::<u16>())?).map(|_| item(self)).collect()
    }

    fn field(&mut self) -> Result<Field> {
        Ok(Field { name: self.id()?, basic_type: self.basic_type()? })
    }

    fn value(&mut self, basic_type: BasicType) -> Result<u64> {
        self.input.number(value_size(basic_type, self.id_size))
    }

    #[inline]
    fn basic_type(&mut self) -> Result<BasicType> {
        let code = self.input.u8()?;
        let found = TYPE_CODES.iter().find(|(known, _)| *known == code);
        found
            .map(|(_, basic_type)| *basic_type)
            .ok_or_else(|| self.input.damaged(format!("no type has the code {code}")))
    }
}

/// Names what people mistake for a heap dump.
fn what_else(start: &[u8]) -> &'static str {
    match start {
        [] => "it is empty",
        [b'P', b'K', ..] => "it is a zip archive, which must be unpacked first",
        [0x7F, b'E', b'L', b'F', ..] => "it is a core dump or a program",
        [b'F', b'L', b'R', 0, ..] => "it is a Flight Recorder file",
        [0, _, b'p', b'o', b'r', b't', ..] => "it is a portable heap dump of OpenJ9",
        [0xFD, b'7', b'z', ..] | [0x28, 0xB5, 0x2F, 0xFD, ..] | [b'B', b'Z', b'h', ..] => {
            "it is compressed with something other than gzip, and must be unpacked first"
        }
        _ => "it does not start with \"JAVA PROFILE\"",
    }
}
