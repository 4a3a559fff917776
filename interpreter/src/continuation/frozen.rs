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
pub struct Header {
    /// The byte and the reference where what has yet to be thawed starts.
    next_byte: u32,
    next_reference: u32,
    /// Where the frame that the next one has called starts.
    top: u32,
    /// The end of the highest frame, in this chunk or an older one.
    pub extent: u32,
    /// Those that have yet to be thawed.
    locks: u32,
    pub pause: Pause,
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
    /// Leaves room for the header, which it gives.
    fn write(&mut self, thread: &Thread, contents: Contents) -> Header {
        static NULL: Ref = Ref::NULL;
        let Contents { base, older, outer_locks, pause, monitor } = contents;
        self.roots.clear();
        self.bytes.clear();
        self.bytes.extend_from_slice(&[0; size_of::<Header>()]);
        self.roots.push(older.map_or(&raw const NULL, |older| older.slot()));
        self.roots.extend(monitor.map(|monitor| monitor.slot().cast_const()));
        let place = |frame: Frame| ((frame.address() - base.address()) / WORD) as u32;
        let top = place(Position::of(thread).free_frame());
        let mut header = Header {
            next_byte: size_of::<Header>() as u32,
            next_reference: 1 + self.roots.len() as u32,
            top,
            extent: older.map_or(0, |older| Chunk::of(older).header().extent).max(top),
            locks: (thread.locks.len() - outer_locks) as u32,
            pause,
            thaws_whole: false,
        };
        if header.locks > 0 {
            for entry in &thread.locks.to_vec()[outer_locks..] {
                self.bytes.push(entry.is_nested().into());
                self.roots.push(Object::expect(entry.object).handle(thread).slot());
            }
        }

        let method_of =
            |position: Position| position.frame().method().expect("an entry frame pins its thread");
        let (mut above, mut has_unloadable) = (top, false);
        for position in frames_from(thread, base) {
            let (method, start) = (method_of(position), place(position.frame()));
            self.frame(position, method, (above - start) as usize - HEADER_SLOTS);
            let size = Translation::of(method).map_or(0, |code| code.frame_slots.into());
            header.extent = header.extent.max(start + size);
            header.thaws_whole |= method.traits.contains(MethodTraits::INSPECTED);
            has_unloadable |= method.class().is_unloadable();
            above = start;
        }
        if has_unloadable {
            let classes = frames_from(thread, base).map(|position| method_of(position).class());
            let unloadable = classes.filter(|class| class.is_unloadable());
            self.roots.extend(unloadable.map(|class| class.mirror().slot().cast_const()));
        }
        header
    }

    #[inline(always)]
    fn frame(&mut self, position: Position, method: &Method, slots: usize) {
        let (frame, mut previous) = (position.frame(), 0);
        let head = u128::from(address_of(method)) | (position.saved() as u128) << 32 | (slots as u128) << 64;
        self.bytes.extend_from_slice(&head.to_le_bytes()[..10]);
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

/// The thread's frames down to the one at `base`, the newest first.
#[inline(always)]
pub fn frames_from(thread: &Thread, base: Frame) -> impl Iterator<Item = Position> {
    Position::all(thread).take_while(move |position| position.frame() >= base)
}

/// What is to be frozen. None of it is removed.
pub struct Contents {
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
pub fn freeze(thread: &Thread, contents: Contents) -> JResult<Obj> {
    let mut writer = WRITER.take();
    let header = writer.write(thread, contents);
    let chunk = writer.allocate(thread);
    WRITER.set(writer);
    chunk.inspect(|&chunk| Chunk::of(chunk).header_cell().set(header))
}

impl Chunk {
    pub fn of(handle: Obj) -> Self {
        Self(Object::expect(handle.raw()))
    }

    #[inline(always)]
    fn element(self, index: u32) -> Place<Ref> {
        self.0.element(index).expect("the writer stored every reference")
    }

    /// What stayed in the chunk would outlive the frame that it has gone to.
    #[inline(always)]
    fn take(self, next: &mut u32) -> Ref {
        let element = self.element(*next);
        let reference = element.get();
        element.set(Ref::NULL);
        *next += 1;
        reference
    }

    fn bytes(self) -> Object {
        Object::expect(self.element(BYTES).get())
    }

    fn header_cell<'a>(self) -> &'a Cell<Header> {
        &self.bytes().data()[0]
    }

    pub fn header(self) -> Header {
        self.header_cell().get()
    }

    fn older(self) -> Option<Self> {
        Object::new(self.element(OLDER).get()).map(Self)
    }

    /// Of a chunk that did not yield, and has not been thawed from.
    pub fn monitor(self) -> Object {
        Object::expect(self.element(MONITOR).get())
    }

    /// Puts back the locks and up to `count` frames, each as far above `base` as it was.
    pub fn thaw(self, thread: &Thread, base: Frame, count: usize) -> Thawed {
        let (cell, bytes) = (self.header_cell(), self.bytes().elements());
        let mut header = cell.get();
        let mut reader = Reader(&bytes[header.next_byte as usize..]);
        if std::mem::replace(&mut header.pause, Pause::Yielding) != Pause::Yielding {
            self.element(MONITOR).set(Ref::NULL);
        }
        for _ in 0..std::mem::take(&mut header.locks) {
            let entry = if reader.take() == [0] { LockEntry::first } else { LockEntry::nested };
            thread.locks.push(entry(self.take(&mut header.next_reference)));
        }

        let mut left = if header.thaws_whole { usize::MAX } else { count };
        let (mut newest, mut callee) = (None, None::<(Frame, &Method)>);
        let (newest, oldest) = loop {
            let (method, saved, slots) = reader.frame();
            header.top -= (slots + HEADER_SLOTS) as u32;
            let frame = base.above(header.top as usize);
            reader.slots(|slot, value| {
                frame.set(slot, value.unwrap_or_else(|| self.take(&mut header.next_reference).to_slot()));
            });
            if let Some((callee, its_method)) = callee.replace((frame, method)) {
                callee.link(frame, saved, Some(its_method));
            }
            let newest = *newest.get_or_insert(Position::new(saved, frame));
            left -= 1;
            if left == 0 || reader.0.is_empty() {
                break (newest, (frame, method));
            }
        };
        header.next_byte = (bytes.len() - reader.0.len()) as u32;
        cell.set(header);
        Thawed { newest, oldest, rest: if reader.0.is_empty() { self.older() } else { Some(self) } }
    }

    /// Visits the frames of this chunk and the older ones, the newest first.
    pub fn walk(self, mut visit: impl FnMut(rjvm_runtime::Frame) -> ControlFlow<()>) -> ControlFlow<()> {
        for chunk in std::iter::successors(Some(self), |chunk| chunk.older()) {
            let Header { next_byte, locks, .. } = chunk.header();
            let mut reader = Reader(&chunk.bytes().elements()[(next_byte + locks) as usize..]);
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
