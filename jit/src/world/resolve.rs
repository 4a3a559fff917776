//! Pool entries for the compiler, which loads no class and throws nothing.
//!
//! The interpreter never runs some methods, such as getters and intrinsics, so their entries are unresolved.
//! Those are looked up here where resolution is sure to succeed with the same result.

use rjvm_classfile::bytecode::InvokeKind;
use rjvm_classfile::{Access, BasicType, descriptor};
use rjvm_runtime::linking::{Call, FieldUse, Invoke};
use rjvm_runtime::{Class, Field, Method, MethodTraits, Symbol};

use super::World;

/// The class that a field descriptor means in `context`, if its loader has it already.
pub fn declared_class(context: &Class, field_descriptor: &[u8]) -> Option<&'static Class> {
    match field_descriptor {
        [b'[', component @ ..] => declared_class(context, component)?.existing_array_class(),
        [b'L', ..] => {
            context.loader.loaded_class(Symbol::existing(descriptor::class_name(field_descriptor))?)
        }
        _ => Some(Class::of_basic_type(BasicType::of(field_descriptor))),
    }
}

/// The JDK's own code has been checked by its compiler; a class may use its own members, and what its
/// superclass offers.
fn is_surely_accessible(accessor: &'static Class, holder: &'static Class, access: Access) -> bool {
    let is_inherited = access.intersects(Access::PUBLIC | Access::PROTECTED)
        || !access.contains(Access::PRIVATE) && holder.shares_package_with(accessor);
    accessor.loader.is_bootstrap()
        || accessor == holder
        || is_inherited && accessor.super_class == Some(holder)
}

impl World<'_> {
    pub fn resolve_class(&mut self, accessor: &'static Class, index: u16) -> Option<&'static Class> {
        let found = accessor.resolved_class(index).or_else(|| {
            let name = accessor.pool.class_name(index)?;
            if index == accessor.this_class {
                Some(accessor)
            } else if !accessor.loader.is_bootstrap() {
                accessor.super_class.filter(|parent| *parent.name == *name)
            } else if name.starts_with(b"[") {
                declared_class(accessor, name)
            } else {
                accessor.loader.loaded_class(Symbol::existing(name)?)
            }
        });
        found.inspect(|class| self.rely_on(class))
    }

    pub fn resolve_field(
        &mut self,
        method: &'static Method,
        index: u16,
        usage: FieldUse,
    ) -> Option<&'static Field> {
        let accessor = method.class();
        let member = accessor.pool.member(index)?;
        let named = self.resolve_class(accessor, member.class)?;
        let field = accessor.resolved_field(index).or_else(|| {
            let field =
                named.lookup_field(Symbol::existing(member.name)?, Symbol::existing(member.descriptor)?)?;
            is_surely_accessible(accessor, field.class(), field.access).then_some(field)
        })?;
        let initializer = if usage.is_static { "<clinit>" } else { "<init>" };
        let may_write = !field.access.contains(Access::FINAL)
            || field.class() == accessor && (accessor.major_version < 53 || method.name.is(initializer));
        self.rely_on(field.class());
        (field.is_static() == usage.is_static && (may_write || !usage.is_write)).then_some(field)
    }

    /// The class that the entry names, and how the instruction calls.
    pub fn resolve_call(
        &mut self,
        accessor: &'static Class,
        index: u16,
        kind: InvokeKind,
    ) -> Option<(&'static Class, Call)> {
        let member = accessor.pool.member(index)?;
        let named = self.resolve_class(accessor, member.class)?;
        let method = accessor.resolved_method(index).or_else(|| {
            let method =
                named.lookup_method(Symbol::existing(member.name)?, Symbol::existing(member.descriptor)?)?;
            let is_plain = !method.traits.contains(MethodTraits::SIGNATURE_POLYMORPHIC)
                && (!method.is_constructor() || method.class() == named)
                && (member.kind == rjvm_classfile::MemberKind::InterfaceMethod) == named.is_interface();
            (is_plain && is_surely_accessible(accessor, method.class(), method.access)).then_some(method)
        })?;
        let invoke = match kind {
            InvokeKind::Virtual => Invoke::Virtual,
            InvokeKind::Special => Invoke::Special,
            InvokeKind::Static => Invoke::Static,
            InvokeKind::Interface => Invoke::Interface,
        };
        if method.is_static() != (kind == InvokeKind::Static)
            || kind == InvokeKind::Special && method.is_abstract()
        {
            return None;
        }
        let call = self.thread.plan_call(named, method, invoke, Some(accessor));
        self.thread.take_exception();
        call.ok().inspect(|call| self.rely_on(call.method.class())).map(|call| (named, call))
    }
}
