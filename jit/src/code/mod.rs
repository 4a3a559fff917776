//! Compiled code in this process: where it lies, how it is linked, and when it ends.

mod artifact;
mod link;
mod memory;
mod registry;
mod stubs;

use std::sync::atomic::Ordering::{Acquire, Relaxed};
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::sync::{Mutex, OnceLock};

use rjvm_runtime::metadata::at_address;
use rjvm_runtime::{Class, Method};

pub use self::artifact::*;
pub use self::link::{Linkage, Refusal, Template};
pub use self::registry::Registry;
pub use self::stubs::{CALL, remember_selection};
use crate::parse::Unit;
use crate::saved::Found;
use crate::world::SymbolId;

/// The record of one installed compilation. It lives until no frame runs the code.
pub struct Code {
    pub unit: Unit,
    /// Counts compilations.
    pub number: u32,
    start: usize,
    pub size: usize,
    /// How often the unit had been compiled before.
    pub attempt: u32,
    /// Where it came from, if an earlier run compiled it.
    pub saved: Option<Found>,
    records: OnceLock<Records>,
    homes: u32,
    /// By symbol: the address of a class, a method or an object's root, or zero.
    values: Box<[AtomicU32]>,
    /// A frame keeps these loaded, and the code ends with any of them.
    pub unloadable: Mutex<Vec<&'static Class>>,
    /// An assumption has ended, so each frame is deoptimised when it is returned to.
    is_invalid: AtomicBool,
    pub traps: AtomicU32,
    /// How often it has been left at a gate.
    pub shut_gates: AtomicU32,
    pub stops: crate::runtime::Stops,
}

impl Code {
    /// The code that holds a return address.
    #[inline]
    pub fn at(address: usize) -> Option<&'static Code> {
        // SAFETY: stubs call nothing, so the block is a method's, and starts with the address of its record.
        memory::block_at(address).map(|start| unsafe { *(start as *const &'static Code) })
    }

    pub fn address(&self, offset: usize) -> usize {
        self.start + offset
    }

    pub fn is_invalid(&self) -> bool {
        self.is_invalid.load(Acquire)
    }

    #[inline]
    fn records(&self) -> &Records {
        self.records.get_or_init(|| Records::read(self.saved.expect("fresh code has its records")))
    }

    pub fn site_count(&self) -> usize {
        self.records().sites.len()
    }

    #[inline]
    pub fn site_at(&self, return_address: usize) -> usize {
        let offset = (return_address - self.start) as u32;
        let site = self.records().sites.binary_search_by_key(&offset, |site| site.offset);
        site.expect("a frame has stopped at a site")
    }

    pub fn details(&self, return_address: usize) -> Details<'_> {
        let Records { sites, encoded } = self.records();
        decode(&encoded[sites[self.site_at(return_address)].details as usize..]).0
    }

    pub fn names(&self, class: &Class) -> bool {
        self.values.iter().any(|value| value.load(Relaxed) == class.address())
    }

    /// The interpreter frames of a state, the newest first, each with its encoded values.
    #[inline]
    pub fn frames(&self, state: u32) -> impl Iterator<Item = (FrameRecord, &[u8])> {
        let record = |position: u32| decode::<FrameRecord>(&self.records().encoded[position as usize..]);
        std::iter::successors(Some(record(state)), move |(frame, _)| frame.caller.map(record))
    }

    pub fn home(&self, frame_pointer: usize, home: usize) -> *mut u64 {
        ((frame_pointer - self.homes as usize) as *mut u64).wrapping_add(home)
    }

    pub fn value(&self, symbol: SymbolId) -> u32 {
        self.values[symbol.index()].load(Acquire)
    }

    pub fn method(&self, symbol: SymbolId) -> &'static Method {
        // SAFETY: a state that is reached names only symbols that are bound, and the frame keeps them loaded.
        unsafe { at_address(self.value(symbol)) }
    }

    pub fn class(&self, symbol: SymbolId) -> &'static Class {
        // SAFETY: as for a method.
        unsafe { at_address(self.value(symbol)) }
    }
}

/// Where a call of the method's compiled code starts, if it has any. Valid until the next safepoint.
#[inline]
pub fn entry_of(method: &Method) -> Option<usize> {
    Some(method.execution.code.load(Relaxed) as usize)
        .filter(|&offset| offset != 0)
        .map(|offset| memory::start() + offset)
}

/// In bytes; zero if the method is not compiled.
pub fn size_of_code(method: &Method) -> usize {
    entry_of(method).and_then(Code::at).map_or(0, |code| code.size)
}
