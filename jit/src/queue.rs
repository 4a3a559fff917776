//! The units that wait to be compiled, and the thread that compiles them.

use std::sync::{Condvar, Mutex, Once, PoisonError};
use std::time::Duration;

use foldhash::{HashMap, HashSet};
use rjvm_interpreter::profile::Profile;
use rjvm_runtime::thread::lock;
use rjvm_runtime::{Class, Method, NativeStack, Thread};

use crate::code::Code;
use crate::compile::{Compiler, Verdict};
use crate::ir::Meta;
use crate::parse::Unit;
use crate::policy::set_settled;

/// The parser recurses for each inlined call.
const STACK_SIZE: usize = 16 << 20;
/// After this long without work, the thread gives its memory back.
const IDLE: Duration = Duration::from_millis(300);
/// The thread and Cranelift's pages take several megabytes, which a run with saved code can mostly do without.
const WORTH_WAKING: usize = 48;
/// A unit that has been compiled this often stays interpreted.
const MOST_ATTEMPTS: u32 = 24;

#[derive(Default)]
struct Progress {
    attempts: u32,
    /// It waits or is being compiled.
    is_pending: bool,
    is_given_up: bool,
    /// The reports of its loop since its method was last called, and the count of calls then.
    stay: (u32, u32),
}

#[derive(Default)]
struct State {
    waiting: Vec<Unit>,
    units: HashMap<Unit, Progress>,
    /// There is no thread to compile.
    is_closed: bool,
}

pub struct Queue {
    state: Mutex<State>,
    changed: Condvar,
    start: Once,
}

impl Default for Queue {
    fn default() -> Self {
        Self { state: Mutex::default(), changed: Condvar::new(), start: Once::new() }
    }
}

impl Queue {
    pub fn request(&self, unit: Unit) {
        self.add(unit, true);
    }

    /// For a unit that is not worth waking the compiler for, unless many are. Its calls go on being reported.
    pub fn suggest(&self, unit: Unit) {
        self.add(unit, false);
    }

    fn add(&self, unit: Unit, is_urgent: bool) {
        let state = &mut *lock(&self.state);
        let progress = state.units.entry(unit).or_default();
        if !progress.is_given_up && !std::mem::replace(&mut progress.is_pending, true) {
            state.waiting.push(unit);
            if self.start.is_completed() {
                self.changed.notify_all();
            }
        }
        if is_urgent || state.waiting.len() >= WORTH_WAKING {
            set_settled(unit, true);
            self.start.call_once(|| {
                let builder = std::thread::Builder::new().name("rjvm compiler".into()).stack_size(STACK_SIZE);
                state.is_closed = builder.spawn(|| crate::jit().queue.serve()).is_err();
            });
        }
    }

    /// For code that may be an earlier run's.
    pub fn request_replacement(&self, code: &Code, is_urgent: bool) {
        /// A program changes between runs, so old failures do not make the compiler cautious for ever.
        const MOST_INHERITED: u32 = 3;
        let inherited = MOST_INHERITED.min(code.attempt + 1);
        lock(&self.state)
            .units
            .entry(code.unit)
            .and_modify(|progress| progress.attempts = progress.attempts.max(inherited))
            .or_insert(Progress { attempts: inherited, ..Progress::default() });
        self.add(code.unit, is_urgent);
    }

    pub fn request_unless_compiled(&self, unit: Unit) {
        let registry = lock(&crate::jit().registry);
        if registry.active(unit).is_none() {
            self.request(unit);
        }
    }

    /// Methods that have just been inlined into their hot caller may not be called again. If they are, they
    /// are asked for anew.
    pub fn withdraw(&self, inlined: &[&'static Method], caller: Unit) {
        let State { waiting, units, .. } = &mut *lock(&self.state);
        for unit in inlined.iter().map(|&method| Unit { method: Meta(method), entry_loop: None }) {
            let is_first_request = |progress: &&mut Progress| progress.is_pending && progress.attempts == 0;
            if let Some(progress) = units
                .get_mut(&unit)
                .filter(is_first_request)
                .filter(|_| unit != caller && !crate::jit().is_stressed)
            {
                progress.is_pending = false;
                waiting.retain(|other| *other != unit);
                set_settled(unit, false);
            }
        }
    }

    /// Counts a report of a loop, and gives how many there were since its method was called.
    pub fn note_stay(&self, unit: Unit, invocations: u32) -> u32 {
        let mut state = lock(&self.state);
        let stay = &mut state.units.entry(unit).or_default().stay;
        *stay = (if stay.1 == invocations { stay.0 + 1 } else { 1 }, invocations);
        stay.0
    }

    /// Only stress has a program wait for the compiler.
    pub fn wait_for(&self, thread: &Thread, unit: Unit) {
        // The compiler's thread runs Java code only to make an exception.
        if thread.platform_object().is_some() {
            let is_pending = |state: &mut State| {
                !state.is_closed && state.units.get(&unit).is_some_and(|progress| progress.is_pending)
            };
            thread.in_native(|| drop(self.changed.wait_while(lock(&self.state), is_pending)));
        }
    }

    pub fn wait_until_idle(&self, thread: &Thread) {
        let suggested = lock(&self.state).waiting.first().copied();
        suggested.inspect(|&unit| self.request(unit));
        let is_busy = |state: &mut State| {
            !state.is_closed
                && (!state.waiting.is_empty() || state.units.values().any(|progress| progress.is_pending))
        };
        thread.in_native(|| drop(self.changed.wait_while(lock(&self.state), is_busy)));
    }

    pub fn unload(&self, dead: &HashSet<Meta<Class>>) {
        let (state, lives) =
            (&mut *lock(&self.state), |unit: &Unit| !dead.contains(&Meta(unit.method.class())));
        state.waiting.retain(lives);
        state.units.retain(|unit, _| lives(unit));
    }

    /// Loops and replacements come first, and then whatever has been called most. Among near equals the first
    /// wins, since it tends to call the others. The caller is in the VM.
    fn take_most_urgent(&self) -> Option<(Unit, u32)> {
        let state = &mut *lock(&self.state);
        let urgency =
            |unit: &Unit| match unit.entry_loop.is_some() || crate::code::entry_of(&unit.method).is_some() {
                true => u32::MAX,
                false => Profile::invocations_of(&unit.method).max(1).ilog2(),
            };
        let position =
            (0..state.waiting.len()).rev().max_by_key(|&position| urgency(&state.waiting[position]))?;
        let unit = state.waiting.remove(position);
        Some((unit, state.units[&unit].attempts))
    }

    fn conclude(&self, unit: Unit, verdict: Verdict) {
        let mut state = lock(&self.state);
        let progress = state.units.entry(unit).or_default();
        (progress.is_pending, progress.stay) = (false, (0, 0));
        progress.attempts += 1;
        progress.is_given_up = verdict == Verdict::Never || progress.attempts >= MOST_ATTEMPTS;
        set_settled(unit, progress.is_given_up);
        self.changed.notify_all();
    }

    /// False if the time runs out first.
    fn await_work(&self, patience: Duration) -> bool {
        let waited =
            self.changed.wait_timeout_while(lock(&self.state), patience, |state| state.waiting.is_empty());
        !waited.unwrap_or_else(PoisonError::into_inner).1.timed_out()
    }

    fn serve(&self) {
        let vm = crate::jit().vm;
        let Some(thread) = Thread::attach(vm, NativeStack::below_here(STACK_SIZE / 2), true) else {
            lock(&self.state).is_closed = true;
            return self.changed.notify_all();
        };
        vm.threads.hide_daemon();
        loop {
            let mut compiler = Compiler::new();
            while thread.in_native(|| self.await_work(IDLE)) {
                let Some((unit, attempt)) = self.take_most_urgent() else { continue };
                thread.scope(|| self.conclude(unit, compiler.compile(thread, unit, attempt)));
            }
            thread.in_native(|| {
                drop(compiler);
                // SAFETY: it has no preconditions.
                unsafe { libc::malloc_trim(0) };
                while !self.await_work(Duration::from_secs(1 << 20)) {}
            });
        }
    }
}
