//! What the analysis finds wrong with code, in any domain.

use super::Kind;

/// A rule that the code breaks. Verified code has none.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Fault {
    #[error("Bad instruction at {0}")]
    Undecodable(u32),
    #[error("Illegal target of jump or branch")]
    BranchTarget,
    #[error("Illegal exception table range")]
    HandlerRange,
    #[error("Illegal exception table handler")]
    HandlerTarget,
    #[error("Control flow falls through code end")]
    FallsOffEnd,
    #[error("Illegal type at constant pool entry {0}")]
    Constant(u16),
    #[error("Operand stack underflow")]
    Underflow,
    #[error("Operand stack overflow")]
    Overflow,
    /// The stack does not hold this kind.
    #[error("Bad type on operand stack")]
    Operand(Kind),
    /// A shuffle would take half of a long or double, or an unusable slot.
    #[error("Bad type on operand stack")]
    SplitValue,
    #[error("Illegal local variable number")]
    LoadIndex,
    #[error("Local variable table overflow")]
    StoreIndex,
    #[error("Bad local variable type")]
    Local { index: u16, expected: Kind, found: Kind },
    #[error("Inconsistent stack height {incoming} != {recorded}")]
    StackHeight { incoming: u16, recorded: u16 },
    #[error("Recursive call to jsr entry")]
    RecursiveSubroutine,
    #[error("Illegal return from subroutine")]
    InactiveSubroutine,
}
