//! Pool entries for the compiler, which loads no class and throws nothing.
//!
//! The interpreter never runs some methods, such as getters, intrinsics and those with saved code, so their entries
//! are unresolved. Those are looked up here where resolution is sure to succeed with the same result.

use rjvm_classfile::bytecode::InvokeKind;
use rjvm_classfile::{Access, BasicType, attributes, descriptor};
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

/// The JDK's own code has been checked by its compiler. For other code, this is true only in the plain cases.
fn is_surely_accessible(accessor: &'static Class, holder: &'static Class, access: Access) -> bool {
    let nest_host = |class: &'static Class| {
        let named = class
            .attribute("NestHost")
            .and_then(attributes::index)
            .and_then(|index| class.pool.class_name(index));
        named.unwrap_or(class.name.bytes())
    };
    let is_neighbour = holder.shares_package_with(accessor);
    let is_visible = match access.contains(Access::PRIVATE) {
        true => {
            is_neighbour && crate::jit().saved.knows_program() && nest_host(accessor) == nest_host(holder)
        }
        false => {
            is_neighbour
                || access.contains(Access::PUBLIC)
                || access.contains(Access::PROTECTED) && accessor.super_class == Some(holder)
        }
    };
    // Loaders that are not the JDK's may disagree about the types in a descriptor.
    let needs_no_constraints =
        std::ptr::eq(accessor.loader, holder.loader) || accessor.loader.arena.is_permanent();
    accessor.loader.is_bootstrap() || accessor == holder || is_visible && needs_no_constraints
}

/// A class that the accessor's loader has, or would get from the JDK's core, and that the accessor may use.
fn accessible_class(accessor: &'static Class, name: &[u8]) -> Option<&'static Class> {
    let is_core = name.starts_with(b"java/") && accessor.loader.arena.is_permanent();
    let from_core =
        || crate::jit().vm.boot_loader().loaded_class(Symbol::existing(name)?).filter(|_| is_core);
    let class = match name {
        [b'[', ..] => declared_class(accessor, name),
        _ => accessor.loader.loaded_class(Symbol::existing(name)?).or_else(from_core),
    }?;
    let element = class.element_class();
    let is_exported = std::ptr::eq(element.module(), accessor.module())
        || element.name.starts_with(b"java/")
            && (accessor.module().name.is_none()
                || element.module().name.is_some_and(|name| name.is("java.base")));
    let is_visible = element.is_primitive()
        || element.shares_package_with(accessor)
        || element.access.contains(Access::PUBLIC) && is_exported;
    (accessor.loader.is_bootstrap() || is_visible).then_some(class)
}

impl World<'_> {
    pub fn resolve_class(&mut self, accessor: &'static Class, index: u16) -> Option<&'static Class> {
        let found = accessor.resolved_class(index).or_else(|| {
            let name = accessor.pool.class_name(index)?;
            if index == accessor.this_class {
                Some(accessor)
            } else {
                accessor
                    .super_class
                    .filter(|parent| *parent.name == *name)
                    .or_else(|| accessible_class(accessor, name))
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
