//! New objects. The class is at address `x`, and `y` is the low word of the header.

use rjvm_gc::{Ref, header};
use rjvm_runtime::{Class, Thread, Thrown};
use smallvec::SmallVec;

use super::types::class_at;
use crate::dispatch::{Registers, Resume, Stopped};
use crate::object::Place;

pub fn header_of(class: &Class) -> u32 {
    class.index << header::CLASS_SHIFT
}

/// `None` if the thread's buffer is too small. The memory is already zero.
#[inline(always)]
pub fn in_buffer(thread: &Thread, header: u32, bytes: usize) -> Option<Ref> {
    let address = thread.tlab.allocate(bytes)?;
    Place::<u64>::at(address).set(header.into());
    Some(Ref::from_address(address))
}

/// `b` is the size in bytes.
#[inline(always)]
pub fn instance(r: Registers) -> u64 {
    match in_buffer(r.thread, r.pc.y(), r.pc.b().into()) {
        Some(object) => r.produce(2, object),
        None => r.slow(instance_slowly),
    }
}

/// Also for classes that have a finalizer, or are too large for `b`.
pub fn instance_slowly(s: Stopped) -> Result<Resume, Thrown> {
    Ok(s.produce(2, s.thread.new_instance(class_at(s.pc.x()))?.raw()))
}

/// `a` has the length, and `b` is the size of an element.
#[inline(always)]
pub fn array<const F: u8>(r: Registers) -> u64 {
    match array_in_buffer(r.thread, r.pc.y(), r.a::<u32, F>(), r.pc.b().into()) {
        Some(array) => r.produce(2, array),
        None => r.slow(array_slowly),
    }
}

/// Lengths that are negative or over the limit are larger than any buffer.
#[inline(always)]
pub fn array_in_buffer(thread: &Thread, header: u32, length: u32, element_size: usize) -> Option<Ref> {
    let array =
        in_buffer(thread, header, (header::ARRAY_DATA_OFFSET + length as usize * element_size + 7) & !7)?;
    Place::at(array.address() + header::ARRAY_LENGTH_OFFSET).set(length);
    Some(array)
}

fn array_slowly(s: Stopped) -> Result<Resume, Thrown> {
    Ok(s.produce(2, s.thread.new_array(class_at(s.pc.x()), s.slot(s.pc.a()))?.raw()))
}

/// `multianewarray`, with `b` lengths in the slots from `a`.
pub fn arrays(s: Stopped) -> Result<Resume, Thrown> {
    let lengths: SmallVec<[i32; 4]> = (0..s.pc.b()).map(|dimension| s.slot(s.pc.a() + dimension)).collect();
    Ok(s.produce(2, s.thread.new_multi_array(class_at(s.pc.x()), &lengths)?.raw()))
}
