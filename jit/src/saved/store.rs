//! One file of saved code and profiles. Only its index is kept in memory.
//!
//! ```text
//! | count | rows, sorted by key | blobs |
//! ```

use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::Relaxed;

use foldhash::HashMap;
use rjvm_cache::{Entry, Folder, Key, Kind, Miss};

/// A blob that so many saves in a row have found unused is left out.
const OLDEST: u8 = 12;
const MOST_BYTES: usize = 96 << 20;
const ROW_SIZE: usize = 21;

const UNUSED: u8 = 0;
const USED: u8 = 1;
const STALE: u8 = 2;

/// Its tail is read only when it is needed.
#[derive(Default)]
pub struct Blob {
    pub head: Vec<u8>,
    pub tail: Vec<u8>,
}

#[derive(Clone, Copy)]
struct Row {
    key: u64,
    offset: u32,
    head: u32,
    tail: u32,
    age: u8,
}

impl Row {
    fn read(bytes: &[u8; ROW_SIZE]) -> Self {
        let word = |index: usize| u32::from_le_bytes(bytes.as_chunks().0[index]);
        Self {
            key: u64::from_le_bytes(bytes.as_chunks().0[0]),
            offset: word(2),
            head: word(3),
            tail: word(4),
            age: bytes[20],
        }
    }

    fn write(self, index: &mut Vec<u8>) {
        index.extend(self.key.to_le_bytes());
        index.extend([self.offset, self.head, self.tail].map(u32::to_le_bytes).as_flattened());
        index.push(self.age);
    }
}

pub struct Store {
    entry: Entry,
    index: Vec<u8>,
    marks: Box<[AtomicU8]>,
}

/// A blob in a store.
#[derive(Clone, Copy)]
pub struct Found {
    store: &'static Store,
    position: usize,
}

impl Store {
    pub fn open(folder: &Folder, key: Key) -> Result<Self, Miss> {
        let entry = folder.open(Kind::Code, key)?;
        let count = u32::from_le_bytes(entry.read(0, 4)?.as_chunks().0[0]) as usize;
        let index = entry.read(4, (count * ROW_SIZE) as u64)?;
        Ok(Self { entry, index, marks: (0..count).map(|_| AtomicU8::new(UNUSED)).collect() })
    }

    pub fn size(&self) -> u64 {
        self.entry.length
    }

    fn rows(&self) -> &[[u8; ROW_SIZE]] {
        self.index.as_chunks().0
    }

    pub fn find(&'static self, key: u64) -> Option<Found> {
        // Keys are hashes, so a key's share of their range tells nearly where it is.
        let (rows, key_at) = (self.rows(), |position: usize| Row::read(&self.rows()[position]).key);
        let share = |part: i128| ((part * rows.len() as i128) >> 64) as isize;
        let (last, guess) = (rows.len().checked_sub(1)?, share(key.into()) as usize);
        let mut position =
            guess.saturating_add_signed(share(i128::from(key) - i128::from(key_at(guess)))).min(last);
        while position > 0 && key_at(position) > key {
            position -= 1;
        }
        let position = (position..=last)
            .find(|&position| key_at(position) >= key)
            .filter(|&position| key_at(position) == key)?;
        (self.marks[position].load(Relaxed) != STALE).then_some(Found { store: self, position })
    }

    /// Writes `new`, and what is still worth keeping of `old`.
    pub fn write(
        folder: &Folder,
        key: Key,
        old: Option<&Self>,
        new: &HashMap<u64, &Blob>,
    ) -> std::io::Result<()> {
        let mut blobs: Vec<(u64, u8, &[u8], &[u8])> =
            new.iter().map(|(&key, blob)| (key, 0, &*blob.head, &*blob.tail)).collect();
        // SAFETY: an entry of the cache is replaced, and never changed.
        let mapped = old.map(|old| unsafe { memmap2::Mmap::map(&old.entry.file) }).transpose()?;
        for (old, bytes) in old.iter().zip(&mapped) {
            for (row, mark) in
                old.rows().iter().map(Row::read).zip(old.marks.iter().map(|mark| mark.load(Relaxed)))
            {
                let age = if mark == USED { 0 } else { row.age + 1 };
                if mark != STALE && age <= OLDEST && !new.contains_key(&row.key) {
                    let (head, rest) = bytes[row.offset as usize..].split_at(row.head as usize);
                    blobs.push((row.key, age, head, &rest[..row.tail as usize]));
                }
            }
        }
        let mut size = 0;
        blobs.sort_by_key(|&(_, age, ..)| age);
        blobs.retain(|(_, _, head, tail)| {
            size += head.len() + tail.len();
            size <= MOST_BYTES
        });
        blobs.sort_unstable_by_key(|&(key, ..)| key);

        let (mut index, mut offset) =
            ((blobs.len() as u32).to_le_bytes().to_vec(), (4 + blobs.len() * ROW_SIZE) as u32);
        for &(key, age, head, tail) in &blobs {
            let (head, tail) = (head.len() as u32, tail.len() as u32);
            Row { key, offset, head, tail, age }.write(&mut index);
            offset += head + tail;
        }
        // Small parts would each be a write of their own.
        let payload = [&*index]
            .into_iter()
            .chain(blobs.iter().flat_map(|&(_, _, head, tail)| [head, tail]))
            .collect::<Vec<_>>()
            .concat();
        folder.write(Kind::Code, key, &[&payload])
    }
}

impl Found {
    fn row(self) -> Row {
        Row::read(&self.store.rows()[self.position])
    }

    pub fn head(self) -> Option<Vec<u8>> {
        let _stays_stale = self.store.marks[self.position].compare_exchange(UNUSED, USED, Relaxed, Relaxed);
        self.store.entry.read(self.row().offset.into(), self.row().head.into()).ok()
    }

    pub fn tail(self) -> std::io::Result<Vec<u8>> {
        let row = self.row();
        self.store.entry.read((row.offset + row.head).into(), row.tail.into())
    }

    /// It is not found again, nor saved again.
    pub fn discard(self) {
        self.store.marks[self.position].store(STALE, Relaxed);
    }
}
