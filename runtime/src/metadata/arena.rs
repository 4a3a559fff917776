//! Arenas: the metadata of one loader or one hidden class, allocated by bumping and freed together.

use std::alloc::Layout;
use std::sync::Mutex;
use std::sync::atomic::Ordering;

use rjvm_gc::{Heap, RootCell};

use super::{Blocks, HeldSymbol, Late, MethodArea, Symbol};
use crate::thread::lock;

const LARGEST_CHUNK: usize = 64 << 10;

/// What a piece of memory is for. Permanent arenas keep the kinds on separate pages, so that a
/// process touches and copies few pages of the boot image.
#[derive(Clone, Copy)]
enum Use {
    Structure,
    Code,
    WrittenOften,
    ReadRarely,
}

#[derive(Default, Clone, Copy)]
struct Bump {
    top: u32,
    end: u32,
}

/// Starts every chunk.
#[repr(C)]
struct Chunk {
    next: u32,
    size_log2: u16,
    holds_counters: bool,
}

#[derive(Default)]
struct Chunks {
    bumps: [Bump; 4],
    first: u32,
    used: usize,
    committed: usize,
}

pub struct Arena {
    chunks: Mutex<Chunks>,
    cells: List<RootCell>,
    /// The counted symbols that it holds.
    symbols: List<Symbol>,
    permanent: bool,
}

impl Arena {
    /// An empty arena, which lives inside its own first chunk.
    pub(crate) fn create(permanent: bool) -> &'static Arena {
        let arena =
            Arena { chunks: Mutex::default(), cells: List::default(), symbols: List::default(), permanent };
        let home = arena.reserve(Layout::new::<Arena>(), Use::Structure).cast::<Arena>();
        // SAFETY: `home` is fresh memory of the right layout.
        unsafe {
            home.write(arena);
            &*home
        }
    }

    /// Whether what lives here is never unloaded.
    pub fn is_permanent(&self) -> bool {
        self.permanent
    }

    pub fn used_bytes(&self) -> usize {
        lock(&self.chunks).used
    }

    pub fn alloc<T>(&self, value: T) -> &'static mut T {
        self.place(value, Use::Structure)
    }

    pub(crate) fn alloc_slice<T>(
        &self,
        items: impl IntoIterator<Item = T, IntoIter: ExactSizeIterator>,
    ) -> &'static mut [T] {
        self.place_all(items.into_iter(), Use::Structure)
    }

    /// For what is read only while linking, such as the class file.
    pub(crate) fn alloc_cold_slice<T>(
        &self,
        items: impl IntoIterator<Item = T, IntoIter: ExactSizeIterator>,
    ) -> &'static mut [T] {
        self.place_all(items.into_iter(), Use::ReadRarely)
    }

    /// Zeroed room for a class file.
    pub(crate) fn alloc_cold_bytes(&self, length: usize) -> &'static mut [u8] {
        let start = self.reserve(array_layout::<u8>(length), Use::ReadRarely);
        // SAFETY: `reserve` gives that many zeroed bytes, which nothing else uses.
        unsafe { std::slice::from_raw_parts_mut(start, length) }
    }

    /// Zeroed memory for a structure of variable size.
    pub(crate) fn alloc_raw(&self, layout: Layout) -> *mut u8 {
        self.reserve(layout, Use::Structure)
    }

    /// Zeroed memory for translated code, which then lies in the order of first calls.
    pub fn alloc_code(&self, layout: Layout, runs_once: bool) -> *mut u8 {
        self.reserve(layout, if runs_once { Use::ReadRarely } else { Use::Code })
    }

    /// Zeroed memory for counters, which every run writes and which start at zero in the boot image.
    pub fn alloc_hot_raw(&self, layout: Layout) -> *mut u8 {
        self.reserve(layout, Use::WrittenOften)
    }

    /// Ties a root cell's life to this arena's.
    pub(crate) fn own_cell(&self, cell: RootCell) {
        if !self.permanent {
            self.cells.push(self, cell);
        }
    }

    /// Keeps a symbol valid for as long as this arena lives.
    #[inline]
    pub(crate) fn hold(&self, symbol: Symbol) -> Symbol {
        if self.permanent {
            symbol.hold_for_ever();
        } else if symbol.hold() {
            self.symbols.push(self, symbol);
        }
        symbol
    }

    /// A symbol that is valid for as long as this arena lives.
    pub(crate) fn symbol(&self, bytes: &[u8]) -> Symbol {
        if self.permanent { Symbol::new(bytes) } else { self.hold(*HeldSymbol::new(bytes)) }
    }

    /// Gives back all memory, cells and symbols, this value's own included.
    ///
    /// # Safety
    /// Nothing in the arena is used again.
    pub unsafe fn free(&'static self, heap: &Heap) {
        self.cells.iter().for_each(|cell| heap.free_cell(*cell));
        self.symbols.iter().for_each(|symbol| symbol.release());
        MethodArea::get().used_bytes.fetch_sub(self.used_bytes(), Ordering::Relaxed);
        let mut address = lock(&self.chunks).first as usize;
        let mut blocks = lock(&MethodArea::get().blocks);
        while address != 0 {
            // SAFETY: each chunk starts with its record, and the caller has finished with the rest.
            unsafe {
                let chunk = (address as *const Chunk).read();
                blocks.give_back(address, 1 << chunk.size_log2);
                address = chunk.next as usize;
            }
        }
    }

    /// # Safety
    /// No thread is using the memory from [`Arena::alloc_hot_raw`].
    pub(crate) unsafe fn zero_hot_memory(&self) {
        let mut address = lock(&self.chunks).first as usize;
        while address != 0 {
            // SAFETY: each chunk starts with its record, and zero is a valid count.
            unsafe {
                let chunk = (address as *const Chunk).read();
                if chunk.holds_counters {
                    ((address + size_of::<Chunk>()) as *mut u8)
                        .write_bytes(0, (1 << chunk.size_log2) - size_of::<Chunk>());
                }
                address = chunk.next as usize;
            }
        }
    }

    fn place<T>(&self, value: T, purpose: Use) -> &'static mut T {
        const { assert!(!std::mem::needs_drop::<T>()) };
        let home = self.reserve(Layout::new::<T>(), purpose).cast::<T>();
        // SAFETY: `home` is fresh memory of the right layout.
        unsafe {
            home.write(value);
            &mut *home
        }
    }

    fn place_all<T>(&self, items: impl ExactSizeIterator<Item = T>, purpose: Use) -> &'static mut [T] {
        const { assert!(!std::mem::needs_drop::<T>()) };
        let capacity = items.len();
        if capacity == 0 {
            return &mut [];
        }
        let start = self.reserve(array_layout::<T>(capacity), purpose).cast::<T>();
        let mut written = 0;
        for item in items.take(capacity) {
            // SAFETY: `written` is below the capacity that was reserved.
            unsafe { start.add(written).write(item) };
            written += 1;
        }
        // SAFETY: exactly that many items were written.
        unsafe { std::slice::from_raw_parts_mut(start, written) }
    }

    fn reserve(&self, layout: Layout, purpose: Use) -> *mut u8 {
        let kind = if self.permanent { purpose as usize } else { 0 };
        let mut chunks = lock(&self.chunks);
        chunks.used += layout.size();
        MethodArea::get().used_bytes.fetch_add(layout.size(), Ordering::Relaxed);
        let bump = chunks.bumps[kind];
        let start = (bump.top as usize).next_multiple_of(layout.align());
        if start != 0 && start + layout.size() <= bump.end as usize {
            chunks.bumps[kind].top = (start + layout.size()) as u32;
            return start as *mut u8;
        }

        let usual =
            if self.permanent { LARGEST_CHUNK } else { (chunks.committed / 2).clamp(1024, LARGEST_CHUNK) };
        let size = Blocks::size_for(usual.max(size_of::<Chunk>() + layout.align() + layout.size()));
        let chunk = lock(&MethodArea::get().blocks).take(size);
        // SAFETY: the block is fresh, and larger than the record.
        unsafe {
            (chunk as *mut Chunk).write(Chunk {
                next: chunks.first,
                size_log2: size.ilog2() as u16,
                holds_counters: kind == Use::WrittenOften as usize,
            })
        };
        chunks.first = chunk as u32;
        chunks.committed += size;
        let start = (chunk + size_of::<Chunk>()).next_multiple_of(layout.align());
        let rest = Bump { top: (start + layout.size()) as u32, end: (chunk + size) as u32 };
        if rest.end - rest.top > bump.end - bump.top {
            chunks.bumps[kind] = rest;
        }
        start as *mut u8
    }
}

fn array_layout<T>(length: usize) -> Layout {
    Layout::array::<T>(length).unwrap_or_else(|_| crate::exception::fatal("class metadata is too large"))
}

/// A list in an arena that only grows, and is read without a lock. The newest item comes first.
pub struct List<T: 'static>(Late<Node<T>>);

struct Node<T: 'static> {
    item: T,
    next: Late<Node<T>>,
}

impl<T> Default for List<T> {
    fn default() -> Self {
        Self(Late::default())
    }
}

impl<T> List<T> {
    pub fn push(&self, arena: &Arena, item: T) -> &'static T {
        let node: &'static Node<T> = arena.alloc(Node { item, next: Late::default() });
        let _one_writer = lock(&arena.chunks);
        node.next.set(self.0.get());
        self.0.set(Some(node));
        &node.item
    }

    pub fn iter(&self) -> impl Iterator<Item = &'static T> + use<T> {
        std::iter::successors(self.0.get(), |node| node.next.get()).map(|node| &node.item)
    }
}
