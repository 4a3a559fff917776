//! Java threads, which are threads of the operating system.

mod accounting;
mod critical;
mod deferred;
mod lifecycle;
mod mapping_fault;
mod park;
mod registry;
mod safepoint;
mod signal_stack;
mod stack;

use std::cell::Cell;
use std::ffi::c_void;
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicU32};
use std::sync::{Mutex, MutexGuard, PoisonError};

use rjvm_gc::{Ref, Tlab};

pub use accounting::{WaitRecord, Waits};
pub use lifecycle::Service;
pub use park::Event;
pub(crate) use park::{futex_wait, futex_wake};
pub use registry::{ThreadCounts, Threads};
pub use safepoint::{World, use_kernel_fences};
use signal_stack::SignalStack;
pub use stack::NativeStack;

use crate::execution::ThreadState;
use crate::monitor::LockStack;
use crate::object::{Handles, JniLocals};
use crate::{Obj, Vm};

/// Locks one of the VM's own mutexes. None of them may be held across a safepoint.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A thread of the operating system that can run Java code.
///
/// Its `Cell`s belong to that thread, and to whoever has stopped the world. The memory is never
/// freed, only reused for a later thread, so a late wake-up is merely spurious.
#[repr(C)]
pub struct Thread {
    pub execution: ThreadState,
    pub tlab: Tlab,
    /// Not zero when the thread must call [`Thread::poll`].
    pub poll: AtomicU32,
    /// The pending exception.
    pub exception: Cell<Ref>,
    /// What `Thread.currentThread` returns: the mounted virtual thread, else the platform thread.
    pub current: Cell<Ref>,
    /// The `java.lang.Thread` of the platform thread.
    pub platform: Cell<Ref>,
    pub scoped_value_cache: Cell<Ref>,
    /// The object whose monitor the thread is entering or waiting on.
    pub blocked_on: Cell<Ref>,
    /// Rust code calls no Java code once the native stack has grown below this address.
    pub native_stack_limit: Cell<usize>,
    pub locks: LockStack,
    pub handles: Handles,
    /// A `JNIEnv*` is the address of this field.
    pub jni_functions: Cell<*const c_void>,
    pub jni_locals: JniLocals,
    pub waits: Cell<Waits>,
    /// What the buffer has counted for the earlier threads that used this memory.
    allocated_by_others: Cell<usize>,
    vm: &'static Vm,
    /// Not zero while the thread may be using raw references. The world stops only when none does.
    presence: AtomicU32,
    /// How many of JNI's critical regions the thread is in, whose arrays are not pinned.
    critical_regions: AtomicU32,
    /// What `Thread.stop` has left for the thread to throw.
    deferred: Cell<Ref>,
    /// Its `run` is over, so that `Thread.stop` has no effect.
    is_ending: Cell<bool>,
    signal_stack: SignalStack,
    /// The kernel's id of the thread.
    pub os_id: AtomicI32,
    is_daemon: AtomicBool,
    /// The permit of `LockSupport.park`.
    pub permit: Event,
    /// Wakes the thread from `Thread.sleep` and `Object.wait`.
    pub(crate) wake_up: Event,
    /// Set by the `notify` that chooses this thread.
    pub(crate) notified: AtomicBool,
    pub(crate) hash_state: Cell<u32>,
    pub(crate) nested_throws: Cell<u8>,
    /// The thread is making an `OutOfMemoryError`.
    pub(crate) out_of_memory: Cell<bool>,
    /// Bytes by which a thread that was woken late may overdraw the heap, which can be full by then.
    pub(crate) start_up_allowance: Cell<usize>,
    /// The classes whose supertypes this thread is loading, by loader and name.
    pub(crate) defining: Cell<Vec<(u32, crate::Symbol)>>,
}

// SAFETY: other threads touch the cells only while this one is stopped.
unsafe impl Sync for Thread {}

thread_local! {
    static CURRENT: Cell<Option<&'static Thread>> = const { Cell::new(None) };
}

impl Thread {
    fn new(vm: &'static Vm) -> Thread {
        Thread {
            execution: ThreadState::default(),
            tlab: Tlab::default(),
            poll: AtomicU32::new(0),
            exception: Cell::new(Ref::NULL),
            current: Cell::new(Ref::NULL),
            platform: Cell::new(Ref::NULL),
            scoped_value_cache: Cell::new(Ref::NULL),
            blocked_on: Cell::new(Ref::NULL),
            native_stack_limit: Cell::new(0),
            locks: LockStack::default(),
            handles: Handles::default(),
            jni_functions: Cell::new(vm.natives.jni_functions()),
            jni_locals: JniLocals::default(),
            waits: Cell::default(),
            allocated_by_others: Cell::new(0),
            vm,
            presence: AtomicU32::new(0),
            critical_regions: AtomicU32::new(0),
            deferred: Cell::new(Ref::NULL),
            is_ending: Cell::new(false),
            signal_stack: SignalStack::default(),
            os_id: AtomicI32::new(0),
            is_daemon: AtomicBool::new(false),
            permit: Event::default(),
            wake_up: Event::default(),
            notified: AtomicBool::new(false),
            hash_state: Cell::new(0),
            nested_throws: Cell::new(0),
            out_of_memory: Cell::new(false),
            start_up_allowance: Cell::new(0),
            defining: Cell::default(),
        }
    }

    /// The calling thread, if it is attached.
    #[inline]
    pub fn attached() -> Option<&'static Thread> {
        CURRENT.get()
    }

    #[inline]
    pub fn vm(&self) -> &'static Vm {
        self.vm
    }

    pub fn address(&self) -> usize {
        std::ptr::from_ref(self) as usize
    }

    /// The thread's `java.lang.Thread`; none only while that is being made. When a virtual thread
    /// is mounted, this is its carrier.
    pub fn platform_object(&self) -> Option<Obj> {
        // SAFETY: the slot is a root, and changes only when the thread starts and ends.
        unsafe { Obj::from_slot(self.platform.as_ptr()) }
    }

    /// What `Thread.currentThread` returns.
    pub fn current_object(&self) -> Option<Obj> {
        // SAFETY: the slot is a root.
        unsafe { self.handle(self.current.get()) }
    }

    fn own_roots(&self) -> [&Cell<Ref>; 6] {
        [
            &self.exception,
            &self.current,
            &self.platform,
            &self.scoped_value_cache,
            &self.blocked_on,
            &self.deferred,
        ]
    }

    /// Visits every root that the thread holds. It is the caller, or stopped.
    pub fn visit_roots(&self, visit: &mut dyn FnMut(*mut Ref)) {
        self.own_roots().iter().for_each(|slot| visit(slot.as_ptr()));
        self.handles.visit(visit);
        self.locks.visit(visit);
        self.vm.engine.visit_roots(self, visit);
    }
}

impl PartialEq for Thread {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}
