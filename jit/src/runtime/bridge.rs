//! Calls from the interpreter to compiled code, and back.

use std::mem::MaybeUninit;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use rjvm_classfile::BasicType;
use rjvm_gc::Ref;
use rjvm_gc::address_map::REFERENCE_SHIFT;
use rjvm_interpreter::Frame;
use rjvm_interpreter::compiler::{self, Activation, Outcome};
use rjvm_interpreter::intrinsics::Arguments;
use rjvm_runtime::execution::TRIPPED;
use rjvm_runtime::metadata::at_address;
use rjvm_runtime::{Class, KnownClass, Method, Thread};
use smallvec::SmallVec;

use super::frames::finish;
use super::machine::{self, Call, Exit, REGISTER_ARGUMENTS};
use crate::code::{self, BODY, Code};

/// The native stack that compiled code leaves, for a frame and for Rust code that calls Java. Deeper calls
/// are interpreted, so that only the interpreter throws `StackOverflowError`.
const NATIVE_MARGIN: usize = 96 << 10;
/// The Java stack that must be free for the frames of a deoptimisation.
pub const JAVA_MARGIN: usize = 32 << 10;

/// In a method's shape, each argument has two bits, the first lowest.
const NARROW: u32 = 1;
const WIDE: u32 = 2;
const REFERENCE: u32 = 3;
const MOST_IN_SHAPE: u16 = 16;

fn kinds(method: &Method) -> impl Iterator<Item = u32> {
    let kind = |parameter| match parameter {
        BasicType::Reference => REFERENCE,
        BasicType::Long | BasicType::Double => WIDE,
        _ => NARROW,
    };
    method.arguments().map(move |(parameter, _)| kind(parameter))
}

#[cold]
fn learn_shape(method: &Method) -> u32 {
    let shape = kinds(method).zip((0..).step_by(2)).map(|(kind, shift)| kind << shift).sum();
    method.execution.shape.store(shape, Relaxed);
    shape
}

/// Gives each argument's position, its slot, and by how much a compiled value of it is shifted. A short list may be
/// filled up to the number of registers, since a loop over it would be mispredicted.
#[inline(always)]
fn for_each_argument(method: &Method, mut visit: impl FnMut(usize, usize, u32)) {
    const LOW_BITS: u32 = 0x5555_5555;
    let mut shape = method.execution.shape.load(Relaxed);
    if shape == 0 && (1..=MOST_IN_SHAPE).contains(&method.argument_slots) {
        shape = learn_shape(method);
    }
    if usize::from(method.argument_slots) <= REGISTER_ARGUMENTS && shape >> 1 & !shape & LOW_BITS == 0 {
        const { assert!(REFERENCE_SHIFT < 4) };
        let shifts = (shape >> 1 & LOW_BITS) * REFERENCE_SHIFT;
        for position in 0..REGISTER_ARGUMENTS {
            visit(position, position, shifts >> (2 * position) & 3);
        }
        return;
    }
    let (mut position, mut slot) = (0, 0);
    let mut next = |kind: u32| {
        visit(position, slot, if kind == REFERENCE { REFERENCE_SHIFT } else { 0 });
        (position, slot) = (position + 1, slot + 1 + usize::from(kind == WIDE));
    };
    if method.argument_slots > MOST_IN_SHAPE {
        return kinds(method).for_each(next);
    }
    while shape != 0 {
        next(shape & 3);
        shape >>= 2;
    }
}

/// By how much the result of a compiled method is shifted against the interpreter's.
#[inline(always)]
pub fn result_shift(method: &Method) -> u32 {
    if method.return_type == BasicType::Reference { REFERENCE_SHIFT } else { 0 }
}

#[inline(always)]
fn native_limit(thread: &Thread) -> usize {
    thread.native_stack_limit.get() + NATIVE_MARGIN
}

#[inline(always)]
fn run(thread: &Thread, frame: Frame, method: &Method, entry: usize, arguments: &[u64]) -> Outcome {
    // The code's own check must pass where this one does, or the call would come back here.
    const SLACK: usize = 8 << 10;
    let here = 0u8;
    if (&raw const here as usize) < native_limit(thread) + SLACK
        || frame.address() + JAVA_MARGIN > thread.execution.limit.get()
    {
        return Outcome::Declined;
    }
    // SAFETY: the code was compiled for these arguments, and no safepoint has come since it was looked up.
    let enter =
        || unsafe { machine::enter(thread, entry, arguments.as_ptr(), arguments.len() - REGISTER_ARGUMENTS) };
    Activation::run(thread, frame, || enter() >> result_shift(method))
}

pub fn enter_method(thread: &Thread, frame: Frame) -> Outcome {
    let method = frame.method().expect("a method is being called");
    let Some(entry) = code::entry_of(method) else { return Outcome::Declined };
    if usize::from(method.argument_slots) <= REGISTER_ARGUMENTS {
        let mut arguments = [0; REGISTER_ARGUMENTS];
        for_each_argument(method, |position, slot, shift| arguments[position] = frame.get(slot) << shift);
        return run(thread, frame, method, entry, &arguments);
    }
    enter_with_many(thread, frame, method, entry)
}

#[inline(never)]
fn enter_with_many(thread: &Thread, frame: Frame, method: &Method, entry: usize) -> Outcome {
    // It is never on the heap, since a continuation may forget this frame.
    let mut arguments = SmallVec::<[u64; 256]>::new();
    for_each_argument(method, |_, slot, shift| arguments.push(frame.get(slot) << shift));
    arguments.resize(arguments.len().max(REGISTER_ARGUMENTS), 0);
    run(thread, frame, method, entry, &arguments)
}

/// Has code for a loop take over a frame that is at its header.
pub fn enter_loop(thread: &Thread, frame: Frame, code: &Code) -> Outcome {
    run(thread, frame, code.unit.method.0, code.address(BODY), &[frame.address() as u64; REGISTER_ARGUMENTS])
}

/// The last collection that was owed found the heap full, so the next request for credit is refused.
pub static HAS_DEFAULTED: AtomicBool = AtomicBool::new(false);

/// Does what the thread was stopped for, and lets compiled code run on.
#[cold]
pub fn attend(thread: &Thread) {
    thread.execution.trip.store(native_limit(thread), SeqCst);
    thread.poll();
    if thread.execution.owes_collection.take() {
        // Allocating in the ordinary way collects, unless another thread has done so.
        thread.vm().heap.retire(&thread.tlab);
        let collected = thread.scope(|| {
            thread.known_class(KnownClass::Object).and_then(|class| thread.new_instance(class)).map(drop)
        });
        // The error must come from an allocation of the program's.
        HAS_DEFAULTED.store(collected.is_err(), Relaxed);
        thread.take_exception();
    }
}

#[inline(always)]
fn call_method(thread: &Thread, call: Call, method: &'static Method) -> Exit {
    if thread.has_deferred_exception() {
        let _thrown = thread.scope(|| thread.throw_deferred());
        return finish(thread, call.0, 0);
    }
    let result = compiler::call_interpreted(thread, method, |frame| {
        for_each_argument(method, |position, slot, shift| frame.set(slot, call.argument(position) >> shift));
        if thread.execution.trip.load(Relaxed) == TRIPPED {
            attend(thread);
        }
        if crate::jit().is_stressed {
            crate::jit().disturb(thread, super::frames::NativeFrame::calling(call.0).map(|frame| frame.code));
        }
    });
    finish(thread, call.0, result << result_shift(method))
}

pub extern "sysv64" fn interpret(thread: &Thread, call: Call) -> Exit {
    // SAFETY: a stub has loaded the method.
    let method = unsafe { at_address(call.accumulator() as u32) };
    match try_intrinsic(thread, call, method) {
        Some(result) => Exit { value: result << result_shift(method), frame: call.0 },
        None => call_method(thread, call, method),
    }
}

/// A method that has an intrinsic is never compiled, so calls that select one end here. A loop may count on the
/// call as its poll.
#[inline(always)]
fn try_intrinsic(thread: &Thread, call: Call, method: &Method) -> Option<u64> {
    let leaf = compiler::leaf_of(method).filter(|_| method.argument_slots <= MOST_IN_SHAPE)?;
    (thread.execution.trip.load(Relaxed) != TRIPPED).then_some(())?;
    let mut slots = [MaybeUninit::uninit(); MOST_IN_SHAPE as usize];
    for_each_argument(method, |position, slot, shift| {
        slots[slot] = MaybeUninit::new(call.argument(position) >> shift)
    });
    // SAFETY: the slots that the method's descriptor calls for have been written.
    leaf(thread, unsafe { Arguments::new(slots.as_ptr().cast()) })
}

pub extern "sysv64" fn select_and_call(thread: &Thread, call: Call) -> Exit {
    let operands = thread.execution.result.get();
    // SAFETY: the stub has loaded the method and stored the interface, and the receiver is not null.
    let (method, named, class): (&Method, &Class, _) = unsafe {
        let receiver = Ref::from_address(call.argument(0) as usize);
        (
            at_address(call.accumulator() as u32),
            at_address(operands as u32),
            Class::with_index(receiver.class_index()),
        )
    };
    let select = || {
        if class.is_subtype_of(named) {
            thread.select(class, method)
        } else {
            Err(thread.throw_not_implemented(class, named))
        }
    };
    let Ok(selected) = thread.scope(select) else { return finish(thread, call.0, 0) };
    code::remember_selection((operands >> 32) as u32, class, selected);
    call_method(thread, call, selected)
}
