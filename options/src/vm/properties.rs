//! `-D`, and the options that reach the JDK as system properties.

use std::os::unix::ffi::OsStrExt;

use super::Parser;
use crate::error::{OptionError, Result};
use crate::words::{self, text};

/// The keys under `jdk.module.` that only the module options may set.
const RESERVED: [&str; 10] = [
    "addexports",
    "addmods",
    "addopens",
    "addreads",
    "enable.native.access",
    "illegal.native.access",
    "limitmods",
    "patch",
    "path",
    "upgrade.path",
];

impl Parser<'_> {
    pub fn define(&mut self, setting: &[u8]) -> Result {
        let (key, value) = words::split_once(setting, b'=').unwrap_or((setting, b""));
        let removed =
            |advice| OptionError::Unsupported(format!("{} is not supported.{advice}", self.current()));
        match key {
            b"java.ext.dirs" | b"java.endorsed.dirs" if matches!(value, b"" | b"\"\"") => {}
            b"java.ext.dirs" => return Err(removed("  Use -classpath instead.")),
            b"java.endorsed.dirs" => {
                return Err(removed(
                    " Endorsed standards and standalone APIs\n\
                     in modular form will be supported via the concept of upgradeable modules.",
                ));
            }
            _ if is_reserved(key) => {
                self.dropped_reserved_property = true;
                return Ok(());
            }
            _ => {}
        }
        self.options.set_property(words::os(key), words::os(value));
        Ok(())
    }

    /// Sets the first free one of `prefix.0`, `prefix.1` and so on.
    pub fn append_numbered(&mut self, prefix: &str, value: &[u8]) {
        let properties = &mut self.options.properties;
        let number =
            properties.iter().filter(|(key, _)| key.as_bytes().starts_with(prefix.as_bytes())).count();
        properties.push((format!("{prefix}.{number}").into(), words::os(value)));
    }

    pub fn patch_module(&mut self, patch: &[u8]) -> Result {
        let (module, paths) = words::split_once(patch, b'=')
            .ok_or_else(|| OptionError::Unsupported("Missing '=' in --patch-module specification".into()))?;
        // The JDK reports this for every other module.
        if module == b"java.base" && self.options.patch_modules.iter().any(|(name, _)| name == "java.base") {
            let message = "Cannot specify java.base more than once to --patch-module";
            return Err(OptionError::Initialization(message.into()));
        }
        self.options.patch_modules.push((text(module).into_owned(), words::paths(paths).collect()));
        self.append_numbered("jdk.module.patch", patch);
        Ok(())
    }

    pub fn unsafe_memory_access(&mut self, value: &[u8]) -> Result {
        if !matches!(value, b"allow" | b"warn" | b"debug" | b"deny") {
            let value = text(value);
            let message =
                format!("Value specified to --sun-misc-unsafe-memory-access not recognized: '{value}'");
            return Err(OptionError::Invalid(message));
        }
        self.options.set_property("sun.misc.unsafe.memory.access", words::os(value));
        Ok(())
    }

    /// Passes on the flags that the class library, not the VM, acts on.
    pub(super) fn publish_flags(&mut self) {
        if let Some(size) = self.options.flags.max_direct_memory_size {
            self.options.set_property("sun.nio.MaxDirectMemorySize", size.to_string());
        }
        if let Some(largest) = self.options.flags.auto_box_cache_max {
            self.options.set_property("java.lang.Integer.IntegerCache.high", largest.to_string());
        }
        if self.options.starts_management_agent() {
            self.append_numbered("jdk.module.addmods", b"jdk.management.agent");
        }
        if self.dropped_reserved_property {
            self.warn(
                "Ignoring system property options whose names match the '-Djdk.module.*'. \
                 names that are reserved for internal use.",
            );
        }
    }
}

fn is_reserved(key: &[u8]) -> bool {
    let Some(rest) = key.strip_prefix(b"jdk.module.") else { return false };
    RESERVED.iter().any(|name| matches!(rest.strip_prefix(name.as_bytes()), Some([] | [b'.', ..])))
}
