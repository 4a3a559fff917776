//! Turns typed Rust functions into the entry points of native methods.
//!
//! A function takes the thread, then the receiver if there is one, then as many of the arguments as
//! it needs. Its types are compared with the method's descriptor when it is bound.

use rjvm_classfile::BasicType;
use rjvm_runtime::{Class, JResult, Method, NativeFunction, Obj, Thread, Value};

/// Declares the native methods of some JDK classes, as a function `find`. A row gives a descriptor
/// only where the name is not enough.
macro_rules! natives {
    ($($($class:literal)|+ { $($($name:literal)|+ $(in $descriptor:literal)? => $function:expr,)* })*) => {
        pub(crate) fn find(method: &rjvm_runtime::Method) -> Option<rjvm_runtime::NativeFunction> {
            $(if $(method.class().name.is($class))||+ {
                $(if ($(method.name.is($name))||+) $(&& method.descriptor.is($descriptor))? {
                    return $crate::builtin::adapter::bind($function, method);
                })*
            })*
            None
        }
    };
}
pub(crate) use natives;

/// A type that a function may take.
pub(crate) trait Argument: Sized {
    const TYPE: BasicType;

    /// # Safety
    /// `slot` holds a value of `TYPE`, and is a root for as long as the result is used.
    unsafe fn read(thread: &Thread, slot: *mut u64) -> JResult<Self>;
}

/// A type that a function may return.
pub(crate) trait Outcome {
    const TYPE: BasicType;

    fn into_slot(self) -> u64;
}

macro_rules! primitives {
    ($($rust:ty: $java:ident,)*) => {$(
        impl Argument for $rust {
            const TYPE: BasicType = BasicType::$java;

            #[inline]
            unsafe fn read(_: &Thread, slot: *mut u64) -> JResult<Self> {
                // SAFETY: the value lies in the low bytes of the slot.
                Ok(unsafe { slot.cast::<Self>().read() })
            }
        }

        impl Outcome for $rust {
            const TYPE: BasicType = BasicType::$java;

            #[inline]
            fn into_slot(self) -> u64 {
                Value::from(self).to_slot()
            }
        }
    )*};
}

primitives! { i8: Byte, u16: Char, i16: Short, i32: Int, i64: Long, f32: Float, f64: Double, }

impl Argument for bool {
    const TYPE: BasicType = BasicType::Boolean;

    #[inline]
    unsafe fn read(thread: &Thread, slot: *mut u64) -> JResult<Self> {
        // SAFETY: a boolean is passed as a byte.
        Ok(unsafe { i8::read(thread, slot) }? != 0)
    }
}

impl Argument for Option<Obj> {
    const TYPE: BasicType = BasicType::Reference;

    #[inline]
    unsafe fn read(_: &Thread, slot: *mut u64) -> JResult<Self> {
        // SAFETY: the slot is a root.
        Ok(unsafe { Obj::from_slot(slot.cast()) })
    }
}

/// Null throws `NullPointerException`.
impl Argument for Obj {
    const TYPE: BasicType = BasicType::Reference;

    #[inline]
    unsafe fn read(thread: &Thread, slot: *mut u64) -> JResult<Self> {
        // SAFETY: the caller's promise.
        thread.non_null(unsafe { Option::read(thread, slot) }?)
    }
}

/// The class that a mirror stands for. The argument's slot keeps it loaded.
impl Argument for &'static Class {
    const TYPE: BasicType = BasicType::Reference;

    #[inline]
    unsafe fn read(thread: &Thread, slot: *mut u64) -> JResult<Self> {
        // SAFETY: the caller's promise.
        unsafe { Obj::read(thread, slot) }.map(Obj::mirrored)
    }
}

macro_rules! outcomes {
    ($($rust:ty: $java:ident = $convert:expr,)*) => {$(
        impl Outcome for $rust {
            const TYPE: BasicType = BasicType::$java;

            #[inline]
            fn into_slot(self) -> u64 {
                $convert(self).to_slot()
            }
        }
    )*};
}

outcomes! {
    (): Void = |()| Value::Void,
    bool: Boolean = Value::from,
    Obj: Reference = Value::from,
    &'static Class: Reference = |class: &Class| Value::from(class.mirror()),
}

impl<T: Outcome> Outcome for Option<T> {
    const TYPE: BasicType = T::TYPE;

    #[inline]
    fn into_slot(self) -> u64 {
        self.map_or(0, T::into_slot)
    }
}

impl<T: Outcome> Outcome for JResult<T> {
    const TYPE: BasicType = T::TYPE;

    #[inline]
    fn into_slot(self) -> u64 {
        self.map_or(0, T::into_slot)
    }
}

/// A function whose parameters after the thread are the tuple `Arguments`.
pub(crate) trait Function<Arguments> {
    const PARAMETERS: &[BasicType];
    const RESULT: BasicType;

    /// # Safety
    /// `slots` start with values of the types `PARAMETERS`, and are roots during the call.
    unsafe fn call(self, thread: &Thread, slots: *mut u64) -> JResult<u64>;
}

macro_rules! functions {
    () => { functions!(@one); };
    ($first:ident $($rest:ident)*) => {
        functions!(@one $first $($rest)*);
        functions!($($rest)*);
    };
    (@one $($type:ident)*) => {
        impl<Body: Fn(&Thread, $($type),*) -> Out, Out: Outcome, $($type: Argument),*> Function<($($type,)*)> for Body {
            const PARAMETERS: &[BasicType] = &[$($type::TYPE),*];
            const RESULT: BasicType = Out::TYPE;

            #[inline(always)]
            #[allow(unused_mut, unused_variables, reason = "a function may take no argument")]
            unsafe fn call(self, thread: &Thread, mut slots: *mut u64) -> JResult<u64> {
                // SAFETY: the caller's promise.
                Ok(self(thread, $(unsafe { next::<$type>(thread, &mut slots) }?),*).into_slot())
            }
        }
    };
}

functions!(A B C D E F G H I J);

/// # Safety
/// As for [`Argument::read`].
#[inline(always)]
unsafe fn next<T: Argument>(thread: &Thread, slots: &mut *mut u64) -> JResult<T> {
    let slot = *slots;
    *slots = slot.wrapping_add(T::TYPE.slots());
    // SAFETY: the caller's promise.
    unsafe { T::read(thread, slot) }
}

/// The entry point of `function`; none if its types are not the method's.
#[inline(always)]
pub(crate) fn bind<F: Function<A>, A>(_function: F, method: &Method) -> Option<NativeFunction> {
    fits(method, F::PARAMETERS, F::RESULT).then_some(entry::<F, A>)
}

#[inline(never)]
fn fits(method: &Method, parameters: &[BasicType], result: BasicType) -> bool {
    let receiver = (!method.is_static()).then_some(BasicType::Reference);
    let declared = receiver.into_iter().chain(method.parameter_types()).take(parameters.len());
    method.return_type == result && declared.eq(parameters.iter().copied())
}

/// # Safety
/// As for any [`NativeFunction`], with a method that [`bind`] has accepted.
unsafe fn entry<F: Function<A>, A>(thread: &Thread, _: &'static Method, _: usize, slots: *mut u64) -> u64 {
    const { assert!(size_of::<F>() == 0, "a native method cannot capture anything") };
    // SAFETY: `F` has no bytes, and `bind` was given one. That also checked the slots' types.
    unsafe { std::mem::zeroed::<F>().call(thread, slots) }.unwrap_or(0)
}

/// For a method that has no effect in this VM.
pub(crate) fn nothing(_: &Thread) {}

pub(crate) fn never(_: &Thread) -> bool {
    false
}

pub(crate) fn null(_: &Thread) -> Option<Obj> {
    None
}
