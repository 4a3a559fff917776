//! Arguments are bytes in any encoding; these helpers cut and join them.

use std::borrow::Cow;
use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

pub fn os(bytes: impl Into<Vec<u8>>) -> OsString {
    OsString::from_vec(bytes.into())
}

pub fn path(bytes: &[u8]) -> PathBuf {
    os(bytes).into()
}

pub fn paths(list: &[u8]) -> impl Iterator<Item = PathBuf> {
    list.split(|&byte| byte == b':').filter(|entry| !entry.is_empty()).map(path)
}

pub fn text(bytes: &[u8]) -> Cow<'_, str> {
    String::from_utf8_lossy(bytes)
}

pub fn split_once(bytes: &[u8], separator: u8) -> Option<(&[u8], &[u8])> {
    let at = bytes.iter().position(|&byte| byte == separator)?;
    Some((&bytes[..at], &bytes[at + 1..]))
}

/// Splits an option variable at white space outside quotes. `None` means an unmatched quote.
pub fn split_quoted(value: &[u8]) -> Option<Vec<Vec<u8>>> {
    let (mut words, mut word, mut quote) = (Vec::new(), None::<Vec<u8>>, None);
    for &byte in value {
        match quote {
            Some(open) if open == byte => quote = None,
            None if byte.is_ascii_whitespace() || byte == b'\x0B' => words.extend(word.take()),
            None if byte == b'"' || byte == b'\'' => {
                word.get_or_insert_default();
                quote = Some(byte);
            }
            _ => word.get_or_insert_default().push(byte),
        }
    }
    words.extend(word);
    quote.is_none().then_some(words)
}

/// A decimal or `0x` number, with an optional suffix `k`, `m`, `g` or `t`.
pub fn size(text: &[u8]) -> Option<u64> {
    let (digits, shift) =
        match b"kmgt".iter().position(|unit| text.last().map(u8::to_ascii_lowercase) == Some(*unit)) {
            Some(unit) => (&text[..text.len() - 1], 10 * (unit + 1)),
            None => (text, 0),
        };
    let digits = str::from_utf8(digits).ok().filter(|digits| !digits.contains('+'))?;
    let number = match digits.strip_prefix("0x").or_else(|| digits.strip_prefix("0X")) {
        Some(hexadecimal) => u64::from_str_radix(hexadecimal, 16),
        None => digits.parse(),
    };
    number.ok()?.checked_mul(1 << shift)
}
