//! Interned names and descriptors, in modified UTF-8.

use std::alloc::Layout;
use std::fmt;
use std::num::NonZeroU32;
use std::ops::Deref;
use std::sync::Mutex;

use rjvm_classfile::mutf8;

use super::{Arena, MethodArea, Table, hash_bytes};
use crate::thread::lock;

/// Two symbols are equal exactly when their bytes are. Each is a length followed by the bytes.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(transparent)]
pub struct Symbol(NonZeroU32);

#[derive(Default)]
pub struct Symbols(pub(crate) Mutex<Table>);

impl Symbol {
    pub fn new(bytes: impl AsRef<[u8]>) -> Symbol {
        let (bytes, area) = (bytes.as_ref(), MethodArea::get());
        let hash = hash_bytes(bytes);
        let mut table = lock(&area.symbols.0);
        Self::find_in(&table, hash, bytes).unwrap_or_else(|| {
            let symbol = Self::unique(area.symbol_arena(), bytes);
            table.insert(hash, symbol.bits());
            symbol
        })
    }

    /// The symbol, if anything has used it yet.
    pub fn existing(bytes: impl AsRef<[u8]>) -> Option<Symbol> {
        let bytes = bytes.as_ref();
        Self::find_in(&lock(&MethodArea::get().symbols.0), hash_bytes(bytes), bytes)
    }

    /// A symbol that equals no other and is freed with `arena`: the name of a hidden class.
    pub(crate) fn unique(arena: &Arena, bytes: &[u8]) -> Symbol {
        let layout = Layout::from_size_align(4 + bytes.len(), 4).expect("a name is far shorter than memory");
        let start = arena.alloc_raw(layout);
        // SAFETY: the memory is fresh, and has room for the length and the bytes.
        unsafe {
            start.cast::<u32>().write(bytes.len() as u32);
            start.add(4).copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
            Self::from_bits(start as usize as u32)
        }
    }

    fn find_in(table: &Table, hash: u32, bytes: &[u8]) -> Option<Symbol> {
        // SAFETY: the table holds only symbols.
        let symbol = |bits| unsafe { Self::from_bits(bits) };
        table.find(hash, |bits| symbol(bits).bytes() == bytes).map(symbol)
    }

    #[inline]
    pub fn bits(self) -> u32 {
        self.0.get()
    }

    /// # Safety
    /// `bits` came from [`Symbol::bits`].
    #[inline]
    pub unsafe fn from_bits(bits: u32) -> Symbol {
        // SAFETY: a symbol's address is not zero.
        Symbol(unsafe { NonZeroU32::new_unchecked(bits) })
    }

    /// A hash for tables that are keyed on symbols.
    #[inline]
    pub fn table_hash(self) -> u32 {
        (u64::from(self.bits()).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 32) as u32
    }

    #[inline]
    pub fn bytes(self) -> &'static [u8] {
        let start = self.bits() as usize as *const u32;
        // SAFETY: `unique` wrote the length and that many bytes here.
        unsafe { std::slice::from_raw_parts(start.add(1).cast(), start.read() as usize) }
    }

    pub fn is(self, text: &str) -> bool {
        self.bytes() == text.as_bytes()
    }
}

impl Deref for Symbol {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        self.bytes()
    }
}

impl AsRef<[u8]> for Symbol {
    fn as_ref(&self) -> &[u8] {
        self.bytes()
    }
}

impl fmt::Display for Symbol {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&mutf8::to_string(self.bytes()))
    }
}

impl fmt::Debug for Symbol {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
