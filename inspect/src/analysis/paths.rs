//! Shortest paths from the roots.

use std::collections::VecDeque;

use foldhash::HashMap;

use crate::graph::{Column, Graph, Kind, Node, ROOT};

const UNREACHED: Node = Node::MAX;
/// A path keeps this many links at each end.
const KEPT_LINKS: usize = 16;
const SAMPLES: usize = 256;
/// Samples are fewer where their paths run along very long lists.
const MOST_CLIMBING: u64 = 30_000_000;
/// More than the half of a doubly linked list that is reached from one end.
const MAJORITY: f64 = 0.55;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Link {
    pub node: Node,
    /// How many nodes are left out before it.
    pub skipped: u64,
}

pub struct Paths {
    /// By node: the one before it.
    parents: Column,
}

/// How many objects are reached.
pub struct Convergence {
    /// The last node on the paths of most of them, if their paths have any in common.
    pub holder: Option<Node>,
    /// Some of those that are reached that way.
    pub examples: Vec<Node>,
}

impl Paths {
    /// A path goes through as few classes as it can, since a detour by way of a class and its loader can
    /// reach nearly anything, and explains little.
    pub fn of(graph: &Graph) -> Paths {
        let mut parents = Column::filled(graph.node_count(), UNREACHED);
        parents[ROOT as usize] = ROOT;
        let (mut queue, mut detours) = (VecDeque::from([ROOT]), VecDeque::new());
        while !queue.is_empty() {
            graph.spread(&mut queue, &mut parents, |from, to, parent| {
                if *parent != UNREACHED {
                    return false;
                }
                *parent = from;
                let is_detour = from != ROOT && !graph.objects().contains(&to);
                detours.extend(is_detour.then_some(to));
                !is_detour
            });
            std::mem::swap(&mut queue, &mut detours);
        }
        Paths { parents }
    }

    /// Of a node that is reachable.
    pub fn parent(&self, node: Node) -> Node {
        self.parents[node as usize]
    }

    /// From a root to a reachable node, without the middle of any list.
    pub fn to(&self, graph: &Graph, target: Node) -> Vec<Link> {
        let class = |node| matches!(graph.kind(node), Kind::Object(_)).then(|| graph.class_index(node));
        let (mut path, mut below, mut node) = (VecDeque::<Link>::new(), ROOT, target);
        while node != ROOT {
            let above = self.parent(node);
            match path.front_mut() {
                Some(last)
                    if class(node).is_some()
                        && class(node) == class(above)
                        && class(node) == class(below) =>
                {
                    last.skipped += 1
                }
                _ => path.push_front(Link { node, skipped: 0 }),
            }
            if path.len() > 2 * KEPT_LINKS {
                path[KEPT_LINKS + 1].skipped += path[KEPT_LINKS].skipped + 1;
                path.remove(KEPT_LINKS);
            }
            (below, node) = (node, above);
        }
        path.into()
    }

    /// Follows the paths of a sample of reachable objects, chosen in proportion to their weights.
    pub fn converge(&self, graph: &Graph, members: impl Iterator<Item = (Node, u64)> + Clone) -> Convergence {
        let (mut paths, mut climbed) = (Vec::new(), 0);
        for member in sample(members) {
            let path = self.to(graph, member);
            climbed += path.iter().map(|link| link.skipped).sum::<u64>();
            paths.push(path);
            if climbed > MOST_CLIMBING && paths.len() >= 16 {
                break;
            }
        }
        let (enough, mut holder) = (paths.len() as f64 * MAJORITY, None);
        for depth in 0.. {
            let mut votes = HashMap::<Node, usize>::default();
            let node_of = |path: &Vec<Link>| path.get(depth).map(|link| link.node);
            paths.iter().filter_map(node_of).for_each(|node| *votes.entry(node).or_default() += 1);
            let Some((winner, _)) = votes.into_iter().find(|(_, count)| *count as f64 > enough) else {
                break;
            };
            paths.retain(|path| node_of(path) == Some(winner));
            holder = Some(winner);
        }
        let mut examples: Vec<_> =
            paths.iter().filter_map(|path| Some((path.len(), path.last()?.node))).collect();
        examples.sort_unstable();
        examples.dedup();
        Convergence { holder, examples: examples.into_iter().map(|(_, node)| node).collect() }
    }
}

/// Evenly spaced by weight, and then shuffled, so that any first few are a fair sample too.
pub fn sample(members: impl Iterator<Item = (Node, u64)> + Clone) -> Vec<Node> {
    let spacing = members.clone().map(|(_, weight)| weight.max(1) as f64).sum::<f64>() / SAMPLES as f64;
    let (mut chosen, mut passed) = (Vec::new(), 0.0);
    for (node, weight) in members {
        passed += weight.max(1) as f64;
        while chosen.len() < SAMPLES && (chosen.len() as f64 + 0.5) * spacing < passed {
            chosen.push(node);
        }
    }
    fastrand::Rng::with_seed(0).shuffle(&mut chosen);
    chosen
}
