//! The C names of native methods.

use std::fmt::Write;

use rjvm_classfile::mutf8;

/// The names under which a library may export a method, in the order in which they are tried:
/// without and with its parameter types. All arguments are in modified UTF-8.
pub fn entry_names(class: &[u8], method: &[u8], descriptor: &[u8]) -> Vec<String> {
    let (Some(class), Some(method)) = (escape(class), escape(method)) else { return Vec::new() };
    let short = format!("Java_{class}_{method}");
    let parameters = descriptor.get(1..).and_then(|rest| rest.split(|&byte| byte == b')').next());
    let long = parameters.and_then(escape).map(|parameters| format!("{short}__{parameters}"));
    [short].into_iter().chain(long).collect()
}

/// `None` if a part of `name` starts with a digit from 0 to 3, which would read as an escape.
fn escape(name: &[u8]) -> Option<String> {
    let mut escaped = String::with_capacity(name.len());
    let mut starts_part = true;
    for unit in mutf8::to_utf16(name) {
        match u8::try_from(unit) {
            Ok(b'0'..=b'3') if starts_part => return None,
            Ok(byte) if byte.is_ascii_alphanumeric() => escaped.push(byte.into()),
            Ok(b'/') => escaped.push('_'),
            Ok(b'_') => escaped.push_str("_1"),
            Ok(b';') => escaped.push_str("_2"),
            Ok(b'[') => escaped.push_str("_3"),
            _ => write!(escaped, "_0{unit:04x}").ok()?,
        }
        starts_part = unit == u16::from(b'/');
    }
    Some(escaped)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_escaped() {
        assert_eq!(
            entry_names(b"p/Outer$In", "get_\u{e9}".as_bytes(), b"([ILjava/lang/String;)V"),
            ["Java_p_Outer_00024In_get_1_000e9", "Java_p_Outer_00024In_get_1_000e9___3ILjava_lang_String_2"]
        );
        assert_eq!(entry_names(b"C", b"m", b"()I"), ["Java_C_m", "Java_C_m__"]);
    }

    #[test]
    fn a_name_that_would_pass_for_another_is_never_looked_up() {
        assert!(entry_names(b"p/1C", b"m", b"()V").is_empty());
        assert_eq!(entry_names(b"C", b"m", b"(Lp/2D;)V"), ["Java_C_m"]);
    }
}
