//! The grammar of names and descriptors, which is stricter before Java 5.

use super::{Checked, Checker, since};
use crate::descriptor::{self, MAX_DIMENSIONS};
use crate::error::{malformed, require};
use crate::{FormatError, mutf8};

impl Checker<'_> {
    fn is_old(&self) -> bool {
        self.version < since::JAVA_5
    }

    pub(super) fn class_name(&self, name: &[u8]) -> Checked {
        let legal = match name {
            [b'[', ..] => self.skip_type(name)? == Some(&[]),
            _ if self.is_old() => is_old_name(name, true),
            _ => descriptor::is_class_name(name),
        };
        require!(legal, "Illegal class name \"{}\"", mutf8::to_string(name));
        Ok(())
    }

    pub(super) fn field_name(&self, name: &[u8]) -> Checked {
        let legal = if self.is_old() { is_old_name(name, false) } else { descriptor::is_field_name(name) };
        name_verdict(legal, "field", name)
    }

    pub(super) fn method_name(&self, name: &[u8]) -> Checked {
        let legal = descriptor::is_method_name(name)
            && (!self.is_old() || name.starts_with(b"<") || is_old_name(name, false));
        name_verdict(legal, "method", name)
    }

    pub(super) fn field_descriptor(&self, name: &[u8], descriptor: &[u8]) -> Checked {
        match self.skip_type(descriptor)? {
            Some([]) => Ok(()),
            _ => Err(illegal_signature("Field", name, descriptor)),
        }
    }

    pub(super) fn method_descriptor(&self, name: &[u8], descriptor: &[u8]) -> Checked {
        let mut rest = descriptor.strip_prefix(b"(");
        while let Some(text) = rest {
            match text {
                b")V" => return Ok(()),
                [b')', result @ ..] if self.skip_type(result)? == Some(&[]) => return Ok(()),
                _ => rest = self.skip_type(text)?,
            }
        }
        Err(illegal_signature("Method", name, descriptor))
    }

    /// Initialisers return nothing, and since Java 7 a class's takes nothing.
    pub(super) fn initialiser_descriptor(&self, name: &[u8], descriptor: &[u8]) -> Checked {
        let legal = match name {
            b"<clinit>" if self.version >= since::JAVA_7 => descriptor == b"()V",
            [b'<', ..] => descriptor.ends_with(b"V"),
            _ => true,
        };
        if legal { Ok(()) } else { Err(illegal_signature("Method", name, descriptor)) }
    }

    /// What follows the field type at the start of `text`, if there is one.
    fn skip_type<'t>(&self, text: &'t [u8]) -> Result<Option<&'t [u8]>, FormatError> {
        let (brackets, element) = text.split_at(descriptor::dimensions(text));
        require!(brackets.len() <= MAX_DIMENSIONS, "Array type descriptor has more than 255 dimensions");
        Ok(match element {
            [b'Z' | b'B' | b'C' | b'S' | b'I' | b'J' | b'F' | b'D', rest @ ..] => Some(rest),
            [b'L', rest @ ..] => {
                let Some(end) = rest.iter().position(|&byte| byte == b';') else { return Ok(None) };
                if self.is_old() {
                    is_old_name(&rest[..end], true).then_some(&rest[end + 1..])
                } else if descriptor::is_class_name(&rest[..end]) {
                    Some(&rest[end + 1..])
                } else {
                    return Err(malformed!(
                        "Class name is empty or contains illegal character in descriptor"
                    ));
                }
            }
            _ => None,
        })
    }
}

fn name_verdict(legal: bool, noun: &str, name: &[u8]) -> Checked {
    if legal {
        return Ok(());
    }
    Err(FormatError::around(format_args!("Illegal {noun} name \"{}\" in class ", mutf8::to_string(name)), ""))
}

pub(super) fn illegal_signature(noun: &str, name: &[u8], descriptor: &[u8]) -> FormatError {
    FormatError::around(
        format_args!("{noun} \"{}\" in class ", mutf8::to_string(name)),
        format_args!(" has illegal signature \"{}\"", mutf8::to_string(descriptor)),
    )
}

/// Before Java 5 a name had to be a Java identifier, or several joined by slashes. Outside ASCII,
/// where HotSpot asks `java.lang.Character`, only spaces are refused.
fn is_old_name(name: &[u8], qualified: bool) -> bool {
    let is_part = |c: char| match c {
        '_' | '$' => true,
        '/' => qualified,
        _ if c.is_ascii() => c.is_ascii_alphanumeric(),
        _ => !c.is_whitespace(),
    };
    name.first().is_some_and(|first| !first.is_ascii_digit())
        && mutf8::to_string(name).chars().all(is_part)
        && !name.windows(2).any(|pair| pair == b"//")
}
