//! Bytecodes and values as a trace shows them. It runs no Java code, and gives no object a hash.

use rjvm_classfile::bytecode::{Instruction, mnemonic, op};
use rjvm_classfile::{Constant, ConstantPool, Kind, descriptor, mutf8};
use rjvm_runtime::{KnownClass, Obj, Thread};

use crate::dispatch::Value;
use crate::object::Object;
use crate::translate::Source;

/// Longer strings are cut.
const LONGEST_STRING: usize = 40;

/// Names come from class files, so what could move a terminal's cursor is escaped.
pub fn plain(text: &str) -> String {
    text.chars()
        .map(
            |letter| if letter.is_control() { letter.escape_debug().collect() } else { String::from(letter) },
        )
        .collect()
}

fn quoted(text: &str) -> String {
    let start: String = text.chars().take(LONGEST_STRING).collect();
    format!("{start:?}{}", if start.len() < text.len() { "..." } else { "" })
}

/// `None` for a slot that holds no value.
pub fn value(thread: &Thread, kind: Kind, bits: u64) -> Option<String> {
    Some(match kind {
        Kind::Int => i32::from_slot(bits).to_string(),
        Kind::Long => format!("{}L", i64::from_slot(bits)),
        Kind::Float => format!("{:?}f", f32::from_slot(bits)),
        Kind::Double => format!("{:?}", f64::from_slot(bits)),
        Kind::Reference => {
            Object::new(Value::from_slot(bits)).map_or("null".into(), |it| object(it.handle(thread)))
        }
        Kind::ReturnAddress => format!("return to {}", bits as u32),
        Kind::Unusable => return None,
    })
}

fn object(object: Obj) -> String {
    let class = object.class();
    if class.is(KnownClass::String) {
        let start = object.utf16_range(0..object.string_length().min(2 * LONGEST_STRING + 1));
        return quoted(&String::from_utf16_lossy(&start));
    }
    if let Some(mirrored) = object.as_class() {
        return format!("{mirrored}.class");
    }
    if class.is_array() {
        return descriptor::external_type(&class.name).replacen("[]", &format!("[{}]", object.length()), 1);
    }
    class.to_string()
}

/// Much as `javap` prints it, with the constant pool's entries spelt out.
pub fn bytecode(source: Source, bci: u32) -> String {
    let (bytes, (instruction, next)) = (&source.code.bytecode[bci as usize..], source.decode(bci));
    let name = mnemonic(if bytes[0] == op::WIDE { bytes[1] } else { bytes[0] }).unwrap_or_default();
    let operands = match instruction {
        _ if next == bci + 1 => return name,
        Instruction::Int(value) => value.to_string(),
        Instruction::Load(_, local) | Instruction::Store(_, local) | Instruction::Ret(local) => {
            local.to_string()
        }
        Instruction::Increment { local, by } => format!("{local}, {by}"),
        Instruction::NewPrimitiveArray(element) => element.java_name().into(),
        Instruction::NewMultiArray { class, dimensions } => {
            format!("{}, {dimensions}", constant(source.pool, class))
        }
        Instruction::Switch(switch) => {
            format!("{} cases, default {}", switch.cases().len(), switch.default())
        }
        Instruction::If(.., target)
        | Instruction::IfCompare(.., target)
        | Instruction::Goto(target)
        | Instruction::Jsr(target) => target.to_string(),
        Instruction::Ldc(index) => constant(source.pool, index),
        // Every other instruction with operands starts with a two-byte index.
        _ => constant(source.pool, u16::from_be_bytes([bytes[1], bytes[2]])),
    };
    format!("{name} {operands}")
}

fn constant(pool: ConstantPool, index: u16) -> String {
    let text = |index| mutf8::to_string(pool.utf8(index).unwrap_or_default()).into_owned();
    match pool.get(index) {
        Some(Constant::Integer(value)) => value.to_string(),
        Some(Constant::Long(value)) => format!("{value}L"),
        Some(Constant::Float(value)) => format!("{value:?}f"),
        Some(Constant::Double(value)) => format!("{value:?}"),
        Some(Constant::String(index)) => quoted(&text(index)),
        Some(Constant::Class(name)) => descriptor::external_name(pool.utf8(name).unwrap_or_default()),
        Some(Constant::NameAndType { name: index, .. } | Constant::MethodType(index)) => text(index),
        Some(
            Constant::Field { class, name_and_type }
            | Constant::Method { class, name_and_type }
            | Constant::InterfaceMethod { class, name_and_type },
        ) => format!("{}.{}", constant(pool, class), constant(pool, name_and_type)),
        Some(
            Constant::MethodHandle { reference: index, .. }
            | Constant::Dynamic { name_and_type: index, .. }
            | Constant::InvokeDynamic { name_and_type: index, .. },
        ) => constant(pool, index),
        _ => format!("#{index}"),
    }
}
