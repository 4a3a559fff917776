//! Metaspace: the accounting of class metadata, its limit, and the collections that it causes.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use rjvm_gc::address_map::METADATA;
use rjvm_gc::{Cause, Request, Usage};
use rjvm_options::Flags;

use super::Exhausted;
use crate::metadata::MethodArea;
use crate::thread::lock;
use crate::{JResult, Loader, Thread, Vm};

/// Only defining a class can fail for lack of Metaspace, so linking and translating need addresses to spare.
const MOST: usize = (METADATA.end - METADATA.start) / 4 * 3;
/// By so much the JDK's own classes may pass the limit. Reporting the error takes some that HotSpot has in its
/// archive, where they need no Metaspace.
const BOOTSTRAP_ALLOWANCE: usize = 1 << 20;
/// The least by which the threshold stays ahead, so that a small Metaspace is not collected all the time.
const SMALLEST_STEP: usize = 256 << 10;

pub(super) struct Metaspace {
    /// Committing more than this first causes a collection.
    threshold: AtomicUsize,
    image_used: usize,
    image_committed: usize,
}

impl Metaspace {
    pub fn new(flags: &Flags, area: &MethodArea) -> Self {
        Self {
            threshold: AtomicUsize::new(flags.metaspace_size as usize),
            image_used: area.used_bytes.load(Relaxed),
            image_committed: lock(&area.blocks).committed(),
        }
    }
}

impl Vm {
    pub(super) fn metaspace_usage(&self) -> Usage {
        let metaspace = &self.memory.metaspace;
        let used = self.area.used_bytes.load(Relaxed).saturating_sub(metaspace.image_used);
        let committed =
            lock(&self.area.blocks).committed().saturating_sub(metaspace.image_committed).max(used);
        let max = self.options.flags.max_metaspace_size.map_or(usize::MAX, |max| committed.max(max as usize));
        Usage { initial: 0, used, committed, max }
    }

    /// Keeps the free share below the threshold between the two ratios, with `extra` bytes to come.
    pub(super) fn adjust_metaspace_threshold(&self, extra: usize) {
        let (flags, needed) = (&self.options.flags, self.metaspace_usage().committed + extra);
        let with_free =
            |percent: u32| (needed * 100).checked_div(100 - percent as usize).unwrap_or(usize::MAX);
        let least = with_free(flags.min_metaspace_free_ratio).max(needed + SMALLEST_STEP);
        let least = least.max(flags.metaspace_size as usize);
        let most = with_free(flags.max_metaspace_free_ratio).max(least);
        let threshold = &self.memory.metaspace.threshold;
        threshold.store(threshold.load(Relaxed).clamp(least, most), Relaxed);
    }
}

impl Thread {
    /// Makes sure that Metaspace has room for a class whose file has this size, unloading if need be.
    pub(crate) fn reserve_metaspace(&self, loader: &Loader, class_file_size: usize) -> JResult<()> {
        let (vm, flags) = (self.vm(), &self.vm().options.flags);
        let limit = flags.max_metaspace_size.map_or(MOST, |max| MOST.min(max as usize));
        let limit = if loader.is_bootstrap() { limit + BOOTSTRAP_ALLOWANCE } else { limit };
        // Parsed and linked, a class takes a few times the size of its file.
        let bytes = 3 * class_file_size;
        let fits = |limit: usize| vm.metaspace_usage().committed + bytes <= limit;
        let is_below_threshold = || fits(limit.min(vm.memory.metaspace.threshold.load(Relaxed)));
        if is_below_threshold() {
            return Ok(());
        }
        if fits(limit) && vm.heap.request_background_cycle(Cause::MetadataThreshold) {
            vm.adjust_metaspace_threshold(bytes);
            return Ok(());
        }
        let has_room = self.stop_to_collect(|world| {
            if !is_below_threshold() {
                self.collect(Request::Full { cause: Cause::MetadataThreshold, clear_soft: false }, world);
            }
            if !fits(limit) {
                self.collect(
                    Request::Full { cause: Cause::MetadataClearSoftReferences, clear_soft: true },
                    world,
                );
            }
            vm.adjust_metaspace_threshold(bytes);
            fits(limit)
        });
        if has_room { Ok(()) } else { Err(self.throw_out_of_memory(Exhausted::Metaspace)) }
    }
}
