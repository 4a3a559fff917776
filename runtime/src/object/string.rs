//! Java strings, and the table of interned ones.

use rjvm_classfile::mutf8;
use rjvm_gc::{CellKind, RootCell};

use crate::metadata::{MethodArea, hash_bytes};
use crate::thread::lock;
use crate::{JResult, KnownClass, Obj, Thread, fields};

const LATIN1: i8 = 0;
const UTF16: i8 = 1;

/// Text as a `String` holds it: Latin-1 wherever that fits.
struct Coded<'a> {
    bytes: &'a [u8],
    coder: i8,
}

impl Coded<'_> {
    fn with_utf16<T>(units: impl Iterator<Item = u16> + Clone, body: impl FnOnce(Coded) -> T) -> T {
        if units.clone().all(|unit| unit < 0x100) {
            body(Coded { bytes: &units.map(|unit| unit as u8).collect::<Vec<_>>(), coder: LATIN1 })
        } else {
            body(Coded { bytes: &units.flat_map(u16::to_ne_bytes).collect::<Vec<_>>(), coder: UTF16 })
        }
    }

    fn with_mutf8<T>(bytes: &[u8], body: impl FnOnce(Coded) -> T) -> T {
        if bytes.is_ascii() {
            return body(Coded { bytes, coder: LATIN1 });
        }
        Self::with_utf16(mutf8::to_utf16(bytes).collect::<Vec<_>>().into_iter(), body)
    }

    fn units(&self) -> Vec<u16> {
        match self.coder {
            LATIN1 => self.bytes.iter().map(|&byte| byte.into()).collect(),
            _ => self.bytes.as_chunks().0.iter().map(|&pair| u16::from_ne_bytes(pair)).collect(),
        }
    }
}

impl Obj {
    /// `body` must not reach a safepoint.
    fn with_text<T>(self, body: impl FnOnce(Coded) -> T) -> T {
        let mut value = self.get_raw(fields::STRING_VALUE);
        // SAFETY: without a safepoint, the local stands in for a root, and the bytes stay in place.
        let bytes =
            unsafe { Obj::from_slot(&raw mut value).map_or(&[][..], |array| &*array.elements::<u8>()) };
        body(Coded { bytes, coder: self.get(fields::STRING_CODER) })
    }

    /// The length of a `String`, in UTF-16 units.
    pub fn string_length(self) -> usize {
        self.with_text(|text| text.bytes.len() >> text.coder)
    }

    /// The text of a `String`.
    pub fn to_utf16(self) -> Vec<u16> {
        self.with_text(|text| text.units())
    }

    /// A part of the text of a `String`.
    pub fn utf16_range(self, range: std::ops::Range<usize>) -> Vec<u16> {
        self.with_text(|Coded { bytes, coder }| {
            Coded { bytes: &bytes[range.start << coder..range.end << coder], coder }.units()
        })
    }

    /// The text of a `String`.
    pub fn to_mutf8(self) -> Vec<u8> {
        self.with_text(|text| {
            let plain = text.coder == LATIN1 && text.bytes.iter().all(|byte| (1..0x80).contains(byte));
            if plain { text.bytes.to_vec() } else { mutf8::from_utf16(text.units()) }
        })
    }

    /// The text of a `String`, in which lone surrogates become U+FFFD.
    pub fn to_text(self) -> String {
        self.with_text(|text| match std::str::from_utf8(text.bytes) {
            Ok(plain) if text.coder == LATIN1 && plain.is_ascii() => plain.to_owned(),
            _ => String::from_utf16_lossy(&text.units()),
        })
    }
}

impl Thread {
    pub fn new_string(&self, text: &str) -> JResult<Obj> {
        if text.is_ascii() {
            return self.new_string_mutf8(text.as_bytes());
        }
        Coded::with_utf16(text.encode_utf16(), |text| self.new_coded_string(&text))
    }

    pub fn new_string_utf16(&self, units: &[u16]) -> JResult<Obj> {
        Coded::with_utf16(units.iter().copied(), |text| self.new_coded_string(&text))
    }

    pub fn new_string_mutf8(&self, bytes: &[u8]) -> JResult<Obj> {
        Coded::with_mutf8(bytes, |text| self.new_coded_string(&text))
    }

    fn new_coded_string(&self, text: &Coded) -> JResult<Obj> {
        self.scope_returning(|| {
            let value = self.new_primitive_array(text.bytes)?;
            let string = self.new_instance(self.known_class(KnownClass::String)?)?;
            string.set_object(fields::STRING_VALUE, value);
            string.set(fields::STRING_CODER, text.coder);
            Ok(string)
        })
    }

    /// The interned string with this text.
    pub fn intern_mutf8(&self, bytes: &[u8]) -> JResult<Obj> {
        Coded::with_mutf8(bytes, |text| {
            let known = self.find_interned(&lock(&MethodArea::get().interned), &text);
            known.map_or_else(|| Ok(self.intern(self.new_coded_string(&text)?)), Ok)
        })
    }

    /// What `String.intern` returns.
    pub fn intern(&self, string: Obj) -> Obj {
        string.with_text(|text| {
            let mut table = lock(&MethodArea::get().interned);
            self.find_interned(&table, &text).unwrap_or_else(|| {
                table.insert(hash_bytes(text.bytes), self.new_cell(CellKind::Weak, string).bits());
                string
            })
        })
    }

    fn find_interned(&self, table: &crate::metadata::Table, text: &Coded) -> Option<Obj> {
        let load = |bits| self.load_cell(RootCell::from_bits(bits)?);
        let same =
            |string: Obj| string.with_text(|other| other.coder == text.coder && other.bytes == text.bytes);
        load(table.find(hash_bytes(text.bytes), |bits| self.scope(|| load(bits).is_some_and(same)))?)
    }

    /// Forgets the interned strings that a collection has found dead.
    pub(crate) fn sweep_interned_strings(&self) {
        lock(&MethodArea::get().interned).retain(|bits| {
            // SAFETY: a cell's slot is always readable. Reading it directly keeps nothing alive.
            let dead = RootCell::from_bits(bits).filter(|cell| unsafe { cell.slot().read() }.is_null());
            dead.inspect(|cell| self.vm().heap.free_cell(*cell)).is_none()
        });
    }
}
