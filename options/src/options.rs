//! What the VM is told at its creation.

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

use crate::{Assertions, Flags, LogConfig};

/// Which classes are verified.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Verify {
    None,
    /// All but those of the bootstrap loader.
    #[default]
    Remote,
    All,
}

/// The tools that watch a run.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Inspection {
    /// Where to write the memory report.
    pub report: Option<PathBuf>,
    pub explain_oom: bool,
    /// Class or method patterns whose bytecodes are printed as they run.
    pub trace: Vec<String>,
    /// Whether delegations between loaders are printed.
    pub loaders: bool,
}

/// The VM's options; see [`Options::parse`].
#[derive(Clone, Debug)]
pub struct Options {
    pub java_home: Option<PathBuf>,
    /// System properties in the order first given, each with its last value. Module options are
    /// here under the `jdk.module.*` keys that the JDK reads.
    pub properties: Vec<(OsString, OsString)>,
    /// What `RuntimeMXBean.getInputArguments` shows.
    pub vm_arguments: Vec<OsString>,
    pub boot_append: Vec<PathBuf>,
    pub patch_modules: Vec<(String, Vec<PathBuf>)>,
    pub assertions: Assertions,
    pub enable_preview: bool,
    /// False with `--finalization=disabled`.
    pub finalization: bool,
    pub verify: Verify,
    pub interpret_only: bool,
    /// In bytes.
    pub thread_stack_size: usize,
    pub gc_stress: bool,
    pub jit_stress: bool,
    pub no_cache: bool,
    pub train: bool,
    pub inspection: Inspection,
    pub log: LogConfig,
    pub flags: Flags,
}

impl Default for Options {
    fn default() -> Options {
        let flags = Flags::default();
        Options {
            java_home: None,
            properties: Vec::new(),
            vm_arguments: Vec::new(),
            boot_append: Vec::new(),
            patch_modules: Vec::new(),
            assertions: Assertions::default(),
            enable_preview: false,
            finalization: true,
            verify: Verify::default(),
            interpret_only: false,
            thread_stack_size: flags.thread_stack_size as usize * 1024,
            gc_stress: false,
            jit_stress: false,
            no_cache: false,
            train: false,
            inspection: Inspection::default(),
            log: LogConfig::default(),
            flags,
        }
    }
}

impl Options {
    /// Whether a `com.sun.management` property asks for the JDK's JMX agent.
    pub fn starts_management_agent(&self) -> bool {
        self.properties.iter().any(|(key, _)| key.as_encoded_bytes().starts_with(b"com.sun.management"))
    }

    pub fn property(&self, key: &str) -> Option<&OsStr> {
        self.properties.iter().find(|(known, _)| known == key).map(|(_, value)| value.as_os_str())
    }

    /// The main class, or the jar without its folder.
    pub fn program_name(&self) -> &[u8] {
        let command = self.property("sun.java.command").unwrap_or_default().as_encoded_bytes();
        let path = command.split(|&byte| byte == b' ').next().unwrap_or_default();
        path.rsplit(|&byte| byte == b'/').next().unwrap_or_default()
    }

    pub fn set_property(&mut self, key: impl Into<OsString>, value: impl Into<OsString>) {
        let (key, value) = (key.into(), value.into());
        match self.properties.iter_mut().find(|(known, _)| *known == key) {
            Some((_, old)) => *old = value,
            None => self.properties.push((key, value)),
        }
    }
}
