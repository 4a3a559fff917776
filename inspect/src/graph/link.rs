//! The second pass over a dump, which turns references into edges.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;
use rjvm_classfile::BasicType;

use super::ids::{Entry, Ids};
use super::index::Index;
use super::{BATCH, Class, ClassKind, Column, Graph, NO_EDGE, Node, ROOT, Stack, classes};
use crate::hprof::{Error, Id, Item, Reader, Result, Root, number};

/// The loaders whose classes are never unloaded, besides the bootstrap loader.
const SYSTEM_LOADERS: [&str; 4] = [
    "jdk.internal.loader.ClassLoaders$AppClassLoader",
    "jdk.internal.loader.ClassLoaders$PlatformClassLoader",
    "sun.misc.Launcher$AppClassLoader",
    "sun.misc.Launcher$ExtClassLoader",
];

pub fn link(mut index: Index, reader: Reader) -> Result<Graph> {
    let (classes, sizes) = classes::describe(&index)?;
    let class_class = classes.iter().position(|class| &*class.name == "java.lang.Class");
    let most_nodes = index.class_of.len() + classes.len() + index.roots.len();
    let mut graph = Graph {
        class_class: class_class.ok_or_else(|| Error::Inconsistent("it lacks java.lang.Class".into()))?
            as u32,
        starts: Column::with_room(most_nodes + 1),
        class_of: std::mem::take(&mut index.class_of),
        segments: std::mem::take(&mut index.segments),
        classes,
        sizes,
        stacks: Vec::new(),
        roots: Vec::new(),
        buffers: Vec::new(),
        // A slot stands for an id in the file, or is one of two that a node adds.
        slots: Column::with_room(index.length as usize / index.id_size + 2 * most_nodes),
        soft_slots: Vec::new(),
    };
    let mut entries = std::mem::take(&mut index.entries);
    let class_entry = |(&id, &class): (&Id, &u32)| Entry { id, node: graph.node_of_class(class as usize) };
    entries.extend(index.class_indices.iter().map(class_entry));
    let mut linker = Linker { graph: &mut graph, index: &index, ids: Ids::new(entries) };
    linker.find_loaders();
    let locals = linker.link_root()?;
    linker.link_objects(reader)?;
    linker.link_classes()?;
    for slots in locals {
        graph.begin_node()?;
        graph.slots.extend(slots);
    }
    graph.begin_node().map(|()| graph)
}

impl Graph {
    #[inline]
    fn begin_node(&mut self) -> Result<()> {
        self.starts.push(self.slots.len().try_into().map_err(|_| Error::TooLarge)?);
        Ok(())
    }
}

struct Linker<'a> {
    graph: &'a mut Graph,
    index: &'a Index,
    ids: Ids,
}

impl Linker<'_> {
    fn find_loaders(&mut self) {
        for (number, mention) in self.index.classes.iter().enumerate() {
            let Some(dump) = &mention.dump else { continue };
            let loader = self.ids.node(dump.loader);
            let is_object = self.graph.objects().contains(&loader);
            let loader = if is_object { loader } else { ROOT };
            let is_of_system = self.graph.class(loader).is_none_or(|it| SYSTEM_LOADERS.contains(&&*it.name));
            let class = &mut self.graph.classes[number];
            // A hidden class, whose name ends in its address, may be unloaded apart from its loader.
            let is_hidden = class.name.contains("+0x") || class.name.contains(".0x");
            (class.loader, class.loader_id, class.is_permanent) =
                (loader, dump.loader, is_of_system && !is_hidden);
        }
    }

    /// Makes the stacks too, and returns their slots.
    fn link_root(&mut self) -> Result<Vec<Vec<Node>>> {
        let Linker { graph, index, ids } = self;
        let permanent = graph.classes.iter().enumerate().filter(|(_, class)| class.is_permanent);
        let mut roots: Vec<_> =
            permanent.map(|(class, _)| (graph.node_of_class(class), Root::Class)).collect();
        let mut stacks = BTreeMap::<u32, (Stack, Vec<Node>)>::new();
        let empty = || (Stack { thread: ROOT, frames: Vec::new(), depths: Vec::new() }, Vec::new());
        let (mut frames, mut traces) = (HashMap::default(), foldhash::HashSet::default());
        for (node, root) in index.roots.iter().map(|(id, root)| (ids.node(*id), *root)) {
            match root {
                Root::Local { thread, depth } => {
                    let (stack, slots) = stacks.entry(thread).or_insert_with(empty);
                    stack.depths.push(depth);
                    slots.push(node);
                    continue;
                }
                Root::Thread { thread, trace } => {
                    let (stack, _) = stacks.entry(thread).or_insert_with(empty);
                    let ids = index.traces.get(&trace).filter(|_| traces.insert(trace)).into_iter().flatten();
                    // Threads share most of their frames, and there may be a million virtual ones.
                    let shared = |frame: Arc<str>| frames.entry(frame.clone()).or_insert(frame).clone();
                    stack.frames = ids.map(|id| index.frame(*id)).map(shared).collect();
                    stack.thread = node;
                }
                Root::Class | Root::Vm => {}
            }
            roots.push((node, root));
        }
        let mut locals = Vec::new();
        for (thread, (stack, slots)) in stacks {
            roots.push((graph.node_of_stack(locals.len()), Root::Local { thread, depth: 0 }));
            graph.stacks.push(stack);
            locals.push(slots);
        }
        graph.begin_node()?;
        graph.slots.extend(roots.iter().map(|(node, _)| *node));
        graph.roots = roots.into_iter().map(|(_, root)| root).collect();
        Ok(locals)
    }

    fn link_objects(&mut self, mut reader: Reader) -> Result<()> {
        let Linker { graph, ids, index } = self;
        let changed = || Error::Inconsistent("it changed while it was being read".into());
        let buffers: Vec<_> = graph.classes.iter().map(BufferFields::of).collect();
        let mut pending = Vec::new();
        let mut refer = |slots: &mut Column, id: Id| {
            pending.extend((id != 0).then_some((slots.len(), id)));
            slots.push(ROOT);
            if pending.len() == BATCH {
                ids.resolve(&mut pending, slots);
            }
        };
        while let Some(item) = reader.item()? {
            let (kind, values, length) = match item {
                Item::Instance { values, .. } => (ClassKind::Instance, values, 0),
                Item::ObjectArray { length, .. } => (ClassKind::ObjectArray, &[][..], length),
                Item::PrimitiveArray { basic_type, length, .. } => {
                    (ClassKind::PrimitiveArray(basic_type), &[][..], length)
                }
                _ => continue,
            };
            let node = graph.starts.len();
            let class_index = *graph.class_of.get(node).ok_or_else(changed)? as usize;
            graph.begin_node()?;
            let class = &graph.classes[class_index];
            let overflows = kind == ClassKind::ObjectArray && length as usize >= graph.slots.room_left();
            if kind != class.kind || values.len() != index.classes[class_index].values || overflows {
                return Err(changed());
            }
            match kind {
                ClassKind::Instance => {
                    graph.soft_slots.extend(class.soft_slot.map(|slot| (graph.slots.len() + slot) as u32));
                    for &offset in &class.offsets {
                        refer(&mut graph.slots, number(&values[offset..offset + index.id_size]));
                    }
                    let owned =
                        buffers[class_index].as_ref().and_then(|it| it.owned_bytes(values, index.id_size));
                    graph.buffers.extend(owned.map(|bytes| (node as Node, bytes)));
                }
                ClassKind::ObjectArray => {
                    for _ in 0..length {
                        refer(&mut graph.slots, reader.element()?);
                    }
                }
                ClassKind::PrimitiveArray(_) => graph.slots.push(length | NO_EDGE),
            }
            if !class.is_permanent {
                graph.slots.push(graph.node_of_class(class_index));
            }
        }
        ids.resolve(&mut pending, &mut graph.slots);
        if graph.starts.len() == graph.class_of.len() { Ok(()) } else { Err(changed()) }
    }

    fn link_classes(&mut self) -> Result<()> {
        let Linker { graph, index, ids } = self;
        let inherent = ["<loader>", "<superclass>", "<signers>", "<protectionDomain>"].map(Arc::<str>::from);
        for (number, mention) in index.classes.iter().enumerate() {
            graph.begin_node()?;
            let Some(dump) = &mention.dump else { continue };
            let statics = dump
                .statics
                .iter()
                .filter(|(field, id)| field.basic_type == BasicType::Reference && *id != 0);
            let targets = [dump.loader, dump.super_class, dump.signers, dump.protection_domain];
            for (name, id) in statics
                .map(|(field, id)| (index.text(field.name), *id))
                .chain(inherent.clone().into_iter().zip(targets))
            {
                graph.classes[number].statics.push(name);
                graph.slots.push(ids.node(id));
            }
        }
        Ok(())
    }
}

/// Where the values of a direct buffer say how much memory it has taken.
struct BufferFields {
    capacity: std::ops::Range<usize>,
    cleaner: usize,
    file: usize,
}

impl BufferFields {
    fn of(class: &Class) -> Option<BufferFields> {
        let offset =
            |name| Some(class.offsets[class.references.iter().position(|field| &*field.name == name)?]);
        (&*class.name == "java.nio.DirectByteBuffer").then_some(())?;
        Some(BufferFields {
            capacity: class.primitive("capacity")?,
            cleaner: offset("cleaner")?,
            file: offset("fd")?,
        })
    }

    /// None for a view of another buffer, which has no cleaner, and for a mapped file.
    fn owned_bytes(&self, values: &[u8], id_size: usize) -> Option<u64> {
        let is_set = |offset: usize| number(&values[offset..offset + id_size]) != 0;
        (is_set(self.cleaner) && !is_set(self.file))
            .then(|| number(&values[self.capacity.clone()]) & i32::MAX as u64)
    }
}
