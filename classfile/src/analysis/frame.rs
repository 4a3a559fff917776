//! The abstract state of a method at one instruction.

use smallvec::{SmallVec, smallvec};

use super::domain::Slot;
use super::subroutine::Activation;
use super::{Fault, Kind};
use crate::Code;
use crate::bytecode::Shuffle;

/// The types of the locals and the operand stack. A long or double takes two slots, and the second
/// is unusable.
#[derive(Clone, Debug)]
pub struct Frame<T = Kind> {
    /// The locals, then room for the deepest stack.
    slots: SmallVec<[T; 32]>,
    locals: usize,
    top: usize,
    /// In a constructor, whether some path has not yet called another constructor on `this`.
    pub(crate) this_uninitialised: bool,
    /// Changes whenever the locals do, so that work on equal frames can be skipped.
    pub(crate) version: u64,
    /// The subroutines that every path to here is inside, outermost first.
    pub(super) active: Vec<Activation>,
}

impl<T: Slot> Frame<T> {
    pub(crate) fn new(code: &Code) -> Self {
        let locals = usize::from(code.max_locals);
        let slots = smallvec![T::of(Kind::Unusable); locals + usize::from(code.max_stack)];
        Self { slots, locals, top: locals, this_uninitialised: false, version: 0, active: Vec::new() }
    }

    #[inline]
    pub fn locals(&self) -> &[T] {
        &self.slots[..self.locals]
    }

    /// The operand stack, from the bottom.
    #[inline]
    pub fn stack(&self) -> &[T] {
        &self.slots[self.locals..self.top]
    }

    /// The locals followed by the stack.
    #[inline]
    pub fn slots(&self) -> &[T] {
        &self.slots[..self.top]
    }

    /// Replaces the contents by parts that fit; the locals after `locals` become unusable.
    pub(crate) fn set(&mut self, locals: &[T], stack: &[T]) {
        self.slots[..locals.len()].copy_from_slice(locals);
        self.slots[locals.len()..self.locals].fill(T::of(Kind::Unusable));
        self.set_stack(stack);
        self.version += 1;
    }

    pub(super) fn set_stack(&mut self, stack: &[T]) {
        self.top = self.locals + stack.len();
        self.slots[self.locals..self.top].copy_from_slice(stack);
    }

    #[inline]
    pub(crate) fn push(&mut self, value: T) -> Result<(), Fault> {
        let end = self.top + value.kind().slots();
        let room = self.slots.get_mut(self.top..end).ok_or(Fault::Overflow)?;
        room[room.len() - 1] = T::of(Kind::Unusable);
        room[0] = value;
        self.top = end;
        Ok(())
    }

    #[inline]
    pub(crate) fn pop_slot(&mut self) -> Result<T, Fault> {
        let slot = *self.stack().last().ok_or(Fault::Underflow)?;
        self.top -= 1;
        Ok(slot)
    }

    #[inline]
    pub(crate) fn pop(&mut self, kind: Kind) -> Result<T, Fault> {
        if kind.is_wide() && self.pop_slot()?.kind() != Kind::Unusable {
            return Err(Fault::Operand(kind));
        }
        let value = self.pop_slot()?;
        if value.kind() == kind { Ok(value) } else { Err(Fault::Operand(kind)) }
    }

    #[inline]
    pub(crate) fn load(&self, kind: Kind, index: u16) -> Result<T, Fault> {
        let start = usize::from(index);
        let value = self.locals().get(start..start + kind.slots()).ok_or(Fault::LoadIndex)?[0];
        let found = value.kind();
        if found == kind { Ok(value) } else { Err(Fault::Local { index, expected: kind, found }) }
    }

    #[inline]
    pub(crate) fn store(&mut self, index: usize, value: T) -> Result<(), Fault> {
        if index + value.kind().slots() > self.locals {
            return Err(Fault::StoreIndex);
        }
        if index > 0 && self.slots[index - 1].kind().is_wide() {
            self.set_local(index - 1, T::of(Kind::Unusable));
        }
        self.set_local(index, value);
        if value.kind().is_wide() {
            self.set_local(index + 1, T::of(Kind::Unusable));
        }
        Ok(())
    }

    #[inline]
    pub(super) fn set_local(&mut self, index: usize, value: T) {
        let old = std::mem::replace(&mut self.slots[index], value);
        self.version += u64::from(old != value || !self.active.is_empty());
        for activation in &mut self.active {
            activation.written.insert(index);
        }
    }

    /// Puts `value` in every slot that `selects` accepts.
    pub(crate) fn replace(&mut self, selects: impl Fn(T) -> bool, value: T) {
        for index in 0..self.top {
            match selects(self.slots[index]) {
                true if index < self.locals => self.set_local(index, value),
                true => self.slots[index] = value,
                false => {}
            }
        }
    }

    pub(crate) fn shuffle(&mut self, shuffle: Shuffle) -> Result<(), Fault> {
        match shuffle {
            Shuffle::Pop(count) => self.top = self.whole_values(self.top, count)?,
            Shuffle::Dup { count, under } => {
                let copied = self.whole_values(self.top, count)?;
                let insertion = self.whole_values(copied, under)?;
                let (top, end) = (self.top, self.top + usize::from(count));
                if end > self.slots.len() {
                    return Err(Fault::Overflow);
                }
                self.slots.copy_within(insertion..top, insertion + usize::from(count));
                self.slots.copy_within(top..end, insertion);
                self.top = end;
            }
            Shuffle::Swap => {
                let lower = self.whole_values(self.whole_values(self.top, 1)?, 1)?;
                self.slots.swap(lower, lower + 1);
            }
        }
        Ok(())
    }

    /// Checks that the `count` stack slots below `end` are whole values, and gives their start.
    #[inline]
    fn whole_values(&self, end: usize, count: u8) -> Result<usize, Fault> {
        let mut rest = &self.slots[self.locals..end];
        let mut count = usize::from(count);
        while count > 0 {
            let width = match rest {
                [] => return Err(Fault::Underflow),
                [.., last] if last.kind() != Kind::Unusable => 1,
                [.., first, _] if count == 2 && first.kind().is_wide() => 2,
                _ => return Err(Fault::SplitValue),
            };
            rest = &rest[..rest.len() - width];
            count -= width;
        }
        Ok(self.locals + rest.len())
    }
}
