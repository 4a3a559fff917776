//! A second stack for each thread, on which a signal handler can report that C code has overflowed the first.
//!
//! It costs a thread two system calls, so none has one until the program brings C code of its own.

use std::cell::{Cell, OnceCell};
use std::mem::MaybeUninit;
use std::sync::atomic::Ordering::Relaxed;

use super::safepoint::request;
use super::{Thread, Threads, lock};

const SIZE: usize = 64 << 10;
const NONE: libc::stack_t =
    libc::stack_t { ss_sp: std::ptr::null_mut(), ss_flags: libc::SS_DISABLE, ss_size: 0 };

#[derive(Default)]
pub(super) struct SignalStack {
    /// Only the kernel and signal handlers touch it. Like its `Thread`, it is never freed.
    memory: OnceCell<*mut MaybeUninit<u8>>,
    is_installed: Cell<bool>,
}

impl Threads {
    /// Has every thread, now and later, set up its signal stack before it next runs C code.
    pub fn want_signal_stacks(&self) {
        let registry = lock(&self.registry);
        if !self.wants_signal_stacks.swap(true, Relaxed) {
            registry.live.iter().for_each(|thread| thread.ask_to_poll(request::CHORES));
        }
    }
}

impl Thread {
    /// A foreign thread that has a signal stack keeps it.
    pub(super) fn install_signal_stack_if_wanted(&self) {
        let own = &self.signal_stack;
        if own.is_installed.get() || !self.vm.threads.wants_signal_stacks.load(Relaxed) {
            return;
        }
        let memory = own.memory.get_or_init(|| Box::leak(Box::new_uninit_slice(SIZE)).as_mut_ptr());
        let (new, mut old) = (libc::stack_t { ss_sp: memory.cast(), ss_flags: 0, ss_size: SIZE }, NONE);
        // SAFETY: the memory serves nothing else until `remove_signal_stack`, and the old stack was in use before.
        unsafe {
            libc::sigaltstack(&new, &mut old);
            if old.ss_flags == 0 {
                libc::sigaltstack(&old, std::ptr::null_mut());
            } else {
                own.is_installed.set(true);
            }
        }
    }

    pub(super) fn remove_signal_stack(&self) {
        if self.signal_stack.is_installed.take() {
            // SAFETY: a thread can do without a signal stack.
            unsafe { libc::sigaltstack(&NONE, std::ptr::null_mut()) };
        }
    }
}
