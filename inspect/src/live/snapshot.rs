//! The analysis of this VM's heap, which goes by way of a dump so that the program waits only for that.

use std::io::{self, BufWriter};

use rjvm_runtime::{Loader, Thread};
use tempfile::SpooledTempFile;

use super::dump::{Contents, write_heap};
use super::listings::metaspaces;
use super::objects::id_of;
use crate::analysis::{Analysis, Metaspaces, analyse};

/// A larger dump goes to a file without a name.
const LARGEST_IN_MEMORY: usize = 16 << 20;

pub struct Snapshot {
    dump: SpooledTempFile,
    metaspaces: Metaspaces,
}

impl Snapshot {
    pub fn take(thread: &Thread) -> io::Result<Snapshot> {
        let output = BufWriter::new(SpooledTempFile::new(LARGEST_IN_MEMORY));
        thread.stop_the_world(|world| {
            let id = |loader: &Loader| {
                thread.scope(|| loader.object(thread).map_or(0, |object| id_of(object.raw())))
            };
            let metaspaces = metaspaces(thread.vm()).into_iter().map(|(loader, bytes)| (id(loader), bytes));
            let dump = write_heap(thread.vm(), world, Contents::Names, output)?.into_inner()?;
            Ok(Snapshot { dump, metaspaces: metaspaces.collect() })
        })
    }

    pub fn analyse(&mut self, thread: &Thread) -> io::Result<Analysis> {
        let mut work = || analyse(&mut self.dump, &self.metaspaces, &|_| {});
        // The caller may have next to no stack left. If no thread can be had, that is the better risk.
        let elsewhere = |work: &mut (dyn FnMut() -> _ + Send)| {
            std::thread::scope(|scope| {
                std::thread::Builder::new().spawn_scoped(scope, work).ok()?.join().ok()
            })
        };
        let analysis = thread.in_native(|| elsewhere(&mut work).unwrap_or_else(work));
        analysis.map_err(|error| io::Error::other(format!("the heap's snapshot {error}")))
    }
}
