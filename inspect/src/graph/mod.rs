//! A heap dump as a graph of who keeps whom alive, in 8 bytes for each object and 4 for each reference.
//!
//! Nodes are numbered: the root of everything, the objects in the file's order, the classes, and a node
//! for each thread's stack. Weak and phantom references are no edges. Nor are those that `ranks` leaves out.

#![forbid(unsafe_code)]

mod classes;
mod column;
mod details;
mod ids;
mod index;
mod link;
mod ranks;
mod sizes;

use std::collections::VecDeque;
use std::ops::Range;

pub use classes::{Class, ClassKind};
pub use column::{BATCH, Column, warm};
pub use details::Details;
pub use sizes::Sizes;

use crate::hprof::{Input, Progress, Reader, Result, Root, Source};

pub type Node = u32;

/// No edge leads here, so in a slot it stands for null.
pub const ROOT: Node = 0;

/// Marks a slot whose reference is no edge.
const NO_EDGE: Node = 1 << 31;

/// Where the edge in a slot leads; [`ROOT`] if it has none.
#[inline]
pub fn edge(slot: Node) -> Node {
    if slot & NO_EDGE == 0 { slot } else { ROOT }
}

pub struct Graph {
    pub classes: Vec<Class>,
    pub stacks: Vec<Stack>,
    /// Why each of the root's successors is one.
    pub roots: Vec<Root>,
    /// The direct buffers that own their memory, with its size.
    pub buffers: Vec<(Node, u64)>,
    pub sizes: Sizes,
    /// By node, up to the last object: an index of `classes`.
    class_of: Vec<u32>,
    /// By node, and one more: where its slots start.
    starts: Column,
    /// What the references of each node lead to, and last its class if that can be unloaded. A primitive
    /// array has one slot, which holds its length and is marked as no edge.
    slots: Column,
    /// The slots of the referents of soft and final references.
    soft_slots: Vec<u32>,
    /// The first node in each segment of the file.
    segments: Vec<Node>,
    /// The index of `java.lang.Class`.
    class_class: u32,
}

pub struct Stack {
    /// The `java.lang.Thread`, or [`ROOT`].
    pub thread: Node,
    /// The newest first.
    pub frames: Vec<std::sync::Arc<str>>,
    /// By slot: an index of `frames`, or one beyond them.
    pub depths: Vec<u32>,
}

#[derive(Clone, Copy)]
pub enum Kind<'a> {
    Root,
    /// An instance or array of this class.
    Object(&'a Class),
    /// This class itself, with its static fields.
    Class(&'a Class),
    Stack(&'a Stack),
}

impl Graph {
    /// Reads the file twice. `progress` is told what share of that is done.
    pub fn load(source: &mut dyn Source, progress: Progress) -> Result<Graph> {
        let index =
            index::Index::read(Reader::new(Input::from_start(source, &|share| progress(share * 0.3))?)?)?;
        let mut graph = link::link(
            index,
            Reader::new(Input::from_start(source, &|share| progress(0.3 + share * 0.7))?)?,
        )?;
        graph.mark_outranked_references();
        Ok(graph)
    }

    pub fn node_count(&self) -> usize {
        self.starts.len() - 1
    }

    pub fn objects(&self) -> Range<Node> {
        ROOT + 1..self.class_of.len() as Node
    }

    pub fn node_of_class(&self, index: usize) -> Node {
        (self.class_of.len() + index) as Node
    }

    pub fn node_of_stack(&self, index: usize) -> Node {
        self.node_of_class(self.classes.len() + index)
    }

    #[inline]
    pub fn kind(&self, node: Node) -> Kind<'_> {
        match (node as usize).checked_sub(self.class_of.len()) {
            None if node == ROOT => Kind::Root,
            None => Kind::Object(&self.classes[self.class_of[node as usize] as usize]),
            Some(index) if index < self.classes.len() => Kind::Class(&self.classes[index]),
            Some(index) => Kind::Stack(&self.stacks[index - self.classes.len()]),
        }
    }

    /// The index of the class of which the node is an instance; none for the root and the stacks.
    #[inline]
    pub fn class_index(&self, node: Node) -> Option<usize> {
        match self.kind(node) {
            Kind::Object(_) => Some(self.class_of[node as usize] as usize),
            Kind::Class(_) => Some(self.class_class as usize),
            Kind::Root | Kind::Stack(_) => None,
        }
    }

    pub fn class(&self, node: Node) -> Option<&Class> {
        self.class_index(node).map(|index| &self.classes[index])
    }

    #[inline]
    fn slot_range(&self, node: Node) -> Range<usize> {
        self.starts[node as usize] as usize..self.starts[node as usize + 1] as usize
    }

    /// Its references, the null ones included, for [`edge`] to read.
    #[inline]
    pub fn slots(&self, node: Node) -> &[Node] {
        &self.slots[self.slot_range(node)]
    }

    #[inline]
    pub fn successors(&self, node: Node) -> impl Iterator<Item = Node> {
        self.slots(node).iter().copied().map(edge).filter(|&target| target != ROOT)
    }

    /// Searches breadth first from the nodes in `queue`. `reach` is given both ends of each edge and the mark
    /// of its target, and says whether to go on from there.
    #[inline]
    pub fn spread<T: Copy + Into<u32>>(
        &self,
        queue: &mut VecDeque<Node>,
        marks: &mut [T],
        mut reach: impl FnMut(Node, Node, &mut T) -> bool,
    ) {
        let (mut batch, starts, slots) = (Vec::new(), &*self.starts, &*self.slots);
        while !queue.is_empty() {
            let slots_of =
                |node: Node| &slots[starts[node as usize] as usize..starts[node as usize + 1] as usize];
            batch.extend(queue.drain(..queue.len().min(BATCH)).map(|node| (node, slots_of(node))));
            warm(batch.iter().filter_map(|(_, slots)| slots.first().copied()));
            warm(batch.iter().flat_map(|(_, slots)| *slots).map(|&slot| marks[edge(slot) as usize].into()));
            for (from, slots) in batch.drain(..) {
                for to in slots.iter().copied().map(edge) {
                    if reach(from, to, &mut marks[to as usize]) {
                        queue.push_back(to);
                    }
                }
            }
        }
    }

    /// What an instance's field of this name refers to. Of several, it is the most basic class's.
    pub fn field(&self, node: Node, name: &str) -> Option<Node> {
        let Kind::Object(class) = self.kind(node) else { return None };
        let slot = class.references.iter().rposition(|field| &*field.name == name)?;
        self.slots(node).get(slot).map(|target| target & !NO_EDGE).filter(|&target| target != ROOT)
    }

    /// In bytes, a multiple of 8, without anything that it refers to.
    #[inline]
    pub fn size(&self, node: Node) -> u64 {
        match self.kind(node) {
            Kind::Root | Kind::Stack(_) => 0,
            Kind::Class(class) => class.own_size,
            Kind::Object(class) => match class.kind {
                ClassKind::Instance => class.instance_size,
                ClassKind::PrimitiveArray(element) => {
                    self.sizes.array(element, self.slots(node)[0] & !NO_EDGE)
                }
                ClassKind::ObjectArray => {
                    let length = self.slots(node).len() - usize::from(!class.is_permanent);
                    self.sizes.array(rjvm_classfile::BasicType::Reference, length as u32)
                }
            },
        }
    }
}
