//! The stream of arguments, in which `@file` stands for the words of that file.
//!
//! Files are read as the parser reaches them, so the program's own arguments are never expanded.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use crate::error::{OptionError, Result};
use crate::words::{self, text};

/// Far above any real class path; keeps `@/dev/zero` from filling memory.
const LARGEST_FILE: u64 = 64 << 20;

#[derive(Default)]
pub struct Arguments {
    /// What is left of the last file. A file cannot name another.
    from_file: VecDeque<Vec<u8>>,
    given: VecDeque<Vec<u8>>,
    literal: bool,
}

impl Arguments {
    pub fn extend(&mut self, arguments: impl IntoIterator<Item = Vec<u8>>) {
        self.given.extend(arguments);
    }

    pub fn stop_expanding(&mut self) {
        self.literal = true;
    }

    pub fn next(&mut self) -> Result<Option<Vec<u8>>> {
        while self.from_file.is_empty() {
            let Some(argument) = self.given.pop_front() else { break };
            match argument.strip_prefix(b"@").filter(|name| !self.literal && !name.is_empty()) {
                None => return Ok(Some(argument)),
                Some(escaped @ [b'@', ..]) => return Ok(Some(escaped.to_vec())),
                Some(name) => self.from_file = split(&read(name)?).into(),
            }
        }
        Ok(self.from_file.pop_front())
    }

    pub fn rest(self) -> impl Iterator<Item = Vec<u8>> {
        self.from_file.into_iter().chain(self.given)
    }
}

fn read(name: &[u8]) -> Result<Vec<u8>> {
    read_options(&words::path(name)).map_err(|error| {
        OptionError::Launcher(match error.kind() {
            io::ErrorKind::FileTooLarge => {
                format!("Argument file size should not be larger than {LARGEST_FILE}.")
            }
            io::ErrorKind::IsADirectory => format!("Failed to read {}", text(name)),
            _ => format!("could not open `{}'", text(name)),
        })
    })
}

pub fn read_options(path: &Path) -> io::Result<Vec<u8>> {
    let mut contents = Vec::new();
    if File::open(path)?.take(LARGEST_FILE + 1).read_to_end(&mut contents)? as u64 > LARGEST_FILE {
        return Err(io::ErrorKind::FileTooLarge.into());
    }
    Ok(contents)
}

/// Words end at white space, and `#` starts a comment. Inside quotes, which a line's end also
/// closes, a backslash escapes a character or joins the next line without its indentation.
///
/// As in the JDK's launcher, a comment that touches a word drops only what follows the word's last quote,
/// and the rest runs on into the next word. A word that waits to run on when the file ends is lost.
fn split(contents: &[u8]) -> Vec<Vec<u8>> {
    let (mut words, mut word, mut quote) = (Vec::new(), None::<Vec<u8>>, None);
    // The length of the word at its last quote.
    let mut settled = 0;
    let mut bytes = contents.iter().copied().peekable();
    while let Some(byte) = bytes.next() {
        match (quote, byte) {
            (_, b'\n' | b'\r') | (None, b' ' | b'\t' | b'\x0C') => {
                words.extend(word.take());
                (quote, settled) = (None, 0);
            }
            (None, b'#') => {
                word.get_or_insert_default().truncate(settled);
                while bytes.next_if(|next| !matches!(next, b'\n' | b'\r')).is_some() {}
                while bytes.next_if(u8::is_ascii_whitespace).is_some() {}
                word.take_if(|word| word.is_empty() || bytes.peek().is_none());
            }
            (None, b'"' | b'\'') => (quote, settled) = (Some(byte), word.get_or_insert_default().len()),
            (Some(open), _) if open == byte => (quote, settled) = (None, word.get_or_insert_default().len()),
            (Some(_), b'\\') => match bytes.next() {
                None | Some(b'\n' | b'\r') => {
                    while bytes.next_if(u8::is_ascii_whitespace).is_some() {}
                    word.take_if(|_| bytes.peek().is_none());
                }
                Some(escaped) => word.get_or_insert_default().push(unescape(escaped)),
            },
            _ => word.get_or_insert_default().push(byte),
        }
    }
    words.extend(word.filter(|last| !last.is_empty()));
    // The JDK's launcher holds them as C strings.
    for word in &mut words {
        word.truncate(word.iter().position(|&byte| byte == 0).unwrap_or(word.len()));
    }
    words
}

fn unescape(letter: u8) -> u8 {
    match letter {
        b'n' => b'\n',
        b'r' => b'\r',
        b't' => b'\t',
        b'f' => b'\x0C',
        other => other,
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn splits_as_the_jdk_launcher_does() {
        let cases: [(&str, &[&str]); 11] = [
            ("-a\t-b\r\n\r\n-c", &["-a", "-b", "-c"]),
            ("-Dk=\"two words\"x 'it\"s'", &["-Dk=two wordsx", "it\"s"]),
            ("# all of it\none # rest\n\"#kept\" lost#too\n", &["one", "#kept"]),
            ("\"a:\\\r\n    b\" \"c\\td\\\\\" e\\f", &["a:b", "c\td\\", "e\\f"]),
            ("\"a\"b#remark\n c", &["ac"]),
            ("a \"b\\", &["a"]),
            ("a \"b\\\n", &["a"]),
            ("a\0b c", &["a", "c"]),
            ("\"open\nnext", &["open", "next"]),
            ("\"\" x", &["", "x"]),
            ("\u{FEFF}-ea", &["\u{FEFF}-ea"]),
        ];
        for (contents, expected) in cases {
            let expected: Vec<_> = expected.iter().map(|word| word.as_bytes()).collect();
            assert_eq!(super::split(contents.as_bytes()), expected, "{contents:?}");
        }
    }
}
