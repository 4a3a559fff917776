//! Mapping the address map: all of it, or what one heap needs where addresses are rationed.

use std::ops::Range;

use crate::address_map::{
    CARD_SHIFT, CARD_SUMMARIES, CARDS, DESTINATIONS, EDEN, IMAGE, MARK_BITS, OLD, PAGE_SIZE, RESERVATIONS,
    START_BITS, SURVIVORS, TABLES,
};
use crate::os::{self, Reservation};
use crate::policy::{Settings, promotion_reserve};
use crate::space::MAX_CREDIT;
use crate::tables::bitmap::BLOCK_SIZE;
use crate::{HeapConfig, HeapError, Ref};

pub(crate) struct Reserved {
    /// Where the old generation's addresses end.
    pub old_end: usize,
    _mappings: Vec<Reservation>,
}

/// Maps the whole map if the system allows that, which takes two calls and touches no page.
pub(crate) fn reserve(mut config: HeapConfig) -> Result<(Settings, Reserved), HeapError> {
    match map(RESERVATIONS) {
        Ok(_mappings) => return Ok((Settings::new(config)?, Reserved { old_end: OLD.end, _mappings })),
        Err(HeapError::Reserve { source, .. }) if source.kind() == std::io::ErrorKind::OutOfMemory => {}
        Err(error) => return Err(error),
    }
    // Half of the addresses are left to code, stacks and native memory.
    config.max_ram.get_or_insert_with(|| (os::address_limit() / 2).min(os::available_memory()));
    let settings = Settings::new(config)?;
    let (usable, max) = (settings.geometry.usable(), settings.geometry.max);
    let old_size = usable + promotion_reserve(max.eden + max.survivor);
    let old_end = (OLD.start + old_size.next_multiple_of(2 << 20)).min(OLD.end);
    let side_table = |start: usize, bytes_per_block: usize| {
        start + IMAGE.start / BLOCK_SIZE * bytes_per_block..start + old_end / BLOCK_SIZE * bytes_per_block + 1
    };
    let parts = [
        CARDS..CARDS + (old_end >> CARD_SHIFT),
        CARD_SUMMARIES..TABLES.end,
        IMAGE.start..old_end,
        EDEN.start..EDEN.end.min(EDEN.start + max.eden + MAX_CREDIT),
        SURVIVORS[0].start..SURVIVORS[0].start + max.survivor,
        SURVIVORS[1].start..SURVIVORS[1].start + max.survivor,
        side_table(START_BITS, size_of::<u64>()),
        side_table(MARK_BITS, size_of::<u64>()),
        side_table(DESTINATIONS, size_of::<Ref>()),
    ];
    let _mappings = map(parts).map_err(|_| HeapError::NoAddresses { bytes: usable + max.survivor })?;
    Ok((settings, Reserved { old_end, _mappings }))
}

fn map(ranges: impl IntoIterator<Item = Range<usize>>) -> Result<Vec<Reservation>, HeapError> {
    ranges
        .into_iter()
        .map(|range| Reservation::new(range.start..range.end.next_multiple_of(PAGE_SIZE)))
        .collect()
}
