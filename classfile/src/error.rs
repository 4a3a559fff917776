//! Why a class file is refused.

use std::fmt;

/// A fault in the format of a class file.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}", self.message("<Unknown>"))]
pub struct FormatError(Box<Fault>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Fault {
    java_class: &'static str,
    /// The message up to the name of the class.
    head: String,
    /// The message after the name of the class; `None` if it does not name the class.
    tail: Option<String>,
}

const CLASS_FORMAT_ERROR: &str = "java/lang/ClassFormatError";

impl FormatError {
    /// The internal name of the error that the VM throws.
    pub fn java_class(&self) -> &'static str {
        self.0.java_class
    }

    /// HotSpot's message, given the internal name under which the class was requested.
    pub fn message(&self, class_name: &str) -> String {
        match &self.0.tail {
            Some(tail) => [&self.0.head, class_name, tail].concat(),
            None => self.0.head.clone(),
        }
    }

    /// A `ClassFormatError` whose message has the name of the class between `head` and `tail`.
    #[cold]
    pub(crate) fn around(head: impl fmt::Display, tail: impl fmt::Display) -> Self {
        let (head, tail) = (head.to_string(), Some(tail.to_string()));
        Self(Box::new(Fault { java_class: CLASS_FORMAT_ERROR, head, tail }))
    }

    /// A `ClassFormatError` whose message does not name the class.
    #[cold]
    pub(crate) fn plain(text: impl fmt::Display) -> Self {
        Self(Box::new(Fault { java_class: CLASS_FORMAT_ERROR, head: text.to_string(), tail: None }))
    }

    /// The same message for another Java error.
    pub(crate) fn thrown_as(mut self, java_class: &'static str) -> Self {
        self.0.java_class = java_class;
        self
    }
}

impl From<nom::Err<()>> for FormatError {
    #[cold]
    fn from(_: nom::Err<()>) -> Self {
        Self::plain("Truncated class file")
    }
}

/// A `ClassFormatError` with the usual ending, "in class file" and the name.
macro_rules! malformed {
    ($($text:tt)+) => {
        $crate::FormatError::around(format_args!("{} in class file ", format_args!($($text)+)), "")
    };
}

/// Returns [`malformed!`] unless the condition holds.
macro_rules! require {
    ($condition:expr, $($text:tt)+) => {
        if !$condition {
            return Err($crate::error::malformed!($($text)+));
        }
    };
}

pub(crate) use {malformed, require};
