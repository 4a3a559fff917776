//! What can go wrong while a heap is set up.

use std::io;

/// Why a heap could not be made. Where HotSpot has a message for the fault, it is the same.
#[derive(Debug, thiserror::Error)]
pub enum HeapError {
    #[error("Could not reserve {bytes} bytes at {address:#x} for the VM: {source}")]
    Reserve { address: usize, bytes: usize, source: io::Error },
    #[error("Could not reserve enough space for {}KB object heap", bytes >> 10)]
    NoAddresses { bytes: usize },
    #[error("The heap size (-Xmx, -Xms) is above the limit of {} GB", crate::address_map::HEAP.len() >> 30)]
    TooLarge,
    #[error("Too small maximum heap")]
    MaximumTooSmall,
    #[error("Too small initial heap")]
    InitialTooSmall,
    #[error("Initial heap size set to a larger value than the maximum heap size")]
    InitialAboveMaximum,
    #[error("The live objects do not fit the boot image's space")]
    ImageTooLarge,
}
