//! Where the behaviour or wording of HotSpot and its launcher changed between the supported JDKs.
//!
//! Differences in the JDK's own classes need no entry: they are found by looking for the member. Nor do
//! options, flags and JNI versions, whose tables give the releases of each row.

/// A change, named for the newer behaviour.
#[derive(Clone, Copy, Debug)]
pub enum Change {
    /// The bootstrap upcalls no longer take the index in the constant pool.
    BootstrapWithoutIndex,
    /// `NoSuchFieldError` and reflection's refusals say more than a name.
    DetailedMemberMessages,
    /// The old verifier spells "uninitialized" correctly.
    VerifierSpelling,
    /// The name of a lambda's class no longer has a serial number.
    UnnumberedLambdas,
    /// The encoding of the standard streams no longer depends on `file.encoding`.
    SeparateStreamEncoding,
    /// The management interface has version 4.0, not 3.0.
    ManagementVersion4,
    /// The diagnostic command `Thread.dump_to_file` exists.
    ThreadDumpToFile,
    /// The main thread's id is 3, not 1.
    ReservedThreadIds,
    /// A `MemberName` tells whether its method is hidden.
    HiddenMemberFlag,
    /// A sealed supertype's refusal names the check that failed.
    SealedReasons,
    /// `invokeinterface` reports a fault of default methods as other calls do.
    DefaultFaultsThroughInterfaces,
    /// `invokespecial` speaks of "not a direct" superinterface, not of an "indirect" one.
    DirectSuperinterfaceWording,
    /// Source files are run by `SourceLauncher`, and `sun.java.launcher.mode` says so.
    SourceLauncher,
    /// `MaxTenuringThreshold` is a `uint`, not a `uintx`.
    NarrowTenuringThreshold,
    /// The `gc` log has shorter names for the generations, and other titles and tags around them.
    RewordedHeapLog,
}

impl Change {
    /// Whether the JDK of this feature release, such as 21, has it.
    pub fn is_in(self, feature: u32) -> bool {
        let first_supported = match self {
            Self::BootstrapWithoutIndex
            | Self::DetailedMemberMessages
            | Self::VerifierSpelling
            | Self::UnnumberedLambdas
            | Self::SeparateStreamEncoding
            | Self::ManagementVersion4
            | Self::ThreadDumpToFile => 21,
            Self::ReservedThreadIds
            | Self::HiddenMemberFlag
            | Self::SealedReasons
            | Self::DefaultFaultsThroughInterfaces
            | Self::DirectSuperinterfaceWording
            | Self::SourceLauncher
            | Self::NarrowTenuringThreshold
            | Self::RewordedHeapLog => 25,
        };
        feature >= first_supported
    }
}
