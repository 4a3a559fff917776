//! Jumps and joins. Where paths meet, they must agree on where each value is.

use cranelift_codegen::cursor::Cursor;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self as clif, BlockArg, InstBuilder, types};
use foldhash::HashSet;

use super::values::Held;
use super::{Lowering, machine_type};
use crate::ir::*;

/// A switch has a table where at least one key in so many has a case.
const SPARSEST_TABLE: i64 = 6;
/// The processor predicts a few tests better than one jump through a table.
const FEWEST_IN_TABLE: usize = 10;
const FEWEST_TO_HALVE: usize = 4;
/// A loop with so many stores its variables once in each pass, and not in the exit of each guard.
const MANY_GUARDS: usize = 24;
const MOST_LOOP_CONSTANTS: usize = 5;

/// A Cranelift block that has not ended, on its way to a join.
pub(super) struct Edge {
    block: clif::Block,
    /// For each value that is live at the join.
    held: Vec<Held>,
    /// For each phi.
    inputs: Vec<clif::Value>,
    frequency: f32,
}

pub(super) struct LoopTraits {
    pub calls_often: bool,
    guards: usize,
    has_calls: bool,
    has_safepoints: bool,
    /// The values that its nodes use, other than on rare paths.
    uses: HashSet<Value>,
}

impl LoopTraits {
    pub fn of(graph: &Graph, found: &Loop) -> Self {
        let (mut calls, mut has_calls, mut has_safepoints, mut uses) =
            (0.0, false, false, HashSet::default());
        let passes = graph[found.header].frequency;
        for block in found.blocks.iter().map(|&block| &graph[block]) {
            for &value in &block.nodes {
                let (node, is_safepoint) = (&graph[value], graph.is_safepoint(value));
                has_safepoints |= is_safepoint;
                has_calls |= is_safepoint && node.op != Op::Poll;
                calls += if matches!(node.op, Op::Call(_)) { block.frequency } else { 0.0 };
                if node.op != Op::Phi && block.frequency >= 0.1 * passes {
                    uses.extend(&node.args);
                }
            }
        }
        let guards = found.nodes(graph).filter(|&node| matches!(graph[node].op, Op::Guard(..))).count();
        Self { calls_often: calls >= 0.5 * passes, guards, has_calls, has_safepoints, uses }
    }
}

pub(super) struct LoopEntry {
    header: clif::Block,
    /// The values that are passed around the loop after its phis, since a safepoint in it reloads them.
    carried: Vec<Value>,
}

fn block_arguments(values: &[clif::Value]) -> Vec<BlockArg> {
    values.iter().map(|&value| value.into()).collect()
}

impl Lowering<'_, '_> {
    pub(super) fn goto(&mut self, target: clif::Block, values: &[clif::Value]) {
        self.at.ins().jump(target, &block_arguments(values));
    }

    pub(super) fn edge_from(
        &self,
        block: clif::Block,
        live: &[Value],
        inputs: Vec<clif::Value>,
        frequency: f32,
    ) -> Edge {
        Edge { block, held: live.iter().map(|value| self.held[value.index()]).collect(), inputs, frequency }
    }

    pub(super) fn edge(&self, live: &[Value], inputs: Vec<clif::Value>, frequency: f32) -> Edge {
        self.edge_from(self.at.current_block().expect("the cursor is in a block"), live, inputs, frequency)
    }

    pub(super) fn resume(&mut self, edge: &Edge, live: &[Value]) {
        self.at.goto_bottom(edge.block);
        live.iter().zip(&edge.held).for_each(|(value, &held)| self.held[value.index()] = held);
        self.recent.clear();
    }

    /// Goes on where the edges meet, and gives the values of the phis.
    pub(super) fn join(
        &mut self,
        edges: Vec<Edge>,
        live: &[Value],
        is_used: impl Fn(Value) -> bool,
    ) -> Vec<clif::Value> {
        if let [edge] = &edges[..] {
            self.resume(edge, live);
            return edge.inputs.clone();
        }
        let joined = self.sibling_block();
        let dfg = &mut self.at.func.dfg;
        let phis = edges[0]
            .inputs
            .iter()
            .map(|&input| dfg.append_block_param(joined, dfg.value_type(input)))
            .collect();
        let (mut passed, mut stored) = (Vec::new(), Vec::new());
        let agree = |(index, &value): (usize, &Value)| {
            let column = || edges.iter().map(|edge| edge.held[index]);
            let mut held = Held {
                register: edges[0].held[index].register,
                is_stored: column().all(|held| held.is_stored),
                is_young: column().all(|held| held.is_young),
            };
            if column().any(|other| other.register != held.register) {
                let vote = |edge: &Edge| {
                    if edge.held[index].register.is_some() { edge.frequency } else { -edge.frequency }
                };
                if is_used(value) && edges.iter().map(vote).sum::<f32>() > 0.0 {
                    passed.push(value);
                    held.register = Some(dfg.append_block_param(joined, machine_type(self.graph[value].ty)));
                } else {
                    stored.push(value);
                    (held.register, held.is_stored) = (None, true);
                }
            }
            held
        };
        let held = live.iter().enumerate().map(agree).collect();
        for mut edge in edges {
            self.resume(&edge, live);
            stored.iter().for_each(|&value| self.store(value));
            edge.inputs.extend(passed.iter().map(|&value| self.get(value)));
            self.goto(joined, &edge.inputs);
        }
        self.resume(&Edge { block: joined, held, inputs: Vec::new(), frequency: 0.0 }, live);
        phis
    }

    pub(super) fn begin_block(&mut self) {
        let (graph, block, liveness) = (self.graph, self.block, self.liveness);
        let (edges, live) = (std::mem::take(&mut self.edges[block.index()]), liveness.at_start(block));
        let mut inputs = self.join(edges, &live, |value| liveness.is_used_from(block, value));
        if graph[block].is_loop_header {
            inputs = self.begin_loop(inputs, &live);
        }
        graph.phis(block).zip(inputs).for_each(|(phi, input)| self.define(phi, Some(input)));
        let guards = self
            .loops
            .around(block)
            .filter(|_| graph[block].is_loop_header)
            .map_or(0, |index| self.loop_traits[index].guards);
        if guards >= MANY_GUARDS {
            graph.phis(block).for_each(|phi| self.store(phi));
        }
    }

    /// What does not change in a loop is stored before it, and kept in a register only if the loop uses it.
    fn begin_loop(&mut self, mut inputs: Vec<clif::Value>, live: &[Value]) -> Vec<clif::Value> {
        let index = self.loops.around(self.block).expect("a header is in its loop");
        let (phis, mut carried) = (inputs.len(), Vec::new());
        for &value in live {
            self.store(value);
            let LoopTraits { calls_often, has_calls, has_safepoints, ref uses, .. } = self.loop_traits[index];
            let register = (!calls_often && uses.contains(&value)).then(|| self.get(value));
            self.held[value.index()] = Held { register, is_stored: true, is_young: false };
            if let Some(register) =
                register.filter(|_| has_calls || has_safepoints && self.graph[value].ty == Type::Ref)
            {
                carried.push(value);
                inputs.push(register);
            }
        }
        self.load_loop_constants(index);
        let header = self.sibling_block();
        self.goto(header, &inputs);
        self.at.goto_bottom(header);
        let dfg = &mut self.at.func.dfg;
        let mut parameters: Vec<_> =
            inputs.iter().map(|&input| dfg.append_block_param(header, dfg.value_type(input))).collect();
        for (value, parameter) in carried.iter().zip(parameters.split_off(phis)) {
            self.held[value.index()].register = Some(parameter);
        }
        self.loop_entries.insert(self.block, LoopEntry { header, carried });
        parameters
    }

    /// Those that take more than an immediate are kept in registers, where no call would spill them.
    fn load_loop_constants(&mut self, index: usize) {
        let (graph, traits) = (self.graph, &self.loop_traits[index]);
        let is_costly = |&value: &Value| match graph[value].op {
            Op::Constant(bits) => graph[value].ty.is_float() || i32::try_from(bits).is_err(),
            Op::Object(_) => !traits.has_safepoints && graph[value].args.is_empty(),
            _ => false,
        };
        if self.loops.all[index].is_innermost && !traits.has_calls {
            let mut constants: Vec<_> = traits.uses.iter().copied().filter(is_costly).collect();
            constants.sort_unstable();
            for constant in constants.into_iter().take(MOST_LOOP_CONSTANTS) {
                let register = self.get(constant);
                self.loop_constants.insert((index, constant), register);
            }
        }
    }

    pub(super) fn jump(&mut self) {
        let (graph, target) = (self.graph, self.graph[self.block].successors[0]);
        let position =
            graph[target].predecessors.iter().position(|&from| from == self.block).expect("edges are mutual");
        let mut inputs: Vec<_> = graph.phis(target).map(|phi| self.get(graph[phi].args[position])).collect();
        if let Some(LoopEntry { header, carried }) = self.loop_entries.remove(&target) {
            inputs.extend(carried.into_iter().map(|value| self.get(value)));
            return self.goto(header, &inputs);
        }
        let edge = self.edge(&self.liveness.at_start(target), inputs, graph[self.block].frequency);
        self.edges[target.index()].push(edge);
    }

    /// The Cranelift blocks for the successors of a branch, a switch or a catch.
    pub(super) fn successor_blocks(&mut self) -> Vec<clif::Block> {
        let graph = self.graph;
        graph[self.block]
            .successors
            .iter()
            .map(|&successor| self.new_block(self.is_cold(successor)))
            .collect()
    }

    pub(super) fn enter_successor(&mut self, position: usize, block: clif::Block) {
        let successor = self.graph[self.block].successors[position];
        let edge = self.edge_from(block, &self.liveness.at_start(successor), Vec::new(), 1.0);
        self.edges[successor.index()].push(edge);
    }

    fn enter_successors(&mut self, blocks: &[clif::Block]) {
        blocks.iter().enumerate().for_each(|(position, &block)| self.enter_successor(position, block));
    }

    pub(super) fn branch_to(&mut self, condition: clif::Value, holds: clif::Block, fails: clif::Block) {
        self.at.ins().brif(condition, holds, &[], fails, &[]);
    }

    pub(super) fn branch(&mut self, value: Value) {
        let (graph, blocks) = (self.graph, self.successor_blocks());
        let test = graph.test(value).expect("a branch has a test");
        // Cranelift lays out the second target next.
        let [first, second] = [0, 1].map(|position| graph[graph[self.block].successors[position]].frequency);
        let rare = usize::from(second < first);
        let condition = self.condition(if rare == 0 { test } else { test.negated() });
        self.branch_to(condition, blocks[rare], blocks[1 - rare]);
        self.enter_successors(&blocks);
    }

    pub(super) fn switch(&mut self, value: Value, table: u32) {
        let (graph, key, blocks) = (self.graph, self.get(self.graph[value].args[0]), self.successor_blocks());
        let table = &graph.switches[table as usize];
        let mut cases: Vec<_> =
            table.iter().map(|&(key, position)| (i64::from(key), blocks[position as usize])).collect();
        let dominates = |&(_, position): &(i32, u32)| {
            let frequency = graph[graph[self.block].successors[position as usize]].frequency;
            frequency > 0.6 * graph[self.block].frequency
                && table.iter().filter(|case| case.1 == position).count() == 1
        };
        if let Some(index) = table.iter().position(dominates) {
            self.test_case(key, cases.remove(index));
        }
        self.search(key, &cases, blocks[0]);
        self.enter_successors(&blocks);
    }

    fn test_case(&mut self, key: clif::Value, (case, target): (i64, clif::Block)) {
        let (case, rest) = (self.integer(types::I32, case), self.sibling_block());
        let is_equal = self.at.ins().icmp(IntCC::Equal, key, case);
        self.branch_to(is_equal, target, rest);
        self.at.goto_bottom(rest);
    }

    fn search(&mut self, key: clif::Value, cases: &[(i64, clif::Block)], default: clif::Block) {
        if cases.len() < FEWEST_TO_HALVE {
            cases.iter().for_each(|&case| self.test_case(key, case));
            return self.goto(default, &[]);
        }
        let (first, last) = (cases[0].0, cases[cases.len() - 1].0);
        if cases.len() >= FEWEST_IN_TABLE && last - first < SPARSEST_TABLE * cases.len() as i64 {
            let mut targets = vec![default; (last - first + 1) as usize];
            cases.iter().for_each(|&(case, target)| targets[(case - first) as usize] = target);
            let dfg = &mut self.at.func.dfg;
            let calls: Vec<_> = targets.into_iter().map(|target| dfg.block_call(target, &[])).collect();
            let table = clif::JumpTableData::new(dfg.block_call(default, &[]), &calls);
            let (table, bias) = (self.at.func.create_jump_table(table), self.integer(types::I32, -first));
            let index = if first == 0 { key } else { self.at.ins().iadd(key, bias) };
            self.at.ins().br_table(index, table);
            return;
        }
        let (lower, upper) = cases.split_at(cases.len() / 2);
        let (pivot, below, above) =
            (self.integer(types::I32, upper[0].0), self.sibling_block(), self.sibling_block());
        let is_below = self.at.ins().icmp(IntCC::SignedLessThan, key, pivot);
        self.branch_to(is_below, below, above);
        for (block, half) in [(below, lower), (above, upper)] {
            self.at.goto_bottom(block);
            self.search(key, half, default);
        }
    }
}
