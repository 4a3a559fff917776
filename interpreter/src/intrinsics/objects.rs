//! Classes, identity, threads and array copies.

use rjvm_classfile::BasicType;
use rjvm_gc::{Ref, barrier, classes, header};
use rjvm_runtime::object::size_of_type;
use rjvm_runtime::{Class, KnownClass, Thread, fields};

use super::{Arguments, intrinsics};
use crate::handlers::allocation;
use crate::handlers::types::{self, class_at};
use crate::object::Object;

/// Declines until the object has a hash, and while its monitor keeps that.
fn identity_hash(object: Object) -> Option<u32> {
    let word = object.field::<u64>(0).get();
    let hash = (word >> header::HASH_SHIFT) as u32;
    (hash != 0 && word & header::LOCK_MASK != header::INFLATED).then_some(hash)
}

fn mirrored(mirror: Object) -> &'static Class {
    class_at(mirror.field(fields::CLASS_ADDRESS.offset() as u32).get())
}

fn is_instance(object: Object, class: &Class) -> bool {
    types::is_surely_instance(object, class) || object.class().is_subtype_of(class)
}

/// Declines unless every element is sure to fit.
fn copy_array(a: Arguments) -> Option<()> {
    let (source, target) = (a.object(0)?, a.object(2)?);
    let (from, to, class) = (a.span(1, 4)?, a.span(3, 4)?, target.class());
    let fits = class.is_array() && is_instance(source, class);
    (fits && from.end <= source.length() as usize && to.end <= target.length() as usize).then_some(())?;
    let size = size_of_type(class.basic_type);
    let start =
        |array: Object, index: usize| array.raw().address() + header::ARRAY_DATA_OFFSET + index * size;
    let (source, target) = (start(source, from.start), start(target, to.start));
    // SAFETY: both ranges are within arrays of this element type. The C library moves aligned elements whole.
    unsafe {
        match class.basic_type {
            BasicType::Reference => barrier::copy(source as *const Ref, target as *mut Ref, from.len()),
            _ => std::ptr::copy(source as *const u8, target as *mut u8, from.len() * size),
        }
    }
    Some(())
}

pub(super) fn allocate_instance(thread: &Thread, mirror: Object) -> Option<Ref> {
    let class = mirrored(mirror);
    let is_plain =
        !(class.is_abstract() || class.is_interface() || class.has_finalizer || class.is(KnownClass::Class));
    (is_plain && class.is_initialized() && !class.is_array() && !class.is_primitive()).then_some(())?;
    allocation::in_buffer(thread, allocation::header_of(class), class.instance_size as usize)
}

intrinsics! { OBJECT = |_, a| {
    "getClass ()Ljava/lang/Class;" => classes::mirror(a.object(0)?.class_index()),
    "hashCode ()I" => identity_hash(a.object(0)?)?,
}}

intrinsics! { CLASS = |_, a| {
    "isInstance (Ljava/lang/Object;)Z" => is_instance(a.object(1)?, mirrored(a.object(0)?)),
    "cast (Ljava/lang/Object;)Ljava/lang/Object;" => {
        let class = mirrored(a.object(0)?);
        a.object(1).is_none_or(|object| is_instance(object, class)).then(|| a.get::<Ref>(1))?
    },
}}

intrinsics! { SYSTEM = |_, a| {
    "arraycopy (Ljava/lang/Object;ILjava/lang/Object;II)V" => copy_array(a)?,
    "identityHashCode (Ljava/lang/Object;)I" => identity_hash(a.object(0)?)?,
}}

intrinsics! { THREAD = |thread, a| {
    "currentThread ()Ljava/lang/Thread;" => thread.current.get(),
    "currentCarrierThread ()Ljava/lang/Thread;" => thread.platform.get(),
}}

intrinsics! { REFERENCE = |_, a| {
    "refersTo0 (Ljava/lang/Object;)Z" => a.object(0)?.follow(fields::REFERENCE_REFERENT) == a.object(1),
}}
