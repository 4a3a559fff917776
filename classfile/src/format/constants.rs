//! The contents of the constant pool.

use super::names::illegal_signature;
use super::{Checked, Checker, since};
use crate::error::{malformed, require};
use crate::pool::{handle_kind, tag};
use crate::{Constant, FormatError, MemberKind, mutf8};

impl Checker<'_> {
    pub(super) fn constants(&self) -> Checked {
        self.pool.iter().try_for_each(|(_, constant)| self.encoding(constant))?;
        self.refuse_module(self.class.access)?;
        self.pool.iter().try_for_each(|(index, constant)| self.meaning(index, constant))
    }

    /// Checks an entry without looking at others.
    fn encoding(&self, constant: Constant) -> Checked {
        let (tag, first_version) = match constant {
            Constant::Utf8(text) => {
                let valid = mutf8::is_valid(text, self.version < since::JAVA_1_4);
                require!(valid, "Illegal UTF8 string in constant pool");
                return Ok(());
            }
            Constant::MethodHandle { .. } => (tag::METHOD_HANDLE, since::JAVA_7),
            Constant::MethodType(_) => (tag::METHOD_TYPE, since::JAVA_7),
            Constant::InvokeDynamic { .. } => (tag::INVOKE_DYNAMIC, since::JAVA_7),
            Constant::Dynamic { .. } => (tag::DYNAMIC, since::JAVA_11),
            _ => return Ok(()),
        };
        require!(self.version >= first_version, "Class file version does not support constant tag {tag}");
        Ok(())
    }

    fn meaning(&self, index: u16, constant: Constant) -> Checked {
        match constant {
            Constant::Module(_) => Err(malformed!("Unknown constant tag {}", tag::MODULE)),
            Constant::Package(_) => Err(malformed!("Unknown constant tag {}", tag::PACKAGE)),
            Constant::Class(name) => self.class_name(self.text(name)),
            Constant::NameAndType { name, descriptor } => self.name_and_type(name, descriptor),
            Constant::MethodType(descriptor) => self.method_descriptor(b"type", self.text(descriptor)),
            Constant::Field { .. } => self.signature_kind(index, "Field", false),
            Constant::Dynamic { .. } => self.signature_kind(index, "CONSTANT_Dynamic", false),
            Constant::InterfaceMethod { .. } | Constant::InvokeDynamic { .. } => {
                self.signature_kind(index, "Method", true)
            }
            Constant::Method { .. } => {
                self.signature_kind(index, "Method", true)?;
                let (name, descriptor) = self.pool.signature(index).unwrap_or_default();
                let callable = name == b"<init>" || !name.starts_with(b"<");
                require!(callable, "Bad method name at constant pool index {}", self.name_index(index));
                self.initialiser_descriptor(name, descriptor)
            }
            Constant::MethodHandle { kind: kind @ handle_kind::VIRTUAL..=handle_kind::NEW, reference } => {
                self.method_handle(kind, reference)
            }
            _ => Ok(()),
        }
    }

    fn name_and_type(&self, name: u16, descriptor: u16) -> Checked {
        if let Some(empty) = [descriptor, name].into_iter().find(|&index| self.text(index).is_empty()) {
            let head = format_args!("Illegal zero length constant pool entry at {empty} in class ");
            return Err(FormatError::around(head, ""));
        }
        let (name, descriptor) = (self.text(name), self.text(descriptor));
        if descriptor.starts_with(b"(") {
            self.method_name(name)?;
            self.method_descriptor(name, descriptor)
        } else {
            self.field_name(name)?;
            self.field_descriptor(name, descriptor)
        }
    }

    fn signature_kind(&self, index: u16, noun: &str, is_method: bool) -> Checked {
        let (name, descriptor) = self.pool.signature(index).unwrap_or_default();
        let fits = !descriptor.is_empty() && descriptor.starts_with(b"(") == is_method;
        if fits { Ok(()) } else { Err(illegal_signature(noun, name, descriptor)) }
    }

    fn method_handle(&self, kind: u8, reference: u16) -> Checked {
        let Some(method) = self.pool.member(reference) else { return Ok(()) };
        if method.kind == MemberKind::InterfaceMethod && self.version < since::JAVA_8 {
            let head = format_args!("Invalid constant pool index {reference} in class file ");
            return Err(FormatError::around(head, " (not a method)"));
        }
        let constructs = kind == handle_kind::NEW;
        let noun = if constructs { "constructor" } else { "method" };
        let fits = (method.name == b"<init>") == constructs;
        require!(fits, "Bad {noun} name at constant pool index {}", self.name_index(reference));
        Ok(())
    }

    /// The index of the name of the method at `index`.
    fn name_index(&self, index: u16) -> u16 {
        match self.pool.get(index) {
            Some(
                Constant::Method { name_and_type, .. } | Constant::InterfaceMethod { name_and_type, .. },
            ) => self.name_index(name_and_type),
            Some(Constant::NameAndType { name, .. }) => name,
            _ => 0,
        }
    }
}
