//! Strings. C always gets a copy, since a string's bytes may be Latin-1, and may move.

use rjvm_classfile::mutf8;
use rjvm_runtime::exception::names;
use rjvm_runtime::{JResult, Obj, Thread};

use super::env::{Buffer, Env, JObject, Text, allocate_for_c};

pub extern "C" fn new_string(env: Env, units: Buffer<u16>, length: i32) -> JObject {
    env.enter(|thread| match usize::try_from(length) {
        Ok(length) => thread.new_string_utf16(units.slice(length)),
        Err(_) => Err(thread.throw_new(names::NEGATIVE_ARRAY_SIZE_EXCEPTION, length.to_string())),
    })
}

pub extern "C" fn new_string_utf(env: Env, text: Text) -> JObject {
    env.enter(|thread| text.get().map(|bytes| decode(thread, bytes)).transpose())
}

/// C often passes true UTF-8 or Latin-1. HotSpot then makes one character for each byte that can start one.
fn decode(thread: &Thread, bytes: &[u8]) -> JResult<Obj> {
    if bytes.is_ascii() {
        return thread.new_string_mutf8(bytes);
    }
    let length = bytes.iter().filter(|byte| !(0x80..0xC0).contains(*byte)).count();
    thread.new_string_utf16(&mutf8::to_utf16(bytes).take(length).collect::<Vec<_>>())
}

pub extern "C" fn get_string_length(env: Env, string: JObject) -> i32 {
    env.enter(|thread| Ok(string.string(thread)?.string_length() as i32))
}

pub extern "C" fn get_string_utf_length(env: Env, string: JObject) -> i32 {
    get_string_utf_length_as_long(env, string).try_into().unwrap_or(i32::MAX - 1)
}

pub extern "C" fn get_string_utf_length_as_long(env: Env, string: JObject) -> i64 {
    env.enter(|thread| Ok(string.string(thread)?.to_mutf8().len() as i64))
}

/// Serves `GetStringCritical` too.
pub extern "C" fn get_string_chars(env: Env, string: JObject, is_copy: Buffer<bool>) -> *mut u8 {
    is_copy.write(&[true]);
    env.enter(|thread| terminated_copy(thread, &string.string(thread)?.to_utf16()))
}

pub extern "C" fn get_string_utf_chars(env: Env, string: JObject, is_copy: Buffer<bool>) -> *mut u8 {
    is_copy.write(&[true]);
    env.enter(|thread| terminated_copy(thread, &string.string(thread)?.to_mutf8()))
}

fn terminated_copy<T: Copy + Default>(thread: &Thread, text: &[T]) -> JResult<*mut u8> {
    let copy = allocate_for_c(thread, size_of_val(text) + size_of::<T>())?.cast::<T>();
    // SAFETY: the memory is new, and has room for the text and one more element.
    unsafe {
        copy.copy_from_nonoverlapping(text.as_ptr(), text.len());
        copy.add(text.len()).write(T::default());
    }
    Ok(copy.cast())
}

/// Serves every function that releases characters.
pub extern "C" fn release_string(_: Env, _string: JObject, copy: Buffer<libc::c_void>) {
    // SAFETY: C gives back what `terminated_copy` made, or null.
    unsafe { libc::free(copy.pointer()) };
}

pub extern "C" fn get_string_region(env: Env, string: JObject, start: i32, length: i32, into: Buffer<u16>) {
    env.enter(|thread| region(thread, string, start, length).map(|units| into.write(&units)));
}

pub extern "C" fn get_string_utf_region(
    env: Env,
    string: JObject,
    start: i32,
    length: i32,
    into: Buffer<u8>,
) {
    env.enter(|thread| {
        let mut bytes = mutf8::from_utf16(region(thread, string, start, length)?);
        bytes.push(0);
        into.write(&bytes);
        Ok(())
    });
}

fn region(thread: &Thread, string: JObject, start: i32, length: i32) -> JResult<Vec<u16>> {
    let string = string.string(thread)?;
    match super::arrays::range_within(string.string_length(), start, length) {
        Some(range) => Ok(string.utf16_range(range)),
        None => Err(thread.throw_plain(names::STRING_INDEX_OUT_OF_BOUNDS_EXCEPTION)),
    }
}
