//! Java values, and their forms in frame slots, fields and array elements.

use std::sync::atomic::{Ordering, fence};

use rjvm_classfile::{Access, BasicType};
use rjvm_gc::{Ref, barrier};

use crate::{Field, Obj, Thread};

/// A value of one of the JVM's computational types: small integers and booleans are `Int`s.
#[derive(Clone, Copy, Debug)]
pub enum Value {
    Void,
    Int(i32),
    Long(i64),
    Float(f32),
    Double(f64),
    Object(Option<Obj>),
}

impl Value {
    pub const NULL: Value = Value::Object(None);

    /// Of a reference, this is valid only until the next safepoint.
    #[inline]
    pub fn to_slot(self) -> u64 {
        match self {
            Value::Void => 0,
            Value::Int(value) => u64::from(value as u32),
            Value::Long(value) => value as u64,
            Value::Float(value) => u64::from(value.to_bits()),
            Value::Double(value) => value.to_bits(),
            Value::Object(object) => u64::from(Obj::raw_or_null(object).bits()),
        }
    }

    /// The value of a slot whose low bytes hold a primitive of that type; void otherwise.
    #[inline]
    pub fn of_primitive_slot(basic_type: BasicType, slot: u64) -> Value {
        match basic_type {
            BasicType::Boolean => Value::Int(i32::from(slot as u8 != 0)),
            BasicType::Byte => Value::Int(i32::from(slot as i8)),
            BasicType::Char => Value::Int(i32::from(slot as u16)),
            BasicType::Short => Value::Int(i32::from(slot as i16)),
            BasicType::Int => Value::Int(slot as i32),
            BasicType::Long => Value::Long(slot as i64),
            BasicType::Float => Value::Float(f32::from_bits(slot as u32)),
            BasicType::Double => Value::Double(f64::from_bits(slot)),
            BasicType::Reference | BasicType::Void => Value::Void,
        }
    }

    /// This value of type `from` as a `to`; none unless [`BasicType::widens_to`] allows it.
    #[inline]
    pub fn widened(self, from: BasicType, to: BasicType) -> Option<Value> {
        from.widens_to(to).then(|| match (self, to) {
            (Value::Int(value), BasicType::Long) => Value::Long(value.into()),
            (Value::Int(value), BasicType::Float) => Value::Float(value as f32),
            (Value::Int(value), BasicType::Double) => Value::Double(value.into()),
            (Value::Long(value), BasicType::Float) => Value::Float(value as f32),
            (Value::Long(value), BasicType::Double) => Value::Double(value as f64),
            (Value::Float(value), BasicType::Double) => Value::Double(value.into()),
            _ => self,
        })
    }

    pub fn int(self) -> i32 {
        self.to_slot() as i32
    }

    pub fn long(self) -> i64 {
        self.to_slot() as i64
    }

    pub fn boolean(self) -> bool {
        self.int() != 0
    }

    pub fn object(self) -> Option<Obj> {
        if let Value::Object(object) = self { object } else { None }
    }
}

impl From<Obj> for Value {
    fn from(object: Obj) -> Self {
        Value::Object(Some(object))
    }
}

impl From<Option<Obj>> for Value {
    fn from(object: Option<Obj>) -> Self {
        Value::Object(object)
    }
}

impl From<bool> for Value {
    fn from(value: bool) -> Self {
        Value::Int(value.into())
    }
}

/// A Rust type that has the size and meaning of a Java primitive.
///
/// # Safety
/// Every bit pattern is a valid value, and the size is that of `TYPE`.
pub unsafe trait Primitive: Copy + Into<Value> + 'static {
    const TYPE: BasicType;
}

macro_rules! primitives {
    ($($rust:ty: $java:ident as $variant:ident($convert:expr);)*) => {$(
        // SAFETY: a plain number of the same size.
        unsafe impl Primitive for $rust {
            const TYPE: BasicType = BasicType::$java;
        }

        impl From<$rust> for Value {
            fn from(value: $rust) -> Self {
                Value::$variant($convert(value))
            }
        }
    )*};
}

primitives! {
    u8: Byte as Int(|byte| i32::from(byte as i8));
    i8: Byte as Int(i32::from);
    u16: Char as Int(i32::from);
    i16: Short as Int(i32::from);
    i32: Int as Int(i32::from);
    i64: Long as Long(i64::from);
    f32: Float as Float(f32::from);
    f64: Double as Double(f64::from);
}

/// The bytes that a field or an array element of this type takes.
#[inline]
pub fn size_of_type(basic_type: BasicType) -> usize {
    match basic_type {
        BasicType::Void => 0,
        BasicType::Boolean | BasicType::Byte => 1,
        BasicType::Char | BasicType::Short => 2,
        BasicType::Int | BasicType::Float | BasicType::Reference => 4,
        BasicType::Long | BasicType::Double => 8,
    }
}

impl Thread {
    /// # Safety
    /// If the type is a reference, `slot` holds one that was current at the last safepoint.
    #[inline]
    pub unsafe fn value_of_slot(&self, basic_type: BasicType, slot: u64) -> Value {
        match basic_type {
            // SAFETY: the caller's promise.
            BasicType::Reference => Value::Object(unsafe { self.handle(Ref::from_bits(slot as u32)) }),
            _ => Value::of_primitive_slot(basic_type, slot),
        }
    }

    /// Reads a field of `holder`, which is the mirror for a static field.
    pub fn get_field(&self, holder: Obj, field: &Field) -> Value {
        assert!(holder.has_field(field), "{field:?} is not a field of this object");
        // SAFETY: the object has this field.
        unsafe { self.load_value(holder, field.offset as usize, field.basic_type) }
    }

    /// Writes a field of `holder`, which is the mirror for a static field. A reference must be of
    /// the field's type.
    pub fn set_field(&self, holder: Obj, field: &Field, value: Value) {
        assert!(holder.has_field(field), "{field:?} is not a field of this object");
        // SAFETY: the object has this field.
        unsafe { holder.store_value(field.offset as usize, field.basic_type, value) };
        if field.access.contains(Access::VOLATILE) {
            fence(Ordering::SeqCst);
        }
    }

    /// # Safety
    /// `holder` has a field or element of that type at that offset.
    pub(crate) unsafe fn load_value(&self, holder: Obj, offset: usize, basic_type: BasicType) -> Value {
        // SAFETY: the caller's promise; the raw references are used at once.
        unsafe {
            let slot = match (basic_type, size_of_type(basic_type)) {
                // The field may be a referent, which a read must keep alive.
                (BasicType::Reference, _) => barrier::load_referent(holder.raw().field(offset)).bits().into(),
                (_, 1) => holder.raw().field::<u8>(offset).read_volatile().into(),
                (_, 2) => holder.raw().field::<u16>(offset).read_volatile().into(),
                (_, 4) => holder.raw().field::<u32>(offset).read_volatile().into(),
                _ => holder.raw().field::<u64>(offset).read_volatile(),
            };
            self.value_of_slot(basic_type, slot)
        }
    }
}

impl Obj {
    fn has_field(self, field: &Field) -> bool {
        if field.is_static() {
            self.as_class() == Some(field.class())
        } else {
            self.is_instance_of(field.class())
        }
    }

    /// # Safety
    /// The object has a field or element of that type at that offset.
    pub(crate) unsafe fn store_value(self, offset: usize, basic_type: BasicType, value: Value) {
        let slot = value.to_slot();
        // SAFETY: the caller's promise; the raw references are used at once.
        unsafe {
            match (basic_type, size_of_type(basic_type)) {
                (BasicType::Reference, _) => {
                    barrier::store(self.raw().field(offset), Obj::raw_or_null(value.object()))
                }
                (BasicType::Boolean, _) => self.raw().field::<u8>(offset).write_volatile(slot as u8 & 1),
                (_, 1) => self.raw().field::<u8>(offset).write_volatile(slot as u8),
                (_, 2) => self.raw().field::<u16>(offset).write_volatile(slot as u16),
                (_, 4) => self.raw().field::<u32>(offset).write_volatile(slot as u32),
                _ => self.raw().field::<u64>(offset).write_volatile(slot),
            }
        }
    }
}
