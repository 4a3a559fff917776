//! Binding native methods to their code.

use std::sync::atomic::{AtomicUsize, Ordering};

use crate::{JResult, Method, Thread};

/// Carries out a native method. It gets the binding's `data` and the argument slots, which are
/// roots, and returns the result as a slot, or leaves an exception pending. The thread is in the VM.
pub type NativeFunction =
    unsafe fn(thread: &Thread, method: &'static Method, data: usize, arguments: *mut u64) -> u64;

#[derive(Clone, Copy)]
pub struct NativeBinding {
    pub function: NativeFunction,
    /// For a JNI method, the address of the C function.
    pub data: usize,
}

/// The border with the JDK's native code.
pub trait Natives: Send + Sync {
    /// Finds the code of a native method, on its first call in this process.
    fn bind(&self, thread: &Thread, method: &'static Method) -> JResult<NativeBinding>;

    /// The JNI function table, which each thread's `JNIEnv` points to.
    fn jni_functions(&self) -> *const std::ffi::c_void;

    /// Runs on the main thread before the first Java code of a normal boot.
    fn before_boot(&self, _thread: &Thread) -> JResult<()> {
        Ok(())
    }

    /// What a boot image must keep of the native libraries and the signal handlers.
    fn save(&self) -> Vec<u8>;

    /// Takes the place of [`Natives::before_boot`] in a VM that starts from an image. It loads no
    /// library and runs no Java code: each library is set up again when it is first needed.
    fn restore(&self, thread: &Thread, saved: &[u8]);

    /// A collection has ended. Runs on the thread that asked for it, with the world running.
    fn collected(&self, _thread: &Thread) {}
}

const MAX_NATIVE_METHODS: usize = 1 << 18;

/// Bindings by `Method::native_id`. They hold addresses of this process, so they stay out of the
/// method area, and a restored VM binds again by name.
pub(crate) struct Bindings(Box<[[AtomicUsize; 2]]>);

impl Default for Bindings {
    fn default() -> Self {
        // SAFETY: zero is a valid atomic. Pages that are never written cost nothing.
        Self(unsafe { Box::new_zeroed_slice(MAX_NATIVE_METHODS).assume_init() })
    }
}

impl Thread {
    /// Runs a native method whose frame the engine has pushed.
    ///
    /// # Safety
    /// `arguments` points to slots that fit the method's descriptor, and are roots during the call.
    #[inline]
    pub unsafe fn call_native(&self, method: &'static Method, arguments: *mut u64) -> u64 {
        let mark = self.handles.mark();
        let result = match self.native_binding(method).map_or_else(|| self.bind_native(method), Ok) {
            // SAFETY: the binding was made for this method, and the caller vouches for the rest.
            Ok(binding) => unsafe { (binding.function)(self, method, binding.data, arguments) },
            Err(_) => 0,
        };
        self.handles.release(mark);
        result
    }

    #[inline]
    pub fn native_binding(&self, method: &Method) -> Option<NativeBinding> {
        let [function, data] = self.vm().bindings.0.get(method.native_id as usize)?;
        // SAFETY: the word is zero or what `set_native_binding` stored.
        let function =
            unsafe { std::mem::transmute::<usize, Option<NativeFunction>>(function.load(Ordering::Acquire)) };
        Some(NativeBinding { function: function?, data: data.load(Ordering::Relaxed) })
    }

    /// Binds or unbinds a native method. Methods beyond the table are bound anew on every call.
    pub fn set_native_binding(&self, method: &Method, binding: Option<NativeBinding>) {
        if let Some([function, data]) = self.vm().bindings.0.get(method.native_id as usize) {
            if let Some(binding) = binding {
                data.store(binding.data, Ordering::Relaxed);
            }
            function.store(binding.map_or(0, |binding| binding.function as usize), Ordering::Release);
        }
    }

    #[cold]
    fn bind_native(&self, method: &'static Method) -> JResult<NativeBinding> {
        let binding = self.vm().natives.bind(self, method)?;
        self.set_native_binding(method, Some(binding));
        Ok(binding)
    }
}
