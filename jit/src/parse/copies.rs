//! Copies of a method's blocks, for control that enters a loop in its middle.
//!
//! Compilers lay a loop out in one piece, so it is taken as a range of blocks. Where one has not, the copies are
//! merely less useful.

use std::ops::RangeInclusive;

use rjvm_classfile::analysis::Analysis;

/// So many loops, one within the other, are given copies.
const MOST_NESTED: usize = 3;

type Extent = RangeInclusive<usize>;

pub enum Copies {
    /// For code that takes over a running loop: that loop and those around it, the outermost first. Each has a
    /// copy, in which control stays until it leaves the loop.
    AroundEntry(Vec<Extent>),
    /// For jumps into loops, with which a coroutine resumes. Each such loop has a bit, by its depth. A copy's
    /// number has the bits of the loops whose first block control has yet to reach.
    SideEntered(Vec<(Extent, usize)>),
}

/// The blocks to which one jumps or throws.
pub fn targets(analysis: &Analysis, block: usize) -> impl Iterator<Item = usize> {
    let handlers = analysis.handlers(block).map(|handler| analysis.block_at(handler.handler.into()));
    analysis.successors(block).chain(handlers)
}

impl Copies {
    /// The best first. Loops that overlap can be entered at several places through the copies around an entry.
    pub fn candidates(analysis: &Analysis, entry_loop: Option<usize>) -> impl Iterator<Item = Self> {
        let around = entry_loop.map_or_else(Vec::new, |header| loops_around(analysis, header));
        let side_entered =
            std::iter::once_with(move || side_entered_loops(analysis, entry_loop.unwrap_or(0)));
        (0..=around.len())
            .map(move |skipped| Self::AroundEntry(around[skipped..].to_vec()))
            .chain(side_entered.flatten().map(Self::SideEntered))
    }

    pub fn count(&self) -> usize {
        match self {
            Self::AroundEntry(loops) => loops.len() + 1,
            Self::SideEntered(loops) => loops.iter().map(|(_, bit)| 2 * bit).max().unwrap_or(1),
        }
    }

    /// The copy in which control starts.
    pub fn first(&self, entry: usize) -> usize {
        self.after_jump(self.count() - 1, entry, entry)
    }

    /// The copy to which a jump between two blocks leads.
    pub fn after_jump(&self, copy: usize, from: usize, to: usize) -> usize {
        match self {
            Self::AroundEntry(loops) => {
                loops[..copy].iter().rposition(|extent| extent.contains(&to)).map_or(0, |depth| depth + 1)
            }
            Self::SideEntered(loops) => {
                let is_unfinished = |(extent, bit): &&(Extent, usize)| {
                    is_in_middle(extent, to) && (copy & bit != 0 || !extent.contains(&from))
                };
                loops.iter().filter(is_unfinished).map(|(_, bit)| bit).sum()
            }
        }
    }
}

fn is_in_middle(extent: &Extent, block: usize) -> bool {
    extent.contains(&block) && block != *extent.start()
}

fn loops_around(analysis: &Analysis, inner: usize) -> Vec<Extent> {
    let headers = (0..=inner).filter(|&block| analysis.blocks()[block].is_loop_header());
    let extent = |header: usize| {
        let jumps_back = |&block: &usize| {
            analysis.is_reachable(block) && analysis.successors(block).any(|next| next == header)
        };
        Some(header..=(inner..analysis.blocks().len()).rfind(jumps_back)?)
    };
    let mut loops: Vec<_> = headers.filter_map(extent).collect();
    loops.drain(..loops.len().saturating_sub(MOST_NESTED));
    loops
}

/// `None` if they are nested too deeply.
fn side_entered_loops(analysis: &Analysis, entry: usize) -> Option<Vec<(Extent, usize)>> {
    let blocks = 0..analysis.blocks().len();
    let edges: Vec<(usize, usize)> = blocks
        .clone()
        .filter(|&block| analysis.is_reachable(block))
        .flat_map(|from| targets(analysis, from).map(move |to| (from, to)))
        .collect();
    // By first block. A loop grows to hold each that starts in it, so that they nest.
    let mut ends = vec![None; blocks.len()];
    edges.iter().filter(|(from, to)| to <= from).for_each(|&(from, to)| ends[to] = Some(from));
    for start in blocks.clone().rev() {
        ends[start] = ends[start].and_then(|end| ends[start..=end].iter().copied().max()?);
    }
    let mut loops: Vec<(Extent, usize)> = Vec::new();
    for extent in blocks.filter_map(|start| Some(start..=ends[start]?)) {
        let enters = |&(from, to): &(usize, usize)| !extent.contains(&from) && is_in_middle(&extent, to);
        if is_in_middle(&extent, entry) || edges.iter().any(enters) {
            let depth = loops.iter().filter(|(outer, _)| outer.contains(extent.start())).count();
            (depth < MOST_NESTED).then(|| loops.push((extent, 1 << depth)))?;
        }
    }
    Some(loops)
}
