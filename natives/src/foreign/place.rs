//! Where one piece of an argument or a result travels: the JDK's `VMStorage`, for x86-64.

use rjvm_runtime::exception::names;
use rjvm_runtime::{JResult, Obj, Thread};

use crate::abi::Registers;
use crate::by_name;

/// The processor's numbers of the registers, in the order that [`Registers`] has them.
const ARGUMENT_REGISTERS: &[i32] = &[7, 6, 2, 1, 8, 9];
const RESULT_REGISTERS: &[i32] = &[0, 2];

#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    Integer(usize),
    Vector(usize),
    /// The index of a word.
    Stack(usize),
    /// How many vector registers a variadic call uses. The trampoline always says all.
    VectorCount,
    Target,
    /// Memory for a result that comes in two registers.
    ReturnBuffer,
    /// Memory for `errno`.
    CapturedState,
    /// The offset into the array that the argument before is.
    Offset,
}

impl Place {
    pub fn of_arguments(thread: &Thread, storages: Obj) -> JResult<Vec<Place>> {
        Self::decode_all(thread, storages, ARGUMENT_REGISTERS)
    }

    pub fn of_results(thread: &Thread, storages: Obj) -> JResult<Vec<Place>> {
        Self::decode_all(thread, storages, RESULT_REGISTERS)
    }

    fn decode_all(thread: &Thread, storages: Obj, integers: &[i32]) -> JResult<Vec<Place>> {
        let decode = |index| {
            storages.element(thread, index).map_or(Ok(Place::Offset), |it| Self::decode(thread, it, integers))
        };
        (0..storages.length()).map(decode).collect()
    }

    fn decode(thread: &Thread, storage: Obj, integers: &[i32]) -> JResult<Place> {
        const INTEGER: i32 = 0;
        const VECTOR: i32 = 1;
        const STACK: i32 = 3;
        const PLACEHOLDER: i32 = 4;
        let kind = by_name::get(thread, storage, "type")?.int();
        let index = by_name::get(thread, storage, "indexOrOffset")?.int();
        Ok(match (kind, index, integers.iter().position(|&number| number == index)) {
            (INTEGER, _, Some(position)) => Place::Integer(position),
            (INTEGER, 0, None) => Place::VectorCount,
            (VECTOR, 0..8, _) => Place::Vector(index as usize),
            (STACK, 0.., _) if index % 8 == 0 => Place::Stack(index as usize / 8),
            (PLACEHOLDER, 0, _) => Place::Target,
            (PLACEHOLDER, 1, _) => Place::ReturnBuffer,
            (PLACEHOLDER, 2, _) => Place::CapturedState,
            _ => {
                let message = format!("rjvm cannot pass a foreign value in storage {index} of type {kind}");
                return Err(thread.throw_new(names::UNSUPPORTED_OPERATION_EXCEPTION, message));
            }
        })
    }

    #[inline]
    pub fn register(self, registers: &mut Registers) -> Option<&mut u64> {
        match self {
            Place::Integer(index) => registers.integer.get_mut(index),
            Place::Vector(index) => registers.vector.get_mut(index),
            _ => None,
        }
    }

    /// Each of `results` with its address in a return buffer, where it takes its register's full width.
    pub fn in_buffer(results: &[Place], buffer: u64) -> impl Iterator<Item = (Place, *mut u64)> {
        results.iter().scan(buffer as *mut u64, |next, &place| {
            let words = if matches!(place, Place::Vector(_)) { 2 } else { 1 };
            Some((place, std::mem::replace(next, next.wrapping_add(words))))
        })
    }
}
