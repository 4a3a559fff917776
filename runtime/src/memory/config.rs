//! From the flags to a heap, and back.

use rjvm_gc::{Heap, HeapConfig, HeapError, ImageState};
use rjvm_options::Options;

/// Makes the heap, continuing from `image` if there is one, and writes the sizes it chose to the flags.
pub(crate) fn create_heap(options: &mut Options, image: Option<&ImageState>) -> Result<Heap, HeapError> {
    let config = heap_config(options);
    let heap = match image {
        Some(image) => Heap::restore(config, image)?,
        None => Heap::new(config)?,
    };
    let (spaces, flags) = (heap.spaces(), &mut options.flags);
    let (eden, survivor, total) = (spaces.eden, spaces.survivor, spaces.total());
    flags.max_heap_size = Some((total.max + survivor.max) as u64);
    flags.initial_heap_size = Some(total.initial as u64);
    flags.min_heap_size.get_or_insert(total.initial as u64);
    flags.new_size = Some((eden.initial + 2 * survivor.initial) as u64);
    flags.max_new_size = Some((eden.max + 2 * survivor.max) as u64);
    Ok(heap)
}

fn heap_config(options: &Options) -> HeapConfig {
    let flags = &options.flags;
    let size = |value: Option<u64>| value.map(|value| value as usize);
    let count = |value: Option<u32>| value.map(|value| value as usize);
    let threshold = Some(flags.max_tenuring_threshold).filter(|_| flags.is_given("MaxTenuringThreshold"));
    HeapConfig {
        initial_heap_size: size(flags.initial_heap_size),
        min_heap_size: size(flags.min_heap_size),
        max_heap_size: size(flags.max_heap_size),
        new_size: size(flags.new_size),
        max_new_size: size(flags.max_new_size),
        new_ratio: count(Some(flags.new_ratio)),
        survivor_ratio: count(Some(flags.survivor_ratio)),
        max_tenuring_threshold: count(threshold),
        target_survivor_ratio: count(Some(flags.target_survivor_ratio)),
        pretenure_size_threshold: size(Some(flags.pretenure_size_threshold)),
        use_tlab: Some(flags.use_tlab),
        gc_time_ratio: count(flags.gc_time_ratio),
        min_heap_free_ratio: count(Some(flags.min_heap_free_ratio)),
        max_heap_free_ratio: count(Some(flags.max_heap_free_ratio)),
        max_ram: size(flags.max_ram),
        max_ram_percentage: Some(flags.max_ram_percentage),
        min_ram_percentage: Some(flags.min_ram_percentage),
        initial_ram_percentage: flags.initial_ram_percentage,
        soft_ref_lru_policy_ms_per_mb: size(Some(flags.soft_ref_lru_policy_ms_per_mb)),
        max_gc_pause_millis: size(Some(flags.max_gc_pause_millis)),
        parallel_gc_threads: count(flags.parallel_gc_threads),
        conc_gc_threads: count(flags.conc_gc_threads),
        active_processor_count: count(flags.active_processor_count),
        use_container_support: Some(flags.use_container_support),
        serial: flags.use_serial_gc,
        stress: options.gc_stress,
    }
}
