//! The check that `java` makes of a jar before it creates a VM.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;

use rjvm_options::OptionError;

const END_SIGNATURE: &[u8] = b"PK\x05\x06";
const END_RECORD_SIZE: u64 = 22;
const LONGEST_COMMENT: u64 = u16::MAX as u64;

/// Looks only for the archive's last record. The JDK reads the rest, and reports what is wrong there.
pub fn check(jar: &Path) -> Result<(), OptionError> {
    let refuse = |problem| OptionError::Launcher(format!("{problem} jarfile {}", jar.display()));
    let file = File::open(jar).map_err(|_| refuse("Unable to access"))?;
    if has_end_record(&file).unwrap_or(false) { Ok(()) } else { Err(refuse("Invalid or corrupt")) }
}

fn has_end_record(file: &File) -> io::Result<bool> {
    let size = file.metadata()?.len();
    // Few archives have a comment, so the short read nearly always settles it.
    for length in [END_RECORD_SIZE, END_RECORD_SIZE + LONGEST_COMMENT].map(|length| length.min(size)) {
        let mut tail = vec![0; length as usize];
        file.read_exact_at(&mut tail, size - length)?;
        if tail.windows(END_RECORD_SIZE as usize).any(|record| record.starts_with(END_SIGNATURE)) {
            return Ok(true);
        }
    }
    Ok(false)
}
