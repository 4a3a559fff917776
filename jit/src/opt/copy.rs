//! Builds the graph anew through the emitter, which now knows what each loop changes and finds more to leave
//! out. On the way, the fields of objects that do not escape become variables.

use foldhash::HashMap;
use rjvm_classfile::bytecode::BinaryOp;

use super::carried::carried_fields;
use super::escape::{Replaced, Replacements};
use crate::emit::{Dead, Emitter, Kills, Live, Path};
use crate::ir::*;
use crate::world::World;

struct Copier<'a, 'w, 't> {
    old: &'a Graph,
    e: Emitter<'w, 't>,
    loops: Loops,
    replaced: &'a Replacements,
    /// Tells this round's virtual objects from those of earlier ones.
    round: u32,
    /// By old value.
    map: Vec<Value>,
    /// States that hold replaced objects, until one of those changes.
    snapshots: HashMap<Value, Value>,
    /// The slots of the replaced objects on the current path.
    slots: Vec<Value>,
    /// By old block: each path with its slots, and then the inputs of the phis.
    pending: Vec<Vec<(Path, Vec<Value>)>>,
    /// By old header.
    open_loops: HashMap<Block, OpenLoop>,
}

/// A loop whose latch has not been copied yet.
struct OpenLoop {
    header: Block,
    /// Which of a path's values have phis.
    varying: Vec<usize>,
    /// The fields whose phis follow those, each with its object.
    carried: Vec<(Place, Value)>,
}

pub fn copy(old: &Graph, world: &mut World, replaced: &Replacements, round: u32) -> Graph {
    let mut copier = Copier {
        old,
        e: Emitter::new(world),
        loops: Loops::of(old),
        replaced,
        round,
        map: vec![Value::NONE; old.nodes.len()],
        snapshots: HashMap::default(),
        slots: Vec::new(),
        pending: vec![Vec::new(); old.blocks.len()],
        open_loops: HashMap::default(),
    };
    copier.pending[Block::ENTRY.index()].push((copier.e.suspend(), vec![Value::NONE; replaced.slots]));
    for block in std::mem::take(&mut copier.loops.order) {
        let _ended: Live = copier.block(block);
    }
    copier.e.graph
}

impl Copier<'_, '_, '_> {
    fn block(&mut self, block: Block) -> Live {
        let old = self.old;
        let mut values = self.e.merge(std::mem::take(&mut self.pending[block.index()]))?;
        if old[block].is_loop_header {
            self.begin_loop(block, &mut values);
        }
        for (phi, value) in old.phis(block).zip(values.split_off(self.replaced.slots)) {
            self.map[phi.index()] =
                self.replaced.objects.get(&phi).map_or(value, |&object| self.stand_in(phi, object));
        }
        self.slots = values;
        self.snapshots.clear();
        for &value in old[block].nodes.iter().filter(|&&value| old[value].op != Op::Phi) {
            self.map[value.index()] = self.node(value)?;
        }
        Ok(())
    }

    fn begin_loop(&mut self, header: Block, values: &mut [Value]) {
        let index = self.loops.around(header).expect("a header is in its loop");
        let (old, found) = (self.old, &self.loops.all[index]);
        let (mut kills, mut varying) = (Kills::default(), Vec::new());
        for node in found.nodes(old).map(|value| &old[value]) {
            match self.access(node) {
                Some(slot) => varying.extend(
                    Some(slot).filter(|&slot| values[slot].is_some() && !matches!(node.op, Op::Load(_))),
                ),
                None => kills.add(node.op),
            }
        }
        varying.extend(
            old.phis(header)
                .filter_map(|phi| self.replaced.objects.get(&phi))
                .flat_map(|object| object.slots()),
        );
        varying.sort_unstable();
        varying.dedup();
        let mut infos = vec![Info::ANY; varying.len()];
        for (phi, position) in
            old.phis(header).zip(self.replaced.slots..).filter(|&(_, position)| values[position].is_some())
        {
            infos.push(old[phi].info);
            varying.push(position);
        }
        let passes = old[header].frequency / old[found.entry].frequency.max(f32::MIN_POSITIVE);
        let mut carried = Vec::new();
        for (place, object) in carried_fields(old, &self.loops, index, &kills) {
            let object = self.value(object);
            carried.extend(self.e.known_value(place, &[object]).map(|first| (place, object, first)));
        }
        let new_header = self.e.begin_loop(self.e.frequency() * passes.min(1e6), &kills);
        varying
            .iter()
            .zip(infos)
            .for_each(|(&position, info)| values[position] = self.e.loop_phi(values[position], info));
        carried.iter().for_each(|&(place, object, first)| self.e.carry(place, object, first));
        let carried = carried.into_iter().map(|(place, object, _)| (place, object)).collect();
        self.open_loops.insert(header, OpenLoop { header: new_header, varying, carried });
    }

    /// What is left of a replaced object, which is only compared.
    fn stand_in(&mut self, value: Value, Replaced { class, .. }: Replaced) -> Value {
        self.e.floating(Op::Virtual { id: value.0, class: Meta(class) }, Type::Ref, &[], Info::exactly(class))
    }

    /// The slot of a replaced object that a node works on.
    fn access(&self, node: &Node) -> Option<usize> {
        self.replaced.objects.get(node.args.first()?)?.slot_of(self.old, node)
    }

    fn value(&mut self, value: Value) -> Value {
        if self.map[value.index()].is_some() {
            return self.map[value.index()];
        }
        let Node { op, ty, ref args, info, .. } = self.old[value];
        let new = match op {
            Op::Constant(bits) => self.e.constant(ty, bits),
            _ => {
                assert!(op.is_constant(), "{value:?} is used before it is defined");
                let args = self.values(args);
                self.e.floating(op, ty, &args, info)
            }
        };
        self.map[value.index()] = new;
        new
    }

    fn values(&mut self, values: &[Value]) -> Operands {
        values.iter().map(|&value| self.value(value)).collect()
    }

    /// A state or one of its parts, and whether that holds a replaced object.
    fn state(&mut self, value: Value) -> (Value, bool) {
        if !value.is_some() {
            return (value, false);
        }
        if let Some(&snapshot) = self.snapshots.get(&value) {
            return (snapshot, true);
        }
        let (old, mut has_replaced) = (&self.old[value], false);
        let new = match self.replaced.objects.get(&value) {
            Some(object) => {
                has_replaced = true;
                let id = self.round << 24 | value.0 | if object.is_box { BOXED } else { 0 };
                self.e.state(Op::Virtual { id, class: Meta(object.class) }, &self.slots[object.slots()])
            }
            None if self.map[value.index()].is_some()
                || !matches!(old.op, Op::State(_) | Op::Virtual { .. }) =>
            {
                self.value(value)
            }
            None => {
                let parts: Vec<_> = old.args.iter().map(|&part| self.state(part)).collect();
                has_replaced = parts.iter().any(|part| part.1);
                self.e.state(old.op, &parts.iter().map(|part| part.0).collect::<Vec<_>>())
            }
        };
        if has_replaced {
            self.snapshots.insert(value, new);
        } else {
            self.map[value.index()] = new;
        }
        (new, has_replaced)
    }

    fn node(&mut self, value: Value) -> Live<Value> {
        let node = &self.old[value];
        if let Some(&object) = self.replaced.objects.get(&value) {
            let types = [Type::Int].into_iter().chain(object.types());
            types
                .enumerate()
                .for_each(|(index, ty)| self.slots[object.first + index] = self.e.constant(ty, 0));
            if object.is_box {
                self.slots[object.first + 1] = self.value(node.args[1]);
            }
            return Ok(self.stand_in(value, object));
        }
        let args = self.values(&node.args);
        if let Some(slot) = self.access(node) {
            return Ok(self.replace_access(node.op, slot, &args));
        }
        let test = self.old.test(value).map(|test| Test::new(test.cond, args[0], args[1]));
        Ok(match (node.op, test) {
            (op, _) if op.is_pure() => self.e.pure(op, node.ty, &args),
            (Op::Boxed(class), _) => self.e.boxed(class.0, args[0], args[1]),
            (Op::Load(place), _) => self.e.load(place, &args, node.info),
            (Op::Store(place), _) => {
                self.e.store(place, &args);
                Value::NONE
            }
            (Op::Keep, _) if self.replaced.objects.contains_key(&node.args[0]) => Value::NONE,
            (Op::Guard(..), Some(test)) if self.e.holds(test) => Value::NONE,
            (Op::Guard(_, guess), Some(test)) => {
                let state = self.state(node.state).0;
                self.e.guard(test, guess, state).map(|()| Value::NONE)?
            }
            (Op::Gate(symbol), _) => {
                let state = self.state(node.state).0;
                self.e.gate(symbol, state)
            }
            (Op::Branch(_), Some(test)) => return Err(self.branch(node.block, test)),
            (Op::Jump, _) => return Err(self.jump(node.block)),
            (Op::Switch(table), _) => return Err(self.switch(node.block, table, args[0])),
            (Op::Catch, _) => return Err(self.fan_out(node.block, Op::Catch, &[])),
            (op, _) => {
                let state = self.state(node.state).0;
                self.e.append(op, node.ty, &args, state, node.info)
            }
        })
    }

    fn replace_access(&mut self, op: Op, slot: usize, args: &[Value]) -> Value {
        let held = self.slots[slot];
        let (new, result) = match op {
            Op::Store(place) => (self.e.narrow(args[args.len() - 1], place.basic_type()), Value::NONE),
            Op::Lock => (self.e.binary_with(BinaryOp::Add, held, 1), self.e.int(1)),
            Op::Unlock => {
                let is_locked = self.e.is_true(held);
                (self.e.binary_with(BinaryOp::Add, held, -1), self.e.flag(is_locked))
            }
            _ => return held,
        };
        self.slots[slot] = new;
        self.snapshots.clear();
        result
    }

    fn probability(&self, from: Block, position: usize) -> f32 {
        let frequency = |&block: &Block| self.old[block].frequency.max(1e-30);
        frequency(&self.old[from].successors[position])
            / self.old[from].successors.iter().map(frequency).sum::<f32>()
    }

    fn send(&mut self, from: Block, position: usize, path: Option<Path>) {
        self.pending[self.old[from].successors[position].index()]
            .extend(path.map(|path| (path, self.slots.clone())));
    }

    fn branch(&mut self, from: Block, test: Test) -> Dead {
        let (holds, fails) = self.e.branch(test, self.probability(from, 0));
        self.send(from, 0, holds);
        self.send(from, 1, fails);
        Dead
    }

    fn fan_out(&mut self, from: Block, op: Op, args: &[Value]) -> Dead {
        self.e.end(op, args, Value::NONE);
        for position in 0..self.old[from].successors.len() {
            let path = self.e.successor(self.probability(from, position));
            self.send(from, position, Some(path));
        }
        Dead
    }

    fn switch(&mut self, from: Block, table: u32, key: Value) -> Dead {
        let table = &self.old.switches[table as usize];
        let Some(key) = self.e.graph.constant(key) else {
            self.e.graph.switches.push(table.clone());
            return self.fan_out(from, Op::Switch(self.e.graph.switches.len() as u32 - 1), &[key]);
        };
        let path = self.e.suspend();
        self.send(
            from,
            table.iter().find(|case| i64::from(case.0) == key).map_or(0, |case| case.1 as usize),
            Some(path),
        );
        Dead
    }

    fn jump(&mut self, from: Block) -> Dead {
        let (old, target) = (self.old, self.old[from].successors[0]);
        let edge =
            old[target].predecessors.iter().position(|&block| block == from).expect("edges are mutual");
        let mut values = self.slots.clone();
        for (phi, input) in old.phis(target).map(|phi| (phi, old[phi].args[edge])) {
            let Some(object) = self.replaced.objects.get(&phi) else {
                values.push(self.value(input));
                continue;
            };
            values[object.slots()].copy_from_slice(&self.slots[self.replaced.objects[&input].slots()]);
            values.push(Value::NONE);
        }
        match self.open_loops.remove(&target) {
            Some(OpenLoop { header, varying, carried }) => {
                let fields =
                    carried.into_iter().map(|(place, object)| self.e.load(place, &[object], Info::ANY));
                let inputs: Vec<_> = varying.iter().map(|&position| values[position]).chain(fields).collect();
                self.e.close_loop(header, &inputs);
            }
            None => self.pending[target.index()].push((self.e.suspend(), values)),
        }
        Dead
    }
}
