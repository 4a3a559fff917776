//! The loops of a graph.

use super::{Block, Graph, Value};

pub struct Loop {
    pub header: Block,
    pub entry: Block,
    pub latch: Block,
    /// In reverse postorder, those of inner loops included.
    pub blocks: Vec<Block>,
    pub parent: Option<usize>,
    pub is_innermost: bool,
}

impl Loop {
    pub fn nodes<'g>(&'g self, graph: &'g Graph) -> impl Iterator<Item = Value> + 'g {
        self.blocks.iter().flat_map(|&block| &graph[block].nodes).copied()
    }

    /// Those that no jump within the loop leads past.
    pub fn unconditional_blocks(&self, graph: &Graph) -> Vec<Block> {
        let positions: foldhash::HashMap<Block, usize> = self.blocks.iter().copied().zip(0..).collect();
        let (mut furthest, latch) = (0, positions[&self.latch]);
        let is_reached = |&(position, block): &(usize, &Block)| {
            let is_reached = furthest <= position && position <= latch;
            furthest = graph[*block]
                .successors
                .iter()
                .filter_map(|next| positions.get(next))
                .fold(furthest, |most, &next| most.max(next));
            is_reached
        };
        self.blocks.iter().enumerate().filter(is_reached).map(|(_, &block)| block).collect()
    }
}

pub struct Loops {
    /// Reverse postorder.
    pub order: Vec<Block>,
    /// Each after those that it contains.
    pub all: Vec<Loop>,
    innermost: Vec<Option<usize>>,
}

impl Loops {
    pub fn of(graph: &Graph) -> Self {
        let order = graph.reverse_postorder();
        let mut position = vec![0; graph.blocks.len()];
        order.iter().enumerate().for_each(|(index, block)| position[block.index()] = index);
        let (mut all, mut innermost) = (Vec::<Loop>::new(), vec![None; graph.blocks.len()]);
        let mut marks = vec![usize::MAX; graph.blocks.len()];
        for &header in order.iter().rev().filter(|&&block| graph[block].is_loop_header) {
            let (index, &[entry, latch]) = (all.len(), &graph[header].predecessors[..]) else {
                unreachable!("a loop has an entry and a latch")
            };
            let (mut blocks, mut work, mut is_innermost) = (vec![header], vec![latch], true);
            marks[header.index()] = index;
            while let Some(block) = work.pop() {
                if std::mem::replace(&mut marks[block.index()], index) != index {
                    blocks.push(block);
                    work.extend(&graph[block].predecessors);
                }
            }
            for block in &blocks {
                let inner = *innermost[block.index()].get_or_insert(index);
                if inner != index {
                    all[inner].parent.get_or_insert(index);
                    is_innermost = false;
                }
            }
            blocks.sort_unstable_by_key(|block| position[block.index()]);
            all.push(Loop { header, entry, latch, blocks, parent: None, is_innermost });
        }
        Self { order, all, innermost }
    }

    /// The index of the innermost loop around a block. Blocks added since the analysis are in none.
    pub fn around(&self, block: Block) -> Option<usize> {
        self.innermost.get(block.index()).copied().flatten()
    }

    pub fn contains(&self, index: usize, block: Block) -> bool {
        std::iter::successors(self.around(block), |&inner| self.all[inner].parent)
            .any(|around| around == index)
    }
}
