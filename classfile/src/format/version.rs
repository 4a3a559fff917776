//! Which class-file versions a JDK accepts.

use super::since;
use crate::FormatError;

const OLDEST: u16 = 45;
const PREVIEW_MINOR: u16 = u16::MAX;

pub(super) fn check(major: u16, minor: u16, jdk_feature: u32, preview: bool) -> Result<(), FormatError> {
    let newest = jdk_feature + 44;
    let version = format_args!("(class file version {major}.{minor})");
    let error = if major < OLDEST {
        FormatError::around("", format_args!(" {version} was compiled with an invalid major version"))
    } else if u32::from(major) > newest {
        let tail = format_args!(
            " has been compiled by a more recent version of the Java Runtime {version}, this version of the \
             Java Runtime only recognizes class file versions up to {newest}.0"
        );
        FormatError::around("", tail)
    } else if major < since::JAVA_12 || minor == 0 {
        return Ok(());
    } else if minor != PREVIEW_MINOR {
        FormatError::around(
            "",
            format_args!(" {version} was compiled with an invalid non-zero minor version"),
        )
    } else if u32::from(major) != newest {
        let tail = format_args!(
            " {version} was compiled with preview features that are unsupported. This version of the Java \
             Runtime only recognizes preview features for class file version {newest}.{PREVIEW_MINOR}"
        );
        FormatError::around("", tail)
    } else if !preview {
        let tail = format_args!(" {version}. Try running with '--enable-preview'");
        FormatError::around("Preview features are not enabled for ", tail)
    } else {
        return Ok(());
    };
    Err(error.thrown_as("java/lang/UnsupportedClassVersionError"))
}
