//! What a report says, which is also the shape of its JSON. It has names and sizes, never contents.
//!
//! Sizes are in bytes and times in seconds. In a sentence, the names of classes and fields are in backticks.

#![forbid(unsafe_code)]

mod heap_sections;
mod page;
mod run_findings;
mod run_sections;
mod text;

use std::io::{self, Write};
use std::path::Path;

use serde::Serialize;
pub use text::findings_text;

use crate::graph::Sizes;

#[derive(Serialize)]
pub struct Report {
    /// The program's main class or jar, or the dump's file name.
    pub subject: String,
    /// The moment that the heap is shown at, as a sentence.
    pub occasion: String,
    /// The most telling first.
    pub findings: Vec<Finding>,
    pub heap: Heap,
    /// None for a heap dump.
    pub run: Option<Run>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Topic {
    OutOfMemory,
    Heap,
    Loaders,
    DirectBuffers,
    Growth,
    Collections,
    Allocation,
}

#[derive(Clone, Serialize)]
pub struct Finding {
    pub topic: Topic,
    pub headline: String,
    /// The memory concerned, or zero.
    pub bytes: u64,
    /// Ways from a root to that memory, the shortest first.
    pub paths: Vec<Vec<Step>>,
    pub details: Vec<String>,
}

/// One reference on a path.
#[derive(Clone, Serialize)]
pub struct Step {
    /// Such as `static Cache.ENTRIES`, `.table` or `[3]`.
    pub reference: String,
    /// Of the object that it leads to.
    pub class: String,
    pub retained: u64,
    /// How many links of a chain are left out before this one.
    pub skipped: u64,
}

#[derive(Clone, Serialize)]
pub struct Heap {
    pub reachable: Amount,
    pub unreachable: Amount,
    /// Outside the heap, held by reachable buffers.
    pub direct_buffers: Amount,
    pub layout: Sizes,
    /// Those that retain the most, and those whose instances are the largest.
    pub classes: Vec<ClassUse>,
    pub dominators: Vec<Holder>,
    /// In the preorder of their tree.
    pub loaders: Vec<Loaders>,
    /// Those that retain the most, of `thread_count`.
    pub threads: Vec<ThreadUse>,
    pub thread_count: usize,
}

#[derive(Clone, Copy, Default, Serialize)]
pub struct Amount {
    pub objects: u64,
    pub bytes: u64,
}

#[derive(Clone, Serialize)]
pub struct ClassUse {
    pub name: String,
    #[serde(flatten)]
    pub own: Amount,
    pub retained: u64,
}

/// A node of the dominator tree: one object, or siblings of one class.
#[derive(Clone, Serialize)]
pub struct Holder {
    pub class: String,
    /// The last step of the shortest path to it, if it is one object.
    pub reference: Option<String>,
    pub objects: u64,
    pub retained: u64,
    pub children: Vec<Holder>,
}

/// One class loader, or many siblings of one class.
#[derive(Clone, Serialize)]
pub struct Loaders {
    pub name: Option<String>,
    /// None for the bootstrap loader.
    pub class: Option<String>,
    pub depth: usize,
    pub count: u64,
    pub closed: u64,
    pub classes: u64,
    /// Of the classes that they defined.
    pub instances: Amount,
    pub retained: u64,
    pub metaspace: Option<u64>,
}

#[derive(Clone, Serialize)]
pub struct ThreadUse {
    pub name: String,
    pub state: Option<&'static str>,
    /// By its frames and its `Thread` object.
    pub retained: u64,
    /// The newest, of `depth`.
    pub frames: Vec<FrameUse>,
    pub depth: usize,
}

#[derive(Clone, Serialize)]
pub struct FrameUse {
    pub frame: String,
    pub retained: u64,
}

/// What was recorded while the program ran.
#[derive(Serialize)]
pub struct Run {
    pub seconds: f64,
    pub max_heap: u64,
    pub allocated: u64,
    /// In order of time. A long run has fewer moments than collections.
    pub timeline: Vec<Moment>,
    pub causes: Vec<CauseTotal>,
    /// The first and the latest, of all that `causes` counts.
    pub collections: Vec<Collection>,
    /// The mean size of the survivors of a young collection, from age 1 on.
    pub survivor_ages: Vec<u64>,
    /// These add up to the resident size that the system reports.
    pub resident: Vec<Area>,
    /// The busiest, estimated from samples.
    pub allocation_sites: Vec<Site>,
}

#[derive(Clone, Copy, Default, Serialize)]
pub struct Moment {
    pub time: f64,
    pub eden: u64,
    pub survivors: u64,
    /// Without the large objects.
    pub old: u64,
    pub large: u64,
    pub metaspace: u64,
    /// The longest among the collections that end at this moment, or zero.
    pub pause: f64,
}

#[derive(Clone, Serialize)]
pub struct CauseTotal {
    pub kind: &'static str,
    pub cause: &'static str,
    pub count: u64,
    pub pauses: f64,
    pub longest_pause: f64,
    pub freed: u64,
}

#[derive(Clone, Serialize)]
pub struct Collection {
    pub id: u64,
    pub time: f64,
    pub kind: &'static str,
    pub cause: &'static str,
    pub pause: f64,
    pub freed: u64,
    pub promoted: u64,
    /// The heap's use afterwards.
    pub left: u64,
}

#[derive(Serialize)]
pub struct Area {
    pub name: &'static str,
    pub bytes: u64,
}

#[derive(Clone, Serialize)]
pub struct Site {
    pub class: String,
    /// From the newest down to the first that is not the JDK's.
    pub frames: Vec<String>,
    pub bytes: u64,
}

impl Finding {
    pub fn new(topic: Topic, bytes: u64, headline: String) -> Finding {
        Finding { topic, headline, bytes, paths: Vec::new(), details: Vec::new() }
    }
}

impl Amount {
    #[inline]
    pub fn add(&mut self, objects: u64, bytes: u64) {
        (self.objects, self.bytes) = (self.objects + objects, self.bytes + bytes);
    }
}

impl Moment {
    pub fn heap(&self) -> u64 {
        self.eden + self.survivors + self.old + self.large
    }
}

impl Report {
    pub fn json(&self) -> io::Result<String> {
        Ok(serde_json::to_string_pretty(self)?)
    }

    pub fn page(&self) -> String {
        page::page(self).into_string()
    }

    /// Writes JSON if the name ends in `.json`, and else the page.
    pub fn write(&self, path: &Path) -> io::Result<()> {
        let is_json = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json"));
        let text = if is_json { self.json()? } else { self.page() };
        writeln!(std::fs::File::create(path)?, "{text}")
    }
}
