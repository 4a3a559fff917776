//! Interned names and descriptors, in modified UTF-8.

use std::alloc::Layout;
use std::fmt;
use std::num::NonZeroU32;
use std::ops::Deref;
use std::sync::Mutex;

use rjvm_classfile::mutf8;

use super::{Arena, MethodArea, Table, hash_bytes};
use crate::thread::lock;

/// The tag of a text entry in a constant pool.
const TEXT_TAG: u8 = 1;
/// Stands in the tag's place where a symbol is too long for a constant pool.
const LONG_TAG: u8 = 0;
const HEADER_SIZE: usize = 3;

/// Two symbols are equal exactly when their bytes are.
///
/// Each is laid out as a text entry of a constant pool, so that pools can share it: a tag, a big-endian
/// 16-bit length and the bytes. A longer one has its length in the four bytes before its tag.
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
        Self::find_in(&table, hash, bytes).unwrap_or_else(|| Self::add_to(&mut table, hash, bytes))
    }

    /// The symbol, if anything has used it yet.
    pub fn existing(bytes: impl AsRef<[u8]>) -> Option<Symbol> {
        let bytes = bytes.as_ref();
        Self::find_in(&lock(&MethodArea::get().symbols.0), hash_bytes(bytes), bytes)
    }

    /// Reports the symbol of each text that has one, making those that are missing if asked to.
    pub(crate) fn find_all<'a, K>(
        texts: impl Iterator<Item = (K, &'a [u8])>,
        makes_missing: bool,
        mut found: impl FnMut(K, Symbol),
    ) {
        let hashed: Vec<_> = texts.map(|(key, text)| (key, text, hash_bytes(text))).collect();
        let area = MethodArea::get();
        let mut table = lock(&area.symbols.0);
        hashed.iter().for_each(|(.., hash)| table.prefetch(*hash));
        for (key, text, hash) in hashed {
            let made = |table: &mut Table| makes_missing.then(|| Self::add_to(table, hash, text));
            if let Some(symbol) = Self::find_in(&table, hash, text).or_else(|| made(&mut table)) {
                found(key, symbol);
            }
        }
    }

    fn add_to(table: &mut Table, hash: u32, bytes: &[u8]) -> Symbol {
        let symbol = Self::unique(MethodArea::get().symbol_arena(), bytes);
        table.insert(hash, symbol.bits());
        symbol
    }

    /// A symbol that equals no other and is freed with `arena`: the name of a hidden class.
    pub(crate) fn unique(arena: &Arena, bytes: &[u8]) -> Symbol {
        let short_length = u16::try_from(bytes.len()).ok();
        let lead = if short_length.is_some() { 0 } else { size_of::<u32>() };
        let [high, low] = short_length.unwrap_or(0).to_be_bytes();
        let layout = Layout::array::<u8>(lead + HEADER_SIZE + bytes.len()).expect("it is in memory already");
        // SAFETY: the memory is fresh, and has room for the header and the bytes.
        unsafe {
            let start = arena.alloc_raw(layout).add(lead);
            start.cast::<[u8; HEADER_SIZE]>().write([short_length.map_or(LONG_TAG, |_| TEXT_TAG), high, low]);
            start.add(HEADER_SIZE).copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
            if short_length.is_none() {
                start.cast::<u32>().sub(1).write_unaligned(bytes.len() as u32);
            }
            Self::from_bits(start as usize as u32)
        }
    }

    /// Where it stands as an entry of a constant pool, if it came from one.
    pub(crate) fn pool_entry_address(self) -> usize {
        self.bits() as usize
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
        let start = self.bits() as usize as *const u8;
        // SAFETY: `unique` wrote the header and that many bytes here.
        unsafe {
            let length = match start.cast::<[u8; HEADER_SIZE]>().read() {
                [LONG_TAG, ..] => start.cast::<u32>().sub(1).read_unaligned() as usize,
                [_, high, low] => u16::from_be_bytes([high, low]).into(),
            };
            std::slice::from_raw_parts(start.add(HEADER_SIZE), length)
        }
    }

    #[inline]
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
