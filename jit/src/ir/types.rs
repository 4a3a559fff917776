//! The types of values, the conditions of tests, and references to metadata.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::Deref;

use rjvm_classfile::bytecode::Condition;
use rjvm_classfile::{BasicType, Kind};

/// A piece of metadata, compared by address.
pub struct Meta<T: 'static>(pub &'static T);

impl<T> Clone for Meta<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Meta<T> {}

impl<T> PartialEq for Meta<T> {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.0, other.0)
    }
}

impl<T> Eq for Meta<T> {}

impl<T> Hash for Meta<T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        std::ptr::hash(self.0, state);
    }
}

impl<T> Deref for Meta<T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.0
    }
}

impl<T: fmt::Debug> fmt::Debug for Meta<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// A reference is held as an address, and is compressed only in the heap.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    Void,
    Int,
    Long,
    Float,
    Double,
    Ref,
    Vector,
}

impl Type {
    pub fn of(basic_type: BasicType) -> Self {
        Kind::of(basic_type).map_or(Self::Void, Self::of_kind)
    }

    pub fn of_kind(kind: Kind) -> Self {
        match kind {
            Kind::Int => Self::Int,
            Kind::Long => Self::Long,
            Kind::Float => Self::Float,
            Kind::Double => Self::Double,
            Kind::Reference => Self::Ref,
            Kind::ReturnAddress | Kind::Unusable => Self::Void,
        }
    }

    pub fn is_wide(self) -> bool {
        matches!(self, Self::Long | Self::Double)
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::Float | Self::Double)
    }

    pub fn bits(self) -> u32 {
        if matches!(self, Self::Int | Self::Float) { 32 } else { 64 }
    }
}

/// The set of outcomes of a comparison for which a test holds.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Cond(u8);

impl Cond {
    pub const LT: Self = Self(1);
    pub const EQ: Self = Self(2);
    pub const GT: Self = Self(4);
    pub const LE: Self = Self(1 | 2);
    pub const GE: Self = Self(2 | 4);
    pub const NE: Self = Self(1 | 4);
    /// An operand is NaN. The bit means nothing for integers.
    pub const UNORDERED: Self = Self(8);
    const UNSIGNED: u8 = 16;
    pub const BELOW: Self = Self(1 | Self::UNSIGNED);

    pub fn of(condition: Condition) -> Self {
        match condition {
            Condition::Eq => Self::EQ,
            Condition::Ne => Self::NE,
            Condition::Lt => Self::LT,
            Condition::Ge => Self::GE,
            Condition::Gt => Self::GT,
            Condition::Le => Self::LE,
        }
    }

    pub fn negated(self) -> Self {
        Self(self.0 ^ 15)
    }

    /// For exchanged operands.
    pub fn mirrored(self) -> Self {
        Self(self.0 & !5 | (self.0 & 1) << 2 | (self.0 & 4) >> 2)
    }

    pub fn is_unsigned(self) -> bool {
        self.0 & Self::UNSIGNED != 0
    }

    /// Without the bits for NaN and for signs.
    pub fn ordered(self) -> Self {
        Self(self.0 & 7)
    }

    pub fn is_equality(self) -> bool {
        matches!(self.ordered(), Self::EQ | Self::NE)
    }

    pub fn includes(self, outcomes: Self) -> bool {
        outcomes.0 & 15 & !self.0 == 0
    }

    pub fn excludes(self, outcomes: Self) -> bool {
        outcomes.0 & 15 & self.0 == 0
    }

    pub fn with(self, outcomes: Self, included: bool) -> Self {
        Self(if included { self.0 | outcomes.0 } else { self.0 & !outcomes.0 })
    }

    /// Without the outcomes that `other` excludes.
    pub fn within(self, other: Self) -> Self {
        Self(self.0 & (other.0 | Self::UNSIGNED))
    }

    pub fn of_ordering(ordering: Option<std::cmp::Ordering>) -> Self {
        ordering.map_or(Self::UNORDERED, |ordering| Self(1 << (ordering as i8 + 1)))
    }
}

impl fmt::Debug for Cond {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = ["never", "lt", "eq", "le", "gt", "ne", "ge", "always"][usize::from(self.0 & 7)];
        write!(f, "{}{name}", if self.is_unsigned() { "u" } else { "" })
    }
}
