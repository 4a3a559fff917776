//! The collections of a run, in a space that does not grow with its length.

use std::collections::VecDeque;

use rjvm_gc::{CollectionKind, Spaces, Usage};
use rjvm_runtime::Vm;
use rjvm_runtime::memory::{Pause, Pool};

use crate::report::{CauseTotal, Collection, Moment};

const MOST_SPANS: usize = 400;
const FIRST_COLLECTIONS: usize = 20;
const LATEST_COLLECTIONS: usize = 280;

/// The highest and the lowest point of some consecutive collections.
#[derive(Clone, Copy)]
struct Span {
    peak: Moment,
    floor: Moment,
    collections: u64,
}

impl Span {
    fn join(self, later: Span) -> Span {
        let floor = std::cmp::min_by_key(self.floor, later.floor, Moment::heap);
        Span {
            peak: std::cmp::max_by_key(self.peak, later.peak, Moment::heap),
            floor: Moment { pause: self.floor.pause.max(later.floor.pause), ..floor },
            collections: self.collections + later.collections,
        }
    }
}

#[derive(Clone, Default)]
pub struct History {
    spans: Vec<Span>,
    /// A span has two to this power of collections.
    halvings: u32,
    pub causes: Vec<CauseTotal>,
    pub collections: VecDeque<Collection>,
    /// Summed over the young collections.
    bytes_by_age: Vec<u64>,
    young_collections: u64,
}

fn moment(time: f64, spaces: &Spaces, metaspace: Usage) -> Moment {
    Moment {
        time,
        eden: spaces.eden.used as u64,
        survivors: spaces.survivor.used as u64,
        old: spaces.old.used.saturating_sub(spaces.large) as u64,
        large: spaces.large.min(spaces.old.used) as u64,
        metaspace: metaspace.used as u64,
        pause: 0.0,
    }
}

pub fn now(vm: &Vm) -> Moment {
    moment(vm.started.elapsed().as_secs_f64(), &vm.heap.spaces(), vm.pool_usage(Pool::Metaspace))
}

impl History {
    pub fn add(&mut self, vm: &Vm, Pause { collection, metaspace_before, metaspace_after, .. }: &Pause) {
        let time = collection.start.saturating_duration_since(vm.started).as_secs_f64();
        let pause = collection.pause.as_secs_f64();
        let peak = moment(time, &collection.before, *metaspace_before);
        let floor = Moment { pause, ..moment(time + pause, &collection.after, *metaspace_after) };
        self.add_span(Span { peak, floor, collections: 1 });
        self.add_collection(Collection {
            id: collection.id,
            time,
            kind: if collection.kind == CollectionKind::Young { "Young" } else { "Full" },
            cause: collection.cause.name(),
            pause,
            freed: peak.heap().saturating_sub(floor.heap()),
            promoted: collection.promoted as u64,
            left: floor.heap(),
        });
        if let Some(tenuring) = &collection.tenuring {
            self.young_collections += 1;
            self.bytes_by_age.resize(tenuring.bytes_by_age.len(), 0);
            self.bytes_by_age
                .iter_mut()
                .zip(tenuring.bytes_by_age)
                .for_each(|(sum, bytes)| *sum += bytes as u64);
        }
    }

    fn add_span(&mut self, span: Span) {
        match self.spans.last_mut() {
            Some(last) if last.collections < 1 << self.halvings => *last = last.join(span),
            _ => self.spans.push(span),
        }
        if self.spans.len() > MOST_SPANS {
            self.spans =
                self.spans.chunks(2).filter_map(|pair| pair.iter().copied().reduce(Span::join)).collect();
            self.halvings += 1;
        }
    }

    fn add_collection(&mut self, collection: Collection) {
        let Collection { kind, cause, pause, freed, .. } = collection;
        match self.causes.iter_mut().find(|total| (total.kind, total.cause) == (kind, cause)) {
            Some(total) => {
                (total.count, total.pauses, total.freed) =
                    (total.count + 1, total.pauses + pause, total.freed + freed);
                total.longest_pause = total.longest_pause.max(pause);
            }
            None => self.causes.push(CauseTotal {
                kind,
                cause,
                count: 1,
                pauses: pause,
                longest_pause: pause,
                freed,
            }),
        }
        if self.collections.len() == FIRST_COLLECTIONS + LATEST_COLLECTIONS {
            self.collections.remove(FIRST_COLLECTIONS);
        }
        self.collections.push_back(collection);
    }

    pub fn moments(&self) -> impl Iterator<Item = Moment> {
        let in_order = |span: &Span| {
            if span.peak.time <= span.floor.time { [span.peak, span.floor] } else { [span.floor, span.peak] }
        };
        self.spans.iter().flat_map(in_order)
    }

    /// From age 1 up to the highest that occurred.
    pub fn mean_bytes_by_age(&self) -> Vec<u64> {
        let oldest = self.bytes_by_age.iter().rposition(|&bytes| bytes > 0).unwrap_or(0);
        self.bytes_by_age.iter().skip(1).take(oldest).map(|sum| sum / self.young_collections).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_run_keeps_few_moments_and_its_extremes() {
        let mut history = History::default();
        for number in 0..100_000 {
            let at = |eden, pause| Moment { time: number as f64, eden, pause, ..Moment::default() };
            let (peak, pause) = if number == 777 { (900, 9.0) } else { (100, 1.0) };
            history.add_span(Span { peak: at(peak, 0.0), floor: at(10, pause), collections: 1 });
        }
        let moments: Vec<_> = history.moments().collect();
        assert!((MOST_SPANS..=2 * MOST_SPANS).contains(&moments.len()));
        assert!(moments.is_sorted_by_key(|moment| moment.time));
        assert_eq!(moments.iter().filter(|moment| moment.eden == 900 || moment.pause == 9.0).count(), 2);
    }
}
