//! Where memory piles up.
//!
//! The search follows the dominator tree down through every object that retains a tenth of the heap. It
//! reports the object below which the memory is spread over many, and any crowd of one class that is
//! too widely shared for one object to dominate it.

use std::cmp::Reverse;
use std::ops::Range;

use foldhash::HashSet;

use super::dominators::{Place, TOP};
use super::groups::Group;
use super::paths::{Convergence, sample};
use super::{Scene, Tally};
use crate::graph::{Kind, Node, ROOT};
use crate::report::{Finding, Topic};
use crate::wording::{capitalised, count, counted, list, percent, short_name, size};

/// Less than this is what the JDK holds in any program.
const SMALLEST_SUSPECT: u64 = 1 << 20;
const MOST_SUSPECTS: usize = 5;
/// A class that recurs this often on the way down is a link of a chain.
const CHAIN_LINKS: usize = 6;
const DEEPEST_SEARCH: usize = 200;

struct Pile {
    place: Place,
    /// Without the piles inside it.
    bytes: u64,
    /// The crowd among its children that is most of it.
    crowd: Option<Group>,
    /// Where its path ends.
    end: Node,
}

impl Scene<'_> {
    fn threshold(&self) -> u64 {
        (self.total() / 10).max(SMALLEST_SUSPECT)
    }

    pub(super) fn suspects(&self) -> Vec<Finding> {
        let (mut piles, mut findings) = (Vec::new(), Vec::new());
        for group in self.groups(&[TOP], self.threshold()) {
            match (&group.members[..], self.graph.kind(self.tree.node(group.members[0]))) {
                (&[only], _) => _ = self.search(only, &mut Vec::new(), &mut piles),
                (_, Kind::Class(_)) => {}
                _ => findings.push(self.shared_crowd(&group)),
            }
        }
        findings.extend(piles.iter().map(|pile| self.pile(pile, &piles)));
        findings.sort_by_key(|finding| Reverse(finding.bytes));
        findings.truncate(MOST_SUSPECTS);
        findings
    }

    /// Returns how many of the place's bytes are in piles, or the depth in `trail` at which a chain starts.
    fn search(
        &self,
        place: Place,
        trail: &mut Vec<Option<usize>>,
        piles: &mut Vec<Pile>,
    ) -> Result<u64, usize> {
        let (class, depth, known) = (self.tree.class(place), trail.len(), piles.len());
        let mut repeats = (0..depth).filter(|&above| trail[above] == class || depth == DEEPEST_SEARCH);
        if repeats.clone().count() >= CHAIN_LINKS {
            return Err(repeats.next().unwrap_or_default());
        }
        let (singles, crowds): (Vec<_>, Vec<_>) =
            self.groups(&[place], self.threshold()).into_iter().partition(|group| group.members.len() == 1);
        trail.push(class);
        let below = singles.iter().map(|single| self.search(single.members[0], trail, piles)).sum();
        trail.pop();
        let explained = match below {
            Ok(bytes) => bytes,
            Err(start) if start < depth => return Err(start),
            Err(_) => {
                piles.truncate(known);
                0
            }
        };
        let bytes = self.tree.retained(place) - explained;
        // What is left around a reported pile is usually just the rest of the program.
        if bytes < self.threshold() * if explained > 0 { 2 } else { 1 } {
            return Ok(explained);
        }
        let crowd = crowds.into_iter().next().filter(|crowd| crowd.retained > bytes / 2);
        // The crowd may be in a collection that does not dominate it, since something else shares it.
        let holder =
            crowd.as_ref().and_then(|crowd| self.paths.converge(self.graph, self.weighted(crowd)).holder);
        let is_inside =
            |holder: &Node| self.tree.place(*holder).is_some_and(|it| self.tree.subtree(place).contains(&it));
        let end = holder.filter(is_inside).unwrap_or(self.tree.node(place));
        // What that collection has to itself is then the same pile.
        let same = piles.iter().position(|pile| pile.end == end).map_or(0, |same| piles.remove(same).bytes);
        piles.push(Pile { place, bytes: bytes + same, crowd, end });
        Ok(bytes + explained)
    }

    fn weighted(&self, group: &Group) -> impl Iterator<Item = (Node, u64)> + Clone {
        group.members.iter().map(|&place| (self.tree.node(place), self.tree.retained(place)))
    }

    fn share_of_heap(&self, bytes: u64) -> String {
        format!("{}, {} of the heap", size(bytes), percent(bytes, self.total()))
    }

    fn pile(&self, pile: &Pile, all: &[Pile]) -> Finding {
        let subtree = self.tree.subtree(pile.place);
        let inner = all.iter().filter(|other| other.place != pile.place && subtree.contains(&other.place));
        let inner: Vec<Range<Place>> = inner.map(|other| self.tree.subtree(other.place)).collect();
        let end = pile.end;
        let subject = capitalised(&self.subject(self.collection_around(end)));
        let besides = if inner.is_empty() { "" } else { ", besides what is reported inside it" };
        let mut finding = Finding::new(
            Topic::Heap,
            pile.bytes,
            format!("{subject} holds {}{besides}.", self.share_of_heap(pile.bytes)),
        );
        finding.paths.extend(self.steps(end));
        let own = subtree.skip(1).filter(|place| !inner.iter().any(|it| it.contains(place)));
        finding.details = self.contents(own, pile.bytes, self.class_name(self.collection_around(end)));
        finding.details.extend(self.weak_link(end).map(str::to_owned));
        if let Some(crowd) = pile
            .crowd
            .as_ref()
            .filter(|crowd| self.tree.node(pile.place) != end && !self.dominates(end, crowd))
        {
            self.add_other_holder(&mut finding, crowd, end);
        }
        finding
    }

    fn dominates(&self, node: Node, crowd: &Group) -> bool {
        self.tree.place(node).is_some_and(|place| self.tree.subtree(place).contains(&crowd.members[0]))
    }

    fn shared_crowd(&self, crowd: &Group) -> Finding {
        let Convergence { holder, examples } = self.paths.converge(self.graph, self.weighted(crowd));
        let first = self.tree.node(crowd.members[0]);
        let (class, amount) = (short_name(self.class_name(first)), self.share_of_heap(crowd.retained));
        let number = count(crowd.members.len() as u64);
        let is_thread = self.graph.stacks.iter().any(|stack| stack.thread == first);
        let headline = match (self.graph.kind(first), holder) {
            (Kind::Stack(_), _) => format!("The local variables of {number} threads hold {amount}."),
            _ if is_thread => format!("The `{class}` objects of {number} threads hold {amount}."),
            (_, Some(holder)) => {
                let subject = self.subject(self.collection_around(holder));
                format!(
                    "{number} `{class}` objects hold {amount}. Most are in {}.",
                    subject.trim_end_matches(',')
                )
            }
            (_, None) => {
                format!("{number} `{class}` objects hold {amount}, and no one place has most of them.")
            }
        };
        let mut finding = Finding::new(Topic::Heap, crowd.retained, headline);
        let parts = crowd.members.iter().flat_map(|&member| self.tree.subtree(member).skip(1));
        finding.details = self.contents(parts, crowd.retained, "");
        match (holder, examples.get(examples.len() / 2).and_then(|&example| self.tree.place(example))) {
            (Some(holder), _) => {
                finding.paths.extend(self.steps(holder));
                self.add_other_holder(&mut finding, crowd, holder);
            }
            (None, Some(example)) => {
                finding.paths.extend(self.steps(self.core_of(example)));
                finding.details.insert(0, "The path shows one of them.".into());
            }
            (None, None) => {}
        }
        finding
    }

    /// The last object on the way down that has most of what a place retains.
    fn core_of(&self, top: Place) -> Node {
        let most = |place: &Place| match &self
            .groups(&[*place], self.tree.retained(top) / 3 * 2 + 1)
            .first()?
            .members[..]
        {
            [only] => Some(*only),
            _ => None,
        };
        self.tree.node(std::iter::successors(Some(top), most).take(2 * CHAIN_LINKS).last().unwrap_or(top))
    }

    /// Emptying one collection frees nothing while a second one has the same objects.
    fn add_other_holder(&self, finding: &mut Finding, crowd: &Group, first: Node) {
        let mut sampled: HashSet<Node> = sample(self.weighted(crowd)).into_iter().collect();
        let (enough, first, mut referrers) = (sampled.len() / 2, self.collection_around(first), Vec::new());
        let members: HashSet<_> = sampled.iter().filter_map(|&node| self.graph.class_index(node)).collect();
        for from in ROOT + 1..self.graph.node_count() as Node {
            let Some(place) = self.tree.place(from) else { continue };
            for target in self.graph.successors(from) {
                if sampled.contains(&target)
                    && self.paths.parent(target) != from
                    && self.graph.class_index(from).is_none_or(|class| !members.contains(&class))
                    && self
                        .tree
                        .place(target)
                        .is_some_and(|member| !self.tree.subtree(member).contains(&place))
                {
                    sampled.remove(&target);
                    referrers.push((from, 1));
                }
            }
        }
        let other = (referrers.len() > enough)
            .then(|| self.paths.converge(self.graph, referrers.into_iter()).holder)
            .flatten();
        let is_apart = |other: &Node| {
            self.path(*other).iter().all(|link| link.node != first)
                && self.path(first).iter().all(|link| link.node != *other)
        };
        if let Some(other) = other.filter(is_apart) {
            let subject = capitalised(&self.subject(self.collection_around(other)));
            finding.details.insert(0, format!("{subject} has them too, so both must let go."));
            finding.paths.extend(self.steps(other));
        }
    }

    /// Sentences on what these places, which take `bytes`, are made of. The parts of the `container`
    /// class are no news.
    fn contents(&self, places: impl Iterator<Item = Place>, bytes: u64, container: &str) -> Vec<String> {
        let mut tallies = self.tally(places);
        let class = |tally: &Tally| &self.graph.classes[tally.class];
        let objects =
            |tally: &Tally| format!("{} `{}`", count(tally.own.objects), short_name(&class(tally).name));
        let mut sentences = Vec::new();
        let of_program =
            tallies.iter().filter(|it| !class(it).is_of_jdk() && !class(it).is_array() && it.own.objects > 1);
        let mut of_program: Vec<_> = of_program.filter(|tally| tally.retained >= bytes / 2).collect();
        let is_part = |tally: &Tally| class(tally).name.split('$').next() == Some(container);
        if !of_program.iter().all(|tally| is_part(tally)) {
            of_program.retain(|tally| !is_part(tally));
        }
        of_program.sort_by_key(|tally| Reverse(tally.retained));
        if let Some(outer) = of_program.first() {
            let inner = of_program
                .get(1)
                .map(|inner| format!(", and through them {}", objects(inner)))
                .unwrap_or_default();
            sentences.push(format!("This keeps {} alive{inner}.", objects(outer)));
        }
        tallies.sort_by_key(|tally| Reverse(tally.own.bytes));
        let largest = tallies.iter().take(3).filter(|tally| tally.own.bytes >= bytes / 20);
        let largest = list(largest.map(|tally| format!("{} ({})", objects(tally), size(tally.own.bytes))));
        sentences.extend((!largest.is_empty()).then(|| format!("The largest parts are {largest}.")));
        sentences
    }

    pub(super) fn nothing_stands_out(&self) -> Finding {
        let headline = format!(
            "Nothing stands out in the heap's {}: no object, and no crowd of one class, holds {} of it.",
            size(self.total()),
            size(self.threshold())
        );
        Finding {
            details: self.contents(self.tree.subtree(TOP), self.total(), ""),
            ..Finding::new(Topic::Heap, 0, headline)
        }
    }

    pub(super) fn direct_buffers(&self) -> Option<Finding> {
        let buffers = self.reachable_buffers();
        let bytes =
            Some(buffers.clone().map(|(_, bytes)| bytes).sum()).filter(|&bytes| bytes >= self.threshold())?;
        let amount = format!(
            "{} outside the heap, in {}",
            size(bytes),
            counted(buffers.clone().count() as u64, "direct buffer")
        );
        let Convergence { holder, examples } = self.paths.converge(self.graph, buffers);
        let headline = match holder {
            Some(holder) => format!(
                "{} holds most of {amount}.",
                capitalised(&self.subject(self.collection_around(holder)))
            ),
            None => format!("There are {amount}, and no one place holds most of them."),
        };
        let mut finding = Finding::new(Topic::DirectBuffers, bytes, headline);
        finding.paths.extend(examples.first().and_then(|&buffer| self.steps(buffer)));
        finding
            .details
            .push("A buffer's memory is freed only once its small object on the heap is unreachable.".into());
        Some(finding)
    }
}
