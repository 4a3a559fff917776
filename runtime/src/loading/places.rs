//! Where classes are, in the words of HotSpot's messages.

use crate::{Class, Thread, fields};

impl Thread {
    /// `p.C is in unnamed module of loader 'app'`.
    pub(crate) fn describe_place(&self, class: &'static Class) -> String {
        format!("{class} is in {}", self.describe_module_and_loader(class))
    }

    /// As [`Thread::describe_place`], with the parent of a loader that is not the JDK's.
    pub(crate) fn describe_place_and_parent(&self, class: &'static Class) -> String {
        let place = self.describe_place(class);
        let Some(loader) = class.loader.object(self).filter(|_| !class.loader.arena.is_permanent()) else {
            return place;
        };
        let parent = self.loader_of(loader.get_object(self, fields::LOADER_PARENT));
        format!("{place}, parent loader {}", parent.describe(self))
    }

    /// `module java.base of loader 'bootstrap'`.
    fn describe_module_and_loader(&self, class: &'static Class) -> String {
        let (module, loader) = (class.module(), class.loader.describe(self));
        let is_jdk = module.location().is_some_and(|location| location.starts_with(b"jrt:/j"));
        match (module.name, module.version().filter(|_| !is_jdk)) {
            (Some(name), Some(version)) => format!("module {name}@{version} of loader {loader}"),
            (Some(name), None) => format!("module {name} of loader {loader}"),
            (None, _) => format!("unnamed module of loader {loader}"),
        }
    }

    /// Where two classes are, in one clause if they are in the same module.
    pub fn describe_places(&self, first: &'static Class, second: &'static Class) -> String {
        if first.module() == second.module() {
            format!("{first} and {second} are in {}", self.describe_module_and_loader(first))
        } else {
            format!("{}; {}", self.describe_place(first), self.describe_place(second))
        }
    }
}
