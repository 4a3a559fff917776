//! The accessors of `Unsafe`. On x86-64 every load acquires and every store releases, so the stronger modes
//! only restrain the compiler.

use rjvm_classfile::BasicType;
use rjvm_runtime::{Class, Field, Method};

use super::Parser;
use crate::emit::Live;
use crate::ir::*;

const TYPES: [(&str, BasicType); 9] = [
    ("Reference", BasicType::Reference),
    ("Boolean", BasicType::Boolean),
    ("Byte", BasicType::Byte),
    ("Char", BasicType::Char),
    ("Short", BasicType::Short),
    ("Int", BasicType::Int),
    ("Long", BasicType::Long),
    ("Float", BasicType::Float),
    ("Double", BasicType::Double),
];

/// Splits a name such as `getIntVolatile` into the verb, the type and the mode.
fn parts(name: &str) -> Option<(&str, BasicType, &str)> {
    TYPES
        .iter()
        .find_map(|&(word, basic_type)| name.split_once(word).map(|(verb, mode)| (verb, basic_type, mode)))
}

impl Parser<'_, '_, '_, '_> {
    /// The result, which is none for `void`, if the method is one of those handled here.
    pub(super) fn unsafe_access(
        &mut self,
        method: &'static Method,
        name: &str,
        args: &[Value],
    ) -> Live<Option<Value>> {
        match name {
            "loadFence" | "storeFence" | "storeStoreFence" => self.e.barrier(Op::Barrier),
            "fullFence" => self.e.barrier(Op::Fence),
            "allocateInstance" => {
                let class =
                    self.as_class(args[1]).filter(|class| class.is_initialized() && !class.is_primitive());
                return class.map(|class| self.new_instance(class)).transpose();
            }
            _ if method.descriptor.starts_with(b"(Ljava/lang/Object;J") => {
                return Ok(parts(name)
                    .and_then(|(verb, basic_type, mode)| self.access(verb, basic_type, mode, &args[1..])));
            }
            _ => return Ok(None),
        }
        Ok(Some(Value::NONE))
    }

    /// The arguments start with the object and the offset.
    fn access(&mut self, verb: &str, basic_type: BasicType, mode: &str, args: &[Value]) -> Option<Value> {
        let is_plain = mode.is_empty() || mode == "Unaligned";
        let is_word = matches!(basic_type, BasicType::Int | BasicType::Long);
        let is_atomic = is_word || basic_type == BasicType::Reference;
        Some(match (verb, args) {
            ("get", &[object, offset]) => {
                let value = self.get_raw(object, offset, basic_type, is_plain);
                if !is_plain {
                    self.e.barrier(Op::Barrier);
                }
                value
            }
            ("put", &[object, offset, value]) => {
                let value =
                    if basic_type == BasicType::Boolean { self.e.narrow(value, basic_type) } else { value };
                match self.field_at(object, offset, basic_type).filter(|_| is_plain) {
                    Some(field) => self.e.store(Place::Field(Meta(field)), &[object, value]),
                    None if is_plain && basic_type != BasicType::Reference && self.has_no_fields(object) => {
                        self.e.store(Place::Data(basic_type), args)
                    }
                    None => self.e.store(Place::Raw(basic_type), args),
                }
                if mode == "Volatile" {
                    self.e.barrier(Op::Fence);
                }
                Value::NONE
            }
            ("compareAndSet" | "weakCompareAndSet", &[_, _, expected, _]) if is_atomic => {
                let found = self.atomic(Atomic::CompareExchange, args);
                self.e.flag(Test::new(Cond::EQ, found, expected))
            }
            ("compareAndExchange", [_, _, _, _]) if is_atomic => self.atomic(Atomic::CompareExchange, args),
            ("getAndSet", [_, _, _]) if is_atomic => self.atomic(Atomic::Exchange, args),
            ("getAndAdd", [_, _, _]) if is_word => self.atomic(Atomic::Add, args),
            _ => return None,
        })
    }

    fn get_raw(&mut self, object: Value, offset: Value, basic_type: BasicType, is_plain: bool) -> Value {
        let field = self.field_at(object, offset, basic_type);
        if let Some(field) = field.filter(|_| is_plain) {
            return self.load_field(field, object);
        }
        let stored = if basic_type == BasicType::Boolean { BasicType::Byte } else { basic_type };
        let value = self.e.load(Place::Raw(stored), &[object, offset], Info::ANY);
        let is_array = self.e.info(object).class.is_some_and(|class| class.is_array());
        if basic_type == BasicType::Reference && field.is_none() && !is_array {
            // It may be a referent.
            return self.referent(value, true);
        }
        if basic_type != BasicType::Boolean {
            return value;
        }
        let is_true = self.e.is_true(value);
        self.e.flag(is_true)
    }

    /// Whether the base of an access is null or a primitive array.
    fn has_no_fields(&mut self, base: Value) -> bool {
        let is_data = |class: &'static Class| class.is_array() && class.basic_type != BasicType::Reference;
        self.e.graph.constant(base).is_some() || self.e.exact_class(base).is_some_and(is_data)
    }

    /// The instance field at a constant offset in an object of a known class, other than a reference's.
    fn field_at(&mut self, object: Value, offset: Value, basic_type: BasicType) -> Option<&'static Field> {
        let (info, offset) = (self.e.info(object), self.e.graph.constant(offset)?);
        let class = info
            .class
            .filter(|class| info.is_non_null && !class.is_a(rjvm_runtime::KnownClass::Reference))?;
        let field = instance_fields(class).find(|field| i64::from(field.offset) == offset)?;
        self.e.world.rely_on(class);
        (field.basic_type == basic_type).then_some(field)
    }

    fn atomic(&mut self, atomic: Atomic, args: &[Value]) -> Value {
        self.e.note_effect();
        self.e.append(Op::Atomic(atomic), self.e.graph[args[2]].ty, args, Value::NONE, Info::ANY)
    }
}
