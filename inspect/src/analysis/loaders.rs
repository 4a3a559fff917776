//! The tree of class loaders, and those that should be gone.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use foldhash::HashMap;

use super::dominators::{TOP, Tree};
use super::paths::Convergence;
use super::{Metaspaces, Scene};
use crate::graph::{Class, Graph, Kind, Node, ROOT};
use crate::report::{Finding, Loaders, Topic};
use crate::wording::{capitalised, count, counted, short_name, size};

/// More siblings of one class than this share a row.
const MOST_SIBLINGS: usize = 6;
const MOST_ROWS: usize = 300;
const DEEPEST_ROW: usize = 16;
/// This many loaders of one class are worth a finding, whatever they define.
const SWARM: usize = 100;
const MOST_FINDINGS: usize = 3;

pub fn reachable(graph: &Graph, tree: &Tree) -> Vec<Node> {
    let is_loader = |node: &Node| graph.class(*node).is_some_and(|class| class.is_class_loader);
    graph.objects().filter(is_loader).filter(|&node| tree.place(node).is_some()).collect()
}

/// The objects whose values say what these loaders are called and whether they are closed.
pub fn wanted(graph: &Graph, loaders: &[Node]) -> impl Iterator<Item = Node> {
    loaders.iter().flat_map(|&loader| ["name", "ucp"].map(|field| graph.field(loader, field))).flatten()
}

impl<'a> Scene<'a> {
    /// Whether it is a `URLClassLoader` on which `close` was called.
    fn is_closed(&self, loader: Node) -> bool {
        self.graph.field(loader, "ucp").and_then(|path| self.details.primitive(path, "closed")) == Some(1)
    }

    /// The classes that each loader has defined, without the arrays.
    fn defined(&self) -> HashMap<Node, Vec<&'a Class>> {
        let mut defined = HashMap::<Node, Vec<_>>::default();
        self.graph
            .classes
            .iter()
            .filter(|class| !class.is_array())
            .for_each(|class| defined.entry(class.loader).or_default().push(class));
        defined
    }

    pub(super) fn loader_rows(&self, loaders: &[Node], metaspaces: &Metaspaces) -> Vec<Loaders> {
        let defined = self.defined();
        let mut instances = HashMap::<Node, crate::report::Amount>::default();
        for tally in self.tally(self.tree.subtree(TOP)) {
            instances
                .entry(self.graph.classes[tally.class].loader)
                .or_default()
                .add(tally.own.objects, tally.own.bytes);
        }
        let mut children = HashMap::<Node, Vec<Node>>::default();
        loaders.iter().for_each(|&loader| {
            children.entry(self.graph.field(loader, "parent").unwrap_or(ROOT)).or_default().push(loader)
        });

        let (mut rows, mut pending) = (Vec::new(), vec![(0, vec![ROOT])]);
        while let Some((depth, members)) = pending.pop().filter(|_| rows.len() < MOST_ROWS) {
            let mut row = self.loaders_row(&members, &defined, metaspaces);
            row.depth = depth.min(DEEPEST_ROW);
            members
                .iter()
                .filter_map(|loader| instances.get(loader))
                .for_each(|own| row.instances.add(own.objects, own.bytes));
            rows.push(row);
            let below = members.iter().filter_map(|loader| children.remove(loader)).flatten();
            for siblings in self.by_class(below).into_values().rev() {
                let together = if siblings.len() > MOST_SIBLINGS { siblings.len() } else { 1 };
                pending.extend(siblings.chunks(together).rev().map(|members| (depth + 1, members.to_vec())));
            }
        }
        rows
    }

    fn by_class(&self, loaders: impl Iterator<Item = Node>) -> BTreeMap<&'a str, Vec<Node>> {
        let mut families = BTreeMap::<_, Vec<_>>::new();
        loaders.for_each(|loader| families.entry(self.class_name(loader)).or_default().push(loader));
        families
    }

    fn loaders_row(
        &self,
        members: &[Node],
        defined: &HashMap<Node, Vec<&Class>>,
        metaspaces: &Metaspaces,
    ) -> Loaders {
        let classes = || members.iter().filter_map(|loader| defined.get(loader));
        let metaspace = classes().filter_map(|classes| metaspaces.get(&classes[0].loader_id));
        let mut places: Vec<_> = members
            .iter()
            .filter(|&&loader| loader != ROOT)
            .filter_map(|&loader| self.tree.place(loader))
            .collect();
        places.sort_unstable();
        // One that another of them dominates is counted with that one.
        places.dedup_by(|inner, outer| self.tree.subtree(*outer).contains(inner));
        Loaders {
            name: self.name_field(members[0]).filter(|_| members.len() == 1),
            class: self.graph.class(members[0]).map(|class| class.name.to_string()),
            depth: 0,
            count: members.len() as u64,
            closed: members.iter().filter(|&&loader| self.is_closed(loader)).count() as u64,
            classes: classes().map(|classes| classes.len() as u64).sum(),
            instances: Default::default(),
            retained: places.iter().map(|&place| self.tree.retained(place)).sum(),
            metaspace: (!metaspaces.is_empty()).then(|| metaspace.sum()),
        }
    }

    /// Loaders of one class that are closed, that define the same classes, or that are very many.
    pub(super) fn lingering_loaders(&self, loaders: &[Node], metaspaces: &Metaspaces) -> Vec<Finding> {
        let defined = self.defined();
        let mut findings = Vec::new();
        for (class, family) in
            self.by_class(loaders.iter().copied().filter(|loader| defined.contains_key(loader)))
        {
            let mut definers = BTreeMap::<&str, Vec<Node>>::new();
            for &loader in &family {
                defined[&loader]
                    .iter()
                    .for_each(|class| definers.entry(&class.name).or_default().push(loader));
            }
            let Some((copied, copiers)) =
                definers.into_iter().min_by_key(|(name, loaders)| (Reverse(loaders.len()), name.len()))
            else {
                continue;
            };
            let closed: Vec<_> = family.iter().copied().filter(|&loader| self.is_closed(loader)).collect();
            let (members, reason) = match () {
                _ if !closed.is_empty() => (
                    closed,
                    "A closed loader is unloaded, with its classes, only once nothing leads to it."
                        .to_owned(),
                ),
                _ if copiers.len() > 1 => (
                    copiers,
                    format!(
                        "Each has its own copy of `{copied}`. If one replaced another, as in a redeployment, the older have leaked."
                    ),
                ),
                // Reflection makes a loader for each method that it calls often.
                _ if family.len() >= SWARM && !class.ends_with("reflect.DelegatingClassLoader") => (
                    family,
                    "A loader and its classes are unloaded only once nothing leads to any of them."
                        .to_owned(),
                ),
                _ => continue,
            };
            let mut finding =
                self.loaders_finding(&members, &self.loaders_row(&members, &defined, metaspaces));
            finding.details.push(reason);
            findings.push(finding);
        }
        findings.sort_by_key(|finding| Reverse(finding.bytes));
        findings.truncate(MOST_FINDINGS);
        findings
    }

    fn loaders_finding(&self, members: &[Node], row: &Loaders) -> Finding {
        let Convergence { holder, examples } =
            self.paths.converge(self.graph, members.iter().map(|&loader| (loader, 1)));
        let closed = if row.closed == row.count { "closed " } else { "" };
        let noun = if row.count == 1 { "class loader" } else { "class loaders" };
        let loaders =
            format!("{} {closed}{noun} (`{}`)", count(row.count), short_name(self.class_name(members[0])));
        let metaspace =
            row.metaspace.map(|bytes| format!(", {} of Metaspace", size(bytes))).unwrap_or_default();
        let cost =
            format!("{}{metaspace} and {} of the heap", counted(row.classes, "class"), size(row.retained));
        let headline = match holder.and_then(|holder| self.last_outside(holder, members)) {
            Some(keeper) => format!(
                "{} keeps {loaders} alive, with {cost}.",
                capitalised(&self.subject(self.collection_around(keeper)))
            ),
            None => format!("Still alive: {loaders}, with {cost}."),
        };
        let mut finding = Finding::new(Topic::Loaders, row.retained + row.metaspace.unwrap_or(0), headline);
        let shown = if holder.is_some() {
            &examples[examples.len() / 2..][..1]
        } else {
            &examples[..examples.len().min(2)]
        };
        finding.paths = shown.iter().filter_map(|&loader| self.steps(loader)).collect();
        finding
    }

    /// The last node on the way to `target` before anything that belongs to one of the loaders.
    fn last_outside(&self, target: Node, loaders: &[Node]) -> Option<Node> {
        let belongs = |node: Node| match self.graph.kind(node) {
            Kind::Object(class) | Kind::Class(class) => {
                loaders.contains(&node) || loaders.contains(&class.loader)
            }
            Kind::Root | Kind::Stack(_) => false,
        };
        self.paths
            .to(self.graph, target)
            .iter()
            .map(|link| link.node)
            .take_while(|&node| !belongs(node))
            .last()
    }
}
