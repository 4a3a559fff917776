//! Where HotSpot's behaviour or wording changed between the supported JDKs.
//!
//! Differences in the JDK's own classes need no entry: they are found by looking for the member.

use crate::Vm;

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
    /// The main thread's id is 3, not 1.
    ReservedThreadIds,
    /// A `MemberName` tells whether its method is hidden.
    HiddenMemberFlag,
    /// A sealed supertype's refusal names the check that failed.
    SealedReasons,
    /// `invokeinterface` reports a fault of default methods as other calls do.
    DefaultFaultsThroughInterfaces,
}

impl Change {
    /// The first supported release that has it.
    fn since(self) -> u32 {
        match self {
            Self::UnnumberedLambdas
            | Self::BootstrapWithoutIndex
            | Self::DetailedMemberMessages
            | Self::VerifierSpelling => 21,
            Self::ReservedThreadIds
            | Self::HiddenMemberFlag
            | Self::SealedReasons
            | Self::DefaultFaultsThroughInterfaces => 25,
        }
    }
}

impl Vm {
    pub fn has(&self, change: Change) -> bool {
        self.jdk.feature >= change.since()
    }
}
