//! Leaves out the references that are not why an object is alive.
//!
//! Holders rank by how long they last: fields of classes and threads, then the VM, then frames from the
//! oldest to the newest, then soft and final references. An object has the rank of its best holder, and a
//! reference to it from a worse rank is no edge. Otherwise a method that happens to be working on a map's
//! table would take the table's size away from the map.

use super::{Graph, Kind, Node, OUTRANKED, ROOT};
use crate::hprof::Root;

type Rank = u8;

const FIELDS: Rank = 0;
const VM: Rank = 1;
const OLDEST_FRAME: Rank = 2;
const NEWEST_FRAME: Rank = 254;
const SOFT: Rank = 255;

impl Graph {
    fn soft_slot(&self, node: Node) -> Option<usize> {
        match self.kind(node) {
            Kind::Object(class) => class.soft_slot,
            _ => None,
        }
    }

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
        let (mut ranks, mut pending) = (vec![SOFT; self.node_count()], Vec::new());
        ranks[ROOT as usize] = FIELDS;
        for (rank, slot) in root_slots {
            let first = self.slots[slot];
            if ranks[first as usize] < rank {
                self.slots[slot] |= OUTRANKED;
            } else if std::mem::replace(&mut ranks[first as usize], rank) > rank {
                pending.push(first);
            }
            while let Some(node) = pending.pop() {
                let soft = self.soft_slot(node);
                for (slot, &target) in self.slots(node).iter().enumerate() {
                    if soft != Some(slot) && ranks[target as usize] > rank {
                        ranks[target as usize] = rank;
                        pending.push(target);
                    }
                }
            }
        }
        for node in ROOT + 1..self.node_of_stack(0) {
            let (range, soft) = (self.slot_range(node), self.soft_slot(node));
            if ranks[node as usize] != FIELDS || soft.is_some() {
                for (slot, target) in self.slots[range].iter_mut().enumerate() {
                    if ranks[*target as usize] < if soft == Some(slot) { SOFT } else { ranks[node as usize] }
                    {
                        *target |= OUTRANKED;
                    }
                }
            }
        }
    }
}
