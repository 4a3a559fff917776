//! Heap dumps that the user asks for, with HotSpot's file names and messages.

use std::fs::{File, OpenOptions};
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::time::Instant;

use flate2::Compression;
use flate2::write::GzEncoder;
use rjvm_gc::Cause;
use rjvm_natives::tools::system_message;
use rjvm_runtime::Thread;

use super::dump::{Contents, write_heap};

pub struct DumpRequest<'a> {
    pub path: &'a Path,
    /// Whether to collect first.
    pub live_only: bool,
    pub gzip_level: Option<u32>,
    pub overwrite: bool,
}

impl<'a> DumpRequest<'a> {
    pub fn new(path: &'a Path, live_only: bool) -> Self {
        Self { path, live_only, gzip_level: None, overwrite: false }
    }

    /// Returns the size of the file.
    pub fn write(&self, thread: &Thread) -> io::Result<u64> {
        let file = self.create()?;
        if self.live_only {
            thread.collect_garbage(Cause::HeapDump);
        }
        let dump = |output: &mut dyn Write| {
            thread
                .stop_the_world(|world| {
                    write_heap(thread.vm(), world, Contents::All, BufWriter::new(output))
                })?
                .flush()
        };
        match self.gzip_level {
            Some(level) => {
                let mut encoder = GzEncoder::new(&file, Compression::new(level));
                dump(&mut encoder).and_then(|()| encoder.try_finish())?
            }
            None => dump(&mut &file)?,
        }
        Ok(file.metadata()?.len())
    }

    /// A dump holds every secret of the program, so the file is always a new one that only its owner reads.
    fn create(&self) -> io::Result<File> {
        if self.overwrite && self.path.is_file() {
            std::fs::remove_file(self.path)?;
        }
        OpenOptions::new().write(true).create_new(true).mode(0o600).open(self.path)
    }

    /// Writes the file, and says line by line how that goes.
    pub fn write_aloud(&self, thread: &Thread, mut say: impl FnMut(&str)) {
        let (start, path) = (Instant::now(), self.path.display());
        say(&format!("Dumping heap to {path} ..."));
        say(&match self.write(thread) {
            Ok(bytes) => {
                format!("Heap dump file created [{bytes} bytes in {:.3} secs]", start.elapsed().as_secs_f64())
            }
            Err(error) => format!("Unable to create {path}: {}", system_message(&error)),
        });
    }
}

/// What `-XX:+HeapDumpOnOutOfMemoryError` does.
pub fn dump_if_wanted(thread: &Thread, message: &str) {
    let vm = thread.vm();
    let flags = vm.current_flags().clone();
    if flags.heap_dump_on_out_of_memory_error {
        let (given, pid) = (flags.heap_dump_path.unwrap_or_default(), std::process::id().to_string());
        let mut path = given.to_str().map_or(given.clone(), |text| PathBuf::from(text.replace("%p", &pid)));
        if path.as_os_str().is_empty() || path.is_dir() {
            path.push(format!("java_pid{pid}.hprof"));
        }
        vm.announce(&format!("java.lang.OutOfMemoryError: {message}"));
        DumpRequest::new(&path, false).write_aloud(thread, |line| vm.announce(line));
    }
}
