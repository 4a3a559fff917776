//! The frames of an unmounted continuation, as ordinary objects that the collector needs no help with.
//!
//! They are one `Object[]`: a `byte[]`, the references in the order in which the bytes call for them, and the
//! mirrors that keep the frames' classes loaded. The bytes are a header and then each frame, oldest first:
//! its method, where it stopped, its number of slots, and the slots in groups of four. A group is a byte of
//! two-bit tags followed by the values that they call for. Dead slots take no room.

use rjvm_gc::Ref;
use rjvm_runtime::metadata::address_of;
use rjvm_runtime::monitor::LockEntry;
use rjvm_runtime::{JResult, KnownClass, Method, Obj, Thread};
use smallvec::SmallVec;

use crate::code::WORD;
use crate::dispatch::Value;
use crate::handlers::calls::method_at;
use crate::object::Object;
use crate::stack::{Frame, HEADER_SLOTS, Position, SlotUse};

const ZERO: u8 = 0;
const REFERENCE: u8 = 1;
const NARROW: u8 = 2;
const WIDE: u8 = 3;

/// What the newest frame was doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pause {
    Yielding,
    Entering,
    Waiting,
}

/// A sequence of frames and locks, copied to the heap.
#[derive(Clone, Copy)]
pub struct Frozen(pub Obj);

/// Gathers the bytes, and the roots to read once the arrays are allocated.
#[derive(Default)]
struct Writer {
    bytes: SmallVec<[u8; 512]>,
    roots: SmallVec<[*const Ref; 64]>,
}

impl Writer {
    fn number(&mut self, value: u64, size: usize) {
        self.bytes.extend_from_slice(&value.to_le_bytes()[..size]);
    }

    fn frame(&mut self, position: Position, slots: usize) {
        let frame = position.frame();
        self.number(frame.method().map_or(0, address_of).into(), 4);
        self.number(position.saved() as u64, 4);
        self.number(slots as u64, 2);
        position.with_slot_uses(|uses| {
            let mut tags = 0;
            for slot in 0..slots {
                if slot % 4 == 0 {
                    tags = self.bytes.len();
                    self.bytes.push(0);
                }
                let tag = self.slot(frame, slot, uses.get(slot).copied().unwrap_or(SlotUse::Dead));
                self.bytes[tags] |= tag << (slot % 4 * 2);
            }
        });
    }

    fn slot(&mut self, frame: Frame, slot: usize, usage: SlotUse) -> u8 {
        match (usage, frame.get(slot)) {
            (SlotUse::Dead, _) | (_, 0) => ZERO,
            (SlotUse::Reference, _) => {
                self.roots.push(frame.slot(slot).cast());
                REFERENCE
            }
            (SlotUse::Primitive, value) => {
                let is_narrow = value <= u32::MAX.into();
                self.number(value, if is_narrow { 4 } else { 8 });
                if is_narrow { NARROW } else { WIDE }
            }
        }
    }
}

/// Valid until the next safepoint.
struct Reader<'a> {
    bytes: &'a [u8],
    references: std::slice::Iter<'a, Ref>,
}

struct Header {
    pause: Pause,
    /// In slots, from the oldest frame to the end of the newest.
    extent: usize,
    locks: usize,
}

impl Reader<'_> {
    fn number(&mut self, size: usize) -> u64 {
        let mut value = [0; 8];
        let (bytes, rest) = self.bytes.split_at(size);
        value[..size].copy_from_slice(bytes);
        self.bytes = rest;
        u64::from_le_bytes(value)
    }

    fn reference(&mut self) -> Ref {
        *self.references.next().expect("the writer stored every reference")
    }

    fn lock(&mut self) -> LockEntry {
        if self.number(1) == 0 {
            LockEntry::first(self.reference())
        } else {
            LockEntry::nested(self.reference())
        }
    }

    /// The method, the saved address and the number of slots of the next frame. Its slots go to `store`.
    fn frame(&mut self, mut store: impl FnMut(usize, u64)) -> (&'static Method, usize, usize) {
        let (method, saved, slots) =
            (self.number(4) as u32, self.number(4) as usize, self.number(2) as usize);
        let mut tags = 0;
        for slot in 0..slots {
            tags = if slot % 4 == 0 { self.number(1) as u8 } else { tags >> 2 };
            let value = match tags & 3 {
                ZERO => 0,
                REFERENCE => self.reference().to_slot(),
                NARROW => self.number(4),
                _ => self.number(8),
            };
            store(slot, value);
        }
        (method_at(method), saved, slots)
    }
}

impl Frozen {
    /// Copies frames, given the newest first, and the thread's locks beyond the first `outer_locks`. Neither
    /// is removed. `monitor` is the object that the newest frame waits for.
    pub fn new(
        thread: &Thread,
        frames: &[Position],
        outer_locks: usize,
        pause: Pause,
        monitor: Option<Obj>,
    ) -> JResult<Self> {
        let (newest, oldest) = (frames[0], frames[frames.len() - 1]);
        let distance = |lower: Frame, upper: Frame| (upper.address() - lower.address()) / WORD;
        let mut writer = Writer::default();
        writer.number(pause as u64, 1);
        writer.number(distance(oldest.frame(), newest.free_frame()) as u64, 4);
        writer.number((thread.locks.len() - outer_locks) as u64, 4);
        writer.roots.extend(monitor.map(|monitor| monitor.slot().cast_const()));
        for entry in if thread.locks.len() > outer_locks { thread.locks.to_vec() } else { Vec::new() }
            .iter()
            .skip(outer_locks)
        {
            writer.number(entry.is_nested().into(), 1);
            writer.roots.push(Object::expect(entry.object).handle(thread).slot());
        }
        for pair in frames.windows(2).rev() {
            writer.frame(pair[1], distance(pair[1].frame(), pair[0].frame()) - HEADER_SLOTS);
        }
        writer.frame(newest, newest.with_slot_uses(<[_]>::len));
        let classes = frames.iter().filter_map(|position| position.frame().method()).map(Method::class);
        writer.roots.extend(
            classes.filter(|class| class.is_unloadable()).map(|class| class.mirror().slot().cast_const()),
        );

        let bytes = thread.new_primitive_array(&writer.bytes)?;
        let array = thread.new_array_of(thread.known_class(KnownClass::Object)?, 1 + writer.roots.len())?;
        for (index, &root) in [bytes.slot().cast_const()].iter().chain(&writer.roots).enumerate() {
            // SAFETY: each is a slot of a frame, a handle or a mirror's entry, which the collector kept current.
            array.set_element(index, unsafe { Obj::from_slot(root.cast_mut()) });
        }
        Ok(Self(array))
    }

    /// The reader is after the header; what comes next is the monitor, unless the pause is a yield.
    fn open<'a>(self) -> (Header, Reader<'a>) {
        let mut references = Object::expect(self.0.raw()).elements::<Ref>().iter();
        let bytes = Object::expect(*references.next().expect("the bytes come first")).elements();
        let mut reader = Reader { bytes, references };
        let pause = [Pause::Yielding, Pause::Entering, Pause::Waiting][reader.number(1) as usize];
        (Header { pause, extent: reader.number(4) as usize, locks: reader.number(4) as usize }, reader)
    }

    pub fn pause(self) -> Pause {
        self.open().0.pause
    }

    pub fn extent(self) -> usize {
        self.open().0.extent
    }

    pub fn monitor(self, thread: &Thread) -> Option<Obj> {
        self.0.element(thread, 1).filter(|_| self.pause() != Pause::Yielding)
    }

    /// Gives each lock to `visit`, and leaves the reader at the frames.
    fn open_frames<'a>(self, mut visit: impl FnMut(LockEntry)) -> Reader<'a> {
        let (header, mut reader) = self.open();
        if header.pause != Pause::Yielding {
            reader.reference();
        }
        (0..header.locks).for_each(|_| visit(reader.lock()));
        reader
    }

    /// Rebuilds the frames from `first`, as if `caller` had called the oldest, and returns the newest.
    pub fn thaw(self, thread: &Thread, mut caller: Position, first: Frame) -> Position {
        let (mut reader, mut frame) = (self.open_frames(|entry| thread.locks.push(entry)), first);
        while !reader.bytes.is_empty() {
            let (method, saved, slots) = reader.frame(|slot, value| frame.set(slot, value));
            frame.link(caller.frame(), caller.saved(), Some(method));
            (caller, frame) = (Position::new(saved, frame), frame.above(slots + HEADER_SLOTS));
        }
        caller
    }

    /// Each frame's method and saved address, the oldest first.
    pub fn methods(self) -> Vec<(&'static Method, usize)> {
        let mut reader = self.open_frames(|_| {});
        let next = || {
            (!reader.bytes.is_empty())
                .then(|| reader.frame(|_, _| {}))
                .map(|(method, saved, _)| (method, saved))
        };
        std::iter::from_fn(next).collect()
    }
}
