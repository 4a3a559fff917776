//! Method lookup, overriding and selection (JVMS 5.4.3.3, 5.4.5 and 5.4.6).
//!
//! A vtable holds only methods that classes declare. A call that resolves to an interface's method
//! goes through the receiver's table for that interface, whose entries are selected on first use.

use rjvm_classfile::bytecode::op;
use rjvm_classfile::{Access, descriptor};

use crate::exception::names;
use crate::metadata::{Late, NO_VTABLE_INDEX, address_of, at_address};
use crate::{Change, Class, Frame, JResult, Method, Package, Symbol, Thread, Thrown};

pub(crate) fn inherited_vtable(super_class: Option<&Class>) -> Vec<u32> {
    super_class.map_or(&[][..], Class::vtable).iter().filter_map(Late::get).map(address_of).collect()
}

/// Whether a method in `package` can override `inherited`, which has the same name and descriptor.
fn can_override(package: &Package, inherited: &Method) -> bool {
    inherited.access.intersects(Access::PUBLIC | Access::PROTECTED)
        || std::ptr::eq(package, inherited.class().package)
}

pub(super) fn is_virtual(method: &Method) -> bool {
    !method.is_static() && !method.is_private() && !method.is_initializer()
}

/// The vtable of a class that is being built, as addresses of methods. Sets their vtable indices.
pub(crate) fn build_vtable(
    super_class: Option<&'static Class>,
    package: &Package,
    access: Access,
    methods: &mut [Method],
    order: &[u16],
) -> Vec<u32> {
    let mut vtable = inherited_vtable(super_class);
    if access.contains(Access::INTERFACE) {
        return vtable;
    }
    for (slot, entry) in vtable.iter_mut().enumerate() {
        // SAFETY: the entry is the address of a method of a superclass.
        let inherited: &Method = unsafe { at_address(*entry) };
        let key = |index: &u16| (methods[*index as usize].name, methods[*index as usize].descriptor);
        let Ok(found) = order.binary_search_by_key(&(inherited.name, inherited.descriptor), key) else {
            continue;
        };
        let method = &mut methods[order[found] as usize];
        // Overriding any method that has held the slot counts.
        let mut holders = super_class
            .into_iter()
            .flat_map(Class::ancestry)
            .map_while(|class| class.vtable().get(slot)?.get());
        if is_virtual(method) && holders.any(|holder| can_override(package, holder)) {
            *entry = address_of(method);
            // A package-private method has overriders of its own, so it needs a slot of its own.
            if method.access.intersects(Access::PUBLIC | Access::PROTECTED) {
                method.vtable_index = slot as u32;
            }
        }
    }
    for method in
        methods.iter_mut().filter(|method| is_virtual(method) && method.vtable_index == NO_VTABLE_INDEX)
    {
        if !(access | method.access).contains(Access::FINAL) {
            method.vtable_index = vtable.len() as u32;
            vtable.push(address_of(method));
        }
    }
    vtable
}

impl Class {
    /// The method that resolution finds in this class or interface and its supertypes.
    pub fn lookup_method(&'static self, name: Symbol, descriptor: Symbol) -> Option<&'static Method> {
        let inherited_by_interface =
            |method: &Method| method.access.contains(Access::PUBLIC) && !method.is_static();
        let in_classes = self.ancestry().find_map(|class| {
            class
                .declared_method(name, descriptor)
                .filter(|method| class == self || !self.is_interface() || inherited_by_interface(method))
        });
        in_classes.or_else(|| {
            let candidates = self.maximally_specific(name, descriptor);
            candidates.iter().find(|method| !method.is_abstract()).or(candidates.first()).copied()
        })
    }

    fn maximally_specific(&self, name: Symbol, descriptor: Symbol) -> Vec<&'static Method> {
        let declared =
            self.all_interfaces().filter_map(|interface| interface.declared_method(name, descriptor));
        let all: Vec<_> = declared.filter(|method| is_virtual(method)).collect();
        let overridden = |method: &Method| {
            all.iter().any(|other| *other != method && other.class().is_subtype_of(method.class()))
        };
        all.iter().copied().filter(|method| !overridden(method)).collect()
    }

    /// What this class selects for a method of an interface, if a call has found that out.
    #[inline]
    pub fn selected_for(&self, interface_method: &Method) -> Option<&'static Method> {
        let first = self.implementation_of(interface_method.class())?.selected.get()?;
        // SAFETY: the table has an entry for each method of the interface.
        unsafe { &*std::ptr::from_ref(first).add(interface_method.index as usize) }.get()
    }

    /// What this class selects for `method`; none where a call would throw. Never a safepoint.
    pub fn try_select(&'static self, method: &'static Method) -> Option<&'static Method> {
        let selected = if method.is_statically_bound() {
            Some(method)
        } else if method.class().is_interface() {
            self.selected_for(method).or_else(|| self.select_for_interface(method).ok())
        } else {
            self.vtable().get(method.vtable_index as usize)?.get()
        };
        selected.filter(|selected| !selected.is_abstract())
    }

    fn select_for_interface(&'static self, method: &'static Method) -> Result<&'static Method, Failure> {
        let entry = self.implementation_of(method.class()).ok_or(Failure::NotImplemented)?;
        let declared = |class: &Class| {
            class.declared_method(method.name, method.descriptor).filter(|found| is_virtual(found))
        };
        let selected = match self.ancestry().find_map(declared) {
            Some(found) if !found.access.contains(Access::PUBLIC) => return Err(Failure::NotPublic(found)),
            Some(found) => found,
            None => {
                let candidates = self.maximally_specific(method.name, method.descriptor);
                match candidates
                    .iter()
                    .copied()
                    .filter(|candidate| !candidate.is_abstract())
                    .collect::<Vec<_>>()[..]
                {
                    [only] => only,
                    [] => return Err(Failure::Abstract(None)),
                    ref several => return Err(Failure::Conflict(several.to_vec())),
                }
            }
        };
        if selected.is_abstract() {
            return Err(Failure::Abstract(Some(selected)));
        }
        let length = method.class().methods.len();
        let first = entry.selected.get().unwrap_or_else(|| {
            entry.selected.set_once(&self.arena.alloc_slice((0..length).map(|_| Late::default()))[0])
        });
        // SAFETY: the table has an entry for each method of the interface.
        unsafe { &*std::ptr::from_ref(first).add(method.index as usize) }.set(Some(selected));
        Ok(selected)
    }
}

enum Failure {
    NotImplemented,
    NotPublic(&'static Method),
    Abstract(Option<&'static Method>),
    Conflict(Vec<&'static Method>),
}

impl Thread {
    /// The method that a receiver of this class selects for a resolved method. It is never abstract.
    #[inline]
    pub fn select(&self, receiver: &'static Class, method: &'static Method) -> JResult<&'static Method> {
        receiver.try_select(method).map_or_else(|| self.select_unusually(receiver, method), Ok)
    }

    #[cold]
    fn select_unusually(
        &self,
        receiver: &'static Class,
        method: &'static Method,
    ) -> JResult<&'static Method> {
        let failure = match method.class().is_interface() {
            true => receiver.select_for_interface(method).err(),
            false => None,
        };
        let in_vtable = || receiver.vtable().get(method.vtable_index as usize).and_then(Late::get);
        match failure.unwrap_or_else(|| Failure::Abstract(in_vtable())) {
            // Only `invokeinterface` insists on a public method.
            Failure::NotPublic(found) if self.current_opcode() == Some(op::INVOKEVIRTUAL) => {
                match found.is_abstract() {
                    true => Err(self.throw_abstract_method(receiver, method, Some(found))),
                    false => Ok(found),
                }
            }
            failure => Err(self.throw_selection_failure(receiver, method, failure)),
        }
    }

    fn throw_selection_failure(&self, receiver: &Class, method: &Method, failure: Failure) -> Thrown {
        let has_defaults = || receiver.all_interfaces().any(Class::declares_default_methods);
        match failure {
            Failure::Conflict(_) if !self.explains_defaults() => {
                self.throw_abstract_method(receiver, method, None)
            }
            Failure::Abstract(None) if has_defaults() && self.explains_defaults() => {
                let message =
                    format!("Method {}.{}{} is abstract", receiver.name, method.name, method.descriptor);
                self.throw_new(names::ABSTRACT_METHOD_ERROR, message)
            }
            Failure::NotImplemented => self.throw_not_implemented(receiver, method.class()),
            Failure::NotPublic(found) => {
                let name = Method::external_name_of(receiver, &found.name, &found.descriptor);
                self.throw_new(names::ILLEGAL_ACCESS_ERROR, format!("'{name}'"))
            }
            Failure::Conflict(methods) => {
                let listed: String = methods
                    .iter()
                    .map(|method| format!(" {}.{}", method.class().name, method.name))
                    .collect();
                self.throw_new(
                    names::INCOMPATIBLE_CLASS_CHANGE_ERROR,
                    format!("Conflicting default methods:{listed}"),
                )
            }
            Failure::Abstract(selected) => self.throw_abstract_method(receiver, method, selected),
        }
    }

    /// Whether HotSpot would say why no default method fits the call that this thread is making.
    fn explains_defaults(&self) -> bool {
        self.vm().has(Change::DefaultFaultsThroughInterfaces)
            || self.current_opcode() != Some(op::INVOKEINTERFACE)
    }

    fn current_opcode(&self) -> Option<u8> {
        let Frame { method, bci } = self.find_frame(|_| true)?;
        method.code()?.bytecode.get(bci as usize).copied()
    }

    #[cold]
    pub fn throw_not_implemented(&self, receiver: &Class, interface: &Class) -> Thrown {
        let message = format!("Class {receiver} does not implement the requested interface {interface}");
        self.throw_new(names::INCOMPATIBLE_CLASS_CHANGE_ERROR, message)
    }

    fn throw_abstract_method(
        &self,
        receiver: &Class,
        resolved: &Method,
        selected: Option<&Method>,
    ) -> Thrown {
        let modifier = if resolved.is_abstract() { "abstract " } else { "" };
        let result = descriptor::external_type(descriptor::return_type(&resolved.descriptor));
        let (holder, parameters) = (resolved.class(), descriptor::external_parameters(&resolved.descriptor));
        let mut message = format!(
            "Receiver class {receiver} does not define or inherit an implementation of the resolved method \
             '{modifier}{result} {}({parameters})' of {} {holder}.",
            resolved.name,
            holder.kind_name(),
        );
        if let Some(selected) = selected.filter(|selected| *selected != resolved) {
            message += &format!(" Selected method is 'abstract {}'.", selected.external_name());
        }
        self.throw_new(names::ABSTRACT_METHOD_ERROR, message)
    }

    /// No method of a new class may override a final one.
    pub(crate) fn check_final_methods(&self, class: &'static Class) -> JResult<()> {
        let Some(parent) = class.super_class else { return Ok(()) };
        for method in class.methods.iter().filter(|method| is_virtual(method)) {
            let mut inherited = parent
                .ancestry()
                .filter_map(|ancestor| ancestor.declared_method(method.name, method.descriptor));
            if let Some(fixed) = inherited.find(|found| {
                found.access.contains(Access::FINAL)
                    && is_virtual(found)
                    && can_override(class.package, found)
            }) {
                let message = format!(
                    "class {class} overrides final method {}.{}{}",
                    fixed.class(),
                    fixed.name,
                    fixed.descriptor
                );
                return Err(self.throw_new(names::INCOMPATIBLE_CLASS_CHANGE_ERROR, message));
            }
        }
        Ok(())
    }
}
