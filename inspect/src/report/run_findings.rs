//! What the record of a run has to say.

use super::{Finding, Heap, Run, Topic};
use crate::wording::{counted, duration, percent, share, short_name, size};

/// Less than this is not worth a sentence.
const NOTABLE_BYTES: u64 = 8 << 20;

impl Run {
    pub fn findings(&self, heap: &Heap) -> Vec<Finding> {
        [self.growth(heap), self.pauses(), self.busiest_site()].into_iter().flatten().collect()
    }

    pub(super) fn collection_count(&self) -> u64 {
        self.causes.iter().map(|cause| cause.count).sum()
    }

    pub(super) fn paused(&self) -> f64 {
        self.causes.iter().fold(0.0, |sum, cause| sum + cause.pauses)
    }

    /// The least that collections left rises from each quarter of the run to the next, and is not garbage.
    fn growth(&self, heap: &Heap) -> Option<Finding> {
        let (start, floors) =
            (self.timeline.first()?.time, self.timeline.iter().filter(|moment| moment.pause > 0.0));
        let floor_in = |quarter| {
            let is_in_it = |time: f64| ((time - start) / (self.seconds - start) * 4.0) as usize == quarter;
            floors.clone().filter(|moment| is_in_it(moment.time)).map(|moment| moment.heap()).min()
        };
        let quarters = [floor_in(0)?, floor_in(1)?, floor_in(2)?, floor_in(3)?];
        let is_rising = quarters.windows(2).all(|pair| pair[1] > pair[0] + pair[0] / 10);
        let (first, last) = (quarters[0], heap.reachable.bytes);
        (is_rising && last > quarters[3] / 4 * 3 && last > first + NOTABLE_BYTES).then(|| {
            let headline = format!(
                "What survives collection grew throughout the run, from {} to {}.",
                size(first),
                size(last)
            );
            Finding::new(Topic::Growth, last - first, headline)
        })
    }

    fn pauses(&self) -> Option<Finding> {
        let (paused, recorded) = (self.paused(), self.seconds - self.timeline.first()?.time);
        (paused > 0.1 && paused > recorded / 10.0).then(|| {
            let longest = self.causes.iter().fold(0.0, |longest, cause| cause.longest_pause.max(longest));
            let (pauses, part) = (counted(self.collection_count(), "collection"), 100.0 * paused / recorded);
            let headline = format!(
                "{pauses} stopped the program for {part:.0}% of the time, and once for {}.",
                duration(longest)
            );
            Finding::new(Topic::Collections, 0, headline)
        })
    }

    fn busiest_site(&self) -> Option<Finding> {
        let site = self
            .allocation_sites
            .first()
            .filter(|site| site.bytes > NOTABLE_BYTES && share(site.bytes, self.allocated) > 0.25)?;
        let (part, whole, class) =
            (percent(site.bytes, self.allocated), size(self.allocated), short_name(&site.class));
        let headline = format!(
            "About {part} of the {whole} allocated were `{class}` objects made for `{}`.",
            site.frames.last()?
        );
        Some(Finding::new(Topic::Allocation, site.bytes, headline))
    }
}
