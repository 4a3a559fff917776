//! String concatenation, as `StringConcatFactory.makeConcatWithConstants` specifies it.
//!
//! The code is in `java.lang`, so that it can use `StringConcatHelper`: it adds up the length, makes one
//! array of that size, and fills it from the end.

use rjvm_classfile::bytecode::op;
use rjvm_classfile::{BasicType, ClassWriter, Constant, descriptor, mutf8};

use super::{Attempt, ENTRY, ENTRY_ACCESS, Request, require, site_of};
use crate::KnownClass;
use crate::linking::Site;
use crate::loading::Hidden;

const HELPER: &str = "java/lang/StringConcatHelper";
const NAME: &[u8] = b"java/lang/String$$Concatenation";
const STRING: &str = "Ljava/lang/String;";
/// In a recipe, these stand for the next argument and for the next constant.
const ARGUMENT: u8 = 1;
const CONSTANT: u8 = 2;
/// The JDK's limit.
const MOST_SLOTS: usize = 200;
/// The helper keeps this flag above a length.
const NEEDS_UTF16: i64 = 1 << 32;

pub(super) fn link(request: &Request) -> Attempt<Site> {
    let signature = request.signature(request.descriptor)?;
    require!(
        signature.result.is(KnownClass::String)
            && descriptor::argument_slots(request.descriptor) <= MOST_SLOTS
    );
    require!(let Some(texts) = texts_between_arguments(request));
    require!(
        texts.len() == signature.parameters.len() + 1
            && texts.iter().all(|text| text.len() <= u16::MAX.into())
    );
    let types: Vec<_> = descriptor::parameters(request.descriptor).map(BasicType::of).collect();

    let mut writer = ClassWriter::new(NAME, None);
    let locals = write_code(&mut writer, &types, &texts);
    // The bootstrap loader does not know the arguments' classes.
    let erased = types.iter().map(|&basic_type| match basic_type {
        BasicType::Reference => "Ljava/lang/Object;".to_owned(),
        primitive => char::from(primitive.letter()).to_string(),
    });
    writer.method(
        ENTRY_ACCESS,
        ENTRY,
        format!("({}){STRING}", erased.collect::<String>()).as_bytes(),
        6,
        locals,
    );
    let hidden = Hidden { strong: !request.host.is_unloadable(), nest_host: None, trusted: false };
    Ok(Some(site_of(request.define(request.thread.vm().boot_loader(), NAME, &writer.finish(), hidden)?)))
}

/// The text before each argument, and after the last.
fn texts_between_arguments(request: &Request) -> Option<Vec<Vec<u8>>> {
    let pool = request.host.pool;
    let string =
        |&index: &u16| if let Constant::String(text) = pool.get(index)? { pool.utf8(text) } else { None };
    let (recipe, constants) = request.arguments.split_first()?;
    let (mut texts, mut constants) = (vec![Vec::new()], constants.iter());
    for &byte in string(recipe)? {
        match byte {
            ARGUMENT => texts.push(Vec::new()),
            CONSTANT => texts.last_mut()?.extend_from_slice(string(constants.next()?)?),
            _ => texts.last_mut()?.push(byte),
        }
    }
    constants.next().is_none().then_some(texts)
}

/// Returns the number of locals.
fn write_code(writer: &mut ClassWriter, types: &[BasicType], texts: &[Vec<u8>]) -> usize {
    // What the helper cannot measure becomes a string first, from left to right, in the argument's own slot.
    let (mut parts, mut slot) = (Vec::new(), 0);
    for &basic_type in types {
        let part = match basic_type {
            BasicType::Byte | BasicType::Short => BasicType::Int,
            BasicType::Reference | BasicType::Float | BasicType::Double => {
                writer.load(basic_type, slot);
                match basic_type {
                    BasicType::Reference => writer.call(
                        op::INVOKESTATIC,
                        HELPER,
                        "stringOf",
                        format!("(Ljava/lang/Object;){STRING}"),
                    ),
                    _ => writer.call(
                        op::INVOKESTATIC,
                        "java/lang/String",
                        "valueOf",
                        format!("({}){STRING}", basic_type.letter() as char),
                    ),
                }
                writer.store(BasicType::Reference, slot);
                BasicType::Reference
            }
            other => other,
        };
        let descriptor = if part == BasicType::Reference {
            STRING.to_owned()
        } else {
            char::from(part.letter()).to_string()
        };
        parts.push((part, slot, descriptor));
        slot += basic_type.slots() as u8;
    }

    // The length leaves out the suffix, for which the array is made with room.
    let (suffix, prefixes) = texts.split_last().expect("there is a text after the last argument");
    let length = prefixes.iter().map(|text| mutf8::to_utf16(text).count()).sum::<usize>() as i64;
    let is_wide = texts.iter().flat_map(|text| mutf8::to_utf16(text)).any(|unit| unit > 0xFF);
    writer.push_long(if is_wide { length | NEEDS_UTF16 } else { length });
    for (part, slot, descriptor) in &parts {
        writer.load(*part, *slot);
        writer.call(op::INVOKESTATIC, HELPER, "mix", format!("(J{descriptor})J"));
    }
    let array = slot;
    writer.emit(&[op::DUP2]);
    if suffix.is_empty() {
        writer.call(op::INVOKESTATIC, HELPER, "newArray", "(J)[B");
    } else {
        writer.push_string(suffix);
        writer.emit(&[op::DUP_X2, op::POP]);
        writer.call(op::INVOKESTATIC, HELPER, "newArrayWithSuffix", format!("({STRING}J)[B"));
    }
    writer.store(BasicType::Reference, array);
    for ((part, slot, descriptor), prefix) in parts.iter().zip(prefixes).rev() {
        writer.load(BasicType::Reference, array);
        writer.load(*part, *slot);
        writer.push_string(prefix);
        writer.call(op::INVOKESTATIC, HELPER, "prepend", format!("(J[B{descriptor}{STRING})J"));
    }
    writer.load(BasicType::Reference, array);
    writer.emit(&[op::DUP_X2, op::POP]);
    writer.call(op::INVOKESTATIC, HELPER, "newString", format!("([BJ){STRING}"));
    writer.give_back(BasicType::Reference);
    usize::from(array) + 1
}
