//! What the analysis needs to know about types.
//!
//! The transfer function itself keeps kinds apart. A domain only adds what it knows of references,
//! so every hook has a default that knows nothing.

use super::{Fault, Frame, Kind};
use crate::BasicType;
use crate::bytecode::{Instruction, InvokeKind};

/// The contents of one slot.
pub trait Slot: Copy + PartialEq {
    /// The least value of a kind: for references, null.
    fn of(kind: Kind) -> Self;

    fn kind(self) -> Kind;

    /// The address that a `jsr` to `entry` pushes.
    fn return_address(entry: u16) -> Self;

    /// The argument of [`return_address`](Self::return_address).
    fn subroutine(self) -> Option<u16>;
}

/// Where a reference comes from.
#[derive(Clone, Copy)]
pub(crate) enum Source<'a, T> {
    /// A value of this field descriptor.
    Descriptor(&'a [u8]),
    /// An instance of the class at this pool index.
    Class(u16),
    /// An array of the class at this pool index.
    ArrayOf(u16),
    PrimitiveArray(BasicType),
    /// An element of this array.
    Element(T),
    /// The result of the `new` at this position.
    New(u32),
    /// An exception of this catch type.
    Caught(u16),
}

/// What an instruction does with a reference that it pops.
#[derive(Clone, Copy)]
pub(crate) enum Use<'a> {
    /// Passes or stores it as a value of this field descriptor.
    Value(&'a [u8]),
    /// Compares or locks it.
    Identity,
    /// Needs any initialised object.
    Object,
    Throw,
    /// Indexes it as an array of this type; `Void` stands for any.
    Array(BasicType),
    /// Reads or writes its field at this pool index.
    Field {
        index: u16,
        write: bool,
    },
    /// Calls its method at this pool index, which is no constructor.
    Receiver(InvokeKind, u16),
}

pub(crate) trait Domain<'a> {
    type Slot: Slot;
    type Error: From<Fault>;

    /// Called before each instruction is applied.
    #[inline]
    fn begin(
        &mut self,
        _frame: &mut Frame<Self::Slot>,
        _bci: u32,
        _instruction: &Instruction<'a>,
    ) -> Result<(), Self::Error> {
        Ok(())
    }

    #[inline]
    fn reference(&mut self, _source: Source<'a, Self::Slot>) -> Result<Self::Slot, Self::Error> {
        Ok(Slot::of(Kind::Reference))
    }

    /// Checks a popped slot, which may be of any kind.
    #[inline]
    fn consume(&mut self, slot: Self::Slot, _usage: Use<'a>) -> Result<(), Self::Error> {
        if slot.kind() == Kind::Reference { Ok(()) } else { Err(Fault::Operand(Kind::Reference).into()) }
    }

    /// The constructor at pool index `index` runs on `receiver`, which has been popped.
    #[inline]
    fn construct(
        &mut self,
        _frame: &mut Frame<Self::Slot>,
        _receiver: Self::Slot,
        _index: u16,
    ) -> Result<(), Self::Error> {
        Ok(())
    }

    /// The method returns `value`, which has been popped.
    #[inline]
    fn leave(&mut self, _frame: &Frame<Self::Slot>, _value: Option<Self::Slot>) -> Result<(), Self::Error> {
        Ok(())
    }

    /// The least type that includes two different ones.
    #[inline]
    fn merge(
        &mut self,
        _recorded: Self::Slot,
        _incoming: Self::Slot,
        _on_stack: bool,
    ) -> Result<Self::Slot, Self::Error> {
        Ok(Slot::of(Kind::Unusable))
    }
}
