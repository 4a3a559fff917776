//! The work that tracing passes around.

use std::ops::Range;

use crate::object::Slot;

/// An address, alone or as the first of a run of slots, in 8 bytes.
#[derive(Clone, Copy, Default)]
pub(super) struct Task(u64);

/// The most slots that are scanned at once, so that a huge array is shared out and can be interrupted.
const PIECE: usize = 256 * Slot::SIZE;

/// How far from the current object a trace fetches memory that it is likely to need soon.
pub(super) const NEIGHBOURHOOD: usize = 512;

impl Task {
    /// Heap addresses have 35 bits and slots are aligned to 4, which leaves 31 bits for any array's length.
    const COUNT_SHIFT: u32 = 33;

    #[inline(always)]
    pub fn single(address: usize) -> Task {
        Task((address / Slot::SIZE) as u64)
    }

    /// `slots` must not be empty.
    #[inline(always)]
    pub fn run(slots: Range<usize>) -> Task {
        Task(Self::single(slots.start).0 | ((slots.len() / Slot::SIZE) as u64) << Self::COUNT_SHIFT)
    }

    #[inline(always)]
    pub fn address(self) -> usize {
        (self.0 & ((1 << Self::COUNT_SHIFT) - 1)) as usize * Slot::SIZE
    }

    #[inline(always)]
    pub fn is_run(self) -> bool {
        self.0 >> Self::COUNT_SHIFT != 0
    }

    #[inline(always)]
    pub fn slots(self) -> Range<usize> {
        self.address()..self.address() + (self.0 >> Self::COUNT_SHIFT) as usize * Slot::SIZE
    }
}

/// Returns the first piece of `slots`, last slot first, and pushes the rest. Halving leaves something
/// for another worker to take.
#[inline(always)]
pub(super) fn first_piece(
    mut slots: Range<usize>,
    stack: &mut Vec<Task>,
) -> impl Iterator<Item = Slot> + use<> {
    while slots.len() > PIECE {
        let middle = slots.start + (slots.len() / 2).next_multiple_of(PIECE);
        stack.push(Task::run(middle..slots.end));
        slots.end = middle;
    }
    Slot::all_in(slots).rev()
}

/// Removes every other task. Those deep in a stack stand for more work, so both halves get some.
pub(super) fn split<T: Copy>(stack: &mut Vec<T>) -> Vec<T> {
    let taken = stack.iter().copied().step_by(2).collect();
    let mut keep = true;
    stack.retain(|_| {
        keep = !keep;
        keep
    });
    taken
}
