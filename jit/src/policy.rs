//! When a unit is compiled, and when it is compiled again.

use std::sync::atomic::Ordering::Relaxed;

use rjvm_interpreter::Frame;
use rjvm_interpreter::compiler::{self, Outcome};
use rjvm_interpreter::profile::Profile;
use rjvm_runtime::thread::lock;
use rjvm_runtime::{Method, Thread};

use crate::code::{self, Code};
use crate::ir::{Guess, Meta, Reason};
use crate::parse::Unit;
use crate::{Jit, report, runtime};

const HOT_CALLS: u32 = 512;
/// A loop with so many passes has its method compiled for the next call.
const HOT_PASSES: u32 = 8 << 10;
/// A loop is taken over once one call has been reported in it this often, or all calls have made so many passes.
const LONG_STAY: u32 = 6;
const VERY_HOT_PASSES: u32 = 256 << 10;
/// Code goes on being used after a trap. After this many it is compiled again, the interpreter having learned
/// the new paths, and after the second number it is no longer used meanwhile.
const TRAPS_TO_RECOMPILE: u32 = 16;
const TRAPS_TO_RETIRE: u32 = 400;
/// Under stress, the calls that a method is interpreted for, and one in how many chances deoptimises a frame.
const STRESS_CALLS: u32 = 2;
const STRESS_ODDS: u32 = 200;

/// In a method's word: its next call need not be reported, since it is queued or cannot be compiled.
const SETTLED: u32 = 1;

fn whole(method: &'static Method) -> Unit {
    Unit { method: Meta(method), entry_loop: None }
}

/// Has the calls of a unit's method reported again, or no longer.
pub fn set_settled(unit: Unit, is_settled: bool) {
    if let Some(word) = compiler::compiled_word(&unit.method).filter(|_| unit.entry_loop.is_none()) {
        word.store(if is_settled { SETTLED } else { 0 }, Relaxed);
    }
}

fn wants_code(method: &Method) -> bool {
    compiler::compiled_word(method).is_some_and(|word| word.load(Relaxed) != SETTLED)
        && code::entry_of(method).is_none()
}

impl Jit {
    pub(crate) fn on_call(&self, thread: &Thread, method: &'static Method, invocations: u32) {
        if !wants_code(method) {
            return;
        }
        if self.is_stressed && invocations == 0 {
            Profile::report_after(method, STRESS_CALLS);
        } else if self.is_stressed {
            self.queue.request(whole(method));
            self.queue.wait_for(thread, whole(method));
        } else if invocations >= HOT_CALLS {
            self.queue.request(whole(method));
        }
    }

    pub(crate) fn on_loop(&self, thread: &Thread, frame: Frame, bci: u32, passes: u32) -> Outcome {
        let method = frame.method().expect("a method has the loop");
        let (unit, invocations) =
            (Unit { method: Meta(method), entry_loop: Some(bci) }, Profile::invocations_of(method));
        if self.is_stressed {
            self.queue.request_unless_compiled(unit);
            self.queue.wait_for(thread, unit);
        } else if passes < compiler::LOOP_INTERVAL {
            return Outcome::Declined;
        }
        // The lock must be released before the code runs.
        let active = lock(&self.registry).active(unit);
        if let Some(code) = active {
            return runtime::enter_loop(thread, frame, code);
        }
        if passes >= HOT_PASSES && invocations > 1 && wants_code(method) {
            self.queue.request(whole(method));
        }
        if self.queue.note_stay(unit, invocations) >= LONG_STAY || passes >= VERY_HOT_PASSES {
            self.queue.request_unless_compiled(unit);
        }
        Outcome::Declined
    }

    /// Never a safepoint.
    pub(crate) fn note_trap(&self, code: &'static Code, guess: Guess) {
        report::trap(code, guess);
        self.history.note_failure(guess);
        if guess.reason == Reason::Interpret || code.is_invalid() {
            return;
        }
        let (traps, is_loop) = (code.traps.fetch_add(1, Relaxed) + 1, code.unit.entry_loop.is_some());
        // A loop that is left for good traps once. One that goes on would come back to the same trap.
        let (to_recompile, to_retire) = match (self.is_stressed, is_loop) {
            (true, _) => (0, 1),
            (false, true) => (0, 3),
            (false, false) => (TRAPS_TO_RECOMPILE, TRAPS_TO_RETIRE),
        };
        let mut registry = lock(&self.registry);
        if traps == to_recompile
            && registry.active(code.unit).is_some_and(|active| std::ptr::eq(active, code))
        {
            self.queue.request(code.unit);
        } else if traps == to_retire {
            registry.retire(code);
            if self.is_stressed && !is_loop {
                Profile::report_after(&code.unit.method, STRESS_CALLS);
            }
        }
    }

    /// Under stress, now and then invalidates code that is running.
    pub(crate) fn disturb(&self, thread: &Thread, running: Option<&'static Code>) {
        if let Some(code) = running.filter(|_| fastrand::u32(..STRESS_ODDS) == 0) {
            lock(&self.registry).doom(code);
            self.invalidate_doomed(thread);
        }
    }

    pub(crate) fn invalidate_doomed(&self, thread: &Thread) {
        thread.stop_the_world(|world| lock(&self.registry).invalidate_doomed(world));
    }
}
