//! The analysis in its cheap domain, where all references are alike.

use std::marker::PhantomData;

use super::domain::{Domain, Slot};
use super::graph::Graph;
use super::solver::Solution;
use super::transfer::Transfer;
use super::{Block, Fault, Frame, Kind, Liveness, SlotSet};
use crate::bytecode::{self, Instruction};
use crate::{Code, ConstantPool, Handler};

impl Slot for Kind {
    #[inline]
    fn of(kind: Kind) -> Self {
        kind
    }

    #[inline]
    fn kind(self) -> Kind {
        self
    }

    #[inline]
    fn return_address(_: u16) -> Self {
        Kind::ReturnAddress
    }

    fn subroutine(self) -> Option<u16> {
        None
    }
}

/// A kind, with the entry of its subroutine if it is a return address. Only methods with `jsr` pay
/// for this.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Traced(Kind, u16);

impl Slot for Traced {
    fn of(kind: Kind) -> Self {
        Self(kind, 0)
    }

    fn kind(self) -> Kind {
        self.0
    }

    fn return_address(entry: u16) -> Self {
        Self(Kind::ReturnAddress, entry)
    }

    fn subroutine(self) -> Option<u16> {
        (self.0 == Kind::ReturnAddress).then_some(self.1)
    }
}

struct Kinds<T>(PhantomData<T>);

impl<T: Slot> Domain<'_> for Kinds<T> {
    type Slot = T;
    type Error = Fault;
}

/// The blocks of a method, and the kind of every slot at every instruction that can be reached.
///
/// A block is named by its index; blocks are in the order of the code and cover all of it.
///
/// ```
/// # use rjvm_classfile::analysis::Analysis;
/// # fn translate(analysis: &Analysis) {
/// let mut frame = analysis.new_frame();
/// for block in 0..analysis.blocks().len() {
///     if analysis.load(block, &mut frame) {
///         for (bci, instruction) in analysis.instructions(block) {
///             println!("{:?} before {instruction:?}", frame.stack());
///             analysis.step(&mut frame, bci, &instruction);
///         }
///     }
/// }
/// # }
/// ```
#[derive(Clone, Debug)]
pub struct Analysis<'a> {
    pool: ConstantPool<'a>,
    graph: Graph<'a>,
    kinds: Solution<Kind>,
    /// Present if the method has subroutines.
    traced: Option<Box<Solution<Traced>>>,
}

impl<'a> Analysis<'a> {
    /// Analyses a method. This cannot fail on verified code. On success, all reachable code stays
    /// within its frame and uses every slot as the kind that it holds.
    pub fn new(
        pool: ConstantPool<'a>,
        code: Code<'a>,
        method_descriptor: &'a [u8],
        is_static: bool,
    ) -> Result<Self, Fault> {
        let graph = Graph::new(code)?;
        if graph.calls.is_empty() {
            let kinds = solve(&graph, pool, method_descriptor, is_static)?;
            return Ok(Self { pool, graph, kinds, traced: None });
        }
        let traced = solve::<Traced>(&graph, pool, method_descriptor, is_static)?;
        Ok(Self { pool, graph, kinds: traced.map(Slot::kind), traced: Some(Box::new(traced)) })
    }

    pub fn code(&self) -> &Code<'a> {
        &self.graph.code
    }

    #[inline]
    pub fn blocks(&self) -> &[Block] {
        &self.graph.blocks
    }

    /// The block that contains `bci`.
    #[inline]
    pub fn block_at(&self, bci: u32) -> usize {
        self.graph.block_at(bci)
    }

    pub fn is_reachable(&self, block: usize) -> bool {
        self.kinds.is_reachable(block)
    }

    /// Whether the method contains `jsr`.
    pub fn has_subroutines(&self) -> bool {
        self.traced.is_some()
    }

    /// The instructions of a block, each with its position.
    #[inline]
    pub fn instructions(
        &self,
        block: usize,
    ) -> impl Iterator<Item = (u32, Instruction<'a>)> + Clone + use<'a> {
        self.graph.instructions(block)
    }

    /// The handlers that cover a block, in the order in which they are tried.
    pub fn handlers(&self, block: usize) -> impl Iterator<Item = Handler> + Clone {
        self.graph.handlers(block)
    }

    /// The blocks that can follow a block when nothing is thrown, with repeats. After `ret` these
    /// are the return points of the subroutine's callers.
    pub fn successors(&self, block: usize) -> impl Iterator<Item = usize> {
        let last = bytecode::decode(self.code().bytecode, self.blocks()[block].last);
        let last = last.map_or(Instruction::Throw, |(instruction, _)| instruction);
        let next = Some(block + 1).filter(|&next| last.falls_through() && next < self.blocks().len());
        let return_points = (self.kinds.returns.iter())
            .filter(move |exit| exit.0 == block)
            .flat_map(|exit| self.graph.callers(exit.1))
            .filter(|&caller| self.is_reachable(caller))
            .map(|caller| caller + 1);
        next.into_iter().chain(last.targets().map(|target| self.block_at(target))).chain(return_points)
    }

    /// A frame of the right size for [`load`](Self::load).
    pub fn new_frame(&self) -> Frame {
        Frame::new(self.code())
    }

    /// Sets `frame` to the state at the start of a block; `false` if that cannot be reached.
    pub fn load(&self, block: usize, frame: &mut Frame) -> bool {
        self.kinds.load(block, frame)
    }

    /// Turns the frame before an instruction into the frame after it.
    pub fn step(&self, frame: &mut Frame, bci: u32, instruction: &Instruction<'a>) {
        self.step_in(frame, bci, instruction);
    }

    /// The frame before the instruction at `bci`, if that can be reached.
    pub fn frame_at(&self, bci: u32) -> Option<Frame> {
        self.frame_in(&self.kinds, bci)
    }

    /// The slots that hold references before the instruction at `bci`, numbered as in
    /// [`Frame::slots`].
    ///
    /// Inside a subroutine the answer depends on the caller: a local that the subroutine leaves
    /// alone may be a reference for one caller and an int for another. So `return_address` is asked
    /// for the `bci` held by the slots of kind `ReturnAddress`, and where
    /// [`has_subroutines`](Self::has_subroutines) the result must not be cached.
    pub fn references_at(&self, bci: u32, return_address: impl Fn(usize) -> u32) -> Option<SlotSet> {
        let Some(traced) = &self.traced else { return Some(references(&self.frame_at(bci)?)) };
        let mut frame = self.frame_in(traced, bci)?;
        while let Some(activation) = frame.active.pop() {
            // Without its return address a subroutine cannot return, so its caller does not matter.
            let address = Traced::return_address(activation.entry);
            let Some(slot) = frame.slots().iter().position(|&slot| slot == address) else { continue };
            let mut caller = Frame::new(self.code());
            if !traced.load(self.block_at(return_address(slot).checked_sub(1)?), &mut caller) {
                return None;
            }
            caller.advance_to(&frame, &activation.written);
            frame = caller;
        }
        Some(references(&frame))
    }

    /// Finds which locals may still be read.
    pub fn liveness(&self) -> Liveness {
        Liveness::new(self)
    }

    fn step_in<T: Slot>(&self, frame: &mut Frame<T>, bci: u32, instruction: &Instruction<'a>) {
        let result =
            Transfer { domain: &mut Kinds(PhantomData), frame, pool: self.pool }.apply(bci, instruction);
        debug_assert_eq!(result, Ok(()), "the solver has applied this instruction to this frame");
    }

    fn frame_in<T: Slot>(&self, solution: &Solution<T>, bci: u32) -> Option<Frame<T>> {
        let block = self.block_at(bci);
        let mut frame = Frame::new(self.code());
        solution.load(block, &mut frame).then_some(())?;
        for (bci, instruction) in self.instructions(block).take_while(|&(before, _)| before < bci) {
            self.step_in(&mut frame, bci, &instruction);
        }
        Some(frame)
    }
}

fn solve<'a, T: Slot>(
    graph: &Graph<'a>,
    pool: ConstantPool<'a>,
    method_descriptor: &'a [u8],
    is_static: bool,
) -> Result<Solution<T>, Fault> {
    let (domain, mut frame) = (&mut Kinds(PhantomData), Frame::new(&graph.code));
    let receiver = (!is_static).then(|| T::of(Kind::Reference));
    Transfer { domain, frame: &mut frame, pool }.enter(receiver, method_descriptor)?;
    Solution::new(graph, pool, domain, frame)
}

fn references<T: Slot>(frame: &Frame<T>) -> SlotSet {
    let slots = frame.slots().iter().enumerate();
    slots.filter(|(_, slot)| slot.kind() == Kind::Reference).map(|(index, _)| index).collect()
}
