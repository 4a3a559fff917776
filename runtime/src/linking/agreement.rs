//! Where loader constraints arise: classes of different loaders that meet at a member must agree on
//! the types in its descriptor.

use rjvm_classfile::descriptor;

use super::select::is_virtual;
use crate::exception::names;
use crate::loading::is_contestable;
use crate::thread::lock;
use crate::{Class, Field, HeldSymbol, JResult, Method, Symbol, Thread};

fn element_name(field_descriptor: &[u8]) -> &[u8] {
    descriptor::class_name(&field_descriptor[descriptor::dimensions(field_descriptor)..])
}

/// The types in a field or method descriptor on which loaders could disagree.
fn contestable_types(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let (parameters, last) = match text.first() {
        Some(b'(') => (descriptor::parameters(text), descriptor::return_type(text)),
        _ => (descriptor::parameters(b""), text),
    };
    parameters.chain([last]).filter(|part| part.ends_with(b";") && is_contestable(element_name(part)))
}

impl Thread {
    /// Imposes the constraints of a descriptor. `explain` gets the name on which the loaders differ.
    fn agree(
        &self,
        text: Symbol,
        classes: [&'static Class; 2],
        explain: impl FnOnce(Symbol, [String; 2]) -> String,
    ) -> JResult<()> {
        let loaders = classes.map(|class| class.loader);
        if loaders[0] == loaders[1] {
            return Ok(());
        }
        let agrees =
            |part: &[u8]| lock(&self.vm().constraints).impose(*HeldSymbol::new(element_name(part)), loaders);
        let Some(part) = contestable_types(&text).find(|part| !agrees(part)) else { return Ok(()) };
        let name = HeldSymbol::new(descriptor::class_name(part));
        let reason = explain(*name, loaders.map(|loader| loader.describe(self)));
        let [first, second] = classes.map(|class| self.describe_place_and_parent(class));
        let message = format!("loader constraint violation{reason} ({first}; {second})");
        Err(self.throw_new(names::LINKAGE_ERROR, message))
    }

    pub(super) fn agree_on_field(&self, accessor: &'static Class, field: &Field) -> JResult<()> {
        let holder = field.class();
        self.agree(field.descriptor, [accessor, holder], |name, [own, other]| {
            let (name, kind) = (descriptor::external_name(&name), holder.kind_name());
            format!(
                ": when resolving field \"{}\" of type {name}, the class loader {own} of the current class, \
                 {accessor}, and the class loader {other} for the field's defining {kind}, {holder}, have \
                 different Class objects for type {name}",
                field.name
            )
        })
    }

    pub(super) fn agree_on_method(
        &self,
        accessor: &'static Class,
        named: &Class,
        method: &Method,
    ) -> JResult<()> {
        self.agree(method.descriptor, [accessor, method.class()], |name, [own, other]| {
            format!(
                ": when resolving {}method '{}' the class loader {own} of the current class, {}, and the \
                 class loader {other} for the method's defining class, {}, have different Class objects for \
                 the type {name} used in the signature",
                if named.is_interface() { "interface " } else { "" },
                Method::external_name_of(named, &method.name, &method.descriptor),
                accessor.name,
                method.class().name,
            )
        })
    }

    /// The constraints between the methods that a class selects and those that they stand in for.
    /// One of each such pair is from another loader than the class, so only those are looked at.
    pub(super) fn agree_on_overrides(&self, class: &'static Class) -> JResult<()> {
        if class.is_interface() || class.loader.is_bootstrap() {
            return Ok(());
        }
        let foreign = class.ancestry().chain(class.all_interfaces()).filter(|it| it.loader != class.loader);
        for method in foreign.flat_map(|supertype| supertype.methods).filter(|method| is_virtual(method)) {
            if contestable_types(&method.descriptor).next().is_none() {
                continue;
            }
            let Some(selected) = class.try_select(method) else { continue };
            self.agree_on_override(class, method, selected)?;
            if selected == method {
                let declared = |interface: &Class| interface.declared_method(method.name, method.descriptor);
                let mut implemented = class.all_interfaces().filter_map(declared).filter(|it| is_virtual(it));
                implemented.try_for_each(|inherited| self.agree_on_override(class, inherited, selected))?;
            }
        }
        Ok(())
    }

    fn agree_on_override(&self, class: &Class, inherited: &Method, selected: &Method) -> JResult<()> {
        let (base, holder) = (inherited.class(), selected.class());
        let ending = |name: Symbol| {
            let name = descriptor::external_name(&name);
            format!("have different Class objects for the type {name} used in the signature")
        };
        if base.is_interface() {
            return self.agree(selected.descriptor, [base, holder], |name, [of_base, own]| {
                format!(
                    " in interface itable initialization for class {class}: when selecting method '{}' the \
                     class loader {of_base} for super interface {base}, and the class loader {own} of the \
                     selected method's {}, {holder} {}",
                    inherited.external_name(),
                    holder.kind_name(),
                    ending(name)
                )
            });
        }
        self.agree(selected.descriptor, [holder, base], |name, [own, of_base]| {
            format!(
                " for class {class}: when selecting overriding method '{}' the class loader {own} of the \
                 selected method's type {holder}, and the class loader {of_base} for its super type {base} {}",
                selected.external_name(),
                ending(name)
            )
        })
    }
}
