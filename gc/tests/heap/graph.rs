//! Random programs, run against the heap and against a plain graph that says what it must hold.

use std::collections::{HashMap, HashSet};

use fastrand::Rng;
use rjvm_gc::{CellKind, CollectionKind, HeapConfig, Ref, RootCell, barrier, header};

use crate::world::*;

const ROOTS: usize = 48;

struct Node {
    class: Class,
    length: usize,
    /// The identity in each slot. A weak reference has one, which may have been cleared.
    edges: Vec<u32>,
}

impl Node {
    fn offset(&self, slot: usize) -> u32 {
        match self.class {
            Class::Node => NODE_FIELDS[slot],
            Class::Objects => element(slot),
            Class::Mirror if slot == 0 => MIRROR_FIELD,
            Class::Mirror => MIRROR_STATICS + 4 * (slot as u32 - 1),
            Class::Weak => REFERENT,
            _ => PAIR_FIELDS[slot],
        }
    }
}

pub struct Program {
    pub world: World,
    random: Rng,
    nodes: HashMap<u32, Node>,
    roots: Vec<u32>,
    cells: Vec<(RootCell, u32)>,
}

impl Program {
    pub fn new(config: HeapConfig, seed: u64) -> Self {
        let mut world = World::new(config);
        world.roots.0 = vec![Ref::NULL; ROOTS];
        Self {
            world,
            random: Rng::with_seed(seed),
            nodes: HashMap::new(),
            roots: vec![0; ROOTS],
            cells: Vec::new(),
        }
    }

    /// Some object a few steps from a root, or null.
    fn pick(&mut self) -> Ref {
        let mut object = match self.random.usize(..ROOTS + self.cells.len()) {
            root @ ..ROOTS => self.world.at(root),
            cell => self.cells[cell - ROOTS].0.get(),
        };
        for _ in 0..self.random.usize(..6) {
            let Some(node) = self.nodes.get(&id(object)).filter(|node| !node.edges.is_empty()) else { break };
            let offset = node.offset(self.random.usize(..node.edges.len()));
            let next = if node.class == Class::Weak { referent(object) } else { load(object, offset) };
            object = if next.is_null() { object } else { next };
        }
        object
    }

    /// Stores `value` in some slot of `holder`, if it has a strong one.
    fn link(&mut self, holder: Ref, value: Ref) {
        let node = self.nodes.get_mut(&id(holder));
        let Some(node) = node.filter(|node| node.class != Class::Weak && !node.edges.is_empty()) else {
            return;
        };
        let slot = self.random.usize(..node.edges.len());
        let (address, before) =
            (holder.address() + node.offset(slot) as usize, load(holder, node.offset(slot)));
        // SAFETY: the slot is one of a live object's.
        unsafe {
            match self.random.u8(..8) {
                0 => assert_eq!(barrier::swap(address as *mut Ref, value), before),
                1 => assert_eq!(barrier::compare_exchange(address as *mut Ref, before, value), before),
                _ => barrier::store(address as *mut Ref, value),
            }
        }
        node.edges[slot] = id(value);
    }

    fn create(&mut self) {
        let length = match self.random.u32(..1000) {
            0 => self.random.usize(..80 * KIB),
            1..20 => self.random.usize(..3 * KIB),
            _ => self.random.usize(..60),
        };
        let (class, length, slots) = match self.random.u8(..16) {
            0..5 => (Class::Pair, 0, 2),
            5..8 => (Class::Node, 0, 3),
            8..11 => (Class::Bytes, length, 0),
            11..14 => (Class::Objects, length / 4, length / 4),
            14 => (Class::Mirror, length % 9, length % 9 + 1),
            _ => (Class::Weak, 0, 1),
        };
        let object = self.world.try_new(class, length).expect("room in the heap");
        let mut node = Node { class, length, edges: vec![0; slots] };
        if class == Class::Bytes {
            (0..length)
                .step_by(7)
                .for_each(|at| write(object, header::ARRAY_DATA_OFFSET + at, id(object) as u8));
        } else if class == Class::Weak {
            let target = self.pick();
            store(object, REFERENT, target);
            node.edges[0] = id(target);
        }
        self.nodes.insert(id(object), node);
        for _ in 0..2 {
            let value = self.pick();
            self.link(object, value);
        }
        self.publish(object);
    }

    fn publish(&mut self, object: Ref) {
        match self.random.u8(..64) {
            0..6 => {
                let root = self.random.usize(..ROOTS);
                (self.world.roots.0[root], self.roots[root]) = (object, id(object));
            }
            6 => {
                if self.cells.len() == 16 {
                    self.world.heap.free_cell(self.cells.swap_remove(self.random.usize(..16)).0);
                }
                let kind = [CellKind::Strong, CellKind::ClassOwned, CellKind::Weak][self.random.usize(..3)];
                self.cells.push((self.world.heap.new_cell(kind, object), id(object)));
            }
            _ => {
                let holder = self.pick();
                self.link(holder, object);
            }
        }
    }

    fn copy_elements(&mut self) {
        let from = self.pick();
        let to = if self.random.bool() { from } else { self.pick() };
        let edges =
            |array| self.nodes.get(&id(array)).filter(|node| node.class == Class::Objects).map(|n| &n.edges);
        let (Some(source), Some(target)) = (edges(from), edges(to)) else { return };
        let count = self.random.usize(..=source.len().min(target.len()));
        let (i, j) = (self.random.usize(..=source.len() - count), self.random.usize(..=target.len() - count));
        let copied = source[i..i + count].to_vec();
        self.nodes.get_mut(&id(to)).unwrap().edges[j..j + count].copy_from_slice(&copied);
        // SAFETY: both ranges are within live arrays.
        unsafe { barrier::copy(from.field(element(i) as usize), to.field(element(j) as usize), count) };
    }

    pub fn run(&mut self, steps: usize) {
        for step in 1..=steps {
            match self.random.u8(..16) {
                0 => self.copy_elements(),
                1..5 => {
                    let object = self.pick();
                    self.publish(object);
                }
                _ => self.create(),
            }
            if step % 20_000 == 0 {
                self.check();
            }
        }
    }

    /// Compares the heap with the model, and returns the identities that are strongly reachable.
    pub fn check(&mut self) -> HashSet<u32> {
        self.world.take_pending();
        let (strong, weak): (Vec<_>, Vec<_>) =
            self.cells.iter().partition(|(cell, _)| cell.kind() == CellKind::Strong);
        let held = |&(cell, expected): &(RootCell, u32)| (cell.peek(), expected);
        let mut pending: Vec<_> =
            self.world.roots.0.iter().copied().zip(self.roots.iter().copied()).collect();
        pending.extend(strong.into_iter().map(held));
        let mut weakly_held: Vec<_> = weak.into_iter().map(held).collect();
        let mut reached = HashSet::new();
        while let Some((object, expected)) = pending.pop() {
            assert_eq!(id(object), expected);
            if object.is_null() || !reached.insert(expected) {
                continue;
            }
            let node = &self.nodes[&expected];
            let edges =
                node.edges.iter().enumerate().map(|(slot, &edge)| (load(object, node.offset(slot)), edge));
            if node.class == Class::Weak { &mut weakly_held } else { &mut pending }.extend(edges);
            if node.class == Class::Bytes {
                let mut filled = (0..node.length).step_by(7);
                assert!(
                    filled.all(|at| read::<u8>(object, header::ARRAY_DATA_OFFSET + at) == expected as u8)
                );
            }
        }
        for (object, expected) in weakly_held {
            // A weak slot may be cleared while its object is reachable only if a finished trace missed it,
            // and then nothing could have made it reachable again.
            assert!(id(object) == expected || (object.is_null() && !reached.contains(&expected)));
        }
        reached
    }

    /// After a full collection, the heap holds what is reachable and nothing else.
    fn check_exactly(&mut self) {
        self.world.full();
        self.world.take_pending();
        self.world.full();
        let reached = self.check();
        let (mut present, mut bytes) = (HashSet::new(), 0);
        self.world.heap.for_each_object(|object| {
            present.insert(id(object));
            // SAFETY: the walk passes live objects.
            bytes += unsafe { object.size() };
        });
        assert!(present == reached, "{} objects are present, {} reachable", present.len(), reached.len());
        assert_eq!(self.world.heap.used(), bytes);
    }
}

fn run(config: HeapConfig, seed: u64, steps: usize) -> World {
    let mut program = Program::new(config, seed);
    program.run(steps);
    program.check_exactly();
    program.run(steps / 4);
    program.check_exactly();
    program.world
}

#[test]
fn stress_mode_keeps_the_graph_through_every_kind_of_collection() {
    let _heap = exclusive();
    for seed in 0..3 {
        let config = HeapConfig { stress: true, parallel_gc_threads: Some(3), ..with_max(64 * MIB) };
        let world = run(config, seed, 50_000);
        assert!(world.count(CollectionKind::Full) > 4 && world.cycles.len() > 2);
    }
}

#[test]
fn the_graph_survives_any_sizing_flags() {
    let _heap = exclusive();
    for seed in 0..8 {
        let mut random = Rng::with_seed(seed);
        let young = random.bool().then(|| random.usize(200 * KIB..2 * MIB));
        let config = HeapConfig {
            initial_heap_size: Some(MIB),
            new_size: young,
            max_new_size: young,
            survivor_ratio: Some(random.usize(1..20)),
            max_tenuring_threshold: Some(random.usize(..16)),
            pretenure_size_threshold: random.bool().then(|| random.usize(16..4 * KIB)),
            use_tlab: Some(random.bool()),
            serial: random.bool(),
            ..with_max(16 * MIB)
        };
        assert!(run(config, seed, 60_000).count(CollectionKind::Young) > 0);
    }
}

#[test]
fn background_threads_mark_and_sweep_while_the_graph_changes() {
    let _heap = exclusive();
    for threads in [1, 3] {
        let config = HeapConfig {
            new_size: Some(256 * KIB),
            max_new_size: Some(256 * KIB),
            max_gc_pause_millis: Some(1),
            conc_gc_threads: Some(threads),
            ..with_max(256 * MIB)
        };
        let mut program = Program::new(config, threads as u64);
        // Ballast makes the heap large enough for cycles, and marking long enough to overlap the program.
        let ballast = program.world.root(Class::Objects, 200_000);
        for index in 0..200_000 {
            let pair = program.world.try_new(Class::Pair, 0).unwrap();
            store(program.world.at(ballast), element(index), pair);
        }
        let fulls = program.world.count(CollectionKind::Full);
        while program.world.cycles.len() < 8 {
            assert!(program.world.heap.request_background_cycle(rjvm_gc::Cause::MetadataThreshold));
            program.run(20_000);
        }
        assert_eq!(program.world.count(CollectionKind::Full), fulls);
        assert!(program.world.cycles.iter().any(|cycle| cycle.freed > 0));
        program.world.drop_root(ballast);
        program.check_exactly();
    }
}

#[test]
fn a_long_list_needs_no_deep_stack() {
    let _heap = exclusive();
    let mut world = World::new(with_max(128 * MIB));
    let head = world.root(Class::Pair, 0);
    for _ in 0..2_000_000 {
        let node = world.try_new(Class::Pair, 0).unwrap();
        store(node, PAIR_FIELDS[1], world.at(head));
        world.roots.0[head] = node;
    }
    world.full();
    let next = |&node: &Ref| Some(load(node, PAIR_FIELDS[1])).filter(|next| !next.is_null());
    assert!(std::iter::successors(Some(world.at(head)), next).map(id).eq((1..=2_000_001).rev()));
}
