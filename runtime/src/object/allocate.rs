//! Making objects.

use std::sync::atomic::{Ordering, fence};

use rjvm_classfile::BasicType;
use rjvm_gc::{Ref, barrier, header};

use super::size_of_type;
use crate::exception::names;
use crate::memory::Exhausted;
use crate::{Class, JResult, KnownClass, Obj, Primitive, Thread, args};

/// The longest array that HotSpot makes.
pub const MAX_ARRAY_LENGTH: usize = i32::MAX as usize - 2;

impl Thread {
    /// What the `new` instruction does: checks the class, initialises it, and allocates.
    pub fn instantiate(&self, class: &'static Class) -> JResult<Obj> {
        self.check_instantiable(class)?;
        self.initialize(class)?;
        self.new_instance(class)
    }

    pub fn check_instantiable(&self, class: &Class) -> JResult<()> {
        if class.is_abstract() || class.is_interface() {
            return Err(self.throw_new(names::INSTANTIATION_ERROR, class.to_string()));
        }
        if class.is(KnownClass::Class) {
            return Err(self.throw_new(names::ILLEGAL_ACCESS_ERROR, class.to_string()));
        }
        Ok(())
    }

    /// A zeroed instance of a concrete class.
    pub fn new_instance(&self, class: &'static Class) -> JResult<Obj> {
        let object = self.allocate(class, class.instance_size as usize, 0)?;
        self.register_finalizer(object)?;
        Ok(object)
    }

    fn register_finalizer(&self, object: Obj) -> JResult<()> {
        if object.class().has_finalizer {
            let finalizer = self.known_class(KnownClass::Finalizer)?;
            self.call_static(finalizer, "register", "(Ljava/lang/Object;)V", args![object])?;
        }
        Ok(())
    }

    /// A zeroed instance of an array class.
    pub fn new_array(&self, array_class: &'static Class, length: i32) -> JResult<Obj> {
        assert!(array_class.is_array());
        let length = usize::try_from(length)
            .map_err(|_| self.throw_new(names::NEGATIVE_ARRAY_SIZE_EXCEPTION, length.to_string()))?;
        if length > MAX_ARRAY_LENGTH {
            return Err(self.throw_out_of_memory(Exhausted::ArraySize));
        }
        let bytes = header::ARRAY_DATA_OFFSET + length * size_of_type(array_class.basic_type);
        self.allocate(array_class, bytes.next_multiple_of(8), length as u64)
    }

    /// A zeroed array with elements of class `component`.
    pub fn new_array_of(&self, component: &'static Class, length: usize) -> JResult<Obj> {
        self.new_array(self.array_class(component)?, i32::try_from(length).unwrap_or(i32::MAX))
    }

    pub fn new_primitive_array<T: Primitive>(&self, elements: &[T]) -> JResult<Obj> {
        let array = self.new_array_of(Class::of_basic_type(T::TYPE), elements.len())?;
        array.write_elements(0, elements);
        Ok(array)
    }

    /// An array of `component`s, each made by `element` in a scope of its own.
    pub fn collect_array<T, E: Into<Option<Obj>>>(
        &self,
        component: &'static Class,
        items: impl IntoIterator<Item = T, IntoIter: ExactSizeIterator>,
        mut element: impl FnMut(T) -> JResult<E>,
    ) -> JResult<Obj> {
        let items = items.into_iter();
        let array = self.new_array_of(component, items.len())?;
        for (index, item) in items.enumerate() {
            self.scope(|| element(item).map(|object| array.set_element(index, object.into())))?;
        }
        Ok(array)
    }

    /// What `multianewarray` does. There are at most as many lengths as the class has dimensions.
    pub fn new_multi_array(&self, array_class: &'static Class, lengths: &[i32]) -> JResult<Obj> {
        // Even the lengths inside an empty dimension are checked.
        let negative = lengths.iter().find(|length| **length < 0);
        let array = self.new_array(array_class, *negative.unwrap_or(&lengths[0]))?;
        if let (Some(component), [_, ..]) = (array_class.component, &lengths[1..]) {
            for index in 0..array.length() {
                self.scope(|| {
                    self.new_multi_array(component, &lengths[1..])
                        .map(|row| array.set_element(index, Some(row)))
                })?;
            }
        }
        Ok(array)
    }

    /// A shallow copy, with a header of its own.
    pub fn clone_object(&self, original: Obj) -> JResult<Obj> {
        let class = original.class();
        // SAFETY: the object is live.
        let size = unsafe { original.raw().size() };
        let copy = self.allocate(class, size, if class.is_array() { original.length() as u64 } else { 0 })?;
        let (from, to) = (original.raw().address() + header::SIZE, copy.raw().address() + header::SIZE);
        // SAFETY: both objects have this size. Whole words are copied, so no reference is torn.
        unsafe {
            std::ptr::copy_nonoverlapping(from as *const u64, to as *mut u64, (size - header::SIZE) / 8);
            if class.basic_type == BasicType::Reference {
                barrier::written(to, size - header::SIZE);
            }
        }
        fence(Ordering::Release);
        self.register_finalizer(copy)?;
        Ok(copy)
    }

    /// `second_word` follows the header, and holds whatever gives the object its size.
    #[inline]
    pub(super) fn allocate(&self, class: &Class, bytes: usize, second_word: u64) -> JResult<Obj> {
        let address = match self.tlab.allocate(bytes) {
            Some(address) => address,
            None => self.allocate_slowly(class, bytes)?,
        };
        // SAFETY: the memory is ours and zeroed, and becomes an object before any safepoint.
        unsafe {
            if second_word != 0 {
                (address as *mut u64).add(1).write(second_word);
            }
            (address as *mut u64).write(u64::from(class.index) << header::CLASS_SHIFT);
            Ok(self.handle(Ref::from_address(address)).unwrap_unchecked())
        }
    }
}
