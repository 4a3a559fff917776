//! What the tests on the way to a block say about values.

use rjvm_runtime::Class;

use super::Emitter;
use crate::ir::*;

/// A value that is tested very often is known only by its latest tests, which keeps compiling linear.
const MOST_FACTS: usize = 32;

#[derive(Clone, Copy)]
enum Claim {
    Compares(Cond, Value),
    Has(Info),
}

#[derive(Clone, Copy)]
struct Fact {
    /// It holds from where it was learned, in all that this block dominates.
    block: Block,
    claim: Claim,
    /// The earlier fact about the same value, plus one.
    earlier: u32,
}

#[derive(Default)]
pub(super) struct Facts {
    all: Vec<Fact>,
    /// By value: the index of its newest fact, plus one.
    newest: Vec<u32>,
}

impl Emitter<'_, '_> {
    fn note(&mut self, block: Block, value: Value, claim: Claim) {
        let facts = &mut self.facts;
        if facts.newest.len() <= value.index() {
            facts.newest.resize(self.graph.nodes.len(), 0);
        }
        facts.all.push(Fact { block, claim, earlier: facts.newest[value.index()] });
        facts.newest[value.index()] = facts.all.len() as u32;
    }

    fn claims(&self, value: Value) -> impl Iterator<Item = Claim> {
        let fact = |number: u32| number.checked_sub(1).map(|index| self.facts.all[index as usize]);
        let newest = self.facts.newest.get(value.index()).copied().and_then(fact);
        let facts = std::iter::successors(newest, move |newer| fact(newer.earlier)).take(MOST_FACTS);
        facts.filter(|fact| self.is_dominated_by(fact.block)).map(|fact| fact.claim)
    }

    /// Notes that from here on, this is known of `value`.
    pub fn assume(&mut self, value: Value, info: Info) {
        self.note(self.path.block, value, Claim::Has(info));
    }

    pub(super) fn learn(&mut self, block: Block, test: Test) {
        for Test { cond, left, right } in [test, test.mirrored()] {
            if !self.graph[left].op.is_constant() {
                self.note(block, left, Claim::Compares(cond, right));
            }
        }
        let (left, right) = (&self.graph[test.left], &self.graph[test.right]);
        let (index, info) = match (left.op, test.cond.ordered(), right.op) {
            (_, Cond::EQ, Op::IndexOfClass(class)) => (left, Info::exactly(class.0)),
            (Op::IsSubtype(class), Cond::NE, Op::Constant(0)) => {
                (&self.graph[left.args[0]], Info::instance(class.0))
            }
            _ => return,
        };
        if index.op == Op::ClassIndex {
            self.note(block, index.args[0], Claim::Has(info));
        }
    }

    /// What is known of a value on the current path.
    pub fn info(&self, value: Value) -> Info {
        let ty = self.graph[value].ty;
        self.claims(value).fold(self.graph[value].info, |info, claim| match claim {
            Claim::Has(more) => info.and(more),
            Claim::Compares(cond, other) if ty == Type::Int => narrowed(info, cond, self.graph[other].info),
            Claim::Compares(cond, other) if ty == Type::Ref => {
                let is_non_null = match cond.ordered() {
                    Cond::NE => self.graph.constant(other).is_some(),
                    _ => self.graph[other].info.is_non_null,
                };
                Info { is_non_null: info.is_non_null || is_non_null, ..info }
            }
            Claim::Compares(..) => info,
        })
    }

    /// The class of an object, unless it is null.
    pub fn exact_class(&mut self, object: Value) -> Option<&'static Class> {
        let info = self.info(object);
        info.class.filter(|_| info.is_exact).inspect(|class| self.world.rely_on(class))
    }

    /// Whether an object is an instance, unless it is null.
    pub fn known_instance(&mut self, object: Value, class: &'static Class) -> Option<bool> {
        if class.is(rjvm_runtime::KnownClass::Object) {
            return Some(true);
        }
        let infos = self
            .claims(object)
            .filter_map(|claim| if let Claim::Has(info) = claim { Some(info) } else { None });
        let (known, answer) = infos.chain([self.graph[object].info]).find_map(|info| {
            let known = info.class?;
            let are_classes = !known.element_class().is_interface() && !class.element_class().is_interface();
            let is_instance = known.is_subtype_of(class);
            (is_instance || info.is_exact || are_classes && !class.is_subtype_of(known))
                .then_some((known, is_instance))
        })?;
        self.world.rely_on(known);
        self.world.rely_on(class);
        Some(answer)
    }

    /// Puts a constant on the right, and looks through values that only carry the outcome of a test.
    pub fn simplify(&mut self, test: Test) -> Test {
        let is_fixed = |value: Value| self.graph[value].op.is_constant();
        let Test { cond, left, right } =
            if is_fixed(test.left) && !is_fixed(test.right) { test.mirrored() } else { test };
        let (node, other) = (self.graph[left].clone(), self.graph[right].op);
        let holds_for =
            |outcome: i64, constant: i64| cond.includes(Cond::of_ordering(Some(outcome.cmp(&constant))));
        let simpler = match (node.op, other) {
            _ if cond.is_unsigned() || node.ty.is_float() => None,
            (Op::Compare(unordered), Op::Constant(0)) => {
                let cond = cond.ordered().with(Cond::UNORDERED, holds_for(unordered.into(), 0));
                Some(Test::new(cond, node.args[0], node.args[1]))
            }
            (Op::Select(inner), Op::Constant(constant)) => {
                let outcomes =
                    [2, 3].map(|arm| self.graph.constant(node.args[arm]).map(|arm| holds_for(arm, constant)));
                let inner = Test::new(inner, node.args[0], node.args[1]);
                match outcomes {
                    [Some(true), Some(false)] => Some(inner),
                    [Some(false), Some(true)] => Some(inner.negated()),
                    _ => None,
                }
            }
            (Op::IsSubtype(_), Op::Constant(1)) if cond.is_equality() => {
                Some(Test::new(cond.negated(), left, self.int(0)))
            }
            (Op::Mirror, Op::Mirror) => Some(Test::new(cond, node.args[0], self.graph[right].args[0])),
            (Op::Mirror, Op::Object(symbol)) => self
                .world
                .mirrored(symbol)
                .map(|class| Test::new(cond, node.args[0], self.index_of_class(class))),
            _ => None,
        };
        simpler.map_or(Test::new(cond, left, right), |simpler| self.simplify(simpler))
    }

    /// The outcome of a simplified test, if it is known.
    pub fn decide(&mut self, Test { cond, left, right }: Test) -> Option<bool> {
        let ty = self.graph[left].ty;
        let mut possible = match (self.graph[left].op, self.graph[right].op) {
            (Op::Constant(left), Op::Constant(right)) => Cond::of_ordering(order(ty, cond, left, right)),
            _ if ty.is_float() => Cond::LE.with(Cond::GT, true).with(Cond::UNORDERED, true),
            _ if left == right => Cond::EQ,
            (Op::IndexOfClass(_), Op::IndexOfClass(_))
            | (Op::Virtual { .. }, _)
            | (_, Op::Virtual { .. }) => Cond::NE,
            (Op::Object(first), Op::Object(second)) => match self.world.are_same(first, second) {
                Some(true) => Cond::EQ,
                Some(false) => Cond::NE,
                None => return None,
            },
            (_, Op::Constant(0)) if ty == Type::Ref && self.info(left).is_non_null => Cond::NE,
            (
                Op::New(_) | Op::NewArray(_),
                Op::New(_) | Op::NewArray(_) | Op::Object(_) | Op::Parameter(_),
            ) => Cond::NE,
            _ if ty == Type::Int => possible_outcomes(self.info(left), self.info(right), cond.is_unsigned()),
            _ => Cond::LE.with(Cond::GT, true),
        };
        // Between values that are not negative, signed and unsigned order agree. Others share only equality.
        let signs_agree = || ty == Type::Int && self.info(left).low >= 0 && self.info(right).low >= 0;
        for claim in self.claims(left) {
            if let Claim::Compares(known, other) = claim
                && other == right
            {
                let has_same_order = known.is_unsigned() == cond.is_unsigned() || signs_agree();
                let may_differ = !known.excludes(Cond::NE);
                possible =
                    possible.within(if has_same_order { known } else { known.with(Cond::NE, may_differ) });
            }
        }
        if cond.includes(possible) { Some(true) } else { cond.excludes(possible).then_some(false) }
    }
}

pub(super) fn order(ty: Type, cond: Cond, left: i64, right: i64) -> Option<std::cmp::Ordering> {
    match ty {
        Type::Float => f32::from_bits(left as u32).partial_cmp(&f32::from_bits(right as u32)),
        Type::Double => f64::from_bits(left as u64).partial_cmp(&f64::from_bits(right as u64)),
        _ if cond.is_unsigned() => Some((left as u64).cmp(&(right as u64))),
        _ => Some(left.cmp(&right)),
    }
}

fn possible_outcomes(left: Info, right: Info, is_unsigned: bool) -> Cond {
    let bounds = |info: Info| if is_unsigned && info.low < 0 { (0, u32::MAX.into()) } else { info.bounds() };
    let (left, right) = (bounds(left), bounds(right));
    let overlap = left.0 <= right.1 && right.0 <= left.1;
    Cond::EQ.with(Cond::EQ, overlap).with(Cond::LT, left.0 < right.1).with(Cond::GT, left.1 > right.0)
}

/// The bounds of an int that compares with `other` as `cond` says.
fn narrowed(info: Info, cond: Cond, other: Info) -> Info {
    let ((mut low, mut high), (least, most)) = (info.bounds(), other.bounds());
    let gap = i64::from(!cond.includes(Cond::EQ));
    if cond.ordered() == Cond::NE {
        low += i64::from(least == most && low == least);
        high -= i64::from(least == most && high == most);
    } else if !cond.is_unsigned() {
        high = if cond.excludes(Cond::GT) { high.min(most - gap) } else { high };
        low = if cond.excludes(Cond::LT) { low.max(least + gap) } else { low };
    } else if least >= 0 && cond.excludes(Cond::GT) {
        (low, high) = (low.max(0), high.min(most - gap));
    } else if low >= 0 && cond.excludes(Cond::LT) {
        low = low.max(least.max(0) + gap);
    }
    if low <= high { info.and(Info::range(low, high)) } else { info }
}
