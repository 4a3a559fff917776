//! One worker of a young collection: it copies objects depth first, so that children follow parents.

use std::ops::Range;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::exchange::Exchange;
use super::references::{Clearing, Trace};
use super::work::{self, NEIGHBOURHOOD, Task};
use crate::address_map::{OBJECT_ALIGNMENT, SURVIVORS};
use crate::header::{AGE_SHIFT, FORWARDED, HASH_SHIFT, LOCK_MASK, MAX_AGE};
use crate::object::{Kind, Layout, Ref, Slot};
use crate::raw;
use crate::space::{self, Memory, OldSpace, Promoter, SurvivorBuffer, Survivors};
use crate::tables::bitmap::{Access, STARTS};
use crate::tables::cards::{self, CARD_SIZE};

/// The header of an object that one worker is copying while others may want it.
const BEING_COPIED: u64 = FORWARDED;
const AGE_MASK: u64 = (MAX_AGE as u64) << AGE_SHIFT;

/// What was copied.
#[derive(Default)]
pub(super) struct Copied {
    /// Bytes that stayed young, by their new age.
    pub bytes_by_age: [usize; MAX_AGE as usize + 1],
    /// Bytes that came from Eden, wherever they went.
    pub from_eden: usize,
    pub promoted: usize,
    /// References whose referents were left alone.
    pub discovered: Vec<Ref>,
}

impl Copied {
    pub fn total(&self) -> usize {
        self.bytes_by_age.iter().sum::<usize>() + self.promoted
    }
}

pub(super) struct Evacuator<'a> {
    survivors: &'a Survivors,
    old: &'a OldSpace,
    promoter: &'a mut Promoter,
    buffer: SurvivorBuffer,
    tenuring_threshold: u64,
    clearing: Clearing,
    /// Set while other workers run too.
    pub exchange: Option<&'a Exchange<Task>>,
    /// Slots that hold objects which have not been forwarded through them, and runs not yet looked at.
    /// Each slot comes here once, so a young object in it is never a copy.
    stack: Vec<Task>,
    copied: Copied,
}

impl<'a> Evacuator<'a> {
    pub fn new(
        memory: &'a Memory,
        promoter: &'a mut Promoter,
        tenuring_threshold: u8,
        clearing: Clearing,
    ) -> Self {
        Self {
            survivors: &memory.survivors,
            old: &memory.old,
            promoter,
            buffer: SurvivorBuffer::default(),
            tenuring_threshold: tenuring_threshold.into(),
            clearing,
            exchange: None,
            stack: Vec::new(),
            copied: Copied::default(),
        }
    }

    /// Queues the slots of ascending dirty cards. It copies nothing: promotion would change what is on the cards.
    pub fn queue_cards(&mut self, cards: &[usize]) {
        let large_start = self.old.large_extent().start;
        let (small, large) = cards.split_at(cards.partition_point(|&card| card < large_start));
        // Finding the objects first lets their headers load while others are being looked for.
        const BATCH: usize = 16;
        let mut found = Vec::new();
        small.iter().for_each(|&card| raw::prefetch(STARTS.word_address(card)));
        for batch in small.chunks(BATCH) {
            for &card in batch {
                raw::prefetch(card);
                raw::prefetch(card + CARD_SIZE - 1);
                space::for_each_object_on_card(card, |object| {
                    raw::prefetch(object.address());
                    found.push((object, card));
                });
            }
            found.drain(..).for_each(|(object, card)| self.queue_part(object, &(card..card + CARD_SIZE)));
        }

        let mut holder = 0..0;
        for &card in large {
            if !holder.contains(&card) {
                holder = self.old.large_object_at(card).unwrap_or_default();
            }
            if !holder.is_empty() {
                self.queue_part(Ref::from_address(holder.start), &(card..card + CARD_SIZE));
            }
        }
    }

    /// Queues the slots of an old object that lie in `window`. Its referent, if any, is strong here.
    #[inline(always)]
    fn queue_part(&mut self, object: Ref, window: &Range<usize>) {
        let layout = object.layout();
        if layout.kind() == Kind::ReferenceArray {
            let elements = layout.elements(object);
            self.queue_run(elements.start.max(window.start)..elements.end.min(window.end));
        } else {
            layout.for_each_slot_in(object, window, |slot| self.queue(slot));
        }
    }

    #[inline(always)]
    pub fn queue_run(&mut self, slots: Range<usize>) {
        if !slots.is_empty() {
            self.stack.push(Task::run(slots));
        }
    }

    #[inline(always)]
    fn queue(&mut self, slot: Slot) {
        let object = slot.get();
        if object.is_young() {
            raw::prefetch(object.address());
            self.stack.push(Task::single(slot.address()));
        }
    }

    /// The new value of one of the runtime's roots.
    pub fn forward_root(&mut self, object: Ref) -> Ref {
        if self.is_condemned(object) { self.forward(object) } else { object }
    }

    fn is_condemned(&self, object: Ref) -> bool {
        let to_space = self.survivors.used().start;
        object.is_young() && !(to_space..to_space + SURVIVORS[0].len()).contains(&object.address())
    }

    /// Works until nothing is left, for this worker or any other.
    pub fn drain(&mut self) {
        // Offering work wakes a thread, which a list with a few side branches is not worth at every node.
        const TASKS_BETWEEN_OFFERS: usize = 256;
        let mut done = 0usize;
        loop {
            while let Some(task) = self.stack.pop() {
                self.prefetch_deeper_tasks();
                if task.is_run() {
                    work::first_piece(task.slots(), &mut self.stack).for_each(|slot| self.queue(slot));
                } else {
                    let slot = Slot::at(task.address());
                    cards::store(slot, self.forward(slot.get()));
                }
                done += 1;
                if let Some(exchange) = self.exchange.filter(|_| done.is_multiple_of(TASKS_BETWEEN_OFFERS)) {
                    exchange.share(&mut self.stack);
                }
            }
            let Some(tasks) = self.exchange.and_then(Exchange::steal) else { return };
            self.stack.extend(tasks);
        }
    }

    /// Slots from dirty cards are scattered, and were queued too long ago to be in the nearest cache.
    #[inline(always)]
    fn prefetch_deeper_tasks(&self) {
        if let Some([far, _, _, _, _, _, near, ..]) = self.stack.last_chunk::<12>() {
            raw::prefetch(far.address());
            raw::prefetch(Slot::at(near.address()).get().address());
        }
    }

    #[inline(always)]
    fn forward(&mut self, object: Ref) -> Ref {
        let word = object.header_word();
        let header = word.load(Acquire);
        if header & LOCK_MASK == FORWARDED {
            return if header == BEING_COPIED { await_copy(word) } else { forwardee(header) };
        }
        if self.exchange.is_some() && word.compare_exchange(header, BEING_COPIED, Acquire, Relaxed).is_err() {
            return await_copy(word);
        }
        // Objects that were born together tend to survive together, and a list gives no earlier warning.
        raw::prefetch(object.address() + NEIGHBOURHOOD);
        raw::prefetch(object.address() - NEIGHBOURHOOD);
        let layout = Layout::of_header(header);
        let copy = self.copy(object, header, layout.size_of(object));
        word.store(u64::from(copy.bits()) << HASH_SHIFT | FORWARDED, Release);
        self.scan(copy, layout);
        copy
    }

    #[inline(always)]
    fn copy(&mut self, object: Ref, mut header: u64, bytes: usize) -> Ref {
        const SHORT: usize = 64;
        let age = (header & AGE_MASK) >> AGE_SHIFT;
        self.copied.from_eden += if age == 0 { bytes } else { 0 };
        let young =
            if age < self.tenuring_threshold { self.buffer.allocate(self.survivors, bytes) } else { None };
        let address = if let Some(address) = young {
            header += 1 << AGE_SHIFT;
            self.copied.bytes_by_age[(age as usize + 1) & MAX_AGE as usize] += bytes;
            address
        } else {
            self.copied.promoted += bytes;
            self.promoter.allocate(self.old, bytes, Access::Exclusive)
        };
        raw::prefetch(address + NEIGHBOURHOOD);
        if bytes <= SHORT {
            let mut offset = OBJECT_ALIGNMENT;
            while offset < bytes {
                let word = raw::at::<AtomicU64>(object.address() + offset).load(Relaxed);
                raw::at::<AtomicU64>(address + offset).store(word, Relaxed);
                offset += OBJECT_ALIGNMENT;
            }
        } else {
            let skip = OBJECT_ALIGNMENT;
            raw::copy(object.address() + skip, address + skip, bytes - skip);
        }
        let copy = Ref::from_address(address);
        copy.header_word().store(header, Relaxed);
        copy
    }

    #[inline(always)]
    fn scan(&mut self, copy: Ref, layout: &Layout) {
        layout.for_each_field(copy, |slot| self.queue(slot));
        match layout.kind() {
            Kind::Instance | Kind::PrimitiveArray => {}
            Kind::ReferenceArray | Kind::Mirror => self.queue_run(layout.elements(copy)),
            Kind::Reference => self.discover(copy, layout),
        }
    }

    #[inline(never)]
    fn discover(&mut self, reference: Ref, layout: &Layout) {
        let fields = layout.reference_fields();
        let referent = reference.slot(fields.referent);
        if referent.get().is_young() && self.clearing.applies_to(reference, &fields) {
            self.copied.discovered.push(reference);
        } else {
            self.queue(referent);
        }
    }

    /// Takes over the results of a worker that has finished.
    pub fn absorb(&mut self, other: Copied) {
        self.copied.bytes_by_age.iter_mut().zip(other.bytes_by_age).for_each(|(sum, bytes)| *sum += bytes);
        self.copied.from_eden += other.from_eden;
        self.copied.promoted += other.promoted;
        self.copied.discovered.extend(other.discovered);
    }

    pub fn take_discovered(&mut self) -> Vec<Ref> {
        std::mem::take(&mut self.copied.discovered)
    }

    pub fn finish(mut self) -> Copied {
        self.buffer.retire(self.survivors);
        self.promoter.flush(self.old);
        self.copied
    }
}

impl Trace for Evacuator<'_> {
    fn survivor(&self, object: Ref) -> Option<Ref> {
        if !self.is_condemned(object) {
            return Some(object);
        }
        let header = object.header_word().load(Relaxed);
        (header & LOCK_MASK == FORWARDED).then(|| forwardee(header))
    }

    fn resurrect(&mut self, slots: &[Slot]) {
        self.clearing = Clearing::None;
        slots.iter().for_each(|&slot| self.queue(slot));
        self.drain();
    }
}

#[inline(always)]
fn forwardee(header: u64) -> Ref {
    Ref::from_bits((header >> HASH_SHIFT) as u32)
}

#[cold]
fn await_copy(word: &AtomicU64) -> Ref {
    const SPINS: usize = 200;
    let mut attempts = 0;
    while word.load(Acquire) == BEING_COPIED {
        attempts += 1;
        if attempts < SPINS { std::hint::spin_loop() } else { std::thread::yield_now() }
    }
    forwardee(word.load(Acquire))
}
