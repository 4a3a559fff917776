//! Primitive values in their wrapper objects.

use rjvm_classfile::BasicType;
use rjvm_gc::header;

use crate::{Class, JResult, KnownClass, Obj, Thread, Value};

const WRAPPERS: [(BasicType, KnownClass); 8] = [
    (BasicType::Int, KnownClass::Integer),
    (BasicType::Long, KnownClass::Long),
    (BasicType::Boolean, KnownClass::Boolean),
    (BasicType::Double, KnownClass::Double),
    (BasicType::Float, KnownClass::Float),
    (BasicType::Char, KnownClass::Character),
    (BasicType::Byte, KnownClass::Byte),
    (BasicType::Short, KnownClass::Short),
];

/// A wrapper's only field follows its header.
const VALUE_OFFSET: usize = header::SIZE;

pub fn wrapper_of(primitive: BasicType) -> Option<KnownClass> {
    WRAPPERS.iter().find(|(wrapped, _)| *wrapped == primitive).map(|(_, wrapper)| *wrapper)
}

pub fn wrapped_by(class: &Class) -> Option<BasicType> {
    WRAPPERS.iter().find(|(_, wrapper)| class.is(*wrapper)).map(|(primitive, _)| *primitive)
}

impl Thread {
    /// A primitive of that type in a new wrapper; a reference as it is; null for void.
    pub fn box_value(&self, basic_type: BasicType, value: Value) -> JResult<Option<Obj>> {
        let Some(wrapper) = wrapper_of(basic_type) else {
            return Ok(value.object());
        };
        let boxed = self.instantiate(self.known_class(wrapper)?)?;
        // SAFETY: the wrapper's field has this type.
        unsafe { boxed.store_value(VALUE_OFFSET, basic_type, value) };
        Ok(Some(boxed))
    }

    /// The primitive inside `boxed`, if that is a wrapper.
    pub fn unbox(&self, boxed: Obj) -> Option<(BasicType, Value)> {
        let basic_type = wrapped_by(boxed.class())?;
        // SAFETY: the wrapper's field has this type.
        Some((basic_type, unsafe { self.load_value(boxed, VALUE_OFFSET, basic_type) }))
    }
}
