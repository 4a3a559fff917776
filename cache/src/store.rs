//! An entry of many small blobs, which runs add to. Only its index is kept in memory.
//!
//! ```text
//! | count | rows, sorted by key | blobs |
//! ```

use std::io::{BufReader, Read, Seek};
use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::Relaxed;

use foldhash::HashMap;

use crate::{Entry, Folder, Key, Kind, Miss};

/// A blob that so many saves in a row have found unused is left out.
const OLDEST: u8 = 12;
const MOST_BYTES: u64 = 96 << 20;
const BUFFER_SIZE: usize = 64 << 10;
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
pub struct Found<'a> {
    store: &'a Store,
    position: usize,
}

impl Store {
    pub fn open(folder: &Folder, kind: Kind, key: Key) -> Result<Self, Miss> {
        let entry = folder.open(kind, key)?;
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

    pub fn find(&self, key: u64) -> Option<Found<'_>> {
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
        kind: Kind,
        key: Key,
        old: Option<&Self>,
        new: &HashMap<u64, &Blob>,
    ) -> std::io::Result<()> {
        let fresh = |(&key, blob): (&u64, &&Blob)| Row {
            key,
            offset: 0,
            head: blob.head.len() as u32,
            tail: blob.tail.len() as u32,
            age: 0,
        };
        let mut rows: Vec<Row> = new.iter().map(fresh).collect();
        for (row, mark) in old.iter().flat_map(|old| old.rows().iter().map(Row::read).zip(&old.marks)) {
            let (mark, is_replaced) = (mark.load(Relaxed), new.contains_key(&row.key));
            let age = if mark == USED { 0 } else { row.age + 1 };
            rows.extend((mark != STALE && age <= OLDEST && !is_replaced).then_some(Row { age, ..row }));
        }
        let mut total = 0;
        rows.sort_by_key(|row| row.age);
        rows.retain(|row| {
            total += u64::from(row.head + row.tail);
            total <= MOST_BYTES
        });
        rows.sort_unstable_by_key(|row| row.key);

        let (mut index, mut end) =
            ((rows.len() as u32).to_le_bytes().to_vec(), (4 + rows.len() * ROW_SIZE) as u32);
        for &row in &rows {
            Row { offset: end, ..row }.write(&mut index);
            end += row.head + row.tail;
        }
        // The old blobs come in the order in which they lie, and pass through a small buffer.
        let (mut input, mut position) =
            (old.map(|old| BufReader::with_capacity(BUFFER_SIZE, &old.entry.file)), 0);
        input.iter_mut().try_for_each(Seek::rewind)?;
        let mut bytes = Vec::new();
        folder.write_with(kind, key, end.into(), |output| {
            output.write_all(&index)?;
            rows.iter().try_for_each(|row| match (new.get(&row.key), &mut input) {
                (Some(blob), _) => output.write_all(&blob.head).and_then(|()| output.write_all(&blob.tail)),
                (None, input) => {
                    let input = input.as_mut().expect("the other rows are the old file's");
                    bytes.resize((row.head + row.tail) as usize, 0);
                    input.seek_relative(i64::from(row.offset) - position)?;
                    position = i64::from(row.offset + row.head + row.tail);
                    input.read_exact(&mut bytes).and_then(|()| output.write_all(&bytes))
                }
            })
        })
    }
}

impl Found<'_> {
    fn row(self) -> Row {
        Row::read(&self.store.rows()[self.position])
    }

    /// Reading it counts as a use of the blob.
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
