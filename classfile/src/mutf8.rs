//! Modified UTF-8: each UTF-16 unit is encoded on its own, and NUL takes two bytes.

use std::borrow::Cow;

/// Decodes to UTF-16. A byte that starts no valid sequence stands for itself, as on HotSpot.
#[inline]
pub fn to_utf16(mut bytes: &[u8]) -> impl Iterator<Item = u16> + Clone {
    let low = |byte: u8| u16::from(byte & 0x3F);
    std::iter::from_fn(move || {
        let unit;
        (unit, bytes) = match *bytes {
            [] => return None,
            [a @ 0xC0..=0xDF, b @ 0x80..=0xBF, ref rest @ ..] => (low(a) << 6 | low(b), rest),
            [a @ 0xE0..=0xEF, b @ 0x80..=0xBF, c @ 0x80..=0xBF, ref rest @ ..] => {
                (u16::from(a & 0x0F) << 12 | low(b) << 6 | low(c), rest)
            }
            [a, ref rest @ ..] => (u16::from(a), rest),
        };
        Some(unit)
    })
}

pub fn from_utf16(units: impl IntoIterator<Item = u16>) -> Vec<u8> {
    let units = units.into_iter();
    let mut bytes = Vec::with_capacity(units.size_hint().0);
    let continuation = |bits: u16| 0x80 | (bits & 0x3F) as u8;
    for unit in units {
        match unit {
            1..=0x7F => bytes.push(unit as u8),
            0 | 0x80..=0x7FF => bytes.extend([0xC0 | (unit >> 6) as u8, continuation(unit)]),
            _ => bytes.extend([0xE0 | (unit >> 12) as u8, continuation(unit >> 6), continuation(unit)]),
        }
    }
    bytes
}

/// Decodes to a Rust string. A lone surrogate becomes U+FFFD.
pub fn to_string(bytes: &[u8]) -> Cow<'_, str> {
    match str::from_utf8(bytes) {
        Ok(text) => text.into(),
        Err(_) => {
            char::decode_utf16(to_utf16(bytes)).map(|c| c.unwrap_or(char::REPLACEMENT_CHARACTER)).collect()
        }
    }
}

pub fn from_str(text: &str) -> Cow<'_, [u8]> {
    if text.bytes().all(|byte| (1..0xF0).contains(&byte)) {
        text.as_bytes().into()
    } else {
        from_utf16(text.encode_utf16()).into()
    }
}

/// Whether `bytes` is well formed. Old class files may use longer sequences than they need.
pub fn is_valid(mut bytes: &[u8], allow_overlong: bool) -> bool {
    if bytes.is_ascii() {
        return !bytes.contains(&0);
    }
    loop {
        bytes = match *bytes {
            [] => return true,
            [1..=0x7F, ref rest @ ..] | [0xC0, 0x80, ref rest @ ..] => rest,
            [a @ 0xC0..=0xDF, 0x80..=0xBF, ref rest @ ..] if allow_overlong || a >= 0xC2 => rest,
            [a @ 0xE0..=0xEF, b @ 0x80..=0xBF, 0x80..=0xBF, ref rest @ ..]
                if allow_overlong || a > 0xE0 || b >= 0xA0 =>
            {
                rest
            }
            _ => return false,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_unit_survives_a_round_trip() {
        let bytes = from_utf16(0..=u16::MAX);
        assert!(is_valid(&bytes, false));
        assert!(to_utf16(&bytes).eq(0..=u16::MAX));
    }

    #[test]
    fn differs_from_utf8_for_nul_and_supplementary_characters() {
        let bytes = b"\xC0\x80\xED\xA0\xBD\xED\xB8\x80";
        assert_eq!(*from_str("\0\u{1F600}"), *bytes);
        assert_eq!(to_string(bytes), "\0\u{1F600}");
        assert!(!is_valid("\u{1F600}".as_bytes(), true));
        assert!(!is_valid(b"\0", true));
        assert!(is_valid(b"\xC1\x81", true) && !is_valid(b"\xC1\x81", false));
    }
}
