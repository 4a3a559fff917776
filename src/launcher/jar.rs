//! The check that `java` makes of a jar before it creates a VM.

use std::fs::File;
use std::path::Path;

use rjvm_classpath::SearchPath;
use rjvm_options::OptionError;

/// Refuses what is no archive, or has no well-formed manifest. The JDK reads the rest.
pub fn check(jar: &Path) -> Result<(), OptionError> {
    let refuse = |problem| OptionError::Launcher(format!("{problem} jarfile {}", jar.display()));
    File::open(jar).map_err(|_| refuse("Unable to access"))?;
    let archive = SearchPath::new(vec![jar.to_owned()]);
    match archive.find(b"META-INF/MANIFEST.MF") {
        Some(manifest) if jar.is_file() && has_headers_only(&manifest.bytes) => Ok(()),
        _ => Err(refuse("Invalid or corrupt")),
    }
}

/// Whether each line of the main section is `Name: value` or continues one. A line without an end is ignored.
fn has_headers_only(manifest: &[u8]) -> bool {
    let lines = manifest.split_inclusive(|&byte| byte == b'\n').filter(|line| line.ends_with(b"\n"));
    lines.take_while(|line| !matches!(line[0], b'\r' | b'\n')).all(|line| {
        line[0] == b' '
            || line.iter().position(|&byte| byte == b':').is_some_and(|colon| line[colon + 1] == b' ')
    })
}
