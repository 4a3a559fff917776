//! The frame as the parser tracks it, and the states and guards that hand it to the interpreter.

use rjvm_classfile::Kind;
use rjvm_classfile::bytecode::Shuffle;

use super::Parser;
use crate::emit::{Dead, Live};
use crate::ir::*;
use crate::world::SymbolId;

/// Code in a loop that runs this often for each entry is not slowed by a gate.
const HOT_FREQUENCY: f32 = 4.0;

impl Parser<'_, '_, '_, '_> {
    pub(super) fn locals(&self) -> usize {
        self.source.code.max_locals.into()
    }

    pub(super) fn push(&mut self, value: Value) {
        self.slots[self.top] = value;
        self.top += 1;
        if self.e.graph[value].ty.is_wide() {
            self.slots[self.top] = Value::NONE;
            self.top += 1;
        }
    }

    pub(super) fn pop(&mut self, kind: Kind) -> Value {
        self.top -= kind.slots();
        self.slots[self.top]
    }

    /// The values in so many slots, the deepest first.
    pub(super) fn pop_slots(&mut self, count: usize) -> Vec<Value> {
        self.top -= count;
        self.slots[self.top..][..count].iter().copied().filter(|value| value.is_some()).collect()
    }

    pub(super) fn shuffle(&mut self, shuffle: Shuffle) {
        let top = self.top;
        match shuffle {
            Shuffle::Pop(count) => self.top -= usize::from(count),
            Shuffle::Swap => self.slots.swap(top - 1, top - 2),
            Shuffle::Dup { count, under } => {
                let (count, bottom) = (usize::from(count), top - usize::from(count + under));
                self.slots.copy_within(bottom..top, bottom + count);
                self.slots.copy_within(top..top + count, bottom);
                self.top += count;
            }
        }
    }

    /// Whether an exception at this bytecode matters to the compiled frame.
    pub(super) fn catches(&self) -> bool {
        self.caller.is_some_and(|caller| caller.catches)
            || self.lock.is_some()
            || self.source.code.handlers().any(|handler| handler.covers(self.bci))
    }

    /// The frame with the operands below `top`.
    pub(super) fn state(&mut self, resume: Resume, top: usize) -> Value {
        let (locals, live) = (self.locals(), self.source.liveness.before(&self.source.analysis, self.bci));
        let mut args = Vec::with_capacity(2 + top);
        args.extend([self.caller.map_or(Value::NONE, |caller| caller.state), self.lock]);
        let is_needed = |slot: usize| slot >= locals || live.contains(slot) || resume == Resume::Entry;
        args.extend((0..top).map(|slot| if is_needed(slot) { self.slots[slot] } else { Value::NONE }));
        let (method, bci, catches) = (Meta(self.method), self.bci as u16, self.catches());
        self.e.state(Op::State(FrameState { method, bci, locals: locals as u16, resume, catches }), &args)
    }

    /// Just before this bytecode, for what throws or shows in a stack trace.
    pub(super) fn exact_state(&mut self) -> Value {
        self.state(Resume::Before, self.top_before)
    }

    /// Any state since the last effect. Guards share it, so that few values must be kept for them.
    pub(super) fn resume_state(&mut self) -> Value {
        self.e.resume_state().unwrap_or_else(|| {
            let state = self.exact_state();
            self.e.set_resume_state(state);
            state
        })
    }

    /// Has the next guard resume at this very bytecode. From an earlier state, the interpreter might call this
    /// method's own compiled code, and so never resolve it.
    pub(super) fn forget_resume_state(&mut self) {
        self.e.note_effect();
    }

    pub(super) fn guess(&self, reason: Reason) -> Guess {
        Guess { method: Meta(self.method), bci: self.bci as u16, reason }
    }

    /// Whether this guess has not failed here before.
    pub(super) fn may_guess(&self, reason: Reason) -> bool {
        crate::jit().history.may_guess(self.guess(reason), self.compilation.attempt)
    }

    pub(super) fn guard(&mut self, test: Test, reason: Reason) -> Live {
        if self.e.holds(test) {
            return Ok(());
        }
        let state = self.resume_state();
        self.e.guard(test, self.guess(reason), state)
    }

    pub(super) fn trap(&mut self, reason: Reason) -> Dead {
        let state = self.resume_state();
        self.e.end(Op::Trap(self.guess(reason)), &[], state)
    }

    /// Leaves a bytecode to the interpreter because that has yet to resolve it, or fails to.
    pub(super) fn resolved<T>(&mut self, found: Option<T>) -> Live<T> {
        let keeps_failing =
            || self.source.profile.has_thrown(self.bci) && !self.may_guess(Reason::Unresolved);
        let reason = if found.is_none() && keeps_failing() { Reason::Interpret } else { Reason::Unresolved };
        found.ok_or_else(|| {
            self.forget_resume_state();
            self.trap(reason)
        })
    }

    pub(super) fn is_hot(&self) -> bool {
        self.e.frequency() >= HOT_FREQUENCY
    }

    /// The node at which saved code waits for the facts of `symbol`; none if they hold from the start.
    pub(super) fn gate(&mut self, symbol: SymbolId, holds_early: bool) -> Option<Value> {
        if holds_early || self.is_hot() || !self.e.world.is_savable {
            self.e.world.make_eager(symbol);
        }
        (!self.e.world.entry(symbol).is_eager).then(|| {
            let state = self.resume_state();
            self.e.gate(symbol, state)
        })
    }

    /// Runs `body` on each side of a test that can be taken, and goes on with the merged result.
    pub(super) fn either(
        &mut self,
        (test, probability): (Test, f32),
        holds: impl FnOnce(&mut Self) -> Live<Value>,
        fails: impl FnOnce(&mut Self) -> Live<Value>,
    ) -> Live<Value> {
        let mut outcomes = Vec::new();
        let (first, second) = self.e.branch(test, probability);
        self.outcome_of(first, &mut outcomes, holds);
        self.outcome_of(second, &mut outcomes, fails);
        super::merge_outcomes(self.e, outcomes)
    }

    pub(super) fn outcome_of(
        &mut self,
        path: Option<crate::emit::Path>,
        outcomes: &mut super::Outcomes,
        body: impl FnOnce(&mut Self) -> Live<Value>,
    ) {
        let Some(path) = path else { return };
        self.e.enter(path);
        if let Ok(value) = body(self) {
            outcomes.push((self.e.suspend(), value));
        }
    }
}
