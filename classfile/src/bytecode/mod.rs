//! Bytecode, decoded to a normalised form.
//!
//! `wide` and the short forms such as `iload_0` are folded into one [`Instruction`] each, and branch
//! targets are absolute. A position in the code is called a `bci`.

mod instruction;
mod opcodes;
mod switch;

pub use instruction::{BinaryOp, Condition, Instruction, InvokeKind, Kind, Shuffle};
pub use opcodes::{mnemonic, op};
pub use switch::Switch;

/// The instruction at `bci` and the position of the next one; `None` for an undefined opcode or one
/// that is cut short. Branch targets and indices are not checked.
#[inline]
pub fn decode(code: &[u8], bci: u32) -> Option<(Instruction<'_>, u32)> {
    let mut operands = opcodes::Operands::new(code, bci)?;
    let instruction = operands.instruction()?;
    Some((instruction, (code.len() - operands.rest.len()) as u32))
}

/// The instructions that start in `range`, each with its `bci`, up to the first malformed one.
#[inline]
pub fn instructions(
    code: &[u8],
    mut range: std::ops::Range<u32>,
) -> impl Iterator<Item = (u32, Instruction<'_>)> + Clone {
    std::iter::from_fn(move || {
        if range.is_empty() {
            return None;
        }
        let (instruction, next) = decode(code, range.start)?;
        Some((std::mem::replace(&mut range.start, next), instruction))
    })
}
