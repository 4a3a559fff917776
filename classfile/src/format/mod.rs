//! The format checks that go beyond structure (JVMS 4.8).

mod version;

use crate::error::require;
use crate::{ClassFile, Constant, FormatError, mutf8};

impl ClassFile<'_> {
    /// Checks that JDK `jdk_feature` can run a class file of this version.
    pub fn check_version(&self, jdk_feature: u32, preview: bool) -> Result<(), FormatError> {
        version::check(self.major_version, self.minor_version, jdk_feature, preview)
    }

    /// Checks the encoding of strings.
    pub fn check_format(&self) -> Result<(), FormatError> {
        for (_, constant) in self.pool().iter() {
            if let Constant::Utf8(text) = constant {
                require!(
                    mutf8::is_valid(text, self.major_version <= 47),
                    "Illegal UTF8 string in constant pool"
                );
            }
        }
        Ok(())
    }
}
