//! HotSpot's `-XX` flags that rjvm has no field for.

/// Flags that choose or tune a part of HotSpot, so that launch scripts have them, by subject.
/// They are accepted and have no effect. A `*` in a name stands for any letters.
pub const INERT: &[(&str, &str)] = &[
    (
        "Collectors",
        "UseG1GC UseParallelGC UseZGC UseShenandoahGC UseEpsilonGC G1* Shenandoah* ZAllocationSpikeTolerance \
         ZCollectionInterval* ZFragmentationLimit ZGenerational ZProactive ZUncommit* Adaptive* UseAdaptive* \
         UsePSAdaptiveSurvivorSizePolicy AggressiveHeap *ActAsServerClassMachine AlwaysPreTouch \
         ClassUnloadingWithConcurrentMark ExplicitGCInvokesConcurrent GCCardSizeInBytes GCLocker* \
         GCPauseIntervalMillis HeapBaseMinAddress HeapSizePerGCThread InitialSurvivorRatio \
         InitialTenuringThreshold InitiatingHeapOccupancyPercent MarkStackSize* MarkSweep* \
         MaxGCMinorPauseMillis MinHeapDeltaBytes MinSurvivorRatio MinTLABSize NewSizeThreadIncrease OldSize \
         *PLABSize ResizePLAB ResizeTLAB TLAB* ZeroTLAB ParGC* ParallelRefProc* ScavengeBeforeFullGC \
         ShrinkHeapInSteps SoftMaxHeapSize *StringDeduplication StringDeduplication* \
         UseDynamicNumberOfGCThreads UseMaximumCompactionOnSystemGC VerifyBeforeGC VerifyAfterGC \
         YoungGenerationSize* TenuredGenerationSize* *Padding PLABWeight TargetPLABWastePct ParallelOld* \
         ParallelGCBufferWastePct Prefetch* PreTouchParallelChunkSize RefDiscoveryPolicy ErgoHeapSizeLimit \
         HeapMaximumCompactionInterval Reduce*Zeroing ReduceInitialCardMarks ZYoungCompactionLimit",
    ),
    (
        "Compilers",
        "Tier* C1* CICompilerCount* BackgroundCompilation CompilationMode CompileCommand* CompileOnly \
         CompileThreshold* CompilerThread* DontCompileHugeMethods DoEscapeAnalysis Eliminate* Inline* \
         MaxInline* FreqInlineSize MaxRecursiveInlineLevel MaxTrivialSize MaxNodeLimit NodeLimitFudgeFactor \
         MaxVectorSize Loop* OmitStackTraceInFastThrow OnStackReplacePercentage Optimize* Opto* \
         *RecompilationCutoff *TrapLimit TypeProfile* AllocatePrefetch* InitialCodeCacheSize *CodeHeapSize \
         SegmentedCodeCache UseCodeCacheFlushing UseCompiler UseCountedLoopSafepoints UseCounterDecay \
         UseCondCardMark UseDynamicNumberOfCompilerThreads UseFastJNIAccessors UseLoopPredicate \
         UseOnStackReplacement UseSuperWord UseTypeSpeculation UseAES UseAVX UseFMA UseSHA UseSSE *Intrinsics \
         UseVectorCmov UseCMoveUnconditionally DebugNonSafepoints PreserveFramePointer \
         TrustFinalNonStaticFields EnableJVMCI* UseJVMCI* RewriteBytecodes RewriteFrequentPairs \
         AlignVector AlwaysCompileLoopMethods BlockLayout* CITime ClipInlining CodeCacheExpansionSize \
         ConditionalMoveLimit IncrementalInline LiveNodeCountInliningCutoff *JumpTableSize MethodFlushing \
         MinInliningThreshold PartialPeel* Profile* RangeCheckElimination SuperWord* UseBimorphicInlining \
         UseCodeAging UseInlineCaches UseInterpreter UseJumpTables UseLoop* UseTypeProfile *Instruction \
         *Instructions UseCLMUL UseXMM* UseXmm* UseUnalignedLoadStores",
    ),
    (
        "Object layout and locks",
        "UseCompressedOops UseCompressedClassPointers UseCompactObjectHeaders CompressedClassSpaceSize \
         ObjectAlignmentInBytes *Contended ContendedPaddingWidth LockingMode UseHeavyMonitors \
         *MetaspaceExpansion StringTableSize BiasedLocking* UseRTM* MetaspaceReclaimPolicy \
         UseEmptySlotsInSupers RestrictReservedStack",
    ),
    (
        "Class-data archives",
        "AOT* ArchiveClassesAtExit AutoCreateSharedArchive Shared* VerifySharedSpaces UseSharedSpaces \
         RequireSharedSpaces RecordDynamicDumpInfo DumpLoadedClassList",
    ),
    (
        "The operating system",
        "UseLargePages LargePage* UseTransparentHugePages UseNUMA* UseThreadPriorities ThreadPriorityPolicy \
         *_To_OSPriority MaxFDLimit Stack*Pages VMThreadStackSize TrimNativeHeapInterval \
         GuaranteedSafepointInterval SafepointTimeout* NUMA* UseHugeTLBFS UseSHM UseSignalChaining \
         AllowUserSignalHandlers AdjustStackSizeForTLS UseLinuxPosixThreadCPUClocks UseContainerCpuShares \
         PreferContainerQuotaForCPUCount UseSystemMemoryBarrier VMThreadPriority",
    ),
    (
        "HotSpot's own diagnostics",
        "Unlock*VMOptions UsePerfData Perf* NativeMemoryTracking ErrorFile* CreateCoredumpOnCrash \
         ExtensiveErrorReports ShowMessageBoxOnError SuppressFatalErrorMessage OnError CheckJNICalls \
         DisplayVMOutput DisplayVMOutputToStdout EnableDynamicAgentLoading FlightRecorder \
         FlightRecorderOptions StartAttachListener PrintConcurrentLocks PrintClassHistogram \
         PrintVMOptions PrintCodeCache PrintStringTableStatistics LogVMOutput LogFile AsyncLogBufferSize \
         ErrorLogTimeout DumpReplayDataOnError ReplayDataFile MaxJNILocalCapacity",
    ),
];

/// Flags that no supported JDK has, each with what replaced it. They are refused as unknown.
pub const REMOVED: &[(&str, &str)] = &[
    ("-XX:PermSize", "`-XX:MetaspaceSize`"),
    ("-XX:MaxPermSize", "`-XX:MaxMetaspaceSize`"),
    ("-XX:+UseConcMarkSweepGC", "the default collector, which marks concurrently"),
    ("-XX:+PrintGCTimeStamps", "`-Xlog:gc::uptime`"),
    ("-XX:+PrintTenuringDistribution", "`-Xlog:gc+age=trace`"),
    ("-Xoss", "`-Xss`, which sizes the native stack too"),
];

/// Flags that later JDKs dropped: the name, the JDK that deprecated it and the last that has it.
pub const DEPRECATED: &[(&str, u32, u32)] = &[
    ("UseBiasedLocking", 15, 17),
    ("MaxRAMFraction", 10, 21),
    ("MinRAMFraction", 10, 21),
    ("InitialRAMFraction", 10, 21),
];

pub fn is_inert(name: &str) -> bool {
    INERT.iter().flat_map(|(_, patterns)| patterns.split(' ')).any(|pattern| match pattern.split_once('*') {
        Some((start, end)) => name.strip_prefix(start).is_some_and(|rest| rest.ends_with(end)),
        None => pattern == name,
    })
}
