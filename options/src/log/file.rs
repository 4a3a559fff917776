//! A log file that rotates through numbered older files.

use std::fs::{self, File};
use std::io::{self, Write};

use super::config::OutputConfig;
use super::system;

#[derive(Debug)]
pub struct RotatingFile {
    path: String,
    file: File,
    written: u64,
    /// The size at which the file is put aside, if it ever is.
    limit: Option<u64>,
    count: u64,
    next: u64,
}

impl RotatingFile {
    /// Opens `name`, with `%p`, `%t` and `%hn` filled in. An earlier run's log is put aside first.
    pub fn open(name: &str, config: &OutputConfig) -> io::Result<RotatingFile> {
        let mut path = name.replace("%p", &std::process::id().to_string());
        if path.contains('%') {
            path = path
                .replace("%t", &system::Calendar::local().stamp('_', '-'))
                .replace("%hn", &system::host_name());
        }
        let existing = fs::metadata(&path).ok();
        // A pipe or a device is never renamed.
        let count = if existing.as_ref().is_none_or(fs::Metadata::is_file) { config.file_count } else { 0 };
        let mut next = 0;
        if existing.is_some() && count > 0 {
            // An unused number has no time, and so counts as the oldest.
            let modified =
                |&number: &u64| fs::metadata(archive(&path, number, count)).and_then(|m| m.modified()).ok();
            let oldest = (0..count).min_by_key(modified).unwrap_or(0);
            fs::rename(&path, archive(&path, oldest, count))?;
            next = (oldest + 1) % count;
        }
        let limit = (count > 0 && config.file_size > 0).then_some(config.file_size);
        Ok(RotatingFile { file: File::create(&path)?, path, written: 0, limit, count, next })
    }

    pub fn write(&mut self, lines: &[u8]) -> io::Result<()> {
        self.file.write_all(lines)?;
        self.written += lines.len() as u64;
        if self.limit.is_some_and(|limit| self.written >= limit) {
            fs::rename(&self.path, archive(&self.path, self.next, self.count))?;
            (self.file, self.written, self.next) =
                (File::create(&self.path)?, 0, (self.next + 1) % self.count);
        }
        Ok(())
    }
}

fn archive(path: &str, number: u64, count: u64) -> String {
    format!("{path}.{number:0digits$}", digits = (count - 1).to_string().len())
}
