//! Reading the objects and roots of a stopped VM. This is the crate's only `unsafe` code.

use std::marker::PhantomData;

use rjvm_classfile::BasicType;
use rjvm_gc::Ref;
use rjvm_gc::header::{ARRAY_DATA_OFFSET, ARRAY_LENGTH_OFFSET};
use rjvm_runtime::object::size_of_type;
use rjvm_runtime::thread::World;
use rjvm_runtime::{Class, Obj, Thread, Vm};

use crate::hprof::Id;

/// An object, which neither moves nor changes while the world is stopped.
#[derive(Clone, Copy)]
pub struct Stopped<'world>(Ref, PhantomData<&'world World>);

/// `visit` must not ask the heap for its sizes.
pub fn for_each_object<'world>(vm: &Vm, _: &'world World, mut visit: impl FnMut(Stopped<'world>)) {
    vm.heap.for_each_object(|object| visit(Stopped(object, PhantomData)));
}

/// Everything that a thread keeps alive, in its frames or elsewhere.
pub fn roots_of(thread: &Thread, _: &World) -> Vec<Id> {
    let mut roots = Vec::new();
    // SAFETY: a root's slot can be read while its thread is stopped.
    thread.visit_roots(&mut |slot| roots.push(id_of(unsafe { *slot })));
    roots.retain(|&root| root != 0);
    roots
}

pub fn id_of(object: Ref) -> Id {
    object.address() as Id
}

impl<'world> Stopped<'world> {
    pub fn mirror_of(class: &Class, _: &'world World) -> Self {
        Stopped(class.mirror().raw(), PhantomData)
    }

    pub fn id(self) -> Id {
        id_of(self.0)
    }

    pub fn class(self) -> &'static Class {
        self.with_handle(Obj::class)
    }

    /// The class that it stands for, if it is a mirror.
    pub fn as_class(self) -> Option<&'static Class> {
        self.with_handle(Obj::as_class)
    }

    fn with_handle<T>(mut self, body: fn(Obj) -> T) -> T {
        // SAFETY: the object cannot move, so the local stands in for a root.
        body(unsafe { Obj::from_slot(&raw mut self.0) }.expect("a stopped object is not null"))
    }

    /// All of it, from the header on.
    pub fn bytes(self) -> &'world [u8] {
        // SAFETY: the object has this size, and no thread that could change it is in the VM.
        unsafe { std::slice::from_raw_parts(self.0.address() as *const u8, self.0.size()) }
    }

    /// The bytes of an array's elements.
    pub fn elements(self) -> &'world [u8] {
        let length = value_at(self.bytes(), ARRAY_LENGTH_OFFSET, BasicType::Int) as usize;
        &self.bytes()[ARRAY_DATA_OFFSET..][..length * size_of_type(self.class().basic_type)]
    }
}

/// The bits of a primitive, or the id of an object.
#[inline]
pub fn value_at(bytes: &[u8], offset: usize, basic_type: BasicType) -> u64 {
    let value = &bytes[offset..][..size_of_type(basic_type)];
    let bits = value.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
    if basic_type == BasicType::Reference { id_of(Ref::from_bits(bits as u32)) } else { bits }
}
