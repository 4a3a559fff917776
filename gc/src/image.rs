//! The heap's part of a boot image.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use crate::CellKind;
use crate::address_map::{CLASS_ADDRESSES, IMAGE, LAYOUT_DETAILS, LAYOUTS, MIRRORS, PAGE_SIZE};
use crate::object::{Layout, Ref};
use crate::space::Memory;
use crate::sync::Lock;
use crate::tables::bitmap::STARTS;

/// How much of the image space and of each table is in use. It is plain data: six `u32`s.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub struct ImageState {
    object_bytes: u32,
    classes: u32,
    detail_bytes: u32,
    cell_bytes: [u32; 3],
}

impl ImageState {
    pub(crate) fn of(memory: &Memory) -> Self {
        let classes = memory.classes.locked();
        Self {
            object_bytes: memory.image().len() as u32,
            classes: classes.end,
            detail_bytes: (classes.details_end - LAYOUT_DETAILS.start) as u32,
            cell_bytes: memory.cells.locked().used.map(|bytes| bytes as u32),
        }
    }

    pub(crate) fn apply(&self, memory: &Memory) {
        memory.image_end.store(self.objects().end, Relaxed);
        let mut classes = memory.classes.locked();
        (classes.end, classes.details_end) =
            (self.classes, LAYOUT_DETAILS.start + self.detail_bytes as usize);
        memory.cells.locked().used = self.cell_bytes.map(|bytes| bytes as usize);
    }

    fn objects(&self) -> Range<usize> {
        IMAGE.start..IMAGE.start + self.object_bytes as usize
    }

    /// The memory to save and to map again: whole pages, in at most nine ranges.
    pub fn ranges(&self) -> Vec<Range<usize>> {
        let by_class = |start: usize, entry: usize| start..start + self.classes as usize * entry;
        let cells =
            |kind: CellKind| kind.area_start()..kind.area_start() + self.cell_bytes[kind as usize] as usize;
        let tables = [
            by_class(CLASS_ADDRESSES, size_of::<u32>()),
            by_class(MIRRORS, size_of::<Ref>()),
            by_class(LAYOUTS, size_of::<Layout>()),
            LAYOUT_DETAILS.start..LAYOUT_DETAILS.start + self.detail_bytes as usize,
        ];
        let all = tables.into_iter().chain(CellKind::ALL.map(cells));
        let all = all.chain([self.objects(), STARTS.storage(&self.objects())]);
        all.filter(|range| !range.is_empty())
            .map(|range| range.start..range.end.next_multiple_of(PAGE_SIZE))
            .collect()
    }
}
