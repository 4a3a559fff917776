//! The passes between parsing and lowering.

mod carried;
mod clean;
mod copy;
mod counted;
mod edit;
mod escape;
mod hoist;
mod unroll;
mod unswitch;
mod vectorise;

use self::escape::Replacements;
use crate::ir::{Graph, Guess, Loops};
use crate::world::World;

/// How deeply objects can be nested and still be removed.
const ESCAPE_ROUNDS: u32 = 5;
/// How many loops a unit may gain by unswitching.
const UNSWITCH_ROUNDS: u32 = 6;

pub fn optimise(mut graph: Graph, world: &mut World, may_guess: &dyn Fn(Guess) -> bool) -> Graph {
    let mut rebuild = |graph: &mut Graph, replaced: &Replacements, round: u32| {
        *graph = copy::copy(graph, world, replaced, round);
        clean::clean(graph);
    };
    let mut may_fold = clean::clean(&mut graph);
    for round in 0..ESCAPE_ROUNDS {
        let replaced = escape::find(&graph);
        if replaced.objects.is_empty() {
            break;
        }
        rebuild(&mut graph, &replaced, round);
        may_fold = false;
    }
    if graph.blocks.iter().any(|block| block.is_loop_header) {
        let mut loops = Loops::of(&graph);
        for _ in 0..UNSWITCH_ROUNDS {
            let has_split = unswitch::candidates(&graph, &loops).iter().any(|candidate| {
                hoist::hoist_invariants(&mut graph, &loops, candidate.index, may_guess);
                candidate.unswitch(&mut graph)
            });
            if !has_split {
                break;
            }
            clean::clean(&mut graph);
            rebuild(&mut graph, &Replacements::default(), 0);
            loops = Loops::of(&graph);
        }
        hoist::hoist(&mut graph, &loops, may_guess);
        rebuild(&mut graph, &Replacements::default(), 0);
        let loops = Loops::of(&graph);
        if unroll::unroll(&mut graph, &loops) {
            rebuild(&mut graph, &Replacements::default(), 0);
        }
    } else if may_fold {
        rebuild(&mut graph, &Replacements::default(), 0);
    }
    graph
}
