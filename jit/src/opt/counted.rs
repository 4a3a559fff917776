//! Loops that count an int or a long towards a fixed limit.

use rjvm_classfile::BasicType;
use rjvm_classfile::bytecode::BinaryOp::{self, *};

use super::edit::Editor;
use crate::ir::*;

/// Expressions of the counter that are deeper than this are not looked at.
const MOST_DEPTH: u32 = 5;
/// With these, a linear expression changes by less than 2^62 in a whole loop. It therefore cannot leave a range
/// of natural numbers and wrap back into it.
const MOST_SHIFT: i64 = 23;
pub const MOST_DISTANCE: i64 = 1 << 32;

/// `for (counter = first; counter cond limit; counter += step)`, tested at the end of the header.
#[derive(Clone, Copy)]
pub struct Counted {
    pub counter: Value,
    pub ty: Type,
    pub first: Value,
    pub cond: Cond,
    pub limit: Value,
    pub step: i64,
}

pub fn is_invariant(graph: &Graph, loops: &Loops, index: usize, value: Value) -> bool {
    match &graph[value] {
        node if node.op.is_constant() => {
            node.args.iter().all(|&gate| is_invariant(graph, loops, index, gate))
        }
        node => !loops.contains(index, node.block),
    }
}

impl Counted {
    pub fn of(graph: &Graph, loops: &Loops, index: usize) -> Option<Self> {
        Self::with_any_test(graph, loops, index).filter(|counted| match counted.cond {
            Cond::LT | Cond::LE => counted.step > 0,
            Cond::GT | Cond::GE => counted.step < 0,
            _ => false,
        })
    }

    /// Its counter need not approach the limit.
    pub fn with_any_test(graph: &Graph, loops: &Loops, index: usize) -> Option<Self> {
        let header = loops.all[index].header;
        let test = graph.test(graph.terminator(header))?;
        let test = match [0, 1].map(|side| loops.contains(index, graph[header].successors[side])) {
            [true, false] => test,
            [false, true] => test.negated(),
            _ => return None,
        };
        let Test { cond, left: counter, right: limit } =
            if is_invariant(graph, loops, index, test.left) { test.mirrored() } else { test };
        let phi = Some(&graph[counter]).filter(|node| {
            node.op == Op::Phi && node.block == header && matches!(node.ty, Type::Int | Type::Long)
        })?;
        let (base, step) = graph.split_offset(phi.args[1]);

        let is_counted = base == counter
            && step.unsigned_abs() < 1 << 20
            && !cond.is_unsigned()
            && is_invariant(graph, loops, index, limit);
        is_counted.then_some(Self {
            counter,
            ty: phi.ty,
            first: phi.args[0],
            cond: cond.ordered(),
            limit,
            step,
        })
    }

    /// What is added to the limit to give the furthest value that passes the test.
    fn inset(self) -> i64 {
        if self.cond.includes(Cond::EQ) { 0 } else { -self.step.signum() }
    }

    /// The least and the greatest value of the counter's type.
    pub fn extremes(self) -> (i64, i64) {
        if self.ty == Type::Int { Info::ANY.bounds() } else { (i64::MIN, i64::MAX) }
    }

    /// The furthest limit with which the counter cannot wrap.
    pub fn safe_limit(self) -> i64 {
        let (least, most) = self.extremes();
        (if self.step > 0 { most } else { least }) - (self.step + self.inset())
    }

    pub fn may_wrap(self, graph: &Graph) -> bool {
        let (low, high) = match graph.constant(self.limit) {
            Some(limit) => (limit, limit),
            None if self.ty == Type::Int => graph[self.limit].info.bounds(),
            None => self.extremes(),
        };
        if self.step > 0 { high > self.safe_limit() } else { low < self.safe_limit() }
    }

    /// Of an int counter that cannot wrap.
    pub fn bounds(self, graph: &Graph) -> Info {
        let (low, high) = graph[self.first].info.bounds();
        if self.step > 0 { Info::range(low, i32::MAX.into()) } else { Info::range(i32::MIN.into(), high) }
    }

    /// Whether the body runs at all.
    pub fn runs(self) -> Test {
        Test::new(self.cond, self.first, self.limit)
    }

    /// From the first value to the limit, as a long. If the body runs, it is exact as an unsigned number.
    pub fn distance(self, editor: &mut Editor) -> Value {
        let (first, limit) = (editor.widen(self.first), editor.widen(self.limit));
        if self.step > 0 { editor.binary(Sub, limit, first) } else { editor.binary(Sub, first, limit) }
    }

    /// Whether a value is the counter, as an int or as a long.
    fn is_counter(self, graph: &Graph, value: Value) -> bool {
        let node = &graph[value];
        value == self.counter
            || matches!(node.op, Op::Convert(BasicType::Int | BasicType::Long))
                && node.args[0] == self.counter
    }

    /// The counter in the first and in the last pass, as longs.
    pub fn ends(self, editor: &mut Editor) -> [Value; 2] {
        let (first, limit) = (editor.widen(self.first), editor.widen(self.limit));
        let furthest = editor.binary_with(Add, limit, self.inset());
        let distance = editor.binary(Sub, furthest, first);
        let excess = editor.binary_with(Rem, distance, self.step);
        [first, editor.binary(Sub, furthest, excess)]
    }

    /// Whether an integer is the counter, scaled at most once, plus invariants.
    pub fn is_linear(self, graph: &Graph, value: Value, is_invariant: &impl Fn(Value) -> bool) -> bool {
        self.is_linear_within(graph, value, is_invariant, MOST_DEPTH, true)
    }

    fn is_linear_within(
        self,
        graph: &Graph,
        value: Value,
        is_invariant: &impl Fn(Value) -> bool,
        depth: u32,
        may_scale: bool,
    ) -> bool {
        let within = |value, may_scale| {
            depth > 0 && self.is_linear_within(graph, value, is_invariant, depth - 1, may_scale)
        };
        match (graph[value].op, &graph[value].args[..]) {
            _ if self.is_counter(graph, value) || is_invariant(value) => true,
            (Op::Binary(Add | Sub), &[left, right]) => within(left, may_scale) && within(right, may_scale),
            (Op::Binary(Shl), &[left, right]) => {
                may_scale
                    && graph.constant(right).is_some_and(|count| count <= MOST_SHIFT)
                    && within(left, false)
            }
            (Op::Binary(Mul), &[left, right])
                if graph.constant(right).is_some_and(|factor| factor.unsigned_abs() <= 1 << MOST_SHIFT) =>
            {
                may_scale && within(left, false)
            }
            // Deep sums of products could overflow.
            (Op::Binary(Mul), &[left, right])
                if depth + 2 >= MOST_DEPTH && may_scale && self.ty == Type::Int =>
            {
                left == self.counter && is_invariant(right) || right == self.counter && is_invariant(left)
            }
            _ => false,
        }
    }

    /// A linear expression computed in longs, for a value of the counter.
    pub fn evaluate(
        self,
        editor: &mut Editor,
        value: Value,
        counter: Value,
        is_invariant: &impl Fn(&Graph, Value) -> bool,
    ) -> Value {
        match (editor.graph[value].op, editor.graph[value].args.clone()) {
            _ if self.is_counter(editor.graph, value) => counter,
            (Op::Binary(operator), args) if !is_invariant(editor.graph, value) => {
                let left = self.evaluate(editor, args[0], counter, is_invariant);
                let right = if BinaryOp::is_shift(operator) {
                    args[1]
                } else {
                    self.evaluate(editor, args[1], counter, is_invariant)
                };
                editor.binary(operator, left, right)
            }
            _ => editor.widen(value),
        }
    }
}
