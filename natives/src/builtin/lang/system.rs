//! `Object`, `String`, `System`, `Runtime`, `Throwable`, references and the bits of numbers.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use rjvm_classfile::NullSite;
use rjvm_gc::{Cause, barrier};
use rjvm_runtime::exception::names;
use rjvm_runtime::{Frame, JResult, KnownClass, Obj, Thread, Vm, fields};

use crate::builtin::adapter::{natives, never, nothing};

natives! {
    "java/lang/Object" {
        "getClass" => |_: &Thread, this: Obj| this.class(),
        "hashCode" => Thread::identity_hash,
        "clone" => clone,
        "notify" => |thread: &Thread, this| thread.notify(this, false),
        "notifyAll" => |thread: &Thread, this| thread.notify(this, true),
        "wait" | "wait0" => wait,
    }
    "java/lang/String" {
        "intern" => Thread::intern,
    }
    "java/lang/StringUTF16" {
        "isBigEndian" => never,
    }
    "java/lang/Float" {
        "floatToRawIntBits" => |_: &Thread, value: f32| value.to_bits() as i32,
        "intBitsToFloat" => |_: &Thread, bits: i32| f32::from_bits(bits as u32),
    }
    "java/lang/Double" {
        "doubleToRawLongBits" => |_: &Thread, value: f64| value.to_bits() as i64,
        "longBitsToDouble" => |_: &Thread, bits: i64| f64::from_bits(bits as u64),
    }
    "java/lang/System" {
        "arraycopy" => Thread::copy_array,
        "identityHashCode" => |thread: &Thread, object: Option<Obj>| object.map_or(0, |it| thread.identity_hash(it)),
        "currentTimeMillis" => |_: &Thread| since_epoch().as_millis() as i64,
        "nanoTime" => |_: &Thread| crate::jvm::system::nano_time(),
        "setIn0" => |thread: &Thread, stream| set_stream(thread, "in", stream),
        "setOut0" => |thread: &Thread, stream| set_stream(thread, "out", stream),
        "setErr0" => |thread: &Thread, stream| set_stream(thread, "err", stream),
    }
    "java/lang/Runtime" {
        "availableProcessors" => |thread: &Thread| processor_count(thread.vm()),
        "freeMemory" => |thread: &Thread| {
            let heap = thread.vm().heap.spaces().total();
            heap.committed.saturating_sub(heap.used) as i64
        },
        "totalMemory" => |thread: &Thread| thread.vm().heap.committed() as i64,
        "maxMemory" => |thread: &Thread| thread.vm().heap.max() as i64,
        "gc" => |thread: &Thread| {
            if !thread.vm().options.flags.disable_explicit_gc {
                thread.collect_garbage(Cause::SystemGc);
            }
        },
    }
    "java/lang/Shutdown" {
        "beforeHalt" => nothing,
        "halt0" => halt,
    }
    "java/lang/Throwable" {
        "fillInStackTrace" => |thread: &Thread, this: Obj| {
            if this.class().is(KnownClass::OutOfMemoryError) {
                thread.vm().tell(|watcher| watcher.memory_error_made(thread));
            }
            thread.fill_in_stack_trace(this).map(|()| this)
        },
    }
    "java/lang/NullPointerException" {
        "getExtendedNPEMessage" => null_message,
    }
    "java/lang/StackTraceElement" {
        "initStackTraceElements" in "([Ljava/lang/StackTraceElement;Ljava/lang/Throwable;)V" =>
            |thread: &Thread, elements, throwable: Obj| {
                fill_elements(thread, elements, thread.non_null(throwable.get_object(thread, fields::THROWABLE_BACKTRACE))?)
            },
        "initStackTraceElements" => fill_elements,
    }
    "java/lang/ref/Reference" | "java/lang/ref/PhantomReference" {
        "refersTo0" => |_: &Thread, this: Obj, other| {
            barrier::peek_weak(this.get_raw(fields::REFERENCE_REFERENT)) == Obj::raw_or_null(other)
        },
        "clear0" => |_: &Thread, this: Obj| this.set_object(fields::REFERENCE_REFERENT, None),
        "hasReferencePendingList" => |thread: &Thread| thread.vm().heap.has_pending_references(),
        "getAndClearReferencePendingList" => Thread::take_pending_references,
        "waitForReferencePendingList" => Thread::await_pending_references,
    }
    "java/lang/ref/Finalizer" {
        "isFinalizationEnabled" => |thread: &Thread| thread.vm().options.finalization,
        "reportComplete" => nothing,
    }
}

fn clone(thread: &Thread, this: Obj) -> JResult<Obj> {
    // A copy of a reference would be unknown to a collection that has already found the original.
    if !this.class().is_array() && (!this.is_a(KnownClass::Cloneable) || this.is_a(KnownClass::Reference)) {
        return Err(thread.throw_new(names::CLONE_NOT_SUPPORTED_EXCEPTION, this.class().to_string()));
    }
    thread.clone_object(this)
}

fn wait(thread: &Thread, this: Obj, milliseconds: i64) -> JResult<()> {
    let timeout = Duration::from_millis(non_negative_timeout(thread, milliseconds)?);
    thread.wait(this, (!timeout.is_zero()).then_some(timeout))
}

pub(super) fn non_negative_timeout(thread: &Thread, timeout: i64) -> JResult<u64> {
    u64::try_from(timeout)
        .map_err(|_| thread.throw_new(names::ILLEGAL_ARGUMENT_EXCEPTION, "timeout value is negative"))
}

pub(crate) fn since_epoch() -> Duration {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default()
}

/// The fields are final, so Java cannot set them itself.
fn set_stream(thread: &Thread, name: &str, stream: Option<Obj>) -> JResult<()> {
    let system = thread.known_class(KnownClass::System)?;
    let field = system.field_named(name).ok_or_else(|| thread.throw_new(names::NO_SUCH_FIELD_ERROR, name))?;
    thread.set_field(system.mirror(), field, stream.into());
    Ok(())
}

/// The processors that the process may use, within its cgroup's quota.
pub fn processor_count(vm: &Vm) -> i32 {
    let available = || std::thread::available_parallelism().map_or(1, |count| count.get() as u32);
    vm.options.flags.active_processor_count.unwrap_or_else(available) as i32
}

fn halt(thread: &Thread, status: i32) {
    thread.halt(status)
}

fn null_message(thread: &Thread, exception: Obj) -> JResult<Option<Obj>> {
    let is_wanted = thread.vm().current_flags().show_code_details_in_exception_messages;
    let message = thread.throwing_frame(exception).filter(|_| is_wanted).and_then(|Frame { method, bci }| {
        let (pool, descriptor) = (method.class().pool, method.descriptor.bytes());
        NullSite { pool, code: method.code()?, descriptor, is_static: method.is_static() }.message(bci)
    });
    message.map(|message| thread.new_string(&message)).transpose()
}

fn fill_elements(thread: &Thread, elements: Obj, backtrace: Obj) -> JResult<()> {
    let frames = thread.backtrace_frames(backtrace);
    if frames.len() != elements.length() {
        return Err(thread.throw_plain(names::INDEX_OUT_OF_BOUNDS_EXCEPTION));
    }
    frames.into_iter().enumerate().try_for_each(|(index, frame)| {
        thread.scope(|| {
            thread.fill_in_stack_trace_element(thread.non_null(elements.element(thread, index))?, frame)
        })
    })
}
