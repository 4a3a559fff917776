//! The initial and maximum sizes of the generations, which follow from the flags as they do for Serial.

use super::{HeapConfig, KIB, MIB};
use crate::HeapError;
use crate::address_map::{EDEN, HEAP, SURVIVORS};

pub(super) const SPACE_ALIGNMENT: usize = 64 * KIB;
const HEAP_ALIGNMENT: usize = 2 * MIB;
/// Gives an Eden of 2 MB.
const DEFAULT_INITIAL_HEAP: usize = 7680 * KIB;
/// A machine is small if `MinRAMPercentage` of its memory is less than this.
const SMALL_MACHINE_HEAP: usize = 126 * MIB;

/// The capacities of the spaces; there are two survivor spaces.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Sizes {
    pub eden: usize,
    pub survivor: usize,
    pub old: usize,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Geometry {
    pub initial: Sizes,
    pub max: Sizes,
    /// The old generation never shrinks below this.
    pub min_old: usize,
    pub survivor_ratio: usize,
}

pub(super) fn align_down(bytes: usize) -> usize {
    bytes / SPACE_ALIGNMENT * SPACE_ALIGNMENT
}

impl Geometry {
    /// `available_memory` is asked only if a default needs it.
    pub fn new(config: &HeapConfig, available_memory: fn() -> usize) -> Result<Self, HeapError> {
        let (initial_heap, max_heap) = heap_sizes(config, available_memory)?;
        let share = |heap: usize| heap / config.new_ratio.unwrap_or(2).saturating_add(1);
        let fit = |young: usize, heap: usize| {
            align_down(young.min(heap - SPACE_ALIGNMENT).max(3 * SPACE_ALIGNMENT))
        };
        let new_size = config.new_size.unwrap_or(0);
        let max_young = match config.new_size {
            Some(young) if initial_heap == max_heap => young,
            _ => config.max_new_size.unwrap_or(share(max_heap)).max(new_size),
        };
        let max_young = fit(max_young, max_heap);
        let initial_young = match initial_heap == max_heap {
            true => max_young,
            false => fit(config.new_size.unwrap_or(share(initial_heap)).min(max_young), initial_heap),
        };

        let survivor_ratio = config.survivor_ratio.unwrap_or(8).max(1);
        let divide = |young: usize, heap: usize| {
            let survivor = align_down(young / survivor_ratio.saturating_add(2)).max(SPACE_ALIGNMENT);
            let (eden, survivor) = ((young - 2 * survivor).min(EDEN.len()), survivor.min(SURVIVORS[0].len()));
            Sizes { eden, survivor, old: heap - eden - 2 * survivor }
        };
        let (initial, max) = (divide(initial_young, initial_heap), divide(max_young, max_heap));
        let initial = Sizes { eden: initial.eden.min(max.eden), old: initial.old.min(max.old), ..initial };
        let spare = config.min_heap_size.map_or(0, |min| align_down(initial_heap.saturating_sub(min)));
        Ok(Self { initial, max, min_old: initial.old.saturating_sub(spare), survivor_ratio })
    }

    /// The capacity of a survivor space beside an Eden of `eden` bytes.
    pub fn survivor_beside(&self, eden: usize) -> usize {
        match eden {
            _ if eden >= self.max.eden => self.max.survivor,
            _ if eden <= self.initial.eden => self.initial.survivor,
            _ => align_down(eden / self.survivor_ratio).clamp(self.initial.survivor, self.max.survivor),
        }
    }

    /// The most bytes of objects that the heap holds: one survivor space is always empty.
    pub fn usable(&self) -> usize {
        self.max.eden + self.max.survivor + self.max.old
    }
}

/// The initial and the maximum size of the whole heap.
fn heap_sizes(config: &HeapConfig, available_memory: fn() -> usize) -> Result<(usize, usize), HeapError> {
    let memory = std::cell::LazyCell::new(|| config.max_ram.unwrap_or_else(available_memory));
    let percent = |percentage: f64| (*memory as f64 * percentage / 100.0) as usize;
    let aligned = |bytes: usize| bytes.clamp(1, HEAP.len()).next_multiple_of(HEAP_ALIGNMENT);
    let asked_initial = config.initial_heap_size.or(config.min_heap_size).filter(|&bytes| bytes != 0);
    match (asked_initial, config.max_heap_size) {
        (initial, max) if initial.max(max) > Some(HEAP.len()) => return Err(HeapError::TooLarge),
        (_, Some(max)) if max < HEAP_ALIGNMENT => return Err(HeapError::MaximumTooSmall),
        (Some(initial), Some(max)) if initial > max => return Err(HeapError::InitialAboveMaximum),
        (Some(initial), _) if initial < MIB => return Err(HeapError::InitialTooSmall),
        _ => {}
    }
    let around_young = config.new_size.map(|young| young.saturating_add(DEFAULT_INITIAL_HEAP));
    let max = aligned(config.max_heap_size.unwrap_or_else(|| {
        let on_small_machine = percent(config.min_ram_percentage.unwrap_or(50.0));
        let by_memory = match on_small_machine < SMALL_MACHINE_HEAP {
            true => on_small_machine,
            false => percent(config.max_ram_percentage.unwrap_or(25.0)).max(SMALL_MACHINE_HEAP),
        };
        by_memory.max(asked_initial.or(around_young).unwrap_or(0))
    }));
    let initial = asked_initial.or(config.initial_ram_percentage.map(percent).max(around_young));
    Ok((initial.map_or(DEFAULT_INITIAL_HEAP, aligned).min(max), max))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn geometry(config: HeapConfig) -> Result<Geometry, HeapError> {
        Geometry::new(&config, || 8 << 30)
    }

    fn heap(initial: usize, max: usize) -> HeapConfig {
        HeapConfig { initial_heap_size: Some(initial), max_heap_size: Some(max), ..HeapConfig::default() }
    }

    #[test]
    fn the_default_split_is_8_1_1_20() {
        let fixed = geometry(heap(60 * MIB, 60 * MIB)).unwrap();
        assert_eq!(fixed.max, Sizes { eden: 16 * MIB, survivor: 2 * MIB, old: 40 * MIB });
        assert_eq!(fixed.initial, fixed.max);
    }

    #[test]
    fn the_default_heap_starts_small_and_may_take_a_quarter_of_memory() {
        let Geometry { initial, max, .. } = geometry(HeapConfig::default()).unwrap();
        assert_eq!(initial, Sizes { eden: 2 * MIB, survivor: 256 * KIB, old: 5 * MIB });
        assert_eq!(max.eden + 2 * max.survivor + max.old, 2 << 30);
    }

    #[test]
    fn young_flags_bound_the_young_generation() {
        let young = HeapConfig {
            new_size: Some(16 * MIB),
            max_new_size: Some(48 * MIB),
            survivor_ratio: Some(6),
            ..heap(48 * MIB, 192 * MIB)
        };
        let Geometry { initial, max, .. } = geometry(young).unwrap();
        assert_eq!(initial, Sizes { eden: 12 * MIB, survivor: 2 * MIB, old: 32 * MIB });
        assert_eq!(max, Sizes { eden: 36 * MIB, survivor: 6 * MIB, old: 144 * MIB });
    }

    #[test]
    fn conflicts_are_errors() {
        assert!(matches!(geometry(heap(64 * MIB, 32 * MIB)), Err(HeapError::InitialAboveMaximum)));
        assert!(matches!(geometry(heap(0, MIB)), Err(HeapError::MaximumTooSmall)));
        assert!(matches!(geometry(heap(KIB, 32 * MIB)), Err(HeapError::InitialTooSmall)));
        assert!(matches!(geometry(heap(0, 30 << 30)), Err(HeapError::TooLarge)));
    }

    #[test]
    fn any_accepted_flags_give_spaces_that_are_ordered_and_not_empty() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let mut size = || random.bool().then(|| random.usize(..) >> random.u32(..64));
            let config = HeapConfig {
                initial_heap_size: size(),
                max_heap_size: size(),
                new_size: size(),
                max_new_size: size(),
                new_ratio: size(),
                survivor_ratio: size(),
                max_ram: size(),
                ..HeapConfig::default()
            };
            let Ok(Geometry { initial, max, .. }) = geometry(config.clone()) else { continue };
            for space in [|s: Sizes| s.eden, |s: Sizes| s.survivor, |s: Sizes| s.old] {
                assert!(0 < space(initial) && space(initial) <= space(max), "{config:?}");
            }
        }
    }
}
