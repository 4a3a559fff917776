//! The system's dynamic loader.

use std::ffi::{CStr, CString, c_int, c_void};
use std::ptr::NonNull;

/// A loaded shared object. It stays loaded until it is [closed](Self::close).
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct SharedObject(NonNull<c_void>);

// SAFETY: a handle of the dynamic loader is valid on every thread.
unsafe impl Send for SharedObject {}
// SAFETY: the dynamic loader locks for itself.
unsafe impl Sync for SharedObject {}

/// The dynamic loader's own words for why it failed.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{0}")]
pub struct LoadError(pub String);

impl LoadError {
    /// The import that no loaded object provides, if that was the cause.
    pub fn undefined_symbol(&self) -> Option<&str> {
        self.0.split_once("undefined symbol: ")?.1.split(',').next()
    }
}

impl SharedObject {
    /// Loads a library and runs its constructors. Loading native code is trusting it, as in Java.
    pub fn open(path: &[u8], flags: c_int) -> Result<Self, LoadError> {
        let path = CString::new(path).map_err(|_| LoadError("the path contains a NUL character".into()))?;
        // SAFETY: the path is a C string.
        let handle = unsafe { libc::dlopen(path.as_ptr(), flags) };
        NonNull::new(handle).map(Self).ok_or_else(|| {
            // SAFETY: after a failure, `dlerror` gives this thread's message as a C string.
            LoadError(unsafe { CStr::from_ptr(libc::dlerror()) }.to_string_lossy().into_owned())
        })
    }

    /// The address of a symbol of this object or of one that it depends on.
    pub fn symbol(self, name: &[u8]) -> Option<usize> {
        Self::symbol_in(self.0.as_ptr(), name)
    }

    /// The address of a symbol of the program or of a library that is visible to all.
    pub fn global_symbol(name: &[u8]) -> Option<usize> {
        Self::symbol_in(libc::RTLD_DEFAULT, name)
    }

    fn symbol_in(handle: *mut c_void, name: &[u8]) -> Option<usize> {
        let name = CString::new(name).ok()?;
        // SAFETY: the handle is open and the name is a C string.
        let address = unsafe { libc::dlsym(handle, name.as_ptr()) };
        (!address.is_null()).then_some(address as usize)
    }

    /// # Safety
    /// Neither a copy of this handle nor an address from it may be used afterwards.
    pub unsafe fn close(self) {
        // SAFETY: guaranteed by the caller.
        unsafe { libc::dlclose(self.0.as_ptr()) };
    }
}
