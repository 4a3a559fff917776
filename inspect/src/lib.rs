//! Heap dumps, heap analysis, the memory report and diagnostic commands.
//!
//! There is one way from a heap to a report: `hprof` reads a dump, `graph` makes a graph of it, `analysis`
//! finds what holds the memory, and `report` puts that in text, a page or JSON. `live` feeds it with dumps
//! of this VM and adds what only a running VM knows; `attach` lets other processes ask for that.

#![deny(unsafe_code)]

mod analysis;
mod attach;
mod graph;
pub mod hprof;
mod live;
pub mod report;
mod wording;

pub use attach::send_command;
use hprof::{Progress, Source};
pub use live::install;
pub use live::layout::layout;
use report::Report;

/// The report on a heap dump of any VM, gzipped or not. `progress` is told what share of the work is done.
pub fn inspect(dump: &mut dyn Source, name: &str, progress: Progress) -> hprof::Result<Report> {
    let analysis::Analysis { findings, heap } = analysis::analyse(dump, &Default::default(), progress)?;
    let (bytes, objects) =
        (wording::size(heap.reachable.bytes), wording::counted(heap.reachable.objects, "object"));
    let occasion = format!("A heap dump in which {bytes} are reachable, in {objects}.");
    Ok(Report { subject: wording::printable(name), occasion, findings, heap, run: None })
}
