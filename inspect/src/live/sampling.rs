//! Where objects are made. Only the refilling of a thread's buffer is seen, so the fast path pays nothing,
//! and an object's chance of being sampled follows its size.

use std::cell::Cell;
use std::cmp::Reverse;
use std::ops::ControlFlow;

use foldhash::HashMap;
use rjvm_runtime::{Class, Frame, Symbol, Thread};

use crate::report::Site;
use crate::wording::{is_of_jdk, printable, source_name};

/// Samples thin out as a thread goes on, from the first distance to the second.
const SPACING: [usize; 2] = [32 << 10, 1 << 20];
/// Frames of the JDK below the allocation are passed, up to this many, to find the program's own.
const DEEPEST: usize = 16;
const MOST_SITES: usize = 20_000;
const LISTED_SITES: usize = 30;

thread_local! {
    /// What the thread had allocated at its last sample, and at which figure the next is due.
    static SAMPLED: Cell<(usize, usize)> = const { Cell::new((0, 0)) };
}

/// The symbols are only compared, since their classes may have been unloaded.
type Key = (Symbol, [Option<(Symbol, Symbol, u32)>; 2]);

#[derive(Default)]
pub struct Samples {
    sites: HashMap<Key, Site>,
    pub total: u64,
}

/// If a sample is due with this allocation, the bytes that it stands for.
pub fn due(thread: &Thread, bytes: usize) -> Option<u64> {
    // An allocation that fails must not be counted twice, or the next ones not at all.
    let ((last, next), before) = (SAMPLED.get(), thread.allocated_bytes());
    let after = before + bytes;
    (after >= next || before + SPACING[1] < last).then(|| {
        let spacing = (after / 1000).clamp(SPACING[0], SPACING[1]);
        SAMPLED.set((after, after + fastrand::usize(spacing / 2..spacing * 3 / 2)));
        (after - last.min(before)) as u64
    })
}

/// The newest frames, down to the first that is not the JDK's.
pub fn frames(thread: &Thread) -> Vec<Frame> {
    let mut frames = Vec::with_capacity(DEEPEST);
    thread.walk_frames(|frame| {
        if frame.method.is_hidden() {
            return ControlFlow::Continue(());
        }
        frames.push(frame);
        match frames.len() < DEEPEST && is_of_jdk(&frame.method.class().name) {
            true => ControlFlow::Continue(()),
            false => ControlFlow::Break(()),
        }
    });
    frames
}

impl Samples {
    pub fn add(&mut self, class: &Class, frames: &[Frame], bytes: u64) {
        self.total += bytes;
        let place = |frame: &Frame| (frame.method.class().name, frame.method.name, frame.bci);
        let key = (class.name, [frames.first().map(place), frames.last().map(place)]);
        if self.sites.len() >= MOST_SITES {
            let mut weights: Vec<_> = self.sites.values().map(|site| site.bytes).collect();
            let median = *weights.select_nth_unstable(MOST_SITES / 2).1;
            self.sites.retain(|_, site| site.bytes > median);
        }
        let site = self.sites.entry(key).or_insert_with(|| Site {
            class: source_name(&class.name),
            frames: frames.iter().map(|frame| printable(&frame.to_string())).collect(),
            bytes: 0,
        });
        site.bytes += bytes;
    }

    pub fn busiest(&self) -> Vec<Site> {
        let mut sites: Vec<_> = self.sites.values().collect();
        sites.sort_by_key(|site| (Reverse(site.bytes), &site.frames));
        sites.into_iter().take(LISTED_SITES).cloned().collect()
    }
}
