//! Leaves out the references that are not why an object is alive.
//!
//! Holders rank by how long they last: fields of classes and threads, then the VM, then frames from the
//! oldest to the newest, then soft and final references. An object has the rank of its best holder, and a
//! reference to it from a worse rank is no edge. Otherwise a method that happens to be working on a map's
//! table would take the table's size away from the map.

use std::collections::VecDeque;

use super::{Graph, NO_EDGE, Node, ROOT, edge};
use crate::hprof::Root;

type Rank = u8;

const FIELDS: Rank = 0;
const VM: Rank = 1;
const OLDEST_FRAME: Rank = 2;
const NEWEST_FRAME: Rank = 254;
const SOFT: Rank = 255;

impl Graph {
    /// Each slot of the root and the stacks that leads into the heap, with its rank.
    fn root_slots(&self) -> Vec<(Rank, usize)> {
        let of_root = self.roots.iter().zip(self.slot_range(ROOT)).filter_map(|(root, slot)| match root {
            Root::Class | Root::Thread { .. } => Some((FIELDS, slot)),
            Root::Vm => Some((VM, slot)),
            Root::Local { .. } => None,
        });
        let of_stacks = self.stacks.iter().enumerate().flat_map(|(index, stack)| {
            let rank = |&depth: &u32| {
                let height = stack.frames.len().checked_sub(depth as usize + 1).unwrap_or(usize::MAX);
                OLDEST_FRAME + height.min((NEWEST_FRAME - OLDEST_FRAME).into()) as Rank
            };
            stack.depths.iter().map(rank).zip(self.slot_range(self.node_of_stack(index)))
        });
        of_root.chain(of_stacks).collect()
    }

    pub(super) fn mark_outranked_references(&mut self) {
        let mut root_slots = self.root_slots();
        root_slots.sort_unstable();
        let (mut ranks, mut queue) = (vec![SOFT; self.node_count()], VecDeque::new());
        ranks[ROOT as usize] = FIELDS;
        self.soft_slots.iter().for_each(|&slot| self.slots[slot as usize] |= NO_EDGE);
        for of_one_rank in root_slots.chunk_by(|one, other| one.0 == other.0) {
            let rank = of_one_rank[0].0;
            for &(_, slot) in of_one_rank {
                let first = self.slots[slot];
                if ranks[first as usize] < rank {
                    self.slots[slot] |= NO_EDGE;
                } else if std::mem::replace(&mut ranks[first as usize], rank) > rank {
                    queue.push_back(first);
                }
            }
            self.spread(&mut queue, &mut ranks, |_, _, mark| {
                *mark > rank && std::mem::replace(mark, rank) > rank
            });
        }
        for slot in std::mem::take(&mut self.soft_slots) {
            let referent = self.slots[slot as usize] & !NO_EDGE;
            if ranks[referent as usize] == SOFT {
                self.slots[slot as usize] = referent;
            }
        }
        for node in (ROOT + 1..self.node_of_stack(0)).filter(|&node| ranks[node as usize] != FIELDS) {
            let range = self.slot_range(node);
            let is_outranked = |slot: &&mut Node| ranks[edge(**slot) as usize] < ranks[node as usize];
            self.slots[range].iter_mut().filter(is_outranked).for_each(|slot| *slot |= NO_EDGE);
        }
    }
}
