//! Local, global and weak references.

use rjvm_gc::CellKind;
use rjvm_runtime::{Obj, Thread};

use super::env::{Env, JObject};
use super::{JNI_ERR, JNI_OK};

/// The most local references that HotSpot lets C reserve. More can always be made.
const MAX_LOCAL_CAPACITY: i32 = 1 << 16;

/// Runs `body` with a frame of local references that C can neither pop nor reach below.
#[inline]
pub fn in_native_frame<T>(thread: &Thread, body: impl FnOnce() -> T) -> T {
    let outer = thread.jni_locals.enter_native(thread.handles.mark());
    let result = body();
    thread.jni_locals.leave_native(outer);
    result
}

pub extern "C" fn ensure_local_capacity(_: Env, capacity: i32) -> i32 {
    if (0..=MAX_LOCAL_CAPACITY).contains(&capacity) { JNI_OK } else { JNI_ERR }
}

pub extern "C" fn push_local_frame(env: Env, capacity: i32) -> i32 {
    let status = ensure_local_capacity(env, capacity);
    if status == JNI_OK {
        env.thread().jni_locals.push_frame(env.thread().handles.mark());
    }
    status
}

pub extern "C" fn pop_local_frame(env: Env, result: JObject) -> JObject {
    env.enter_plainly(|thread| {
        let result = result.get(thread);
        if let Some(start) = thread.jni_locals.pop_frame() {
            thread.handles.release(start);
        }
        JObject::local(thread, result)
    })
}

pub extern "C" fn new_local_ref(env: Env, reference: JObject) -> JObject {
    env.enter(|thread| Ok(reference.get(thread)))
}

pub extern "C" fn delete_local_ref(env: Env, reference: JObject) {
    if reference.cell().is_none() {
        env.enter_plainly(|thread| {
            if let Some(object) = reference.get(thread) {
                thread.handles.delete(object, thread.jni_locals.floor());
            }
        });
    }
}

pub extern "C" fn new_global_ref(env: Env, reference: JObject) -> JObject {
    new_cell(env, reference, CellKind::Strong)
}

pub extern "C" fn new_weak_global_ref(env: Env, reference: JObject) -> JObject {
    new_cell(env, reference, CellKind::Weak)
}

fn new_cell(env: Env, reference: JObject, kind: CellKind) -> JObject {
    env.enter_plainly(|thread| {
        let heap = &thread.vm().heap;
        let cell = thread.scope(|| heap.try_new_cell(kind, reference.get(thread)?.raw()));
        cell.map_or(JObject::NULL, JObject::of_cell)
    })
}

/// Serves global and weak references alike.
pub extern "C" fn delete_global_ref(env: Env, reference: JObject) {
    if let Some(cell) = reference.cell() {
        env.enter_plainly(|thread| thread.vm().heap.free_cell(cell));
    }
}

pub extern "C" fn is_same_object(env: Env, first: JObject, second: JObject) -> bool {
    env.enter(|thread| Ok(Obj::raw_or_null(first.get(thread)) == Obj::raw_or_null(second.get(thread))))
}

/// Returns a `jobjectRefType`.
pub extern "C" fn get_object_ref_type(env: Env, reference: JObject) -> i32 {
    const INVALID: i32 = 0;
    const LOCAL: i32 = 1;
    const GLOBAL: i32 = 2;
    const WEAK: i32 = 3;
    env.enter_plainly(|thread| match reference.cell() {
        Some(cell) if cell.kind() == CellKind::Weak => WEAK,
        Some(_) => GLOBAL,
        None if thread.handles.contains(reference.slot()) => LOCAL,
        None => INVALID,
    })
}
