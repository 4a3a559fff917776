//! The bounds of a thread's native stack.

use super::Thread;
use crate::JResult;

/// Left for C code, the collector and the making of a `StackOverflowError`.
const RESERVE: usize = 128 << 10;

/// The lowest address of the calling thread's native stack.
#[derive(Clone, Copy)]
pub struct NativeStack(usize);

#[inline(always)]
fn stack_pointer() -> usize {
    let marker = 0u8;
    &raw const marker as usize
}

impl NativeStack {
    /// The size of native stack that goes with a Java stack of `java_size` bytes.
    pub fn size_for(java_size: usize) -> usize {
        java_size.max(RESERVE) + 3 * RESERVE
    }

    /// A stack of which the caller knows that `bytes` lie below the current frame.
    pub fn below_here(bytes: usize) -> NativeStack {
        NativeStack(stack_pointer().saturating_sub(bytes))
    }

    /// Asks the system, which is slow on a process's first thread.
    pub fn of_current_thread() -> NativeStack {
        let (mut start, mut size) = (std::ptr::null_mut(), 0);
        let mut attributes = std::mem::MaybeUninit::uninit();
        // SAFETY: the attributes are read only once they are filled in.
        unsafe {
            if libc::pthread_getattr_np(libc::pthread_self(), attributes.as_mut_ptr()) != 0 {
                return Self::below_here(2 * RESERVE);
            }
            libc::pthread_attr_getstack(attributes.as_ptr(), &mut start, &mut size);
            libc::pthread_attr_destroy(attributes.as_mut_ptr());
        }
        NativeStack(start as usize)
    }

    pub(super) fn limit(self) -> usize {
        // A small foreign stack keeps half of what is left.
        self.0 + RESERVE.min(stack_pointer().saturating_sub(self.0) / 2)
    }
}

impl Thread {
    /// Throws `StackOverflowError` where recursion through Rust or C has gone too deep.
    #[inline]
    pub fn check_native_stack(&self) -> JResult<()> {
        if stack_pointer() < self.native_stack_limit.get() {
            Err(self.throw_stack_overflow())
        } else {
            Ok(())
        }
    }
}
