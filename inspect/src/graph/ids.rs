//! Finds the node that has an id.

use super::{Node, ROOT, warm};
use crate::hprof::Id;

/// Packed, since there is one for each object.
#[derive(Clone, Copy)]
#[repr(C, packed(4))]
pub struct Entry {
    pub id: Id,
    pub node: Node,
}

/// Sorted entries. Ids are addresses, so their high bits narrow the search to a few entries.
pub struct Ids {
    entries: Vec<Entry>,
    lowest: Id,
    shift: u32,
    /// By `(id - lowest) >> shift`, and one more: where the entries with those bits start.
    directory: Vec<u32>,
}

impl Ids {
    pub fn new(mut entries: Vec<Entry>) -> Ids {
        // A dump is made of a few sorted runs, which the stable sort merely merges.
        entries.sort_by_key(|entry| entry.id);
        let [lowest, highest] =
            [entries.first(), entries.last()].map(|entry| entry.map_or(0, |entry| entry.id));
        let shift = ((highest - lowest) / (entries.len() as u64 / 2 + 2)).max(1).ilog2() + 1;
        let mut directory = vec![0; ((highest - lowest) >> shift) as usize + 2];
        entries.iter().for_each(|entry| directory[((entry.id - lowest) >> shift) as usize + 1] += 1);
        (1..directory.len()).for_each(|bucket| directory[bucket] += directory[bucket - 1]);
        Ids { entries, lowest, shift, directory }
    }

    #[inline]
    fn near(&self, id: Id) -> &[Entry] {
        let bucket = (id.wrapping_sub(self.lowest) >> self.shift) as usize;
        match self.directory.get(bucket..bucket + 2) {
            Some(&[start, end]) if id != 0 => &self.entries[start as usize..end as usize],
            _ => &[],
        }
    }

    /// [`ROOT`] for null, and for an object that is not in the dump.
    #[inline]
    pub fn node(&self, id: Id) -> Node {
        let near = self.near(id);
        near.binary_search_by_key(&id, |entry| entry.id).map_or(ROOT, |found| near[found].node)
    }

    /// Fills each of these slots with the node of its id, which is faster than doing so one by one.
    pub fn resolve(&self, pending: &mut Vec<(usize, Id)>, slots: &mut [Node]) {
        warm(pending.iter().map(|(_, id)| self.near(*id).len() as u32));
        warm(
            pending
                .iter()
                .map(|(_, id)| self.near(*id))
                .filter_map(|near| Some(near.first()?.node | near.last()?.node)),
        );
        pending.drain(..).for_each(|(slot, id)| slots[slot] = self.node(id));
    }
}
