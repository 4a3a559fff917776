//! What is known of a value.

use rjvm_classfile::BasicType;
use rjvm_runtime::{Class, KnownClass};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Info {
    /// The bounds of an int.
    pub low: i32,
    pub high: i32,
    /// A type that the reference has, unless it is null.
    pub class: Option<&'static Class>,
    pub is_exact: bool,
    pub is_non_null: bool,
}

impl Info {
    pub const ANY: Self =
        Self { low: i32::MIN, high: i32::MAX, class: None, is_exact: false, is_non_null: false };
    pub const NON_NULL: Self = Self { is_non_null: true, ..Self::ANY };

    /// Any int, if a bound is not one.
    pub fn range(low: i64, high: i64) -> Self {
        match (low.try_into(), high.try_into()) {
            (Ok(low), Ok(high)) => Self { low, high, ..Self::ANY },
            _ => Self::ANY,
        }
    }

    pub fn bounds(self) -> (i64, i64) {
        (self.low.into(), self.high.into())
    }

    pub fn of_basic_type(basic_type: BasicType) -> Self {
        match basic_type {
            BasicType::Boolean => Self::range(0, 1),
            BasicType::Byte => Self::range(i8::MIN.into(), i8::MAX.into()),
            BasicType::Char => Self::range(0, u16::MAX.into()),
            BasicType::Short => Self::range(i16::MIN.into(), i16::MAX.into()),
            _ => Self::ANY,
        }
    }

    /// An object that has been seen to be an instance, or null.
    pub fn instance(class: &'static Class) -> Self {
        Self { class: Some(class), is_exact: has_no_subtypes(class), ..Self::ANY }
    }

    /// A value of a declared type. The verifier lets any object pass for an interface.
    pub fn declared(class: Option<&'static Class>) -> Self {
        let says_something =
            |class: &&'static Class| !class.element_class().is_interface() && !class.is(KnownClass::Object);
        class.filter(says_something).map_or(Self::ANY, Self::instance)
    }

    pub fn exactly(class: &'static Class) -> Self {
        Self { class: Some(class), is_exact: true, ..Self::NON_NULL }
    }

    /// What follows when both hold.
    pub fn and(self, other: Self) -> Self {
        let is_better = match (self.class, other.class) {
            (Some(own), Some(new)) => {
                !self.is_exact
                    && (other.is_exact || own.is_interface() || !new.is_interface() && new.is_subtype_of(own))
            }
            (own, _) => own.is_none(),
        };
        Self {
            low: self.low.max(other.low),
            high: self.high.min(other.high),
            is_non_null: self.is_non_null || other.is_non_null,
            ..if is_better { other } else { self }
        }
    }

    /// What follows when one of them holds.
    pub fn or(self, other: Self) -> Self {
        let class = self.class.zip(other.class).and_then(|(own, other)| {
            let common = |class: &&Class| other.is_subtype_of(class) && !class.is(KnownClass::Object);
            own.ancestry().find(common)
        });
        Self {
            low: self.low.min(other.low),
            high: self.high.max(other.high),
            class,
            is_exact: self.is_exact && other.is_exact && self.class == other.class,
            is_non_null: self.is_non_null && other.is_non_null,
        }
    }
}

fn has_no_subtypes(class: &'static Class) -> bool {
    let element = class.element_class();
    element.is_primitive() || element.access.contains(rjvm_classfile::Access::FINAL)
}
