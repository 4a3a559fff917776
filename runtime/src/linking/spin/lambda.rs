//! The class of a lambda or method reference, as `LambdaMetafactory.metafactory` specifies it.

use std::sync::atomic::Ordering::Relaxed;

use rjvm_classfile::bytecode::op;
use rjvm_classfile::{
    Access, BasicType, ClassWriter, Constant, MemberKind, MemberRef, descriptor, handle_kind,
};

use super::{Attempt, ENTRY, ENTRY_ACCESS, Request, Signature, require, site_of};
use crate::linking::{Invoke, Site};
use crate::metadata::MethodArea;
use crate::object::{wrapped_by, wrapper_of};
use crate::{Change, Class, KnownClass, MethodTraits};

/// Leaves room for the receiver within the 255 slots of a method.
const MOST_PARAMETERS: usize = 100;

/// The method that the lambda's one method calls.
struct Target {
    opcode: u8,
    holder: &'static Class,
    member: MemberRef<'static>,
    /// With the receiver first, and with the class as a constructor's result.
    signature: Signature,
}

pub(super) fn link(request: &Request) -> Attempt<Site> {
    let (thread, host) = (request.thread, request.host);
    let method_type = |index| {
        if let Constant::MethodType(text) = host.pool.get(index)? { host.pool.utf8(text) } else { None }
    };
    require!(let &[erased, handle, specific] = &*request.arguments);
    require!(let (Some(erased_descriptor), Some(specific)) = (method_type(erased), method_type(specific)));
    let factory = request.signature(request.descriptor)?;
    let erased = request.signature(erased_descriptor)?;
    require!(let Some(target) = target(request, handle)?);
    let specific = request.signature(specific)?;
    let interface = factory.result;
    require!(
        interface.is_interface()
            && !interface.is_a(KnownClass::Serializable)
            && interface.attribute("PermittedSubclasses").is_none()
    );
    require!(descriptor::is_method_name(request.name) && !request.name.starts_with(b"<"));
    require!(fit_together(&factory, &erased, &specific, &target));

    let mut name = [&host.name, &b"$$Lambda"[..]].concat();
    let mut writer = ClassWriter::new(&name, Some(&interface.name));
    let captures = write_capture(&mut writer, &factory);
    require!(write_call(&mut writer, &captures, &erased, &specific, &target).is_some());
    let (stack, locals) =
        (2 * target.signature.parameters.len() + 4, descriptor::argument_slots(erased_descriptor) + 1);
    writer.method(Access::PUBLIC, request.name, erased_descriptor, stack, locals);

    if !thread.vm().has(Change::UnnumberedLambdas) {
        name.extend(format!("${}", MethodArea::get().lambdas_spun.fetch_add(1, Relaxed) + 1).bytes());
    }
    let class = request.define_beside_host(&name, &writer.finish())?;
    // A site that captures nothing always gives the same object.
    let only =
        captures.is_empty().then(|| thread.new_class_cell(host, thread.new_instance(class)?)).transpose()?;
    Ok(Some(Site { appendix: only, ..site_of(class) }))
}

fn target(request: &Request, handle: u16) -> Attempt<Target> {
    let host = request.host;
    require!(let Some((kind @ handle_kind::VIRTUAL..=handle_kind::INTERFACE, index, member)) = request.handle(handle));
    let holder = request.thread.resolve_class(host, member.class)?;
    let mut signature = request.signature(member.descriptor)?;
    let selecting = if holder.is_interface() { op::INVOKEINTERFACE } else { op::INVOKEVIRTUAL };
    let (invoke, opcode) = match kind {
        handle_kind::STATIC => (Invoke::Static, op::INVOKESTATIC),
        handle_kind::NEW => (Invoke::Special, op::INVOKESPECIAL),
        handle_kind::SPECIAL => (Invoke::Special, selecting),
        handle_kind::VIRTUAL => (Invoke::Virtual, selecting),
        _ => (Invoke::Interface, selecting),
    };
    require!(let Some(method) = request.resolve(index, invoke));
    require!(
        !holder.is_array()
            && !method
                .traits
                .intersects(MethodTraits::CALLER_SENSITIVE | MethodTraits::SIGNATURE_POLYMORPHIC)
    );
    // The lambda's class is in the host's nest and package, but is no subclass of anything.
    require!(!method.access.contains(Access::PROTECTED) || method.class().shares_package_with(host));
    match kind {
        handle_kind::STATIC => {}
        handle_kind::NEW => {
            require!(!holder.is_abstract() && member.name == b"<init>");
            signature.result = holder;
        }
        _ => {
            require!(
                kind != handle_kind::SPECIAL
                    || holder == host && method.class() == host && method.access.contains(Access::PRIVATE)
            );
            signature.parameters.insert(0, holder);
        }
    }
    Ok(Some(Target { opcode, holder, member, signature }))
}

/// The rules that do not depend on converting values.
fn fit_together(factory: &Signature, erased: &Signature, specific: &Signature, target: &Target) -> bool {
    let wanted = &target.signature.parameters;
    let has_receiver = matches!(target.opcode, op::INVOKEVIRTUAL | op::INVOKEINTERFACE);
    let is_captured_exactly = |(index, (captured, wanted)): (usize, (&&Class, &&Class))| {
        if index == 0 && has_receiver { is_assignable(captured, wanted) } else { captured == wanted }
    };
    wanted.len() <= MOST_PARAMETERS
        && wanted.len() == factory.parameters.len() + erased.parameters.len()
        && specific.parameters.len() == erased.parameters.len()
        && factory.parameters.iter().zip(wanted).enumerate().all(is_captured_exactly)
        && specific
            .parameters
            .iter()
            .zip(&erased.parameters)
            .all(|(specific, erased)| is_assignable(specific, erased))
        && is_assignable(specific.result, erased.result)
        && !(has_receiver && factory.parameters.is_empty() && specific.parameters[0].is_primitive())
}

fn is_assignable(from: &Class, to: &Class) -> bool {
    from == to || !from.is_primitive() && !to.is_primitive() && from.is_subtype_of(to)
}

fn type_of(class: &Class) -> BasicType {
    if class.is_primitive() { class.basic_type } else { BasicType::Reference }
}

/// Writes the fields, the constructor and the site's entry, and returns references to the fields.
fn write_capture(writer: &mut ClassWriter, factory: &Signature) -> Vec<u16> {
    let captured: Vec<_> =
        factory.parameters.iter().map(|class| (type_of(class), class.descriptor())).collect();
    let descriptor = |result: &[u8]| {
        let parameters: Vec<&[u8]> = captured.iter().map(|(_, descriptor)| &**descriptor).collect();
        [b"(", &*parameters.concat(), b")", result].concat()
    };
    let (mut fields, mut slot) = (Vec::new(), 1);
    for (number, (basic_type, descriptor)) in (1..).zip(&captured) {
        let field =
            writer.field(Access::PRIVATE | Access::FINAL, format!("arg${number}").as_bytes(), descriptor);
        writer.emit(&[op::ALOAD_0]);
        writer.load(*basic_type, slot);
        writer.emit_with(op::PUTFIELD, field);
        fields.push(field);
        slot += basic_type.slots() as u8;
    }
    writer.emit(&[op::RETURN]);
    writer.method(Access::PRIVATE, b"<init>", &descriptor(b"V"), 3, slot.into());

    if captured.is_empty() {
        writer.emit(&[op::ALOAD_0, op::ARETURN]);
        writer.method(ENTRY_ACCESS, ENTRY, b"(Ljava/lang/Object;)Ljava/lang/Object;", 1, 1);
        return fields;
    }
    writer.emit_with(op::NEW, writer.this_class());
    writer.emit(&[op::DUP]);
    let mut slot = 0;
    for (basic_type, _) in &captured {
        writer.load(*basic_type, slot);
        slot += basic_type.slots() as u8;
    }
    let constructor = writer.member(MemberKind::Method, writer.this_class(), b"<init>", &descriptor(b"V"));
    writer.emit_with(op::INVOKESPECIAL, constructor);
    writer.emit(&[op::ARETURN]);
    writer.method(
        ENTRY_ACCESS,
        ENTRY,
        &descriptor(&factory.result.descriptor()),
        usize::from(slot) + 2,
        slot.into(),
    );
    fields
}

/// Emits the code of the interface's method; none if some value needs an unusual conversion.
fn write_call(
    writer: &mut ClassWriter,
    captures: &[u16],
    erased: &Signature,
    specific: &Signature,
    target: &Target,
) -> Option<()> {
    let holder = writer.class(&target.holder.name);
    if target.opcode == op::INVOKESPECIAL {
        writer.emit_with(op::NEW, holder);
        writer.emit(&[op::DUP]);
    }
    for &field in captures {
        writer.emit(&[op::ALOAD_0]);
        writer.emit_with(op::GETFIELD, field);
    }
    let mut slot = 1;
    for ((erased, specific), wanted) in
        erased.parameters.iter().zip(&specific.parameters).zip(&target.signature.parameters[captures.len()..])
    {
        writer.load(type_of(erased), slot);
        slot += type_of(erased).slots() as u8;
        if erased != specific {
            writer.with_class(op::CHECKCAST, &specific.name);
        }
        convert(writer, specific, wanted)?;
    }
    let MemberRef { kind, name, descriptor, .. } = target.member;
    let method = writer.member(kind, holder, name, descriptor);
    writer.emit_with(target.opcode, method);
    if target.opcode == op::INVOKEINTERFACE {
        writer.emit(&[descriptor::argument_slots(descriptor) as u8 + 1, 0]);
    }
    let (result, returned) = (target.signature.result, type_of(erased.result));
    match (type_of(result), returned) {
        (_, BasicType::Void) => {}
        (BasicType::Reference, BasicType::Reference) if !is_assignable(result, erased.result) => {
            writer.with_class(op::CHECKCAST, &erased.result.name);
        }
        (BasicType::Reference, BasicType::Reference) => {}
        _ => convert(writer, result, specific.result)?,
    }
    writer.give_back(returned);
    Some(())
}

/// Widens, boxes or unboxes the value on the stack, as a method call in Java would.
fn convert(writer: &mut ClassWriter, from: &Class, to: &Class) -> Option<()> {
    match (type_of(from), type_of(to)) {
        (BasicType::Reference, BasicType::Reference) => is_assignable(from, to).then_some(()),
        (primitive, BasicType::Reference) => {
            let wrapper = wrapper_of(primitive)?;
            let descriptor = format!("({})L{};", primitive.letter() as char, wrapper.name());
            writer.call(op::INVOKESTATIC, wrapper.name(), "valueOf", descriptor);
            is_assignable(wrapper.get()?, to).then_some(())
        }
        (BasicType::Reference, wanted) => {
            let primitive = wrapped_by(from)?;
            let (name, descriptor) =
                (format!("{}Value", primitive.java_name()), format!("(){}", primitive.letter() as char));
            writer.call(op::INVOKEVIRTUAL, wrapper_of(primitive)?.name(), &name, descriptor);
            widen(writer, primitive, wanted)
        }
        (primitive, wanted) => widen(writer, primitive, wanted),
    }
}

fn widen(writer: &mut ClassWriter, from: BasicType, to: BasicType) -> Option<()> {
    from.widens_to(to).then(|| writer.widen(from, to))
}
