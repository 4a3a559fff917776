//! The HPROF file format.
//!
//! A file is a header and then records, each with a tag and a length. The heap is in segments: records
//! that hold a run of entries, which have a tag but no length. Numbers are big-endian.

#![forbid(unsafe_code)]

mod input;
mod reader;
mod writer;

pub use input::{Input, Progress, Source};
pub use reader::{Item, LONGEST_NAME, Reader};
use rjvm_classfile::BasicType;
pub use writer::Writer;

/// Names an object, a class, a text or a frame. Zero is null. An object's is its address.
pub type Id = u64;

/// What is wrong with a dump. Each message reads on from the file's name.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot be read: {}", rjvm_natives::tools::system_message(.0))]
    Io(#[from] std::io::Error),
    #[error("is not an HPROF heap dump: {0}")]
    Foreign(&'static str),
    #[error("is truncated: it ends after {0} bytes of dump, before the heap does")]
    Truncated(u64),
    #[error("is damaged near byte {offset}: {fault}")]
    Damaged { offset: u64, fault: String },
    #[error("is damaged: {0}")]
    Inconsistent(String),
    #[error("has more than 2 billion objects or 4 billion references, which is too many to analyse")]
    TooLarge,
}

pub type Result<T> = std::result::Result<T, Error>;

const MAGIC: &[u8] = b"JAVA PROFILE 1.0.2\0";

mod record {
    pub const TEXT: u8 = 0x01;
    pub const CLASS_NAME: u8 = 0x02;
    pub const FRAME: u8 = 0x04;
    pub const TRACE: u8 = 0x05;
    pub const WHOLE_HEAP: u8 = 0x0C;
    pub const SEGMENT: u8 = 0x1C;
    pub const END: u8 = 0x2C;
}

mod entry {
    pub const ROOT_UNKNOWN: u8 = 0xFF;
    pub const ROOT_JNI_GLOBAL: u8 = 0x01;
    pub const ROOT_JNI_LOCAL: u8 = 0x02;
    pub const ROOT_FRAME: u8 = 0x03;
    pub const ROOT_NATIVE_STACK: u8 = 0x04;
    pub const ROOT_CLASS: u8 = 0x05;
    pub const ROOT_THREAD_BLOCK: u8 = 0x06;
    pub const ROOT_MONITOR: u8 = 0x07;
    pub const ROOT_THREAD: u8 = 0x08;
    pub const CLASS: u8 = 0x20;
    pub const INSTANCE: u8 = 0x21;
    pub const OBJECT_ARRAY: u8 = 0x22;
    pub const PRIMITIVE_ARRAY: u8 = 0x23;
    /// A primitive array without its elements, which is an extension of Android's.
    pub const HOLLOW_ARRAY: u8 = 0xC3;
}

const TYPE_CODES: [(u8, BasicType); 9] = [
    (2, BasicType::Reference),
    (4, BasicType::Boolean),
    (5, BasicType::Char),
    (6, BasicType::Float),
    (7, BasicType::Double),
    (8, BasicType::Byte),
    (9, BasicType::Short),
    (10, BasicType::Int),
    (11, BasicType::Long),
];

/// The bytes of a value in a file or a heap whose references have this size.
pub fn value_size(basic_type: BasicType, reference_size: usize) -> usize {
    match basic_type {
        BasicType::Reference => reference_size,
        primitive => rjvm_runtime::object::size_of_type(primitive),
    }
}

/// The number that these bytes of a file stand for.
#[inline]
pub fn number(bytes: &[u8]) -> u64 {
    match bytes.try_into() {
        Ok(word) => u64::from_be_bytes(word),
        Err(_) => bytes.iter().fold(0, |value, &byte| value << 8 | u64::from(byte)),
    }
}

/// Why an object is alive. A thread is named by its serial number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Root {
    /// A class that is never unloaded.
    Class,
    /// The `java.lang.Thread` of a live thread.
    Thread { thread: u32, trace: u32 },
    /// On a thread's stack: in the frame at that depth, if the trace has one there.
    Local { thread: u32, depth: u32 },
    /// A JNI global reference, a locked object or one that the VM holds.
    Vm,
}

#[derive(Clone, Copy, Debug)]
pub struct Field {
    pub name: Id,
    pub basic_type: BasicType,
}

#[derive(Clone, Debug, Default)]
pub struct ClassDump {
    pub id: Id,
    pub super_class: Id,
    pub loader: Id,
    pub signers: Id,
    pub protection_domain: Id,
    /// Each with its value. A name in angle brackets is of something that the VM keeps with the class.
    pub statics: Vec<(Field, u64)>,
    /// Those that the class itself declares. An instance's values are of these, then of the superclass's.
    pub fields: Vec<Field>,
}

#[derive(Clone, Copy, Debug)]
pub struct StackFrame {
    pub id: Id,
    pub method: Id,
    pub descriptor: Id,
    pub source_file: Id,
    pub class_serial: u32,
    /// Positive if it is known, or [`StackFrame::NATIVE`].
    pub line: i32,
}

impl StackFrame {
    pub const NATIVE: i32 = -3;
}
