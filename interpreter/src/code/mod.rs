//! Translated code: its format, and how it is installed in a method.

mod instruction;
mod translation;

pub use instruction::{Opcode, Pc, WORD, call_words, form};
pub use translation::{NO_BCI, Translation, entry, set_entry, set_stub, stub};
