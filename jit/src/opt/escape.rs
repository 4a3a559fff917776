//! Finds the objects that need not be allocated, because only their own fields, locks and states use them.
//!
//! An object that is stored in another such object counts as escaping. Once the outer one is gone, another
//! round finds the inner one. A phi of such objects is one too, if it is all that is left of each.

use foldhash::HashMap;
use rjvm_runtime::object::size_of_type;
use rjvm_runtime::{Class, KnownClass};

use crate::ir::*;
use crate::runtime::Helper;

/// Each path carries all the slots, so their number is bounded.
const MOST_SLOTS: usize = 400;
const MOST_CONTENTS: usize = 40;

/// An object whose lock count and contents are variables: the slots from `first`.
#[derive(Clone, Copy)]
pub struct Replaced {
    pub class: &'static Class,
    pub first: usize,
    /// The number of its fields or elements.
    pub contents: usize,
    pub is_box: bool,
}

#[derive(Default)]
pub struct Replacements {
    /// By allocation or phi.
    pub objects: HashMap<Value, Replaced>,
    pub slots: usize,
}

impl Replaced {
    /// The slot that a node reads or writes, if its first operand is this object.
    pub fn slot_of(self, graph: &Graph, node: &Node) -> Option<usize> {
        let index = match node.op {
            Op::Lock | Op::Unlock => return Some(self.first),
            Op::Load(Place::Field(field)) | Op::Store(Place::Field(field)) => {
                instance_fields(self.class).position(|own| Meta(own) == field)?
            }
            Op::Load(Place::Element(element)) | Op::Store(Place::Element(element)) => {
                let fits = self.class.is_array()
                    && Type::of(element) == Type::of(self.class.basic_type)
                    && size_of_type(element) == size_of_type(self.class.basic_type);
                graph.constant(node.args[1]).filter(|_| fits)?.try_into().ok()?
            }
            _ => return None,
        };
        (index < self.contents).then_some(self.first + 1 + index)
    }

    /// Its lock count and its contents.
    pub fn slots(self) -> std::ops::Range<usize> {
        self.first..self.first + 1 + self.contents
    }

    pub fn types(self) -> Vec<Type> {
        match self.class.is_array() {
            true => vec![Type::of(self.class.basic_type); self.contents],
            false => instance_fields(self.class).map(|field| Type::of(field.basic_type)).collect(),
        }
    }
}

fn candidate(graph: &Graph, node: &Node) -> Option<Replaced> {
    let (class, contents) = match node.op {
        // The collector must see references.
        Op::New(class) if !class.is_a(KnownClass::Reference) => (class.0, instance_fields(class.0).count()),
        Op::NewArray(class) => (class.0, usize::try_from(graph.constant(node.args[0])?).ok()?),
        Op::Boxed(class) => (class.0, 1),
        _ => return None,
    };
    (contents <= MOST_CONTENTS).then_some(Replaced {
        class,
        first: 0,
        contents,
        is_box: matches!(node.op, Op::Boxed(_)),
    })
}

/// Whether a node can do without the object that is its operand at `position`.
fn is_harmless(graph: &Graph, node: &Node, position: usize, object: Replaced) -> bool {
    match node.op {
        // A box may be the same as another.
        Op::Guard(..) | Op::Branch(_) | Op::Select(_) => {
            position < 2 && (!object.is_box || graph.constant(node.args[1 - position]).is_some())
        }
        Op::Lock | Op::Unlock if object.is_box => false,
        // A lock that is gone is never waited for.
        Op::Phi | Op::ClassIndex | Op::Keep | Op::Call(Callee::Runtime(Helper::Lock)) => true,
        _ => position == 0 && object.slot_of(graph, node).is_some(),
    }
}

/// Drops the phis that have other inputs than candidates of their kind, and the inputs of all other phis.
fn settle_phis(graph: &Graph, phis: &[Value], objects: &mut HashMap<Value, Replaced>) {
    loop {
        let count = objects.len();
        for phi in phis {
            let kind = |value: &Value| objects.get(value).map(|object| (Meta(object.class), object.is_box));
            if kind(phi).is_none() || graph[*phi].args.iter().any(|input| kind(input) != kind(phi)) {
                graph[*phi].args.iter().chain([phi]).for_each(|value| _ = objects.remove(value));
            }
        }
        if objects.len() == count {
            return;
        }
    }
}

/// Whether each input ends where the phi begins, so that the object never has two names.
fn takes_over(graph: &Graph, liveness: &Liveness, phi: Value) -> bool {
    let block = graph[phi].block;
    graph[phi].args.iter().enumerate().all(|(edge, &input)| {
        !liveness.is_live_at(block, input)
            && graph.phis(block).all(|other| other == phi || graph[other].args[edge] != input)
    })
}

pub fn find(graph: &Graph) -> Replacements {
    let order = graph.reverse_postorder();
    let nodes = || order.iter().flat_map(|&block| &graph[block].nodes).map(|&value| (value, &graph[value]));
    let (mut objects, mut phis) = (HashMap::<Value, Replaced>::default(), Vec::new());
    for (value, node) in nodes() {
        let is_phi = node.op == Op::Phi && node.ty == Type::Ref;
        let inherited = || objects.get(&node.args[0]).copied().filter(|object| !object.class.is_array());
        let object = if is_phi { inherited() } else { candidate(graph, node) };
        objects.extend(object.map(|object| (value, object)));
        phis.extend(is_phi.then_some(value));
    }
    if objects.is_empty() {
        return Replacements::default();
    }
    for (_, node) in nodes() {
        for (position, arg) in node.args.iter().enumerate().filter(|(_, arg)| graph[**arg].ty == Type::Ref) {
            if objects.get(arg).is_some_and(|&object| !is_harmless(graph, node, position, object)) {
                objects.remove(arg);
            }
        }
    }
    settle_phis(graph, &phis, &mut objects);
    if phis.iter().any(|phi| objects.contains_key(phi)) {
        let liveness = Liveness::new(graph, &order);
        phis.iter()
            .filter(|&&phi| objects.contains_key(&phi) && !takes_over(graph, &liveness, phi))
            .collect::<Vec<_>>()
            .into_iter()
            .for_each(|phi| _ = objects.remove(phi));
    }
    let mut room = MOST_SLOTS;
    for (value, _) in nodes() {
        match objects.get(&value).map(|object| room.checked_sub(1 + object.contents)) {
            Some(Some(left)) => room = left,
            Some(None) => _ = objects.remove(&value),
            None => {}
        }
    }
    settle_phis(graph, &phis, &mut objects);
    let mut slots = 0;
    for (value, _) in nodes() {
        objects
            .entry(value)
            .and_modify(|object| (object.first, slots) = (slots, slots + 1 + object.contents));
    }
    Replacements { objects, slots }
}
