//! What C passes to JNI functions, and the one way in which those enter the VM.

use std::ffi::{CStr, c_char};
use std::mem::offset_of;
use std::ptr::{self, NonNull};

use rjvm_classfile::BasicType;
use rjvm_gc::{CellKind, Ref, RootCell};
use rjvm_runtime::exception::names;
use rjvm_runtime::{Class, Field, JResult, KnownClass, Method, Obj, Thread, Value};

use super::{JNI_ERR, JNI_OK};
use crate::abi::Scalar;

/// A `JNIEnv*` of the calling thread.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Env(usize);

impl Env {
    #[inline]
    pub fn of(thread: &Thread) -> Env {
        Env(thread.address() + offset_of!(Thread, jni_functions))
    }

    #[inline]
    pub fn address(self) -> usize {
        self.0
    }

    #[inline]
    pub fn thread(self) -> &'static Thread {
        // SAFETY: this undoes `of`, and threads are never freed.
        unsafe { &*((self.0 - offset_of!(Thread, jni_functions)) as *const Thread) }
    }

    /// Runs `body` in the VM and converts its result. Of the handles that it makes, only the result
    /// remains. An exception that was pending is set aside meanwhile, so that Java code can run.
    #[inline]
    pub fn enter<R: Outcome>(self, body: impl FnOnce(&'static Thread) -> JResult<R>) -> R::C {
        self.enter_plainly(|thread| {
            let result = thread.scope(|| {
                let earlier = thread.take_exception();
                let result = body(thread);
                if let (Some(earlier), Ok(_)) = (earlier, &result) {
                    thread.throw(earlier);
                }
                result
            });
            result.map_or_else(|_| R::failed(), |outcome| outcome.into_c(thread))
        })
    }

    /// Runs `body` in the VM, and leaves handles and the pending exception to it.
    #[inline]
    pub fn enter_plainly<T>(self, body: impl FnOnce(&'static Thread) -> T) -> T {
        let thread = self.thread();
        if thread.is_in_vm() { body(thread) } else { thread.in_vm(|| body(thread)) }
    }
}

/// A `jobject`: null, or the address of a local handle or of a root cell.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct JObject(*mut Ref);

impl JObject {
    pub const NULL: JObject = JObject(ptr::null_mut());

    /// A new local reference.
    #[inline]
    pub fn local(thread: &Thread, object: Option<Obj>) -> JObject {
        object.map_or(JObject::NULL, |object| JObject(thread.jni_local(object).slot()))
    }

    pub fn of_cell(cell: RootCell) -> JObject {
        JObject(cell.slot())
    }

    /// # Safety
    /// C gave `bits` as a `jobject`.
    #[inline]
    pub unsafe fn from_bits(bits: u64) -> JObject {
        JObject(bits as *mut Ref)
    }

    #[inline]
    pub fn slot(self) -> *mut Ref {
        self.0
    }

    /// The cell of a global or weak reference.
    #[inline]
    pub fn cell(self) -> Option<RootCell> {
        RootCell::containing(self.0 as usize)
    }

    #[inline]
    pub fn get(self, thread: &Thread) -> Option<Obj> {
        match self.cell() {
            // A collection may clear the cell at any time, so the object needs a handle of its own.
            Some(cell) if cell.kind() == CellKind::Weak => thread.load_cell(cell),
            // SAFETY: C passed null or a reference that is in use.
            _ => unsafe { Obj::from_slot(self.0) },
        }
    }

    #[inline]
    pub fn object(self, thread: &Thread) -> JResult<Obj> {
        thread.non_null(self.get(thread))
    }

    /// The object, which must pass `test` for being `what`.
    #[inline]
    pub fn expect(self, thread: &Thread, what: &str, test: impl FnOnce(&Class) -> bool) -> JResult<Obj> {
        let object = self.object(thread)?;
        if test(object.class()) { Ok(object) } else { Err(wrong_type(thread, object, what)) }
    }

    #[inline]
    pub fn class(self, thread: &Thread) -> JResult<&'static Class> {
        self.expect(thread, "a class", |class| class.is(KnownClass::Class)).map(Obj::mirrored)
    }

    #[inline]
    pub fn string(self, thread: &Thread) -> JResult<Obj> {
        self.expect(thread, "a string", |class| class.is(KnownClass::String))
    }
}

#[cold]
pub fn wrong_type(thread: &Thread, object: Obj, wanted: &str) -> rjvm_runtime::Thrown {
    let message = format!("JNI was given an instance of {} in place of {wanted}", object.class());
    thread.throw_new(names::ILLEGAL_ARGUMENT_EXCEPTION, message)
}

/// A `const char*` that is null or a C string.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Text<'a>(Option<&'a c_char>);

impl<'a> Text<'a> {
    pub fn get(self) -> Option<&'a [u8]> {
        // SAFETY: C passed a string that stays as it is during the call.
        self.0.map(|start| unsafe { CStr::from_ptr(start) }.to_bytes())
    }

    /// Null counts as empty.
    pub fn bytes(self) -> &'a [u8] {
        self.get().unwrap_or_default()
    }
}

/// A pointer to as many elements as another argument, or the function's contract, says.
#[repr(transparent)]
pub struct Buffer<T>(Option<NonNull<T>>);

impl<T> Buffer<T> {
    pub fn pointer(&self) -> *mut T {
        self.0.map_or(ptr::null_mut(), NonNull::as_ptr)
    }

    /// The first `length` elements, which C has promised. Null has none.
    pub fn slice(&self, length: usize) -> &[T] {
        // SAFETY: C's promise.
        self.0.map_or(&[], |start| unsafe { std::slice::from_raw_parts(start.as_ptr(), length) })
    }

    /// Writes elements for which C has promised room. Null is left alone.
    pub fn write(&self, elements: &[T]) {
        if let Some(start) = self.0 {
            // SAFETY: C's promise.
            unsafe { start.as_ptr().copy_from_nonoverlapping(elements.as_ptr(), elements.len()) };
        }
    }
}

/// The value that C means by `bits`.
///
/// # Safety
/// If the type is a reference, C gave `bits` as a `jobject`.
#[inline]
pub unsafe fn value_from_c(thread: &Thread, basic_type: BasicType, bits: u64) -> Value {
    match basic_type {
        // SAFETY: the caller's promise.
        BasicType::Reference => Value::Object(unsafe { JObject::from_bits(bits) }.get(thread)),
        _ => Value::of_primitive_slot(basic_type, bits),
    }
}

/// What the body of a JNI function can return.
pub trait Outcome {
    type C;

    /// What C gets beside a pending exception.
    fn failed() -> Self::C;

    /// Runs just after the body's handles were released, while their slots are still intact.
    fn into_c(self, thread: &Thread) -> Self::C;
}

/// A success that C sees as `JNI_OK`.
pub struct Succeeded;

macro_rules! outcomes {
    ($($rust:ty => $c:ty, $failed:expr, |$value:pat_param, $thread:pat_param| $convert:expr;)*) => {$(
        impl Outcome for $rust {
            type C = $c;

            #[inline]
            fn failed() -> $c {
                $failed
            }

            #[inline]
            fn into_c(self, $thread: &Thread) -> $c {
                #[allow(clippy::let_unit_value, reason = "one of the types is `()`")]
                let $value = self;
                $convert
            }
        }
    )*};
}

outcomes! {
    () => (), (), |_, _| ();
    Succeeded => i32, JNI_ERR, |_, _| JNI_OK;
    bool => bool, false, |value, _| value;
    i32 => i32, 0, |value, _| value;
    i64 => i64, 0, |value, _| value;
    usize => usize, 0, |value, _| value;
    *mut u8 => *mut u8, ptr::null_mut(), |value, _| value;
    &'static Method => Option<&'static Method>, None, |method, _| Some(method);
    &'static Field => Option<&'static Field>, None, |field, _| Some(field);
    RootCell => JObject, JObject::NULL, |cell, _| JObject::of_cell(cell);
    Obj => JObject, JObject::NULL, |object, thread| JObject::local(thread, Some(object));
    Option<Obj> => JObject, JObject::NULL, |object, thread| JObject::local(thread, object);
    Value => Scalar, Scalar::default(), |value, thread| Scalar::new(match value {
        Value::Object(object) => JObject::local(thread, object).slot() as u64,
        primitive => primitive.to_slot(),
    });
}

/// Memory for C to use until it releases it, which is then a matter of `free`.
pub fn allocate_for_c(thread: &Thread, bytes: usize) -> JResult<*mut u8> {
    // SAFETY: `malloc` has no preconditions.
    let memory = unsafe { libc::malloc(bytes.max(1)) };
    if memory.is_null() {
        return Err(thread.throw_new(names::OUT_OF_MEMORY_ERROR, "C heap space"));
    }
    Ok(memory.cast())
}
