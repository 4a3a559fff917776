//! Agreement with the `classfile-parser` crate, on the classes that it accepts.

use classfile_parser::attribute_info::{AttributeInfo, code_attribute_parser};
use classfile_parser::code_attribute::code_parser;
use classfile_parser::constant_info::ConstantInfo as Theirs;
use rjvm_classfile::{Attributes, ClassFile, Code, Constant, bytecode};

use crate::library::Library;

#[test]
fn parser_agrees_with_another() {
    let (mut total, mut compared) = (0, 0);
    for (name, bytes) in Library::get().classes() {
        total += 1;
        let Ok((_, theirs)) = classfile_parser::class_parser(bytes) else { continue };
        compared += 1;
        let ours = ClassFile::parse(bytes).unwrap();
        assert_eq!(
            (ours.major_version, ours.this_class, ours.super_class, &ours.interfaces),
            (theirs.major_version, theirs.this_class, theirs.super_class, &theirs.interfaces)
        );
        assert_eq!((ours.fields.len(), ours.methods.len()), (theirs.fields.len(), theirs.methods.len()));
        assert_eq!(ours.pool().len(), theirs.const_pool.len() + 1);
        for (index, constant) in (1..).zip(&theirs.const_pool) {
            // NaN differs from itself, but prints alike.
            let (ours, theirs) = (ours.pool().get(index), convert(constant));
            assert!(ours == theirs || format!("{ours:?}") == format!("{theirs:?}"), "{name} #{index}");
        }
        for (ours, theirs) in ours.fields.iter().zip(&theirs.fields) {
            assert_eq!((ours.name, ours.descriptor), (theirs.name_index, theirs.descriptor_index));
            compare_attributes(ours.attributes, &theirs.attributes);
        }
        for (method, theirs) in ours.methods.iter().zip(&theirs.methods) {
            assert_eq!((method.name, method.descriptor), (theirs.name_index, theirs.descriptor_index));
            compare_attributes(method.attributes, &theirs.attributes);
            method.attributes.find_all(ours.pool(), "Code").for_each(compare_code);
        }
        compare_attributes(ours.attributes, &theirs.attributes);
    }
    assert!(compared > total * 99 / 100);
}

fn compare_attributes(ours: Attributes, theirs: &[AttributeInfo]) {
    assert!(
        ours.iter().eq(theirs.iter().map(|attribute| (attribute.attribute_name_index, &attribute.info[..])))
    );
}

fn compare_code(body: &[u8]) {
    let (ours, (_, theirs)) = (Code::parse(body).unwrap(), code_attribute_parser(body).unwrap());
    assert_eq!((ours.max_stack, ours.max_locals), (theirs.max_stack, theirs.max_locals));
    let handlers =
        theirs.exception_table.iter().map(|row| (row.start_pc, row.end_pc, row.handler_pc, row.catch_type));
    assert!(ours.handlers().map(|row| (row.start, row.end, row.handler, row.catch_type)).eq(handlers));
    compare_attributes(ours.attributes, &theirs.attributes);
    let starts = code_parser(&theirs.code).unwrap().1.into_iter().map(|(bci, _)| bci as u32);
    assert!(bytecode::instructions(ours.bytecode, 0..u32::MAX).map(|(bci, _)| bci).eq(starts));
}

fn convert(constant: &Theirs) -> Option<Constant<'_>> {
    Some(match constant {
        Theirs::Utf8(c) => Constant::Utf8(&c.bytes),
        Theirs::Integer(c) => Constant::Integer(c.value),
        Theirs::Float(c) => Constant::Float(c.value),
        Theirs::Long(c) => Constant::Long(c.value),
        Theirs::Double(c) => Constant::Double(c.value),
        Theirs::Class(c) => Constant::Class(c.name_index),
        Theirs::String(c) => Constant::String(c.string_index),
        Theirs::FieldRef(c) => Constant::Field { class: c.class_index, name_and_type: c.name_and_type_index },
        Theirs::MethodRef(c) => {
            Constant::Method { class: c.class_index, name_and_type: c.name_and_type_index }
        }
        Theirs::InterfaceMethodRef(c) => {
            Constant::InterfaceMethod { class: c.class_index, name_and_type: c.name_and_type_index }
        }
        Theirs::NameAndType(c) => {
            Constant::NameAndType { name: c.name_index, descriptor: c.descriptor_index }
        }
        Theirs::MethodHandle(c) => {
            Constant::MethodHandle { kind: c.reference_kind, reference: c.reference_index }
        }
        Theirs::MethodType(c) => Constant::MethodType(c.descriptor_index),
        Theirs::InvokeDynamic(c) => Constant::InvokeDynamic {
            bootstrap: c.bootstrap_method_attr_index,
            name_and_type: c.name_and_type_index,
        },
        Theirs::Unusable => return None,
    })
}
