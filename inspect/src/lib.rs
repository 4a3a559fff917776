//! Heap dumps, heap analysis, the memory report and diagnostic commands.

pub mod hprof;
mod live;

pub use live::install;
