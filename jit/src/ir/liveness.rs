//! Which values are needed where.

use foldhash::HashMap;

use super::*;

/// A set of values for each block.
struct Sets {
    words: usize,
    bits: Vec<u64>,
}

impl Sets {
    fn new(graph: &Graph) -> Self {
        let words = graph.nodes.len().div_ceil(64);
        Self { words, bits: vec![0; words * graph.blocks.len()] }
    }

    fn of(&self, block: Block) -> &[u64] {
        &self.bits[block.index() * self.words..][..self.words]
    }

    /// Adds a value to the blocks between its definition and a use in `block`.
    fn extend_to(&mut self, graph: &Graph, value: Value, block: Block, work: &mut Vec<Block>) {
        work.push(block);
        while let Some(block) = work.pop() {
            let word = &mut self.bits[block.index() * self.words + value.index() / 64];
            if block != graph[value].block && *word & bit(value) == 0 {
                *word |= bit(value);
                work.extend(&graph[block].predecessors);
            }
        }
    }
}

fn bit(value: Value) -> u64 {
    1 << (value.0 % 64)
}

fn members(words: &[u64]) -> impl Iterator<Item = Value> {
    words.iter().enumerate().flat_map(|(index, &word)| {
        let rest = std::iter::successors((word != 0).then_some(word), |bits| {
            Some(bits & (bits - 1)).filter(|&bits| bits != 0)
        });
        rest.map(move |bits| Value(64 * index as u32 + bits.trailing_zeros()))
    })
}

pub struct Liveness {
    /// At the start of each block, without its phis.
    live: Sets,
    /// The same, without the values that only states need.
    used: Sets,
    /// For each safepoint, the values that outlive it.
    pub across: HashMap<Value, Vec<Value>>,
    /// By value: the first and the last position at which it is live, in the order of the blocks.
    pub spans: Vec<(u32, u32)>,
    /// By value: how many nodes and states name it, up to two.
    pub uses: Vec<u8>,
}

impl Liveness {
    pub fn new(graph: &Graph, order: &[Block]) -> Self {
        let (live, used, count) = (Sets::new(graph), Sets::new(graph), graph.nodes.len());
        let mut liveness =
            Self { live, used, across: HashMap::default(), spans: vec![(0, 0); count], uses: vec![0; count] };
        order.iter().for_each(|&block| liveness.mark_uses(graph, block));
        let mut position = 0;
        for &block in order {
            position += graph[block].nodes.len() as u32;
            liveness.scan(graph, block, position);
        }
        liveness
    }

    fn mark_uses(&mut self, graph: &Graph, block: Block) {
        let (mut work, mut last_state) = (Vec::new(), Value::NONE);
        for node in graph[block].nodes.iter().map(|&value| &graph[value]) {
            for (index, &arg) in node.args.iter().enumerate().filter(|(_, arg)| !graph[**arg].op.floats()) {
                let user = if node.op == Op::Phi { graph[block].predecessors[index] } else { block };
                self.live.extend_to(graph, arg, user, &mut work);
                self.used.extend_to(graph, arg, user, &mut work);
                self.uses[arg.index()] = 2.min(self.uses[arg.index()] + 1);
            }
            if node.state.is_some() && std::mem::replace(&mut last_state, node.state) != node.state {
                graph.visit_state(node.state, &mut |value| {
                    self.live.extend_to(graph, value, block, &mut work);
                    self.uses[value.index()] = 2;
                });
            }
        }
    }

    /// Goes backwards through a block that ends at `position`.
    fn scan(&mut self, graph: &Graph, block: Block, mut position: u32) {
        let mut live = vec![0; self.live.words];
        for &successor in &graph[block].successors {
            live.iter_mut().zip(self.live.of(successor)).for_each(|(word, more)| *word |= more);
            let edge = graph[successor]
                .predecessors
                .iter()
                .position(|&from| from == block)
                .expect("edges are mutual");
            let inputs = graph.phis(successor).map(|phi| graph[phi].args[edge]);
            inputs
                .filter(|&input| !graph[input].op.floats())
                .for_each(|input| live[input.index() / 64] |= bit(input));
        }
        members(&live).for_each(|value| self.spans[value.index()].1 = position);
        let mut last_state = Value::NONE;
        for &value in graph[block].nodes.iter().rev() {
            let node = &graph[value];
            live[value.index() / 64] &= !bit(value);
            self.spans[value.index()].0 = position;
            if graph.is_safepoint(value) {
                self.across.insert(value, members(&live).collect());
            }
            let mut note_use = |used: Value| {
                live[used.index() / 64] |= bit(used);
                self.spans[used.index()].1 = self.spans[used.index()].1.max(position);
            };
            if node.op != Op::Phi {
                node.args.iter().filter(|&&arg| !graph[arg].op.floats()).for_each(|&arg| note_use(arg));
            }
            if node.state.is_some() && std::mem::replace(&mut last_state, node.state) != node.state {
                graph.visit_state(node.state, &mut note_use);
            }
            position -= 1;
        }
    }

    pub fn at_start(&self, block: Block) -> Vec<Value> {
        members(self.live.of(block)).collect()
    }

    pub fn is_live_at(&self, block: Block, value: Value) -> bool {
        self.live.of(block)[value.index() / 64] & bit(value) != 0
    }

    /// Whether a node will need the value, and not just a state.
    pub fn is_used_from(&self, block: Block, value: Value) -> bool {
        self.used.of(block)[value.index() / 64] & bit(value) != 0
    }
}
