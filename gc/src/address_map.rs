//! Where everything lives. Addresses are fixed, so a boot image is plain memory and generated code
//! needs no base register. Pages cost nothing until they are touched.

use std::ops::Range;

pub use crate::os::map_fixed;

const MIB: usize = 1 << 20;
const GIB: usize = 1 << 30;

pub const PAGE_SIZE: usize = 4096;
/// An object's address is its reference shifted left by this.
pub const REFERENCE_SHIFT: u32 = 3;
pub const OBJECT_ALIGNMENT: usize = 1 << REFERENCE_SHIFT;

/// The collector's tables, all within reach of a 32-bit displacement.
pub const TABLES: Range<usize> = 0x5C00_0000..0x8000_0000;
/// The runtime's metadata arenas. The runtime maps them.
pub const METADATA: Range<usize> = 0x8000_0000..0xB800_0000;
/// The boot image's objects, which never move or die.
pub const IMAGE: Range<usize> = 0xB800_0000..0xC000_0000;
/// The old and the young generation.
pub const HEAP: Range<usize> = 0xC000_0000..32 * GIB;
/// Regions grow up from the start of the old generation, large objects down from its end.
pub const OLD: Range<usize> = HEAP.start..28 * GIB;
pub const YOUNG: Range<usize> = OLD.end..HEAP.end;
pub const EDEN: Range<usize> = YOUNG.start..31 * GIB;
pub const SURVIVORS: [Range<usize>; 2] = [EDEN.end..EDEN.end + GIB / 2, EDEN.end + GIB / 2..YOUNG.end];

/// A reference is old or young, rather than null or in the image, when its bits are at least this.
pub const FIRST_OLD_REFERENCE: u32 = (OLD.start >> REFERENCE_SHIFT) as u32;
/// A reference is young when its bits are at least this.
pub const FIRST_YOUNG_REFERENCE: u32 = (YOUNG.start >> REFERENCE_SHIFT) as u32;

/// One byte for each card below the young generation, at `CARDS + (address >> CARD_SHIFT)`.
pub const CARDS: usize = TABLES.start;
pub const CARD_SHIFT: u32 = 7;
/// One byte for each 512 cards, at `CARD_SUMMARIES + (address >> SUMMARY_SHIFT)`.
pub const CARD_SUMMARIES: usize = CARDS + (YOUNG.start >> CARD_SHIFT);
pub const SUMMARY_SHIFT: u32 = 16;
/// What the barrier writes to a card and to its summary.
pub const DIRTY: u8 = 1;
/// A byte that is not zero while a background cycle needs the barriers; it changes only at safepoints. It
/// borrows a summary that nothing dirties, on a page that the barrier touches anyway.
pub const MARKING_FLAG: usize = CARD_SUMMARIES + (IMAGE.start >> SUMMARY_SHIFT) - 128;

/// A byte for each region of the old generation: it is waiting to be swept.
pub(crate) const UNSWEPT_REGIONS: usize = CARD_SUMMARIES + MIB;

/// Class indices have 22 bits.
pub const MAX_CLASSES: usize = 1 << 22;
/// A `u32` by class index: the address of the runtime's class.
pub const CLASS_ADDRESSES: usize = CARD_SUMMARIES + 16 * MIB;
/// A reference by class index: the class's mirror.
pub const MIRRORS: usize = CLASS_ADDRESSES + 16 * MIB;
/// A layout of 16 bytes by class index.
pub(crate) const LAYOUTS: usize = MIRRORS + 16 * MIB;
/// The parts of layouts that do not fit their 16 bytes.
pub(crate) const LAYOUT_DETAILS: Range<usize> = LAYOUTS + 64 * MIB..CELLS.start;
/// Root cells, in an area for each kind.
pub(crate) const CELLS: Range<usize> = TABLES.end - 3 * CELL_AREA_SIZE..TABLES.end;
pub(crate) const CELL_AREA_SIZE: usize = 64 * MIB;

/// A bit for each 8 bytes of the image and the old generation: an object starts here.
pub(crate) const START_BITS: usize = HEAP.end;
/// A bit for each 8 bytes of the old generation: a live object covers it.
pub(crate) const MARK_BITS: usize = START_BITS + GIB / 2;
/// A reference for each 512 bytes of the old generation: where compaction puts its first live word.
pub(crate) const DESTINATIONS: usize = MARK_BITS + GIB / 2;

/// What a heap maps when it is made, unless addresses are rationed.
pub const RESERVATIONS: [Range<usize>; 2] = [TABLES, IMAGE.start..DESTINATIONS + GIB / 4];

/// Where the runtime maps the JDK's `lib/modules`, which the boot image points into. Valgrind takes 64 GiB.
pub const CLASS_IMAGE: usize = 40 * GIB;
