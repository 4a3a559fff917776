//! Access control and nests (JVMS 5.4.4).

use rjvm_classfile::{Access, attributes, descriptor};

use crate::exception::names;
use crate::{Class, JResult, KnownClass, Module, Thread, Thrown};

/// Why one class cannot access another.
enum Denial {
    PackagePrivate,
    Unread,
    Unexported,
}

/// JDK 17 and 21 generate reflection's accessors as subclasses of this, and exempt them from checks.
fn is_exempt(accessor: &Class) -> bool {
    accessor.is_a(KnownClass::MagicAccessorImpl)
}

fn denial(accessor: &Class, target: &'static Class) -> Option<Denial> {
    let target = target.element_class();
    if target.is_primitive() || accessor.shares_package_with(target) {
        return None;
    }
    let denial = if !target.access.contains(Access::PUBLIC) {
        Denial::PackagePrivate
    } else if !Module::java_base().is_defined() {
        return None;
    } else if !accessor.module().reads(target.module()) {
        Denial::Unread
    } else if !target.package.is_exported_to(accessor.module()) {
        Denial::Unexported
    } else {
        return None;
    };
    (!is_exempt(accessor)).then_some(denial)
}

impl Thread {
    pub(crate) fn check_class_access(&self, accessor: &'static Class, target: &'static Class) -> JResult<()> {
        let Some(denial) = denial(accessor, target) else { return Ok(()) };
        let target = target.element_class();
        Err(self.throw_illegal_access(self.describe_module_denial(denial, accessor, target).unwrap_or_else(
            || {
                format!(
                    "failed to access class {target} from class {accessor} ({})",
                    self.describe_places(target, accessor)
                )
            },
        )))
    }

    pub(crate) fn check_supertype_access(
        &self,
        class: &'static Class,
        supertype: &'static Class,
    ) -> JResult<()> {
        let Some(denial) = denial(class, supertype) else { return Ok(()) };
        let relation = if supertype.is_interface() { "superinterface" } else { "superclass" };
        let modifier = if supertype.is_abstract() && !supertype.is_interface() { "abstract " } else { "" };
        Err(self.throw_illegal_access(match self.describe_module_denial(denial, class, supertype) {
            Some(reason) => format!(
                "{relation} {}check failed: {reason}",
                if supertype.is_interface() { "" } else { "access " }
            ),
            None => format!(
                "class {class} cannot access its {modifier}{relation} {supertype} ({})",
                self.describe_places(class, supertype)
            ),
        }))
    }

    fn describe_module_denial(&self, denial: Denial, accessor: &Class, target: &Class) -> Option<String> {
        let describe = |module: &Module| match (module.name, module.object(self)) {
            (Some(name), _) => format!("module {name}"),
            (None, object) => {
                format!("unnamed module @0x{:x}", object.map_or(0, |object| self.identity_hash(object)))
            }
        };
        let (from, to) = (describe(accessor.module()), describe(target.module()));
        let reason = match denial {
            Denial::PackagePrivate => return None,
            Denial::Unread => format!("{from} does not read {to}"),
            Denial::Unexported => {
                format!("{to} does not export {} to {from}", descriptor::external_name(&target.package.name))
            }
        };
        Some(format!("class {accessor} (in {from}) cannot access class {target} (in {to}) because {reason}"))
    }

    pub(super) fn throw_illegal_access(&self, message: String) -> Thrown {
        self.throw_new(names::ILLEGAL_ACCESS_ERROR, message)
    }

    /// Whether `accessor` may use a member that `holder` declares, reached through the class `named`.
    pub(crate) fn can_access_member(
        &self,
        accessor: &'static Class,
        named: &Class,
        holder: &'static Class,
        access: Access,
    ) -> JResult<bool> {
        if access.contains(Access::PUBLIC) || accessor == holder {
            return Ok(true);
        }
        let allowed = if access.contains(Access::PRIVATE) {
            self.nest_host(accessor)? == self.nest_host(holder)?
        } else {
            accessor.shares_package_with(holder)
                || access.contains(Access::PROTECTED)
                    && accessor.is_subtype_of(holder)
                    && (access.contains(Access::STATIC)
                        || accessor.is_subtype_of(named)
                        || named.is_subtype_of(accessor))
        };
        Ok(allowed || is_exempt(accessor))
    }

    /// A class whose claim to a nest fails is its own host. Only the VM's own errors are thrown.
    pub fn nest_host(&self, class: &'static Class) -> JResult<&'static Class> {
        if let Some(host) = class.nest_host.get() {
            return Ok(host);
        }
        let host = match claimed_host(class).map(|index| self.resolve_class(class, index)) {
            Some(Ok(host)) if host.shares_package_with(class) && lists_member(host, class) => host,
            Some(Err(thrown))
                if self
                    .pending_exception()
                    .is_some_and(|error| error.is_a(KnownClass::VirtualMachineError)) =>
            {
                return Err(thrown);
            }
            Some(Err(_)) => self.take_exception().map_or(class, |_| class),
            _ => class,
        };
        Ok(class.nest_host.set_once(host))
    }

    /// Why a class is not in the nest that it claims, if it is not.
    pub(super) fn describe_nest_fault(&self, class: &'static Class) -> Option<String> {
        let index = claimed_host(class).filter(|_| class.nest_host.get() == Some(class))?;
        let Ok(host) = self.resolve_class(class, index) else {
            let error = self.describe_throwable(self.take_exception()?);
            let host = descriptor::external_name(class.pool.class_name(index)?);
            return Some(format!("Nest host resolution of {class} with host {host} failed: {error}"));
        };
        let reason = match host.shares_package_with(class) {
            true => "current type is not listed as a nest member",
            false => "types are in different packages",
        };
        let [own, other] =
            [class, host].map(|class| format!("{class} (loader: {})", class.loader.describe(self)));
        Some(format!("Type {own} is not a nest member of type {other}: {reason}"))
    }
}

fn claimed_host(class: &Class) -> Option<u16> {
    attributes::index(class.attribute("NestHost").filter(|_| class.major_version >= 55 && !class.is_hidden)?)
}

fn lists_member(host: &Class, member: &Class) -> bool {
    let members = host.attribute("NestMembers").filter(|_| host.major_version >= 55);
    members.is_some_and(|body| {
        attributes::indices(body).any(|index| host.pool.class_name(index) == Some(&member.name))
    })
}
