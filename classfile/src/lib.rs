//! Class-file parser, type analysis and verifier.
//!
//! Everything here borrows from the bytes of the class file, and no input makes it panic. Names and
//! descriptors are raw modified UTF-8.

#![forbid(unsafe_code)]

mod access;
pub mod analysis;
pub mod attributes;
pub mod bytecode;
mod code;
pub mod descriptor;
mod error;
mod format;
pub mod mutf8;
mod null_message;
mod parser;
mod pool;
mod read;
pub mod verifier;
mod writer;

pub use access::Access;
pub use attributes::Attributes;
pub use bytecode::{Instruction, Kind};
pub use code::{Code, Handler};
pub use descriptor::BasicType;
pub use error::FormatError;
pub use format::Rules;
pub use null_message::NullSite;
pub use parser::{ClassFile, Member};
pub use pool::{Constant, ConstantPool, MemberKind, MemberRef, handle_kind};
pub use writer::ClassWriter;
