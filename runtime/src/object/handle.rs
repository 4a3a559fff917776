//! Handles: how Rust code holds objects that the collector may move.

use std::cell::{Cell, UnsafeCell};
use std::fmt;
use std::ptr::NonNull;

use rjvm_gc::{CellKind, Ref, RootCell};

use crate::{Class, JResult, KnownClass, Thread};

/// An object, never null: the address of a root slot that the collector keeps up to date.
///
/// A local handle is valid on its own thread, until the enclosing [`Thread::scope`] or native
/// method ends. It may only be used while the thread is in the VM.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Obj(NonNull<Ref>);

impl Obj {
    /// The object in a slot, such as a frame's or a JNI reference. A null slot is null.
    ///
    /// # Safety
    /// `slot` is null or a root, which keeps its object for as long as the result is used.
    #[inline]
    pub unsafe fn from_slot(slot: *mut Ref) -> Option<Obj> {
        NonNull::new(slot).map(Obj).filter(|object| !object.raw().is_null())
    }

    #[inline]
    pub fn slot(self) -> *mut Ref {
        self.0.as_ptr()
    }

    /// Valid only until the next safepoint.
    #[inline]
    pub fn raw(self) -> Ref {
        // SAFETY: a handle's slot outlives it. The collector changes it behind the compiler's back.
        unsafe { self.0.read_volatile() }
    }

    #[inline]
    pub fn raw_or_null(object: Option<Obj>) -> Ref {
        object.map_or(Ref::NULL, Obj::raw)
    }

    #[inline]
    pub fn class(self) -> &'static Class {
        // SAFETY: the object is live, and keeps its class loaded.
        unsafe { Class::with_index(self.raw().class_index()) }
    }

    #[inline]
    pub fn is_instance_of(self, class: &Class) -> bool {
        self.class().is_subtype_of(class)
    }

    #[inline]
    pub fn is_a(self, known: KnownClass) -> bool {
        self.class().is_a(known)
    }
}

/// Identity.
impl PartialEq for Obj {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.raw() == other.raw()
    }
}

impl fmt::Debug for Obj {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}@{:x}", self.class(), self.raw().address())
    }
}

const CHUNK: usize = 256;

/// A thread's local handles: a stack of root slots that never move.
#[derive(Default)]
pub struct Handles {
    count: Cell<usize>,
    chunks: UnsafeCell<Vec<NonNull<[Ref; CHUNK]>>>,
    /// At least as many as the slots that were deleted below one in use. Only those hold null.
    holes: Cell<usize>,
    /// Where the last search for a hole ended.
    rover: Cell<usize>,
}

/// A height of the stack of handles.
#[derive(Clone, Copy, Default)]
pub struct HandleMark(usize);

impl Handles {
    #[inline]
    pub fn mark(&self) -> HandleMark {
        HandleMark(self.count.get())
    }

    /// Ends every handle made since the mark.
    #[inline]
    pub fn release(&self, mark: HandleMark) {
        self.count.set(mark.0);
    }

    pub(crate) fn release_all(&self) {
        self.count.set(0);
    }

    /// Lets go of one handle's object, and takes back the empty slots above `floor`.
    #[inline]
    pub fn delete(&self, object: Obj, floor: HandleMark) {
        // SAFETY: the slot is a live root of this thread.
        unsafe { object.slot().write(Ref::NULL) };
        let before = self.count.get();
        while self.count.get() > floor.0 && self.is_hole(self.count.get() - 1) {
            self.count.set(self.count.get() - 1);
        }
        self.holes.set((self.holes.get() + 1).saturating_sub(before - self.count.get()));
    }

    #[inline]
    fn is_hole(&self, index: usize) -> bool {
        // SAFETY: slots below the count exist.
        unsafe { self.slot(index).read() }.is_null()
    }

    /// A handle in a hole above `floor`, if holes are so many that finding one is cheap.
    #[cold]
    fn fill_hole(&self, reference: Ref, floor: HandleMark) -> Option<Obj> {
        let (count, holes) = (self.count.get(), self.holes.get());
        if holes * 2 < count.saturating_sub(floor.0) {
            return None;
        }
        let rover = self.rover.get().min(count).max(floor.0);
        let found = (rover..count).chain(floor.0..rover.min(count)).find(|&index| self.is_hole(index));
        self.holes.set(found.map_or(0, |_| holes - 1));
        self.rover.set(found?);
        // SAFETY: the slot exists, and is a root.
        unsafe {
            self.slot(found?).write(reference);
            Obj::from_slot(self.slot(found?))
        }
    }

    /// Whether `slot` is one of the handles in use.
    pub fn contains(&self, slot: *mut Ref) -> bool {
        (0..self.count.get()).any(|index| self.slot(index) == slot)
    }

    #[inline]
    fn push(&self, reference: Ref) -> Obj {
        let index = self.count.get();
        let slot = self.slot(index);
        self.count.set(index + 1);
        // SAFETY: the slot lies in a chunk, which is never null.
        unsafe {
            slot.write(reference);
            Obj(NonNull::new_unchecked(slot))
        }
    }

    /// The slot at `index`, which is at most the count.
    #[inline]
    fn slot(&self, index: usize) -> *mut Ref {
        // SAFETY: only the owning thread, or the collector while that is stopped, comes here.
        let chunks = unsafe { &mut *self.chunks.get() };
        if index / CHUNK == chunks.len() {
            add_chunk(chunks);
        }
        chunks[index / CHUNK].as_ptr().cast::<Ref>().wrapping_add(index % CHUNK)
    }

    pub(crate) fn visit(&self, visit: &mut dyn FnMut(*mut Ref)) {
        (0..self.count.get()).for_each(|index| visit(self.slot(index)));
    }
}

#[cold]
fn add_chunk(chunks: &mut Vec<NonNull<[Ref; CHUNK]>>) {
    chunks.push(NonNull::from(Box::leak(Box::new([Ref::NULL; CHUNK]))));
}

impl Thread {
    /// A new local handle; none for null.
    ///
    /// # Safety
    /// `reference` was read from a root or an object since the last safepoint.
    #[inline]
    pub unsafe fn handle(&self, reference: Ref) -> Option<Obj> {
        (!reference.is_null()).then(|| self.handles.push(reference))
    }

    /// A new local handle of the same object.
    #[inline]
    pub fn local(&self, object: Obj) -> Obj {
        self.handles.push(object.raw())
    }

    /// As [`Thread::local`], for C code, whose loops may delete handles in any order.
    #[inline]
    pub fn jni_local(&self, object: Obj) -> Obj {
        const TOLERATED_HOLES: usize = 64;
        let reused = || self.handles.fill_hole(object.raw(), self.jni_locals.floor());
        (self.handles.holes.get() > TOLERATED_HOLES)
            .then(reused)
            .flatten()
            .unwrap_or_else(|| self.local(object))
    }

    /// A new local handle of what a root cell holds.
    #[inline]
    pub fn load_cell(&self, cell: RootCell) -> Option<Obj> {
        // SAFETY: a cell is a root.
        unsafe { self.handle(cell.get()) }
    }

    /// A root that outlives scopes and threads, until the heap is told to free it.
    pub fn new_cell(&self, kind: CellKind, object: Obj) -> RootCell {
        self.vm().heap.new_cell(kind, object.raw())
    }

    /// Runs `body`, then ends the handles that it made. The result must hold none of them.
    #[inline]
    pub fn scope<T>(&self, body: impl FnOnce() -> T) -> T {
        let mark = self.handles.mark();
        let result = body();
        self.handles.release(mark);
        result
    }

    /// As [`Thread::scope`], for a body whose result is an object.
    pub fn scope_returning(&self, body: impl FnOnce() -> JResult<Obj>) -> JResult<Obj> {
        self.scope(|| body().map(Obj::raw)).map(|reference| self.handles.push(reference))
    }
}
