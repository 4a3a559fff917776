//! Who alone keeps whom alive: the dominator tree, by the Semi-NCA algorithm of Georgiadis and Tarjan.
//!
//! Vertices are numbered in depth-first order while it is computed, and each array is reused as soon as
//! its contents are spent, since together they are most of what an analysis takes.

use std::ops::Range;

use crate::graph::{BATCH, Column, Graph, Node, ROOT, edge, warm};

const NONE: u32 = u32::MAX;
const WORD: u64 = 8;

/// A node's number in the tree's preorder, in which everything that it dominates follows it directly.
pub type Place = u32;

/// From one vertex to another.
type Edge = (u32, u32);

/// The place of the graph's root.
pub const TOP: Place = 0;

pub struct Tree {
    /// By node; `NONE` for one that is unreachable.
    places: Column,
    /// By place.
    nodes: Column,
    /// By place: the index of its class, or `NONE`. The graph has it too, but in another order.
    classes: Column,
    /// By place: where its subtree ends.
    ends: Column,
    /// By place: the words of it and all earlier places, modulo 2^32.
    sums: Column,
    /// The places at which `sums` has wrapped.
    wraps: Vec<Place>,
}

impl Tree {
    pub fn of(graph: &Graph) -> Tree {
        let (mut places, dominators) = immediate_dominators(graph.node_count(), |node| graph.slots(node));
        let (vertex_places, vertex_ends) = preorder(dominators);
        let mut ends = Column::zeros(vertex_ends.len());
        vertex_places.iter().zip(&*vertex_ends).for_each(|(&place, &end)| ends[place as usize] = end);
        places
            .iter_mut()
            .filter(|vertex| **vertex != NONE)
            .for_each(|place| *place = vertex_places[*place as usize]);
        let (mut nodes, mut sums, mut classes) = (vertex_ends, vertex_places, Column::zeros(ends.len()));
        for (node, place) in (0..).zip(places.iter()).filter(|(_, place)| **place != NONE) {
            nodes[*place as usize] = node;
            sums[*place as usize] = (graph.size(node) / WORD) as u32;
            classes[*place as usize] = graph.class_index(node).map_or(NONE, |class| class as u32);
        }
        let (mut wraps, mut sum) = (Vec::new(), 0u32);
        for (place, words) in (0..).zip(sums.iter_mut()) {
            wraps.extend(sum.checked_add(*words).is_none().then_some(place));
            sum = sum.wrapping_add(*words);
            *words = sum;
        }
        Tree { places, nodes, classes, ends, sums, wraps }
    }

    /// As [`Graph::class_index`].
    #[inline]
    pub fn class(&self, place: Place) -> Option<usize> {
        Some(self.classes[place as usize]).filter(|&class| class != NONE).map(|class| class as usize)
    }

    pub fn place(&self, node: Node) -> Option<Place> {
        Some(self.places[node as usize]).filter(|&place| place != NONE)
    }

    #[inline]
    pub fn node(&self, place: Place) -> Node {
        self.nodes[place as usize]
    }

    /// The place itself, and all that it dominates.
    #[inline]
    pub fn subtree(&self, place: Place) -> Range<Place> {
        place..self.ends[place as usize]
    }

    /// The bytes that would be freed with it.
    #[inline]
    pub fn retained(&self, place: Place) -> u64 {
        self.bytes(self.subtree(place))
    }

    /// Zero for what is unreachable.
    pub fn retained_by(&self, node: Node) -> u64 {
        self.place(node).map_or(0, |place| self.retained(place))
    }

    #[inline]
    pub fn bytes(&self, places: Range<Place>) -> u64 {
        let words_before = |place: Place| {
            let wraps = self.wraps.partition_point(|&wrap| wrap < place) as u64;
            place.checked_sub(1).map_or(0, |last| wraps << u32::BITS | u64::from(self.sums[last as usize]))
        };
        (words_before(places.end) - words_before(places.start)) * WORD
    }
}

/// Each node's vertex, and each vertex's immediate dominator.
fn immediate_dominators<'a>(nodes: usize, slots: impl Fn(Node) -> &'a [Node]) -> (Column, Column) {
    let (vertices, mut parents) = depth_first(nodes, &slots);
    let (starts, predecessors) = other_predecessors(&vertices, &parents, &slots);
    let (semidominators, spare) = semidominators(&parents, starts, predecessors);
    nearest_common_ancestors(&mut parents, &semidominators, spare);
    (vertices, parents)
}

/// Each node's vertex, and each vertex's parent.
fn depth_first<'a>(nodes: usize, slots: &impl Fn(Node) -> &'a [Node]) -> (Column, Column) {
    let (mut vertices, mut parents) = (Column::filled(nodes, NONE), Column::with_room(nodes));
    vertices[ROOT as usize] = 0;
    parents.push(0);
    let mut stack = vec![(ROOT, 0u32)];
    while let Some((node, done)) = stack.pop() {
        let rest = &slots(node)[done as usize..];
        let Some(found) = rest.iter().position(|&slot| vertices[edge(slot) as usize] == NONE) else {
            continue;
        };
        vertices[rest[found] as usize] = parents.len() as u32;
        parents.push(vertices[node as usize]);
        if found + 1 < rest.len() {
            stack.push((node, done + found as u32 + 1));
        }
        stack.push((rest[found], 0));
    }
    (vertices, parents)
}

/// The predecessors of each vertex apart from its parent, as one array and where each vertex's start.
fn other_predecessors<'a>(
    vertices: &[u32],
    parents: &[u32],
    slots: &impl Fn(Node) -> &'a [Node],
) -> (Column, Column) {
    let for_each_batch = |visit: &mut dyn FnMut(&[Edge])| {
        let sources = (0..).zip(vertices).filter(|(_, from)| **from != NONE);
        let mut edges = Vec::new();
        let mut flush = |edges: &mut Vec<Edge>| {
            edges.iter_mut().for_each(|(_, to)| *to = vertices[edge(*to) as usize]);
            warm(edges.iter().map(|&(_, to)| parents[to as usize]));
            // Nothing is higher than the root, so its children need no other edge.
            edges.retain(|&(from, to)| parents[to as usize] != from && parents[to as usize] != 0);
            visit(edges);
            edges.clear();
        };
        for (node, &from) in sources {
            for slots in slots(node).chunks(BATCH) {
                edges.extend(slots.iter().map(|&slot| (from, slot)));
                if edges.len() >= BATCH {
                    flush(&mut edges);
                }
            }
        }
        flush(&mut edges);
    };
    let mut starts = Column::zeros(parents.len());
    for_each_batch(&mut |edges| edges.iter().for_each(|&(_, to)| starts[to as usize] += 1));
    (1..starts.len()).for_each(|vertex| starts[vertex] += starts[vertex - 1]);
    let mut predecessors = Column::zeros(starts[starts.len() - 1] as usize);
    for_each_batch(&mut |edges| {
        warm(edges.iter().map(|&(_, to)| starts[to as usize]));
        for &(from, to) in edges {
            starts[to as usize] -= 1;
            predecessors[starts[to as usize] as usize] = from;
        }
    });
    (starts, predecessors)
}

/// Also returns two arrays as long as `parents`, for reuse.
fn semidominators(parents: &[u32], starts: Column, predecessors: Column) -> (Column, [Column; 2]) {
    // For a finished vertex, `least` is the least semidominator on the way up to its `ancestors` entry.
    let (mut ancestors, mut least) = (Column::zeros(parents.len()), Column::zeros(parents.len()));
    ancestors.copy_from_slice(parents);
    let (mut semis, mut path, mut end) = (starts, Vec::new(), predecessors.len());
    for vertex in (1..parents.len()).rev() {
        let mut semi = parents[vertex];
        let start = semis[vertex] as usize;
        for &from in &predecessors[start..std::mem::replace(&mut end, start)] {
            let mut top = from as usize;
            if top <= vertex {
                semi = semi.min(from);
                continue;
            }
            while ancestors[top] as usize > vertex {
                path.push(top as u32);
                top = ancestors[top] as usize;
            }
            while let Some(below) = path.pop().map(|below| below as usize) {
                (ancestors[below], least[below]) = (ancestors[top], least[below].min(least[top]));
                top = below;
            }
            semi = semi.min(least[top]);
        }
        (semis[vertex], least[vertex]) = (semi, semi);
    }
    (semis, [ancestors, least])
}

/// Replaces each parent by the nearest of its dominators that is not below the semidominator. Skew-binary
/// jumps keep that from taking quadratic time where a long list's items are also held from elsewhere.
fn nearest_common_ancestors(parents: &mut [u32], semis: &[u32], [mut jumps, mut depths]: [Column; 2]) {
    (jumps[0], depths[0]) = (0, 0);
    for vertex in 1..parents.len() {
        let (mut above, semi) = (parents[vertex], semis[vertex]);
        while above > semi {
            let jump = jumps[above as usize];
            above = if jump >= semi { jump } else { parents[above as usize] };
        }
        let [once, twice] = [jumps[above as usize], jumps[jumps[above as usize] as usize]];
        let depth = |vertex: u32| depths[vertex as usize];
        jumps[vertex] = if depth(above) - depth(once) == depth(once) - depth(twice) { twice } else { above };
        (parents[vertex], depths[vertex]) = (above, depth(above) + 1);
    }
}

/// Each vertex's place, and where its subtree ends.
fn preorder(dominators: Column) -> (Column, Column) {
    let mut sizes = Column::filled(dominators.len(), 1);
    (1..sizes.len()).rev().for_each(|vertex| sizes[dominators[vertex] as usize] += sizes[vertex]);
    // Once a vertex is placed, its entry says where its next child goes.
    let (mut places, mut next) = (dominators, sizes);
    next[0] = 1;
    for vertex in 1..places.len() {
        let (dominator, size) = (places[vertex] as usize, next[vertex]);
        places[vertex] = next[dominator];
        next[dominator] += size;
        next[vertex] = places[vertex] + 1;
    }
    (places, next)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reachable_without(edges: &[Vec<Node>], removed: usize) -> Vec<bool> {
        let (mut seen, mut pending) = (vec![false; edges.len()], vec![0]);
        while let Some(node) = pending.pop() {
            if node != removed && !std::mem::replace(&mut seen[node], true) {
                pending.extend(edges[node].iter().map(|&target| target as usize));
            }
        }
        seen
    }

    #[test]
    fn a_subtree_is_what_becomes_unreachable_without_its_top() {
        for seed in 0..500 {
            let mut random = fastrand::Rng::with_seed(seed);
            let (count, reach) = (random.u32(1..60), random.u32(2..60));
            let mut targets = |node: u32| {
                (0..random.u32(1..4))
                    .map(|_| (node + random.u32(..reach)).saturating_sub(reach / 3) % count)
                    .collect()
            };
            let edges: Vec<Vec<Node>> = (0..count).map(&mut targets).collect();
            let (vertices, dominators) = immediate_dominators(edges.len(), |node| &edges[node as usize]);
            let (places, ends) = preorder(dominators);
            let reachable = || vertices.iter().enumerate().filter(|(_, vertex)| **vertex != NONE);
            for (top, &vertex) in reachable() {
                let (left, subtree) =
                    (reachable_without(&edges, top), places[vertex as usize]..ends[vertex as usize]);
                for (node, &other) in reachable() {
                    assert_eq!(subtree.contains(&places[other as usize]), !left[node], "seed {seed}");
                }
            }
        }
    }

    #[test]
    fn a_long_list_whose_items_are_shared_takes_no_quadratic_time() {
        const LENGTH: u32 = 500_000;
        let (array, item) = (2 * LENGTH + 1, |link| LENGTH + link);
        let mut edges = vec![vec![1, array]];
        edges.extend((1..=LENGTH).map(|link| vec![item(link), (link + 1) % (LENGTH + 1)]));
        edges.extend((0..LENGTH).map(|_| Vec::new()).chain([(1..=LENGTH).map(item).collect()]));
        let (vertices, dominators) = immediate_dominators(edges.len(), |node| &edges[node as usize]);
        let dominator = |node: Node| dominators[vertices[node as usize] as usize];
        assert_eq!((dominator(LENGTH), dominator(item(LENGTH))), (vertices[LENGTH as usize - 1], 0));
    }
}
