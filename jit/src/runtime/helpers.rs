//! The slow paths of compiled code. A reference comes and goes as an address.

use std::sync::atomic::Ordering::SeqCst;

use rjvm_gc::{Ref, barrier};
use rjvm_interpreter::compiler;
use rjvm_interpreter::intrinsics::{Arguments, Leaf};
use rjvm_runtime::exception::names;
use rjvm_runtime::execution::TRIPPED;
use rjvm_runtime::metadata::{address_of, at_address};
use rjvm_runtime::{Class, JResult, Obj, Thread};

use super::deoptimise::{caller, leave, trap};
use super::frames::finish;
use super::machine::{Call, Exit};
use super::{Fault, bridge};

fn class_at(address: u64) -> &'static Class {
    // SAFETY: compiled code passes the address of a class that its frame keeps loaded.
    unsafe { at_address(address as u32) }
}

fn class_with(index: u32) -> &'static Class {
    // SAFETY: compiled code passes the index of a live object's class.
    unsafe { Class::with_index(index) }
}

fn object_at(thread: &Thread, address: u64) -> Obj {
    // SAFETY: compiled code passes a live object, and no safepoint has come since.
    unsafe { thread.handle(Ref::from_address(address as usize)) }.expect("compiled code has checked for null")
}

fn returning(thread: &Thread, call: Call, make: impl FnOnce() -> JResult<Obj>) -> Exit {
    let address = thread.scope(|| make().map_or(0, |object| object.raw().address()));
    finish(thread, call.0, address as u64)
}

pub extern "sysv64" fn throw(thread: &Thread, call: Call) -> Exit {
    thread.exception.set(Ref::from_address(call.argument(0) as usize));
    finish(thread, call.0, 0)
}

pub extern "sysv64" fn raise(thread: &Thread, call: Call) -> Exit {
    const FAULTS: [Fault; 5] =
        [Fault::NullPointer, Fault::DivisionByZero, Fault::OutOfBounds, Fault::ClassCast, Fault::ArrayStore];
    returning(thread, call, || {
        let (first, second) = (call.argument(1), call.argument(2));
        let fault = FAULTS[call.argument(0) as u32 as usize];
        let thrown = match fault {
            Fault::NullPointer => thread.throw_plain(names::NULL_POINTER_EXCEPTION),
            Fault::DivisionByZero => compiler::zero_divisor(thread),
            Fault::OutOfBounds => {
                compiler::out_of_bounds(thread, Ref::from_address(first as usize), second as i32)
            }
            Fault::ClassCast => {
                compiler::class_cast(thread, object_at(thread, first).class(), class_at(second))
            }
            Fault::ArrayStore => compiler::array_store(thread, object_at(thread, first).class()),
        };
        // Code counts on the class, so an error that came in its place stays thrown.
        let is_expected = thread.pending_exception().is_some_and(|it| it.class().name.is(fault.exception()));
        if is_expected { thread.non_null(thread.take_exception()) } else { Err(thrown) }
    })
}

pub extern "sysv64" fn new_instance(thread: &Thread, call: Call) -> Exit {
    returning(thread, call, || thread.new_instance(class_at(call.argument(0))))
}

pub extern "sysv64" fn new_array(thread: &Thread, call: Call) -> Exit {
    returning(thread, call, || thread.new_array(class_at(call.argument(0)), call.argument(1) as i32))
}

pub extern "sysv64" fn new_arrays(thread: &Thread, call: Call) -> Exit {
    returning(thread, call, || {
        let lengths: Vec<_> = (0..call.argument(1) as u32 as usize)
            .map(|dimension| call.argument(2 + dimension) as i32)
            .collect();
        thread.new_multi_array(class_at(call.argument(0)), &lengths)
    })
}

pub extern "sysv64" fn lock(thread: &Thread, call: Call) -> Exit {
    // A virtual thread may unmount to wait, which only the interpreter can do.
    if thread.execution.continuation.get() != 0 {
        return leave(thread, caller(call), 0);
    }
    thread.scope(|| {
        let object = object_at(thread, call.argument(0));
        thread.monitor_enter(object);
        if caller(call).code.is_invalid() {
            // The interpreter is about to run the instruction again.
            let _is_owner = thread.monitor_exit(object);
        }
    });
    finish(thread, call.0, 0)
}

pub extern "sysv64" fn poll(thread: &Thread, call: Call) -> Exit {
    // A loop's header has no handlers, so the interpreter does the throwing.
    if thread.has_deferred_exception() {
        return leave(thread, caller(call), 0);
    }
    bridge::attend(thread);
    if crate::jit().is_stressed {
        crate::jit().disturb(thread, Some(caller(call).code));
    }
    Exit::RESTORE
}

/// Leaves the address of zeroed young memory in the thread.
pub extern "sysv64" fn refill(thread: &Thread, call: Call) -> Exit {
    let Some((address, is_on_credit)) =
        thread.vm().heap.allocate_young(&thread.tlab, call.argument(0) as u32 as usize)
    else {
        return trap(thread, call);
    };
    if is_on_credit {
        if bridge::HAS_DEFAULTED.swap(false, SeqCst) {
            thread.vm().heap.retire(&thread.tlab);
            return trap(thread, call);
        }
        thread.execution.owes_collection.set(true);
        thread.execution.trip.store(TRIPPED, SeqCst);
    }
    thread.execution.result.set(address as u64);
    Exit::RESTORE
}

pub extern "sysv64" fn try_lock(thread: &Thread, object: usize) -> u32 {
    // SAFETY: compiled code passes a live object.
    let is_thin = unsafe { thread.try_thin_enter(Ref::from_address(object)) };
    (is_thin || thread.scope(|| thread.try_monitor_enter(object_at(thread, object as u64)))).into()
}

pub extern "sysv64" fn unlock(thread: &Thread, object: usize) -> u32 {
    let exit = || {
        Some(object_at(thread, object as u64))
            .is_some_and(|object| thread.holds_lock(object) && thread.monitor_exit(object).is_ok())
    };
    // SAFETY: compiled code passes a live object.
    (unsafe { thread.try_thin_exit(Ref::from_address(object)) } || thread.scope(exit)).into()
}

pub extern "sysv64" fn is_subtype(index: u32, target: u32) -> u32 {
    // Saved code may name a class that does not exist yet.
    let exists = rjvm_gc::address_map::METADATA.contains(&(target as usize));
    (exists && compiler::is_subtype(index, class_at(target.into()))).into()
}

pub extern "sysv64" fn is_subtype_by_index(index: u32, target: u32) -> u32 {
    compiler::is_subtype(index, class_with(target)).into()
}

/// Zero where the call would throw.
pub extern "sysv64" fn select(index: u32, method: u32) -> u32 {
    // SAFETY: compiled code has read the address from a resolved member name.
    class_with(index).try_select(unsafe { at_address(method) }).map_or(0, address_of)
}

pub extern "sysv64" fn compare_exchange(slot: usize, expected: Ref, new: Ref) -> Ref {
    // SAFETY: as on HotSpot, the caller of `Unsafe` answers for the slot.
    unsafe { barrier::compare_exchange(slot as *mut Ref, expected, new) }
}

pub extern "sysv64" fn exchange(slot: usize, new: Ref) -> Ref {
    // SAFETY: as for `compare_exchange`.
    unsafe { barrier::swap(slot as *mut Ref, new) }
}

/// The offsets are in bytes, from the first elements.
pub extern "sysv64" fn move_elements(source: usize, from: usize, target: usize, to: usize, bytes: usize) {
    let element =
        |array: usize, offset: usize| (array + rjvm_gc::header::ARRAY_DATA_OFFSET + offset) as *mut u8;
    // SAFETY: compiled code has checked both ranges. The C library moves aligned elements whole.
    unsafe { element(target, to).copy_from(element(source, from), bytes) }
}

pub extern "sysv64" fn float_remainder(left: f32, right: f32) -> f32 {
    left % right
}

pub extern "sysv64" fn double_remainder(left: f64, right: f64) -> f64 {
    left % right
}

/// Leaves the result in the first slot, and gives zero if the intrinsic declines.
///
/// # Safety
/// `slots` has the intrinsic's arguments, and room for one at least.
#[expect(improper_ctypes_definitions, reason = "the stub only passes the pointer on")]
pub unsafe extern "sysv64" fn run_intrinsic(thread: &Thread, slots: *mut u64, leaf: Leaf) -> u32 {
    // SAFETY: the caller's promise.
    unsafe {
        let result = leaf(thread, Arguments::new(slots));
        slots.write(result.unwrap_or(0));
        result.is_some().into()
    }
}
