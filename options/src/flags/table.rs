//! The `-XX` flags that have an effect. A row gives the field, its Java name and HotSpot's type.
//!
//! A field is an `Option` where the VM chooses the value if the user does not.

use std::path::PathBuf;

use super::{Flag, value::Value};

const MOST: u64 = u64::MAX;
const MOST_INT: u64 = i32::MAX as u64;

macro_rules! flags {
    ($(
        #[doc = $help:literal]
        $field:ident: $type:ty = $default:expr, $name:ident $kind:ident $(in $range:expr)? $(, $manageable:ident)?;
    )*) => {
        /// The values of the `-XX` flags. Sizes are in bytes.
        #[derive(Clone, Debug)]
        pub struct Flags {
            $(#[doc = $help] pub $field: $type,)*
            /// A bit for each row of the table that the user set.
            pub(super) given: u128,
        }

        impl Default for Flags {
            fn default() -> Flags {
                Flags { $($field: $default,)* given: 0 }
            }
        }

        pub(super) static FLAGS: &[Flag] = &[$(Flag {
            name: stringify!($name),
            kind: stringify!($kind),
            help: $help.trim_ascii(),
            range: flags!(@first $($range,)? 0..=MOST,),
            manageable: !concat!($(stringify!($manageable))?).is_empty(),
            field: |flags| &flags.$field as &dyn Value,
            field_mut: |flags| &mut flags.$field,
        }),*];
    };
    (@first $first:expr, $($rest:expr,)?) => { $first };
}

flags! {
    /// Largest heap (`-Xmx`). Default: `MaxRAMPercentage` of memory.
    max_heap_size: Option<u64> = None, MaxHeapSize size_t;
    /// Heap at the start (`-Xms`). Default: a few MB.
    initial_heap_size: Option<u64> = None, InitialHeapSize size_t;
    /// The heap never shrinks below this (`-Xms`).
    min_heap_size: Option<u64> = None, MinHeapSize size_t;
    /// Memory that percentages refer to. Default: the machine's, or the cgroup's limit.
    max_ram: Option<u64> = None, MaxRAM uint64_t;
    /// Largest heap, as a share of memory.
    max_ram_percentage: f64 = 25.0, MaxRAMPercentage double in 0..=100;
    /// Largest heap, as a share of memory, where there is under 250 MB of it.
    min_ram_percentage: f64 = 50.0, MinRAMPercentage double in 0..=100;
    /// Heap at the start, as a share of memory.
    initial_ram_percentage: Option<f64> = None, InitialRAMPercentage double in 0..=100;
    /// Young generation at the start (`-Xmn`).
    new_size: Option<u64> = None, NewSize size_t;
    /// Largest young generation (`-Xmn`).
    max_new_size: Option<u64> = None, MaxNewSize size_t;
    /// Size of the old generation over that of the young.
    new_ratio: u32 = 2, NewRatio uintx in 0..=MOST - 1;
    /// Size of Eden over that of one survivor space.
    survivor_ratio: u32 = 8, SurvivorRatio uintx in 1..=MOST - 2;
    /// Most young collections that an object survives before promotion.
    max_tenuring_threshold: u32 = 15, MaxTenuringThreshold uintx in 0..=16;
    /// Share of a survivor space that may be full before objects are promoted early.
    target_survivor_ratio: u32 = 50, TargetSurvivorRatio uintx in 0..=100;
    /// Larger objects skip Eden; 0 sets no such limit.
    pretenure_size_threshold: u64 = 0, PretenureSizeThreshold size_t;
    /// Each thread allocates from a buffer of its own.
    use_tlab: bool = true, UseTLAB bool;
    /// The heap grows when collection takes over 1/(1+N) of the time.
    gc_time_ratio: Option<u32> = None, GCTimeRatio uintx;
    /// The heap grows when less than this share is free after a collection.
    min_heap_free_ratio: u32 = 40, MinHeapFreeRatio uintx in 0..=100, manageable;
    /// The heap shrinks when more than this share is free after a collection.
    max_heap_free_ratio: u32 = 70, MaxHeapFreeRatio uintx in 0..=100, manageable;
    /// Milliseconds that an unused soft reference lasts, for each free MB.
    soft_ref_lru_policy_ms_per_mb: u64 = 1000, SoftRefLRUPolicyMSPerMB intx;
    /// `System.gc()` does nothing.
    disable_explicit_gc: bool = false, DisableExplicitGC bool;
    /// Throw `OutOfMemoryError` when collections take too long and free too little.
    use_gc_overhead_limit: bool = false, UseGCOverheadLimit bool;
    /// Share of the time that is too long, for `UseGCOverheadLimit`.
    gc_time_limit: u32 = 98, GCTimeLimit uintx in 0..=100;
    /// Share of the heap that is too little, for `UseGCOverheadLimit`.
    gc_heap_free_limit: u32 = 2, GCHeapFreeLimit uintx in 0..=100;
    /// Collect on one thread, and only while the program is stopped.
    use_serial_gc: bool = false, UseSerialGC bool;
    /// Goal for the length of a young collection.
    max_gc_pause_millis: u64 = 10, MaxGCPauseMillis uintx in 1..=MOST - 1;
    /// Threads of a young collection. Default: one for each processor.
    parallel_gc_threads: Option<u32> = None, ParallelGCThreads uint;
    /// Threads that mark while the program runs.
    conc_gc_threads: Option<u32> = None, ConcGCThreads uint;
    /// Class metadata at which the first collection for it starts.
    metaspace_size: u64 = 21 << 20, MetaspaceSize size_t;
    /// Most class metadata.
    max_metaspace_size: Option<u64> = None, MaxMetaspaceSize size_t;
    /// That threshold rises when less than this share is free after a collection.
    min_metaspace_free_ratio: u32 = 40, MinMetaspaceFreeRatio uint in 0..=99;
    /// That threshold falls when more than this share is free after a collection.
    max_metaspace_free_ratio: u32 = 70, MaxMetaspaceFreeRatio uint in 0..=100;
    /// Unload unreachable classes (off with `-Xnoclassgc`).
    class_unloading: bool = true, ClassUnloading bool;
    /// Most memory in direct buffers. Default: the largest heap.
    max_direct_memory_size: Option<u64> = None, MaxDirectMemorySize uint64_t in 0..=MOST >> 1;
    /// A thread's stack, in KB (`-Xss`).
    thread_stack_size: u64 = 1024, ThreadStackSize intx in 0..=1 << 20;
    /// Exit with status 3 at the first `OutOfMemoryError`.
    exit_on_out_of_memory_error: bool = false, ExitOnOutOfMemoryError bool;
    /// Abort at the first `OutOfMemoryError`.
    crash_on_out_of_memory_error: bool = false, CrashOnOutOfMemoryError bool;
    /// Shell commands to run at the first `OutOfMemoryError`; `%p` is the process id.
    on_out_of_memory_error: Option<String> = None, OnOutOfMemoryError ccstrlist;
    /// Write an HPROF file at the first `OutOfMemoryError`.
    heap_dump_on_out_of_memory_error: bool = false, HeapDumpOnOutOfMemoryError bool, manageable;
    /// File or folder for that dump. Default: `java_pid<pid>.hprof`.
    heap_dump_path: Option<PathBuf> = None, HeapDumpPath ccstr, manageable;
    /// Most compiled code.
    reserved_code_cache_size: u64 = 240 << 20, ReservedCodeCacheSize uintx in 4096..=MOST;
    /// Print a line for each compiled method.
    print_compilation: bool = false, PrintCompilation bool;
    /// Processors that the program sees.
    active_processor_count: Option<u32> = None, ActiveProcessorCount int;
    /// Respect the limits of the process's cgroup.
    use_container_support: bool = true, UseContainerSupport bool;
    /// Most frames in a stack trace; 0 means all.
    max_java_stack_trace_depth: u32 = 1024, MaxJavaStackTraceDepth intx in 0..=MOST_INT / 2;
    /// Exceptions record a stack trace.
    stack_trace_in_throwable: bool = true, StackTraceInThrowable bool;
    /// Stack traces include the frames of lambdas and method handles.
    show_hidden_frames: bool = false, ShowHiddenFrames bool;
    /// A `NullPointerException` says what was null.
    show_code_details_in_exception_messages: bool = true, ShowCodeDetailsInExceptionMessages bool, manageable;
    /// Latin-1 strings take a byte for each character, whatever this says.
    compact_strings: bool = true, CompactStrings bool;
    /// Largest `Integer` that boxing caches.
    auto_box_cache_max: Option<u32> = None, AutoBoxCacheMax intx in 0..=MOST_INT;
    /// Leave SIGINT, SIGTERM, SIGHUP and SIGQUIT alone (`-Xrs`).
    reduce_signal_usage: bool = false, ReduceSignalUsage bool;
    /// Refuse `jcmd` and the other tools that attach.
    disable_attach_mechanism: bool = false, DisableAttachMechanism bool;
    /// The VM's own messages go to standard error.
    display_vm_output_to_stderr: bool = false, DisplayVMOutputToStderr bool;
    /// The same as `-Xlog:gc`.
    print_gc: bool = false, PrintGC bool;
    /// The same as `-Xlog:gc*`.
    print_gc_details: bool = false, PrintGCDetails bool;
    /// Print every flag's value at the start.
    print_flags_final: bool = false, PrintFlagsFinal bool;
    /// Print the flags that were given or chosen, on one line.
    print_command_line_flags: bool = false, PrintCommandLineFlags bool;
    /// Print warnings about options.
    print_warnings: bool = true, PrintWarnings bool;
    /// Skip unknown VM options instead of refusing them.
    ignore_unrecognized_vm_options: bool = false, IgnoreUnrecognizedVMOptions bool;
}
