//! Field and method descriptors, and the grammar of names.

use crate::mutf8;

/// The most dimensions that an array type can have.
pub const MAX_DIMENSIONS: usize = 255;

/// A primitive type, `void`, or any reference type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(u8)]
pub enum BasicType {
    Boolean,
    Byte,
    Char,
    Short,
    Int,
    Long,
    Float,
    Double,
    Reference,
    Void,
}

impl BasicType {
    /// The type that a field descriptor or return type starts with.
    #[inline]
    pub const fn of(descriptor: &[u8]) -> Self {
        match descriptor.first() {
            Some(b'Z') => Self::Boolean,
            Some(b'B') => Self::Byte,
            Some(b'C') => Self::Char,
            Some(b'S') => Self::Short,
            Some(b'I') => Self::Int,
            Some(b'J') => Self::Long,
            Some(b'F') => Self::Float,
            Some(b'D') => Self::Double,
            Some(b'V') | None => Self::Void,
            Some(_) => Self::Reference,
        }
    }

    /// How many local or stack slots a value takes.
    #[inline]
    pub const fn slots(self) -> usize {
        match self {
            Self::Void => 0,
            Self::Long | Self::Double => 2,
            _ => 1,
        }
    }

    /// Whether a value converts to `to` by identity or by widening (JLS 5.1.2).
    #[inline]
    pub fn widens_to(self, to: Self) -> bool {
        use BasicType::{Byte, Char, Double, Float, Int, Long, Short};
        self == to
            || matches!(
                (self, to),
                (Byte, Short)
                    | (Byte | Char | Short, Int)
                    | (Byte | Char | Short | Int, Long)
                    | (Byte | Char | Short | Int | Long, Float)
                    | (Byte | Char | Short | Int | Long | Float, Double)
            )
    }

    /// The first letter of the descriptor; `L` for a reference.
    #[inline]
    pub const fn letter(self) -> u8 {
        b"ZBCSIJFDLV"[self as usize]
    }

    /// The Java keyword; `object` for a reference.
    pub const fn java_name(self) -> &'static str {
        ["boolean", "byte", "char", "short", "int", "long", "float", "double", "object", "void"]
            [self as usize]
    }
}

/// The length of the type at the start of `text`, or of all `text` if that is cut short.
#[inline]
fn type_length(text: &[u8]) -> usize {
    let dimensions = dimensions(text);
    match text.get(dimensions) {
        Some(b'L') => text.iter().position(|&byte| byte == b';').map_or(text.len(), |end| end + 1),
        Some(_) => dimensions + 1,
        None => text.len(),
    }
}

/// The number of array dimensions of a field descriptor or class name.
#[inline]
pub fn dimensions(descriptor: &[u8]) -> usize {
    descriptor.iter().take_while(|&&byte| byte == b'[').count()
}

/// An iterator over the parameter types of a method descriptor.
#[derive(Clone, Debug)]
pub struct Parameters<'a>(&'a [u8]);

impl<'a> Parameters<'a> {
    /// Skips the remaining parameters and gives the return type.
    #[inline]
    pub fn return_type(mut self) -> &'a [u8] {
        // A class name may contain ')', so searching for that would be wrong.
        while self.next().is_some() {}
        self.0.get(1..).unwrap_or_default()
    }
}

impl<'a> Iterator for Parameters<'a> {
    type Item = &'a [u8];

    #[inline]
    fn next(&mut self) -> Option<&'a [u8]> {
        if *self.0.first()? == b')' {
            return None;
        }
        let parameter;
        (parameter, self.0) = self.0.split_at(type_length(self.0));
        Some(parameter)
    }
}

#[inline]
pub fn parameters(method_descriptor: &[u8]) -> Parameters<'_> {
    Parameters(method_descriptor.get(1..).unwrap_or_default())
}

#[inline]
pub fn return_type(method_descriptor: &[u8]) -> &[u8] {
    parameters(method_descriptor).return_type()
}

/// The slots that the parameters take, without a receiver.
#[inline]
pub fn argument_slots(method_descriptor: &[u8]) -> usize {
    parameters(method_descriptor).map(|parameter| BasicType::of(parameter).slots()).sum()
}

/// The name of a reference type as a `Class` entry has it: `Lp/C;` gives `p/C`, and an array
/// descriptor is its own name.
#[inline]
pub fn class_name(field_descriptor: &[u8]) -> &[u8] {
    match field_descriptor {
        [b'L', name @ .., b';'] => name,
        other => other,
    }
}

/// A type as Java source writes it, such as `java.lang.String[]`.
pub fn external_type(field_descriptor: &[u8]) -> String {
    let (brackets, element) = field_descriptor.split_at(dimensions(field_descriptor));
    let name = match BasicType::of(element) {
        BasicType::Reference => external_name(class_name(element)),
        primitive => primitive.java_name().to_owned(),
    };
    name + &"[]".repeat(brackets.len())
}

/// An internal class name with dots for slashes.
pub fn external_name(class_name: &[u8]) -> String {
    mutf8::to_string(class_name).replace('/', ".")
}

/// As [`external_name`], still in modified UTF-8.
pub fn dotted(class_name: &[u8]) -> Vec<u8> {
    class_name.iter().map(|&byte| if byte == b'/' { b'.' } else { byte }).collect()
}

/// The parameter types as Java source writes them, such as `int, java.lang.String`.
pub fn external_parameters(method_descriptor: &[u8]) -> String {
    parameters(method_descriptor).map(external_type).collect::<Vec<_>>().join(", ")
}

/// A method as HotSpot's messages name it, such as `void p.C.m(int, java.lang.String)`.
pub fn external_method(class: &dyn std::fmt::Display, name: &[u8], method_descriptor: &[u8]) -> String {
    let (result, name) = (external_type(return_type(method_descriptor)), mutf8::to_string(name));
    format!("{result} {class}.{name}({})", external_parameters(method_descriptor))
}

/// Whether `name` can name a field or local variable.
pub fn is_field_name(name: &[u8]) -> bool {
    !name.is_empty() && !name.iter().any(|byte| matches!(byte, b'.' | b';' | b'[' | b'/'))
}

pub fn is_method_name(name: &[u8]) -> bool {
    matches!(name, b"<init>" | b"<clinit>")
        || !name.is_empty()
            && !name.iter().any(|byte| matches!(byte, b'.' | b';' | b'[' | b'/' | b'<' | b'>'))
}

/// Whether `name` is the internal name of a class or interface (not of an array).
pub fn is_class_name(name: &[u8]) -> bool {
    // Without early exits these loops are vectorised.
    let has_illegal = name.iter().fold(false, |found, &byte| found | matches!(byte, b'.' | b';' | b'['));
    let has_gap = || name.iter().zip(&name[1..]).fold(false, |found, pair| found | (pair == (&b'/', &b'/')));
    !matches!(name, [] | [b'/', ..] | [.., b'/']) && !has_illegal && !has_gap()
}

pub fn is_field_descriptor(descriptor: &[u8]) -> bool {
    let (brackets, element) = descriptor.split_at(dimensions(descriptor));
    brackets.len() <= MAX_DIMENSIONS
        && match element {
            [b'L', name @ .., b';'] => is_class_name(name),
            [letter] => b"ZBCSIJFD".contains(letter),
            _ => false,
        }
}

pub fn is_method_descriptor(descriptor: &[u8]) -> bool {
    let mut parameters = parameters(descriptor);
    descriptor.starts_with(b"(")
        && parameters.all(is_field_descriptor)
        && matches!(parameters.return_type(), result if result == b"V" || is_field_descriptor(result))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn splits_a_method_descriptor() {
        let descriptor = b"(I[[JLa)b;D)[Lp/C;";
        assert_eq!(parameters(descriptor).collect::<Vec<_>>(), [&b"I"[..], b"[[J", b"La)b;", b"D"]);
        assert_eq!(argument_slots(descriptor), 5);
        assert_eq!(external_type(return_type(descriptor)), "p.C[]");
        assert!(is_method_descriptor(descriptor));
    }

    #[test]
    fn rejects_malformed_descriptors() {
        for bad in ["", "(", "()", "(V)V", "()VV", "(L;)V", "(La//b;)V", "(La.b;)V", "([)V", "()[V", "I)V"] {
            assert!(!is_method_descriptor(bad.as_bytes()), "{bad}");
        }
        assert!(is_field_descriptor(&[&[b'['; 255][..], b"I"].concat()));
        assert!(!is_field_descriptor(&[&[b'['; 256][..], b"I"].concat()));
    }
}
