//! The frames of a continuation that are off the stack, as ordinary objects that the collector needs no help with.
//!
//! A *chunk* is one `Object[]`: a `byte[]`, the chunk with the older frames, the references in the order in which
//! the bytes call for them, and the mirrors that keep the frames' classes loaded. The bytes are a header, the locks,
//! and then each frame, the newest first: its method, where it stopped, its number of slots, and its live slots.
//! A slot is a byte, with its distance from the one before and a tag, and then the value that the tag calls for.
//!
//! Frames are thawed a few at a time, so a switch costs what the thread has used of its stack since the last.

use std::cell::Cell;
use std::ops::ControlFlow;

use rjvm_gc::Ref;
use rjvm_runtime::metadata::address_of;
use rjvm_runtime::monitor::LockEntry;
use rjvm_runtime::{JResult, KnownClass, Method, MethodTraits, Obj, Thread};

use crate::code::{Translation, WORD};
use crate::dispatch::Value;
use crate::handlers::calls::method_at;
use crate::object::{Object, Place};
use crate::stack::{Frame, HEADER_SLOTS, Position, SlotUse};

const ZERO: u8 = 0;
const REFERENCE: u8 = 1;
const NARROW: u8 = 2;
const WIDE: u8 = 3;
const LONGEST_GAP: usize = 62;
const END_OF_FRAME: u8 = u8::MAX;

const BYTES: u32 = 0;
const OLDER: u32 = 1;
const MONITOR: u32 = 2;

/// What the newest frame was doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Pause {
    Yielding,
    Entering,
    Waiting,
}

/// Places on the stack are in slots, from the continuation's oldest frame.
#[derive(Clone, Copy)]
#[repr(C)]
struct Header {
    /// The byte and the reference where what has yet to be thawed starts.
    next_byte: u32,
    next_reference: u32,
    /// Where the frame that the next one has called starts.
    top: u32,
    /// The end of the highest frame, in this chunk or an older one.
    extent: u32,
    /// Those that have yet to be thawed.
    locks: u32,
    pause: Pause,
    /// A frame's locals may be asked for, which only a frame on the stack can give.
    thaws_whole: bool,
}

/// Valid until the next safepoint.
#[derive(Clone, Copy)]
pub struct Chunk(pub Object);

/// Gathers the bytes, and the roots to read once the arrays are allocated.
#[derive(Default)]
struct Writer {
    bytes: Vec<u8>,
    roots: Vec<*const Ref>,
}

thread_local! {
    /// Kept for its memory.
    static WRITER: Cell<Writer> = Cell::default();
}

impl Writer {
    #[inline(always)]
    fn frame(&mut self, position: Position, method: &Method, slots: usize) {
        let (frame, mut previous) = (position.frame(), 0);
        self.bytes.extend_from_slice(
            &(u64::from(address_of(method)) | (position.saved() as u64) << 32).to_le_bytes(),
        );
        self.bytes.extend_from_slice(&(slots as u16).to_le_bytes());
        position.for_each_live_slot(|slot, usage| {
            // The gap is bridged by zeroing dead slots.
            while slot - previous > LONGEST_GAP {
                self.bytes.push((LONGEST_GAP as u8) << 2 | ZERO);
                previous += LONGEST_GAP;
            }
            let gap = ((slot - std::mem::replace(&mut previous, slot)) as u8) << 2;
            match (usage, frame.get(slot)) {
                (_, 0) => self.bytes.push(gap | ZERO),
                (SlotUse::Reference, _) => {
                    self.bytes.push(gap | REFERENCE);
                    self.roots.push(frame.slot(slot).cast());
                }
                (_, value @ ..=0xFFFF_FFFF) => {
                    self.bytes.push(gap | NARROW);
                    self.bytes.extend_from_slice(&(value as u32).to_le_bytes());
                }
                (_, value) => {
                    self.bytes.push(gap | WIDE);
                    self.bytes.extend_from_slice(&value.to_le_bytes());
                }
            }
        });
        self.bytes.push(END_OF_FRAME);
    }

    fn allocate(&self, thread: &Thread) -> JResult<Obj> {
        let bytes = thread.new_primitive_array(&self.bytes)?;
        let array = thread.new_array_of(thread.known_class(KnownClass::Object)?, 1 + self.roots.len())?;
        let chunk = Chunk(Object::expect(array.raw()));
        chunk.element(BYTES).set(bytes.raw());
        for (index, &root) in (OLDER..).zip(&self.roots) {
            // SAFETY: each is a slot of a frame, a handle or a mirror's entry, which the collector kept current.
            chunk.element(index).set(unsafe { root.read() });
        }
        Ok(array)
    }
}

struct Reader<'a>(&'a [u8]);

impl Reader<'_> {
    #[inline(always)]
    fn take<const N: usize>(&mut self) -> [u8; N] {
        let bytes;
        (bytes, self.0) = self.0.split_first_chunk().expect("the writer stored whole frames");
        *bytes
    }

    /// The method, the saved address and the number of slots of the next frame.
    #[inline(always)]
    fn frame(&mut self) -> (&'static Method, usize, usize) {
        let (method, saved) = (u32::from_le_bytes(self.take()), u32::from_le_bytes(self.take()));
        (method_at(method), saved as usize, u16::from_le_bytes(self.take()).into())
    }

    /// Gives `store` each slot of that frame with its value, which is `None` for the next reference.
    #[inline(always)]
    fn slots(&mut self, mut store: impl FnMut(usize, Option<u64>)) {
        let mut slot = 0;
        while let [byte] = self.take()
            && byte != END_OF_FRAME
        {
            slot += usize::from(byte >> 2);
            let value = match byte & 3 {
                ZERO => Some(0),
                REFERENCE => None,
                NARROW => Some(u32::from_le_bytes(self.take()).into()),
                _ => Some(u64::from_le_bytes(self.take())),
            };
            store(slot, value);
        }
    }
}

/// What is to be frozen. None of it is removed.
pub struct Contents<'a> {
    /// The newest first.
    pub frames: &'a [Position],
    /// Where the continuation's oldest frame is or would be.
    pub base: Frame,
    /// The frames that were never thawed.
    pub older: Option<Obj>,
    /// How many of the thread's locks stay behind.
    pub outer_locks: usize,
    pub pause: Pause,
    /// The object that the newest frame waits for, unless it yields.
    pub monitor: Option<Obj>,
}

/// Makes a chunk.
pub fn freeze(
    thread: &Thread,
    Contents { frames, base, older, outer_locks, pause, monitor }: Contents,
) -> JResult<Obj> {
    static NULL: Ref = Ref::NULL;
    let mut writer = WRITER.take();
    writer.roots.clear();
    writer.bytes.clear();
    writer.bytes.resize(size_of::<Header>(), 0);
    writer.roots.push(older.map_or(&raw const NULL, |older| older.slot()));
    writer.roots.extend(monitor.map(|monitor| monitor.slot().cast_const()));
    let next_reference = 1 + writer.roots.len() as u32;
    let locks = thread.locks.len() - outer_locks;
    if locks > 0 {
        for entry in &thread.locks.to_vec()[outer_locks..] {
            writer.bytes.push(entry.is_nested().into());
            writer.roots.push(Object::expect(entry.object).handle(thread).slot());
        }
    }

    let place = |frame: Frame| (frame.address() - base.address()) / WORD;
    let method_of = |position: &Position| position.frame().method().expect("an entry frame pins its thread");
    let top = place(frames[0].free_frame());
    let mut extent = older.map_or(0, |older| Chunk::of(older).extent()).max(top);
    let (mut thaws_whole, mut has_unloadable) = (false, false);
    frames.iter().fold(top, |above, position| {
        let (method, start) = (method_of(position), place(position.frame()));
        writer.frame(*position, method, above - start - HEADER_SLOTS);
        extent = extent.max(start + Translation::of(method).map_or(0, |code| code.frame_slots.into()));
        thaws_whole |= method.traits.contains(MethodTraits::INSPECTED);
        has_unloadable |= method.class().is_unloadable();
        start
    });
    if has_unloadable {
        let classes =
            frames.iter().map(|position| method_of(position).class()).filter(|class| class.is_unloadable());
        writer.roots.extend(classes.map(|class| class.mirror().slot().cast_const()));
    }

    let chunk = writer.allocate(thread);
    WRITER.set(writer);
    let (next_byte, top, extent, locks) =
        (size_of::<Header>() as u32, top as u32, extent as u32, locks as u32);
    Chunk::of(chunk?).header().set(Header {
        next_byte,
        next_reference,
        top,
        extent,
        locks,
        pause,
        thaws_whole,
    });
    chunk
}

impl Chunk {
    pub fn of(handle: Obj) -> Self {
        Self(Object::expect(handle.raw()))
    }

    #[inline(always)]
    fn element(self, index: u32) -> Place<Ref> {
        self.0.element(index).expect("the writer stored every reference")
    }

    fn bytes(self) -> Object {
        Object::expect(self.element(BYTES).get())
    }

    fn header<'a>(self) -> &'a Cell<Header> {
        &self.bytes().data()[0]
    }

    fn unread<'a>(self) -> Reader<'a> {
        Reader(&self.bytes().elements()[self.header().get().next_byte as usize..])
    }

    fn older(self) -> Option<Self> {
        Object::new(self.element(OLDER).get()).map(Self)
    }

    pub fn pause(self) -> Pause {
        self.header().get().pause
    }

    /// In slots, from the oldest frame to the end of the highest.
    pub fn extent(self) -> usize {
        self.header().get().extent as usize
    }

    /// Of a chunk that has not been thawed from.
    pub fn monitor(self) -> Option<Object> {
        (self.pause() != Pause::Yielding).then(|| Object::expect(self.element(MONITOR).get()))
    }

    /// Puts back the locks and up to `count` frames, each as far above `base` as it was.
    pub fn thaw(self, thread: &Thread, base: Frame, count: usize) -> Thawed {
        let (mut header, mut reader) = (self.header().get(), self.unread());
        if std::mem::replace(&mut header.pause, Pause::Yielding) != Pause::Yielding {
            self.element(MONITOR).set(Ref::NULL);
        }
        // What stayed in the chunk would outlive the frame that it has gone to.
        let mut take_reference = || {
            header.next_reference += 1;
            let reference = self.element(header.next_reference - 1).get();
            self.element(header.next_reference - 1).set(Ref::NULL);
            reference
        };
        for _ in 0..std::mem::take(&mut header.locks) {
            let entry = if reader.take() == [0] { LockEntry::first } else { LockEntry::nested };
            thread.locks.push(entry(take_reference()));
        }
        let mut next_frame = |reader: &mut Reader| {
            let (method, saved, slots) = reader.frame();
            header.top -= (slots + HEADER_SLOTS) as u32;
            let frame = base.above(header.top as usize);
            reader.slots(|slot, value| frame.set(slot, value.unwrap_or_else(|| take_reference().to_slot())));
            (Position::new(saved, frame), method)
        };
        let (newest, mut method) = next_frame(&mut reader);
        let mut oldest = newest.frame();
        for _ in 1..if header.thaws_whole { usize::MAX } else { count } {
            if reader.0.is_empty() {
                break;
            }
            let (caller, caller_method) = next_frame(&mut reader);
            oldest.link(caller.frame(), caller.saved(), Some(method));
            (oldest, method) = (caller.frame(), caller_method);
        }
        header.next_byte = self.bytes().length() - reader.0.len() as u32;
        self.header().set(header);
        Thawed {
            newest,
            oldest: (oldest, method),
            rest: if reader.0.is_empty() { self.older() } else { Some(self) },
        }
    }

    /// Visits the frames of this chunk and the older ones, the newest first.
    pub fn walk(self, mut visit: impl FnMut(rjvm_runtime::Frame) -> ControlFlow<()>) -> ControlFlow<()> {
        for chunk in std::iter::successors(Some(self), |chunk| chunk.older()) {
            let mut reader = Reader(&chunk.unread().0[chunk.header().get().locks as usize..]);
            while !reader.0.is_empty() {
                let (method, saved, _) = reader.frame();
                reader.slots(|_, _| {});
                let bci = Translation::of(method).and_then(|code| code.bci_at(saved - 1)).unwrap_or(0);
                visit(rjvm_runtime::Frame { method, bci })?;
            }
        }
        ControlFlow::Continue(())
    }
}

pub struct Thawed {
    pub newest: Position,
    /// It has no header yet.
    pub oldest: (Frame, &'static Method),
    /// The chunk that has the next frame.
    pub rest: Option<Chunk>,
}
