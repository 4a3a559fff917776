//! The constant pool, decoded on demand from the bytes of the class file.

use crate::read::{array, u16_at};

/// The tag bytes of constant-pool entries.
pub(crate) mod tag {
    pub const UTF8: u8 = 1;
    pub const INTEGER: u8 = 3;
    pub const FLOAT: u8 = 4;
    pub const LONG: u8 = 5;
    pub const DOUBLE: u8 = 6;
    pub const CLASS: u8 = 7;
    pub const STRING: u8 = 8;
    pub const FIELD: u8 = 9;
    pub const METHOD: u8 = 10;
    pub const INTERFACE_METHOD: u8 = 11;
    pub const NAME_AND_TYPE: u8 = 12;
    pub const METHOD_HANDLE: u8 = 15;
    pub const METHOD_TYPE: u8 = 16;
    pub const DYNAMIC: u8 = 17;
    pub const INVOKE_DYNAMIC: u8 = 18;
    pub const MODULE: u8 = 19;
    pub const PACKAGE: u8 = 20;
}

/// The kinds of method handle (JVMS 5.4.3.5).
pub mod handle_kind {
    pub const GET_FIELD: u8 = 1;
    pub const PUT_STATIC: u8 = 4;
    pub const VIRTUAL: u8 = 5;
    pub const STATIC: u8 = 6;
    pub const SPECIAL: u8 = 7;
    pub const NEW: u8 = 8;
    pub const INTERFACE: u8 = 9;
}

/// One entry of the pool. Every `u16` but `bootstrap` is the index of another entry.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Constant<'a> {
    Utf8(&'a [u8]),
    Integer(i32),
    Float(f32),
    Long(i64),
    Double(f64),
    Class(u16),
    String(u16),
    Field { class: u16, name_and_type: u16 },
    Method { class: u16, name_and_type: u16 },
    InterfaceMethod { class: u16, name_and_type: u16 },
    NameAndType { name: u16, descriptor: u16 },
    MethodHandle { kind: u8, reference: u16 },
    MethodType(u16),
    Dynamic { bootstrap: u16, name_and_type: u16 },
    InvokeDynamic { bootstrap: u16, name_and_type: u16 },
    Module(u16),
    Package(u16),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MemberKind {
    Field,
    Method,
    InterfaceMethod,
}

/// A symbolic reference to a field or method.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MemberRef<'a> {
    pub kind: MemberKind,
    /// The index of a `Class` entry.
    pub class: u16,
    pub name: &'a [u8],
    pub descriptor: &'a [u8],
}

/// A view of a constant pool.
#[derive(Clone, Copy, Debug, Default)]
pub struct ConstantPool<'a> {
    pub(crate) bytes: &'a [u8],
    pub(crate) offsets: &'a [u32],
}

impl<'a> ConstantPool<'a> {
    /// `offsets` holds the position in `bytes` of each entry's tag, and for an unusable index one where
    /// no tag stands.
    #[inline]
    pub const fn new(bytes: &'a [u8], offsets: &'a [u32]) -> Self {
        Self { bytes, offsets }
    }

    /// One more than the highest index.
    #[inline]
    pub fn len(self) -> usize {
        self.offsets.len()
    }

    pub fn is_empty(self) -> bool {
        self.offsets.is_empty()
    }

    /// An entry's tag and the bytes after it. Offset 0 reads the magic number, which is no tag.
    #[inline]
    fn entry(self, index: u16) -> Option<(u8, &'a [u8])> {
        let offset = *self.offsets.get(usize::from(index))?;
        let (tag, body) = self.bytes.get(offset as usize..)?.split_first()?;
        Some((*tag, body))
    }

    #[inline]
    fn body(self, index: u16, expected: u8) -> Option<&'a [u8]> {
        self.entry(index).and_then(|(tag, body)| (tag == expected).then_some(body))
    }

    #[inline]
    pub(crate) fn has_tag(self, index: u16, tag: u8) -> bool {
        self.body(index, tag).is_some()
    }

    /// `None` for index 0, the slot after a long or double, and an index out of range.
    #[inline]
    pub fn get(self, index: u16) -> Option<Constant<'a>> {
        let (tag, body) = self.entry(index)?;
        let first = u16_at(body, 0)?;
        let second = || u16_at(body, 2);
        Some(match tag {
            tag::UTF8 => Constant::Utf8(text(body)?),
            tag::INTEGER => Constant::Integer(i32::from_be_bytes(array(body, 0)?)),
            tag::FLOAT => Constant::Float(f32::from_be_bytes(array(body, 0)?)),
            tag::LONG => Constant::Long(i64::from_be_bytes(array(body, 0)?)),
            tag::DOUBLE => Constant::Double(f64::from_be_bytes(array(body, 0)?)),
            tag::CLASS => Constant::Class(first),
            tag::STRING => Constant::String(first),
            tag::FIELD => Constant::Field { class: first, name_and_type: second()? },
            tag::METHOD => Constant::Method { class: first, name_and_type: second()? },
            tag::INTERFACE_METHOD => Constant::InterfaceMethod { class: first, name_and_type: second()? },
            tag::NAME_AND_TYPE => Constant::NameAndType { name: first, descriptor: second()? },
            tag::METHOD_HANDLE => {
                Constant::MethodHandle { kind: *body.first()?, reference: u16_at(body, 1)? }
            }
            tag::METHOD_TYPE => Constant::MethodType(first),
            tag::DYNAMIC => Constant::Dynamic { bootstrap: first, name_and_type: second()? },
            tag::INVOKE_DYNAMIC => Constant::InvokeDynamic { bootstrap: first, name_and_type: second()? },
            tag::MODULE => Constant::Module(first),
            tag::PACKAGE => Constant::Package(first),
            _ => return None,
        })
    }

    /// Every usable entry with its index.
    pub fn iter(self) -> impl Iterator<Item = (u16, Constant<'a>)> {
        (1..self.len() as u16).filter_map(move |index| Some((index, self.get(index)?)))
    }

    #[inline]
    pub fn utf8(self, index: u16) -> Option<&'a [u8]> {
        text(self.body(index, tag::UTF8)?)
    }

    /// The name in a `Class` entry.
    #[inline]
    pub fn class_name(self, index: u16) -> Option<&'a [u8]> {
        self.utf8(u16_at(self.body(index, tag::CLASS)?, 0)?)
    }

    /// The name and descriptor in a `NameAndType` entry.
    #[inline]
    pub fn name_and_type(self, index: u16) -> Option<(&'a [u8], &'a [u8])> {
        let body = self.body(index, tag::NAME_AND_TYPE)?;
        Some((self.utf8(u16_at(body, 0)?)?, self.utf8(u16_at(body, 2)?)?))
    }

    /// The contents of a `Field`, `Method` or `InterfaceMethod` entry.
    #[inline]
    pub fn member(self, index: u16) -> Option<MemberRef<'a>> {
        let (tag, body) = self.entry(index)?;
        let kind = match tag {
            tag::FIELD => MemberKind::Field,
            tag::METHOD => MemberKind::Method,
            tag::INTERFACE_METHOD => MemberKind::InterfaceMethod,
            _ => return None,
        };
        let (name, descriptor) = self.name_and_type(u16_at(body, 2)?)?;
        Some(MemberRef { kind, class: u16_at(body, 0)?, name, descriptor })
    }

    /// The name and descriptor of a member reference, dynamic constant or dynamic call site.
    #[inline]
    pub fn signature(self, index: u16) -> Option<(&'a [u8], &'a [u8])> {
        let [name, descriptor] = self.signature_indices(index)?;
        Some((self.utf8(name)?, self.utf8(descriptor)?))
    }

    /// The indices of the two texts of [`signature`](Self::signature).
    #[inline]
    pub fn signature_indices(self, index: u16) -> Option<[u16; 2]> {
        match self.entry(index)? {
            (tag::FIELD..=tag::INTERFACE_METHOD | tag::DYNAMIC | tag::INVOKE_DYNAMIC, body) => {
                let pair = self.body(u16_at(body, 2)?, tag::NAME_AND_TYPE)?;
                Some([u16_at(pair, 0)?, u16_at(pair, 2)?])
            }
            _ => None,
        }
    }
}

#[inline]
fn text(body: &[u8]) -> Option<&[u8]> {
    let (length, text) = body.split_first_chunk()?;
    text.get(..usize::from(u16::from_be_bytes(*length)))
}
