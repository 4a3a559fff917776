//! Calls of native methods that do without an interpreter frame.
//!
//! The method's stub keeps it and its arguments, as slots, in a native frame of its own:
//!
//! ```text
//! | slots | method | caller's rbp | return address |
//!                  ^ frame pointer
//! ```

use rjvm_classfile::BasicType;
use rjvm_gc::Ref;
use rjvm_interpreter::compiler;
use rjvm_runtime::metadata::at_address;
use rjvm_runtime::{Method, Thread};

use super::bridge::result_shift;
use super::frames::finish;
use super::machine::{Exit, REGISTER_ARGUMENTS};

#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct NativeCall(usize);

impl NativeCall {
    /// What the stub adds to its frame pointer in `exit_frame`, to tell it from a helper's.
    pub const TAG: usize = 1;
    /// The bytes between the slots' start and the method.
    pub const SLOTS_SIZE: usize = (2 * REGISTER_ARGUMENTS + 1) * size_of::<u64>();

    /// Whether calls of the method can be made this way.
    pub fn suits(method: &Method) -> bool {
        compiler::is_plain_native(method) && method.arguments().count() <= REGISTER_ARGUMENTS
    }

    /// The call that is above the compiled frames, if there is one.
    pub fn at(exit_frame: usize) -> Option<Self> {
        (exit_frame & Self::TAG != 0).then_some(Self(exit_frame & !Self::TAG))
    }

    #[inline(always)]
    pub fn method(self) -> &'static Method {
        // SAFETY: the stub has pushed its address, and the calling code keeps its class loaded.
        unsafe { at_address((self.0 as *const u64).sub(1).read() as u32) }
    }

    #[inline(always)]
    fn slots(self) -> *mut u64 {
        (self.0 - size_of::<u64>() - Self::SLOTS_SIZE) as *mut u64
    }

    pub fn roots(self) -> impl Iterator<Item = *mut Ref> {
        let references = self.method().arguments().filter(|(kind, _)| *kind == BasicType::Reference);
        references.map(move |(_, slot)| self.slots().wrapping_add(slot).cast())
    }
}

pub extern "sysv64" fn call_native(thread: &Thread, call: NativeCall) -> Exit {
    let method = call.method();
    // SAFETY: the stub has stored the arguments, and `roots` keeps them up to date.
    let result = unsafe { thread.call_native(method, call.slots()) };
    finish(thread, call.0, result << result_shift(method))
}
