//! The run-time constant pool: resolving each entry once, and the constants that `ldc` loads.
//!
//! An entry is zero until it is resolved. Then it holds the address of a class, field or method, or
//! a root cell. With its lowest bit set, it is the cell of the `LinkageError` that it always gives.
//! A text entry holds its symbol.

use std::sync::atomic::Ordering;

use rjvm_classfile::{BasicType, Constant, MemberKind, MemberRef, descriptor, handle_kind, mutf8};
use rjvm_gc::{CellKind, Ref, RootCell};

use super::Invoke;
use crate::exception::names;
use crate::metadata::at_address;
use crate::{
    Class, Field, HeldSymbol, JResult, KnownClass, Loader, Method, Obj, Thread, Thrown, Value, fields,
};

const FAILED: u32 = 1;

impl Class {
    fn resolved_entry(&self, index: u16, has_kind: impl Fn(Constant) -> bool) -> Option<u32> {
        let entry = self.resolved.get(index as usize)?.load(Ordering::Acquire);
        (entry != 0 && entry & FAILED == 0 && self.pool.get(index).is_some_and(has_kind)).then_some(entry)
    }

    /// What an entry has resolved to, if it has. Like the three below, this is never a safepoint.
    pub fn resolved_class(&self, index: u16) -> Option<&'static Class> {
        // SAFETY: an entry of this kind resolves to a class.
        self.resolved_entry(index, |constant| matches!(constant, Constant::Class(_)))
            .map(|entry| unsafe { at_address(entry) })
    }

    pub fn resolved_field(&self, index: u16) -> Option<&'static Field> {
        // SAFETY: an entry of this kind resolves to a field.
        self.resolved_entry(index, |constant| matches!(constant, Constant::Field { .. }))
            .map(|entry| unsafe { at_address(entry) })
    }

    pub fn resolved_method(&self, index: u16) -> Option<&'static Method> {
        let is_method = |constant: Constant| {
            matches!(constant, Constant::Method { .. } | Constant::InterfaceMethod { .. })
        };
        // SAFETY: an entry of this kind resolves to a method.
        self.resolved_entry(index, is_method).map(|entry| unsafe { at_address(entry) })
    }

    /// The cell of a string, method type, method handle or dynamic constant. A primitive is boxed.
    pub fn resolved_constant(&self, index: u16) -> Option<RootCell> {
        use Constant::{Dynamic, MethodHandle, MethodType, String};
        let is_object = |constant: Constant| {
            matches!(constant, String(_) | MethodType(_) | MethodHandle { .. } | Dynamic { .. })
        };
        RootCell::from_bits(self.resolved_entry(index, is_object)?)
    }
}

impl Thread {
    /// The outcome of `resolve`, or of whichever attempt at this entry ended first.
    pub(super) fn resolve_once(
        &self,
        class: &'static Class,
        index: u16,
        resolve: impl FnOnce() -> JResult<u32>,
    ) -> JResult<u32> {
        let slot = class.resolved.get(index as usize).ok_or_else(|| self.throw_bad_entry(class, index))?;
        let mut entry = slot.load(Ordering::Acquire);
        if entry == 0 {
            let own =
                self.scope(|| resolve().or_else(|_| Ok(self.remember_failure(class)?.bits() | FAILED)))?;
            match slot.compare_exchange(0, own, Ordering::AcqRel, Ordering::Acquire) {
                Ok(_) => return if own & FAILED == 0 { Ok(own) } else { Err(Thrown) },
                Err(winner) => entry = winner,
            }
            self.take_exception();
        }
        if entry & FAILED == 0 {
            Ok(entry)
        } else {
            Err(self.throw_again(RootCell::from_bits(entry & !FAILED), true))
        }
    }

    /// A cell of the pending exception, which stays pending, if that is a `LinkageError`.
    pub(super) fn remember_failure(&self, class: &'static Class) -> JResult<RootCell> {
        let error = self.catch(KnownClass::LinkageError)?;
        let cell = self.new_class_cell(class, error)?;
        self.throw(error);
        Ok(cell)
    }

    /// Throws an error like an earlier one, with the current stack trace.
    #[cold]
    pub(super) fn throw_again(&self, earlier: Option<RootCell>, with_cause: bool) -> Thrown {
        let _thrown = self.scope(|| {
            let earlier = self.non_null(earlier.and_then(|cell| self.load_cell(cell)))?;
            let message = earlier.get_object(self, fields::THROWABLE_MESSAGE);
            self.new_throwable(earlier.class(), message, self.cause_of(earlier).filter(|_| with_cause))
                .map(|error| self.throw(error))
        });
        Thrown
    }

    /// Only a class that was not verified can have such an entry.
    #[cold]
    pub(super) fn throw_bad_entry(&self, class: &Class, index: u16) -> Thrown {
        self.throw_new(
            names::VERIFY_ERROR,
            format!("Illegal type at constant pool entry {index} in class {class}"),
        )
    }

    pub fn resolve_class(&self, class: &'static Class, index: u16) -> JResult<&'static Class> {
        let name = class.class_symbol(index).ok_or_else(|| self.throw_bad_entry(class, index))?;
        let entry = self.resolve_once(class, index, || {
            let target = self.load_class(class.loader, name)?;
            self.check_class_access(class, target)?;
            Ok(target.address())
        })?;
        // SAFETY: an entry of this kind resolves to a class.
        Ok(unsafe { at_address(entry) })
    }

    /// What `ldc` loads.
    pub fn resolve_constant(&self, class: &'static Class, index: u16) -> JResult<Value> {
        let (basic_type, value) = self.resolve_typed_constant(class, index)?;
        let unboxed =
            value.object().filter(|_| basic_type != BasicType::Reference).and_then(|boxed| self.unbox(boxed));
        Ok(unboxed.map_or(value, |(_, primitive)| primitive))
    }

    /// A constant as a bootstrap method gets it.
    pub(super) fn resolve_boxed_constant(&self, class: &'static Class, index: u16) -> JResult<Option<Obj>> {
        match self.resolve_typed_constant(class, index)? {
            (_, Value::Object(object)) => Ok(object),
            (basic_type, primitive) => self.box_value(basic_type, primitive),
        }
    }

    /// A dynamic constant of a primitive type is still boxed here.
    fn resolve_typed_constant(&self, class: &'static Class, index: u16) -> JResult<(BasicType, Value)> {
        let pool = class.pool;
        let text = |index| pool.utf8(index).unwrap_or_default();
        let object = |basic_type, resolve: &dyn Fn() -> JResult<Option<Obj>>| {
            let entry =
                self.resolve_once(class, index, || Ok(self.new_constant_cell(class, resolve()?)?.bits()))?;
            Ok((basic_type, Value::Object(RootCell::from_bits(entry).and_then(|cell| self.load_cell(cell)))))
        };
        match pool.get(index) {
            Some(Constant::Integer(value)) => Ok((BasicType::Int, value.into())),
            Some(Constant::Float(value)) => Ok((BasicType::Float, value.into())),
            Some(Constant::Long(value)) => Ok((BasicType::Long, value.into())),
            Some(Constant::Double(value)) => Ok((BasicType::Double, value.into())),
            Some(Constant::Class(_)) => {
                Ok((BasicType::Reference, self.resolve_class(class, index)?.mirror().into()))
            }
            Some(Constant::String(string)) => {
                object(BasicType::Reference, &|| self.intern_mutf8(text(string)).map(Some))
            }
            Some(Constant::MethodType(descriptor)) => {
                object(BasicType::Reference, &|| self.resolve_method_type(class, text(descriptor)).map(Some))
            }
            Some(Constant::MethodHandle { kind, reference }) => object(BasicType::Reference, &|| {
                self.resolve_method_handle(class, index, kind, reference).map(Some)
            }),
            Some(Constant::Dynamic { bootstrap, name_and_type }) => {
                let (name, descriptor) = pool.name_and_type(name_and_type).unwrap_or_default();
                object(BasicType::of(descriptor), &|| {
                    self.check_native_stack()?;
                    self.bootstrap_constant(
                        &self.resolve_bootstrap(class, index, bootstrap, name, descriptor)?,
                    )
                })
            }
            _ => Err(self.throw_bad_entry(class, index)),
        }
    }

    fn new_constant_cell(&self, class: &'static Class, constant: Option<Obj>) -> JResult<RootCell> {
        constant.map(|object| self.new_class_cell(class, object)).unwrap_or_else(|| {
            let cell = self.vm().heap.new_cell(CellKind::Strong, Ref::NULL);
            class.arena().own_cell(cell);
            Ok(cell)
        })
    }

    /// The type that a field descriptor names for code in `accessor`.
    pub(super) fn resolve_type(
        &self,
        accessor: &'static Class,
        field_descriptor: &[u8],
    ) -> JResult<&'static Class> {
        let class = self.load_type(accessor.loader, field_descriptor)?;
        self.check_class_access(accessor, class)?;
        Ok(class)
    }

    pub(super) fn resolve_method_type(
        &self,
        accessor: &'static Class,
        method_descriptor: &[u8],
    ) -> JResult<Obj> {
        self.method_type_with(method_descriptor, |field_descriptor| {
            self.resolve_type(accessor, field_descriptor)
        })
    }

    /// The `MethodType` of a descriptor, without access checks.
    pub fn method_type(&self, loader: &'static Loader, method_descriptor: &[u8]) -> JResult<Obj> {
        self.method_type_with(method_descriptor, |field_descriptor| self.load_type(loader, field_descriptor))
    }

    fn method_type_with(
        &self,
        method_descriptor: &[u8],
        load: impl Fn(&[u8]) -> JResult<&'static Class>,
    ) -> JResult<Obj> {
        let parameters: Vec<_> = descriptor::parameters(method_descriptor).collect();
        let parameters =
            self.collect_array(self.known_class(KnownClass::Class)?, parameters, |parameter| {
                Ok(load(parameter)?.mirror())
            })?;
        self.find_method_type(load(descriptor::return_type(method_descriptor))?, parameters)
    }

    /// The faults that HotSpot finds before it asks the JDK for the handle of a method.
    fn check_handle_target(
        &self,
        index: u16,
        kind: u8,
        holder: &'static Class,
        member: MemberRef,
    ) -> JResult<()> {
        if (member.kind == MemberKind::InterfaceMethod) != holder.is_interface() {
            let mut tags = ["CONSTANT_MethodRef", "CONSTANT_InterfaceMethodRef"];
            tags.rotate_left((!holder.is_interface()).into());
            let message = format!(
                "Inconsistent constant pool data in classfile for class {}. Method '{} {}({})' at index \
                 {index} is {} and should be {}",
                holder.name,
                descriptor::external_type(descriptor::return_type(member.descriptor)),
                mutf8::to_string(member.name),
                descriptor::external_parameters(member.descriptor),
                tags[0],
                tags[1],
            );
            return Err(self.throw_new(names::INCOMPATIBLE_CLASS_CHANGE_ERROR, message));
        }
        let [name, descriptor] = [member.name, member.descriptor].map(HeldSymbol::new);
        let invoke = if kind == handle_kind::STATIC { Invoke::Static } else { Invoke::Virtual };
        // A method that is gone is reported before the classes that went with it.
        self.plan_call(holder, self.link_method(holder, *name, *descriptor, None)?, invoke, None).map(drop)
    }

    fn resolve_method_handle(
        &self,
        class: &'static Class,
        index: u16,
        kind: u8,
        reference: u16,
    ) -> JResult<Obj> {
        let member = class.pool.member(reference).ok_or_else(|| self.throw_bad_entry(class, reference))?;
        let holder = self.resolve_class(class, member.class)?;
        let type_object = if member.kind == MemberKind::Field {
            self.resolve_type(class, member.descriptor)?.mirror()
        } else {
            self.check_handle_target(index, kind, holder, member)?;
            self.resolve_method_type(class, member.descriptor)?
        };
        self.link_handle_constant(class, kind, holder, self.intern_mutf8(member.name)?, type_object)
    }
}
