//! What `Unsafe` asks about classes and threads, and the closing of shared memory.

use std::ops::ControlFlow;
use std::time::Duration;

use rjvm_gc::header::ARRAY_DATA_OFFSET;
use rjvm_runtime::exception::names;
use rjvm_runtime::object::size_of_type;
use rjvm_runtime::{Class, Field, JResult, MethodTraits, Obj, Thread};

use crate::builtin::adapter::natives;
use crate::builtin::lang::system::since_epoch;
use crate::builtin::reflect::field_of;
use crate::builtin::reflect::invocation::allocate_instance;

natives! {
    "jdk/internal/misc/Unsafe" {
        "objectFieldOffset0" => |t: &Thread, _: Obj, field| Ok(i64::from(field_of_kind(t, field, false)?.offset)),
        "staticFieldOffset0" => |t: &Thread, _: Obj, field| Ok(i64::from(field_of_kind(t, field, true)?.offset)),
        "staticFieldBase0" => |thread: &Thread, _: Obj, field| field_of_kind(thread, field, true).map(Field::class),
        "objectFieldOffset1" => |thread: &Thread, _: Obj, class: &'static Class, name: Obj| {
            let field = class.field_named(name.to_mutf8());
            field.map(|field| i64::from(field.offset)).ok_or_else(|| thread.throw_plain(names::INTERNAL_ERROR))
        },
        "arrayBaseOffset0" => |t: &Thread, _: Obj, class| element_size(t, class).map(|_| ARRAY_DATA_OFFSET as i32),
        "arrayIndexScale0" => |thread: &Thread, _: Obj, class| element_size(thread, class),
        "shouldBeInitialized0" => |_: &Thread, _: Obj, class: &'static Class| !class.is_initialized(),
        "ensureClassInitialized0" => |thread: &Thread, _: Obj, class| thread.initialize(class),
        "allocateInstance" => |thread: &Thread, _: Obj, class| allocate_instance(thread, class),
        "throwException" => |thread: &Thread, _: Obj, throwable| JResult::<()>::Err(thread.throw(throwable)),
        "park" => park,
        "unpark" => |_: &Thread, _: Obj, target: Option<Obj>| {
            target.and_then(Thread::of_object).into_iter().for_each(|target| target.permit.signal())
        },
        "getLoadAverage0" => load_average,
    }
    "jdk/internal/misc/ScopedMemoryAccess" {
        "closeScope0" in "(Ljdk/internal/foreign/MemorySessionImpl;Ljdk/internal/misc/ScopedMemoryAccess$ScopedAccessError;)V" =>
            await_scoped_accesses,
        "closeScope0" => |thread: &Thread| {
            await_scoped_accesses(thread);
            true
        },
    }
}

fn field_of_kind(thread: &Thread, reflected: Obj, is_static: bool) -> JResult<&'static Field> {
    let field = Some(field_of(reflected)).filter(|field| field.is_static() == is_static);
    field.ok_or_else(|| thread.throw_plain(names::ILLEGAL_ARGUMENT_EXCEPTION))
}

fn element_size(thread: &Thread, class: &'static Class) -> JResult<i32> {
    match class.is_array() {
        true => Ok(size_of_type(class.basic_type) as i32),
        false => Err(thread.throw_new(names::NO_CLASS_DEF_FOUND_ERROR, "java/lang/InvalidClassException")),
    }
}

/// An absolute time is in milliseconds since the epoch; a relative one in nanoseconds, or zero for none.
fn park(thread: &Thread, _: Obj, is_absolute: bool, time: i64) {
    thread.park(match (is_absolute, time.max(0) as u64) {
        (true, deadline) => Some(Duration::from_millis(deadline).saturating_sub(since_epoch())),
        (false, nanoseconds) => (time != 0).then(|| Duration::from_nanos(nanoseconds)),
    });
}

fn load_average(_: &Thread, _: Obj, into: Obj, count: i32) -> i32 {
    let mut averages = [0.0; 3];
    // SAFETY: it writes no more samples than the array holds.
    let taken = unsafe { libc::getloadavg(averages.as_mut_ptr(), count.min(into.length().min(3) as i32)) };
    into.write_elements(0, &averages[..taken.max(0) as usize]);
    taken
}

/// A session is marked as closed before this, so only accesses that have begun can still touch its
/// memory. Each thread's is over once that thread has been seen outside every `@Scoped` method.
fn await_scoped_accesses(thread: &Thread) {
    let is_accessing = |other: &Thread| {
        let mut found = false;
        thread.vm().engine.walk(other, &mut |frame| {
            found = frame.method.traits.contains(MethodTraits::SCOPED);
            if found { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        });
        found
    };
    let mut suspects = thread.vm().threads.all();
    suspects.retain(|other| *other != thread);
    while !suspects.is_empty() {
        thread.stop_the_world(|world| {
            suspects.retain(|other| world.threads().contains(other) && is_accessing(other))
        });
        thread.in_native(std::thread::yield_now);
    }
}
