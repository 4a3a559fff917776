//! The memory of a Java stack, and what happens when it runs out.
//!
//! ```text
//! | frames: -Xss bytes | reserve | slack |
//!                      ^ limit
//! ```

use std::sync::atomic::Ordering::Relaxed;

use rjvm_runtime::execution::TRIPPED;
use rjvm_runtime::{MethodTraits, Thread, Thrown};

use super::{Frame, HEADER_SLOTS, Position};
use crate::code::WORD;

/// A call checks only where its frame starts. A frame with more slots than this checks its own end.
pub const UNCHECKED_FRAME_SLOTS: usize = 256;
/// Room above the limit for an unchecked frame, an entry frame, and the arguments of a call that then fails.
const SLACK: usize = 4 * UNCHECKED_FRAME_SLOTS * WORD;
/// Lets a `@ReservedStackAccess` method finish, so that an overflow does not leave a lock half taken.
const RESERVE: usize = 16 << 10;

pub fn attach(thread: &Thread, stack_size: usize) -> bool {
    let Some(size) = stack_size.checked_add(RESERVE + SLACK) else { return false };
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE | libc::MAP_STACK;
    // SAFETY: a new private mapping disturbs nothing.
    let start =
        unsafe { libc::mmap(std::ptr::null_mut(), size, libc::PROT_READ | libc::PROT_WRITE, flags, -1, 0) };
    if start == libc::MAP_FAILED {
        return false;
    }
    let (state, start) = (&thread.execution, start as usize);
    // SAFETY: the mapping has room for a header, and zeros make it an entry frame without a caller.
    Position::new(0, unsafe { Frame::at(start + HEADER_SLOTS * WORD) }).save(thread);
    state.limit.set(start + stack_size);
    state.stack_end.set(start + size);
    state.reserve_owner.set(0);
    state.trip.store(TRIPPED, Relaxed);
    state.stack_start.set(start);
    true
}

pub fn detach(thread: &Thread) {
    let start = thread.execution.stack_start.replace(0);
    if start != 0 {
        // SAFETY: `attach` mapped this range, and no frame is left in it.
        unsafe { libc::munmap(start as *mut _, thread.execution.stack_end.get() - start) };
    }
}

/// Throws `StackOverflowError`, unless it can open the reserve; the call is then tried again.
pub fn overflow(thread: &Thread) -> Result<(), Thrown> {
    let state = &thread.execution;
    let is_reserved = |frame: &Frame| {
        frame.method().is_some_and(|method| method.traits.contains(MethodTraits::RESERVED_STACK_ACCESS))
    };
    if state.reserve_owner.get() == 0
        && let Some(owner) = Position::all(thread).map(Position::frame).filter(is_reserved).last()
    {
        state.reserve_owner.set(owner.address());
        state.limit.set(state.limit.get() + RESERVE);
        return Ok(());
    }
    Err(thread.throw_stack_overflow())
}

/// Closes the reserve if `frame`, which is ending, was using it.
pub fn release_reserve(thread: &Thread, frame: Frame) {
    let state = &thread.execution;
    if state.reserve_owner.get() >= frame.address() {
        state.reserve_owner.set(0);
        state.limit.set(state.limit.get() - RESERVE);
    }
}
