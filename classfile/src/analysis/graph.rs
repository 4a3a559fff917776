//! Basic blocks, and the handlers that cover them.

use std::ops::Range;

use smallvec::{SmallVec, smallvec};

use super::Fault;
use crate::bytecode::{self, Instruction};
use crate::{Code, Handler};

const INSTRUCTION: u8 = 1;
const LEADER: u8 = 2;
const LOOP_HEADER: u8 = 4;
const HANDLER: u8 = 8;

/// Instructions that run in sequence, under the same exception handlers. A `jsr` is a block alone.
#[derive(Clone, Debug)]
pub struct Block {
    pub start: u32,
    /// The position of the last instruction.
    pub last: u32,
    pub end: u32,
    marks: u8,
    /// This block's part of `Graph::covering`.
    handlers: Range<u32>,
}

impl Block {
    /// Whether a branch at or after the block's start leads here.
    pub fn is_loop_header(&self) -> bool {
        self.marks & LOOP_HEADER != 0
    }

    /// Whether an exception can lead here.
    pub fn is_handler(&self) -> bool {
        self.marks & HANDLER != 0
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Graph<'a> {
    pub code: Code<'a>,
    pub blocks: SmallVec<[Block; 4]>,
    /// For each block in turn, the rows of the exception table that cover it.
    covering: Vec<u16>,
    /// The position and target of each `jsr`.
    pub calls: Vec<(u32, u32)>,
}

impl<'a> Graph<'a> {
    pub fn new(code: Code<'a>) -> Result<Self, Fault> {
        let mut graph = Self { code, blocks: SmallVec::new(), covering: Vec::new(), calls: Vec::new() };
        let length = u16::try_from(code.bytecode.len()).map_err(|_| Fault::Undecodable(u16::MAX.into()))?;
        let mut marks: SmallVec<[u8; 256]> = smallvec![0; usize::from(length) + 1];
        graph.mark_instructions(&mut marks)?;
        mark_handlers(&code, &mut marks)?;
        graph.split(&marks[..length.into()])?;
        graph.cover();
        Ok(graph)
    }

    fn mark_instructions(&mut self, marks: &mut [u8]) -> Result<(), Fault> {
        let code = self.code.bytecode;
        marks[0] = LEADER;
        let mut bci = 0;
        loop {
            let (instruction, next) = bytecode::decode(code, bci).ok_or(Fault::Undecodable(bci))?;
            marks[bci as usize] |= INSTRUCTION;
            if instruction.ends_block() {
                marks[next as usize] |= LEADER;
                for target in instruction.targets() {
                    let mark = marks[..code.len()].get_mut(target as usize).ok_or(Fault::BranchTarget)?;
                    *mark |= LEADER | if target <= bci { LOOP_HEADER } else { 0 };
                }
                if let Instruction::Jsr(target) = instruction {
                    marks[bci as usize] |= LEADER;
                    self.calls.push((bci, target));
                }
            }
            bci = next;
            if bci as usize == code.len() {
                marks[code.len()] |= INSTRUCTION;
                return Ok(());
            }
        }
    }

    fn split(&mut self, marks: &[u8]) -> Result<(), Fault> {
        let end = marks.len() as u32;
        let mut last = 0;
        for (bci, &marks) in (0..).zip(marks) {
            if marks & LEADER != 0 {
                if marks & INSTRUCTION == 0 {
                    return Err(Fault::BranchTarget);
                }
                self.close_block(last, bci);
                self.blocks.push(Block { start: bci, last: bci, end, marks, handlers: 0..0 });
            }
            last = if marks & INSTRUCTION != 0 { bci } else { last };
        }
        self.close_block(last, end);
        Ok(())
    }

    fn close_block(&mut self, last: u32, end: u32) {
        if let Some(block) = self.blocks.last_mut() {
            (block.last, block.end) = (last, end);
        }
    }

    /// Fills `covering` by a counting sort, in time proportional to its size.
    fn cover(&mut self) {
        if self.code.handlers().len() == 0 {
            return;
        }
        let spans: Vec<Range<usize>> = (self.code.handlers())
            .map(|handler| self.block_at(handler.start.into())..self.block_at(u32::from(handler.end) - 1) + 1)
            .collect();
        for block in spans.iter().cloned().flatten() {
            self.blocks[block].handlers.end += 1;
        }
        let mut total = 0;
        for block in &mut self.blocks {
            total += std::mem::replace(&mut block.handlers, total..total).end;
        }
        self.covering = vec![0; total as usize];
        for (row, span) in spans.into_iter().enumerate() {
            for block in &mut self.blocks[span] {
                self.covering[block.handlers.end as usize] = row as u16;
                block.handlers.end += 1;
            }
        }
    }

    /// The index of the block that contains `bci`.
    #[inline]
    pub fn block_at(&self, bci: u32) -> usize {
        self.blocks.partition_point(|block| block.start <= bci) - 1
    }

    /// The handlers that cover a block, in the order in which they are tried.
    #[inline]
    pub fn handlers(&self, block: usize) -> impl Iterator<Item = Handler> + Clone {
        let rows = &self.blocks[block].handlers;
        self.covering[rows.start as usize..rows.end as usize].iter().filter_map(|&row| self.code.handler(row))
    }

    #[inline]
    pub fn instructions(
        &self,
        block: usize,
    ) -> impl Iterator<Item = (u32, Instruction<'a>)> + Clone + use<'a> {
        bytecode::instructions(self.code.bytecode, self.blocks[block].start..self.blocks[block].end)
    }

    /// The blocks that consist of a `jsr` to `entry`.
    pub fn callers(&self, entry: u16) -> impl Iterator<Item = usize> {
        self.calls.iter().filter(move |call| call.1 == u32::from(entry)).map(|call| self.block_at(call.0))
    }
}

fn mark_handlers(code: &Code, marks: &mut [u8]) -> Result<(), Fault> {
    for Handler { start, end, handler, .. } in code.handlers() {
        let mut mark = |bci: u16, mark: u8| {
            marks
                .get_mut(usize::from(bci))
                .filter(|marks| **marks & INSTRUCTION != 0)
                .map(|marks| *marks |= mark)
        };
        mark(start, LEADER).and(mark(end, LEADER)).filter(|()| start < end).ok_or(Fault::HandlerRange)?;
        let inside = usize::from(handler) < code.bytecode.len();
        mark(handler, LEADER | HANDLER).filter(|()| inside).ok_or(Fault::HandlerTarget)?;
    }
    Ok(())
}
