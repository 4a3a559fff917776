//! The flags that shape the heap.

/// Each field is the HotSpot flag that its comment names; `None` takes the default. Sizes are bytes.
#[derive(Clone, Debug, Default)]
pub struct HeapConfig {
    /// `-Xms`, `InitialHeapSize`.
    pub initial_heap_size: Option<usize>,
    /// `-Xms`, `MinHeapSize`. The default is the initial size.
    pub min_heap_size: Option<usize>,
    /// `-Xmx`, `MaxHeapSize`.
    pub max_heap_size: Option<usize>,
    /// `NewSize`; `-Xmn` sets this and the next.
    pub new_size: Option<usize>,
    /// `MaxNewSize`.
    pub max_new_size: Option<usize>,
    /// `NewRatio`.
    pub new_ratio: Option<usize>,
    /// `SurvivorRatio`.
    pub survivor_ratio: Option<usize>,
    /// `MaxTenuringThreshold`.
    pub max_tenuring_threshold: Option<usize>,
    /// `TargetSurvivorRatio`.
    pub target_survivor_ratio: Option<usize>,
    /// `PretenureSizeThreshold`.
    pub pretenure_size_threshold: Option<usize>,
    /// `UseTLAB`.
    pub use_tlab: Option<bool>,
    /// `GCTimeRatio`.
    pub gc_time_ratio: Option<usize>,
    /// `MinHeapFreeRatio`.
    pub min_heap_free_ratio: Option<usize>,
    /// `MaxHeapFreeRatio`.
    pub max_heap_free_ratio: Option<usize>,
    /// `MaxRAM`.
    pub max_ram: Option<usize>,
    /// `MaxRAMPercentage`.
    pub max_ram_percentage: Option<f64>,
    /// `MinRAMPercentage`.
    pub min_ram_percentage: Option<f64>,
    /// `InitialRAMPercentage`.
    pub initial_ram_percentage: Option<f64>,
    /// `SoftRefLRUPolicyMSPerMB`.
    pub soft_ref_lru_policy_ms_per_mb: Option<usize>,
    /// `MaxGCPauseMillis`.
    pub max_gc_pause_millis: Option<usize>,
    /// `ParallelGCThreads`.
    pub parallel_gc_threads: Option<usize>,
    /// `ConcGCThreads`.
    pub conc_gc_threads: Option<usize>,
    /// `ActiveProcessorCount`.
    pub active_processor_count: Option<usize>,
    /// `UseContainerSupport`.
    pub use_container_support: Option<bool>,
    /// `UseSerialGC`: one thread, and nothing in the background.
    pub serial: bool,
    /// Collect very often, and verify the heap around each collection.
    pub stress: bool,
}
