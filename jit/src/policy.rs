//! When a unit is compiled, and when it is compiled again.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use rjvm_interpreter::Frame;
use rjvm_interpreter::compiler::{self, Outcome};
use rjvm_interpreter::profile::Profile;
use rjvm_options::Level;
use rjvm_runtime::thread::lock;
use rjvm_runtime::{Method, Thread};

use crate::code::{self, Code};
use crate::ir::{Guess, Meta, Reason};
use crate::parse::Unit;
use crate::saved::{self, Unmet};
use crate::world::SymbolId;
use crate::{Jit, report, runtime};

/// A shorter run would only pay for the compiler's thread, pages and files.
const COMPILE_AFTER: Duration = Duration::from_millis(15);
const HOT_CALLS: u32 = 512;
/// A loop with so many passes has its method compiled for the next call.
const HOT_PASSES: u32 = 8 << 10;
/// A loop is taken over once one call has been reported in it this often, or all calls have made so many passes.
const LONG_STAY: u32 = 6;
const VERY_HOT_PASSES: u32 = 256 << 10;
/// Code goes on being used after a trap. After this many it is compiled again, the interpreter having learned
/// the new paths, and after the second number it is no longer used meanwhile.
const TRAPS_TO_RECOMPILE: u32 = 16;
const TRAPS_TO_RETIRE: u32 = 150;
/// Under stress, the calls that a method is interpreted for, and one in how many chances deoptimises a frame.
const STRESS_CALLS: u32 = 2;
const STRESS_ODDS: u32 = 200;

/// The same thresholds for a program that will probably run again, and for `--train`.
const WARM_CALLS: u32 = 128;
const TRAPS_IF_SAVED: u32 = 4;
const TRAINED_CALLS: u32 = 40;
/// A gate that stays shut counts as this share of a trap.
const GATES_PER_TRAP: u32 = 8;

/// In a method's word: its next call need not be reported, since it is queued or cannot be compiled.
const SETTLED: u32 = 1;
/// Its saved profile has been looked for.
const HAS_INHERITED: u32 = 2;
/// The rest counts how often its saved code did not hold yet. It is tried again after twice as many calls.
const ONE_TRY: u32 = 4;
const MOST_EARLY_TRIES: u32 = 6;

fn whole(method: &'static Method) -> Unit {
    Unit { method: Meta(method), entry_loop: None }
}

/// Has the calls of a unit's method reported again, or no longer.
pub fn set_settled(unit: Unit, is_settled: bool) {
    if let Some(word) = compiler::compiled_word(&unit.method).filter(|_| unit.entry_loop.is_none()) {
        _ = if is_settled { word.fetch_or(SETTLED, Relaxed) } else { word.fetch_and(!SETTLED, Relaxed) };
    }
}

/// True the first time.
pub fn claim_inheritance(method: &Method) -> bool {
    compiler::compiled_word(method)
        .is_some_and(|word| word.fetch_or(HAS_INHERITED, Relaxed) & HAS_INHERITED == 0)
}

fn wants_code(method: &Method) -> bool {
    compiler::compiled_word(method).is_some_and(|word| word.load(Relaxed) & SETTLED == 0)
        && code::entry_of(method).is_none()
}

/// Has a method whose saved code may soon hold reported again early. False once that has been done enough.
fn try_again_soon(method: &Method) -> bool {
    let Some(word) = compiler::compiled_word(method) else { return false };
    let tries = word.load(Relaxed) / ONE_TRY;
    if tries < MOST_EARLY_TRIES {
        word.fetch_add(ONE_TRY, Relaxed);
        Profile::set_invocations(method, compiler::CALL_INTERVAL - (2 << tries));
    }
    tries < MOST_EARLY_TRIES
}

impl Jit {
    pub(crate) fn is_due(&self) -> bool {
        self.vm.started.elapsed() >= COMPILE_AFTER
    }

    pub(crate) fn on_call(&'static self, thread: &Thread, method: &'static Method, invocations: u32) {
        if !wants_code(method) {
            return;
        }
        if self.is_stressed && invocations == 0 {
            Profile::report_after(method, STRESS_CALLS);
        } else if self.is_stressed {
            self.queue.request(whole(method));
            self.queue.wait_for(thread, whole(method));
        } else {
            let (warm_calls, hot_calls) = match self.saved.restore(thread, whole(method), invocations != 0) {
                Ok(()) => return,
                Err(Unmet::Yet) if try_again_soon(method) => return,
                Err(Unmet::Yet) => (4 * HOT_CALLS, 4 * HOT_CALLS),
                Err(Unmet::Ever) if self.saved.knows_program() => (WARM_CALLS, 4 * HOT_CALLS),
                Err(Unmet::Ever) => (HOT_CALLS, HOT_CALLS),
            };
            if invocations >= hot_calls && self.is_due() {
                self.queue.request(whole(method));
            } else if invocations >= warm_calls && self.is_due() {
                self.queue.suggest(whole(method));
            }
        }
    }

    pub(crate) fn on_loop(&'static self, thread: &Thread, frame: Frame, bci: u32, passes: u32) -> Outcome {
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
        let active = || lock(&self.registry).active(unit);
        if let Some(code) =
            active().or_else(|| self.saved.restore(thread, unit, true).ok().and_then(|()| active()))
        {
            return runtime::enter_loop(thread, frame, code);
        }
        if !self.is_due() {
            return Outcome::Declined;
        }
        let is_hot = passes >= HOT_PASSES && invocations > 1 && wants_code(method);
        if is_hot && self.saved.restore(thread, whole(method), true).is_err() {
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
        // Many threads at once can use up the credit, which is no reason to allocate slowly from then on.
        if guess.reason != Reason::Allocation || code.traps.load(Relaxed) >= TRAPS_TO_RECOMPILE / 2 {
            self.history.note_failure(guess);
        }
        if guess.reason != Reason::Interpret && !code.is_invalid() {
            self.count_trap(code);
        }
    }

    /// False if the frame must be deoptimised. Never a safepoint.
    pub(crate) fn pass_gate(&self, code: &'static Code, gate: SymbolId) -> bool {
        let outcome = saved::advance(&mut lock(&self.registry), code, Some(gate));
        report::log(Level::Debug, format_args!("gate {} in {}: {outcome:?}", gate.0, code.unit));
        match outcome {
            Err(Unmet::Ever) => lock(&self.registry).retire(code),
            Err(Unmet::Yet) if (code.shut_gates.fetch_add(1, Relaxed) + 1).is_multiple_of(GATES_PER_TRAP) => {
                self.count_trap(code)
            }
            _ => {}
        }
        outcome.is_ok()
    }

    fn count_trap(&self, code: &'static Code) {
        let (traps, is_loop) = (code.traps.fetch_add(1, Relaxed) + 1, code.unit.entry_loop.is_some());
        // A loop that is left for good traps once. One that goes on would come back to the same trap.
        let (to_recompile, to_retire) = match (self.is_stressed, is_loop) {
            (true, _) => (0, 1),
            (false, true) => (0, 3),
            (false, false) => (TRAPS_TO_RECOMPILE, TRAPS_TO_RETIRE),
        };
        let mut registry = lock(&self.registry);
        let is_suggested = traps == TRAPS_IF_SAVED && code.saved.is_some() && !is_loop;
        if (traps == to_recompile || is_suggested)
            && registry.active(code.unit).is_some_and(|active| std::ptr::eq(active, code))
        {
            self.queue.request_replacement(code, !is_suggested);
        } else if traps == to_retire {
            registry.retire(code);
            if self.is_stressed && !is_loop {
                Profile::report_after(&code.unit.method, STRESS_CALLS);
            }
        }
    }

    pub(crate) fn on_exit(&'static self, thread: &Thread) {
        if self.vm.options.train {
            self.train(thread);
        }
        thread.in_native(|| self.saved.save());
    }

    /// Compiles whatever has run warm without code, or has trapped.
    fn train(&'static self, thread: &Thread) {
        let has_trapped = |code: &&Code| code.traps.load(Relaxed) > u32::from(code.unit.entry_loop.is_some());
        let mut units: Vec<_> =
            lock(&self.registry).active_code().filter(has_trapped).map(|code| code.unit).collect();
        let is_warm = |method: &&Method| {
            Profile::invocations_of(method) >= TRAINED_CALLS && code::entry_of(method).is_none()
        };
        units.extend(
            crate::world::loaded_classes().flat_map(|class| class.methods).filter(is_warm).map(whole),
        );
        units.iter().for_each(|&unit| self.queue.request(unit));
        self.queue.wait_until_idle(thread);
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
