//! One frame.

use rjvm_runtime::Method;
use rjvm_runtime::metadata::{address_of, at_address};

use super::Position;
use crate::code::{Pc, WORD};

/// What lies just below a frame's first slot.
#[repr(C)]
struct Header {
    /// The caller's saved `pc`.
    return_address: usize,
    /// Bytes from the caller's frame to this one; zero at the bottom of the stack.
    link: u32,
    /// Zero in an entry frame, which Rust code pushes to receive the result of a call.
    method: u32,
}

pub const HEADER_SLOTS: usize = size_of::<Header>() / WORD;

/// The address of a frame's first slot. A long or double has its value in the first of its two slots, and
/// a reference is zero-extended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[repr(transparent)]
pub struct Frame(usize);

impl Frame {
    /// # Safety
    /// `address` is aligned and lies on a Java stack with room for a header below. Only the slots that the
    /// frame's method has are accessed, by the stack's thread or while that is stopped.
    #[inline(always)]
    pub unsafe fn at(address: usize) -> Self {
        Self(address)
    }

    #[inline(always)]
    pub fn address(self) -> usize {
        self.0
    }

    #[inline(always)]
    pub fn slot(self, slot: usize) -> *mut u64 {
        (self.0 as *mut u64).wrapping_add(slot)
    }

    #[inline(always)]
    pub fn get(self, slot: usize) -> u64 {
        // SAFETY: the promise made to `at`.
        unsafe { self.slot(slot).read() }
    }

    #[inline(always)]
    pub fn set(self, slot: usize, value: u64) {
        // SAFETY: the promise made to `at`.
        unsafe { self.slot(slot).write(value) }
    }

    /// The frame that would start at this slot.
    #[inline(always)]
    pub(crate) fn above(self, slot: usize) -> Frame {
        Frame(self.0 + slot * WORD)
    }

    #[inline(always)]
    fn header(self) -> *mut Header {
        (self.0 as *mut Header).wrapping_sub(1)
    }

    /// Writes the header.
    #[inline(always)]
    pub(crate) fn link(self, caller: Frame, return_address: usize, method: Option<&Method>) {
        let header =
            Header { return_address, link: (self.0 - caller.0) as u32, method: method.map_or(0, address_of) };
        // SAFETY: the promise made to `at`.
        unsafe { self.header().write(header) }
    }

    /// `None` for an entry frame.
    #[inline(always)]
    pub fn method(self) -> Option<&'static Method> {
        // SAFETY: `link` wrote zero or a method's address, and a frame keeps its class loaded.
        unsafe {
            Some((*self.header()).method).filter(|&address| address != 0).map(|address| at_address(address))
        }
    }

    /// Hands the frame, which holds only arguments, to another method.
    #[inline(always)]
    pub(crate) fn set_method(self, method: &Method) {
        // SAFETY: the promise made to `at`.
        unsafe { (*self.header()).method = address_of(method) }
    }

    /// At the bottom of the stack, the frame itself.
    #[inline(always)]
    pub(crate) fn caller(self) -> Frame {
        // SAFETY: the promise made to `at`.
        Frame(self.0 - unsafe { (*self.header()).link } as usize)
    }

    #[inline(always)]
    pub(crate) fn caller_position(self) -> Position {
        // SAFETY: the promise made to `at`.
        Position::new(unsafe { (*self.header()).return_address }, self.caller())
    }

    /// Of a method's frame.
    #[inline(always)]
    pub(crate) fn return_pc(self) -> Pc {
        // SAFETY: a method is always called by an instruction, and the one after that is saved here.
        unsafe { Pc::at((*self.header()).return_address) }
    }
}
