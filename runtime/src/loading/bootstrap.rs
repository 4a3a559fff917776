//! The bootstrap loader: the JDK's run-time image, patched modules and `-Xbootclasspath/a`.

use std::borrow::Cow;
use std::sync::OnceLock;

use rjvm_classfile::mutf8;
use rjvm_classpath::{JImage, JImageError, Jdk, SearchPath};
use rjvm_options::Options;

use super::module::package_name;
use super::{Definition, Module};
use crate::exception::names;
use crate::{Class, JResult, KnownClass, Symbol, Thread};

pub(crate) struct BootClassPath {
    /// Opened on first use: a VM that is restored from its boot image may never need it.
    image: OnceLock<Result<JImage, JImageError>>,
    patches: Vec<(String, SearchPath)>,
    appended: SearchPath,
}

impl BootClassPath {
    pub fn new(options: &Options) -> Self {
        let patches = options
            .patch_modules
            .iter()
            .map(|(module, paths)| (module.clone(), SearchPath::new(paths.clone())));
        Self {
            image: OnceLock::new(),
            patches: patches.collect(),
            appended: SearchPath::new(options.boot_append.clone()),
        }
    }

    pub fn image(&self, jdk: &Jdk) -> Result<&JImage, &JImageError> {
        self.image.get_or_init(|| JImage::open(jdk)).as_ref()
    }
}

impl Thread {
    pub(super) fn load_boot_class(&self, name: Symbol) -> JResult<Option<&'static Class>> {
        let loader = self.vm().boot_loader();
        let module = match Symbol::existing(package_name(&name)).and_then(|package| loader.package(package)) {
            Some(package) => package.module().name,
            None => Module::java_base().name.filter(|_| !Module::java_base().is_defined()),
        };
        let Some((bytes, source)) = self.read_boot_class(module, name)? else { return Ok(None) };
        let defined = self.define_class(Definition {
            source: Some(&source),
            ..Definition::new(loader, Some(name), &bytes)
        });
        match defined {
            // As on HotSpot, the unnamed package gets no source, and so no `Package`.
            Ok(class) if module.is_none() && !class.package.name.is_empty() => {
                class.package.set_source(Symbol::new(mutf8::from_str(&source)))
            }
            Ok(_) => {}
            // Threads load boot classes without a lock, so another may have come first.
            Err(_) if loader.loaded_class(name).is_some() => _ = self.catch(KnownClass::LinkageError)?,
            Err(thrown) => return Err(thrown),
        }
        Ok(loader.loaded_class(name))
    }

    /// The class file and where it came from. A package of a named module is looked for only there.
    fn read_boot_class(
        &self,
        module: Option<Symbol>,
        name: Symbol,
    ) -> JResult<Option<(Cow<'static, [u8]>, String)>> {
        let class_path = &self.vm().boot_class_path;
        let path = [mutf8::to_string(&name).as_bytes(), b".class"].concat();
        let search = |paths: &SearchPath| {
            paths.find(&path).map(|found| (found.bytes.into(), found.source.display().to_string()))
        };
        let Some(module) = module else { return Ok(search(&class_path.appended)) };
        if let Some(patched) = class_path
            .patches
            .iter()
            .filter(|(patched, _)| module.is(patched))
            .find_map(|(_, paths)| search(paths))
        {
            return Ok(Some(patched));
        }
        let unreadable = |error: &JImageError| self.throw_new(names::INTERNAL_ERROR, error.to_string());
        let image = class_path.image(&self.vm().jdk).map_err(unreadable)?;
        let Some(resource) = image.find(&module, &path) else { return Ok(None) };
        // A boot image leaves its classes' bytes in the JDK's file. Other runs copy them, since touching one
        // page of a mapping makes sixteen resident.
        let mapping = self.vm().builds_image.then(|| self.vm().mapped_class_image()).flatten();
        let bytes = match mapping.zip(resource.plain_range()).and_then(|(mapping, range)| mapping.get(range))
        {
            Some(bytes) => bytes.into(),
            None => image.read(&resource).map_err(|error| unreadable(&error))?.into(),
        };
        Ok(Some((bytes, format!("jrt:/{module}"))))
    }

    /// Loads the classes without which no object can be made, and only then gives them mirrors.
    pub(crate) fn load_primordial_classes(&self) -> JResult<()> {
        for known in [KnownClass::Object, KnownClass::Cloneable, KnownClass::Serializable, KnownClass::Class]
        {
            self.known_class(known)?;
        }
        for class in self.vm().boot_loader().defined_classes() {
            if class.mirror_if_made().is_none() {
                self.create_mirror(class)?;
            }
        }
        self.create_primitive_classes()?;
        [KnownClass::String, KnownClass::Throwable]
            .into_iter()
            .try_for_each(|known| self.known_class(known).map(drop))
    }
}
