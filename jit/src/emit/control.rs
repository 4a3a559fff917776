//! Paths of control: splitting, merging and ending them.

use smallvec::SmallVec;

use super::{Dead, Emitter, Kills, Live, Memory};
use crate::ir::*;

/// A branch that goes the less likely way this often is cheaper as a conditional move.
const UNPREDICTABLE: f32 = 0.12;
/// The nodes on one side of a branch that are worth running on both.
const MOST_SPECULATED: usize = 3;

/// A block that has not ended yet, and what is known at its end.
#[derive(Clone)]
pub struct Path {
    pub(super) block: Block,
    pub(super) memory: Memory,
    pub(super) resume: Value,
}

/// The dominator tree, with skip links that make a query logarithmic.
pub(super) struct Dominance(Vec<Ancestors>);

#[derive(Clone, Copy)]
struct Ancestors {
    parent: Block,
    skip: Block,
    depth: u32,
}

impl Dominance {
    pub fn new() -> Self {
        Self(vec![Ancestors { parent: Block::ENTRY, skip: Block::ENTRY, depth: 0 }])
    }

    fn at(&self, block: Block) -> Ancestors {
        self.0[block.index()]
    }

    fn add(&mut self, parent: Block) {
        let (above, skipped) = (self.at(parent), self.at(self.at(parent).skip));
        let doubles = above.depth - skipped.depth == skipped.depth - self.at(skipped.skip).depth;
        self.0.push(Ancestors {
            parent,
            skip: if doubles { skipped.skip } else { parent },
            depth: above.depth + 1,
        });
    }

    fn dominates(&self, dominator: Block, mut block: Block) -> bool {
        let depth = self.at(dominator).depth;
        while self.at(block).depth > depth {
            let Ancestors { parent, skip, .. } = self.at(block);
            block = if self.at(skip).depth >= depth { skip } else { parent };
        }
        block == dominator
    }

    fn common(&self, mut first: Block, second: Block) -> Block {
        while !self.dominates(first, second) {
            first = self.at(first).parent;
        }
        first
    }
}

impl Emitter<'_, '_> {
    pub(super) fn is_dominated_by(&self, block: Block) -> bool {
        self.dominance.dominates(block, self.path.block)
    }

    /// Takes the path away, to go on with it later.
    pub fn suspend(&mut self) -> Path {
        Path { memory: std::mem::take(&mut self.path.memory), ..self.path }
    }

    pub fn enter(&mut self, path: Path) {
        self.path = path;
    }

    fn new_block(&mut self, dominator: Block, frequency: f32) -> Block {
        self.dominance.add(dominator);
        self.graph.add_block(frequency)
    }

    /// A successor of the block that has just ended.
    pub fn successor(&mut self, probability: f32) -> Path {
        let block = self.new_block(self.path.block, self.frequency() * probability);
        self.graph.connect(self.path.block, block);
        Path { block, ..self.path.clone() }
    }

    pub fn end(&mut self, op: Op, args: &[Value], state: Value) -> Dead {
        self.append(op, Type::Void, args, state, Info::ANY);
        Dead
    }

    /// The paths on which a test holds and fails, if they can be taken.
    pub fn branch(&mut self, test: Test, probability: f32) -> (Option<Path>, Option<Path>) {
        let test = self.simplify(test);
        match self.decide(test) {
            Some(true) => (Some(self.suspend()), None),
            Some(false) => (None, Some(self.suspend())),
            None => {
                self.end(Op::Branch(test.cond), &[test.left, test.right], Value::NONE);
                let (holds, fails) = (self.successor(probability), self.successor(1.0 - probability));
                self.learn(holds.block, test);
                self.learn(fails.block, test.negated());
                (Some(holds), Some(fails))
            }
        }
    }

    /// Whether a guard of this test would be left out.
    pub fn holds(&mut self, test: Test) -> bool {
        let test = self.simplify(test);
        self.decide(test) == Some(true)
    }

    pub fn guard(&mut self, test: Test, guess: Guess, state: Value) -> Live {
        let test = self.simplify(test);
        match self.decide(test) {
            Some(true) => {}
            Some(false) => return Err(self.end(Op::Trap(guess), &[], state)),
            None => {
                self.append(
                    Op::Guard(test.cond, guess),
                    Type::Void,
                    &[test.left, test.right],
                    state,
                    Info::ANY,
                );
                self.learn(self.path.block, test);
            }
        }
        Ok(())
    }

    /// Goes on where the paths meet. Each brings values, which are merged by position; where one has none or
    /// the types differ, the result is none.
    pub fn merge(&mut self, mut paths: Vec<(Path, Vec<Value>)>) -> Live<Vec<Value>> {
        if paths.len() < 2 {
            let (path, values) = paths.pop().ok_or(Dead)?;
            self.enter(path);
            return Ok(values);
        }
        let mut merged = paths[0].1.clone();
        let mut phis = SmallVec::<[(usize, Operands); 4]>::new();
        for (position, value) in merged.iter_mut().enumerate() {
            let column = || paths.iter().map(|(_, values)| values[position]);
            if column().any(|other| other != *value) {
                if column().all(|other| other.is_some() && self.graph[other].ty == self.graph[*value].ty) {
                    phis.push((position, column().collect()));
                }
                *value = Value::NONE;
            }
        }
        let mut joined = paths[0].0.clone();
        for (path, _) in &paths[1..] {
            joined.memory.intersect(&path.memory);
            if path.resume != joined.resume {
                joined.resume = Value::NONE;
            }
        }
        if let [(first, _), (second, _)] = &paths[..]
            && let Some((fork, test)) = self.flatten_diamond(first.block, second.block, &phis)
        {
            self.enter(Path { block: fork, ..joined });
            phis.iter()
                .for_each(|(position, values)| merged[*position] = self.select(test, values[0], values[1]));
            return Ok(merged);
        }

        let blocks: SmallVec<[Block; 4]> = paths.iter().map(|(path, _)| path.block).collect();
        let infos: SmallVec<[Info; 4]> =
            phis.iter().map(|(_, values)| self.merged_info(&blocks, values)).collect();
        let dominator = blocks.iter().fold(blocks[0], |common, &block| self.dominance.common(common, block));
        joined.block =
            self.new_block(dominator, blocks.iter().map(|&block| self.graph[block].frequency).sum());
        blocks.iter().for_each(|&block| self.jump(block, joined.block));
        self.enter(joined);
        for ((position, values), info) in phis.iter().zip(infos) {
            merged[*position] = self.append(Op::Phi, self.graph[values[0]].ty, values, Value::NONE, info);
        }
        Ok(merged)
    }

    fn merged_info(&mut self, blocks: &[Block], values: &[Value]) -> Info {
        let (mut merged, mut has_null) = (None::<Info>, false);
        for (&block, &value) in blocks.iter().zip(values) {
            if self.graph[value].ty == Type::Ref && self.graph.constant(value).is_some() {
                has_null = true;
                continue;
            }
            self.path.block = block;
            let info = self.info(value);
            info.class.inspect(|class| self.world.rely_on(class));
            merged = Some(merged.map_or(info, |merged| merged.or(info)));
        }
        let merged = merged.unwrap_or(Info::ANY);
        Info { is_non_null: merged.is_non_null && !has_null, ..merged }
    }

    fn jump(&mut self, from: Block, to: Block) {
        let jump = self.graph.add(Op::Jump, Type::Void, from, &[], Value::NONE);
        self.graph[from].nodes.push(jump);
        self.graph.connect(from, to);
    }

    /// Undoes a branch whose sides do next to nothing. Gives its block, and the test that leads to `first`.
    fn flatten_diamond(
        &mut self,
        first: Block,
        second: Block,
        phis: &[(usize, Operands)],
    ) -> Option<(Block, Test)> {
        let graph = &self.graph;
        let &[fork] = &graph[first].predecessors[..] else { return None };
        (graph[second].predecessors[..] == [fork]).then_some(())?;
        let test = graph.test(graph.terminator(fork))?;
        let is_cheap = |&node: &Value| {
            use rjvm_classfile::bytecode::BinaryOp::{Div, Rem};
            let is_arithmetic = match graph[node].op {
                Op::Binary(operator) => !matches!(operator, Div | Rem),
                op => matches!(op, Op::Convert(_) | Op::Math(Math::Negate)),
            };
            is_arithmetic && !graph[node].ty.is_float()
        };
        let is_small = |block: Block| {
            graph[block].nodes.len() <= MOST_SPECULATED && graph[block].nodes.iter().all(is_cheap)
        };
        let rarer = graph[first].frequency.min(graph[second].frequency);
        let picks_constants =
            phis.iter().all(|(_, values)| values.iter().all(|&value| graph.constant(value).is_some()));
        let pays = picks_constants || rarer >= UNPREDICTABLE * graph[fork].frequency && phis.len() <= 2;
        let are_integers = phis.iter().all(|(_, values)| !graph[values[0]].ty.is_float());
        (pays && are_integers && is_small(first) && is_small(second)).then_some(())?;

        let test = if graph[fork].successors[0] == first { test } else { test.negated() };
        self.graph[fork].nodes.pop();
        self.graph[fork].successors.clear();
        for node in [first, second].map(|side| std::mem::take(&mut self.graph[side].nodes)).concat() {
            // What was known of it may have followed from the test.
            (self.graph[node].block, self.graph[node].info) = (fork, Info::ANY);
            self.graph[fork].nodes.push(node);
        }
        Some((fork, test))
    }

    /// Starts a loop that may change `kills`. Its phis come next.
    pub fn begin_loop(&mut self, frequency: f32, kills: &Kills) -> Block {
        let header = self.new_block(self.path.block, frequency);
        self.jump(self.path.block, header);
        self.path.memory.kill(kills);
        (self.path.block, self.path.resume) = (header, Value::NONE);
        header
    }

    pub fn loop_phi(&mut self, initial: Value, info: Info) -> Value {
        self.append(Op::Phi, self.graph[initial].ty, &[initial], Value::NONE, info)
    }

    /// Ends the path as the latch of a loop, with a value for each of its phis.
    pub fn close_loop(&mut self, header: Block, values: &[Value]) {
        self.jump(self.path.block, header);
        self.graph[header].is_loop_header = true;
        for (index, &value) in values.iter().enumerate() {
            let phi = self.graph[header].nodes[index];
            self.graph[phi].args.push(if value.is_some() { value } else { phi });
        }
    }
}
