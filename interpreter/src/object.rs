//! Objects as handlers see them: raw, and valid only until the next safepoint.
//!
//! Verified code uses an object only as what it is, and resolution gives offsets that its class has. That
//! is what makes the methods here safe to call on the operands of an instruction.

use std::marker::PhantomData;
use std::sync::atomic::{Ordering, compiler_fence};

use rjvm_gc::{Ref, barrier, header};
use rjvm_runtime::jdk::known::KnownField;
use rjvm_runtime::object::size_of_type;
use rjvm_runtime::{Class, Method, Obj, Thread};

use crate::dispatch::Value;

/// A reference that is not null.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Object(Ref);

impl Object {
    #[inline(always)]
    pub fn new(reference: Ref) -> Option<Self> {
        (!reference.is_null()).then_some(Self(reference))
    }

    /// For a reference that has already been checked.
    #[inline]
    pub fn expect(reference: Ref) -> Self {
        Self::new(reference).expect("the reference was checked for null")
    }

    #[inline(always)]
    pub fn raw(self) -> Ref {
        self.0
    }

    /// A handle, which lasts until the slow path ends.
    #[inline]
    pub fn handle(self, thread: &Thread) -> Obj {
        // SAFETY: see the module.
        unsafe { thread.handle(self.0) }.expect("an object is not null")
    }

    #[inline(always)]
    pub fn class_index(self) -> u32 {
        // SAFETY: see the module.
        unsafe { self.0.class_index() }
    }

    #[inline(always)]
    pub fn class(self) -> &'static Class {
        // SAFETY: an object keeps its class loaded.
        unsafe { Class::with_index(self.class_index()) }
    }

    /// The method at a vtable index of this object's class or a superclass.
    #[inline(always)]
    pub fn virtual_method(self, index: u32) -> &'static Method {
        // SAFETY: a vtable is at least as long as its superclass's, and has no gaps.
        unsafe { self.class().vtable().get_unchecked(index as usize).get().unwrap_unchecked() }
    }

    /// Of an array of references.
    #[inline(always)]
    pub fn component(self) -> &'static Class {
        // SAFETY: an array class has a component.
        unsafe { self.class().component.unwrap_unchecked() }
    }

    /// False unless the lock is free or the thread's newest.
    #[inline(always)]
    pub fn try_lock(self, thread: &Thread) -> bool {
        // SAFETY: see the module.
        unsafe { thread.try_thin_enter(self.0) }
    }

    /// False if the lock is inflated, or is not the thread's newest.
    #[inline(always)]
    pub fn try_unlock(self, thread: &Thread) -> bool {
        // SAFETY: see the module.
        unsafe { thread.try_thin_exit(self.0) }
    }

    /// Of an array.
    #[inline(always)]
    pub fn length(self) -> u32 {
        // SAFETY: see the module.
        unsafe { self.0.array_length() }
    }

    #[inline(always)]
    pub fn field<T>(self, offset: u32) -> Place<T> {
        Place::at(self.0.address() + offset as usize)
    }

    /// Follows a reference field that the VM knows.
    #[inline(always)]
    pub fn follow(self, field: KnownField<Obj>) -> Option<Object> {
        Object::new(self.field::<Ref>(field.offset() as u32).get())
    }

    /// As `follow`, for a field that some JDKs may lack.
    pub fn follow_if_present(self, field: KnownField<Obj>) -> Option<Object> {
        field.exists().then(|| self.follow(field))?
    }

    /// An `int` field that the VM knows; `None` if this JDK lacks it.
    pub fn number(self, field: KnownField<i32>) -> Option<Place<u32>> {
        field.exists().then(|| self.field(field.offset() as u32))
    }

    /// The elements of a primitive array of any type, as so many `T`s as fit. `T` is plain data.
    pub fn data<'a, T>(self) -> &'a [T] {
        let bytes = self.length() as usize * size_of_type(self.class().basic_type);
        let first = self.field(header::ARRAY_DATA_OFFSET as u32).pointer();
        // SAFETY: as for `elements`; array data is aligned for every primitive.
        unsafe { std::slice::from_raw_parts(first, bytes / size_of::<T>()) }
    }

    /// Of an array of `T`.
    #[inline(always)]
    pub fn elements<'a, T>(self) -> &'a [T] {
        let first = self.field(header::ARRAY_DATA_OFFSET as u32).pointer();
        // SAFETY: see the module. Any bits are elements, so a thread that writes meanwhile changes only a result.
        unsafe { std::slice::from_raw_parts(first, self.length() as usize) }
    }

    /// `None` if the index is out of bounds; a negative one is large.
    #[inline(always)]
    pub fn element<T>(self, index: u32) -> Option<Place<T>> {
        let address = self.0.address() + header::ARRAY_DATA_OFFSET + index as usize * size_of::<T>();
        (index < self.length()).then_some(Place::at(address))
    }
}

/// The object in a root cell or in the table of mirrors.
#[inline(always)]
pub fn root(address: u32) -> Ref {
    Place::at(address as usize).get()
}

/// A field or an element.
#[derive(Clone, Copy)]
pub struct Place<T>(usize, PhantomData<T>);

/// A type that fields and elements have.
pub trait Stored: Value {
    const IS_REFERENCE: bool = false;
}

impl Stored for bool {}
impl Stored for i8 {}
impl Stored for u8 {}
impl Stored for i16 {}
impl Stored for u16 {}
impl Stored for u32 {}
impl Stored for u64 {}
impl Stored for f64 {}
impl Stored for Ref {
    const IS_REFERENCE: bool = true;
}

impl<T> Place<T> {
    #[inline(always)]
    pub fn at(address: usize) -> Self {
        Self(address, PhantomData)
    }

    #[inline(always)]
    pub fn pointer(&self) -> *mut T {
        self.0 as *mut T
    }
}

/// Each access is one instruction, which on x86-64 acquires or releases.
impl<T: Stored> Place<T> {
    #[inline(always)]
    pub fn get(self) -> T {
        // SAFETY: see the module.
        let value = unsafe { self.pointer().read_volatile() };
        compiler_fence(Ordering::Acquire);
        value
    }

    #[inline(always)]
    pub fn set(self, value: T) {
        compiler_fence(Ordering::Release);
        // SAFETY: see the module.
        unsafe {
            if T::IS_REFERENCE {
                barrier::store(self.pointer().cast(), Ref::from_slot(value.to_slot()));
            } else {
                self.pointer().write_volatile(value);
            }
        }
    }

    /// Does what `set` does unless the barrier would call the marker, so that a handler saves no registers.
    #[inline(always)]
    pub fn try_set(self, value: T) -> bool {
        if T::IS_REFERENCE {
            // SAFETY: see the module.
            return unsafe {
                barrier::store_unless_marking(self.pointer().cast(), Ref::from_slot(value.to_slot()))
            };
        }
        self.set(value);
        true
    }
}
