//! Rust values as Java values, and back.

use rjvm_classfile::BasicType;
use rjvm_runtime::{Class, JResult, KnownClass, Obj, Thread, Thrown, Value};

use super::Object;

/// A value with its exact type, which [`Value`] does not keep for small integers.
#[derive(Clone, Copy)]
pub struct Typed(pub BasicType, pub Value);

/// How many elements a tuple of arguments or parameters may have.
pub const MOST_ARGUMENTS: usize = 8;

/// Converts a slot of a frame. For the usual type, all tests of types fold into one.
///
/// # Safety
/// The slot holds that type, and was read since the last safepoint.
#[inline(always)]
pub unsafe fn from_slot<R: FromJava>(thread: &Thread, kind: BasicType, slot: u64) -> JResult<R> {
    // SAFETY: the caller's promise.
    unsafe {
        if kind == R::USUAL { from_known(thread, R::USUAL, slot) } else { from_unusual(thread, kind, slot) }
    }
}

#[inline(always)]
unsafe fn from_known<R: FromJava>(thread: &Thread, kind: BasicType, slot: u64) -> JResult<R> {
    // SAFETY: as for `from_slot`.
    R::from_java(thread, Typed(kind, unsafe { thread.value_of_slot(kind, slot) }))
}

#[cold]
#[inline(never)]
unsafe fn from_unusual<R: FromJava>(thread: &Thread, kind: BasicType, slot: u64) -> JResult<R> {
    // SAFETY: as for `from_slot`.
    unsafe { from_known(thread, kind, slot) }
}

/// The conversions that Java allows in a call, from the most preferred.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Conversion {
    Widening,
    Boxing,
}

impl Typed {
    pub fn reference(object: impl Into<Option<Obj>>) -> Typed {
        Typed(BasicType::Reference, Value::Object(object.into()))
    }

    /// How this becomes a `target`, and the result, if it can.
    #[inline]
    pub fn conversion(self, thread: &Thread, target: &Class) -> JResult<Option<(Conversion, Value)>> {
        let fits = |object: Option<Obj>| object.is_none_or(|object| object.is_instance_of(target));
        Ok(match (self.0, target.is_primitive()) {
            (BasicType::Void, _) => None,
            (BasicType::Reference, false) => fits(self.1.object()).then_some((Conversion::Widening, self.1)),
            (BasicType::Reference, true) => {
                let unboxed = self.1.object().and_then(|boxed| thread.unbox(boxed));
                let widened = unboxed.and_then(|(from, value)| value.widened(from, target.basic_type));
                widened.map(|value| (Conversion::Boxing, value))
            }
            (_, true) => self.1.widened(self.0, target.basic_type).map(|value| (Conversion::Widening, value)),
            (_, false) => {
                let boxed = thread.box_value(self.0, self.1)?;
                fits(boxed).then_some((Conversion::Boxing, boxed.into()))
            }
        })
    }

    #[inline(always)]
    pub fn is_exactly(self, target: &Class) -> bool {
        target.is_primitive() && target.basic_type == self.0
    }

    /// Throws `ClassCastException` if there is no conversion. Fast paths test [`Typed::is_exactly`] first, since
    /// the result comes back through memory.
    #[inline(never)]
    pub fn convert(self, thread: &Thread, target: &Class) -> JResult<Value> {
        self.conversion(thread, target)?
            .map(|(_, value)| value)
            .ok_or_else(|| self.mismatch(thread, &target.to_string()))
    }

    pub fn type_name(self) -> String {
        match self.1 {
            Value::Object(object) => object.map_or("null".to_owned(), |object| object.class().to_string()),
            _ => self.0.java_name().to_owned(),
        }
    }

    #[cold]
    fn mismatch(self, thread: &Thread, wanted: &str) -> Thrown {
        thread.throw_new(
            "java/lang/ClassCastException",
            format!("expected {wanted}, found {}", self.type_name()),
        )
    }

    fn non_null(self, thread: &Thread, wanted: &str, accept: impl Fn(&Class) -> bool) -> JResult<Obj> {
        self.1.object().filter(|object| accept(object.class())).ok_or_else(|| self.mismatch(thread, wanted))
    }
}

/// A Rust value that can be passed to Java.
///
/// | Rust | Java |
/// | --- | --- |
/// | `bool`, `i8` or `u8`, `u16`, `i16`, `i32`, `i64`, `f32`, `f64` | `boolean`, `byte`, `char`, `short`, `int`, `long`, `float`, `double`; widened or boxed as needed |
/// | `&str`, `String` | `String` |
/// | slices, arrays and `Vec`s of those, or of [`Object`] | a copy in a new array |
/// | [`Object`], [`Class`](super::Class) | the same object |
/// | `Option<T>` | `null` for `None` |
/// | `()` | `void` |
///
/// ```
/// # let vm = rjvm::Vm::builder().build()?;
/// let objects = vm.class("java.util.Objects")?;
/// assert_eq!(objects.call::<String>("toString", (Some(1.5), "none"))?, "1.5");
/// assert_eq!(objects.call::<String>("toString", (None::<f64>, "none"))?, "none");
/// # Ok::<(), rjvm::Error>(())
/// ```
pub trait ToJava {
    #[doc(hidden)]
    fn to_java(&self, thread: &Thread) -> JResult<Typed>;
}

/// A Rust type that can hold a Java result: the owned types of [`ToJava`]'s table.
///
/// `()` discards any value. Only an `Option` accepts `null`.
///
/// ```
/// # let vm = rjvm::Vm::builder().build()?;
/// let words: Vec<String> = vm.object("a b")?.call("split", (" ",))?;
/// assert_eq!(words, ["a", "b"]);
/// let padded: Vec<i64> = vm.class("java.util.Arrays")?.call("copyOf", ([1i64, 2], 3))?;
/// assert_eq!(padded, [1, 2, 0]);
/// let absent: Option<String> = vm.class("java.lang.System")?.call("getProperty", ("absent",))?;
/// assert_eq!(absent, None);
/// # Ok::<(), rjvm::Error>(())
/// ```
pub trait FromJava: Sized {
    #[doc(hidden)]
    const USUAL: BasicType = BasicType::Reference;
    #[doc(hidden)]
    fn from_java(thread: &Thread, value: Typed) -> JResult<Self>;
}

/// The arguments of a call: a tuple of up to eight [`ToJava`] values, such as `()`, `(1,)` or `("a", 2.5)`.
///
/// ```
/// # let vm = rjvm::Vm::builder().build()?;
/// let text = vm.object("a-b")?;
/// assert_eq!(text.call::<i32>("length", ())?, 3);
/// assert_eq!(text.call::<i32>("indexOf", ("b",))?, 2);
/// assert_eq!(text.call::<String>("replace", ("-", "+"))?, "a+b");
/// # Ok::<(), rjvm::Error>(())
/// ```
pub trait Arguments {
    #[doc(hidden)]
    fn to_values(&self, thread: &Thread) -> JResult<impl AsMut<[Typed]>>;
}

macro_rules! tuples {
    ($(($($name:ident $index:tt)*))*) => {$(
        impl<$($name: ToJava),*> Arguments for ($($name,)*) {
            #[inline(always)]
            fn to_values(&self, _thread: &Thread) -> JResult<impl AsMut<[Typed]>> {
                let values: [Typed; _] = [$(self.$index.to_java(_thread)?),*];
                Ok(values)
            }
        }

        impl<$($name: FromJava),*> super::Parameters for ($($name,)*) {
            const COUNT: usize = <[usize]>::len(&[$($index),*]);

            #[inline(always)]
            unsafe fn from_slots(_thread: &Thread, _slot: impl Fn(usize) -> (BasicType, u64)) -> JResult<Self> {
                Ok(($({
                    let (kind, bits) = _slot($index);
                    // SAFETY: the caller's promise.
                    unsafe { from_slot::<$name>(_thread, kind, bits) }?
                },)*))
            }
        }
    )*};
}

tuples! {
    () (A 0) (A 0 B 1) (A 0 B 1 C 2) (A 0 B 1 C 2 D 3) (A 0 B 1 C 2 D 3 E 4) (A 0 B 1 C 2 D 3 E 4 F 5)
    (A 0 B 1 C 2 D 3 E 4 F 5 G 6) (A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7)
}

macro_rules! scalars {
    ($($rust:ty: $java:ident, $from_slot:expr;)*) => {$(
        impl ToJava for $rust {
            #[inline]
            fn to_java(&self, _: &Thread) -> JResult<Typed> {
                Ok(Typed(BasicType::$java, Value::from(*self)))
            }
        }

        impl FromJava for $rust {
            const USUAL: BasicType = BasicType::$java;

            #[inline(always)]
            fn from_java(thread: &Thread, value: Typed) -> JResult<Self> {
                if value.0 == BasicType::$java {
                    return Ok($from_slot(value.1.to_slot()));
                }
                Ok($from_slot(value.convert(thread, Class::of_basic_type(BasicType::$java))?.to_slot()))
            }
        }
    )*};
}

scalars! {
    bool: Boolean, |slot| slot != 0;
    u8: Byte, |slot| slot as u8;
    i8: Byte, |slot| slot as i8;
    u16: Char, |slot| slot as u16;
    i16: Short, |slot| slot as i16;
    i32: Int, |slot| slot as i32;
    i64: Long, |slot| slot as i64;
    f32: Float, |slot| f32::from_bits(slot as u32);
    f64: Double, f64::from_bits;
}

/// Arrays of numbers are copied whole.
macro_rules! number_arrays {
    ($($rust:ty),*) => {$(
        impl ToJava for [$rust] {
            fn to_java(&self, thread: &Thread) -> JResult<Typed> {
                thread.new_primitive_array(self).map(Typed::reference)
            }
        }

        impl FromJava for Vec<$rust> {
            fn from_java(thread: &Thread, value: Typed) -> JResult<Self> {
                let element = <$rust as rjvm_runtime::Primitive>::TYPE;
                let accept = |class: &Class| class.is_array() && class.basic_type == element;
                Ok(value.non_null(thread, concat!("an array of ", stringify!($rust)), accept)?.to_vec())
            }
        }
    )*};
}

number_arrays!(u8, i8, u16, i16, i32, i64, f32, f64);

pub fn new_array(
    thread: &Thread,
    component: &'static Class,
    mut elements: impl ExactSizeIterator<Item = JResult<Typed>>,
) -> JResult<Obj> {
    let array = thread.new_array_of(component, elements.len())?;
    for index in 0..array.length() {
        thread.scope(|| {
            let element = elements.next().expect("the length is exact")?;
            element.convert(thread, component).map(|value| array.set_value_at(index, value))
        })?;
    }
    Ok(array)
}

/// Other arrays are converted an element at a time.
macro_rules! other_arrays {
    ($($rust:ty: $component:expr;)*) => {$(
        impl ToJava for [$rust] {
            fn to_java(&self, thread: &Thread) -> JResult<Typed> {
                let component: fn(&Thread) -> JResult<&'static Class> = $component;
                let elements = self.iter().map(|element| element.to_java(thread));
                new_array(thread, component(thread)?, elements).map(Typed::reference)
            }
        }
    )*};
}

other_arrays! {
    bool: |_| Ok(Class::of_basic_type(BasicType::Boolean));
    &str: |thread| thread.known_class(KnownClass::String);
    String: |thread| thread.known_class(KnownClass::String);
    Object: |thread| thread.known_class(KnownClass::Object);
}

macro_rules! vectors {
    ($($rust:ty),*) => {$(
        impl FromJava for Vec<$rust> {
            fn from_java(thread: &Thread, value: Typed) -> JResult<Self> {
                let array = value.non_null(thread, "an array", Class::is_array)?;
                let kind = array.class().basic_type;
                let element = |index| <$rust>::from_java(thread, Typed(kind, array.value_at(thread, index)));
                (0..array.length()).map(|index| thread.scope(|| element(index))).collect()
            }
        }
    )*};
}

vectors!(bool, String, Object, Option<String>, Option<Object>);

impl<T> ToJava for Vec<T>
where
    [T]: ToJava,
{
    fn to_java(&self, thread: &Thread) -> JResult<Typed> {
        self.as_slice().to_java(thread)
    }
}

impl<T, const N: usize> ToJava for [T; N]
where
    [T]: ToJava,
{
    fn to_java(&self, thread: &Thread) -> JResult<Typed> {
        self.as_slice().to_java(thread)
    }
}

impl<T: ToJava + ?Sized> ToJava for &T {
    #[inline]
    fn to_java(&self, thread: &Thread) -> JResult<Typed> {
        T::to_java(self, thread)
    }
}

impl<T: ToJava> ToJava for Option<T> {
    fn to_java(&self, thread: &Thread) -> JResult<Typed> {
        self.as_ref().map_or(Ok(Typed::reference(None)), |value| value.to_java(thread))
    }
}

impl<T: FromJava> FromJava for Option<T> {
    fn from_java(thread: &Thread, value: Typed) -> JResult<Self> {
        if matches!(value.1, Value::Object(None) | Value::Void) {
            Ok(None)
        } else {
            T::from_java(thread, value).map(Some)
        }
    }
}

impl ToJava for () {
    #[inline]
    fn to_java(&self, _: &Thread) -> JResult<Typed> {
        Ok(Typed(BasicType::Void, Value::Void))
    }
}

impl FromJava for () {
    const USUAL: BasicType = BasicType::Void;

    #[inline]
    fn from_java(_: &Thread, _: Typed) -> JResult<Self> {
        Ok(())
    }
}

impl ToJava for str {
    fn to_java(&self, thread: &Thread) -> JResult<Typed> {
        thread.new_string(self).map(Typed::reference)
    }
}

impl ToJava for String {
    fn to_java(&self, thread: &Thread) -> JResult<Typed> {
        self.as_str().to_java(thread)
    }
}

impl FromJava for String {
    fn from_java(thread: &Thread, value: Typed) -> JResult<Self> {
        Ok(value.non_null(thread, "java.lang.String", |class| class.is(KnownClass::String))?.to_text())
    }
}

impl ToJava for Object {
    #[inline]
    fn to_java(&self, thread: &Thread) -> JResult<Typed> {
        self.local(thread).map(Typed::reference)
    }
}

impl FromJava for Object {
    fn from_java(thread: &Thread, value: Typed) -> JResult<Self> {
        let object = Typed::reference(thread.box_value(value.0, value.1)?);
        Ok(Object::new(thread, object.non_null(thread, "an object", |_| true)?))
    }
}

impl ToJava for super::Class {
    fn to_java(&self, thread: &Thread) -> JResult<Typed> {
        self.object().to_java(thread)
    }
}

impl FromJava for super::Class {
    fn from_java(thread: &Thread, value: Typed) -> JResult<Self> {
        let mirror = value.non_null(thread, "java.lang.Class", |class| class.is(KnownClass::Class))?;
        Ok(super::Class::new(thread, mirror.mirrored()))
    }
}
