//! The intermediate form: a graph of blocks in SSA form.
//!
//! Only a `Jump` leads to a block with several predecessors, so no edge is critical. A loop header has two:
//! the entry and then the latch. A guard does not end its block: it leaves for the interpreter, which goes
//! on from the node's state.

mod info;
mod liveness;
mod loops;
mod op;
mod types;

use std::fmt;
use std::ops::{Index, IndexMut};

use smallvec::SmallVec;

pub use self::info::Info;
pub use self::liveness::Liveness;
pub use self::loops::{Loop, Loops};
pub use self::op::*;
pub use self::types::{Cond, Meta, Type};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Value(pub u32);

impl Value {
    pub const NONE: Self = Self(u32::MAX);

    pub fn is_some(self) -> bool {
        self != Self::NONE
    }

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Block(pub u32);

impl Block {
    pub const ENTRY: Self = Self(0);

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

pub type Operands = SmallVec<[Value; 4]>;

#[derive(Clone)]
pub struct Node {
    pub op: Op,
    pub ty: Type,
    /// The entry, for a node that floats.
    pub block: Block,
    pub args: Operands,
    /// Where the interpreter would go on, for a node that can leave compiled code.
    pub state: Value,
    pub info: Info,
}

#[derive(Clone, Default)]
pub struct BlockData {
    /// Phis first.
    pub nodes: Vec<Value>,
    pub predecessors: SmallVec<[Block; 2]>,
    pub successors: SmallVec<[Block; 2]>,
    /// How often it runs for each run of the entry.
    pub frequency: f32,
    pub is_loop_header: bool,
}

/// A comparison of two values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Test {
    pub cond: Cond,
    pub left: Value,
    pub right: Value,
}

impl Test {
    pub fn new(cond: Cond, left: Value, right: Value) -> Self {
        Self { cond, left, right }
    }

    pub fn negated(self) -> Self {
        Self { cond: self.cond.negated(), ..self }
    }

    pub fn mirrored(self) -> Self {
        Self::new(self.cond.mirrored(), self.right, self.left)
    }
}

/// Ascending keys, each with the index of its successor. The default is the first successor.
pub type SwitchTable = Vec<(i32, u32)>;

#[derive(Default)]
pub struct Graph {
    pub nodes: Vec<Node>,
    pub blocks: Vec<BlockData>,
    pub switches: Vec<SwitchTable>,
}

impl Graph {
    /// A node that is in no block's list yet.
    pub fn add(&mut self, op: Op, ty: Type, block: Block, args: &[Value], state: Value) -> Value {
        self.nodes.push(Node { op, ty, block, args: Operands::from_slice(args), state, info: Info::ANY });
        Value(self.nodes.len() as u32 - 1)
    }

    pub fn add_block(&mut self, frequency: f32) -> Block {
        self.blocks.push(BlockData { frequency, ..BlockData::default() });
        Block(self.blocks.len() as u32 - 1)
    }

    pub fn connect(&mut self, from: Block, to: Block) {
        self[from].successors.push(to);
        self[to].predecessors.push(from);
    }

    pub fn constant(&self, value: Value) -> Option<i64> {
        if let Op::Constant(bits) = self[value].op { Some(bits) } else { None }
    }

    pub fn terminator(&self, block: Block) -> Value {
        *self[block].nodes.last().expect("the block has ended")
    }

    pub fn phis(&self, block: Block) -> impl Iterator<Item = Value> {
        self[block].nodes.iter().copied().take_while(|&node| self[node].op == Op::Phi)
    }

    /// Of a guard, a branch or a select.
    pub fn test(&self, value: Value) -> Option<Test> {
        let node = &self[value];
        match node.op {
            Op::Guard(cond, _) | Op::Branch(cond) | Op::Select(cond) => {
                Some(Test::new(cond, node.args[0], node.args[1]))
            }
            _ => None,
        }
    }

    /// A value as another plus a constant.
    pub fn split_offset(&self, value: Value) -> (Value, i64) {
        let node = &self[value];
        let is_sum = node.op == Op::Binary(rjvm_classfile::bytecode::BinaryOp::Add) && !node.ty.is_float();
        match is_sum.then(|| self.constant(node.args[1])).flatten() {
            Some(offset) => (node.args[0], offset),
            None => (value, 0),
        }
    }

    /// Whether an allocation is so small that it is made on credit.
    pub fn is_small_array(&self, length: Value) -> bool {
        const SMALL_LENGTH: i64 = 64;
        self.constant(length).is_some_and(|length| (0..=SMALL_LENGTH).contains(&length))
    }

    pub fn is_safepoint(&self, value: Value) -> bool {
        match self[value].op {
            Op::Call(_) | Op::Poll => true,
            Op::NewArray(_) => !self.is_small_array(self[value].args[0]),
            _ => false,
        }
    }

    /// Visits the values of blocks that a state needs.
    pub fn visit_state(&self, state: Value, visit: &mut impl FnMut(Value)) {
        for &value in self[state].args.iter().filter(|value| value.is_some()) {
            match self[value].op {
                Op::State(_) | Op::Virtual { .. } => self.visit_state(value, visit),
                op if op.is_constant() => {}
                _ => visit(value),
            }
        }
    }

    /// The reachable blocks, each before its successors but for back edges.
    pub fn reverse_postorder(&self) -> Vec<Block> {
        let (mut order, mut seen) = (Vec::with_capacity(self.blocks.len()), vec![false; self.blocks.len()]);
        let mut stack = vec![(Block::ENTRY, self[Block::ENTRY].successors.len())];
        while let Some((block, unvisited)) = stack.last_mut() {
            let Some(next) = unvisited.checked_sub(1) else {
                order.push(*block);
                stack.pop();
                continue;
            };
            *unvisited = next;
            let successor = self[*block].successors[next];
            if !std::mem::replace(&mut seen[successor.index()], true) {
                stack.push((successor, self[successor].successors.len()));
            }
        }
        order.reverse();
        order
    }
}

impl Index<Value> for Graph {
    type Output = Node;

    fn index(&self, value: Value) -> &Node {
        &self.nodes[value.index()]
    }
}

impl IndexMut<Value> for Graph {
    fn index_mut(&mut self, value: Value) -> &mut Node {
        &mut self.nodes[value.index()]
    }
}

impl Index<Block> for Graph {
    type Output = BlockData;

    fn index(&self, block: Block) -> &BlockData {
        &self.blocks[block.index()]
    }
}

impl IndexMut<Block> for Graph {
    fn index_mut(&mut self, block: Block) -> &mut BlockData {
        &mut self.blocks[block.index()]
    }
}

impl fmt::Debug for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_some() { write!(f, "v{}", self.0) } else { f.write_str("-") }
    }
}

impl fmt::Display for Graph {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let numbers = |blocks: &[Block]| blocks.iter().map(|block| block.0).collect::<Vec<_>>();
        for block in self.reverse_postorder() {
            let BlockData { nodes, predecessors, successors, frequency, .. } = &self[block];
            writeln!(
                f,
                "block {} from {:?} to {:?}, {frequency:.3}",
                block.0,
                numbers(predecessors),
                numbers(successors)
            )?;
            for &value in nodes {
                let Node { op, ty, args, state, .. } = &self[value];
                write!(f, "  {value:?} {ty:?} = {op:?}")?;
                for &arg in args {
                    match self[arg].op {
                        op if op.is_constant() => write!(f, " {op:?}")?,
                        _ => write!(f, " {arg:?}")?,
                    }
                }
                writeln!(f, "{}", if state.is_some() { format!(" @{state:?}") } else { String::new() })?;
            }
        }
        Ok(())
    }
}

/// The fields of an instance, in the order in which a virtual object lists them.
pub fn instance_fields(
    class: &'static rjvm_runtime::Class,
) -> impl Iterator<Item = &'static rjvm_runtime::Field> {
    class.ancestry().flat_map(|ancestor| ancestor.fields).filter(|field| !field.is_static())
}
