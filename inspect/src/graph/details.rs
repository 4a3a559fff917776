//! A last pass over a dump, for the few values that the graph does not keep: names and flags.

use std::collections::BTreeMap;

use rjvm_classfile::BasicType;

use super::{ClassKind, Graph, Kind, Node};
use crate::hprof::{Input, Item, Reader, Result, Source, number};
use crate::wording::printable;

/// The values of some instances, and the elements of some short primitive arrays.
pub struct Details<'a> {
    graph: &'a Graph,
    values: BTreeMap<Node, Vec<u8>>,
}

impl<'a> Details<'a> {
    /// Reads these objects, and the arrays of the strings among them, from the segments that have any.
    pub fn read(
        graph: &'a Graph,
        source: &mut dyn Source,
        wanted: impl Iterator<Item = Node>,
    ) -> Result<Self> {
        let with_arrays = wanted.flat_map(|node| [Some(node), graph.field(node, "value")]).flatten();
        let mut values: BTreeMap<Node, Vec<u8>> = with_arrays.map(|node| (node, Vec::new())).collect();
        let mut reader = Reader::new(Input::from_start(source, &|_| {})?)?;
        let (mut segment, mut node) = (0, 0);
        while let Some(item) = reader.item()? {
            let bytes = match item {
                Item::Segment => {
                    let start = |segment: usize| graph.segments.get(segment).copied().unwrap_or(Node::MAX);
                    (node, segment) = (start(segment), segment + 1);
                    match values.range(node..).next() {
                        None => break,
                        Some((&next, _)) if next >= start(segment) => reader.skip_segment(),
                        Some(_) => {}
                    }
                    continue;
                }
                Item::Instance { values, .. } => values,
                Item::PrimitiveArray { elements, .. } => elements.unwrap_or_default(),
                Item::ObjectArray { .. } => &[],
                _ => continue,
            };
            values.entry(node).and_modify(|kept| *kept = bytes.to_vec());
            node = node.saturating_add(1);
        }
        Ok(Details { graph, values })
    }

    /// The bits of a primitive field.
    pub fn primitive(&self, node: Node, field: &str) -> Option<u64> {
        self.values.get(&node)?.get(self.graph.class(node)?.primitive(field)?).map(number)
    }

    /// The text of a short string.
    pub fn text(&self, string: Node) -> Option<String> {
        let array = self.graph.field(string, "value")?;
        let (bytes, Kind::Object(class)) = (self.values.get(&array)?, self.graph.kind(array)) else {
            return None;
        };
        let pairs = |unit: fn([u8; 2]) -> u16| bytes.as_chunks().0.iter().copied().map(unit).collect();
        let units: Vec<u16> = match (class.kind, self.primitive(string, "coder")) {
            (ClassKind::PrimitiveArray(BasicType::Char), _) => pairs(u16::from_be_bytes),
            (_, Some(0)) => bytes.iter().map(|&byte| byte.into()).collect(),
            _ => pairs(u16::from_le_bytes),
        };
        Some(printable(&String::from_utf16_lossy(&units))).filter(|text| !text.is_empty())
    }
}
