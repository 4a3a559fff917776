//! Which locals may still be read.

use super::{Analysis, SlotSet};
use crate::bytecode::Instruction;

/// The live locals of a method. A long or double counts by its first slot. A local that a handler
/// reads is live throughout the code that the handler covers.
#[derive(Clone, Debug)]
pub struct Liveness {
    at_entry: Vec<SlotSet>,
}

impl Liveness {
    pub(super) fn new(analysis: &Analysis) -> Self {
        let blocks = analysis.blocks().len();
        let reachable = || (0..blocks).filter(|&block| analysis.is_reachable(block));
        let mut predecessors = vec![Vec::new(); blocks];
        for block in reachable() {
            for next in analysis.successors(block).chain(handler_blocks(analysis, block)) {
                predecessors[next].push(block);
            }
        }
        let mut liveness = Self { at_entry: vec![SlotSet::default(); blocks] };
        let mut queue: std::collections::BTreeSet<usize> = reachable().collect();
        while let Some(block) = queue.pop_last() {
            let live = liveness.before(analysis, analysis.blocks()[block].start);
            if liveness.at_entry[block].union_with(&live) {
                queue.extend(&predecessors[block]);
            }
        }
        liveness
    }

    /// The locals that are live at the start of a block.
    pub fn at_entry(&self, block: usize) -> &SlotSet {
        &self.at_entry[block]
    }

    /// The locals that are live before the instruction at `bci`.
    pub fn before(&self, analysis: &Analysis, bci: u32) -> SlotSet {
        let block = analysis.block_at(bci);
        let (mut live, mut written) = (SlotSet::default(), SlotSet::default());
        for (_, instruction) in analysis.instructions(block).skip_while(|&(earlier, _)| earlier < bci) {
            match instruction {
                Instruction::Load(_, local)
                | Instruction::Increment { local, .. }
                | Instruction::Ret(local)
                    if !written.contains(local.into()) =>
                {
                    live.insert(local.into());
                }
                Instruction::Store(_, local) => written.insert(local.into()),
                _ => {}
            }
        }
        let mut at_exit = SlotSet::default();
        for next in analysis.successors(block) {
            at_exit.union_with(&self.at_entry[next]);
        }
        written.iter().for_each(|local| at_exit.remove(local));
        live.union_with(&at_exit);
        for handler in handler_blocks(analysis, block) {
            live.union_with(&self.at_entry[handler]);
        }
        live
    }
}

fn handler_blocks(analysis: &Analysis, block: usize) -> impl Iterator<Item = usize> {
    analysis.handlers(block).map(|handler| analysis.block_at(handler.handler.into()))
}
