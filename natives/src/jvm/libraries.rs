//! Loading libraries on behalf of `System.loadLibrary` and `SymbolLookup`.

use std::os::unix::ffi::OsStrExt;

use rjvm_runtime::exception::names;

use super::calling_thread;
use crate::jni::env::{Env, Text};
use crate::jni::supported_versions;
use crate::library::{Library, SharedObject};

pub extern "C" fn load_library(path: Text, throw_on_failure: u8) -> usize {
    let thread = calling_thread();
    match Library::load(thread.vm(), path.bytes()) {
        Ok(library) => library.handle(),
        Err(_) if throw_on_failure == 0 => 0,
        Err(error) => {
            let message = format!("{}: {error}", String::from_utf8_lossy(path.bytes()));
            Env::of(thread)
                .enter(|thread| Err::<usize, _>(thread.throw_new(names::UNSATISFIED_LINK_ERROR, message)))
        }
    }
}

/// libjimage wants a handle of the dynamic loader's own, for compressed images.
pub extern "C" fn load_zip_library() -> Option<SharedObject> {
    let path = calling_thread().vm().jdk.lib_dir().join("libzip.so");
    SharedObject::open(path.as_os_str().as_bytes(), libc::RTLD_LAZY).ok()
}

pub extern "C" fn unload_library(handle: usize) {
    if let Some(library) = Library::with_handle(handle) {
        library.unload();
    }
}

/// The only handle that does not come from [`load_library`] is that of the program itself.
pub extern "C" fn find_library_entry(handle: usize, name: Text) -> usize {
    match Library::with_handle(handle) {
        Some(library) => {
            Env::of(calling_thread()).enter(|thread| Ok(library.symbol(thread, name.bytes())?.unwrap_or(0)))
        }
        None => SharedObject::global_symbol(name.bytes()).unwrap_or(0),
    }
}

pub extern "C" fn is_supported_jni_version(version: i32) -> bool {
    supported_versions(calling_thread().vm()).any(|supported| supported == version)
}
