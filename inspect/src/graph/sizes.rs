//! The sizes that objects had in memory. A dump does not state them, but its addresses betray them.

use rjvm_classfile::BasicType;
use serde::Serialize;

use crate::hprof::value_size;

const ALIGNMENT: u64 = 8;

/// How a VM lays out objects, in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Sizes {
    pub header: u64,
    pub array_header: u64,
    pub reference: usize,
}

impl Sizes {
    /// HotSpot's default comes last, since it wins a tie.
    const KNOWN: [Sizes; 7] = [
        Sizes { header: 16, array_header: 24, reference: 8 },
        Sizes { header: 16, array_header: 20, reference: 8 },
        Sizes { header: 8, array_header: 12, reference: 8 },
        Sizes { header: 8, array_header: 12, reference: 4 },
        Sizes { header: 12, array_header: 16, reference: 8 },
        Sizes { header: 8, array_header: 16, reference: 4 },
        Sizes { header: 12, array_header: 16, reference: 4 },
    ];

    /// The layout that explains the most of the distances between neighbouring objects.
    pub fn best(explained: impl Fn(Sizes) -> usize) -> Sizes {
        Self::KNOWN.into_iter().max_by_key(|sizes| explained(*sizes)).unwrap_or(Self::KNOWN[0])
    }

    pub fn instance(self, primitive_bytes: usize, references: usize) -> u64 {
        (self.header + (primitive_bytes + references * self.reference) as u64).next_multiple_of(ALIGNMENT)
    }

    #[inline]
    pub fn array(self, element: BasicType, length: u32) -> u64 {
        let elements = u64::from(length) * value_size(element, self.reference) as u64;
        (self.array_header + elements).next_multiple_of(ALIGNMENT)
    }
}
