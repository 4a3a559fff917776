//! Instance methods that a call can do without: they cannot throw, so no trace would show their frames.

use rjvm_classfile::bytecode::op;
use rjvm_classfile::{Access, MemberRef, descriptor};
use rjvm_runtime::{Field, Method};

use super::resolve::is_referent;

fn body(method: &Method) -> Option<&'static [u8]> {
    let needs_frame = method.access.contains(Access::SYNCHRONIZED) || crate::trace::covers(method);
    Some(method.code().filter(|_| !needs_frame)?.bytecode)
}

fn member(method: &Method, index: [u8; 2]) -> Option<MemberRef<'static>> {
    method.class().pool.member(u16::from_be_bytes(index))
}

/// Whether the method only returns, or is a constructor that only calls such a one of its superclass.
pub fn is_empty(method: &Method) -> bool {
    match body(method) {
        Some([op::RETURN]) => true,
        Some(&[op::ALOAD_0, op::INVOKESPECIAL, high, low, op::RETURN]) => {
            inherited_constructor(method, [high, low]).is_some_and(is_empty)
        }
        _ => false,
    }
}

/// The superclass's constructor without parameters, if the entry names it and resolving that cannot fail.
fn inherited_constructor(method: &Method, index: [u8; 2]) -> Option<&'static Method> {
    let (class, member) = (method.class(), member(method, index)?);
    let parent = class
        .super_class
        .filter(|parent| class.pool.class_name(member.class) == Some(parent.name.bytes()))?;
    let constructor =
        parent.methods.iter().find(|found| found.is_constructor() && found.descriptor.is("()V"))?;
    let is_visible = constructor.access.intersects(Access::PUBLIC | Access::PROTECTED)
        || !constructor.is_private() && parent.shares_package_with(class);
    (is_visible && member.name == b"<init>" && member.descriptor == b"()V").then_some(constructor)
}

/// The field, if the method has no parameters and only returns one that its own class declares.
pub fn returned_field(method: &Method) -> Option<&'static Field> {
    let &[op::ALOAD_0, op::GETFIELD, high, low, op::IRETURN..=op::ARETURN] = body(method)? else {
        return None;
    };
    let (class, member) = (method.class(), member(method, [high, low])?);
    let field = class
        .fields
        .iter()
        .find(|field| *field.name == *member.name && *field.descriptor == *member.descriptor)?;
    let keeps_value = descriptor::return_type(&method.descriptor).first() == member.descriptor.first();
    let is_plain = !field.is_static() && !field.is_injected && !is_referent(field);
    (member.class == class.this_class && method.argument_slots == 1 && keeps_value && is_plain)
        .then_some(field)
}
