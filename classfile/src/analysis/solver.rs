//! Finds the frame at the start of every block, by iterating to a fixed point.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use smallvec::{SmallVec, smallvec};

use super::domain::{Domain, Slot, Source};
use super::graph::Graph;
use super::subroutine::{self, Activation};
use super::transfer::Transfer;
use super::{Fault, Frame};
use crate::ConstantPool;
use crate::bytecode::Instruction;

/// The frame at the start of a block, as positions in `Solution::slots`.
#[derive(Clone, Copy, Debug)]
struct State {
    locals: usize,
    stack: usize,
    depth: u16,
    this_uninitialised: bool,
    queued: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct Solution<T> {
    /// Rows of locals are never changed, so that blocks can share them: a method with many locals
    /// and many blocks then needs far less than their product.
    slots: SmallVec<[T; 32]>,
    /// `None` for a block that cannot be reached.
    states: SmallVec<[Option<State>; 4]>,
    /// For each block, its active subroutines. Empty in a method without `jsr`.
    active: Vec<Vec<Activation>>,
    /// Each block that ends in `ret`, with the entry of the subroutine that it leaves.
    pub returns: Vec<(usize, u16)>,
}

impl<T: Slot> Solution<T> {
    pub fn new<'a, D: Domain<'a, Slot = T>>(
        graph: &Graph<'a>,
        pool: ConstantPool<'a>,
        domain: &mut D,
        mut frame: Frame<T>,
    ) -> Result<Self, D::Error> {
        let blocks = graph.blocks.len();
        let solution = Self {
            slots: SmallVec::new(),
            states: smallvec![None; blocks],
            active: vec![Vec::new(); if graph.calls.is_empty() { 0 } else { blocks }],
            returns: Vec::new(),
        };
        let mut solver = Solver { graph, pool, domain, solution, queue: BinaryHeap::new(), saved_row: None };
        // The first block is not queued, so that a method without branches allocates nothing.
        solver.record(0, &frame, &[]);
        solver.run(0, &mut frame)?;
        while let Some(Reverse(block)) = solver.queue.pop() {
            solver.run(block, &mut frame)?;
        }
        Ok(solver.solution)
    }

    pub fn is_reachable(&self, block: usize) -> bool {
        self.states[block].is_some()
    }

    /// Sets `frame` to the state at the start of a block, if that can be reached.
    pub fn load(&self, block: usize, frame: &mut Frame<T>) -> bool {
        let Some(state) = self.states[block] else { return false };
        let locals = &self.slots[state.locals..][..frame.locals().len()];
        frame.set(locals, &self.slots[state.stack..][..state.depth.into()]);
        frame.this_uninitialised = state.this_uninitialised;
        if let Some(active) = self.active.get(block) {
            frame.active.clone_from(active);
        }
        true
    }

    /// The same states in a coarser domain, without subroutines.
    pub fn map<U>(&self, convert: impl Fn(T) -> U) -> Solution<U> {
        let slots = self.slots.iter().copied().map(convert).collect();
        Solution { slots, states: self.states.clone(), active: Vec::new(), returns: self.returns.clone() }
    }

    fn append(&mut self, slots: &[T]) -> usize {
        self.slots.extend_from_slice(slots);
        self.slots.len() - slots.len()
    }
}

struct Solver<'s, 'a, D: Domain<'a>> {
    graph: &'s Graph<'a>,
    pool: ConstantPool<'a>,
    domain: &'s mut D,
    solution: Solution<D::Slot>,
    /// Blocks whose state has changed. Taking the first in the code keeps the passes few.
    queue: BinaryHeap<Reverse<usize>>,
    /// A version of the working frame, and a row that equals its locals.
    saved_row: Option<(u64, usize)>,
}

impl<'a, D: Domain<'a>> Solver<'_, 'a, D> {
    fn run(&mut self, block: usize, frame: &mut Frame<D::Slot>) -> Result<(), D::Error> {
        let graph = self.graph;
        self.solution.load(block, frame);
        if let Some(state) = &mut self.solution.states[block] {
            state.queued = false;
            self.saved_row = Some((frame.version, state.locals));
        }
        let mut seen_by_handlers = None;
        let mut last = Instruction::Nop;
        for (bci, instruction) in graph.instructions(block) {
            if seen_by_handlers.replace(frame.version) != Some(frame.version) {
                self.flow_to_handlers(block, frame)?;
            }
            Transfer { domain: self.domain, frame, pool: self.pool }.apply(bci, &instruction)?;
            last = instruction;
        }
        match last {
            Instruction::Jsr(entry) => self.call(entry as u16, frame)?,
            Instruction::Ret(local) => return self.leave(block, local, frame),
            _ if last.falls_through() => self.flow_to_next(block, frame)?,
            _ => {}
        }
        last.targets().try_for_each(|target| self.flow(graph.block_at(target), frame, frame.stack()))
    }

    fn flow_to_handlers(&mut self, block: usize, frame: &Frame<D::Slot>) -> Result<(), D::Error> {
        let graph = self.graph;
        for handler in graph.handlers(block) {
            if graph.code.max_stack == 0 {
                return Err(Fault::Overflow.into());
            }
            let exception = self.domain.reference(Source::Caught(handler.catch_type))?;
            self.flow(graph.block_at(handler.handler.into()), frame, &[exception])?;
        }
        Ok(())
    }

    fn flow_to_next(&mut self, block: usize, frame: &Frame<D::Slot>) -> Result<(), D::Error> {
        if block + 1 == self.graph.blocks.len() {
            return Err(Fault::FallsOffEnd.into());
        }
        self.flow(block + 1, frame, frame.stack())
    }

    /// Enters a subroutine. Its known returns are redone, since they depend on the caller's frame.
    fn call(&mut self, entry: u16, frame: &mut Frame<D::Slot>) -> Result<(), Fault> {
        for index in 0..self.solution.returns.len() {
            let (block, left) = self.solution.returns[index];
            if left == entry {
                self.enqueue(block);
            }
        }
        frame.enter_subroutine(entry)
    }

    /// Returns from a subroutine to each of its callers.
    fn leave(&mut self, block: usize, local: u16, frame: &mut Frame<D::Slot>) -> Result<(), D::Error> {
        let inside = frame.clone();
        let entry = inside.locals()[usize::from(local)].subroutine();
        let activation = entry.and_then(|entry| inside.activation(entry)).ok_or(Fault::InactiveSubroutine)?;
        if !self.solution.returns.contains(&(block, activation.entry)) {
            self.solution.returns.push((block, activation.entry));
        }
        for caller in self.graph.callers(activation.entry) {
            if self.solution.load(caller, frame) {
                frame.advance_to(&inside, &activation.written);
                self.flow_to_next(caller, frame)?;
            }
        }
        Ok(())
    }

    /// Merges the locals of `frame`, and `stack`, into the state of a block.
    fn flow(&mut self, block: usize, frame: &Frame<D::Slot>, stack: &[D::Slot]) -> Result<(), D::Error> {
        let Some(mut state) = self.solution.states[block] else {
            self.record(block, frame, stack);
            self.enqueue(block);
            return Ok(());
        };
        if usize::from(state.depth) != stack.len() {
            return Err(Fault::StackHeight { incoming: stack.len() as u16, recorded: state.depth }.into());
        }
        let mut changed = frame.this_uninitialised && !state.this_uninitialised;
        state.this_uninitialised |= changed;
        if self.saved_row != Some((frame.version, state.locals)) {
            changed |= self.merge_locals(&mut state, frame.locals())?;
        }
        for (recorded, &incoming) in self.solution.slots[state.stack..].iter_mut().zip(stack) {
            if *recorded != incoming {
                let merged = self.domain.merge(*recorded, incoming, true)?;
                changed |= std::mem::replace(recorded, merged) != merged;
            }
        }
        if let Some(active) = self.solution.active.get_mut(block) {
            changed |= subroutine::merge(active, &frame.active);
        }
        if changed {
            self.solution.states[block] = Some(state);
            self.enqueue(block);
        }
        Ok(())
    }

    /// Gives `state` a new row if the merge changes a local, and says whether it did.
    fn merge_locals(&mut self, state: &mut State, locals: &[D::Slot]) -> Result<bool, D::Error> {
        let mut merged_row: SmallVec<[D::Slot; 32]> = SmallVec::new();
        let row = &self.solution.slots[state.locals..][..locals.len()];
        for (index, (&recorded, &incoming)) in row.iter().zip(locals).enumerate() {
            if recorded == incoming {
                continue;
            }
            let merged = self.domain.merge(recorded, incoming, false)?;
            if merged != recorded {
                if merged_row.is_empty() {
                    merged_row.extend_from_slice(row);
                }
                merged_row[index] = merged;
            }
        }
        if !merged_row.is_empty() {
            state.locals = self.solution.append(&merged_row);
        }
        Ok(!merged_row.is_empty())
    }

    /// Makes a frame the first state of a block.
    fn record(&mut self, block: usize, frame: &Frame<D::Slot>, stack: &[D::Slot]) {
        let locals = match self.saved_row {
            Some((version, row)) if version == frame.version => row,
            _ => self.solution.append(frame.locals()),
        };
        self.saved_row = Some((frame.version, locals));
        self.solution.states[block] = Some(State {
            locals,
            stack: self.solution.append(stack),
            depth: stack.len() as u16,
            this_uninitialised: frame.this_uninitialised,
            queued: false,
        });
        if let Some(active) = self.solution.active.get_mut(block) {
            active.clone_from(&frame.active);
        }
    }

    fn enqueue(&mut self, block: usize) {
        if let Some(state) = self.solution.states[block].as_mut().filter(|state| !state.queued) {
            state.queued = true;
            self.queue.push(Reverse(block));
        }
    }
}
