//! Removes phis that choose between equal values, and nodes that nothing needs.

use crate::ir::*;
use crate::runtime::Helper;

/// True if a phi was replaced, so that its users may now fold.
pub fn clean(graph: &mut Graph) -> bool {
    let order = graph.reverse_postorder();
    let has_replaced = remove_redundant_phis(graph, &order);
    let (mut is_needed, mut work) = (vec![false; graph.nodes.len()], Vec::new());
    for &block in &order {
        let is_idle = |value: Value| match graph[value].op {
            Op::NewArray(_) => graph.is_small_array(graph[value].args[0]),
            // What looked like a loop may never go round.
            Op::Poll => !graph[block].is_loop_header,
            // An exception that its handler ignores need not be made.
            Op::Call(Callee::Runtime(Helper::Raise)) => true,
            op => op.is_removable(),
        };
        work.extend(graph[block].nodes.iter().filter(|&&value| !is_idle(value)));
    }
    while let Some(value) = work.pop() {
        if Value::is_some(value) && !std::mem::replace(&mut is_needed[value.index()], true) {
            work.extend(&graph[value].args);
            work.push(graph[value].state);
        }
    }
    order.iter().for_each(|&block| graph[block].nodes.retain(|value| is_needed[value.index()]));
    has_replaced
}

fn remove_redundant_phis(graph: &mut Graph, order: &[Block]) -> bool {
    let phis: Vec<Value> = order.iter().flat_map(|&block| graph.phis(block)).collect();
    let mut replacements = foldhash::HashMap::<Value, Value>::default();
    let resolve = |replacements: &foldhash::HashMap<Value, Value>, value: Value| {
        std::iter::successors(Some(value), |value| replacements.get(value).copied()).last().unwrap_or(value)
    };
    loop {
        let found = replacements.len();
        for &phi in &phis {
            let mut inputs =
                graph[phi].args.iter().map(|&arg| resolve(&replacements, arg)).filter(|&input| input != phi);
            if let Some(only) = inputs
                .next()
                .filter(|&first| !replacements.contains_key(&phi) && inputs.all(|input| input == first))
            {
                replacements.insert(phi, only);
            }
        }
        if replacements.len() == found {
            break;
        }
    }
    if !replacements.is_empty() {
        let mut is_replaced = vec![false; graph.nodes.len()];
        replacements.keys().for_each(|phi| is_replaced[phi.index()] = true);
        let args = graph.nodes.iter_mut().flat_map(|node| &mut node.args);
        args.filter(|arg| arg.is_some() && is_replaced[arg.index()])
            .for_each(|arg| *arg = resolve(&replacements, *arg));
    }
    !replacements.is_empty()
}
