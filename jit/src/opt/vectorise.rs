//! Runs several passes of a loop at once, if it only combines elements of arrays at the counter, and may fold
//! them into one integer.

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
    pub reduction: Option<Reduction>,
    /// Accesses that may touch the same element in different passes.
    pairs: Vec<(Value, Value)>,
}

/// `phi = phi op term`, where nothing else uses the phi and the order makes no difference.
#[derive(Clone, Copy)]
pub struct Reduction {
    pub phi: Value,
    node: Value,
    term: Value,
}

impl Reduction {
    fn of(graph: &Graph, phi: Value) -> Option<Self> {
        let node = graph[phi].args[1];
        let is_associative =
            matches!(graph[node].op, Op::Binary(Add | And | Or | Xor) | Op::Math(Math::Min | Math::Max));
        let position = graph[node]
            .args
            .iter()
            .position(|&arg| arg == phi)
            .filter(|_| is_associative && !graph[phi].ty.is_float())?;
        Some(Self { phi, node, term: graph[node].args[1 - position] })
    }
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
        Op::Math(Math::Sqrt) => Lanewise::Math(Math::Sqrt),
        Op::Math(math @ (Math::Min | Math::Max | Math::Abs)) if element == BasicType::Int => {
            Lanewise::Math(math)
        }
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
        let element = body.iter().find_map(|&node| match graph[node].op {
            Op::Load(Place::Element(element)) | Op::Store(Place::Element(element)) => Some(element),
            _ => None,
        })?;
        let reduction =
            match graph.phis(found.header).filter(|&phi| phi != counted.counter).collect::<Vec<_>>()[..] {
                [] => None,
                [phi] if matches!(element, BasicType::Int | BasicType::Long) => {
                    Some(Reduction::of(graph, phi)?)
                }
                _ => return None,
            };
        (counted.step == 1 && element != BasicType::Reference).then_some(())?;
        let mut plan =
            Self { element, indices: Vec::new(), lanewise: Vec::new(), reduction, pairs: Vec::new() };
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
            if let Some(Reduction { term, .. }) = reduction.filter(|reduction| reduction.node == value) {
                lanewise(node.op, element).filter(|_| vectors.contains(&term) && is_data(&term))?;
                continue;
            }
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

    /// Folds the terms of several vectors into the value that a reduction had.
    pub fn reduce(
        &self,
        editor: &mut Editor,
        reduction: Reduction,
        before: Value,
        terms: Vec<Value>,
    ) -> Value {
        let Node { op, ty, .. } = editor.graph[reduction.node];
        let across = Op::Lanes(lanewise(op, self.element).expect("the plan has checked it"), self.element);
        let mut vector = terms
            .into_iter()
            .reduce(|left, right| editor.add(across, Type::Vector, &[left, right]))
            .expect("there is a pass");
        for bytes in [8, 4].into_iter().take(self.lanes().ilog2() as usize) {
            let rotated =
                editor.add(Op::Lanes(Lanewise::Rotate(bytes), self.element), Type::Vector, &[vector]);
            vector = editor.add(across, Type::Vector, &[vector, rotated]);
        }
        let total = editor.add(Op::Lanes(Lanewise::First, self.element), ty, &[vector]);
        editor.add(op, ty, &[before, total])
    }

    /// Adds the passes from `counter` on, one for each lane. Gives the terms of a reduction.
    pub fn add_passes(&self, editor: &mut Editor, counted: Counted, counter: Value) -> Option<Value> {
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
        self.reduction.map(|reduction| vectors[&reduction.term])
    }
}
