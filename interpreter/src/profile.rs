//! What the interpreter counts for the compiler.
//!
//! Counters are 32 bits, wrap, and lose updates when threads race. They are written only once a compiler
//! is installed.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use rjvm_gc::classes;
use rjvm_runtime::metadata::at_address;
use rjvm_runtime::{Class, Method};

use crate::code::Translation;
use crate::compiler::CALL_INTERVAL;
use crate::translate::{Site, Source, translate};

pub(crate) const TAKEN: usize = 0;
pub(crate) const NOT_TAKEN: usize = 1;
/// A site records this many classes, each with a count; then come the counts of all others and of null.
const RECORDED_CLASSES: usize = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub(crate) enum SiteKind {
    Branch,
    Loop,
    /// With this many targets.
    Switch(u32),
    /// The receivers of a call, or the objects of a type check.
    Classes,
}

impl SiteKind {
    pub fn counters(self) -> u32 {
        match self {
            Self::Branch => 2,
            Self::Loop => 1,
            Self::Switch(targets) => targets,
            Self::Classes => 2 * RECORDED_CLASSES as u32 + 2,
        }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Counter(&'static AtomicU32);

impl Counter {
    /// `counters` is an address that `Translation::install` gave out, with room for `index`.
    #[inline(always)]
    pub fn at(counters: u32, index: usize) -> Self {
        // SAFETY: the counters live as long as the code that names them.
        Self(unsafe { &*(counters as usize as *const AtomicU32).add(index) })
    }

    #[inline(always)]
    pub fn get(self) -> u32 {
        self.0.load(Relaxed)
    }

    /// Returns the count before.
    #[inline(always)]
    pub fn increment(self) -> u32 {
        let count = self.get();
        self.0.store(count.wrapping_add(1), Relaxed);
        count
    }
}

#[inline(always)]
pub(crate) fn record_class(counters: u32, class_index: u32) {
    for row in 0..RECORDED_CLASSES {
        let recorded = Counter::at(counters, 2 * row);
        if recorded.get() != class_index {
            if recorded.get() != 0 {
                continue;
            }
            recorded.0.store(class_index, Relaxed);
        }
        Counter::at(counters, 2 * row + 1).increment();
        return;
    }
    Counter::at(counters, 2 * RECORDED_CLASSES).increment();
}

#[inline(always)]
pub(crate) fn record_null(counters: u32) {
    Counter::at(counters, 2 * RECORDED_CLASSES + 1).increment();
}

/// The bit of [`Profile::exceptions`] for a bytecode.
pub fn exception_bit(bci: u32) -> u32 {
    1 << (bci % 31)
}

pub(crate) fn record_exception(translation: &Translation, bci: u32) {
    if translation.thrown.load(Relaxed) & exception_bit(bci) == 0 {
        translation.thrown.fetch_or(exception_bit(bci), Relaxed);
    }
}

/// The class that has a recorded index now, if any has.
fn loaded_class(index: u32) -> Option<&'static Class> {
    let address = classes::address(index);
    // SAFETY: the table holds zero or the address of a loaded class.
    (address != 0).then(|| unsafe { at_address(address) })
}

/// The classes that a call or type check has seen.
#[derive(Clone, Debug, Default)]
pub struct Classes {
    /// The first two, with their counts. After unloading, an entry may name an unrelated class.
    pub recorded: Vec<(&'static Class, u32)>,
    pub others: u32,
    /// Counted only by type checks.
    pub nulls: u32,
}

/// A live view of one method's counters, by bytecode index.
pub struct Profile {
    counters: u32,
    /// Sorted by bci.
    sites: Vec<Site>,
}

impl Profile {
    /// `None` if the method has never been interpreted. It costs one translation.
    pub fn of(method: &'static Method) -> Option<Self> {
        let counters = Translation::of(method)?.counters;
        let mut sites = translate(Source::of(method)?, None).sites;
        sites.sort_by_key(|site| site.bci);
        Some(Self { counters, sites })
    }

    /// How often the interpreter has entered the method.
    pub fn invocations_of(method: &Method) -> u32 {
        Translation::of(method).map_or(0, |code| Counter::at(code.counters, 0).get())
    }

    /// Has the next report of a prepared method come after so many calls.
    pub fn report_after(method: &Method, calls: u32) {
        let counter = Counter::at(Translation::of(method).expect("the method is prepared").counters, 0);
        counter.0.store(counter.get().next_multiple_of(CALL_INTERVAL).wrapping_sub(calls), Relaxed);
    }

    /// The [`exception_bit`]s of the bytecodes that have thrown an exception, or let one pass.
    pub fn exceptions(method: &Method) -> u32 {
        Translation::of(method).map_or(0, |code| code.thrown.load(Relaxed))
    }

    pub fn set_invocations(method: &Method, invocations: u32) {
        Translation::of(method).inspect(|code| Counter::at(code.counters, 0).0.store(invocations, Relaxed));
    }

    pub fn add_exceptions(method: &Method, bits: u32) {
        Translation::of(method).inspect(|code| _ = code.thrown.fetch_or(bits, Relaxed));
    }

    /// The first counter of each row that records a class, with that of its site.
    fn class_rows(&self) -> impl Iterator<Item = (usize, usize)> {
        let sites = self
            .sites
            .iter()
            .filter(|site| site.kind == SiteKind::Classes)
            .map(|site| site.counters as usize);
        sites.flat_map(|first| (0..RECORDED_CLASSES).map(move |row| (first + 2 * row, first)))
    }

    /// Every counter, with zeros where the classes are, and those classes.
    pub fn counts(&self) -> (Vec<u32>, Vec<Option<&'static Class>>) {
        let length = self.sites.iter().map(|site| site.counters + site.kind.counters()).max().unwrap_or(1);
        let mut counts: Vec<_> =
            (0..length as usize).map(|index| Counter::at(self.counters, index).get()).collect();
        let classes =
            self.class_rows().map(|(row, _)| loaded_class(std::mem::take(&mut counts[row]))).collect();
        (counts, classes)
    }

    /// Adds what [`counts`](Self::counts) gave for the same code. A class that is missing counts among the others.
    pub fn add(&self, counts: &[u32], classes: &[Option<&Class>]) {
        let counter = |index: usize| Counter::at(self.counters, index);
        let add = |index: usize, count: u32| {
            counter(index).0.store(counter(index).get().saturating_add(count), Relaxed)
        };
        let mut counts = counts.to_vec();
        for ((row, site), class) in self.class_rows().zip(classes) {
            let mut rows = (0..RECORDED_CLASSES).map(|row| site + 2 * row);
            let own = class.and_then(|class| {
                let own = rows.find(|&row| [0, class.index].contains(&counter(row).get()))?;
                counter(own).0.store(class.index, Relaxed);
                Some(own + 1)
            });
            add(own.unwrap_or(site + 2 * RECORDED_CLASSES), std::mem::take(&mut counts[row + 1]));
        }
        counts
            .into_iter()
            .enumerate()
            .filter(|&(_, count)| count != 0)
            .for_each(|(index, count)| add(index, count));
    }

    fn sites_at(&self, bci: u32) -> impl Iterator<Item = &Site> {
        let first = self.sites.partition_point(|site| site.bci < bci);
        self.sites[first..].iter().take_while(move |site| site.bci == bci)
    }

    fn count(&self, site: &Site, index: usize) -> u32 {
        Counter::at(self.counters, site.counters as usize + index).get()
    }

    /// How often the conditional branch at `bci` was taken, and how often not.
    pub fn branch(&self, bci: u32) -> Option<(u32, u32)> {
        let site = self.sites_at(bci).find(|site| site.kind == SiteKind::Branch)?;
        Some((self.count(site, TAKEN), self.count(site, NOT_TAKEN)))
    }

    /// How often each case of the switch at `bci` was taken, then the default.
    pub fn switch(&self, bci: u32) -> Option<Vec<u32>> {
        let site = self.sites_at(bci).find(|site| matches!(site.kind, SiteKind::Switch(_)))?;
        Some((0..site.kind.counters() as usize).map(|case| self.count(site, case)).collect())
    }

    /// How often a backward jump has led to `bci`.
    pub fn back_edges(&self, bci: u32) -> u32 {
        let loops = self.sites_at(bci).filter(|site| site.kind == SiteKind::Loop);
        loops.fold(0, |sum, site| sum.saturating_add(self.count(site, 0)))
    }

    /// For `checkcast`, `instanceof`, and calls that select by the receiver's class. No class may be
    /// unloaded while the result is used.
    pub fn classes(&self, bci: u32) -> Option<Classes> {
        let site = self.sites_at(bci).find(|site| site.kind == SiteKind::Classes)?;
        let recorded = (0..RECORDED_CLASSES).filter_map(|row| {
            Some((loaded_class(self.count(site, 2 * row))?, self.count(site, 2 * row + 1)))
        });
        let [others, nulls] = [0, 1].map(|index| self.count(site, 2 * RECORDED_CLASSES + index));
        Some(Classes { recorded: recorded.collect(), others, nulls })
    }
}
