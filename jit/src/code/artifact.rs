//! What a compilation produces. It names only symbols, so it is the same in every run.
//!
//! ```text
//! | header | slow entry | stack check | Cranelift's code | a call for each guard |
//! ```

use serde::{Deserialize, Serialize};

use crate::ir::{Reason, Resume};
use crate::runtime::Helper;
use crate::world::SymbolId;

/// Where Cranelift's code starts. Code for a loop is entered here, since its caller has checked the stack.
pub const BODY: usize = 32;

/// What four bytes of code stand for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Link {
    // The target of a call.
    Helper(Helper),
    Direct(SymbolId),
    Virtual(SymbolId),
    Interface {
        method: SymbolId,
        named: SymbolId,
    },
    Computed,
    Intrinsic(SymbolId),
    Gate(SymbolId),

    // An immediate.
    ClassIndex(SymbolId),
    /// The low word of a new object's header.
    Header(SymbolId),
    /// Of a class, or of the root that holds an object.
    Address(SymbolId),
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Relocation {
    pub offset: u32,
    pub link: Link,
}

/// A return address.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Site {
    pub offset: u32,
    /// Where its [`Details`] are encoded.
    pub details: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum SiteKind {
    /// Of a Java method. The type of its result matters if the frame is deoptimised.
    Call {
        returns_reference: bool,
    },
    /// Of a helper that may reach a safepoint.
    Runtime,
    /// Of a helper that either returns without a safepoint or deoptimises the frame.
    Trap {
        method: SymbolId,
        bci: u16,
        reason: Reason,
    },
    Gate(SymbolId),
    /// The frame has ended.
    Throw,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Details<'a> {
    /// Where the newest frame's [`FrameRecord`] is encoded.
    pub state: u32,
    /// An exception here matters to the frame.
    pub catches: bool,
    pub kind: SiteKind,
    /// The offset of the code that takes an exception, or zero.
    pub landing: u32,
    /// A bit for each home that holds a reference.
    pub references: &'a [u8],
}

/// One interpreter frame. It is followed by its [`FrameValues`].
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct FrameRecord {
    pub method: SymbolId,
    pub bci: u16,
    pub resume: Resume,
    pub caller: Option<u32>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FrameValues {
    pub lock: Location,
    pub locals: Vec<Location>,
    pub operands: Vec<Location>,
}

/// Where a value is. A *home* is a word of the native frame.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Location {
    Dead,
    Primitive {
        home: u16,
    },
    Reference {
        home: u16,
    },
    Bits(i64),
    Object(SymbolId),
    /// An object that has yet to be made. Equal numbers in one state mean the same object.
    Virtual {
        id: u32,
        class: SymbolId,
        locks: Box<Location>,
        contents: Vec<Location>,
    },
}

/// What the runtime needs to know of the code's frames.
#[derive(Clone)]
pub struct Records {
    /// In ascending order.
    pub sites: Vec<Site>,
    pub encoded: Vec<u8>,
}

pub struct Artifact {
    pub code: Vec<u8>,
    pub relocations: Vec<Relocation>,
    pub records: Records,
    /// How far the first home lies below the frame pointer.
    pub homes: u32,
    /// The objects that states name.
    pub state_objects: Vec<SymbolId>,
}

/// Appends a record, and gives its position.
pub fn encode(encoded: &mut Vec<u8>, record: &impl Serialize) -> u32 {
    let position = encoded.len() as u32;
    *encoded = postcard::to_extend(record, std::mem::take(encoded)).expect("a record can be encoded");
    position
}

/// A record and what follows it.
#[inline]
pub fn decode<'a, T: Deserialize<'a>>(encoded: &'a [u8]) -> (T, &'a [u8]) {
    postcard::take_from_bytes(encoded).expect("the compiler encoded it")
}
