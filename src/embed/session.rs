//! Entering the VM from the host's threads, and keeping `System.exit` from ending the host.

use std::sync::OnceLock;

use rjvm_runtime::{JResult, Method, NativeBinding, NativeStack, Thread, Value, Vm};

use super::{Error, Exception, Result};

static VM: OnceLock<&'static Vm> = OnceLock::new();
static EXIT_STATUS: OnceLock<i32> = OnceLock::new();

/// Detaches a host thread when it ends.
struct Attachment;

thread_local!(static ATTACHMENT: Attachment = const { Attachment });

impl Drop for Attachment {
    fn drop(&mut self) {
        if let Some(thread) = Thread::attached() {
            thread.enter_vm();
            thread.detach();
        }
    }
}

/// Takes over the thread that booted the VM.
pub fn begin(main: &'static Thread) -> Result<()> {
    VM.get_or_init(|| main.vm());
    ATTACHMENT.with(|_| ());
    main.leave_vm();
    enter(|thread| {
        let halt = thread.require_method(thread.boot_class("java/lang/Shutdown")?, "halt0", "(I)V")?;
        thread.set_native_binding(halt, Some(NativeBinding { function: unwind_instead_of_halting, data: 0 }));
        Ok(())
    })
}

/// The shutdown hooks have run by now. The error only unwinds: [`enter`] reports the exit even if
/// Java code catches it.
unsafe fn unwind_instead_of_halting(
    thread: &Thread,
    _: &'static Method,
    _: usize,
    arguments: *mut u64,
) -> u64 {
    // SAFETY: the method is static, and takes an int.
    let status = *EXIT_STATUS.get_or_init(|| unsafe { arguments.read() } as i32);
    thread.run_exit_hooks();
    let _thrown = thread.throw_new("java/lang/Error", Error::Exited(status).to_string());
    0
}

/// Runs `body` in the VM, in a scope of its own. A Java exception becomes an error.
#[inline(always)]
pub fn enter<T>(body: impl FnOnce(&Thread) -> JResult<T>) -> Result<T> {
    check_running()?;
    let thread = Thread::attached().map_or_else(attach, Ok)?;
    let result = thread.in_vm(|| thread.scope(|| body(thread).map_err(|_| Exception::catch(thread))));
    check_running().and(result)
}

#[inline]
fn check_running() -> Result<()> {
    EXIT_STATUS.get().map_or(Ok(()), |&status| Err(Error::Exited(status)))
}

#[cold]
fn attach() -> Result<&'static Thread> {
    // A thread that is already ending could not be detached.
    let vm = ATTACHMENT.try_with(|_| VM.get()).ok().flatten().ok_or(Error::CannotAttach)?;
    let thread = Thread::attach(vm, NativeStack::of_current_thread(), true).ok_or(Error::CannotAttach)?;
    let named = thread.scope(|| {
        thread.create_thread_object(None, std::thread::current().name())?;
        let object = thread.non_null(thread.platform_object())?;
        thread.call_virtual(
            object,
            "setContextClassLoader",
            "(Ljava/lang/ClassLoader;)V",
            &[system_loader(thread)?],
        )
    });
    if named.is_err() {
        thread.take_exception();
        thread.detach();
        return Err(Error::CannotAttach);
    }
    thread.leave_vm();
    Ok(thread)
}

pub fn system_loader(thread: &Thread) -> JResult<Value> {
    let class = thread.boot_class("java/lang/ClassLoader")?;
    thread.call_static(class, "getSystemClassLoader", "()Ljava/lang/ClassLoader;", &[])
}
