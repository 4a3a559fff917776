//! Reading and writing arrays. A wrong type or index here is a fault of the VM, and panics.

use rjvm_classfile::BasicType;
use rjvm_gc::barrier;
use rjvm_gc::header::ARRAY_DATA_OFFSET;

use super::size_of_type;
use crate::{Obj, Primitive, Thread, Value};

impl Obj {
    #[inline]
    pub fn length(self) -> usize {
        assert!(self.class().is_array());
        // SAFETY: it is an array.
        unsafe { self.raw().array_length() as usize }
    }

    /// The elements of a primitive array, valid only until the next safepoint.
    #[inline]
    pub fn elements<T: Primitive>(self) -> *mut [T] {
        let element = self.class().basic_type;
        assert!(element != BasicType::Reference && size_of_type(element) == size_of::<T>());
        std::ptr::slice_from_raw_parts_mut(
            (self.raw().address() + ARRAY_DATA_OFFSET) as *mut T,
            self.length(),
        )
    }

    pub fn to_vec<T: Primitive>(self) -> Vec<T> {
        // SAFETY: the elements are copied before any safepoint.
        unsafe { (*self.elements::<T>()).to_vec() }
    }

    pub fn read_elements<T: Primitive>(self, start: usize, into: &mut [T]) {
        // SAFETY: the elements are copied before any safepoint.
        into.copy_from_slice(unsafe { &(&*self.elements::<T>())[start..start + into.len()] });
    }

    pub fn write_elements<T: Primitive>(self, start: usize, from: &[T]) {
        // SAFETY: the elements are written before any safepoint.
        unsafe { (&mut *self.elements::<T>())[start..start + from.len()].copy_from_slice(from) };
    }

    /// An element of any type.
    pub fn value_at(self, thread: &Thread, index: usize) -> Value {
        // SAFETY: `element_offset` checks the index.
        unsafe { thread.load_value(self, self.element_offset(index), self.class().basic_type) }
    }

    /// Stores an element of any type. A reference must be of the component type.
    pub fn set_value_at(self, index: usize, value: Value) {
        // SAFETY: `element_offset` checks the index.
        unsafe { self.store_value(self.element_offset(index), self.class().basic_type, value) }
    }

    #[inline]
    pub fn element(self, thread: &Thread, index: usize) -> Option<Obj> {
        self.value_at(thread, index).object()
    }

    #[inline]
    pub fn set_element(self, index: usize, element: Option<Obj>) {
        assert!(self.class().basic_type == BasicType::Reference);
        // SAFETY: the array holds references, and `element_offset` checks the index.
        unsafe { barrier::store(self.raw().field(self.element_offset(index)), Obj::raw_or_null(element)) }
    }

    #[inline]
    fn element_offset(self, index: usize) -> usize {
        assert!(index < self.length());
        ARRAY_DATA_OFFSET + index * size_of_type(self.class().basic_type)
    }
}
