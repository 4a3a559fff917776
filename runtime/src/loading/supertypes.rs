//! The checks of a new class against its direct supertypes (JVMS 5.3.5).

use rjvm_classfile::{Access, attributes, descriptor};

use crate::exception::names;
use crate::{Change, Class, JResult, Thread};

impl Thread {
    pub(super) fn check_supertypes(&self, class: &'static Class) -> JResult<()> {
        let incompatible = |message: String| self.throw_new(names::INCOMPATIBLE_CLASS_CHANGE_ERROR, message);
        if let Some(interface) = class.direct_interfaces.iter().find(|it| !it.is_interface()) {
            let place = self.describe_place(interface);
            return Err(incompatible(format!(
                "class {class} can not implement {interface}, because it is not an interface ({place})"
            )));
        }
        if let Some(parent) = class.super_class {
            if parent.is_interface() {
                return Err(incompatible(format!("class {class} has interface {parent} as super class")));
            }
            if parent.access.contains(Access::FINAL) {
                return Err(incompatible(format!("class {class} cannot inherit from final class {parent}")));
            }
        }
        for supertype in class.super_class.iter().chain(class.direct_interfaces) {
            match self.sealed_against(supertype, class) {
                None => self.check_supertype_access(class, supertype)?,
                Some(reason) if self.vm().has(Change::SealedReasons) => return Err(incompatible(reason)),
                Some(_) => {
                    let relation = match (supertype.is_interface(), class.is_interface()) {
                        (false, _) => "inherit from sealed class",
                        (true, false) => "implement sealed interface",
                        (true, true) => "extend sealed interface",
                    };
                    return Err(incompatible(format!("class {class} cannot {relation} {supertype}")));
                }
            }
        }
        self.check_final_methods(class)
    }

    /// Why a sealed `supertype` does not permit `class`, if it does not.
    fn sealed_against(&self, supertype: &Class, class: &Class) -> Option<String> {
        let permitted =
            supertype.attribute("PermittedSubclasses").filter(|_| supertype.major_version >= 61)?;
        if class.module() != supertype.module() {
            let [own, sealed] = [class, supertype].map(|class| {
                let module = class.module().name.map_or("unnamed module".into(), |name| name.to_string());
                format!("{class} is in module '{module}' with loader {}", class.loader.describe(self))
            });
            return Some(format!("Failed same module check: subclass {own}, and sealed class {sealed}"));
        }
        if !class.access.contains(Access::PUBLIC) && !class.shares_package_with(supertype) {
            let [own, sealed] = [class, supertype].map(|class| {
                let name = class.package.name;
                let package =
                    if name.is_empty() { "unnamed".into() } else { descriptor::external_name(&name) };
                format!("{class} is in package '{package}' with classloader {}", class.loader.describe(self))
            });
            return Some(format!(
                "Failed same package check: non-public subclass {own}, and sealed class {sealed}"
            ));
        }
        let mut listed = attributes::indices(permitted).filter_map(|index| supertype.pool.class_name(index));
        listed.all(|name| name != class.name.bytes()).then(|| {
            format!(
                "Failed listed permitted subclass check: class {class} is not a permitted subclass of \
                 {supertype}"
            )
        })
    }
}
