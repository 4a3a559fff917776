//! Classes of the boot image whose initialisers read properties that a program may set before it uses them.
//!
//! Such a class keeps its statics, but is not marked as initialised, and the first call of each of its
//! methods checks that. Its initialiser then runs again only if one of those properties has changed.

use std::sync::atomic::Ordering::Relaxed;

use crate::metadata::ClassState;
use crate::{Class, JResult, KnownClass, Symbol, Thread, args};

/// Only their own methods read their statics.
const READERS: [(&str, &[&str]); 12] = [
    ("java/lang/ThreadLocal", &["jdk.traceVirtualThreadLocals"]),
    ("java/util/ResourceBundle", &["resource.bundle.debug"]),
    ("java/util/jar/JarFile", &["jdk.util.jar.version", "jdk.util.jar.enableMultiRelease"]),
    ("java/util/zip/ZipFile", &["jdk.util.zip.disableZip64ExtraFieldValidation"]),
    ("jdk/internal/vm/ThreadContainers", &["jdk.trackAllThreads"]),
    ("sun/net/www/protocol/file/FileURLConnection", &["jdk.net.file.ftpfallback"]),
    ("sun/nio/ch/Util", &["jdk.nio.maxCachedBufferSize"]),
    ("sun/security/util/Debug", &["java.security.debug", "java.security.auth.debug"]),
    ("sun/security/util/SignatureFileVerifier", &["jdk.jar.maxSignatureFileSize"]),
    ("sun/util/calendar/ZoneInfoFile", &["sun.timezone.ids.oldmapping"]),
    ("sun/util/locale/provider/LocaleProviderAdapter", &["java.locale.providers"]),
    ("sun/util/locale/provider/LocaleResources", &["locale.resources.debug"]),
];

impl Class {
    /// Whether a method's first call must have the class initialised, since its caller has not.
    pub fn is_provisional(&self) -> bool {
        self.provenance.is_provisional.load(Relaxed)
    }
}

impl Thread {
    /// No Java code runs again before the image is saved.
    pub(super) fn make_readers_provisional(&self) {
        let loaded = |name| self.vm().boot_loader().loaded_class(Symbol::existing(name)?);
        for class in
            READERS.iter().filter_map(|(name, _)| loaded(name)).filter(|class| class.is_initialized())
        {
            class.set_state(ClassState::Linked);
            class.provenance.is_provisional.store(true, Relaxed);
            class.methods.iter().for_each(|method| method.execution.reset_entry());
        }
    }

    /// Whether the statics that a class has from the image can stand in for running its initialiser. If they
    /// cannot, they are cleared.
    pub(crate) fn keeps_provisional_statics(&self, class: &'static Class) -> JResult<bool> {
        let row = READERS.iter().find(|(name, _)| class.is_provisional() && class.name.is(name));
        let Some((_, properties)) = row else { return Ok(false) };
        for name in *properties {
            // The image was built with the same `-D` options for all that it read.
            let given = self.vm().options.property(name).map(|value| value.to_string_lossy());
            if self.system_property(name)?.as_deref() != given.as_deref() {
                self.clear_statics(class);
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// It asks no security manager.
    fn system_property(&self, name: &str) -> JResult<Option<String>> {
        let system = self.known_class(KnownClass::System)?;
        let field = system.field_named("props").expect("every supported JDK has it");
        let properties = self.non_null(self.get_field(system.mirror(), field).object())?;
        let (name, descriptor) = (self.new_string(name)?, "(Ljava/lang/String;)Ljava/lang/String;");
        let value = self.call_virtual(properties, "getProperty", descriptor, args![name])?;
        Ok(value.object().map(|value| value.to_text()))
    }
}
