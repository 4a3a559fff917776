//! Finding a class by its name and an initiating loader (JVMS 5.3).

use rjvm_classfile::{BasicType, descriptor};

use super::{Loader, is_contestable};
use crate::exception::names;
use crate::thread::lock;
use crate::{Class, HeldSymbol, JResult, KnownClass, Obj, Symbol, Thread, args, fields};

impl Thread {
    /// Loads a class or an array type by its internal name, or throws `NoClassDefFoundError`.
    pub fn load_class(&self, loader: &'static Loader, name: Symbol) -> JResult<&'static Class> {
        if let Some(class) = loader.loaded_class(name) {
            return Ok(class);
        }
        self.scope(|| {
            let cause = match self.find_class(loader, name) {
                Ok(Some(class)) => return Ok(class),
                Ok(None) => None,
                Err(_) => Some(self.catch(KnownClass::ClassNotFoundException)?),
            };
            Err(self.throw_caused(names::NO_CLASS_DEF_FOUND_ERROR, Some(&name.to_string()), cause))
        })
    }

    /// As [`Thread::load_class`], for a name that has no symbol yet.
    pub fn load_class_named(&self, loader: &'static Loader, name: &[u8]) -> JResult<&'static Class> {
        self.load_class(loader, *HeldSymbol::new(name))
    }

    /// As [`Thread::load_class`], but lets the loader's `ClassNotFoundException` through, and gives
    /// none where the loader finds nothing without throwing.
    pub fn find_class(&self, loader: &'static Loader, name: Symbol) -> JResult<Option<&'static Class>> {
        if name.first() == Some(&b'[') {
            return self.find_array_class(loader, &name);
        }
        if let Some(class) = loader.loaded_class(name) {
            return Ok(Some(class));
        }
        self.check_native_stack()?;
        self.scope(|| match loader.object(self) {
            None => self.load_boot_class(name),
            Some(object) if object.get_raw(fields::LOADER_PARALLEL_LOCK_MAP).is_null() => {
                self.synchronized(object, || self.ask_loader(loader, object, name))
            }
            Some(object) => self.ask_loader(loader, object, name),
        })
    }

    /// Loads the type that a field descriptor, or `V`, stands for.
    pub fn load_type(&self, loader: &'static Loader, field_descriptor: &[u8]) -> JResult<&'static Class> {
        match BasicType::of(field_descriptor) {
            BasicType::Reference => self.load_class_named(loader, descriptor::class_name(field_descriptor)),
            primitive => Ok(Class::of_basic_type(primitive)),
        }
    }

    fn find_array_class(&self, loader: &'static Loader, name: &[u8]) -> JResult<Option<&'static Class>> {
        if !descriptor::is_field_descriptor(name) {
            return Ok(None);
        }
        let dimensions = descriptor::dimensions(name);
        let element = match BasicType::of(&name[dimensions..]) {
            BasicType::Reference => {
                self.find_class(loader, *HeldSymbol::new(descriptor::class_name(&name[dimensions..])))?
            }
            primitive => Some(Class::of_basic_type(primitive)),
        };
        element
            .map(|element| (0..dimensions).try_fold(element, |component, _| self.array_class(component)))
            .transpose()
    }

    fn ask_loader(
        &self,
        loader: &'static Loader,
        object: Obj,
        name: Symbol,
    ) -> JResult<Option<&'static Class>> {
        if let Some(class) = loader.loaded_class(name) {
            return Ok(Some(class));
        }
        self.note_lookup(loader, &name, None);
        let dotted = descriptor::dotted(&name);
        let load = self.require_method(
            self.known_class(KnownClass::ClassLoader)?,
            "loadClass",
            "(Ljava/lang/String;)Ljava/lang/Class;",
        )?;
        let found = self.call_selected(load, object, args![self.new_string_mutf8(&dotted)?])?.object();
        let Some(class) =
            found.map(Obj::mirrored).filter(|class| class.name == name && !class.is_primitive())
        else {
            return Ok(None);
        };
        if class.loader != loader && class.is_unloadable() {
            self.keep_with_loader(loader, class.mirror())?;
        }
        self.record_class(loader, class).map(Some)
    }

    /// Records `loader` as an initiating loader of `class`.
    pub(super) fn record_class(
        &self,
        loader: &'static Loader,
        class: &'static Class,
    ) -> JResult<&'static Class> {
        let recorded = if is_contestable(&class.name) {
            let mut constraints = lock(&self.vm().constraints);
            constraints.admit(loader, class).map(|()| loader.record(class))
        } else {
            Ok(loader.record(class))
        };
        match recorded {
            Ok(recorded) if recorded == class => Ok(class),
            Err(bound) if loader.loaded_class(class.name).is_none() => {
                let message = format!(
                    "loader constraint violation: loader {} wants to load {} {class}. A different {} with \
                     the same name was previously loaded by {}. ({})",
                    loader.describe(self),
                    class.kind_name(),
                    bound.kind_name(),
                    bound.loader.describe(self),
                    self.describe_place_and_parent(bound),
                );
                Err(self.throw_new(names::LINKAGE_ERROR, message))
            }
            _ => Err(self.throw_duplicate(loader, class.name)),
        }
    }

    #[cold]
    pub(super) fn throw_duplicate(&self, loader: &'static Loader, name: Symbol) -> crate::Thrown {
        let Some(existing) = loader.loaded_class(name) else { return self.throw_plain(names::LINKAGE_ERROR) };
        let (kind, place) = (existing.kind_name(), self.describe_place_and_parent(existing));
        let loader = loader.describe(self);
        let message =
            format!("loader {loader} attempted duplicate {kind} definition for {existing}. ({place})");
        self.throw_new(names::LINKAGE_ERROR, message)
    }

    /// Keeps `object` alive for as long as `loader` is.
    pub fn keep_with_loader(&self, loader: &'static Loader, object: Obj) -> JResult<()> {
        match loader.object(self) {
            Some(holder) => self.keep_alive(holder, fields::LOADER_KEPT, object),
            None => self.keep_with_class(self.known_class(KnownClass::Object)?, object),
        }
    }
}
