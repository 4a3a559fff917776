//! Finds the objects that need not be allocated, because only their own fields, locks and states use them.
//!
//! An object that is stored in another such object counts as escaping. Once the outer one is gone, another
//! round finds the inner one.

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
}

#[derive(Default)]
pub struct Replacements {
    /// By allocation.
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
        _ => return None,
    };
    (contents <= MOST_CONTENTS).then_some(Replaced { class, first: 0, contents })
}

pub fn find(graph: &Graph) -> Replacements {
    let order = graph.reverse_postorder();
    let nodes = || order.iter().flat_map(|&block| &graph[block].nodes).map(|&value| (value, &graph[value]));
    let candidates: Vec<_> =
        nodes().filter_map(|(value, node)| Some((value, candidate(graph, node)?))).collect();
    let mut objects: HashMap<_, _> = candidates.iter().copied().collect();
    for (_, node) in nodes().take_while(|_| !candidates.is_empty()) {
        for (position, arg) in node.args.iter().enumerate() {
            let is_harmless = |object: &Replaced| match node.op {
                Op::Guard(..) | Op::Branch(_) | Op::Select(_) => position < 2,
                // A lock that is gone is never waited for.
                Op::Keep | Op::Call(Callee::Runtime(Helper::Lock)) => true,
                _ => position == 0 && object.slot_of(graph, node).is_some(),
            };
            if matches!(graph[*arg].op, Op::New(_) | Op::NewArray(_))
                && !objects.get(arg).is_some_and(is_harmless)
            {
                objects.remove(arg);
            }
        }
    }
    let mut replacements = Replacements::default();
    for (value, object) in candidates.into_iter().filter(|(value, _)| objects.contains_key(value)) {
        if replacements.slots < MOST_SLOTS {
            replacements.objects.insert(value, Replaced { first: replacements.slots, ..object });
            replacements.slots += 1 + object.contents;
        }
    }
    replacements
}
