//! Interned names and descriptors, in modified UTF-8.

use std::alloc::Layout;
use std::fmt;
use std::num::NonZeroU32;
use std::ops::Deref;
use std::sync::Mutex;

use rjvm_classfile::mutf8;

use super::{Arena, MethodArea, Table, hash_bytes, hash_word};
use crate::thread::lock;

/// The tag of a text entry in a constant pool.
const TEXT_TAG: u8 = 1;
/// Stands in the tag's place where a symbol is too long for a constant pool.
const LONG_TAG: u8 = 0;
pub(super) const HEADER_SIZE: usize = 3;

/// Two symbols are equal exactly when their bytes are. One that is not permanent is valid while an arena or
/// a [`HeldSymbol`](super::HeldSymbol) holds it, and otherwise until the next safepoint.
///
/// Each is laid out as a text entry of a constant pool, so that pools can share it: a tag, a big-endian
/// 16-bit length and the bytes. A longer one has its length in the four bytes before its tag.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(transparent)]
pub struct Symbol(NonZeroU32);

#[derive(Default)]
pub struct Symbols(pub(crate) Mutex<Table>);

impl Symbol {
    /// A permanent symbol. A name that a program may make up belongs in a [`HeldSymbol`](super::HeldSymbol).
    pub fn new(bytes: impl AsRef<[u8]>) -> Symbol {
        Self::intern(bytes.as_ref(), Self::make_permanent, Self::hold_for_ever)
    }

    /// Finds or makes the symbol, and has it held before any sweep can come.
    #[inline]
    pub(super) fn intern(bytes: &[u8], make: fn(&[u8]) -> Symbol, hold: fn(Symbol)) -> Symbol {
        let hash = hash_bytes(bytes);
        let mut table = lock(&MethodArea::get().symbols.0);
        let symbol =
            Self::find_in(&table, hash, bytes).unwrap_or_else(|| make(bytes).add_to(&mut table, hash));
        hold(symbol);
        symbol
    }

    /// The symbol, if anything uses it.
    pub fn existing(bytes: impl AsRef<[u8]>) -> Option<Symbol> {
        let bytes = bytes.as_ref();
        Self::find_in(&lock(&MethodArea::get().symbols.0), hash_bytes(bytes), bytes)
    }

    /// Reports the symbol of each text that has one, which `arena` then holds. Only for a permanent arena
    /// are the missing ones made: most texts, such as the names of locals, never need a count.
    pub(crate) fn find_all<'a, K>(
        texts: impl Iterator<Item = (K, &'a [u8])>,
        arena: &Arena,
        mut found: impl FnMut(K, Symbol),
    ) {
        let hashed: Vec<_> = texts.map(|(key, text)| (key, text, hash_bytes(text))).collect();
        let mut table = lock(&MethodArea::get().symbols.0);
        hashed.iter().for_each(|(.., hash)| table.prefetch(*hash));
        for (key, text, hash) in hashed {
            match Self::find_in(&table, hash, text) {
                Some(symbol) => found(key, arena.hold(symbol)),
                None if arena.is_permanent() => {
                    found(key, Self::make_permanent(text).add_to(&mut table, hash))
                }
                None => {}
            }
        }
    }

    fn add_to(self, table: &mut Table, hash: u32) -> Symbol {
        table.insert(hash, self.bits());
        self
    }

    pub(super) fn make_permanent(bytes: &[u8]) -> Symbol {
        Self::unique(MethodArea::get().symbol_arena(), bytes)
    }

    /// A symbol that equals no other and is freed with `arena`: the name of a hidden class.
    pub(crate) fn unique(arena: &Arena, bytes: &[u8]) -> Symbol {
        let lead = if bytes.len() > u16::MAX.into() { size_of::<u32>() } else { 0 };
        // An odd address would mean a counted symbol.
        let layout = Layout::from_size_align(lead + HEADER_SIZE + bytes.len(), 2);
        let room = arena.alloc_raw(layout.expect("it is in memory already"));
        // SAFETY: the memory is fresh, and has room for a long length, the header and the bytes.
        unsafe { Self::write(room.add(lead), bytes) }
    }

    /// # Safety
    /// `start` is unused metadata with room for the header and the bytes, and before it for a long length.
    pub(super) unsafe fn write(start: *mut u8, bytes: &[u8]) -> Symbol {
        let short_length = u16::try_from(bytes.len()).ok();
        let [high, low] = short_length.unwrap_or(0).to_be_bytes();
        // SAFETY: the caller's promise.
        unsafe {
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
    pub(crate) fn table_hash(self) -> u32 {
        hash_word(self.bits())
    }

    #[inline]
    pub fn bytes(self) -> &'static [u8] {
        let start = self.bits() as usize as *const u8;
        // SAFETY: `write` put the header and that many bytes here.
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
