//! The threaded three-address form.
//!
//! An instruction is one or more 8-byte words. The first holds the opcode and three 16-bit operands,
//! which are usually frame slots: `a` and `b` are read and `c` is written. A second word holds the 32-bit
//! operands `x` and `y`.
//!
//! An opcode is an operation and one of four forms. An instruction that produces a value leaves it both
//! in its slot and in an accumulator, and the form tells the next one to take an operand from there. The
//! operand's slot is named all the same, so the accumulators can be refilled after a collection.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU16, AtomicU32};

use crate::dispatch::Operation;

/// Bytes in a word of code, and in a frame slot.
pub const WORD: usize = 8;

/// The variants of an operation. Which of them it has is listed with the operation.
pub mod form {
    pub const COUNT: usize = 4;

    /// Every operand is in its slot.
    pub const SLOTS: u8 = 0;
    /// Operand `a` is in an accumulator.
    pub const A_CACHED: u8 = 1;
    /// Operand `b` is in an accumulator.
    pub const B_CACHED: u8 = 2;
    /// An array load whose index is the constant `b`.
    pub const CONSTANT_INDEX: u8 = 3;

    /// Combines with `A_CACHED`: the constant fills the second word instead of `b`.
    pub const WIDE: u8 = 2;
    /// Combines with `A_CACHED`: a branch compares with the constant in `b` and `c`.
    pub const IMMEDIATE: u8 = 2;
    /// The field or lock is a class's, not an object's.
    pub const STATIC: u8 = 2;

    pub const RETURN_CONSTANT: u8 = 2;
    pub const RETURN_VOID: u8 = 3;

    /// A back edge that first adds `b` to local `a`.
    pub const INCREMENT: u8 = 1;

    /// Calls are specialised by the number of argument slots that they copy.
    pub const UP_TO_ONE: u8 = 0;
    pub const TWO: u8 = 1;
    pub const UP_TO_FOUR: u8 = 2;
    pub const MANY: u8 = 3;

    pub const fn of_call(argument_slots: usize) -> u8 {
        match argument_slots {
            0 | 1 => UP_TO_ONE,
            2 => TWO,
            3 | 4 => UP_TO_FOUR,
            _ => MANY,
        }
    }
}

/// An index into the table of handlers. Code holds no addresses of the executable, so it can be saved.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct Opcode(pub u16);

impl Opcode {
    pub const fn new(operation: Operation, form: u8) -> Self {
        Self(operation as u16 * form::COUNT as u16 + form as u16)
    }

    /// The first word of an instruction.
    pub const fn with(self, a: u16, b: u16, c: u16) -> u64 {
        self.0 as u64 | (a as u64) << 16 | (b as u64) << 32 | (c as u64) << 48
    }
}

/// The length of a call. Its `a` is the slot of the first argument, `b` the slot where the callee's frame
/// starts, and `c` the number of argument slots. The slots of the other arguments follow the second word,
/// and the last 16 bits name the slot for the result, where a return finds it.
pub const fn call_words(argument_slots: usize) -> usize {
    if argument_slots <= 4 { 3 } else { 2 + argument_slots.div_ceil(4) }
}

/// The address of an instruction.
///
/// Code is rewritten while other threads run it, in one way only: an unresolved instruction gets operands
/// that it did not use, and then its final opcode. Threads that race write values that are equally good.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct Pc(usize);

impl Pc {
    /// # Safety
    /// `address` is that of an instruction that stays alive while the result is used. Callers of the
    /// accessors read only operands that the instruction has, and move only to other instructions.
    #[inline(always)]
    pub const unsafe fn at(address: usize) -> Self {
        Self(address)
    }

    #[inline(always)]
    pub const fn address(self) -> usize {
        self.0
    }

    #[inline(always)]
    pub const fn after(self, words: usize) -> Self {
        Self(self.0 + words * WORD)
    }

    /// The instruction at a signed distance in bytes.
    #[inline(always)]
    pub const fn displaced(self, distance: u32) -> Self {
        Self(self.0.wrapping_add_signed(distance as i32 as isize))
    }

    #[inline(always)]
    fn read<T: Copy>(self, offset: isize) -> T {
        // SAFETY: the promise made to `at`. Operands change only before the opcode that uses them is stored.
        unsafe { (self.0.wrapping_add_signed(offset) as *const T).read() }
    }

    #[inline(always)]
    fn shared<T: Sync>(&self, offset: usize) -> &T {
        // SAFETY: the promise made to `at`; `T` is an atomic of the operand's size.
        unsafe { &*((self.0 + offset) as *const T) }
    }

    #[inline(always)]
    pub fn opcode(self) -> Opcode {
        Opcode(self.shared::<AtomicU16>(0).load(Acquire))
    }

    #[inline(always)]
    pub fn a(self) -> u16 {
        self.read(2)
    }

    #[inline(always)]
    pub fn b(self) -> u16 {
        self.read(4)
    }

    #[inline(always)]
    pub fn c(self) -> u16 {
        self.read(6)
    }

    /// `b` and `c` as one constant.
    #[inline(always)]
    pub fn bc(self) -> i32 {
        self.read(4)
    }

    #[inline(always)]
    pub fn x(self) -> u32 {
        self.read(8)
    }

    #[inline(always)]
    pub fn y(self) -> u32 {
        self.read(12)
    }

    /// `x` and `y` as one constant.
    #[inline(always)]
    pub fn xy(self) -> u64 {
        self.read(8)
    }

    /// An entry of the table that follows a switch's second word.
    #[inline(always)]
    pub fn table(self, index: usize) -> u32 {
        self.read(16 + 4 * index as isize)
    }

    /// The slot that holds one of a call's argument slots.
    #[inline(always)]
    pub fn argument(self, index: usize) -> u16 {
        if index == 0 { self.a() } else { self.read(14 + 2 * index as isize) }
    }

    /// The slot for the result of the call that ends here.
    #[inline(always)]
    pub fn result_slot(self) -> u16 {
        self.read(-2)
    }

    pub fn set_b(self, value: u16) {
        self.shared::<AtomicU16>(4).store(value, Relaxed);
    }

    pub fn set_c(self, value: u16) {
        self.shared::<AtomicU16>(6).store(value, Relaxed);
    }

    pub fn set_x(self, value: u32) {
        self.shared::<AtomicU32>(8).store(value, Relaxed);
    }

    pub fn set_y(self, value: u32) {
        self.shared::<AtomicU32>(12).store(value, Relaxed);
    }

    /// Publishes the operands that were set.
    pub fn set_opcode(self, opcode: Opcode) {
        self.shared::<AtomicU16>(0).store(opcode.0, Release);
    }
}
