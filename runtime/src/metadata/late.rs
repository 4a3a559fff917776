//! 32-bit pointers to metadata.

use std::marker::PhantomData;
use std::sync::atomic::{AtomicU32, Ordering};

/// The address of a piece of metadata, all of which lies below 4 GiB.
#[inline]
pub fn address_of<T>(metadata: &T) -> u32 {
    let address = std::ptr::from_ref(metadata) as usize;
    debug_assert!(rjvm_gc::address_map::METADATA.contains(&address));
    address as u32
}

/// The metadata at an address.
///
/// # Safety
/// `address` came from [`address_of`] for a `T` that has not been unloaded.
#[inline]
pub unsafe fn at_address<T>(address: u32) -> &'static T {
    // SAFETY: the caller's promise.
    unsafe { &*(address as usize as *const T) }
}

/// A pointer to metadata that starts empty and is filled in later, by any thread.
#[repr(transparent)]
pub struct Late<T: 'static>(AtomicU32, PhantomData<&'static T>);

impl<T> Default for Late<T> {
    fn default() -> Self {
        Self(AtomicU32::new(0), PhantomData)
    }
}

impl<T> Late<T> {
    #[inline]
    pub fn get(&self) -> Option<&'static T> {
        let address = self.0.load(Ordering::Acquire);
        // SAFETY: only `set` and `set_once` store here, and they store addresses of `T`s.
        (address != 0).then(|| unsafe { at_address(address) })
    }

    pub fn set(&self, value: Option<&'static T>) {
        self.0.store(value.map_or(0, address_of), Ordering::Release);
    }

    /// Stores `value` unless another thread came first, and returns the winner.
    pub fn set_once(&self, value: &'static T) -> &'static T {
        let _ = self.0.compare_exchange(0, address_of(value), Ordering::AcqRel, Ordering::Acquire);
        self.get().unwrap_or(value)
    }
}
