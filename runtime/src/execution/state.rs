//! What the execution engine keeps in each thread and method. All-zero is the initial state of both.

use std::cell::Cell;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU16, AtomicU32, AtomicUsize};

/// Above every stack, and negative.
pub const TRIPPED: usize = usize::MAX;

/// The engine's part of a thread.
#[derive(Debug, Default)]
#[repr(C)]
pub struct ThreadState {
    /// The newest frame of the Java stack. Like `pc`, it is current only outside the dispatch loop.
    pub frame: Cell<usize>,
    /// Where the newest frame has stopped.
    pub pc: Cell<usize>,
    /// A call overflows if its frame would start above this address.
    pub limit: Cell<usize>,
    /// What a slow path hands back to the accumulators.
    pub result: Cell<u64>,
    /// The start of the Java stack's mapping, or zero while the thread has none.
    pub stack_start: Cell<usize>,
    pub stack_end: Cell<usize>,
    /// The frame of the `@ReservedStackAccess` method that is using the stack's reserve, or zero.
    pub reserve_owner: Cell<usize>,
    /// The frame through which the innermost mounted continuation was entered, or zero.
    pub continuation: Cell<usize>,
    /// Compiled code calls the runtime when the native stack has grown below this address. Setting it to
    /// [`TRIPPED`] has it do so at its next call or back edge.
    pub trip: AtomicUsize,
    /// The address of the newest record of an entry to compiled code, or zero.
    pub activation: Cell<usize>,
    /// The native frame through which the newest compiled frame has called the runtime, as the compiler
    /// encodes it.
    pub exit_frame: Cell<usize>,
    /// Compiled code has allocated on credit, and owes a collection.
    pub owes_collection: Cell<bool>,
}

/// The engine's part of a method. It lies at the method's own address, and holds only addresses within
/// the metadata arenas, so it survives in a boot image.
#[derive(Debug, Default)]
#[repr(C, align(8))]
pub struct MethodState {
    /// The opcode of a one-word instruction that starts here. Zero prepares the method for its first call.
    pub stub: AtomicU16,
    /// The operand of the stub.
    pub stub_operand: AtomicU16,
    /// The distance from the method to the instruction where calls start, modulo 2^32. Zero is the stub.
    pub entry: AtomicU32,
    /// The address of the invocation counter, or zero when calls are not counted.
    pub counter: AtomicU32,
    /// The address of the translated code's header, or zero.
    pub translation: AtomicU32,
    /// Where compiled code calls the method, as an offset in the code cache. Zero leads to the interpreter.
    pub code: AtomicU32,
    /// The compiler's summary of the descriptor, or zero.
    pub shape: AtomicU32,
}

impl MethodState {
    /// Makes the next call the first. No frame of the method may exist.
    pub(crate) fn reset(&self) {
        self.reset_entry();
        self.translation.store(0, Relaxed);
    }

    /// The same, but the translated code is kept.
    pub(crate) fn reset_entry(&self) {
        [&self.stub, &self.stub_operand].iter().for_each(|half| half.store(0, Relaxed));
        [&self.entry, &self.counter].iter().for_each(|word| word.store(0, Relaxed));
    }
}
