//! Fields that a loop reads and then writes in every pass, such as the position of a buffer or an iterator.
//!
//! Their values go round the loop in phis, so that a pass need not wait for the store of the one before. The
//! stores stay where they are.

use rjvm_classfile::BasicType;

use super::counted::is_invariant;
use crate::emit::Kills;
use crate::ir::*;

/// Each takes a register.
const MOST_CARRIED: usize = 3;

/// Each with its object, which is invariant. `kills` are those of the loop.
pub fn carried_fields(graph: &Graph, loops: &Loops, index: usize, kills: &Kills) -> Vec<(Place, Value)> {
    let (found, mut carried) = (&loops.all[index], Vec::new());
    if kills.everything || !found.is_innermost {
        return carried;
    }
    let is_read = |place: Place, object: Value| {
        found.nodes(graph).any(|node| graph[node].op == Op::Load(place) && graph[node].args[0] == object)
    };
    for &node in found.unconditional_blocks(graph).into_iter().flat_map(|block| &graph[block].nodes) {
        if let (Op::Store(place @ Place::Field(field)), &[object, _]) =
            (graph[node].op, &graph[node].args[..])
            && carried.len() < MOST_CARRIED
            && field.basic_type != BasicType::Reference
            && is_invariant(graph, loops, index, object)
            && !carried.contains(&(place, object))
            && is_read(place, object)
        {
            carried.push((place, object));
        }
    }
    carried
}
