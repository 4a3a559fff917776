//! The verifier's types.

use std::borrow::Cow;

use crate::analysis::domain::Slot;
use crate::{BasicType, Kind, descriptor, mutf8};

/// An index into [`Names`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Name(u32);

impl Name {
    pub const OBJECT: Self = Self(0);
    pub const THROWABLE: Self = Self(1);
    pub const CLONEABLE: Self = Self(2);
    pub const SERIALIZABLE: Self = Self(3);
}

const WELL_KNOWN: [&str; 4] =
    ["java/lang/Object", "java/lang/Throwable", "java/lang/Cloneable", "java/io/Serializable"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Type {
    /// Null for `Kind::Reference`, and the specification's `top` for `Kind::Unusable`.
    Plain(Kind),
    /// A class or interface, or an array of them with this many dimensions.
    Object(u8, Name),
    /// An array of a primitive type, with at least one dimension.
    Primitives(u8, BasicType),
    /// The result of the `new` at this position, before its constructor has run.
    Uninitialised(u16),
    UninitialisedThis,
    ReturnAddress(u16),
}

impl Type {
    pub const TOP: Self = Self::Plain(Kind::Unusable);
    pub const NULL: Self = Self::Plain(Kind::Reference);
    pub const OBJECT: Self = Self::Object(0, Name::OBJECT);
    pub const THROWABLE: Self = Self::Object(0, Name::THROWABLE);

    pub fn dimensions(self) -> u8 {
        match self {
            Self::Object(dimensions, _) | Self::Primitives(dimensions, _) => dimensions,
            _ => 0,
        }
    }

    /// Whether this is null or a constructed object.
    pub fn is_initialised(self) -> bool {
        matches!(self, Self::NULL | Self::Object(..) | Self::Primitives(..))
    }

    /// The type of an array's elements, if they are references.
    pub fn component(self) -> Option<Self> {
        match self {
            Self::Object(dimensions @ 1.., name) => Some(Self::Object(dimensions - 1, name)),
            Self::Primitives(dimensions @ 2.., element) => Some(Self::Primitives(dimensions - 1, element)),
            _ => None,
        }
    }

    /// An array of this reference type, unless that has too many dimensions.
    pub fn array(self) -> Option<Self> {
        match self {
            Self::Object(dimensions, name) => Some(Self::Object(dimensions.checked_add(1)?, name)),
            Self::Primitives(dimensions, element) => {
                Some(Self::Primitives(dimensions.checked_add(1)?, element))
            }
            _ => None,
        }
    }
}

impl Slot for Type {
    #[inline]
    fn of(kind: Kind) -> Self {
        Self::Plain(kind)
    }

    #[inline]
    fn kind(self) -> Kind {
        match self {
            Self::Plain(kind) => kind,
            Self::ReturnAddress(_) => Kind::ReturnAddress,
            _ => Kind::Reference,
        }
    }

    fn return_address(entry: u16) -> Self {
        Self::ReturnAddress(entry)
    }

    fn subroutine(self) -> Option<u16> {
        if let Self::ReturnAddress(entry) = self { Some(entry) } else { None }
    }
}

/// The class names met so far, so that types compare in one step.
pub(super) struct Names<'a> {
    texts: Vec<Cow<'a, [u8]>>,
    indices: foldhash::HashMap<Cow<'a, [u8]>, Name>,
}

impl<'a> Names<'a> {
    pub fn new() -> Self {
        const USUAL: usize = 56;
        let indices = foldhash::HashMap::with_capacity_and_hasher(USUAL, Default::default());
        let mut names = Self { texts: Vec::with_capacity(USUAL), indices };
        for name in WELL_KNOWN {
            names.intern(name.as_bytes().into());
        }
        names
    }

    pub fn intern(&mut self, text: Cow<'a, [u8]>) -> Name {
        *self.indices.entry(text).or_insert_with_key(|text| {
            self.texts.push(text.clone());
            Name(self.texts.len() as u32 - 1)
        })
    }

    pub fn text(&self, name: Name) -> &[u8] {
        &self.texts[name.0 as usize]
    }

    /// The type of a reference with this field descriptor.
    pub fn of_descriptor(&mut self, field_descriptor: &'a [u8]) -> Type {
        let (brackets, element) = field_descriptor.split_at(descriptor::dimensions(field_descriptor));
        let dimensions = u8::try_from(brackets.len()).unwrap_or(u8::MAX);
        match BasicType::of(element) {
            BasicType::Reference => {
                Type::Object(dimensions, self.intern(descriptor::class_name(element).into()))
            }
            primitive => Type::Primitives(dimensions.max(1), primitive),
        }
    }

    /// The type that a `Class` entry with this name stands for.
    pub fn of_class(&mut self, name: &'a [u8]) -> Type {
        if name.starts_with(b"[") {
            self.of_descriptor(name)
        } else {
            Type::Object(0, self.intern(name.into()))
        }
    }

    /// A type as HotSpot's messages write it.
    pub fn show(&self, of: Type) -> String {
        let brackets = "[".repeat(of.dimensions().into());
        match of {
            Type::TOP => "top".into(),
            Type::NULL => "null".into(),
            Type::Plain(Kind::Int) => "integer".into(),
            Type::Plain(kind) => format!("{kind:?}").to_lowercase(),
            Type::Object(0, name) => format!("'{}'", mutf8::to_string(self.text(name))),
            Type::Object(_, name) => format!("'{brackets}L{};'", mutf8::to_string(self.text(name))),
            Type::Primitives(_, element) => format!("'{brackets}{}'", char::from(element.letter())),
            Type::Uninitialised(bci) => format!("uninitialized {bci}"),
            Type::UninitialisedThis => "uninitializedThis".into(),
            Type::ReturnAddress(_) => "returnAddress".into(),
        }
    }
}
