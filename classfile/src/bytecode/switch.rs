//! `tableswitch` and `lookupswitch`.

use crate::read::array;

/// A view of a switch's operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Switch<'a> {
    /// From the default offset to the end of the instruction.
    operands: &'a [u8],
    bci: u32,
    is_table: bool,
}

impl<'a> Switch<'a> {
    /// `rest` starts after the opcode at `bci`. Also gives the code after the switch.
    pub(super) fn parse(rest: &'a [u8], bci: u32, is_table: bool) -> Option<(Self, &'a [u8])> {
        let aligned = rest.get(Self::padding(bci)..)?;
        let word = |index: usize| array(aligned, 4 * index).map(|word| i64::from(i32::from_be_bytes(word)));
        let words = if is_table {
            4 + usize::try_from(word(2)? - word(1)?).ok()?
        } else {
            2 + 2 * usize::try_from(word(1)?).ok()?
        };
        let (operands, rest) = aligned.split_at_checked(4 * words)?;
        Some((Self { operands, bci, is_table }, rest))
    }

    /// The number of bytes between the opcode at `bci` and the operands.
    pub(crate) fn padding(bci: u32) -> usize {
        3 - bci as usize % 4
    }

    fn word(self, index: usize) -> i32 {
        array(self.operands, 4 * index).map_or(0, i32::from_be_bytes)
    }

    fn target(self, index: usize) -> u32 {
        self.bci.wrapping_add_signed(self.word(index))
    }

    /// Whether this is a `tableswitch`, whose keys are consecutive and at least one.
    pub fn is_table(self) -> bool {
        self.is_table
    }

    pub fn default(self) -> u32 {
        self.target(0)
    }

    /// Each key with its target. In verified code the keys ascend.
    pub fn cases(self) -> impl ExactSizeIterator<Item = (i32, u32)> + Clone + use<'a> {
        let words = self.operands.len() / 4;
        let count = if self.is_table { words - 3 } else { words / 2 - 1 };
        (0..count).map(move |case| {
            if self.is_table {
                (self.word(1) + case as i32, self.target(3 + case))
            } else {
                (self.word(2 + 2 * case), self.target(3 + 2 * case))
            }
        })
    }
}
