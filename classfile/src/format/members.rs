//! Fields and methods, and their attributes.

use super::{Checked, Checker, Seen, first_duplicate, holds_annotations, is_table, since};
use crate::error::{malformed, require};
use crate::pool::tag;
use crate::{Access, BasicType, FormatError, Kind, Member, attributes, descriptor, mutf8};

const MAX_ARGUMENT_SLOTS: usize = 255;

impl Checker<'_> {
    pub(super) fn fields(&self) -> Checked {
        for field in &self.class.fields {
            self.field_modifiers(field.access)?;
            self.field_name(self.text(field.name))?;
            self.field_descriptor(self.text(field.name), self.text(field.descriptor))?;
            self.field_attributes(field)?;
        }
        self.distinct(&self.class.fields, "field")
    }

    pub(super) fn methods(&self) -> Checked {
        self.class.methods.iter().try_for_each(|method| self.method(method))?;
        self.distinct(&self.class.methods, "method")
    }

    fn distinct(&self, members: &[Member], noun: &str) -> Checked {
        match first_duplicate(members.iter(), |member| (self.text(member.name), self.text(member.descriptor)))
        {
            Some(member) => {
                let (name, descriptor) = (self.show(member.name), self.show(member.descriptor));
                Err(malformed!("Duplicate {noun} name \"{name}\" with signature \"{descriptor}\""))
            }
            None => Ok(()),
        }
    }

    fn field_attributes(&self, field: &Member) -> Checked {
        let mut seen = Seen::default();
        for (name, body) in field.attributes.iter() {
            match self.text(name) {
                name @ b"ConstantValue" if field.access.contains(Access::STATIC) => {
                    require!(seen.once(name, "").is_ok(), "Duplicate ConstantValue attribute");
                    require!(body.len() == 2, "Invalid ConstantValue field attribute length {}", body.len());
                    self.constant_value(attributes::index(body).unwrap_or(0), self.text(field.descriptor))?;
                }
                name @ (b"Synthetic" | b"Deprecated") => marker(name, body, "field")?,
                _ if self.version < since::JAVA_5 => {}
                name @ b"Signature" => {
                    seen.once(name, " for field")?;
                    require!(body.len() == 2, "Wrong size {} for field's Signature attribute", body.len());
                    self.member_signature(body)?;
                }
                name if holds_annotations(name) => seen.once(name, " for field")?,
                _ => {}
            }
        }
        Ok(())
    }

    fn constant_value(&self, index: u16, field_descriptor: &[u8]) -> Checked {
        let in_range = (1..self.pool.len()).contains(&index.into());
        require!(in_range, "Bad initial value index {index} in ConstantValue attribute");
        let tag = match Kind::of(BasicType::of(field_descriptor)) {
            Some(Kind::Int) => tag::INTEGER,
            Some(Kind::Long) => tag::LONG,
            Some(Kind::Float) => tag::FLOAT,
            Some(Kind::Double) => tag::DOUBLE,
            _ => {
                require!(!field_descriptor.starts_with(b"["), "Unable to set initial value {index}");
                let is_string =
                    field_descriptor == b"Ljava/lang/String;" && self.pool.has_tag(index, tag::STRING);
                require!(is_string, "Bad string initial value");
                return Ok(());
            }
        };
        require!(self.pool.has_tag(index, tag), "Inconsistent constant value type");
        Ok(())
    }

    pub(super) fn member_signature(&self, body: &[u8]) -> Checked {
        let index = attributes::index(body).unwrap_or(0);
        require!(self.is_text(index), "Invalid Signature attribute at constant pool index {index}");
        Ok(())
    }

    fn method(&self, method: &Member) -> Checked {
        let (name, descriptor) = (self.text(method.name), self.text(method.descriptor));
        let access = self.class.method_access(method);
        self.method_name(name)?;
        if name == b"<clinit>" {
            require!(access.contains(Access::STATIC), "Method <clinit> is not static");
        } else {
            self.method_modifiers(access, name)?;
        }
        if name == b"<init>" && self.class.access.contains(Access::INTERFACE) {
            return Err(FormatError::around("Interface cannot have a method named <init>, class file ", ""));
        }
        self.initialiser_descriptor(name, descriptor)?;
        self.method_descriptor(name, descriptor)?;
        let arguments =
            descriptor::argument_slots(descriptor) + usize::from(!access.contains(Access::STATIC));
        require!(arguments <= MAX_ARGUMENT_SLOTS, "Too many arguments in method signature");
        self.method_attributes(method, !access.intersects(Access::NATIVE | Access::ABSTRACT), arguments)
    }

    fn method_attributes(&self, method: &Member, needs_code: bool, arguments: usize) -> Checked {
        let mut seen = Seen::default();
        for (name, body) in method.attributes.iter() {
            match self.text(name) {
                name @ b"Code" => {
                    require!(needs_code, "Code attribute in native or abstract methods");
                    seen.once(name, "")?;
                    self.code(body, arguments)?;
                }
                name @ b"Exceptions" => {
                    seen.once(name, "")?;
                    for index in attributes::indices(body) {
                        require!(
                            self.is_class(index),
                            "Exception name has bad type at constant pool {index}"
                        );
                    }
                    require!(is_table(body, 2), "Exceptions attribute has wrong length");
                }
                name @ b"MethodParameters" => {
                    seen.once(name, "")?;
                    if body.first().is_none_or(|&count| body.len() != 1 + 4 * usize::from(count)) {
                        return Err(FormatError::plain(format_args!(
                            "Invalid MethodParameters method attribute length {} in class file",
                            body.len()
                        )));
                    }
                }
                name @ (b"Synthetic" | b"Deprecated") => marker(name, body, "method")?,
                _ if self.version < since::JAVA_5 => {}
                name @ b"Signature" => {
                    seen.once(name, " for method")?;
                    require!(body.len() == 2, "Invalid Signature attribute length {}", body.len());
                    self.member_signature(body)?;
                }
                name @ (b"RuntimeVisibleParameterAnnotations"
                | b"RuntimeInvisibleParameterAnnotations"
                | b"AnnotationDefault") => seen.once(name, " for method")?,
                name if holds_annotations(name) => seen.once(name, " for method")?,
                _ => {}
            }
        }
        let complete = !needs_code || seen.contains(b"Code");
        require!(complete, "Absent Code attribute in method that is not native or abstract");
        Ok(())
    }
}

/// Checks an attribute that must have no body.
pub(super) fn marker(name: &[u8], body: &[u8], owner: &str) -> Checked {
    require!(body.is_empty(), "Invalid {} {owner} attribute length {}", mutf8::to_string(name), body.len());
    Ok(())
}
