//! What holds the memory in a heap dump, and why.

#![forbid(unsafe_code)]

mod dominators;
mod groups;
mod loaders;
mod naming;
mod paths;
mod suspects;
mod threads;

use std::cmp::Reverse;

use dominators::{Place, TOP, Tree};
use foldhash::HashMap;
use paths::Paths;

use crate::graph::{Details, Graph, Node};
use crate::hprof::{Id, Progress, Result, Source};
use crate::report::{Amount, ClassUse, Finding, Heap};

/// How many classes a report lists by each of the two sizes.
const LISTED_CLASSES: usize = 40;

/// The Metaspace of each loader, by its id in the dump. A dump does not have it.
pub type Metaspaces = HashMap<Id, u64>;

#[derive(Clone)]
pub struct Analysis {
    pub findings: Vec<Finding>,
    pub heap: Heap,
}

pub fn analyse(source: &mut dyn Source, metaspaces: &Metaspaces, progress: Progress) -> Result<Analysis> {
    let graph = &Graph::load(source, &|share| progress(0.55 * share))?;
    let tree = Tree::of(graph);
    progress(0.8);
    let paths = Paths::of(graph);
    progress(0.9);
    let (stacks, loaders) = (threads::largest_stacks(graph, &tree), loaders::reachable(graph, &tree));
    let wanted = threads::wanted(graph, &stacks).chain(loaders::wanted(graph, &loaders));
    let scene = Scene { details: Details::read(graph, source, wanted)?, graph, tree, paths };

    let mut heap = scene.totals();
    heap.dominators = scene.holders();
    heap.loaders = scene.loader_rows(&loaders, metaspaces);
    heap.threads = stacks.iter().map(|&stack| scene.thread_use(stack)).collect();
    let mut findings = scene.suspects();
    findings.extend(scene.direct_buffers());
    findings.extend(scene.lingering_loaders(&loaders, metaspaces));
    findings.sort_by_key(|finding| Reverse(finding.bytes));
    if findings.is_empty() {
        findings.push(scene.nothing_stands_out());
    }
    progress(1.0);
    Ok(Analysis { findings, heap })
}

/// A heap, with all that has been worked out about it.
struct Scene<'a> {
    graph: &'a Graph,
    tree: Tree,
    paths: Paths,
    details: Details<'a>,
}

/// The instances of one class in a part of the heap.
#[derive(Clone, Copy, Default)]
struct Tally {
    class: usize,
    own: Amount,
    /// What they retain together, counted once where one dominates another.
    retained: u64,
    /// Where the subtree of the last instance that was counted in `retained` ends.
    covered: Place,
}

impl Scene<'_> {
    fn total(&self) -> u64 {
        self.tree.retained(TOP)
    }

    /// The classes that have instances among these places, which are in order.
    fn tally(&self, places: impl Iterator<Item = Place>) -> Vec<Tally> {
        let mut tallies: Vec<_> =
            (0..self.graph.classes.len()).map(|class| Tally { class, ..Tally::default() }).collect();
        for place in places {
            let Some(class) = self.tree.class(place) else { continue };
            let tally = &mut tallies[class];
            tally.own.add(1, self.tree.bytes(place..place + 1));
            if place >= tally.covered {
                tally.retained += self.tree.retained(place);
                tally.covered = self.tree.subtree(place).end;
            }
        }
        tallies.retain(|tally| tally.own.objects > 0);
        tallies
    }

    fn reachable_buffers(&self) -> impl Iterator<Item = (Node, u64)> + Clone {
        self.graph.buffers.iter().copied().filter(|(buffer, _)| self.tree.place(*buffer).is_some())
    }

    fn totals(&self) -> Heap {
        let [mut reachable, mut unreachable, mut direct_buffers] = [Amount::default(); 3];
        let mut tallies = self.tally(self.tree.subtree(TOP));
        tallies.iter().for_each(|tally| reachable.add(tally.own.objects, tally.own.bytes));
        let garbage = self.graph.objects().filter(|&node| self.tree.place(node).is_none());
        garbage.for_each(|node| unreachable.add(1, self.graph.size(node)));
        self.reachable_buffers().for_each(|(_, bytes)| direct_buffers.add(1, bytes));

        tallies.sort_by_key(|tally| Reverse(tally.own.bytes));
        let large = tallies.get(LISTED_CLASSES).map_or(0, |tally| tally.own.bytes);
        tallies.sort_by_key(|tally| Reverse(tally.retained));
        let listed = tallies
            .iter()
            .enumerate()
            .filter(|(rank, tally)| *rank < LISTED_CLASSES || tally.own.bytes > large);
        let row = |(_, &Tally { class, own, retained, .. })| ClassUse {
            name: self.graph.classes[class].name.to_string(),
            own,
            retained,
        };
        Heap {
            reachable,
            unreachable,
            direct_buffers,
            layout: self.graph.sizes,
            classes: listed.map(row).collect(),
            dominators: Vec::new(),
            loaders: Vec::new(),
            threads: Vec::new(),
            thread_count: self.graph.stacks.len(),
        }
    }
}
