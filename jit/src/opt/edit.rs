//! Adding nodes to a finished graph. They are not simplified until the graph is next copied.

use foldhash::HashMap;
use rjvm_classfile::BasicType;
use rjvm_classfile::bytecode::BinaryOp;

use crate::ir::*;

/// Old values, and those that take their places.
pub type Substitution = HashMap<Value, Value>;

pub fn end_block(graph: &mut Graph, block: Block, op: Op, args: &[Value], successors: &[Block]) {
    let terminator = graph.add(op, Type::Void, block, args, Value::NONE);
    graph[block].nodes.push(terminator);
    successors.iter().for_each(|&successor| graph.connect(block, successor));
}

/// Inserts before the last node of a block.
pub struct Editor<'g> {
    pub graph: &'g mut Graph,
    pub block: Block,
}

impl Editor<'_> {
    pub fn place(&mut self, value: Value) -> Value {
        self.graph[value].block = self.block;
        let nodes = &mut self.graph[self.block].nodes;
        nodes.insert(nodes.len() - 1, value);
        value
    }

    pub fn add(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        let value = self.graph.add(op, ty, self.block, args, Value::NONE);
        self.place(value)
    }

    pub fn constant(&mut self, ty: Type, bits: i64) -> Value {
        self.graph.add(Op::Constant(bits), ty, Block::ENTRY, &[], Value::NONE)
    }

    pub fn binary(&mut self, operator: BinaryOp, left: Value, right: Value) -> Value {
        self.add(Op::Binary(operator), self.graph[left].ty, &[left, right])
    }

    pub fn binary_with(&mut self, operator: BinaryOp, left: Value, constant: i64) -> Value {
        let right = self.constant(self.graph[left].ty, constant);
        self.binary(operator, left, right)
    }

    pub fn widen(&mut self, integer: Value) -> Value {
        match self.graph[integer].ty {
            Type::Long => integer,
            _ => self.add(Op::Convert(BasicType::Long), Type::Long, &[integer]),
        }
    }

    pub fn select(&mut self, test: Test, holds: Value, fails: i64) -> Value {
        let (ty, fails) = (self.graph[holds].ty, self.constant(self.graph[holds].ty, fails));
        self.add(Op::Select(test.cond), ty, &[test.left, test.right, holds, fails])
    }

    pub fn guard(&mut self, test: Test, guess: Guess, state: Value) {
        let guard = self.add(Op::Guard(test.cond, guess), Type::Void, &[test.left, test.right]);
        self.graph[guard].state = state;
    }

    /// A value, or a copy of a state, with the substitution applied. Copies are added to it.
    pub fn substitute(&mut self, value: Value, substitution: &mut Substitution) -> Value {
        if let Some(&new) = substitution.get(&value) {
            return new;
        }
        if !value.is_some() || !matches!(self.graph[value].op, Op::State(_) | Op::Virtual { .. }) {
            return value;
        }
        self.duplicate(value, substitution)
    }

    /// What a node is with the substitution applied to its operands and its state.
    pub fn substituted(&mut self, value: Value, substitution: &mut Substitution) -> Node {
        let mut node = self.graph[value].clone();
        node.args
            .iter_mut()
            .chain([&mut node.state])
            .for_each(|arg| *arg = self.substitute(*arg, substitution));
        node
    }

    /// A node that is in no block's list yet.
    pub fn duplicate(&mut self, value: Value, substitution: &mut Substitution) -> Value {
        let node = self.substituted(value, substitution);
        self.graph.nodes.push(node);
        let copy = Value(self.graph.nodes.len() as u32 - 1);
        substitution.insert(value, copy);
        copy
    }
}
