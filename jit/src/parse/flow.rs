//! The order in which a method's blocks are parsed, and its loops.
//!
//! Each loop must have one entry, so some blocks are parsed in several copies. A *step* is a block in one of them.

use rjvm_classfile::Instruction;
use rjvm_classfile::analysis::{Analysis, SlotSet};

use super::copies::{Copies, targets};

pub struct Flow {
    blocks: usize,
    copies: Copies,
    /// Reverse postorder.
    pub order: Vec<usize>,
    /// By step.
    pub position: Vec<u32>,
    /// By step: for a loop header, the locals that the loop writes.
    pub written: Vec<Option<SlotSet>>,
}

impl Flow {
    /// `None` if no copies leave each loop with one entry.
    pub fn new(analysis: &Analysis, entry_loop: Option<usize>) -> Option<Self> {
        Copies::candidates(analysis, entry_loop)
            .find_map(|copies| Self::with_copies(analysis, entry_loop.unwrap_or(0), copies))
    }

    fn with_copies(analysis: &Analysis, entry: usize, copies: Copies) -> Option<Self> {
        let blocks = analysis.blocks().len();
        let steps = blocks * copies.count();
        let mut flow =
            Self { blocks, order: Vec::new(), position: vec![0; steps], written: vec![None; steps], copies };
        let edges = flow.search(analysis, flow.copies.first(entry) * blocks + entry);
        flow.order.iter().enumerate().for_each(|(position, &step)| flow.position[step] = position as u32);
        flow.find_loops(analysis, edges).then_some(flow)
    }

    pub fn block_of(&self, step: usize) -> usize {
        step % self.blocks
    }

    /// Where a jump from a step to a block leads.
    pub fn follow(&self, from: usize, block: usize) -> usize {
        self.copies.after_jump(from / self.blocks, self.block_of(from), block) * self.blocks + block
    }

    /// Fills in the order, and gives each edge as its target and source.
    fn search(&mut self, analysis: &Analysis, entry: usize) -> Vec<(usize, usize)> {
        let (mut edges, mut seen) = (Vec::new(), vec![false; self.position.len()]);
        let mut work = vec![(entry, false)];
        while let Some((step, is_finished)) = work.pop() {
            if is_finished {
                self.order.push(step);
            } else if !std::mem::replace(&mut seen[step], true) {
                work.push((step, true));
                for next in targets(analysis, self.block_of(step)).map(|next| self.follow(step, next)) {
                    edges.push((next, step));
                    work.push((next, false));
                }
            }
        }
        self.order.reverse();
        edges
    }

    fn find_loops(&mut self, analysis: &Analysis, mut edges: Vec<(usize, usize)>) -> bool {
        let goes_back = |&(target, source): &(usize, usize)| self.position[target] <= self.position[source];
        if !edges.iter().any(goes_back) {
            return true;
        }
        edges.sort_unstable();
        let back_edges: Vec<_> = edges.iter().copied().filter(goes_back).collect();
        let mut marks = vec![usize::MAX; self.position.len()];
        for latches in back_edges.chunk_by(|first, second| first.0 == second.0) {
            let (header, mut written) = (latches[0].0, SlotSet::default());
            let mut work: Vec<usize> = latches.iter().map(|edge| edge.1).chain([header]).collect();
            while let Some(step) = work.pop() {
                if self.position[step] < self.position[header] {
                    return false;
                }
                if std::mem::replace(&mut marks[step], header) == header {
                    continue;
                }
                for (_, instruction) in analysis.instructions(self.block_of(step)) {
                    if let Instruction::Store(_, local) | Instruction::Increment { local, .. } = instruction {
                        written.insert(local.into());
                    }
                }
                let into = edges[edges.partition_point(|edge| edge.0 < step)..]
                    .iter()
                    .take_while(|edge| edge.0 == step);
                work.extend(into.filter(|_| step != header).map(|edge| edge.1));
            }
            self.written[header] = Some(written);
        }
        true
    }
}
