//! `jsr` and `ret`.
//!
//! A subroutine is analysed once, on the merged frames of its callers. Each frame records the locals
//! written since the subroutine was entered; on return, the others get their caller's types back.

use super::domain::Slot;
use super::{Fault, Frame, Kind, SlotSet};

/// A subroutine that has been entered and has not returned.
#[derive(Clone, Debug)]
pub(super) struct Activation {
    pub entry: u16,
    /// The locals that some path has written since the entry.
    pub written: SlotSet,
}

/// Keeps the activations that `incoming` has too, and says whether `recorded` changed.
pub(super) fn merge(recorded: &mut Vec<Activation>, incoming: &[Activation]) -> bool {
    let mut changed = false;
    recorded.retain_mut(|activation| {
        let other = incoming.iter().find(|other| other.entry == activation.entry);
        changed |= other.is_none_or(|other| activation.written.union_with(&other.written));
        other.is_some()
    });
    changed
}

impl<T: Slot> Frame<T> {
    pub(super) fn enter_subroutine(&mut self, entry: u16) -> Result<(), Fault> {
        if self.activation(entry).is_some() {
            return Err(Fault::RecursiveSubroutine);
        }
        self.active.push(Activation { entry, written: SlotSet::default() });
        Ok(())
    }

    pub(super) fn activation(&self, entry: u16) -> Option<&Activation> {
        self.active.iter().find(|activation| activation.entry == entry)
    }

    /// Turns the frame before a `jsr` into the frame that it has become at `inside`, a point of the
    /// subroutine up to which the locals in `written` have changed.
    pub(super) fn advance_to(&mut self, inside: &Self, written: &SlotSet) {
        for index in written.iter() {
            if index > 0 && !written.contains(index - 1) && self.locals()[index - 1].kind().is_wide() {
                self.set_local(index - 1, T::of(Kind::Unusable));
            }
            self.set_local(index, inside.locals()[index]);
        }
        self.set_stack(inside.stack());
        self.this_uninitialised &= inside.this_uninitialised;
    }
}
