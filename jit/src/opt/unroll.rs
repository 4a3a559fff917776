//! Unrolls or vectorises small counted loops. A new loop does several passes at a time, and the old one the few
//! that are left.

use rjvm_classfile::bytecode::BinaryOp;

use super::counted::Counted;
use super::edit::{Editor, Substitution, end_block};
use super::vectorise;
use crate::ir::*;

const FEWEST_PASSES: f32 = 12.0;
/// In nodes, of which a guard counts for several.
const LARGEST_BODY: usize = 72;
const GUARD_COST: usize = 5;
const MOST_COPIES: usize = 4;

const VECTORS_PER_PASS: usize = 2;
/// Each pass folds its lanes into a scalar, which takes several instructions.
const VECTORS_TO_REDUCE: usize = 8;

struct Plan<'l> {
    found: &'l Loop,
    counted: Counted,
    /// The old passes in one new pass.
    copies: usize,
    vectors: Option<vectorise::Plan>,
}

/// True if a loop was unrolled.
pub fn unroll(graph: &mut Graph, loops: &Loops) -> bool {
    let plans: Vec<_> = (0..loops.all.len()).filter_map(|index| plan(graph, loops, index)).collect();
    plans.iter().for_each(|plan| add_main_loop(graph, plan));
    !plans.is_empty()
}

fn plan<'l>(graph: &Graph, loops: &'l Loops, index: usize) -> Option<Plan<'l>> {
    let (found, counted) = (&loops.all[index], Counted::of(graph, loops, index)?);
    let &[header, body] = &found.blocks[..] else { return None };
    let only_tests =
        graph[header].nodes.iter().all(|&node| matches!(graph[node].op, Op::Phi | Op::Poll | Op::Branch(_)));
    let cost = |&node: &Value| match graph[node].op {
        Op::Guard(..) => Some(GUARD_COST),
        Op::Keep => Some(0),
        Op::Binary(BinaryOp::Div | BinaryOp::Rem) | Op::Math(Math::Sqrt) | Op::IsSubtype(_) => None,
        Op::Store(place) if place.basic_type() == rjvm_classfile::BasicType::Reference => None,
        op => (op.is_pure() || matches!(op, Op::Load(_) | Op::Store(_) | Op::Jump)).then_some(1),
    };
    let passes = graph[header].frequency / graph[found.entry].frequency.max(0.1);
    (only_tests && passes >= FEWEST_PASSES).then_some(())?;
    if let Some(vectors) =
        vectorise::Plan::of(graph, found, counted).filter(|plan| passes >= 2.0 * plan.lanes() as f32)
    {
        let per_pass = match vectors.reduction {
            Some(_) if passes >= (4 * VECTORS_TO_REDUCE * vectors.lanes()) as f32 => VECTORS_TO_REDUCE,
            _ if vectors.lanes() <= MOST_COPIES => VECTORS_PER_PASS,
            _ => 1,
        };
        let copies = vectors.lanes() * per_pass;
        return Some(Plan { found, counted, copies, vectors: Some(vectors) });
    }
    let copies = (LARGEST_BODY / graph[body].nodes.iter().map(cost).sum::<Option<usize>>()?).min(MOST_COPIES);
    (copies >= 2).then(|| Plan { found, counted, copies: 1 << copies.ilog2(), vectors: None })
}

/// Copies the body, for these values of the phis, and gives their next ones.
fn add_pass(editor: &mut Editor, found: &Loop, mut substitution: Substitution) -> Substitution {
    let nodes = editor.graph[found.latch].nodes.split_last().map(|(_, nodes)| nodes.to_vec());
    for node in nodes.unwrap_or_default() {
        let copy = editor.duplicate(node, &mut substitution);
        editor.place(copy);
    }
    let phis: Vec<_> = editor.graph.phis(found.header).collect();
    phis.into_iter()
        .map(|phi| (phi, editor.substitute(editor.graph[phi].args[1], &mut substitution)))
        .collect()
}

fn add_main_loop(graph: &mut Graph, &Plan { found, counted, copies, ref vectors }: &Plan) {
    // The last copy's counter must pass the test too. Clamping keeps the nearer limit from wrapping.
    let reach = (copies as i64 - 1) * counted.step;
    let (least, most) = counted.extremes();
    let (clamp, extreme) = if reach > 0 { (Math::Max, least) } else { (Math::Min, most) };
    let mut editor = Editor { graph, block: found.entry };
    let bound = editor.constant(counted.ty, extreme + reach);
    let clamped = editor.add(Op::Math(clamp), counted.ty, &[counted.limit, bound]);
    let limit = editor.binary_with(BinaryOp::Add, clamped, -reach);
    let limit =
        vectors.as_ref().map_or(limit, |plan| plan.limit_unless_overlapping(&mut editor, counted, limit));

    let (entries, passes) = (graph[found.entry].frequency, graph[found.header].frequency / copies as f32);
    let [header, body, exit] =
        [passes, passes - entries, entries].map(|frequency| graph.add_block(frequency));
    graph[found.entry].successors.clear();
    graph.connect(found.entry, header);
    let old_phis: Vec<_> = graph.phis(found.header).collect();
    let mut substitution = Substitution::default();
    for &old in &old_phis {
        let phi = graph.add(Op::Phi, graph[old].ty, header, &[graph[old].args[0]], Value::NONE);
        (graph[phi].info, graph[old].args[0]) = (graph[old].info, phi);
        graph[header].nodes.push(phi);
        substitution.insert(old, phi);
    }
    // A strict test fails for a clamped limit, whatever the counter.
    let strict = counted.cond.with(Cond::EQ, false);
    end_block(graph, header, Op::Branch(strict), &[substitution[&counted.counter], limit], &[body, exit]);
    end_block(graph, body, Op::Jump, &[], &[header]);
    end_block(graph, exit, Op::Jump, &[], &[]);
    graph[exit].successors.push(found.header);
    (graph[found.header].predecessors[0], graph[header].is_loop_header) = (exit, true);

    if let Some(position) = graph[found.header].nodes.iter().position(|&node| graph[node].op == Op::Poll) {
        // Overlapping arrays leave all passes to the old loop, and so does a counter once it has wrapped.
        let may_run_long = vectors.is_some() || counted.may_wrap(graph);
        let nodes = &mut graph[found.header].nodes;
        let poll = if may_run_long { nodes[position] } else { nodes.remove(position) };
        let mut editor = Editor { graph, block: header };
        let poll = editor.duplicate(poll, &mut substitution.clone());
        editor.place(poll);
    }
    let mut editor = Editor { graph, block: body };
    if let Some(plan) = vectors {
        let mut terms = Vec::new();
        for _ in 0..copies / plan.lanes() {
            let counter = substitution[&counted.counter];
            terms.extend(plan.add_passes(&mut editor, counted, counter));
            substitution
                .insert(counted.counter, editor.binary_with(BinaryOp::Add, counter, plan.lanes() as i64));
        }
        if let Some(reduction) = plan.reduction {
            substitution.insert(
                reduction.phi,
                plan.reduce(&mut editor, reduction, substitution[&reduction.phi], terms),
            );
        }
    } else {
        substitution = (0..copies).fold(substitution, |phis, _| add_pass(&mut editor, found, phis));
    }
    for &old in &old_phis {
        let phi = graph[old].args[0];
        graph[phi].args.push(substitution[&old]);
    }
    (graph[found.header].frequency, graph[found.latch].frequency) = (entries * 2.5, entries * 1.5);
}
