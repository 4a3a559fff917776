//! Arrays. The functions on primitive arrays serve every type, which they take from the array.
//!
//! C gets a copy of the elements, except in a critical region. There the array is pinned if the heap
//! can do that, and otherwise collections wait, as on HotSpot. A copy would not do:
//! Java 2D and others reach one array through two regions, or from several threads at once.

use std::ops::Range;

use rjvm_classfile::BasicType;
use rjvm_gc::header::ARRAY_DATA_OFFSET;
use rjvm_runtime::exception::names;
use rjvm_runtime::object::size_of_type;
use rjvm_runtime::{Class, JResult, Obj, Thread};

use super::env::{Buffer, Env, JObject, allocate_for_c, wrong_type};

/// Modes of releasing: copy back but do not free; free but do not copy back.
const JNI_COMMIT: i32 = 1;
const JNI_ABORT: i32 = 2;

/// `length` elements from `start`, if that many exist among `size`.
#[inline]
pub fn range_within(size: usize, start: i32, length: i32) -> Option<Range<usize>> {
    let (start, length) = (usize::try_from(start).ok()?, usize::try_from(length).ok()?);
    (start + length <= size).then_some(start..start + length)
}

pub extern "C" fn get_array_length(env: Env, array: JObject) -> i32 {
    env.enter(|thread| Ok(array.expect(thread, "an array", Class::is_array)?.length() as i32))
}

pub extern "C" fn new_primitive_array<const LETTER: u8>(env: Env, length: i32) -> JObject {
    env.enter(|thread| {
        thread.new_array(thread.array_class(Class::of_basic_type(BasicType::of(&[LETTER])))?, length)
    })
}

pub extern "C" fn new_object_array(env: Env, length: i32, component: JObject, initial: JObject) -> JObject {
    env.enter(|thread| {
        let component = component.class(thread)?;
        if component.is_primitive() {
            return Err(wrong_type(thread, component.mirror(), "the class of an object"));
        }
        thread.initialize(component.element_class())?;
        let array = thread.new_array(thread.array_class(component)?, length)?;
        if let Some(initial) = initial.get(thread) {
            (0..array.length()).try_for_each(|index| store(thread, array, index, Some(initial)))?;
        }
        Ok(array)
    })
}

pub extern "C" fn get_object_array_element(env: Env, array: JObject, index: i32) -> JObject {
    env.enter(|thread| element_at(thread, array, index).map(|(array, index)| array.element(thread, index)))
}

pub extern "C" fn set_object_array_element(env: Env, array: JObject, index: i32, value: JObject) {
    env.enter(|thread| {
        let (array, index) = element_at(thread, array, index)?;
        store(thread, array, index, value.get(thread))
    });
}

fn element_at(thread: &Thread, array: JObject, index: i32) -> JResult<(Obj, usize)> {
    let holds_objects = |class: &Class| class.is_array() && class.basic_type == BasicType::Reference;
    let array = array.expect(thread, "an array of objects", holds_objects)?;
    let Some(range) = range_within(array.length(), index, 1) else {
        let message = format!("Index {index} out of bounds for length {}", array.length());
        return Err(thread.throw_new(names::ARRAY_INDEX_OUT_OF_BOUNDS_EXCEPTION, message));
    };
    Ok((array, range.start))
}

fn store(thread: &Thread, array: Obj, index: usize, value: Option<Obj>) -> JResult<()> {
    let class = array.class();
    if let Some(value) = value
        && !class.component.is_some_and(|component| value.is_instance_of(component))
    {
        let rest = "[]".repeat(rjvm_classfile::descriptor::dimensions(&class.name) - 1);
        let message = format!(
            "type mismatch: can not store {} to {}[{index}]{rest}",
            value.class(),
            class.element_class()
        );
        return Err(thread.throw_new(names::ARRAY_STORE_EXCEPTION, message));
    }
    array.set_element(index, value);
    Ok(())
}

#[inline]
fn primitive_array(thread: &Thread, array: JObject) -> JResult<Obj> {
    array.expect(thread, "a primitive array", |class| {
        class.is_array() && class.basic_type != BasicType::Reference
    })
}

/// Where some elements are until the next safepoint, and how many bytes they take.
#[inline]
fn bytes_of(array: Obj, elements: Range<usize>) -> (*mut u8, usize) {
    let size = size_of_type(array.class().basic_type);
    ((array.raw().address() + ARRAY_DATA_OFFSET + elements.start * size) as *mut u8, elements.len() * size)
}

#[inline]
fn region(thread: &Thread, array: JObject, start: i32, length: i32) -> JResult<(*mut u8, usize)> {
    let array = primitive_array(thread, array)?;
    range_within(array.length(), start, length).map(|range| bytes_of(array, range)).ok_or_else(|| {
        let end = i64::from(start) + i64::from(length);
        let message = match length {
            ..0 => format!("Length {length} is negative"),
            _ => format!("Array region {start}..{end} out of bounds for length {}", array.length()),
        };
        thread.throw_new(names::ARRAY_INDEX_OUT_OF_BOUNDS_EXCEPTION, message)
    })
}

pub extern "C" fn get_array_region(env: Env, array: JObject, start: i32, length: i32, into: Buffer<u8>) {
    env.enter(|thread| {
        let (elements, bytes) = region(thread, array, start, length)?;
        // SAFETY: the region lies in the array, which stays in place while the thread is in the VM.
        into.write(unsafe { std::slice::from_raw_parts(elements, bytes) });
        Ok(())
    });
}

pub extern "C" fn set_array_region(env: Env, array: JObject, start: i32, length: i32, from: Buffer<u8>) {
    env.enter(|thread| {
        let (elements, bytes) = region(thread, array, start, length)?;
        let from = from.slice(bytes);
        // SAFETY: the region lies in the array, which stays in place while the thread is in the VM.
        unsafe { elements.copy_from(from.as_ptr(), from.len()) };
        Ok(())
    });
}

pub extern "C" fn get_array_elements(env: Env, array: JObject, is_copy: Buffer<bool>) -> *mut u8 {
    is_copy.write(&[true]);
    env.enter(|thread| copy_out(thread, primitive_array(thread, array)?))
}

fn copy_out(thread: &Thread, array: Obj) -> JResult<*mut u8> {
    let (elements, bytes) = bytes_of(array, 0..array.length());
    let copy = allocate_for_c(thread, bytes)?;
    // SAFETY: both have this size, and no safepoint has come since the elements were located.
    unsafe { copy.copy_from_nonoverlapping(elements, bytes) };
    Ok(copy)
}

pub extern "C" fn release_array_elements(env: Env, array: JObject, copy: Buffer<u8>, mode: i32) {
    if mode != JNI_ABORT {
        env.enter(|thread| primitive_array(thread, array).map(|array| copy_in(array, &copy)));
    }
    if mode != JNI_COMMIT {
        // SAFETY: C gives back what `copy_out` made.
        unsafe { libc::free(copy.pointer().cast()) };
    }
}

fn copy_in(array: Obj, copy: &Buffer<u8>) {
    let (elements, bytes) = bytes_of(array, 0..array.length());
    let copy = copy.slice(bytes);
    // SAFETY: the copy is no longer than the array, which stays in place.
    unsafe { elements.copy_from_nonoverlapping(copy.as_ptr(), copy.len()) };
}

pub extern "C" fn get_array_critical(env: Env, array: JObject, is_copy: Buffer<bool>) -> *mut u8 {
    is_copy.write(&[false]);
    env.enter(|thread| {
        let array = primitive_array(thread, array)?;
        thread.enter_critical_region(array);
        Ok(bytes_of(array, 0..0).0)
    })
}

/// Without a copy, the mode means nothing.
pub extern "C" fn release_array_critical(env: Env, array: JObject, _elements: Buffer<u8>, _mode: i32) {
    env.enter(|thread| {
        thread.leave_critical_region(array.get(thread));
        Ok(())
    });
}
