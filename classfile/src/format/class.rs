//! The declaration of the class, and its own attributes.

use super::members::marker;
use super::{Checked, Checker, Seen, first_duplicate, holds_annotations, is_table, since};
use crate::analysis::transfer::constant_descriptor;
use crate::attributes::{self, InnerClass, RecordComponent};
use crate::error::{malformed, require};
use crate::pool::tag;
use crate::read::{rows, u2};
use crate::{Access, Constant, FormatError, mutf8};

const OBJECT: &[u8] = b"java/lang/Object";

impl Checker<'_> {
    pub(super) fn declaration(&self) -> Checked {
        let class = self.class;
        self.class_modifiers(class.access, false)?;
        require!(!self.is_array(class.this_class), "Bad class name");
        require!(class.super_class != 0 || class.name() == OBJECT, "Invalid superclass index 0");
        require!(!self.is_array(class.super_class), "Bad superclass name");
        require!(!class.interfaces.iter().any(|&index| self.is_array(index)), "Bad interface name");
        let interfaces = class.interfaces.iter().filter_map(|&index| self.pool.class_name(index));
        if let Some(name) = first_duplicate(interfaces, |name| name) {
            return Err(malformed!("Duplicate interface name \"{}\"", mutf8::to_string(name)));
        }
        let extends_object = self.pool.class_name(class.super_class) == Some(OBJECT);
        require!(
            extends_object || !class.access.contains(Access::INTERFACE),
            "Interfaces must have java.lang.Object as superclass"
        );
        Ok(())
    }

    pub(super) fn class_attributes(&self) -> Checked {
        let mut seen = Seen::default();
        let mut bootstrap_methods = None;
        for (name, body) in self.class.attributes.iter() {
            let name = self.text(name);
            if self.version < first_version(name) {
                continue;
            }
            let index = attributes::index(body).unwrap_or(0);
            if !matches!(name, b"Synthetic" | b"Deprecated") {
                seen.once(name, "")?;
            }
            match name {
                b"Synthetic" | b"Deprecated" => marker(name, body, "classfile")?,
                b"SourceFile" => {
                    require!(body.len() == 2, "Wrong SourceFile attribute length");
                    require!(
                        self.is_text(index),
                        "Invalid SourceFile attribute at constant pool index {index}"
                    );
                }
                b"Signature" => {
                    require!(body.len() == 2, "Wrong Signature attribute length {}", body.len());
                    require!(
                        self.is_text(index),
                        "Invalid constant pool index {index} in Signature attribute"
                    );
                }
                b"InnerClasses" => self.inner_classes(body)?,
                b"EnclosingMethod" => self.enclosing_method(body)?,
                b"BootstrapMethods" => bootstrap_methods = Some(self.bootstrap_methods(body)?),
                b"NestHost" => {
                    require!(
                        !seen.contains(b"NestMembers"),
                        "Conflicting NestMembers and NestHost attributes"
                    );
                    require!(body.len() == 2, "Wrong NestHost attribute length");
                    require!(
                        self.is_class(index),
                        "Nest-host class_info_index {index} has bad constant type"
                    );
                }
                b"NestMembers" => {
                    require!(!seen.contains(b"NestHost"), "Conflicting NestHost and NestMembers attributes");
                    self.class_list(body, "NestMembers", "Nest member")?;
                }
                b"PermittedSubclasses" => {
                    if self.class.access.contains(Access::FINAL) {
                        return Err(FormatError::around(
                            "PermittedSubclasses attribute in final class file ",
                            "",
                        ));
                    }
                    self.class_list(body, "PermittedSubclasses", "Permitted subclass")?;
                }
                b"Record" => self.record(body)?,
                _ => {}
            }
        }
        self.bootstrap_indices(bootstrap_methods)
    }

    fn class_list(&self, body: &[u8], attribute: &str, noun: &str) -> Checked {
        for index in attributes::indices(body) {
            require!(self.is_class(index), "{noun} class_info_index {index} has bad constant type");
        }
        require!(is_table(body, 2), "Wrong {attribute} attribute length");
        Ok(())
    }

    fn inner_classes(&self, body: &[u8]) -> Checked {
        for InnerClass { inner, outer, name, access } in attributes::inner_classes(body) {
            require!(self.is_class(inner), "inner_class_info_index {inner} has bad constant type");
            require!(
                outer == 0 || self.is_class(outer),
                "outer_class_info_index {outer} has bad constant type"
            );
            require!(!self.is_array(outer), "Outer class is an array class");
            require!(name == 0 || self.is_text(name), "inner_name_index {name} has bad constant type");
            require!(inner != outer, "Class is both outer and inner class");
            self.class_modifiers(access, true)?;
        }
        if self.version >= since::JAVA_5 {
            let duplicate = first_duplicate(attributes::inner_classes(body), |row| row);
            require!(duplicate.is_none(), "Duplicate entry in InnerClasses attribute");
            require!(is_table(body, 8), "Wrong InnerClasses attribute length");
        }
        Ok(())
    }

    fn enclosing_method(&self, body: &[u8]) -> Checked {
        require!(body.len() == 4, "Wrong EnclosingMethod attribute length {}", body.len());
        let (class, method) = attributes::enclosing_method(body).unwrap_or_default();
        require!(class != 0, "Invalid class index in EnclosingMethod attribute");
        require!(self.is_class(class), "Invalid or out-of-bounds class index in EnclosingMethod attribute");
        let is_method = method == 0 || self.pool.has_tag(method, tag::NAME_AND_TYPE);
        require!(is_method, "Invalid or out-of-bounds method index in EnclosingMethod attribute");
        Ok(())
    }

    /// Gives the number of entries.
    fn bootstrap_methods(&self, body: &[u8]) -> Result<u16, FormatError> {
        let (mut input, count) =
            u2(body).map_err(|_| malformed!("Invalid BootstrapMethods attribute length {}", body.len()))?;
        for _ in 0..count {
            let (rest, (handle, arguments)) = attributes::bootstrap_entry(input).map_err(|_| {
                malformed!("Invalid BootstrapMethods num_bootstrap_methods or num_bootstrap_arguments value")
            })?;
            let is_handle = self.pool.has_tag(handle, tag::METHOD_HANDLE);
            require!(is_handle, "bootstrap_method_index {handle} has bad constant type");
            for [index] in rows(arguments) {
                let is_loadable = constant_descriptor(self.pool, index).is_some();
                require!(is_loadable, "argument_index {index} has bad constant type");
            }
            input = rest;
        }
        require!(input.is_empty(), "Bad length on BootstrapMethods");
        Ok(count)
    }

    fn bootstrap_indices(&self, entries: Option<u16>) -> Checked {
        for (_, constant) in self.pool.iter() {
            if let Constant::Dynamic { bootstrap, .. } | Constant::InvokeDynamic { bootstrap, .. } = constant
            {
                require!(entries.is_some(), "Missing BootstrapMethods attribute");
                require!(Some(bootstrap) < entries, "Short length on BootstrapMethods");
            }
        }
        Ok(())
    }

    fn record(&self, body: &[u8]) -> Checked {
        let wrong_length = |_| malformed!("Record attribute has wrong length");
        let (mut input, count) = u2(body).map_err(wrong_length)?;
        for _ in 0..count {
            let (rest, component) = attributes::record_component(input).map_err(wrong_length)?;
            self.record_component(component)?;
            input = rest;
        }
        require!(input.is_empty(), "Record attribute has wrong length");
        Ok(())
    }

    fn record_component(&self, RecordComponent { name, descriptor, attributes }: RecordComponent) -> Checked {
        require!(self.is_text(name), "Invalid constant pool index {name} for name in Record attribute");
        self.field_name(self.text(name))?;
        require!(
            self.is_text(descriptor),
            "Invalid constant pool index {descriptor} for descriptor in Record attribute"
        );
        self.field_descriptor(self.text(name), self.text(descriptor))?;
        let mut seen = Seen::default();
        for (index, body) in attributes.iter() {
            require!(self.is_text(index), "Invalid Record attribute name index {index}");
            let name = self.text(index);
            if name == b"Signature" || holds_annotations(name) {
                seen.once(name, " for Record component")?;
            }
            if name == b"Signature" {
                require!(
                    body.len() == 2,
                    "Invalid Signature attribute length {} in Record component",
                    body.len()
                );
                self.member_signature(body)?;
            }
        }
        Ok(())
    }
}

/// The first version in which a class attribute has a meaning.
fn first_version(name: &[u8]) -> u16 {
    match name {
        b"SourceFile" | b"SourceDebugExtension" | b"InnerClasses" | b"Synthetic" | b"Deprecated" => 0,
        b"Signature" | b"EnclosingMethod" => since::JAVA_5,
        _ if holds_annotations(name) => since::JAVA_5,
        b"BootstrapMethods" => since::JAVA_7,
        b"NestHost" | b"NestMembers" => since::JAVA_11,
        b"Record" => since::JAVA_16,
        b"PermittedSubclasses" => since::JAVA_17,
        _ => u16::MAX,
    }
}
