//! The normalised instruction set.

use super::Switch;
use crate::BasicType;

/// What a local or stack slot holds. An instruction names only the first five.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(u8)]
pub enum Kind {
    Int,
    Long,
    Float,
    Double,
    Reference,
    ReturnAddress,
    /// Never written, written differently on two paths, or the second slot of a long or double.
    Unusable,
}

impl Kind {
    /// The kind of a value of this type on the stack; `None` for `void`.
    #[inline]
    pub const fn of(basic_type: BasicType) -> Option<Self> {
        Some(match basic_type {
            BasicType::Void => return None,
            BasicType::Long => Self::Long,
            BasicType::Float => Self::Float,
            BasicType::Double => Self::Double,
            BasicType::Reference => Self::Reference,
            _ => Self::Int,
        })
    }

    #[inline]
    pub const fn is_wide(self) -> bool {
        matches!(self, Self::Long | Self::Double)
    }

    #[inline]
    pub const fn slots(self) -> usize {
        1 + self.is_wide() as usize
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BinaryOp {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    Shl,
    Shr,
    Ushr,
    And,
    Or,
    Xor,
}

impl BinaryOp {
    /// Whether the right operand is an int whatever the kind of the left.
    #[inline]
    pub const fn is_shift(self) -> bool {
        matches!(self, Self::Shl | Self::Shr | Self::Ushr)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Condition {
    Eq,
    Ne,
    Lt,
    Ge,
    Gt,
    Le,
}

/// An instruction that rearranges stack slots whatever they hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shuffle {
    /// Drops this many slots.
    Pop(u8),
    /// Copies the top `count` slots and inserts the copy under the `under` slots beneath them:
    /// `dup2_x1` has a `count` of 2 and an `under` of 1.
    Dup {
        count: u8,
        under: u8,
    },
    Swap,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum InvokeKind {
    Virtual,
    Special,
    Static,
    Interface,
}

/// One instruction. A `u16` is a local or a pool index, and a `u32` is a branch target.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Instruction<'a> {
    Nop,
    Null,
    Int(i32),
    Long(i64),
    Float(f32),
    Double(f64),
    /// `ldc` and `ldc_w`.
    Ldc(u16),
    /// `ldc2_w`.
    LdcWide(u16),
    Load(Kind, u16),
    /// `astore` is `Store(Reference, _)` also when it stores a return address.
    Store(Kind, u16),
    Increment {
        local: u16,
        by: i16,
    },
    /// `Byte` stands for arrays of `boolean` too.
    ArrayLoad(BasicType),
    ArrayStore(BasicType),
    Shuffle(Shuffle),
    Binary(Kind, BinaryOp),
    Negate(Kind),
    /// From a kind to a type, which is `Byte`, `Char` or `Short` for the narrowing of an int.
    Convert(Kind, BasicType),
    /// Pushes -1, 0 or 1; `unordered` if an operand is NaN.
    Compare {
        kind: Kind,
        unordered: i8,
    },
    /// Compares an int with zero, or a reference with null.
    If(Kind, Condition, u32),
    /// Compares two ints or two references.
    IfCompare(Kind, Condition, u32),
    Goto(u32),
    /// Pushes the `bci` of the next instruction, and jumps.
    Jsr(u32),
    Ret(u16),
    Switch(Switch<'a>),
    Return(Option<Kind>),
    GetStatic(u16),
    PutStatic(u16),
    GetField(u16),
    PutField(u16),
    Invoke(InvokeKind, u16),
    InvokeDynamic(u16),
    New(u16),
    /// `newarray`; the element type is `Void` if the operand names none.
    NewPrimitiveArray(BasicType),
    /// `anewarray`, with the class of the elements.
    NewReferenceArray(u16),
    /// `multianewarray`, with the class of the array itself.
    NewMultiArray {
        class: u16,
        dimensions: u8,
    },
    ArrayLength,
    Throw,
    CheckCast(u16),
    InstanceOf(u16),
    MonitorEnter,
    MonitorExit,
}

impl<'a> Instruction<'a> {
    /// Whether control can pass straight to the next instruction. After `jsr` it does not.
    #[inline]
    pub const fn falls_through(&self) -> bool {
        !matches!(
            self,
            Self::Goto(_) | Self::Jsr(_) | Self::Ret(_) | Self::Switch(_) | Self::Return(_) | Self::Throw
        )
    }

    /// Whether this is the last instruction of its basic block.
    #[inline]
    pub const fn ends_block(&self) -> bool {
        matches!(self, Self::If(..) | Self::IfCompare(..)) || !self.falls_through()
    }

    /// The branch targets that the instruction names. A switch may repeat one.
    #[inline]
    pub fn targets(&self) -> impl Iterator<Item = u32> + use<'a> {
        let (first, switch) = match *self {
            Self::If(_, _, target)
            | Self::IfCompare(_, _, target)
            | Self::Goto(target)
            | Self::Jsr(target) => (Some(target), None),
            Self::Switch(switch) => (Some(switch.default()), Some(switch)),
            _ => (None, None),
        };
        first.into_iter().chain(switch.into_iter().flat_map(Switch::cases).map(|(_, target)| target))
    }
}
