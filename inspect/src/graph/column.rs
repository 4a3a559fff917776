//! A number for each node or edge, on huge pages. An analysis reads gigabytes of these at random, and
//! on ordinary pages most of its time goes on translating addresses.

use std::alloc::{Layout, handle_alloc_error};
use std::ops::{Deref, DerefMut};

use memmap2::{Advice, MmapMut, MmapOptions};

/// How many items to [`warm`] at a time.
pub const BATCH: usize = 256;

/// Reads values that are about to be needed. No branch depends on them, so their cache misses overlap.
#[inline]
pub fn warm(values: impl Iterator<Item = u32>) {
    std::hint::black_box(values.fold(0, |any, value| any | value));
}

pub struct Column {
    memory: MmapMut,
    length: usize,
}

impl Column {
    /// It can grow no further. Room that stays unused costs no memory.
    pub fn with_room(room: usize) -> Column {
        let memory = MmapOptions::new().len(room.max(1) * size_of::<u32>()).no_reserve_swap().map_anon();
        let memory = memory.unwrap_or_else(|_| {
            handle_alloc_error(Layout::array::<u32>(room).unwrap_or(Layout::new::<u32>()))
        });
        // A kernel without huge pages is only slower.
        _ = memory.advise(Advice::HugePage);
        Column { memory, length: 0 }
    }

    pub fn zeros(length: usize) -> Column {
        Column { length, ..Column::with_room(length) }
    }

    pub fn filled(length: usize, value: u32) -> Column {
        let mut column = Column::zeros(length);
        column.fill(value);
        column
    }

    pub fn room_left(&self) -> usize {
        self.memory.len() / size_of::<u32>() - self.length
    }

    #[inline]
    pub fn push(&mut self, value: u32) {
        bytemuck::cast_slice_mut(&mut self.memory)[self.length] = value;
        self.length += 1;
    }
}

impl Extend<u32> for Column {
    #[inline]
    fn extend<I: IntoIterator<Item = u32>>(&mut self, values: I) {
        values.into_iter().for_each(|value| self.push(value));
    }
}

impl Deref for Column {
    type Target = [u32];

    #[inline]
    fn deref(&self) -> &[u32] {
        &bytemuck::cast_slice(&self.memory)[..self.length]
    }
}

impl DerefMut for Column {
    #[inline]
    fn deref_mut(&mut self) -> &mut [u32] {
        &mut bytemuck::cast_slice_mut(&mut self.memory)[..self.length]
    }
}
