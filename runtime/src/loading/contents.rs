//! What a class keeps of its class file.
//!
//! Half of a class file is text, and most of that recurs in other classes. So the constant pool's text
//! entries are left to the symbols, which are laid out as such entries, and only the rest is copied.

use std::sync::atomic::{AtomicU32, Ordering};

use rjvm_classfile::{Attributes, ClassFile, Constant, ConstantPool};
use rjvm_gc::address_map::METADATA;

use super::class_image::within_class_image;
use crate::{Arena, Class, Symbol};

/// Any offset beyond the pool's bytes marks an index as unusable.
const UNUSABLE: u32 = u32::MAX;

pub(super) struct Contents {
    pub pool: ConstantPool<'static>,
    /// All that follows the constant pool.
    pub body: &'static [u8],
    /// The run-time constant pool, with the symbols that are known already.
    pub resolved: &'static [AtomicU32],
    pub arena: &'static Arena,
}

impl Contents {
    pub fn keep(file: &ClassFile, arena: &'static Arena) -> Self {
        let resolved = &*arena.alloc_slice(file.pool_offsets.iter().map(|_| AtomicU32::new(0)));
        if let Some(bytes) = within_class_image(file.bytes.as_ptr() as usize, file.bytes.len()) {
            let pool = ConstantPool::new(bytes, arena.alloc_cold_slice(file.pool_offsets.iter().copied()));
            return Self { pool, body: &bytes[bytes.len() - file.body.len()..], resolved, arena };
        }

        let offsets = arena.alloc_cold_slice(file.pool_offsets.iter().map(|_| UNUSABLE));
        let texts = file.pool().iter().filter_map(|(index, constant)| match constant {
            Constant::Utf8(text) => Some((usize::from(index), text)),
            _ => None,
        });
        Symbol::find_all(texts, arena, |index, symbol| {
            offsets[index] = offset_of(symbol.pool_entry_address());
            resolved[index].store(symbol.bits(), Ordering::Relaxed);
        });

        let own: Vec<_> = file.pool_entries().filter(|(index, _)| offsets[*index] == UNUSABLE).collect();
        let size = own.iter().map(|(_, entry)| entry.len()).sum::<usize>() + file.body.len();
        let mut room = arena.alloc_cold_bytes(size);
        for (index, entry) in own {
            offsets[index] = offset_of(room.as_ptr() as usize);
            let copy;
            (copy, room) = room.split_at_mut(entry.len());
            copy.copy_from_slice(entry);
        }
        room.copy_from_slice(file.body);
        // SAFETY: the pool reads only the entries that `offsets` name. Those are mapped, never written
        // again, and live as long as the class.
        let metadata = unsafe { std::slice::from_raw_parts(METADATA.start as *const u8, METADATA.len()) };
        Self { pool: ConstantPool::new(metadata, offsets), body: room, resolved, arena }
    }

    /// The kept counterpart of some attributes of `file`.
    pub fn attributes(&self, file: &ClassFile, attributes: Attributes) -> Attributes<'static> {
        let start = attributes.bytes().as_ptr() as usize - file.body.as_ptr() as usize;
        Attributes::new(&self.body[start..][..attributes.bytes().len()])
    }

    pub fn symbol(&self, index: u16) -> Symbol {
        symbol_at(self.pool, self.resolved, self.arena, index)
    }
}

fn offset_of(address: usize) -> u32 {
    (address - METADATA.start) as u32
}

/// The run-time constant pool's slot for a text entry holds its symbol, once that is known.
fn symbol_at(pool: ConstantPool, resolved: &[AtomicU32], arena: &Arena, index: u16) -> Symbol {
    let Some(text) = pool.utf8(index) else { return Symbol::new("") };
    let slot = &resolved[usize::from(index)];
    match slot.load(Ordering::Acquire) {
        0 => {
            let symbol = arena.symbol(text);
            slot.store(symbol.bits(), Ordering::Release);
            symbol
        }
        // SAFETY: only symbols are stored in the slot of a text entry.
        bits => unsafe { Symbol::from_bits(bits) },
    }
}

impl Class {
    /// The name in a `Class` entry.
    pub(crate) fn class_symbol(&self, index: u16) -> Option<Symbol> {
        let Constant::Class(name) = self.pool.get(index)? else { return None };
        Some(symbol_at(self.pool, self.resolved, self.arena, name))
    }

    /// The name and descriptor of a member reference.
    pub(crate) fn member_symbols(&self, index: u16) -> [Symbol; 2] {
        let texts = self.pool.signature_indices(index).unwrap_or_default();
        texts.map(|text| symbol_at(self.pool, self.resolved, self.arena, text))
    }
}
