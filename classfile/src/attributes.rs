//! Attribute lists, and decoders for the bodies of the attributes that the VM reads.
//!
//! The decoders never allocate. Given a malformed body they yield less, or nothing;
//! [`ClassFile::parse_untrusted`](crate::ClassFile::parse_untrusted) is what rejects it.

use nom::Parser;

use crate::read::{Parsed, counted, counted_rows, rows, sized, table, take, u1, u2, u16_at};
use crate::{Access, ConstantPool};

/// A list of attributes, as it stands in the class file.
#[derive(Clone, Copy, Debug, Default)]
pub struct Attributes<'a>(&'a [u8]);

impl<'a> Attributes<'a> {
    /// `bytes` starts at the count of attributes.
    #[inline]
    pub const fn new(bytes: &'a [u8]) -> Self {
        Self(bytes)
    }

    /// The argument of [`new`](Self::new).
    pub fn bytes(self) -> &'a [u8] {
        self.0
    }

    pub(crate) fn parse(start: &'a [u8]) -> Parsed<'a, Self> {
        let (mut input, count) = u2(start)?;
        for _ in 0..count {
            (input, _) = attribute(input)?;
        }
        Ok((input, Self(&start[..start.len() - input.len()])))
    }

    /// The pool index of each attribute's name, and its body.
    #[inline]
    pub fn iter(self) -> impl Iterator<Item = (u16, &'a [u8])> + Clone {
        counted(self.0, attribute)
    }

    /// The body of the first attribute with this name.
    #[inline(always)]
    pub fn find(self, pool: ConstantPool, name: &str) -> Option<&'a [u8]> {
        // A loop, so that a constant name is compared in line.
        for (index, body) in self.iter() {
            if pool.utf8(index) == Some(name.as_bytes()) {
                return Some(body);
            }
        }
        None
    }

    /// The bodies of all attributes with this name.
    #[inline]
    pub fn find_all(self, pool: ConstantPool, name: &str) -> impl Iterator<Item = &'a [u8]> {
        self.iter().filter(move |&(index, _)| pool.utf8(index) == Some(name.as_bytes())).map(|(_, body)| body)
    }
}

#[inline]
fn attribute(input: &[u8]) -> Parsed<'_, (u16, &[u8])> {
    (u2, sized).parse(input)
}

/// The pool index in `ConstantValue`, `SourceFile`, `Signature` or `NestHost`.
#[inline]
pub fn index(body: &[u8]) -> Option<u16> {
    u16_at(body, 0)
}

/// The pool indices in `Exceptions`, `NestMembers` or `PermittedSubclasses`.
pub fn indices(body: &[u8]) -> impl ExactSizeIterator<Item = u16> + Clone {
    counted_rows(body).map(|[index]| index)
}

/// A row of `InnerClasses`. `outer` and `name` are 0 where the class has none.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct InnerClass {
    pub inner: u16,
    pub outer: u16,
    pub name: u16,
    pub access: Access,
}

pub fn inner_classes(body: &[u8]) -> impl ExactSizeIterator<Item = InnerClass> + Clone {
    counted_rows(body).map(|[inner, outer, name, access]| InnerClass {
        inner,
        outer,
        name,
        access: Access::from_bits_retain(access),
    })
}

/// The `Class` entry and the `NameAndType` entry (or 0) in `EnclosingMethod`.
pub fn enclosing_method(body: &[u8]) -> Option<(u16, u16)> {
    Some((u16_at(body, 0)?, u16_at(body, 2)?))
}

/// The method handle and static arguments of entry `n` in `BootstrapMethods`.
pub fn bootstrap_method(body: &[u8], n: u16) -> Option<(u16, impl ExactSizeIterator<Item = u16> + Clone)> {
    let (handle, arguments) = counted(body, bootstrap_entry).nth(usize::from(n))?;
    Some((handle, rows(arguments).map(|[index]| index)))
}

pub(crate) fn bootstrap_entry(input: &[u8]) -> Parsed<'_, (u16, &[u8])> {
    (u2, |input| table(input, 2)).parse(input)
}

/// A row of `MethodParameters`. `name` is 0 for a parameter without one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MethodParameter {
    pub name: u16,
    pub access: Access,
}

pub fn method_parameters(body: &[u8]) -> impl ExactSizeIterator<Item = MethodParameter> + Clone {
    let table = u1(body).and_then(|(input, count)| take(input, 4 * usize::from(count)));
    rows(table.unwrap_or_default().1)
        .map(|[name, access]| MethodParameter { name, access: Access::from_bits_retain(access) })
}

/// An entry of `Record`.
#[derive(Clone, Copy, Debug)]
pub struct RecordComponent<'a> {
    pub name: u16,
    pub descriptor: u16,
    pub attributes: Attributes<'a>,
}

pub fn record_components(body: &[u8]) -> impl Iterator<Item = RecordComponent<'_>> + Clone {
    counted(body, record_component)
}

pub(crate) fn record_component(input: &[u8]) -> Parsed<'_, RecordComponent<'_>> {
    (u2, u2, Attributes::parse)
        .map(|(name, descriptor, attributes)| RecordComponent { name, descriptor, attributes })
        .parse(input)
}

/// The pool index of each annotation's type descriptor in `RuntimeVisibleAnnotations`.
pub fn annotation_types(body: &[u8]) -> impl Iterator<Item = u16> + Clone {
    counted(body, |input| annotation(input, 0))
}

/// Bounds the recursion that a crafted annotation can cause.
const MAX_ANNOTATION_DEPTH: u32 = 64;

fn annotation(input: &[u8], depth: u32) -> Parsed<'_, u16> {
    let (mut input, (annotation_type, pairs)) = (u2, u2).parse(input)?;
    for _ in 0..pairs {
        input = skip_element_value(u2(input)?.0, depth)?;
    }
    Ok((input, annotation_type))
}

fn skip_element_value(input: &[u8], depth: u32) -> Result<&[u8], nom::Err<()>> {
    match u1(input)? {
        _ if depth > MAX_ANNOTATION_DEPTH => Err(nom::Err::Error(())),
        (input, b'e') => Ok(take(input, 4)?.0),
        (input, b'@') => Ok(annotation(input, depth + 1)?.0),
        (input, b'[') => {
            let (input, count) = u2(input)?;
            (0..count).try_fold(input, |input, _| skip_element_value(input, depth + 1))
        }
        (input, _) => Ok(take(input, 2)?.0),
    }
}
