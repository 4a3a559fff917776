//! The names of entries.

use std::fmt;

use twox_hash::XxHash3_128;

/// A hash of contents. It guards against accidents; the folder's permissions guard against people.
pub fn digest(bytes: &[u8]) -> u128 {
    XxHash3_128::oneshot(bytes)
}

/// What an entry holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A booted JDK.
    Image,
    /// An empty note that some run could have used an image with this key.
    Wish,
    /// Compiled code and profiles.
    Code,
    /// The checks that classes have passed, and their translated methods.
    Classes,
}

impl Kind {
    pub const ALL: [Kind; 4] = [Kind::Image, Kind::Wish, Kind::Code, Kind::Classes];

    pub(crate) fn extension(self) -> &'static str {
        match self {
            Kind::Image => "image",
            Kind::Wish => "wish",
            Kind::Code => "code",
            Kind::Classes => "classes",
        }
    }
}

/// A hash of everything that an entry depends on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Key(pub u128);

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:032x}", self.0)
    }
}

/// Collects the parts of a key; see [`Folder::key`](crate::Folder::key).
#[derive(Clone)]
pub struct KeyBuilder(pub(crate) Vec<u8>);

impl KeyBuilder {
    pub fn bytes(mut self, part: impl AsRef<[u8]>) -> Self {
        let part = part.as_ref();
        self = self.number(part.len() as u64);
        self.0.extend_from_slice(part);
        self
    }

    pub fn number(mut self, part: impl Into<u128>) -> Self {
        self.0.extend_from_slice(&part.into().to_le_bytes());
        self
    }

    pub fn finish(&self) -> Key {
        Key(digest(&self.0))
    }
}
