//! Deriving a class from a class file (JVMS 5.3.5).

use std::sync::atomic::Ordering;

use rjvm_classfile::{Access, ClassFile, FormatError, Rules, descriptor, mutf8};
use rjvm_options::{Level, Verify};

use super::build::Blueprint;
use super::{Derived, Loader};
use crate::exception::names;
use crate::metadata::{MethodArea, address_of};
use crate::{Class, HeldSymbol, JResult, KnownClass, Obj, Symbol, Thread, Thrown, fields};

pub struct Definition<'a> {
    pub loader: &'static Loader,
    /// The name that the class must have. For a hidden class, the name that it is given.
    pub name: Option<Symbol>,
    pub bytes: &'a [u8],
    /// Where the bytes came from, for logs.
    pub source: Option<&'a str>,
    pub protection_domain: Option<Obj>,
    pub class_data: Option<Obj>,
    pub hidden: Option<Hidden>,
    /// The class for whose call site the VM itself wrote the bytes.
    pub spun_for: Option<&'static Class>,
    /// Which of that class's sites it was, so that two with the same bytes differ in their fingerprints.
    pub spun_at: u32,
}

#[derive(Clone, Copy)]
pub struct Hidden {
    /// Whether it lives as long as its loader.
    pub strong: bool,
    pub nest_host: Option<&'static Class>,
    /// Whether the JDK's internal annotations count in it.
    pub trusted: bool,
}

impl<'a> Definition<'a> {
    pub fn new(loader: &'static Loader, name: Option<Symbol>, bytes: &'a [u8]) -> Self {
        Self {
            loader,
            name,
            bytes,
            source: None,
            protection_domain: None,
            class_data: None,
            hidden: None,
            spun_for: None,
            spun_at: 0,
        }
    }

    /// Whether the bytes are the JDK's own, which need no checking.
    pub(super) fn is_from_jdk(&self) -> bool {
        self.loader.is_bootstrap()
            || self.loader.arena.is_permanent()
                && self.source.is_some_and(|source| source.starts_with("jrt:/"))
    }
}

impl Thread {
    /// Makes a class. A handle of its mirror is left in the caller's scope, and keeps it loaded.
    pub fn define_class(&self, definition: Definition) -> JResult<&'static Class> {
        let loader = definition.loader;
        let checked = match self.vm().options.verify {
            _ if definition.spun_for.is_some() => false,
            Verify::None => false,
            Verify::Remote => !definition.is_from_jdk(),
            Verify::All => true,
        };
        let digest = self.digest_of(&definition);
        let checks_format = checked && self.vm().record_by_digest(digest, Derived::Checks).is_none();
        let file = self.parse_class(&definition, checks_format)?;
        let held_name = self.check_name(&definition, &file)?;
        let name = *held_name;
        if definition.hidden.is_none() && loader.loaded_class(name).is_some() {
            return Err(self.throw_duplicate(loader, name));
        }
        let (super_class, interfaces) = self.load_supertypes(loader, name, &file)?;
        self.reserve_metaspace(loader, definition.bytes.len())?;

        let blueprint = Blueprint {
            file: &file,
            name,
            loader,
            super_class,
            interfaces: &interfaces,
            hidden: definition.hidden,
            checked,
            digest,
            origin: super::Origin::of(self, &definition),
        };
        let class = self.build_class(&blueprint)?;
        if KnownClass::Class.get().is_some() {
            let mirror = self.create_mirror(class)?;
            mirror.set_object(fields::CLASS_PROTECTION_DOMAIN, definition.protection_domain);
            mirror.set_object(fields::CLASS_DATA, definition.class_data);
        }
        self.check_supertypes(class)?;
        self.publish(class, &definition)?;
        if checks_format {
            self.vm().add_record(class, Derived::Checks, definition.bytes.len(), Vec::new);
        }
        Ok(class)
    }

    fn parse_class<'a>(&self, definition: &Definition<'a>, checked: bool) -> JResult<ClassFile<'a>> {
        let refuse = |error: FormatError| {
            let name = definition.name.map_or_else(|| "<Unknown>".into(), |name| name.to_string());
            self.throw_new(error.java_class(), error.message(&name))
        };
        let preview = self.vm().options.enable_preview || definition.is_from_jdk();
        let rules = Rules { jdk_feature: self.vm().jdk.feature, preview };
        if checked {
            return ClassFile::parse_untrusted(definition.bytes, rules).map_err(refuse);
        }
        let file = ClassFile::parse(definition.bytes).map_err(refuse)?;
        file.check_version(rules.jdk_feature, preview).map_err(refuse)?;
        Ok(file)
    }

    fn check_name(&self, definition: &Definition, file: &ClassFile) -> JResult<HeldSymbol> {
        let held = HeldSymbol::new(file.name());
        let (own, name) = (*held, definition.name.unwrap_or(*held));
        if file.access.contains(Access::MODULE) && file.major_version >= 53 {
            let message = format!("{name} is not a class because access_flag ACC_MODULE is set");
            return Err(self.throw_new(names::NO_CLASS_DEF_FOUND_ERROR, message));
        }
        if definition.hidden.is_none() && name != own {
            return Err(
                self.throw_new(names::NO_CLASS_DEF_FOUND_ERROR, format!("{name} (wrong name: {own})"))
            );
        }
        if name.starts_with(b"java/") && !definition.loader.is_trusted && definition.hidden.is_none() {
            let package = descriptor::external_name(super::module::package_name(&name));
            let loader = definition.loader.describe(self);
            let message = format!(
                "Class loader (instance of): {loader} tried to load prohibited package name: {package}"
            );
            return Err(self.throw_new(names::SECURITY_EXCEPTION, message));
        }
        Ok(HeldSymbol::of(name))
    }

    fn load_supertypes(
        &self,
        loader: &'static Loader,
        name: Symbol,
        file: &ClassFile,
    ) -> JResult<(Option<&'static Class>, Vec<&'static Class>)> {
        let key = (address_of(loader), name);
        let mut defining = self.defining.take();
        let circular = defining.contains(&key);
        defining.push(key);
        self.defining.set(defining);

        let load = |index| self.load_class_named(loader, file.pool().class_name(index).unwrap_or_default());
        let loaded = if circular {
            Err(self.throw_new(names::CLASS_CIRCULARITY_ERROR, name.to_string()))
        } else if file.super_class == 0 && !(loader.is_bootstrap() && name.is(KnownClass::Object.name())) {
            Err(self.throw_new(
                names::CLASS_FORMAT_ERROR,
                format!("Invalid superclass index 0 in class file {name}"),
            ))
        } else {
            let interfaces: JResult<Vec<_>> = file.interfaces.iter().copied().map(load).collect();
            interfaces.and_then(|interfaces| {
                Ok(((file.super_class != 0).then(|| load(file.super_class)).transpose()?, interfaces))
            })
        };

        let mut defining = self.defining.take();
        defining.pop();
        self.defining.set(defining);
        loaded
    }

    fn publish(&self, class: &'static Class, definition: &Definition) -> Result<(), Thrown> {
        let loader = class.loader;
        let with_loader = std::ptr::eq(class.arena, loader.arena);
        if with_loader && class.is_unloadable() {
            self.keep_with_loader(loader, class.mirror())?;
        }
        self.vm().engine.class_defined(self, class);
        if !class.is_hidden {
            self.record_class(loader, class)?;
            if let Some(known) = KnownClass::named(&class.name).filter(|_| loader.is_bootstrap()) {
                known.record(class);
            }
        }
        if with_loader {
            loader.defined.push(loader.arena, class);
        }
        class.package.has_classes.store(true, Ordering::Release);
        MethodArea::get().classes_loaded.fetch_add(1, Ordering::Relaxed);
        self.vm().tell(|watcher| watcher.class_found(self, class, true));
        let log = &self.vm().log;
        if log.enabled("class,load", Level::Info) {
            let source = definition.source.unwrap_or("__JVM_DefineClass__");
            log.write("class,load", Level::Info, format_args!("{class} source: {source}"));
        }
        log::debug!("loaded {}", mutf8::to_string(&class.name));
        Ok(())
    }
}
