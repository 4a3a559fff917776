//! Starting, attaching and ending threads.

use std::ffi::c_void;
use std::io::Write;
use std::sync::atomic::Ordering;

use rjvm_gc::Ref;

use super::{CURRENT, NativeStack, Thread, lock};
use crate::exception::names;
use crate::jdk::ThreadStatus;
use crate::{JResult, KnownClass, Obj, Vm, args, fields};

/// A requested stack size below this is raised to it.
const SMALLEST_STACK: usize = 64 << 10;
/// What the system keeps at the top of a new stack: thread-local storage and its own record.
const STACK_OVERHEAD: usize = 32 << 10;

/// What a new thread runs in place of its `Thread.run`.
pub type Service = Box<dyn FnOnce(&Thread) + Send>;

struct Start {
    thread: &'static Thread,
    native_size: usize,
    service: Option<Service>,
}

impl Thread {
    /// Attaches the calling thread, which is then in the VM but has no `java.lang.Thread` yet.
    pub fn attach(vm: &'static Vm, stack: NativeStack, daemon: bool) -> Option<&'static Thread> {
        let thread = vm.threads.add(vm, daemon, vm.options.thread_stack_size)?;
        thread.begin(stack);
        Some(thread)
    }

    /// Gives an attached thread its `java.lang.Thread`, by default in the main group.
    pub fn create_thread_object(&self, group: Option<Obj>, name: Option<&str>) -> JResult<()> {
        self.scope(|| {
            let object = self.instantiate(self.known_class(KnownClass::Thread)?)?;
            self.adopt(object);
            self.construct_own_thread_object(object, group.or_else(|| self.main_thread_group()), name)
        })
    }

    /// Makes `object` stand for this thread.
    pub(crate) fn adopt(&self, object: Obj) {
        object.set(fields::THREAD_ADDRESS, self.address() as i64);
        self.platform.set(object.raw());
        self.current.set(object.raw());
    }

    /// What `Thread.start0` does.
    pub fn start_thread(&self, object: Obj) -> JResult<()> {
        if Thread::of_object(object).is_some() {
            return Err(self.throw_plain(names::ILLEGAL_THREAD_STATE_EXCEPTION));
        }
        if self.vm.builds_image { self.hold_thread(object) } else { self.spawn(object, None) }
    }

    /// Registers a daemon that only deals with references, and so need not run before a collection finds one.
    pub(crate) fn add_dormant_thread(&self, object: Obj) -> Option<()> {
        let thread = self.vm.threads.add(self.vm, true, self.vm.options.thread_stack_size)?;
        thread.adopt(object);
        self.set_status_of(object, ThreadStatus::Runnable);
        lock(&self.vm.threads.dormant).push(thread);
        Some(())
    }

    /// If the system refuses a thread, the next call tries again.
    pub(crate) fn wake_dormant_threads(&self) {
        let native_size = NativeStack::size_for(self.vm.options.thread_stack_size);
        lock(&self.vm.threads.dormant).retain(|&thread| {
            thread.start_up_allowance.set(16 << 10);
            !create_os_thread(Start { thread, native_size, service: None })
        });
    }

    /// Starts a daemon thread of the system group that runs Rust code, in the VM.
    pub fn start_service(&self, name: &str, service: Service) -> JResult<()> {
        self.scope(|| self.spawn(self.new_system_thread_object(name)?, Some(service)))
    }

    fn spawn(&self, object: Obj, service: Option<Service>) -> JResult<()> {
        let stack_size = match self.requested_stack_size(object) {
            0 => self.vm.options.thread_stack_size,
            requested => requested.max(SMALLEST_STACK),
        };
        if let Some(thread) = self.vm.threads.add(self.vm, self.is_daemon_object(object), stack_size) {
            thread.adopt(object);
            self.set_status_of(object, ThreadStatus::Runnable);
            if create_os_thread(Start { thread, native_size: NativeStack::size_for(stack_size), service }) {
                return Ok(());
            }
            self.set_status_of(object, ThreadStatus::New);
            object.set(fields::THREAD_ADDRESS, 0);
            self.vm.threads.remove(thread);
        }
        let message =
            "unable to create native thread: possibly out of memory or process/resource limits reached";
        Err(self.throw_new(names::OUT_OF_MEMORY_ERROR, message))
    }

    fn begin(&'static self, stack: NativeStack) {
        CURRENT.set(Some(self));
        // SAFETY: it has no preconditions.
        self.os_id.store(unsafe { libc::gettid() }, Ordering::Relaxed);
        self.native_stack_limit.set(stack.limit());
        self.enter_vm();
    }

    /// Ends the calling thread's life in Java: reports a pending exception as uncaught, and wakes
    /// the threads that join it. It is no longer attached afterwards.
    pub fn detach(&self) {
        self.end_thread_object();
        self.do_chores();
        self.remove_signal_stack();
        CURRENT.set(None);
        self.vm.threads.remove(self);
    }

    /// The Java half of [`Thread::detach`]. The thread can then be given a new object.
    pub fn end_thread_object(&self) {
        let Some(object) = self.platform_object() else { return };
        self.is_ending.set(true);
        let _reported_below = self.throw_deferred();
        self.report_uncaught_exception();
        let exit = KnownClass::Thread.get().and_then(|class| class.method("exit", "()V"));
        if exit.is_some_and(|exit| self.call(exit, args![object]).is_err()) {
            self.take_exception();
        }
        self.exit_all_monitors();
        self.monitor_enter(object);
        self.set_status_of(object, ThreadStatus::Terminated);
        object.set(fields::THREAD_ADDRESS, 0);
        let _is_owner = self.notify(object, true).and(self.monitor_exit(object));
    }

    /// Hands the pending exception, if any, to the thread's handler for uncaught exceptions.
    pub fn report_uncaught_exception(&self) {
        let (Some(object), Some(uncaught)) = (self.platform_object(), self.take_exception()) else { return };
        let dispatch = KnownClass::Thread
            .get()
            .and_then(|class| class.method("dispatchUncaughtException", "(Ljava/lang/Throwable;)V"));
        if dispatch.is_some_and(|dispatch| self.call(dispatch, args![object, uncaught]).is_err())
            && let Some(second) = self.take_exception()
        {
            let (class, name) = (second.class(), self.name());
            let handler = format!("the UncaughtExceptionHandler in thread \"{name}\"");
            _ = writeln!(std::io::stderr(), "\nException: {class} thrown from {handler}");
        }
        self.vm().tell(|watcher| watcher.uncaught(self, uncaught));
    }

    /// The name of the platform thread.
    pub fn name(&self) -> String {
        let mut name = self.platform_object().map_or(Ref::NULL, |object| object.get_raw(fields::THREAD_NAME));
        // SAFETY: no safepoint comes before the text is copied, so the local stands in for a root.
        unsafe { Obj::from_slot(&raw mut name) }.map(Obj::to_text).unwrap_or_default()
    }

    /// Names the calling thread for tools such as `top`.
    pub fn set_os_name(&self, name: &str) {
        let mut truncated = [0u8; 16];
        truncated[..15].iter_mut().zip(name.bytes()).for_each(|(to, from)| *to = from);
        // SAFETY: the buffer ends with a zero.
        unsafe { libc::prctl(libc::PR_SET_NAME, truncated.as_ptr()) };
    }

    /// Drops every root, before the memory is reused.
    pub(super) fn clear(&self) {
        self.own_roots().iter().for_each(|slot| slot.set(Ref::NULL));
        self.handles.release_all();
        self.jni_locals.leave_native(Default::default());
        self.critical_regions.store(0, Ordering::Relaxed);
        self.is_ending.set(false);
        self.waits.take();
        self.allocated_by_others.set(self.tlab.allocated_bytes());
        self.permit.try_take();
    }
}

fn create_os_thread(start: Start) -> bool {
    let size = start.native_size + STACK_OVERHEAD;
    let start = Box::into_raw(Box::new(start));
    let mut attributes = std::mem::MaybeUninit::uninit();
    // SAFETY: the attributes are initialised before use. Either the new thread takes the box, or we do.
    unsafe {
        libc::pthread_attr_init(attributes.as_mut_ptr());
        libc::pthread_attr_setdetachstate(attributes.as_mut_ptr(), libc::PTHREAD_CREATE_DETACHED);
        libc::pthread_attr_setstacksize(attributes.as_mut_ptr(), size);
        let created = libc::pthread_create(&mut 0, attributes.as_ptr(), run_os_thread, start.cast()) == 0;
        libc::pthread_attr_destroy(attributes.as_mut_ptr());
        if !created {
            drop(Box::from_raw(start));
        }
        created
    }
}

fn was_stopped_before_start(object: Obj) -> bool {
    fields::THREAD_STILLBORN.exists() && object.get_flag(fields::THREAD_STILLBORN)
}

extern "C" fn run_os_thread(start: *mut c_void) -> *mut c_void {
    // SAFETY: `create_os_thread` handed this box over.
    let Start { thread, native_size, service } = *unsafe { Box::from_raw(start.cast::<Start>()) };
    thread.begin(NativeStack::below_here(native_size));
    thread.set_os_name(&thread.name());
    match (service, thread.platform_object()) {
        (Some(service), _) => service(thread),
        (None, Some(object)) if !was_stopped_before_start(object) => {
            let run = KnownClass::Thread.get().and_then(|class| class.method("run", "()V"));
            // An exception stays pending, for `detach` to report.
            let _ended = run.map(|run| thread.call_selected(run, object, &[]));
        }
        (None, _) => {}
    }
    thread.detach();
    std::ptr::null_mut()
}
