//! Runs several passes of a loop at once, if it only combines elements of arrays at the counter.

use foldhash::HashSet;
use rjvm_classfile::BasicType;
use rjvm_classfile::bytecode::BinaryOp::*;
use rjvm_runtime::object::size_of_type;

use super::counted::Counted;
use super::edit::{Editor, Substitution};
use crate::ir::*;

const VECTOR_SIZE: usize = 16;
/// Each pair of a store and another access is tested for overlap before the loop.
const MOST_PAIRS: usize = 16;

pub struct Plan {
    element: BasicType,
    /// The counter plus invariants.
    indices: Vec<Value>,
    /// Loads, stores, and what is computed in between.
    lanewise: Vec<Value>,
    /// Accesses that may touch the same element in different passes.
    pairs: Vec<(Value, Value)>,
}

/// Narrow elements are computed as ints, which gives the same low bits only for some operations.
fn lanewise(op: Op, element: BasicType) -> Option<Lanewise> {
    let (is_float, is_word) =
        (Type::of(element).is_float(), matches!(element, BasicType::Int | BasicType::Long));
    Some(match op {
        Op::Load(Place::Element(own)) if own == element => Lanewise::Load,
        Op::Store(Place::Element(own)) if own == element => Lanewise::Store,
        Op::Binary(operator @ (Add | Sub | And | Or | Xor)) => Lanewise::Binary(operator),
        Op::Binary(Mul) if is_float || element == BasicType::Int => Lanewise::Binary(Mul),
        Op::Binary(Div) if is_float => Lanewise::Binary(Div),
        Op::Binary(operator @ (Shl | Ushr)) if is_word => Lanewise::Binary(operator),
        Op::Binary(Shr) if element == BasicType::Int => Lanewise::Binary(Shr),
        Op::Math(Math::Sqrt) => Lanewise::Sqrt,
        Op::Convert(to) if Type::of(to) == Type::Int && size_of_type(to) == size_of_type(element) => {
            Lanewise::Same
        }
        _ => return None,
    })
}

impl Plan {
    pub fn of(graph: &Graph, found: &Loop, counted: Counted) -> Option<Self> {
        let (body, is_invariant) = (graph[found.latch].nodes.split_last()?.1, |value: &Value| {
            !found.blocks.contains(&graph[*value].block)
        });
        let element = body.iter().find_map(|&node| {
            if let Op::Store(Place::Element(element)) = graph[node].op { Some(element) } else { None }
        })?;
        (counted.step == 1 && graph.phis(found.header).count() == 1 && element != BasicType::Reference)
            .then_some(())?;
        let mut plan = Self { element, indices: Vec::new(), lanewise: Vec::new(), pairs: Vec::new() };
        let (mut indices, mut vectors) = (HashSet::from_iter([counted.counter]), HashSet::default());
        for &value in body {
            let node = &graph[value];
            let is_offset =
                |index: usize| indices.contains(&node.args[index]) && is_invariant(&node.args[1 - index]);
            if node.op == Op::Binary(Add) && (is_offset(0) || is_offset(1))
                || node.op == Op::Binary(Sub) && is_offset(0)
            {
                indices.insert(value);
                plan.indices.push(value);
                continue;
            }
            let is_data = |value: &Value| {
                (vectors.contains(value) || is_invariant(value)) && graph[*value].ty == Type::of(element)
            };
            let fits = match (lanewise(node.op, element)?, &node.args[..]) {
                (Lanewise::Load | Lanewise::Store, [array, index, data @ ..]) => {
                    is_invariant(array) && indices.contains(index) && data.iter().all(is_data)
                }
                (Lanewise::Binary(operator), [data, count]) if operator.is_shift() => {
                    is_data(data) && is_invariant(count)
                }
                (_, data) => data.iter().all(is_data),
            };
            fits.then_some(())?;
            vectors.insert(value);
            plan.lanewise.push(value);
        }
        let accesses: Vec<_> = plan
            .lanewise
            .iter()
            .copied()
            .filter(|&node| matches!(graph[node].op, Op::Load(_) | Op::Store(_)))
            .collect();
        for &store in accesses.iter().filter(|&&node| matches!(graph[node].op, Op::Store(_))) {
            plan.pairs.extend(
                accesses
                    .iter()
                    .filter(|&&other| graph[other].args[1] != graph[store].args[1])
                    .map(|&other| (store, other)),
            );
        }
        (plan.pairs.len() <= MOST_PAIRS && is_x86_feature_detected!("sse4.1")).then_some(plan)
    }

    pub fn lanes(&self) -> usize {
        VECTOR_SIZE / size_of_type(self.element)
    }

    fn add_indices(&self, editor: &mut Editor, substitution: &mut Substitution) {
        for &index in &self.indices {
            let copy = editor.duplicate(index, substitution);
            editor.place(copy);
        }
    }

    /// The limit, or one that lets no pass run if a store would come too near another access to its array.
    pub fn limit_unless_overlapping(&self, editor: &mut Editor, counted: Counted, limit: Value) -> Value {
        let mut at_zero = Substitution::from_iter([(counted.counter, editor.constant(Type::Int, 0))]);
        self.add_indices(editor, &mut at_zero);
        let reach = self.lanes() as i64 - 1;
        self.pairs.iter().fold(limit, |limit, &(store, other)| {
            let [(first, at_first), (second, at_second)] =
                [store, other].map(|node| (editor.graph[node].args[0], at_zero[&editor.graph[node].args[1]]));
            let distance = editor.binary(Sub, at_first, at_second);
            let (biased, span) =
                (editor.binary_with(Add, distance, reach), editor.constant(Type::Int, 2 * reach + 1));
            let if_same =
                editor.select(Test::new(Cond::BELOW, biased, span).negated(), limit, i32::MIN.into());
            editor.add(Op::Select(Cond::EQ), Type::Int, &[first, second, if_same, limit])
        })
    }

    /// Adds the passes from `counter` on, one for each lane.
    pub fn add_passes(&self, editor: &mut Editor, counted: Counted, counter: Value) {
        let mut scalars = Substitution::from_iter([(counted.counter, counter)]);
        self.add_indices(editor, &mut scalars);
        let mut vectors = Substitution::default();
        for &value in &self.lanewise {
            let Node { op, args, .. } = editor.graph[value].clone();
            let op = lanewise(op, self.element).expect("the plan has checked it");
            let is_scalar = |position: usize| match op {
                Lanewise::Load | Lanewise::Store => position < 2,
                _ => position == 1 && matches!(op, Lanewise::Binary(operator) if operator.is_shift()),
            };
            let operand = |(position, &arg): (usize, &Value)| match is_scalar(position) {
                true => scalars.get(&arg).copied().unwrap_or(arg),
                false => *vectors.entry(arg).or_insert_with(|| {
                    editor.add(Op::Lanes(Lanewise::Splat, self.element), Type::Vector, &[arg])
                }),
            };
            let args: Operands = args.iter().enumerate().map(operand).collect();
            vectors.insert(value, editor.add(Op::Lanes(op, self.element), Type::Vector, &args));
        }
    }
}
