//! The dominator tree as people can read it: siblings of one class are one group, and a chain or tree of
//! one class is flattened.

use std::cmp::Reverse;

use foldhash::HashMap;

use super::Scene;
use super::dominators::{Place, TOP};
use crate::graph::Kind;
use crate::report::Holder;

/// A report shows the holders of at least this fraction of the heap.
const SHOWN_FRACTION: u64 = 300;
const SHOWN_DEPTH: usize = 14;
/// More large siblings of one class than this are a crowd, and none of them is singled out.
const MOST_SINGLED_OUT: u32 = 3;

pub struct Group {
    pub members: Vec<Place>,
    pub retained: u64,
}

impl Scene<'_> {
    fn for_each_child(&self, parents: &[Place], mut visit: impl FnMut(Place, Option<usize>)) {
        for &parent in parents {
            let is_object = self.graph.objects().contains(&self.tree.node(parent));
            let own_class = is_object.then(|| self.tree.class(parent));
            let (mut place, end) = (parent + 1, self.tree.subtree(parent).end);
            while place < end {
                let class = self.tree.class(place);
                if own_class == Some(class) {
                    place += 1;
                } else {
                    visit(place, class);
                    place = self.tree.subtree(place).end;
                }
            }
        }
    }

    /// The groups among the children of these places that retain at least `least` bytes, the largest first.
    pub(super) fn groups(&self, parents: &[Place], least: u64) -> Vec<Group> {
        let whole: u64 = parents.iter().map(|&parent| self.tree.retained(parent)).sum();
        let is_large = |retained: u64| retained >= least.max(whole / 16);
        let mut totals = HashMap::<_, (u64, u32)>::default();
        self.for_each_child(parents, |child, class| {
            let (retained, (sum, large)) = (self.tree.retained(child), totals.entry(class).or_default());
            (*sum, *large) = (*sum + retained, *large + u32::from(is_large(retained)));
        });
        totals.retain(|_, (sum, _)| *sum >= least);

        let in_array = self.graph.class(self.tree.node(parents[0])).is_some_and(|class| class.is_array());
        let (mut groups, mut crowds) = (Vec::new(), HashMap::default());
        self.for_each_child(parents, |child, class| {
            let (Some(&(sum, large)), retained) = (totals.get(&class), self.tree.retained(child)) else {
                return;
            };
            let stands_out = retained >= least
                && (matches!(self.graph.kind(self.tree.node(child)), Kind::Class(_))
                    || retained >= sum / 5 * 3
                    || !in_array && is_large(retained) && large <= MOST_SINGLED_OUT);
            if stands_out {
                groups.push(Group { members: vec![child], retained });
            } else {
                let crowd = crowds.entry(class).or_insert(Group { members: Vec::new(), retained: 0 });
                crowd.members.push(child);
                crowd.retained += retained;
            }
        });
        groups.extend(crowds.into_values().filter(|crowd| crowd.retained >= least));
        groups.sort_by_key(|group| (Reverse(group.retained), group.members[0]));
        groups
    }

    pub(super) fn holders(&self) -> Vec<Holder> {
        self.holders_below(&[TOP], SHOWN_DEPTH)
    }

    fn holders_below(&self, parents: &[Place], depth: usize) -> Vec<Holder> {
        let holder = |Group { members, retained }| {
            let (node, is_single) = (self.tree.node(members[0]), members.len() == 1);
            Holder {
                class: if is_single { self.describe(node) } else { self.class_name(node).to_owned() },
                reference: (is_single && matches!(self.graph.kind(node), Kind::Object(_)))
                    .then(|| self.reference(node).in_full()),
                objects: members.len() as u64,
                retained,
                children: if depth > 1 { self.holders_below(&members, depth - 1) } else { Vec::new() },
            }
        };
        self.groups(parents, (self.total() / SHOWN_FRACTION).max(1)).into_iter().map(holder).collect()
    }
}
