//! The collectors. [`Collector`] chooses among them; each file below is one mechanism.

mod background;
mod clearance;
mod collector;
mod compact;
mod concurrent;
mod crew;
mod evacuator;
mod exchange;
mod full;
mod marker;
mod references;
mod session;
mod verify;
mod work;
mod young;

use std::thread;

pub(crate) use collector::{Collector, Limits, Shared};
pub(crate) use concurrent::shade;
pub(crate) use young::Survival;

use crate::{Ref, Roots};

/// Replaces each of the runtime's roots that is not null.
fn update_roots(roots: &mut dyn Roots, mut update: impl FnMut(Ref) -> Ref) {
    roots.visit(&mut |slot| {
        // SAFETY: `Roots` passes slots that can be read and written, and the world is stopped.
        let root = unsafe { &mut *slot };
        if !root.is_null() {
            *root = update(*root);
        }
    });
}

fn worker_thread() -> thread::Builder {
    // No collector recurses.
    thread::Builder::new().name("GC Thread".to_owned()).stack_size(256 << 10)
}
