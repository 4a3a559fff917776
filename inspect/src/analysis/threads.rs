//! Threads, and what their frames hold.

use std::cmp::Reverse;

use foldhash::HashMap;

use super::Scene;
use super::dominators::Tree;
use crate::graph::{Graph, Node, edge};
use crate::report::{FrameUse, ThreadUse};

const MOST_THREADS: usize = 200;
const MOST_FRAMES: usize = 64;

fn retained(graph: &Graph, tree: &Tree, stack: usize) -> u64 {
    let thread = Some(graph.stacks[stack].thread).filter(|thread| graph.objects().contains(thread));
    tree.retained_by(graph.node_of_stack(stack)) + thread.map_or(0, |thread| tree.retained_by(thread))
}

/// Indices of the graph's stacks, the largest first.
pub fn largest_stacks(graph: &Graph, tree: &Tree) -> Vec<usize> {
    let mut stacks: Vec<_> = (0..graph.stacks.len()).collect();
    stacks.sort_by_cached_key(|&stack| Reverse(retained(graph, tree, stack)));
    stacks.truncate(MOST_THREADS);
    stacks
}

/// The objects whose values give the names and states of these threads.
pub fn wanted(graph: &Graph, stacks: &[usize]) -> impl Iterator<Item = Node> {
    let threads = stacks.iter().map(|&stack| graph.stacks[stack].thread);
    threads
        .flat_map(|thread| [Some(thread), graph.field(thread, "name"), graph.field(thread, "holder")])
        .flatten()
}

/// The `Thread.State` that JVMTI's state bits stand for.
fn state(bits: u64) -> Option<&'static str> {
    let states = [
        (0x400, "BLOCKED"),
        (0x20, "TIMED_WAITING"),
        (0x10, "WAITING"),
        (0x4, "RUNNABLE"),
        (0x2, "TERMINATED"),
    ];
    states.into_iter().find(|(bit, _)| bits & bit != 0).map(|(_, name)| name)
}

impl Scene<'_> {
    pub(super) fn thread_use(&self, index: usize) -> ThreadUse {
        let (graph, stack, node) = (self.graph, &self.graph.stacks[index], self.graph.node_of_stack(index));
        // What several frames hold is counted for the oldest.
        let mut holders = HashMap::<Node, usize>::default();
        for (local, &depth) in graph.slots(node).iter().copied().map(edge).zip(&stack.depths) {
            let is_own =
                |place| self.tree.place(node).is_some_and(|top| self.tree.subtree(top).contains(&place));
            if self.tree.place(local).is_some_and(is_own) && (depth as usize) < stack.frames.len() {
                holders
                    .entry(local)
                    .and_modify(|oldest| *oldest = (depth as usize).max(*oldest))
                    .or_insert(depth as usize);
            }
        }
        let shown = stack.frames.iter().take(MOST_FRAMES);
        let mut frames: Vec<_> =
            shown.map(|frame| FrameUse { frame: frame.to_string(), retained: 0 }).collect();
        for (local, depth) in holders.into_iter().filter(|(_, depth)| *depth < MOST_FRAMES) {
            frames[depth].retained += self.tree.retained_by(local);
        }
        let with_status = graph.field(stack.thread, "holder").unwrap_or(stack.thread);
        ThreadUse {
            name: self.name_field(stack.thread).unwrap_or_default(),
            state: self.details.primitive(with_status, "threadStatus").and_then(state),
            retained: retained(graph, &self.tree, index),
            frames,
            depth: stack.frames.len(),
        }
    }
}
