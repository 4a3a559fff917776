//! Resolving fields and methods, with the checks that each instruction adds (JVMS 5.4.3 and 6.5).

use rjvm_classfile::{Access, MemberKind, MemberRef, descriptor};

use crate::exception::names;
use crate::metadata::{address_of, at_address};
use crate::{
    Change, Class, Field, JResult, KnownClass, Linker, Method, MethodTraits, Symbol, Thread, Thrown,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FieldUse {
    pub is_static: bool,
    pub is_write: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Invoke {
    Static,
    Special,
    Virtual,
    Interface,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dispatch {
    /// The method itself runs. It may be a linker.
    Direct,
    /// The receiver's vtable entry at the method's index runs, unless that is abstract.
    Virtual,
    /// The receiver's selection for this method of an interface runs.
    Interface,
    /// A signature-polymorphic method, to be linked with [`Thread::link_handle_site`].
    Handle,
}

/// How one invoke instruction calls.
#[derive(Clone, Copy, Debug)]
pub struct Call {
    pub method: &'static Method,
    pub dispatch: Dispatch,
    /// The interface that the receiver must implement, which the verifier does not check.
    pub receiver_check: Option<&'static Class>,
}

impl Class {
    /// The field that resolution finds: here, then in superinterfaces, then in the superclass.
    pub fn lookup_field(&'static self, name: Symbol, descriptor: Symbol) -> Option<&'static Field> {
        self.ancestry().find_map(|class| {
            let declared = class
                .fields
                .iter()
                .find(|field| field.name == name && field.descriptor == descriptor && !field.is_injected);
            declared.or_else(|| {
                class.direct_interfaces.iter().find_map(|interface| interface.lookup_field(name, descriptor))
            })
        })
    }

    /// The signature-polymorphic method of that name, whatever the call's descriptor.
    fn polymorphic_method(&'static self, name: Symbol) -> Option<&'static Method> {
        // Not in subclasses, which have ordinary methods of the same names.
        if !self.is(KnownClass::MethodHandle) && !self.is(KnownClass::VarHandle) {
            return None;
        }
        self.methods
            .iter()
            .find(|method| method.name == name && method.traits.contains(MethodTraits::SIGNATURE_POLYMORPHIC))
    }
}

impl Thread {
    /// The field of a field instruction in `accessor`. Its class is not initialised.
    pub fn resolve_field(
        &self,
        accessor: &'static Method,
        index: u16,
        usage: FieldUse,
    ) -> JResult<&'static Field> {
        let class = accessor.class();
        let member = self.member_entry(class, index, |kind| kind == MemberKind::Field)?;
        let entry = self.resolve_once(class, index, || {
            let named = self.resolve_class(class, member.class)?;
            let [name, descriptor] = class.member_symbols(index);
            self.link_field(named, name, descriptor, Some(class)).map(address_of)
        })?;
        // SAFETY: an entry of this kind resolves to a field.
        let field: &Field = unsafe { at_address(entry) };

        let kind = if usage.is_static { "static" } else { "non-static" };
        let described =
            || format!("{}.{}", class.resolved_class(member.class).unwrap_or(field.class()), field.name);
        if field.is_static() != usage.is_static {
            return Err(self.throw_incompatible(format!("Expected {kind} field {}", described())));
        }
        if usage.is_write && field.access.contains(Access::FINAL) {
            let initializer = if usage.is_static { "<clinit>" } else { "<init>" };
            let attempt =
                || format!("Update to {kind} final field {} attempted from a different", described());
            if field.class() != class {
                return Err(self.throw_illegal_access(format!(
                    "{} class ({class}) than the field's declaring class",
                    attempt()
                )));
            }
            if class.major_version >= 53 && !accessor.name.is(initializer) {
                let name = accessor.name;
                return Err(self.throw_illegal_access(format!(
                    "{} method ({name}) than the initializer method {initializer} ",
                    attempt()
                )));
            }
        }
        Ok(field)
    }

    /// Looks a field up in the class `named`, and checks that `accessor` may use it.
    pub fn link_field(
        &self,
        named: &'static Class,
        name: Symbol,
        descriptor: Symbol,
        accessor: Option<&'static Class>,
    ) -> JResult<&'static Field> {
        let field = named.lookup_field(name, descriptor).ok_or_else(|| {
            let message = match self.vm().has(Change::DetailedMemberMessages) {
                false => name.to_string(),
                true => format!(
                    "Class {named} does not have member field '{} {name}'",
                    descriptor::external_type(&descriptor)
                ),
            };
            self.throw_new(names::NO_SUCH_FIELD_ERROR, message)
        })?;
        if let Some(accessor) = accessor
            && !self.can_access_member(accessor, named, field.class(), field.access)?
        {
            return Err(self.throw_inaccessible(
                accessor,
                field.class(),
                field.access,
                format!("field {}.{name}", field.class()),
            ));
        }
        accessor.map_or(Ok(()), |accessor| self.agree_on_field(accessor, field))?;
        Ok(field)
    }

    /// The call that an invoke instruction in `class` makes. No class is initialised.
    pub fn resolve_call(&self, class: &'static Class, index: u16, invoke: Invoke) -> JResult<Call> {
        let member = self.member_entry(class, index, |kind| kind != MemberKind::Field)?;
        let named = self.resolve_class(class, member.class)?;
        let entry = self.resolve_once(class, index, || {
            match invoke {
                Invoke::Static | Invoke::Special => self.check_reference_tag(named, member)?,
                Invoke::Virtual | Invoke::Interface => self.check_reference_kind(named, member)?,
            }
            let [name, descriptor] = class.member_symbols(index);
            self.link_method(named, name, descriptor, Some(class)).map(address_of)
        })?;
        // SAFETY: an entry of this kind resolves to a method.
        self.plan_call(named, unsafe { at_address(entry) }, invoke, Some(class))
    }

    /// Looks a method up in the class or interface `named`, and checks that `accessor` may use it.
    pub fn link_method(
        &self,
        named: &'static Class,
        name: Symbol,
        descriptor: Symbol,
        accessor: Option<&'static Class>,
    ) -> JResult<&'static Method> {
        let found = match named.polymorphic_method(name) {
            Some(generic) => Some(
                Linker::named(&name)
                    .map_or(generic, |linker| self.linker_method(generic, linker, descriptor)),
            ),
            None => named.lookup_method(name, descriptor),
        };
        if found.is_some_and(|method| method.is_constructor() && method.class() != named) {
            let parameters = descriptor::external_parameters(&descriptor);
            let message = format!("{named}: method 'void <init>({parameters})' not found");
            return Err(self.throw_new(names::NO_SUCH_METHOD_ERROR, message));
        }
        let method = found.ok_or_else(|| {
            self.throw_new(
                names::NO_SUCH_METHOD_ERROR,
                format!("'{}'", Method::external_name_of(named, &name, &descriptor)),
            )
        })?;
        let is_array_clone = named.is_array() && name.is("clone");
        if let Some(accessor) = accessor.filter(|_| !is_array_clone)
            && !self.can_access_member(accessor, named, method.class(), method.access)?
        {
            return Err(self.throw_inaccessible(
                accessor,
                method.class(),
                method.access,
                format!("method '{}'", method.external_name()),
            ));
        }
        accessor.map_or(Ok(()), |accessor| self.agree_on_method(accessor, named, method))?;
        Ok(method)
    }

    /// How an instruction in `caller` calls a method that was resolved in the class `named`.
    pub fn plan_call(
        &self,
        named: &'static Class,
        method: &'static Method,
        invoke: Invoke,
        caller: Option<&'static Class>,
    ) -> JResult<Call> {
        if method.is_static() != (invoke == Invoke::Static) {
            let (expected, class) = match invoke {
                Invoke::Static => ("Expected static", method.class()),
                Invoke::Virtual | Invoke::Special => ("Expecting non-static", method.class()),
                Invoke::Interface => ("Expected instance not static", named),
            };
            let name = Method::external_name_of(class, &method.name, &method.descriptor);
            return Err(self.throw_incompatible(format!("{expected} method '{name}'")));
        }
        if invoke == Invoke::Special {
            return self.plan_special_call(named, method, caller);
        }
        let dispatch = if method.traits.contains(MethodTraits::SIGNATURE_POLYMORPHIC) {
            Dispatch::Handle
        } else if method.is_statically_bound() {
            Dispatch::Direct
        } else if method.class().is_interface() {
            Dispatch::Interface
        } else {
            Dispatch::Virtual
        };
        Ok(Call { method, dispatch, receiver_check: (invoke == Invoke::Interface).then_some(named) })
    }

    fn plan_special_call(
        &self,
        named: &'static Class,
        resolved: &'static Method,
        caller: Option<&'static Class>,
    ) -> JResult<Call> {
        let caller = caller.filter(|_| !resolved.is_constructor());
        if let Some(caller) = caller
            && named.is_interface()
            && caller != named
            && !caller.direct_interfaces.contains(&named)
            && !caller.is_a(KnownClass::MagicAccessorImpl)
        {
            let name = Method::external_name_of(named, &resolved.name, &resolved.descriptor);
            let is_reworded = self.vm().has(Change::DirectSuperinterfaceWording);
            let place = if is_reworded { "not in a direct" } else { "in an indirect" };
            return Err(self.throw_incompatible(format!(
                "Interface method reference: '{name}', is {place} superinterface of {caller}"
            )));
        }
        let is_super_call =
            |caller: &&Class| *caller != named && !named.is_interface() && caller.is_subtype_of(named);
        let start = caller.filter(is_super_call).and_then(|caller| caller.super_class).unwrap_or(named);
        let mut method = start
            .lookup_method(resolved.name, resolved.descriptor)
            .filter(|method| !method.is_static())
            .unwrap_or(resolved);
        if method.class().is_interface() && method.class() != start && !method.is_abstract() {
            method = self.select(start, method)?;
        }
        if method.is_abstract() {
            let name = Method::external_name_of(named, &method.name, &method.descriptor);
            return Err(self.throw_new(names::ABSTRACT_METHOD_ERROR, format!("'{name}'")));
        }
        Ok(Call {
            method,
            dispatch: Dispatch::Direct,
            receiver_check: caller.filter(|caller| caller.is_interface()),
        })
    }

    /// As [`Thread::check_reference_kind`], where the entry and not the instruction is to blame.
    fn check_reference_tag(&self, named: &Class, member: MemberRef) -> JResult<()> {
        if (member.kind == MemberKind::InterfaceMethod) == named.is_interface() {
            return Ok(());
        }
        let name = Method::external_name_of(named, member.name, member.descriptor);
        let tag = if named.is_interface() { "InterfaceMethodref" } else { "Methodref" };
        Err(self.throw_incompatible(format!("Method '{name}' must be {tag} constant")))
    }

    /// A `Methodref` must name a class, and an `InterfaceMethodref` an interface.
    fn check_reference_kind(&self, named: &Class, member: MemberRef) -> JResult<()> {
        match (member.kind == MemberKind::InterfaceMethod, named.is_interface()) {
            (false, true) => {
                Err(self.throw_incompatible(format!("Found interface {named}, but class was expected")))
            }
            (true, false) => {
                Err(self.throw_incompatible(format!("Found class {named}, but interface was expected")))
            }
            _ => Ok(()),
        }
    }

    fn member_entry(
        &self,
        class: &'static Class,
        index: u16,
        has_kind: impl Fn(MemberKind) -> bool,
    ) -> JResult<MemberRef<'static>> {
        class
            .pool
            .member(index)
            .filter(|member| has_kind(member.kind))
            .ok_or_else(|| self.throw_bad_entry(class, index))
    }

    #[cold]
    fn throw_inaccessible(
        &self,
        accessor: &'static Class,
        holder: &'static Class,
        access: Access,
        member: String,
    ) -> Thrown {
        let shown = [
            (Access::ABSTRACT, "abstract "),
            (Access::PROTECTED, "protected "),
            (Access::PRIVATE, "private "),
        ];
        let modifiers: String =
            shown.iter().filter(|(flag, _)| access.contains(*flag)).map(|(_, word)| *word).collect();
        let places = self.describe_places(accessor, holder);
        let mut message = format!("class {accessor} tried to access {modifiers}{member} ({places})");
        if access.contains(Access::PRIVATE) {
            let faults = [accessor, holder].into_iter().filter_map(|class| self.describe_nest_fault(class));
            message.extend(faults.map(|fault| format!(", ({fault})")));
        }
        self.throw_illegal_access(message)
    }

    fn throw_incompatible(&self, message: String) -> Thrown {
        self.throw_new(names::INCOMPATIBLE_CLASS_CHANGE_ERROR, message)
    }
}
