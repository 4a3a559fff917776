//! What is known of how a method has run: the interpreter's counts, and the guesses that have failed.

use std::sync::Mutex;

use foldhash::{HashMap, HashSet};
use rjvm_interpreter::profile;
use rjvm_runtime::thread::lock;
use rjvm_runtime::{Class, Method};
use serde::{Deserialize, Serialize};

use crate::ir::{Guess, Meta, Reason};
use crate::saved::ClassKey;

/// A unit that has been compiled this often makes no guess that it can do without.
const CAUTIOUS_ATTEMPT: u32 = 7;
/// Inherited counts are scaled down to this many bits, so that they neither wrap nor outweigh a run for ever.
const MOST_COUNT_BITS: u32 = 20;
/// A call site that has been given this many targets is no longer taken to keep one.
const MOST_RETARGETINGS: u32 = 4;

/// What a call or type check has seen.
#[derive(Clone, Default)]
pub struct Classes {
    /// The most frequent first.
    pub recorded: Vec<(&'static Class, u32)>,
    pub others: u32,
    pub nulls: u32,
}

impl Classes {
    /// Without null.
    pub fn total(&self) -> u64 {
        self.recorded.iter().map(|(_, count)| u64::from(*count)).sum::<u64>() + u64::from(self.others)
    }
}

/// The guesses that have failed in a method, each with its bytecode.
type Failures = Vec<(u16, Reason)>;

#[derive(Serialize, Deserialize)]
struct Snapshot {
    counts: Vec<u32>,
    classes: Vec<Option<ClassKey>>,
    exceptions: u32,
    failed: Failures,
}

pub struct Profile {
    method: &'static Method,
    live: profile::Profile,
    earlier_calls: u32,
}

impl Profile {
    /// `None` if the method has not been prepared.
    pub fn of(method: &'static Method) -> Option<Self> {
        let mut profile = Self { method, live: profile::Profile::of(method)?, earlier_calls: 0 };
        if crate::policy::claim_inheritance(method)
            && let Some(saved) = crate::jit().saved.profile(method)
        {
            profile.inherit(crate::code::decode(&saved).0);
        }
        profile.earlier_calls =
            lock(&crate::jit().history.earlier_calls).get(&Meta(method)).copied().unwrap_or(0);
        Some(profile)
    }

    /// Adds what earlier runs have counted, since saved code keeps the interpreter from learning it again.
    fn inherit(&self, Snapshot { mut counts, classes, exceptions, failed }: Snapshot) {
        let (jit, excess) = (
            crate::jit(),
            counts
                .iter()
                .max()
                .map_or(0, |most| (most >> MOST_COUNT_BITS).checked_ilog2().map_or(0, |bits| bits + 1)),
        );
        counts.iter_mut().for_each(|count| *count = count.div_ceil(1 << excess));
        let classes: Vec<_> = classes.into_iter().map(|key| jit.saved.class_named(key?)).collect();
        // Calls in other runs do not make the method hot in this one.
        lock(&jit.history.earlier_calls).insert(Meta(self.method), std::mem::take(&mut counts[0]));
        self.live.add(&counts, &classes);
        profile::Profile::add_exceptions(self.method, exceptions);
        failed.into_iter().for_each(|(bci, reason)| {
            jit.history.note_failure(Guess { method: Meta(self.method), bci, reason })
        });
    }

    /// For a later run. The caller is in the VM.
    pub fn snapshot(&self) -> Vec<u8> {
        let (mut counts, classes) = self.live.counts();
        counts[0] = self.invocations();
        let is_complete = |class: &&'static Class| !rjvm_gc::classes::mirror(class.index).is_null();
        let classes = classes.into_iter().map(|class| class.filter(is_complete).map(ClassKey::of)).collect();
        let (exceptions, failed) =
            (profile::Profile::exceptions(self.method), crate::jit().history.lasting_failures(self.method));
        postcard::to_stdvec(&Snapshot { counts, classes, exceptions, failed })
            .expect("a profile can be encoded")
    }

    pub fn invocations(&self) -> u32 {
        profile::Profile::invocations_of(self.method).saturating_add(self.earlier_calls)
    }

    /// How often it was taken, and how often not.
    pub fn branch(&self, bci: u32) -> (u32, u32) {
        self.live.branch(bci).unwrap_or_default()
    }

    /// The default comes last.
    pub fn switch(&self, bci: u32, targets: usize) -> Vec<u32> {
        self.live.switch(bci).unwrap_or_else(|| vec![0; targets])
    }

    pub fn back_edges(&self, bci: u32) -> u32 {
        self.live.back_edges(bci)
    }

    pub fn classes(&self, bci: u32) -> Classes {
        let profile::Classes { mut recorded, others, nulls } = self.live.classes(bci).unwrap_or_default();
        // The index of an unloaded class may have gone to one that is still being built.
        recorded.retain(|(class, _)| !rjvm_gc::classes::mirror(class.index).is_null());
        recorded.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
        Classes { recorded, others, nulls }
    }

    /// It may say so of other bytecodes too.
    pub fn has_thrown(&self, bci: u32) -> bool {
        profile::Profile::exceptions(self.method) & profile::exception_bit(bci) != 0
    }
}

#[derive(Default)]
pub struct History {
    failed: Mutex<HashMap<Meta<Method>, Failures>>,
    earlier_calls: Mutex<HashMap<Meta<Method>, u32>>,
    retargetings: Mutex<HashMap<Guess, u32>>,
}

impl History {
    pub fn has_failed(&self, guess: Guess) -> bool {
        lock(&self.failed)
            .get(&guess.method)
            .is_some_and(|failed| failed.contains(&(guess.bci, guess.reason)))
    }

    /// For a unit that has been compiled so many times before.
    pub fn may_guess(&self, guess: Guess, attempt: u32) -> bool {
        attempt < CAUTIOUS_ATTEMPT && !self.has_failed(guess)
    }

    pub fn note_failure(&self, guess: Guess) {
        if !self.has_failed(guess) {
            lock(&self.failed).entry(guess.method).or_default().push((guess.bci, guess.reason));
        }
    }

    /// Without those that came of this run's heap or of how far it had got.
    fn lasting_failures(&self, method: &'static Method) -> Failures {
        let mut failed = lock(&self.failed).get(&Meta(method)).cloned().unwrap_or_default();
        failed.retain(|(_, reason)| {
            !matches!(reason, Reason::Allocation | Reason::Unresolved | Reason::Interpret)
        });
        failed
    }

    pub fn note_retargeting(&self, guess: Guess) {
        if *lock(&self.retargetings).entry(guess).and_modify(|count| *count += 1).or_insert(1)
            >= MOST_RETARGETINGS
        {
            self.note_failure(guess);
        }
    }

    pub fn unload(&self, dead: &HashSet<Meta<Class>>) {
        lock(&self.failed).retain(|method, _| !dead.contains(&Meta(method.class())));
        lock(&self.earlier_calls).retain(|method, _| !dead.contains(&Meta(method.class())));
        lock(&self.retargetings).retain(|guess, _| !dead.contains(&Meta(guess.method.class())));
    }
}
