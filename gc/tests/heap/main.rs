//! The heap, driven through its public interface with no JDK.

mod cycles;
mod graph;
mod image;
mod references;
mod sizing;
mod world;
