//! Classes, identity, threads and array copies.

use std::cell::Cell;
use std::ops::Range;

use rjvm_gc::{Ref, barrier, classes, header};
use rjvm_runtime::object::{size_of_type, try_copy_array};
use rjvm_runtime::{Class, KnownClass, Obj, Thread, fields};

use super::{Arguments, intrinsics};
use crate::handlers::allocation;
use crate::handlers::types::{self, class_at};
use crate::object::Object;

fn identity_hash(thread: &Thread, object: Object) -> i32 {
    let mut reference = object.raw();
    // SAFETY: hashing is no safepoint, so the local stands in for a root.
    unsafe { Obj::from_slot(&raw mut reference) }.map_or(0, |object| thread.identity_hash(object))
}

fn mirrored(mirror: Object) -> &'static Class {
    class_at(mirror.field(fields::CLASS_ADDRESS.offset() as u32).get())
}

fn is_instance(object: Object, class: &Class) -> bool {
    types::is_surely_instance(object, class) || object.class().is_subtype_of(class)
}

fn copy_array(a: Arguments) -> Option<()> {
    // SAFETY: the references are arguments.
    unsafe { try_copy_array(a.get(0), a.get(1), a.get(2), a.get(3), a.get(4)) }.then_some(())
}

/// Like all that allocate, it declines when the thread's buffer is full. What is in a buffer is young, and so is
/// filled without barriers.
pub(super) fn new_array(thread: &Thread, class: &Class, length: usize) -> Option<Object> {
    let (header, size) = (allocation::header_of(class), size_of_type(class.basic_type));
    Object::new(allocation::array_in_buffer(thread, header, length.try_into().ok()?, size)?)
}

fn clone(thread: &Thread, original: Object) -> Option<Ref> {
    let class = original.class();
    let is_plain = || !class.has_finalizer && !class.is_a(KnownClass::Reference);
    (class.is_array() || is_instance(original, KnownClass::Cloneable.get()?) && is_plain()).then_some(())?;
    // SAFETY: the original is live, and the copy has its size. Whole words are copied, so no reference is torn.
    unsafe {
        let size = original.raw().size();
        let copy = allocation::in_buffer(thread, allocation::header_of(class), size)?;
        let fields = original.raw().field::<u64>(header::SIZE);
        fields.copy_to_nonoverlapping(copy.field(header::SIZE), (size - header::SIZE) / size_of::<u64>());
        Some(copy)
    }
}

/// `Arrays.copyOfRange` for references. Declines unless every element is sure to fit.
pub(super) fn copy_range(
    thread: &Thread,
    original: Object,
    range: Range<usize>,
    mirror: Object,
) -> Option<Ref> {
    let class = Some(mirrored(mirror)).filter(|&class| class.is_array() && is_instance(original, class))?;
    let elements = original.elements::<Ref>().get(range.start..range.end.min(original.length() as usize))?;
    let copy = new_array(thread, class, range.len())?;
    copy.elements::<Cell<Ref>>().iter().zip(elements).for_each(|(place, &element)| place.set(element));
    Some(copy.raw())
}

pub(super) fn allocate_instance(thread: &Thread, mirror: Object) -> Option<Ref> {
    let class = mirrored(mirror);
    let is_plain =
        !(class.is_abstract() || class.is_interface() || class.has_finalizer || class.is(KnownClass::Class));
    (is_plain && class.is_initialized() && !class.is_array() && !class.is_primitive()).then_some(())?;
    allocation::in_buffer(thread, allocation::header_of(class), class.instance_size as usize)
}

intrinsics! { OBJECT = |thread, a| {
    "getClass ()Ljava/lang/Class;" => classes::mirror(a.object(0)?.class_index()),
    "hashCode ()I" => identity_hash(thread, a.object(0)?),
    "clone ()Ljava/lang/Object;" => clone(thread, a.object(0)?)?,
}}

intrinsics! { CLASS = |_, a| {
    "isInstance (Ljava/lang/Object;)Z" => is_instance(a.object(1)?, mirrored(a.object(0)?)),
    "isAssignableFrom (Ljava/lang/Class;)Z" => mirrored(a.object(1)?).is_subtype_of(mirrored(a.object(0)?)),
    "isArray ()Z" => mirrored(a.object(0)?).is_array(),
    "isInterface ()Z" => mirrored(a.object(0)?).is_interface(),
    "isPrimitive ()Z" => mirrored(a.object(0)?).is_primitive(),
    "cast (Ljava/lang/Object;)Ljava/lang/Object;" => {
        let class = mirrored(a.object(0)?);
        a.object(1).is_none_or(|object| is_instance(object, class)).then(|| a.get::<Ref>(1))?
    },
}}

intrinsics! { SYSTEM = |thread, a| {
    "arraycopy (Ljava/lang/Object;ILjava/lang/Object;II)V" => copy_array(a)?,
    "identityHashCode (Ljava/lang/Object;)I" => identity_hash(thread, a.object(0)?),
}}

intrinsics! { THREAD = |thread, a| {
    "currentThread ()Ljava/lang/Thread;" => thread.current.get(),
    "currentCarrierThread ()Ljava/lang/Thread;" => thread.platform.get(),
    "setCurrentThread (Ljava/lang/Thread;)V" => thread.current.set(a.get(1)),
    "scopedValueCache ()[Ljava/lang/Object;" => thread.scoped_value_cache.get(),
    "setScopedValueCache ([Ljava/lang/Object;)V" => thread.scoped_value_cache.set(a.get(0)),
    "ensureMaterializedForStackWalk (Ljava/lang/Object;)V" => (),
    "onSpinWait ()V" => std::hint::spin_loop(),
}}

// These report to debuggers.
intrinsics! { VIRTUAL_THREAD = |_, a| {
    "notifyJvmtiStart notifyJvmtiEnd ()V" => (),
    "notifyJvmtiMount notifyJvmtiUnmount notifyJvmtiHideFrames notifyJvmtiDisableSuspend (Z)V" => (),
}}

intrinsics! { ARRAY = |thread, a| {
    "getLength (Ljava/lang/Object;)I" => a.object(0).filter(|array| array.class().is_array())?.length(),
    "newArray (Ljava/lang/Class;I)Ljava/lang/Object;" => {
        new_array(thread, mirrored(a.object(0)?).existing_array_class()?, a.size(1)?)?.raw()
    },
}}

intrinsics! { REFERENCE = |_, a| {
    "refersTo0 (Ljava/lang/Object;)Z" => {
        let referent = a.object(0)?.field::<Ref>(fields::REFERENCE_REFERENT.offset() as u32).get();
        Object::new(barrier::peek_weak(referent)) == a.object(1)
    },
}}
