//! The order in which a method's blocks are parsed, and its loops.
//!
//! Code that is entered at an inner loop first finishes the current pass of each loop around it, in copies of
//! their blocks, so that the loops proper keep their shape. A *step* is a block in one of these copies.

use std::ops::RangeInclusive;

use rjvm_classfile::Instruction;
use rjvm_classfile::analysis::{Analysis, SlotSet};

/// Loops further out than this are not given a copy.
const MOST_ENCLOSING: usize = 3;

pub struct Flow {
    blocks: usize,
    /// The blocks of the loops around the entry, the outermost first.
    enclosing: Vec<RangeInclusive<usize>>,
    /// Reverse postorder.
    pub order: Vec<usize>,
    /// By step.
    pub position: Vec<u32>,
    /// By step: for a loop header, the locals that the loop writes.
    pub written: Vec<Option<SlotSet>>,
}

impl Flow {
    /// `None` if a loop has several entries.
    pub fn new(analysis: &Analysis, entry_loop: Option<usize>) -> Option<Self> {
        let enclosing = entry_loop.map_or_else(Vec::new, |header| enclosing_loops(analysis, header));
        // Loops that overlap can be entered at several places through the copies.
        (0..=enclosing.len())
            .find_map(|skipped| Self::with_copies(analysis, entry_loop, enclosing[skipped..].to_vec()))
    }

    fn with_copies(
        analysis: &Analysis,
        entry_loop: Option<usize>,
        enclosing: Vec<RangeInclusive<usize>>,
    ) -> Option<Self> {
        let blocks = analysis.blocks().len();
        let steps = blocks * (enclosing.len() + 1);
        let mut flow = Self {
            blocks,
            order: Vec::new(),
            position: vec![0; steps],
            written: vec![None; steps],
            enclosing,
        };
        let edges = flow.search(analysis, flow.enclosing.len() * blocks + entry_loop.unwrap_or(0));
        flow.order.iter().enumerate().for_each(|(position, &step)| flow.position[step] = position as u32);
        flow.find_loops(analysis, edges).then_some(flow)
    }

    pub fn block_of(&self, step: usize) -> usize {
        step % self.blocks
    }

    /// Where a jump from a step to a block leads.
    pub fn follow(&self, from: usize, block: usize) -> usize {
        let around = &self.enclosing[..from / self.blocks];
        around.iter().rposition(|blocks| blocks.contains(&block)).map_or(0, |depth| depth + 1) * self.blocks
            + block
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
                let block = self.block_of(step);
                let handlers =
                    analysis.handlers(block).map(|handler| analysis.block_at(handler.handler.into()));
                for next in analysis.successors(block).chain(handlers).map(|next| self.follow(step, next)) {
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

/// Compilers lay a loop out in one piece. Where one has not, the copies are merely less useful.
fn enclosing_loops(analysis: &Analysis, inner: usize) -> Vec<RangeInclusive<usize>> {
    let headers = (0..=inner).filter(|&block| analysis.blocks()[block].is_loop_header());
    let extent = |header: usize| {
        let jumps_back = |&block: &usize| {
            analysis.is_reachable(block) && analysis.successors(block).any(|next| next == header)
        };
        Some(header..=(inner..analysis.blocks().len()).rfind(jumps_back)?)
    };
    let mut loops: Vec<_> = headers.filter_map(extent).collect();
    loops.drain(..loops.len().saturating_sub(MOST_ENCLOSING));
    loops
}
