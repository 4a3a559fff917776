//! The operand stack at translation time.
//!
//! An entry names its own slot, a local, a lower entry's own slot, or a constant. Before a local is
//! written, the entries that name it are copied to their own slots.

use rjvm_classfile::Kind;
use rjvm_classfile::bytecode::{Instruction, Shuffle};

use super::{Translator, halves};
use crate::code::form;
use crate::dispatch::Operation;
use crate::stack::HEADER_SLOTS;

/// Where the value of one slot of the operand stack is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand {
    Slot(u16),
    /// The bits of a value of any kind; 32-bit ones are sign-extended.
    Constant(i64),
    /// The second half of a long or double.
    Padding,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Accumulator {
    Integer,
    Double,
    Both,
}

/// The slot that the last instruction wrote, and where it left a copy.
#[derive(Clone, Copy, Debug)]
pub struct Cached {
    pub slot: u16,
    pub accumulator: Accumulator,
}

/// An operand taken off the stack, with the slot that was its own.
#[derive(Clone, Copy)]
pub struct Popped {
    pub operand: Operand,
    own_slot: u16,
}

impl Translator<'_> {
    /// Wraps in a frame that is too large, which is refused afterwards.
    pub(super) fn own_slot(&self, position: usize) -> u16 {
        (self.out.layout.stack_base() + position) as u16
    }

    pub(super) fn push(&mut self, kind: Kind, operand: Operand) {
        self.stack.push(operand);
        if kind.is_wide() {
            self.stack.push(Operand::Padding);
        }
        self.note_depth();
    }

    fn note_depth(&mut self) {
        let slots = self.out.layout.stack_base() + self.stack.len() + HEADER_SLOTS;
        self.out.frame_slots = self.out.frame_slots.max(slots);
    }

    pub(super) fn push_constant(&mut self, kind: Kind, bits: i64) {
        self.push(kind, Operand::Constant(bits));
    }

    pub(super) fn push_float(&mut self, value: f32) {
        self.push_constant(Kind::Float, (value.to_bits() as i32).into());
    }

    pub(super) fn pop(&mut self, kind: Kind) -> Popped {
        let position = self.stack.len() - kind.slots();
        let operand = self.stack[position];
        self.stack.truncate(position);
        Popped { operand, own_slot: self.own_slot(position) }
    }

    /// A slot that holds the operand. A constant is first put in its own.
    pub(super) fn in_slot(&mut self, popped: Popped) -> u16 {
        match popped.operand {
            Operand::Slot(slot) => slot,
            operand => {
                self.copy(operand, popped.own_slot);
                popped.own_slot
            }
        }
    }

    pub(super) fn pop_slot(&mut self, kind: Kind) -> u16 {
        let popped = self.pop(kind);
        self.in_slot(popped)
    }

    pub(super) fn is_cached(&self, slot: u16, kind: Kind) -> bool {
        self.cached.is_some_and(|cached| {
            cached.slot == slot && [Accumulator::Both, Accumulator::of(kind)].contains(&cached.accumulator)
        })
    }

    /// The form for an instruction whose operand `a` may be cached.
    pub(super) fn form_for(&self, a: u16, kind: Kind) -> u8 {
        if self.is_cached(a, kind) { form::A_CACHED } else { form::SLOTS }
    }

    /// The form for an instruction whose operand `a` or `b` may be cached.
    pub(super) fn form_for_pair(&self, (a, a_kind): (u16, Kind), (b, b_kind): (u16, Kind)) -> u8 {
        if self.is_cached(b, b_kind) { form::B_CACHED } else { self.form_for(a, a_kind) }
    }

    /// Pushes a result, and gives the slot to put it in: the local that it is about to be stored in, if
    /// nothing else on the stack still names that local.
    pub(super) fn push_result(&mut self, kind: Kind) -> u16 {
        let store = match self.peek() {
            Some((Instruction::Shuffle(Shuffle::Dup { count, under: 0 }), after))
                if usize::from(count) == kind.slots() =>
            {
                self.peek_at(after)
            }
            other => other,
        };
        let local = match store {
            Some((Instruction::Store(_, local), _)) => Some(self.out.layout.local(local)),
            _ => None,
        };
        let local = local.filter(|&local| !self.stack.iter().any(|&entry| overlaps(entry, local, kind)));
        let slot = local.unwrap_or_else(|| self.own_slot(self.stack.len()));
        self.push(kind, Operand::Slot(slot));
        slot
    }

    /// Emits the first word of an instruction that produces a value of this kind.
    pub(super) fn produce(&mut self, operation: Operation, form: u8, [a, b]: [u16; 2], kind: Kind) {
        let slot = self.push_result(kind);
        self.emit(operation, form, [a, b, slot]);
        self.cached = Some(Cached { slot, accumulator: Accumulator::of(kind) });
    }

    pub(super) fn copy(&mut self, from: Operand, to: u16) {
        match from {
            Operand::Padding => return,
            Operand::Slot(slot) if slot == to => return,
            Operand::Slot(slot) => self.emit(Operation::Move, self.form_for(slot, Kind::Long), [slot, 0, to]),
            Operand::Constant(bits) => match i32::try_from(bits).map(halves) {
                Ok([low, high]) => self.emit(Operation::Constant, form::SLOTS, [low, high, to]),
                Err(_) => {
                    self.emit(Operation::Constant, form::WIDE, [0, 0, to]);
                    self.emit_word(bits as u64);
                }
            },
        }
        self.cached = Some(Cached { slot: to, accumulator: Accumulator::Both });
    }

    /// Puts an entry in its own slot.
    pub(super) fn settle(&mut self, position: usize) {
        let (entry, own_slot) = (self.stack[position], self.own_slot(position));
        if entry != Operand::Padding {
            self.copy(entry, own_slot);
            self.stack[position] = Operand::Slot(own_slot);
        }
    }

    pub(super) fn settle_all(&mut self) {
        (0..self.stack.len()).for_each(|position| self.settle(position));
    }

    /// Starts a block whose operands are in their own slots.
    pub(super) fn reset_stack(&mut self, depth: usize) {
        self.stack.clear();
        for position in 0..depth {
            self.stack.push(Operand::Slot(self.own_slot(position)));
        }
        self.note_depth();
        self.cached = None;
    }

    pub(super) fn release_local(&mut self, local: u16, kind: Kind) {
        for position in 0..self.stack.len() {
            if overlaps(self.stack[position], local, kind) {
                self.settle(position);
            }
        }
    }

    pub(super) fn store(&mut self, kind: Kind, local: u16) {
        let value = self.pop(kind).operand;
        if value != Operand::Slot(local) {
            self.release_local(local, kind);
            self.copy(value, local);
        }
    }

    pub(super) fn shuffle(&mut self, shuffle: Shuffle) {
        match shuffle {
            Shuffle::Pop(count) => self.stack.truncate(self.stack.len() - usize::from(count)),
            Shuffle::Dup { count, under } => self.duplicate(count.into(), under.into()),
            Shuffle::Swap => {
                self.duplicate(1, 1);
                self.stack.pop();
            }
        }
    }

    fn duplicate(&mut self, count: usize, under: usize) {
        let top = self.stack.len();
        self.stack.extend_from_within(top - count..);
        self.note_depth();
        if under == 0 {
            return;
        }
        // Everything affected moves up, from the top down; then the copy fills the gap.
        let bottom = top - count - under;
        let moves = (bottom..top).rev().map(|from| (from, from + count));
        for (from, to) in moves.chain((0..count).map(|index| (top + index, bottom + index))) {
            self.stack[to] = self.stack[from];
            if matches!(self.stack[to], Operand::Slot(slot) if slot >= self.own_slot(bottom)) {
                self.settle(to);
            }
        }
    }
}

/// Whether storing a value of this kind in `local` ends the value that `entry` names.
fn overlaps(entry: Operand, local: u16, kind: Kind) -> bool {
    matches!(entry, Operand::Slot(slot) if usize::from(slot.wrapping_sub(local)) < kind.slots())
}
