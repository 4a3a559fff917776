//! The libraries that this VM has loaded, or that its boot image had.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::{Mutex, MutexGuard};

use rjvm_runtime::exception::names;
use rjvm_runtime::thread::lock;
use rjvm_runtime::{JResult, KnownClass, Method, Thread, Vm};

use super::{LoadError, SharedObject};
use crate::jni;

/// A library's place in the registry. Java objects hold it, so unlike an address it must mean the
/// same in a VM that was restored from an image.
#[derive(Clone, Copy, PartialEq)]
pub struct Library(usize);

#[derive(Default)]
struct Entry {
    /// The file name, if the library is one of the JDK's. Those are never unloaded.
    jdk_name: Option<String>,
    object: Option<SharedObject>,
    /// Whether the library is yet to be loaded and set up as it was when the image was built.
    dormant: bool,
    /// The native methods that have given the library's statics their values.
    set_up: Vec<&'static Method>,
}

struct Registry(Vec<Entry>);

// SAFETY: the methods are of boot classes, whose metadata all threads share.
unsafe impl Send for Registry {}

fn registry() -> MutexGuard<'static, Registry> {
    static REGISTRY: Mutex<Registry> = Mutex::new(Registry(Vec::new()));
    let mut registry = lock(&REGISTRY);
    if registry.0.is_empty() {
        registry.0.push(Entry { jdk_name: Some("libjava.so".into()), dormant: true, ..Entry::default() });
    }
    registry
}

/// The name of each library of the JDK, with its set-up calls; other libraries have an empty name.
pub fn jdk_libraries() -> Vec<(String, Vec<&'static Method>)> {
    registry()
        .0
        .iter()
        .map(|entry| (entry.jdk_name.clone().unwrap_or_default(), entry.set_up.clone()))
        .collect()
}

/// Takes over what [`jdk_libraries`] gave in another process, without loading anything.
pub fn restore_jdk_libraries(libraries: Vec<(String, Vec<&'static Method>)>) {
    let entry = |(name, set_up): (String, _)| {
        let dormant = !name.is_empty();
        Entry { jdk_name: dormant.then_some(name), object: None, dormant, set_up }
    };
    registry().0 = libraries.into_iter().map(entry).collect();
}

impl Library {
    pub const JAVA: Library = Library(0);

    /// Loads a library. Java then calls its `JNI_OnLoad`.
    pub fn load(vm: &Vm, path: &[u8]) -> Result<Library, LoadError> {
        let file = Path::new(OsStr::from_bytes(path));
        let in_jdk = |name: &&str| vm.jdk.lib_dir().join(name).canonicalize().is_ok_and(|real| real == file);
        let in_lib_dir = file.parent() == Some(&vm.jdk.lib_dir());
        let jdk_name = file.file_name().and_then(OsStr::to_str).filter(|name| in_lib_dir || in_jdk(name));
        if let Some(known) = jdk_name.and_then(Library::of_jdk) {
            return Ok(known);
        }
        if jdk_name.is_none() {
            crate::signals::expect_foreign_code(vm);
        }
        let object = Some(super::open(path)?);
        let mut registry = registry();
        registry.0.push(Entry { jdk_name: jdk_name.map(str::to_owned), object, ..Entry::default() });
        Ok(Library(registry.0.len() - 1))
    }

    /// Java calls this once the library's class loader is gone, and with it every binding.
    pub fn unload(self) {
        let mut registry = registry();
        let entry = &mut registry.0[self.0];
        if let Some(object) = entry.object.take_if(|_| entry.jdk_name.is_none()) {
            drop(registry);
            // SAFETY: the registry had the only copy of the handle.
            unsafe { object.close() };
        }
    }

    /// What C and Java hold: never null, and too small to be an address.
    pub fn handle(self) -> usize {
        self.0 + 1
    }

    pub fn with_handle(handle: usize) -> Option<Library> {
        (1..=registry().0.len()).contains(&handle).then(|| Library(handle - 1))
    }

    pub(super) fn of_jdk(name: &str) -> Option<Library> {
        registry().0.iter().position(|entry| entry.jdk_name.as_deref() == Some(name)).map(Library)
    }

    pub(super) fn all_of_jdk() -> Vec<Library> {
        let registry = registry();
        (0..registry.0.len()).filter(|&index| registry.0[index].jdk_name.is_some()).map(Library).collect()
    }

    /// Notes that `method` is about to set the library up.
    pub(super) fn record_set_up(self, method: &'static Method) {
        let set_up = &mut registry().0[self.0].set_up;
        if !set_up.contains(&method) {
            set_up.push(method);
        }
    }

    pub fn symbol(self, thread: &Thread, name: &[u8]) -> JResult<Option<usize>> {
        self.make_ready(thread)?;
        let object = registry().0[self.0].object;
        // The dynamic loader's lock may be held by a library's constructor, for any length of time.
        Ok(object.and_then(|object| thread.in_native(|| object.symbol(name))))
    }

    fn make_ready(self, thread: &Thread) -> JResult<()> {
        if !registry().0[self.0].dormant {
            return Ok(());
        }
        // Setting up runs Java code, so the lock must be a monitor. No Java code uses this one.
        let guard = thread.known_class(KnownClass::Cloneable).and_then(|class| thread.array_class(class))?;
        thread.synchronized(guard.mirror(), || {
            let registry = registry();
            let Entry { jdk_name: Some(name), object: None, set_up, .. } = &registry.0[self.0] else {
                // Another thread has finished, or this one is in the middle of it.
                return Ok(());
            };
            let (name, set_up) = (name.clone(), set_up.clone());
            drop(registry);
            thread.scope(|| self.wake(thread, &name, &set_up))
        })
    }

    fn wake(self, thread: &Thread, name: &str, set_up: &[&'static Method]) -> JResult<()> {
        // Libraries use each other's statics: all use libjava's, and libnio uses libnet's.
        let needed = if name == "libnio.so" { Library::of_jdk("libnet.so") } else { None };
        if self != Library::JAVA {
            needed.unwrap_or(Library::JAVA).make_ready(thread)?;
        }
        log::debug!("loading {name} and repeating {set_up:?}");
        let path = thread.vm().jdk.lib_dir().join(name);
        let object = thread
            .in_native(|| super::open(path.as_os_str().as_bytes()))
            .map_err(|error| thread.throw_new(names::UNSATISFIED_LINK_ERROR, error.0))?;
        registry().0[self.0].object = Some(object);
        if let Some(address) = object.symbol(b"JNI_OnLoad") {
            // SAFETY: JNI prescribes this signature.
            let on_load =
                unsafe { std::mem::transmute::<usize, extern "C" fn(usize, usize) -> i32>(address) };
            jni::call_c(thread, |_| on_load(jni::invocation::java_vm(thread.vm()) as usize, 0))?;
        }
        set_up.iter().try_for_each(|method| thread.call(method, &[]).map(drop))?;
        registry().0[self.0].dormant = false;
        Ok(())
    }
}
