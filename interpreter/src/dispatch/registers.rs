//! The state that handlers pass on, and their access to operands.

use rjvm_runtime::{Thread, Thrown};

use super::operations::handler;
use super::{Resume, Stopped, Value, slow};
use crate::code::{Opcode, Pc, form};
use crate::stack::Frame;

/// The signature of every handler. Its result is that of the call that entered the interpreter.
pub(super) type Handler = for<'t> extern "sysv64" fn(Pc, Frame, &'t Thread, u64, f64) -> u64;

/// A thread that is about to run the instruction at `pc`, in `frame`.
#[derive(Clone, Copy)]
pub struct Registers<'t> {
    pub pc: Pc,
    pub frame: Frame,
    pub thread: &'t Thread,
    /// The last result, unless it was a double.
    pub integer: u64,
    /// The last result, if it may have been a double.
    pub double: f64,
}

impl Registers<'_> {
    #[inline(always)]
    pub fn slot<T: Value>(self, slot: u16) -> T {
        T::from_slot(self.frame.get(slot.into()))
    }

    #[inline(always)]
    fn operand<T: Value>(self, cached: bool, slot: u16) -> T {
        match cached {
            true if T::IS_DOUBLE => T::from_slot(self.double.to_bits()),
            true => T::from_slot(self.integer),
            false => self.slot(slot),
        }
    }

    #[inline(always)]
    pub fn a<T: Value, const F: u8>(self) -> T {
        self.operand(F == form::A_CACHED, self.pc.a())
    }

    #[inline(always)]
    pub fn b<T: Value, const F: u8>(self) -> T {
        self.operand(F == form::B_CACHED, self.pc.b())
    }

    /// Operand `a` where `A_CACHED` combines with another form.
    #[inline(always)]
    pub fn a_beside_constant<T: Value, const F: u8>(self) -> T {
        self.operand(F & form::A_CACHED != 0, self.pc.a())
    }

    /// Runs `opcode` on the operands at `pc`.
    #[inline(always)]
    pub fn run(self, opcode: Opcode) -> u64 {
        handler(opcode)(self.pc, self.frame, self.thread, self.integer, self.double)
    }

    #[inline(always)]
    pub fn jump(self, pc: Pc) -> u64 {
        Self { pc, ..self }.run(pc.opcode())
    }

    /// Goes on after an instruction of so many words.
    #[inline(always)]
    pub fn next(self, words: usize) -> u64 {
        self.jump(self.pc.after(words))
    }

    /// Puts a result in a slot and in the accumulator of its type.
    #[inline(always)]
    pub fn with<T: Value>(self, slot: u16, value: T) -> Self {
        let bits = value.to_slot();
        self.frame.set(slot.into(), bits);
        if T::IS_DOUBLE {
            Self { double: f64::from_bits(bits), ..self }
        } else {
            Self { integer: bits, ..self }
        }
    }

    /// Puts a result that may be a double in a slot and in both accumulators.
    #[inline(always)]
    pub fn with_untyped(self, slot: u16, bits: u64) -> Self {
        Self { double: f64::from_bits(bits), ..self.with(slot, bits) }
    }

    /// Ends an instruction of so many words with its result, which goes to slot `c`.
    #[inline(always)]
    pub fn produce<T: Value>(self, words: usize, value: T) -> u64 {
        let opcode = self.pc.after(words).opcode();
        Self { pc: self.pc.after(words), ..self.with(self.pc.c(), value) }.run(opcode)
    }

    #[inline(always)]
    pub fn produce_untyped(self, words: usize, bits: u64) -> u64 {
        self.with_untyped(self.pc.c(), bits).next(words)
    }

    /// Leaves the instruction to `path`, which may collect, run Java code or throw.
    #[inline(always)]
    pub fn slow(self, path: impl FnOnce(Stopped) -> Result<Resume, Thrown>) -> u64 {
        slow::handler(self.pc, self.frame, self.thread, path)
    }

    /// Gives up the accumulators, so that they need not be saved around a call to Rust.
    #[inline(always)]
    pub fn uncached(self) -> Self {
        Self { integer: 0, double: 0.0, ..self }
    }
}
