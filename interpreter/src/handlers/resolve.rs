//! The first run of an instruction that needs the constant pool: it gets its operands and its operation.

use rjvm_classfile::bytecode::{Instruction, InvokeKind};
use rjvm_classfile::{Access, BasicType};
use rjvm_gc::classes;
use rjvm_runtime::linking::{Call, Dispatch, FieldUse, Invoke, Site};
use rjvm_runtime::metadata::address_of;
use rjvm_runtime::object::size_of_type;
use rjvm_runtime::{Class, Field, JResult, KnownClass, Method, Thread, Value, fields};

use super::calls::HAS_RECEIVER;
use super::{allocation, trivial, types};
use crate::code::{Opcode, form};
use crate::dispatch::Operation::{self, *};
use crate::dispatch::{Resume, Stopped};
use crate::intrinsics;
use crate::object::Object;
use crate::stack::Position;
use crate::translate::Source;

/// What an instruction becomes.
struct Resolved {
    operation: Operation,
    /// A class that must be initialised first. Until it is, every run comes here again.
    needs: Option<&'static Class>,
}

impl From<Operation> for Resolved {
    fn from(operation: Operation) -> Self {
        Self { operation, needs: None }
    }
}

/// The method of a stopped frame, and the bytecode that it is running.
fn bytecode_at(position: Position) -> Option<(&'static Method, u32, Instruction<'static>)> {
    let (method, bci) = (position.frame().method()?, position.bci()?);
    Some((method, bci, Source::of(method)?.decode(bci).0))
}

fn current(s: Stopped) -> (&'static Method, u32, Instruction<'static>) {
    bytecode_at(s.position()).expect("the instruction came from a bytecode")
}

pub fn resolve<const F: u8>(s: Stopped) -> JResult<Resume> {
    let (method, bci, instruction) = current(s);
    let (thread, class, mut new_form) = (s.thread, method.class(), F);
    let resolved = match instruction {
        Instruction::Ldc(index) | Instruction::LdcWide(index) => {
            let operation = constant(s, class, index)?;
            new_form = if operation == Constant { form::WIDE } else { F };
            operation.into()
        }
        // A null reference passes without the class being resolved.
        Instruction::CheckCast(_) if Object::new(s.slot(s.pc.a())).is_none() => return Ok(s.next(2)),
        Instruction::InstanceOf(_) if Object::new(s.slot(s.pc.a())).is_none() => {
            return Ok(s.produce(2, false));
        }
        Instruction::CheckCast(index) => type_check(s, CheckCast, thread.resolve_class(class, index)?),
        Instruction::InstanceOf(index) => type_check(s, InstanceOf, thread.resolve_class(class, index)?),
        Instruction::New(index) => new_instance(s, thread.resolve_class(class, index)?)?,
        Instruction::NewPrimitiveArray(element) => new_array(s, Class::of_basic_type(element))?,
        Instruction::NewReferenceArray(index) => new_array(s, thread.resolve_class(class, index)?)?,
        Instruction::NewMultiArray { class: index, .. } => {
            s.pc.set_x(thread.resolve_class(class, index)?.address());
            NewArrays.into()
        }
        Instruction::Invoke(kind, index) => call(s, class, kind, index)?,
        Instruction::InvokeDynamic(index) => {
            site(s, thread.link_call_site(method, bci, index)?, [CallStatic, CallAdapter])
        }
        _ => field_access(s, field_of(s)?),
    };
    if let Some(class) = resolved.needs {
        thread.initialize(class)?;
    }
    let opcode = Opcode::new(resolved.operation, new_form);
    if resolved.needs.is_none_or(Class::is_initialized) {
        s.pc.set_opcode(opcode);
    }
    let cached = if F == form::A_CACHED { s.slot(s.pc.a()) } else { 0 };
    Ok(Resume { opcode, cached, ..s.retry() })
}

fn constant(s: Stopped, class: &'static Class, index: u16) -> JResult<Operation> {
    let value = s.thread.resolve_constant(class, index)?;
    if !matches!(value, Value::Object(Some(_))) {
        s.pc.set_x(value.to_slot() as u32);
        s.pc.set_y((value.to_slot() >> 32) as u32);
        return Ok(Constant);
    }
    s.pc.set_x(match class.resolved_class(index) {
        Some(named) => classes::mirror_slot(named.index) as u32,
        None => class.resolved_constant(index).expect("it has just been resolved").bits(),
    });
    Ok(LoadRoot)
}

fn type_check(s: Stopped, operation: Operation, target: &Class) -> Resolved {
    s.pc.set_b(types::display_index(target));
    s.pc.set_x(target.address());
    operation.into()
}

fn new_instance(s: Stopped, class: &'static Class) -> JResult<Resolved> {
    s.thread.check_instantiable(class)?;
    let size = u16::try_from(class.instance_size).ok().filter(|_| !class.has_finalizer);
    s.pc.set_b(size.unwrap_or(0));
    s.pc.set_x(class.address());
    s.pc.set_y(allocation::header_of(class));
    Ok(Resolved { operation: if size.is_some() { New } else { NewSpecial }, needs: Some(class) })
}

fn new_array(s: Stopped, component: &'static Class) -> JResult<Resolved> {
    let class = s.thread.array_class(component)?;
    s.pc.set_b(size_of_type(class.basic_type) as u16);
    s.pc.set_x(class.address());
    s.pc.set_y(allocation::header_of(class));
    Ok(NewArray.into())
}

/// The field of a field instruction, and whether it is written.
pub fn field_of(s: Stopped) -> JResult<(&'static Field, bool)> {
    let (method, _, instruction) = current(s);
    let (index, is_static, is_write) = match instruction {
        Instruction::GetField(index) => (index, false, false),
        Instruction::PutField(index) => (index, false, true),
        Instruction::GetStatic(index) => (index, true, false),
        Instruction::PutStatic(index) => (index, true, true),
        other => unreachable!("{other:?} has no field"),
    };
    Ok((s.thread.resolve_field(method, index, FieldUse { is_static, is_write })?, is_write))
}

pub fn is_referent(field: &Field) -> bool {
    field.class().is(KnownClass::Reference)
        && !field.is_static()
        && field.offset as usize == fields::REFERENCE_REFERENT.offset()
}

fn field_access(s: Stopped, (field, is_write): (&'static Field, bool)) -> Resolved {
    if field.is_static() {
        s.pc.set_x(classes::mirror_slot(field.class().index) as u32);
        s.pc.set_y(field.offset);
    } else {
        let Ok(offset) = u16::try_from(field.offset) else { return FarField.into() };
        s.pc.set_b(offset);
    }
    let [get, put, put_volatile] = match field.basic_type {
        BasicType::Boolean => [GetByte, PutBoolean, PutVolatileBoolean],
        BasicType::Byte => [GetByte, PutByte, PutVolatileByte],
        BasicType::Char => [GetChar, Put16, PutVolatile16],
        BasicType::Short => [GetShort, Put16, PutVolatile16],
        BasicType::Long => [GetLong, PutLong, PutVolatileLong],
        BasicType::Double => [GetDouble, PutDouble, PutVolatileDouble],
        BasicType::Reference if is_referent(field) => [GetReferent, PutReference, PutVolatileReference],
        BasicType::Reference => [Get32, PutReference, PutVolatileReference],
        _ => [Get32, Put32, PutVolatile32],
    };
    let put = if field.access.contains(Access::VOLATILE) { put_volatile } else { put };
    Resolved { operation: if is_write { put } else { get }, needs: field.is_static().then(|| field.class()) }
}

fn resolve_call(thread: &Thread, class: &'static Class, kind: InvokeKind, index: u16) -> JResult<Call> {
    let invoke = match kind {
        InvokeKind::Virtual => Invoke::Virtual,
        InvokeKind::Special => Invoke::Special,
        InvokeKind::Static => Invoke::Static,
        InvokeKind::Interface => Invoke::Interface,
    };
    thread.resolve_call(class, index, invoke)
}

fn call(s: Stopped, class: &'static Class, kind: InvokeKind, index: u16) -> JResult<Resolved> {
    let Call { method, dispatch, receiver_check } = resolve_call(s.thread, class, kind, index)?;
    let (operation, x) = match (dispatch, receiver_check) {
        (Dispatch::Handle, _) => {
            return Ok(site(s, s.thread.link_handle_site(class, index)?, [CallDirect, CallHandleAdapter]));
        }
        (Dispatch::Direct, None) => (direct_call(s, method), address_of(method)),
        (Dispatch::Virtual, None) => virtual_call(s, class, method),
        (Dispatch::Interface, check) if check.is_none_or(|named| named == method.class()) => {
            (CallSelected, address_of(method))
        }
        // The answer depends on more than the method, so the site is the question.
        _ => (CallSelected, s.pc.address() as u32),
    };
    s.pc.set_x(x);
    Ok(Resolved { operation, needs: method.is_static().then(|| method.class()) })
}

/// Gives the likeliest target too: that of the first receiver, if it stays loaded for as long as `caller`.
fn virtual_call(s: Stopped, caller: &Class, method: &'static Method) -> (Operation, u32) {
    let field = trivial::returned_field(method).filter(|field| size_of_type(field.basic_type) == 4);
    if let Some(offset) = field.and_then(|field| u16::try_from(field.offset).ok()) {
        s.pc.set_c(offset);
        return (CallVirtualGetter, address_of(method));
    }
    let seen = Object::new(s.slot(s.pc.a())).map(|receiver| receiver.virtual_method(method.vtable_index));
    let lasts = |class: &Class| !class.is_unloadable() || std::ptr::eq(class.arena(), caller.arena());
    let guess = seen.filter(|seen| seen.vtable_index == method.vtable_index && lasts(seen.class()));
    (CallVirtual, address_of(guess.unwrap_or(method)))
}

fn direct_call(s: Stopped, method: &'static Method) -> Operation {
    if let Some(index) = intrinsics::index_of(method) {
        s.pc.set_y(u32::from(index) | if method.is_static() { 0 } else { HAS_RECEIVER });
        return CallIntrinsic;
    }
    if method.is_static() {
        return CallStatic;
    }
    if form::of_call(method.argument_slots.into()) != form::MANY && trivial::is_empty(method) {
        return CallEmpty;
    }
    let Some(field) = trivial::returned_field(method) else { return CallDirect };
    s.pc.set_y(field.offset);
    match field.basic_type {
        BasicType::Boolean | BasicType::Byte => CallByteGetter,
        BasicType::Long | BasicType::Double => Call64Getter,
        BasicType::Char | BasicType::Short => CallDirect,
        _ => Call32Getter,
    }
}

fn site(
    s: Stopped,
    Site { adapter, appendix }: Site,
    [without_appendix, with_appendix]: [Operation; 2],
) -> Resolved {
    s.pc.set_x(address_of(adapter));
    let Some(appendix) = appendix else { return without_appendix.into() };
    s.pc.set_y(appendix.bits());
    with_appendix.into()
}

/// The call that a stopped frame is making, if an invoke instruction makes it.
pub fn call_at(thread: &Thread, position: Position) -> JResult<Option<(InvokeKind, Call)>> {
    let Some((method, _, Instruction::Invoke(kind, index))) = bytecode_at(position) else { return Ok(None) };
    Ok(Some((kind, resolve_call(thread, method.class(), kind, index)?)))
}

/// What a `CallSelected` runs for a receiver of this class.
pub fn select(s: Stopped, receiver: &'static Class) -> JResult<&'static Method> {
    let (kind, call) = call_at(s.thread, s.position())?.expect("the instruction is a call");
    match call.receiver_check.filter(|interface| !receiver.is_subtype_of(interface)) {
        Some(interface) if kind == InvokeKind::Special => {
            Err(super::faults::foreign_receiver(s.thread, receiver, interface))
        }
        Some(interface) => Err(s.thread.throw_not_implemented(receiver, interface)),
        None if call.dispatch == Dispatch::Direct => Ok(call.method),
        None => s.thread.select(receiver, call.method),
    }
}
