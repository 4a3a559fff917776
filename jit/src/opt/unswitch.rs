//! Makes two loops of one with a branch that goes the same way in every pass, and takes the branch before them.
//!
//! The checks and loads on each side can then move out. A loop of the JDK that calls several of a program's
//! lambdas, as a stream's does, so becomes one loop for each.

use super::counted::is_invariant;
use super::edit::{Editor, Substitution, end_block};
use crate::ir::*;

/// On average, and for each run of the unit.
const FEWEST_PASSES: f32 = 12.0;
/// Of the passes, the share that must reach the branch.
const WORTH_SPLITTING: f32 = 0.3;
/// In nodes.
const LARGEST_LOOP: usize = 160;
const LARGEST_GRAPH: usize = 3000;

/// A small, hot, innermost loop that has branches, and one way out apart from its guards.
pub struct Candidate<'l> {
    loops: &'l Loops,
    pub index: usize,
    /// The block that branches out of the loop, and the one that it leads to.
    exiting: Block,
    exit: Block,
}

/// The hottest first.
pub fn candidates<'l>(graph: &Graph, loops: &'l Loops) -> Vec<Candidate<'l>> {
    let mut all: Vec<_> =
        (0..loops.all.len()).filter_map(|index| Candidate::of(graph, loops, index)).collect();
    let frequency = |candidate: &Candidate| graph[candidate.found().header].frequency;
    all.sort_by(|first, second| frequency(second).total_cmp(&frequency(first)));
    all
}

impl<'l> Candidate<'l> {
    fn of(graph: &Graph, loops: &'l Loops, index: usize) -> Option<Self> {
        let found = &loops.all[index];
        let is_hot = graph[found.header].frequency >= FEWEST_PASSES * graph[found.entry].frequency.max(1.0);
        (is_hot && found.is_innermost && found.blocks.len() > 2).then_some(())?;
        let is_small = found.nodes(graph).count() <= LARGEST_LOOP && graph.nodes.len() <= LARGEST_GRAPH;
        // A constant that depends on a gate cannot depend on a phi of two gates.
        (is_small && !found.nodes(graph).any(|node| matches!(graph[node].op, Op::Gate(_)))).then_some(())?;
        let edges =
            found.blocks.iter().flat_map(|&from| graph[from].successors.iter().map(move |&to| (from, to)));
        let mut exits = edges.filter(|&(_, to)| !loops.contains(index, to));
        let (exiting, exit) = exits.next().filter(|_| exits.next().is_none())?;
        graph.test(graph.terminator(exiting)).map(|_| Self { loops, index, exiting, exit })
    }

    fn found(&self) -> &'l Loop {
        &self.loops.all[self.index]
    }

    /// True if the loop had such a branch. The graph must then be cleaned and copied.
    pub fn unswitch(&self, graph: &mut Graph) -> bool {
        let found = self.found();
        let fixed_test = |&fork: &Block| {
            let is_frequent = graph[fork].frequency >= WORTH_SPLITTING * graph[found.header].frequency;
            let test = graph.test(graph.terminator(fork)).filter(|_| is_frequent && fork != self.exiting)?;
            let is_fixed = |value| is_invariant(graph, self.loops, self.index, value);
            (is_fixed(test.left) && is_fixed(test.right)).then_some((fork, test))
        };
        let Some((fork, test)) = found.blocks.iter().find_map(fixed_test) else { return false };
        let (twins, values) = self.duplicate(graph);
        let landings = self.join_exits(graph, twins[&self.exiting], &values);

        let frequencies = [0, 1].map(|side| graph[graph[fork].successors[side]].frequency.max(1e-30));
        let zero = Editor { graph, block: found.entry }.constant(Type::Int, 0);
        graph[found.entry].nodes.pop();
        graph[found.entry].successors.clear();
        // The old loop is for the side on which the test holds.
        let entries = [(0, Cond::EQ), (1, Cond::NE)].map(|(side, decided)| {
            let own = |block: Block| [block, twins[&block]][side];
            let share = frequencies[side] / frequencies.iter().sum::<f32>();
            for block in found.blocks.iter().copied().map(own).chain([landings[side]]) {
                graph[block].frequency *= share;
            }
            let branch = graph.terminator(own(fork));
            (graph[branch].op, graph[branch].args) =
                (Op::Branch(decided), Operands::from_slice(&[zero, zero]));
            let entry = graph.add_block(graph[found.entry].frequency * share);
            end_block(graph, entry, Op::Jump, &[], &[]);
            graph[entry].successors.push(own(found.header));
            graph[own(found.header)].predecessors[0] = entry;
            entry
        });
        end_block(graph, found.entry, Op::Branch(test.cond), &[test.left, test.right], &entries);
        true
    }

    /// The twin of each block and value of the loop. Edges into and out of it still name the old blocks.
    fn duplicate(&self, graph: &mut Graph) -> (foldhash::HashMap<Block, Block>, Substitution) {
        let found = self.found();
        let twins: foldhash::HashMap<_, _> =
            found.blocks.iter().map(|&block| (block, graph.add_block(0.0))).collect();
        let (mut editor, mut values) = (Editor { graph, block: found.entry }, Substitution::default());
        for block in &found.blocks {
            let mut data = editor.graph[*block].clone();
            for node in &mut data.nodes {
                *node = editor.duplicate(*node, &mut values);
                editor.graph[*node].block = twins[block];
            }
            for neighbour in data.predecessors.iter_mut().chain(&mut data.successors) {
                *neighbour = twins.get(neighbour).copied().unwrap_or(*neighbour);
            }
            editor.graph[twins[block]] = data;
        }
        for phi in editor.graph.phis(found.header).collect::<Vec<_>>() {
            let next = editor.substitute(editor.graph[phi].args[1], &mut values);
            editor.graph[values[&phi]].args[1] = next;
        }
        (twins, values)
    }

    /// Gives each value of the loop a phi at the exit, for those who use it later. Cleaning drops the others.
    /// The result is the block through which each loop is left.
    fn join_exits(&self, graph: &mut Graph, twin_exiting: Block, twins: &Substitution) -> [Block; 2] {
        graph[self.exit].predecessors.clear();
        let landings = [self.exiting, twin_exiting].map(|exiting| {
            let landing = graph.add_block(graph[self.exit].frequency);
            graph[exiting].successors.iter_mut().filter(|to| **to == self.exit).for_each(|to| *to = landing);
            graph[landing].predecessors.push(exiting);
            end_block(graph, landing, Op::Jump, &[], &[self.exit]);
            landing
        });
        let values: Vec<_> =
            self.found().nodes(graph).filter(|&value| graph[value].ty != Type::Void).collect();
        let add_phi = |&value: &Value| {
            graph.add(Op::Phi, graph[value].ty, self.exit, &[value, twins[&value]], Value::NONE)
        };
        let phis: Vec<_> = values.iter().map(add_phi).collect();
        let mut merged: Substitution = values.into_iter().zip(phis.iter().copied()).collect();
        let mut editor = Editor { graph, block: self.exit };
        for &block in self.loops.order.iter().filter(|&&block| !self.loops.contains(self.index, block)) {
            for node in editor.graph[block].nodes.clone() {
                editor.graph[node] = editor.substituted(node, &mut merged);
            }
        }
        graph[self.exit].nodes.splice(..0, phis);
        landings
    }
}
