//! What is known of how a method has run: the interpreter's counts, and the guesses that have failed.

use std::sync::Mutex;

use foldhash::{HashMap, HashSet};
use rjvm_interpreter::profile;
use rjvm_runtime::thread::lock;
use rjvm_runtime::{Class, Method};

use crate::ir::{Guess, Meta};

/// A unit that has been compiled this often makes no guess that it can do without.
const CAUTIOUS_ATTEMPT: u32 = 7;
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

pub struct Profile {
    method: &'static Method,
    live: profile::Profile,
}

impl Profile {
    /// `None` if the method has not been prepared.
    pub fn of(method: &'static Method) -> Option<Self> {
        Some(Self { method, live: profile::Profile::of(method)? })
    }

    pub fn invocations(&self) -> u32 {
        profile::Profile::invocations_of(self.method)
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
    failed: Mutex<HashSet<Guess>>,
    retargetings: Mutex<HashMap<Guess, u32>>,
}

impl History {
    pub fn has_failed(&self, guess: Guess) -> bool {
        lock(&self.failed).contains(&guess)
    }

    /// For a unit that has been compiled so many times before.
    pub fn may_guess(&self, guess: Guess, attempt: u32) -> bool {
        attempt < CAUTIOUS_ATTEMPT && !self.has_failed(guess)
    }

    pub fn note_failure(&self, guess: Guess) {
        lock(&self.failed).insert(guess);
    }

    pub fn note_retargeting(&self, guess: Guess) {
        if *lock(&self.retargetings).entry(guess).and_modify(|count| *count += 1).or_insert(1)
            >= MOST_RETARGETINGS
        {
            self.note_failure(guess);
        }
    }

    pub fn unload(&self, dead: &HashSet<Meta<Class>>) {
        let lives = |guess: &Guess| !dead.contains(&Meta(guess.method.class()));
        lock(&self.failed).retain(lives);
        lock(&self.retargetings).retain(|guess, _| lives(guess));
    }
}
