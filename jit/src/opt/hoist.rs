//! Moves work out of loops: invariant values, loads and guards, the range checks of a counter, and polls.
//!
//! A guard that has moved can fail where the loop would not have. The loop is then compiled again without.

use rjvm_classfile::bytecode::BinaryOp;

use super::carried::carried_fields;
use super::counted::{Counted, MOST_DISTANCE, is_invariant};
use super::edit::{Editor, Substitution};
use crate::emit::Kills;
use crate::ir::*;
use crate::runtime::Helper;

/// Nothing moves out of a loop that makes fewer on average.
const FEWEST_PASSES: f32 = 1.5;
/// Of the passes of a loop, the share in which a block must run for its nodes to move.
const WORTH_MOVING: f32 = 0.1;
/// A range check for the whole loop costs about as much as this many for single passes.
const WORTH_PREDICATING: f32 = 4.0;
/// An innermost loop that makes at most this many passes does not poll.
const SHORT_LOOP: i64 = 1 << 17;
/// That is guessed of loops that have made fewer passes than this on average.
const USUALLY_SHORT: f32 = 900.0;

struct Hoister<'g, 'l> {
    /// At the end of the block before the loop.
    editor: Editor<'g>,
    loops: &'l Loops,
    index: usize,
    poll: Value,
    kills: Kills,
    /// The blocks that run in every complete pass.
    unconditional: Vec<Block>,
    /// At the start of the first pass.
    state: Value,
    place: FrameState,
    may_guess: &'l dyn Fn(Guess) -> bool,
    /// No test that remains in the loop so far says anything of an invariant's class.
    are_classes_settled: bool,
}

pub fn hoist(graph: &mut Graph, loops: &Loops, may_guess: &dyn Fn(Guess) -> bool) {
    for index in 0..loops.all.len() {
        if let Some(hoister) = Hoister::new(graph, loops, index, may_guess) {
            hoister.run();
        }
    }
}

/// Leaves the range checks and the poll, so that all can be done later.
pub fn hoist_invariants(graph: &mut Graph, loops: &Loops, index: usize, may_guess: &dyn Fn(Guess) -> bool) {
    if let Some(mut hoister) = Hoister::new(graph, loops, index, may_guess) {
        hoister.move_invariants();
    }
}

impl<'g, 'l> Hoister<'g, 'l> {
    fn new(
        graph: &'g mut Graph,
        loops: &'l Loops,
        index: usize,
        may_guess: &'l dyn Fn(Guess) -> bool,
    ) -> Option<Self> {
        let found = &loops.all[index];
        let &poll = graph[found.header].nodes.iter().find(|&&node| graph[node].op == Op::Poll)?;
        let Op::State(place) = graph[graph[poll].state].op else { return None };
        let mut kills = Kills::default();
        found.nodes(graph).for_each(|node| kills.add(graph[node].op));
        let mut first_pass: Substitution =
            graph.phis(found.header).map(|phi| (phi, graph[phi].args[0])).collect();
        let (unconditional, state) = (found.unconditional_blocks(graph), graph[poll].state);
        let mut editor = Editor { graph, block: found.entry };
        let state = editor.substitute(state, &mut first_pass);
        Some(Self {
            editor,
            loops,
            index,
            poll,
            kills,
            unconditional,
            state,
            place,
            may_guess,
            are_classes_settled: true,
        })
    }

    fn graph(&self) -> &Graph {
        self.editor.graph
    }

    fn is_invariant(&self, value: Value) -> bool {
        is_invariant(self.graph(), self.loops, self.index, value)
    }

    fn guess(&self, reason: Reason) -> Option<Guess> {
        Some(Guess { method: self.place.method, bci: self.place.bci, reason })
            .filter(|&guess| (self.may_guess)(guess))
    }

    fn run(mut self) {
        let found = &self.loops.all[self.index];
        let passes = self.graph()[found.header].frequency / self.graph()[found.entry].frequency;
        if passes > FEWEST_PASSES {
            self.move_invariants();
            self.read_carried_fields();
        }
        if passes >= WORTH_PREDICATING {
            self.order_exit_test();
        }
        let counted = Counted::of(self.graph(), self.loops, self.index)
            .filter(|&counted| self.rule_out_wrapping(counted));
        if let Some(counted) = counted.filter(|_| passes >= WORTH_PREDICATING) {
            self.predicate_ranges(counted);
        }
        let counts_ints = counted.filter(|counted| counted.ty == Type::Int);
        if let Some(counted) = counts_ints {
            self.editor.graph[counted.counter].info = counted.bounds(self.graph());
        }
        let looks_short = found.is_innermost && passes < USUALLY_SHORT;
        if self.always_calls()
            || looks_short && counts_ints.is_some_and(|counted| self.guard_shortness(counted))
        {
            self.editor.graph[found.header].nodes.retain(|&node| node != self.poll);
        }
    }

    fn move_invariants(&mut self) {
        let (found, mut has_invariant_branch) = (&self.loops.all[self.index], false);
        for &block in &found.blocks {
            let is_frequent =
                self.graph()[block].frequency >= WORTH_MOVING * self.graph()[found.header].frequency;
            let is_own = self.loops.around(block) == Some(self.index);
            let guess = self
                .guess(Reason::Hoisted)
                .filter(|_| !has_invariant_branch || self.unconditional.contains(&block));
            let mut nodes = std::mem::take(&mut self.editor.graph[block].nodes);
            nodes.retain(|&node| {
                let has_moved = is_frequent && is_own && self.try_move(node, guess);
                if !has_moved {
                    has_invariant_branch |= self.note_staying(node);
                }
                !has_moved
            });
            self.editor.graph[block].nodes = nodes;
        }
    }

    /// The next copy of the graph makes variables of those whose first values it knows.
    fn read_carried_fields(&mut self) {
        for (place, object) in carried_fields(self.graph(), self.loops, self.index, &self.kills) {
            if self.ensure_readable(place, &[object], self.guess(Reason::Hoisted)) {
                self.editor.add(Op::Load(place), Type::of(place.basic_type()), &[object]);
            }
        }
    }

    /// True for a branch that goes the same way in every pass.
    fn note_staying(&mut self, value: Value) -> bool {
        let node = &self.graph()[value];
        let is_fixed_test = matches!(node.op, Op::Branch(_) | Op::Guard(..) | Op::Switch(_))
            && node.args.iter().all(|&arg| self.is_invariant(arg));
        let reads_class = matches!(node.op, Op::ClassIndex | Op::IsSubtype(_) | Op::Mirror)
            && self.is_invariant(node.args[0]);
        let is_opaque = matches!(node.op, Op::Call(_) | Op::Intrinsic { .. } | Op::Leaf(_) | Op::Gate(_));
        let is_branch = !matches!(node.op, Op::Guard(..));
        self.are_classes_settled &= !(is_fixed_test || reads_class || is_opaque);
        is_fixed_test && is_branch
    }

    /// `guess` is for guards that may be moved or added.
    fn try_move(&mut self, value: Value, guess: Option<Guess>) -> bool {
        let Node { op, ty, args, .. } = self.graph()[value].clone();
        if op == Op::Phi || !args.iter().all(|&arg| self.is_invariant(arg)) {
            return false;
        }
        let moves = match op {
            Op::Binary(BinaryOp::Div | BinaryOp::Rem) => ty.is_float(),
            Op::Math(Math::UnsignedDivide | Math::UnsignedRemainder) | Op::ComponentIndex => false,
            Op::Length | Op::ClassIndex => self.ensure_non_null(args[0], guess),
            Op::Load(place) if !self.kills.includes(place) => self.ensure_readable(place, &args, guess),
            Op::Guard(cond, own) if let Some(guess) = guess => {
                // A new class is the fault of the profile, and the loop's other guards should move again.
                let guess =
                    if matches!(own.reason, Reason::Class | Reason::ThirdClass) { own } else { guess };
                (self.editor.graph[value].op, self.editor.graph[value].state) =
                    (Op::Guard(cond, guess), self.state);
                true
            }
            _ => op.is_pure(),
        };
        if moves {
            if op.is_pure() && op != Op::Length {
                // What was known of it may have followed from a test in the loop.
                self.editor.graph[value].info = Info::ANY;
            }
            self.editor.place(value);
        }
        moves
    }

    /// The guard is dropped later if another has checked the same.
    fn ensure_non_null(&mut self, object: Value, guess: Option<Guess>) -> bool {
        self.graph()[object].info.is_non_null
            || guess.is_some_and(|guess| {
                let null = self.editor.constant(Type::Ref, 0);
                self.editor.guard(Test::new(Cond::NE, object, null), guess, self.state);
                true
            })
    }

    fn ensure_readable(&mut self, place: Place, location: &[Value], guess: Option<Guess>) -> bool {
        let class = self.graph()[location[0]].info.class;
        match (place, guess) {
            (Place::Field(field), _) => {
                let has_field = field.is_static()
                    || self.are_classes_settled
                    || class.is_some_and(|class| class.is_subtype_of(field.class()));
                has_field && self.ensure_non_null(location[0], guess)
            }
            (Place::Element(_), Some(guess)) if self.are_classes_settled => {
                self.ensure_non_null(location[0], Some(guess));
                let length = self.editor.add(Op::Length, Type::Int, &location[..1]);
                self.editor.guard(Test::new(Cond::BELOW, location[1], length), guess, self.state);
                true
            }
            _ => false,
        }
    }

    /// Makes `<` of the `!=` with which an iterator's loop goes on, so that the loop is counted.
    fn order_exit_test(&mut self) {
        let counted = Counted::with_any_test(self.graph(), self.loops, self.index)
            .filter(|counted| counted.cond == Cond::NE && counted.step.abs() == 1);
        let Some((counted, guess)) = counted.zip(self.guess(Reason::Range)) else { return };
        let stays = if counted.step > 0 { Cond::LT } else { Cond::GT };
        self.editor.guard(
            Test::new(stays.with(Cond::EQ, true), counted.first, counted.limit),
            guess,
            self.state,
        );
        let header = self.loops.all[self.index].header;
        let (branch, first_successor) = (self.graph().terminator(header), self.graph()[header].successors[0]);
        let cond = if self.loops.contains(self.index, first_successor) { stays } else { stays.negated() };
        let branch = &mut self.editor.graph[branch];
        (branch.op, branch.args) =
            (Op::Branch(cond), Operands::from_slice(&[counted.counter, counted.limit]));
    }

    fn rule_out_wrapping(&mut self, counted: Counted) -> bool {
        !counted.may_wrap(self.graph())
            || self.guess(Reason::Range).is_some_and(|guess| {
                let safe = self.editor.constant(counted.ty, counted.safe_limit());
                self.editor.guard(
                    Test::new(if counted.step > 0 { Cond::LE } else { Cond::GE }, counted.limit, safe),
                    guess,
                    self.state,
                );
                true
            })
    }

    /// A linear index is in range in every pass if it is in the first and the last.
    fn predicate_ranges(&mut self, counted: Counted) {
        let Some(guess) = self.guess(Reason::Range) else { return };
        let (loops, index, mut ends) = (self.loops, self.index, None);
        for block in self.unconditional.clone().into_iter().skip(1) {
            let mut nodes = std::mem::take(&mut self.editor.graph[block].nodes);
            nodes.retain(|&node| {
                let Some(Test { left: position, right: length, .. }) = self.range_check(node, counted) else {
                    return true;
                };
                let length = self.editor.widen(length);
                let bound = self.editor.select(counted.runs(), length, 1);
                for counter in *ends.get_or_insert_with(|| self.guarded_ends(counted, guess)) {
                    let end = counted.evaluate(&mut self.editor, position, counter, &|graph, value| {
                        is_invariant(graph, loops, index, value)
                    });
                    let end = self.editor.select(counted.runs(), end, 0);
                    self.editor.guard(Test::new(Cond::BELOW, end, bound), guess, self.state);
                }
                false
            });
            self.editor.graph[block].nodes = nodes;
        }
    }

    /// An int cannot count further than the reasoning about linear indices allows, but a long must be checked.
    fn guarded_ends(&mut self, counted: Counted, guess: Guess) -> [Value; 2] {
        if counted.ty == Type::Long {
            let distance = counted.distance(&mut self.editor);
            let distance = self.editor.select(counted.runs(), distance, 0);
            let most = self.editor.constant(Type::Long, MOST_DISTANCE);
            self.editor.guard(Test::new(Cond::BELOW, distance, most), guess, self.state);
        }
        counted.ends(&mut self.editor)
    }

    /// The test of a guard that checks a linear index, unless the loop's own test implies it.
    fn range_check(&self, node: Value, counted: Counted) -> Option<Test> {
        let graph = self.graph();
        let test = graph.test(node).filter(|_| matches!(graph[node].op, Op::Guard(..)))?;
        let test = [test, test.mirrored()].into_iter().find(|test| test.cond.ordered() == Cond::LT)?;
        let is_natural =
            test.left == counted.counter && counted.step > 0 && graph[counted.first].info.low >= 0;
        // For such a counter, a signed comparison with a length is a range check too.
        (test.cond.is_unsigned() || is_natural && graph[test.right].op == Op::Length).then_some(())?;
        let is_implied = is_natural && test.right == counted.limit && counted.cond == Cond::LT;
        let is_candidate = self.is_invariant(test.right) && !is_implied;
        (is_candidate && counted.is_linear(graph, test.left, &|value| self.is_invariant(value)))
            .then_some(test)
    }

    /// Every method polls when it is entered.
    fn always_calls(&self) -> bool {
        let calls_java = |&node: &Value| match self.graph()[node].op {
            Op::Call(callee) => !matches!(callee, Callee::Runtime(_)),
            _ => false,
        };
        self.unconditional.iter().any(|&block| self.graph()[block].nodes.iter().any(calls_java))
    }

    fn guard_shortness(&mut self, counted: Counted) -> bool {
        let may_take_long = |node: Value| {
            matches!(
                self.graph()[node].op,
                Op::Intrinsic { .. } | Op::Leaf(Helper::MoveElements) | Op::New(_) | Op::NewArray(_)
            )
        };
        let is_quick = !self.loops.all[self.index].nodes(self.graph()).any(may_take_long);
        let Some(guess) = self.guess(Reason::LongLoop).filter(|_| is_quick) else { return false };
        let distance = counted.distance(&mut self.editor);
        let most = self.editor.constant(Type::Long, SHORT_LOOP * counted.step.abs());
        self.editor.guard(Test::new(Cond::LE, distance, most), guess, self.state);
        true
    }
}
