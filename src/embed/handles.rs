//! Objects, classes and methods, as the host holds them.

use std::sync::Arc;

use rjvm_gc::{CellKind, RootCell};
use rjvm_runtime::{self as runtime, JResult, Obj, Thread};

use super::convert::{Typed, new_array};
use super::overload::Target;
use super::session::enter;
use super::{Arguments, FromJava, Result, ToJava};

/// A Java object, never null. It stays alive, wherever the collector moves it, until the last clone
/// of the handle is dropped.
///
/// ```
/// # let vm = rjvm::Vm::builder().build()?;
/// let position = vm.class("java.text.ParsePosition")?.construct((2,))?;
/// let shared = position.clone();
/// std::thread::spawn(move || shared.call::<()>("setIndex", (7,))).join().unwrap()?;
/// assert_eq!(position.get::<i32>("index")?, 7);
/// # Ok::<(), rjvm::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Object(Arc<Root>);

#[derive(Debug)]
struct Root(RootCell);

impl Drop for Root {
    fn drop(&mut self) {
        let free = |thread: &Thread| thread.vm().heap.free_cell(self.0);
        match Thread::attached().filter(|thread| thread.is_in_vm()) {
            // A conversion that fails drops what it has made so far.
            Some(thread) => free(thread),
            // Where the VM cannot be entered, the object is merely kept.
            None => drop(enter(|thread| {
                free(thread);
                Ok(())
            })),
        }
    }
}

impl Object {
    pub(super) fn new(thread: &Thread, object: Obj) -> Object {
        Object(Arc::new(Root(thread.new_cell(CellKind::Strong, object))))
    }

    #[inline]
    pub(super) fn local(&self, thread: &Thread) -> JResult<Obj> {
        thread.non_null(thread.load_cell(self.0.0))
    }

    /// Calls an instance method.
    ///
    /// ```
    /// # let vm = rjvm::Vm::builder().build()?;
    /// assert_eq!(vm.object("harbour")?.call::<String>("substring", (1, 4))?, "arb");
    /// # Ok::<(), rjvm::Error>(())
    /// ```
    pub fn call<R: FromJava>(&self, name: &str, arguments: impl Arguments) -> Result<R> {
        enter(|thread| {
            check_not_initialiser(thread, name)?;
            let (receiver, mut arguments) = (self.local(thread)?, arguments.to_values(thread)?);
            Target::call_named(thread, receiver.class(), name, Some(receiver), arguments.as_mut())
        })
    }

    /// Reads an instance field, whatever its access.
    ///
    /// ```
    /// # let vm = rjvm::Vm::builder().build()?;
    /// let position = vm.class("java.text.ParsePosition")?.construct((2,))?;
    /// assert_eq!(position.get::<i32>("index")?, 2);
    /// # Ok::<(), rjvm::Error>(())
    /// ```
    pub fn get<R: FromJava>(&self, name: &str) -> Result<R> {
        enter(|thread| Place::of_object(thread, self.local(thread)?, name)?.get(thread))
    }

    /// Writes an instance field that is not final.
    ///
    /// ```
    /// # let vm = rjvm::Vm::builder().build()?;
    /// let position = vm.class("java.text.ParsePosition")?.construct((2,))?;
    /// position.set("index", 9)?;
    /// assert_eq!(position.call::<i32>("getIndex", ())?, 9);
    /// # Ok::<(), rjvm::Error>(())
    /// ```
    pub fn set(&self, name: &str, value: impl ToJava) -> Result<()> {
        enter(|thread| Place::of_object(thread, self.local(thread)?, name)?.set(thread, &value))
    }

    /// Converts a string, an array or a boxed number to a Rust value.
    ///
    /// ```
    /// # let vm = rjvm::Vm::builder().build()?;
    /// assert_eq!(vm.object(5)?.to::<i64>()?, 5);
    /// assert!(vm.object("five")?.to::<i64>().is_err());
    /// # Ok::<(), rjvm::Error>(())
    /// ```
    pub fn to<R: FromJava>(&self) -> Result<R> {
        enter(|thread| R::from_java(thread, self.to_java(thread)?))
    }

    /// The object's class.
    ///
    /// ```
    /// # let vm = rjvm::Vm::builder().build()?;
    /// assert_eq!(vm.object(0.5)?.class()?.name()?, "java.lang.Double");
    /// # Ok::<(), rjvm::Error>(())
    /// ```
    pub fn class(&self) -> Result<Class> {
        enter(|thread| Ok(Class::new(thread, self.local(thread)?.class())))
    }
}

/// A Java class, which stays loaded while the handle lives.
///
/// ```
/// # let vm = rjvm::Vm::builder().build()?;
/// let integer = vm.class("java.lang.Integer")?;
/// assert_eq!(integer.get::<i32>("MAX_VALUE")?, i32::MAX);
/// assert_eq!(integer.call::<String>("toString", (255, 16))?, "ff");
/// # Ok::<(), rjvm::Error>(())
/// ```
#[derive(Clone)]
pub struct Class {
    mirror: Object,
    pub(super) class: &'static runtime::Class,
}

impl Class {
    pub(super) fn new(thread: &Thread, class: &'static runtime::Class) -> Class {
        Class { mirror: Object::new(thread, class.mirror()), class }
    }

    /// Calls a static method.
    ///
    /// ```
    /// # let vm = rjvm::Vm::builder().build()?;
    /// assert_eq!(vm.class("java.lang.String")?.call::<String>("join", ("-", "a", "b"))?, "a-b");
    /// # Ok::<(), rjvm::Error>(())
    /// ```
    pub fn call<R: FromJava>(&self, name: &str, arguments: impl Arguments) -> Result<R> {
        enter(|thread| {
            Target::call_named(thread, self.class, name, None, arguments.to_values(thread)?.as_mut())
        })
    }

    /// Makes an instance, as `new` does.
    ///
    /// ```
    /// # let vm = rjvm::Vm::builder().build()?;
    /// let number = vm.class("java.math.BigInteger")?.construct(("ff", 16))?;
    /// assert_eq!(number.call::<i32>("intValue", ())?, 255);
    /// # Ok::<(), rjvm::Error>(())
    /// ```
    pub fn construct(&self, arguments: impl Arguments) -> Result<Object> {
        enter(|thread| {
            let mut arguments = arguments.to_values(thread)?;
            let object = thread.instantiate(self.class)?;
            Target::call_named::<()>(thread, self.class, "<init>", Some(object), arguments.as_mut())?;
            Ok(Object::new(thread, object))
        })
    }

    /// Makes an array with this class as its component.
    ///
    /// ```
    /// # let vm = rjvm::Vm::builder().build()?;
    /// let numbers = vm.class("java.lang.Long")?.array_of(&[2i64, 1])?;
    /// assert_eq!(numbers.class()?.name()?, "[Ljava.lang.Long;");
    /// # Ok::<(), rjvm::Error>(())
    /// ```
    pub fn array_of(&self, elements: &[impl ToJava]) -> Result<Object> {
        enter(|thread| {
            let elements = elements.iter().map(|element| element.to_java(thread));
            Ok(Object::new(thread, new_array(thread, self.class, elements)?))
        })
    }

    /// Looks a method up once, by its name and its descriptor as `javap -s` shows it.
    ///
    /// ```
    /// # let vm = rjvm::Vm::builder().build()?;
    /// let of_chars = vm.class("java.lang.String")?.method("valueOf", "([C)Ljava/lang/String;")?;
    /// assert_eq!(of_chars.call::<String>(([104u16, 105],))?, "hi");
    /// # Ok::<(), rjvm::Error>(())
    /// ```
    pub fn method(&self, name: &str, descriptor: &str) -> Result<Method> {
        enter(|thread| {
            check_not_initialiser(thread, name)?;
            let method = thread.require_method(self.class, name, descriptor)?;
            Ok(Method { target: Target::new(thread, method)?, _class: self.clone() })
        })
    }

    /// Reads a static field, whatever its access.
    ///
    /// ```
    /// # let vm = rjvm::Vm::builder().build()?;
    /// assert_eq!(vm.class("java.lang.Math")?.get::<f64>("PI")?, std::f64::consts::PI);
    /// # Ok::<(), rjvm::Error>(())
    /// ```
    pub fn get<R: FromJava>(&self, name: &str) -> Result<R> {
        enter(|thread| Place::of_class(thread, self.class, name)?.get(thread))
    }

    /// Writes a static field that is not final.
    ///
    /// ```
    /// # let vm = rjvm::Vm::builder().build()?;
    /// let connection = vm.class("java.net.URLConnection")?;
    /// connection.set("defaultAllowUserInteraction", true)?;
    /// assert!(connection.call::<bool>("getDefaultAllowUserInteraction", ())?);
    /// assert!(vm.class("java.lang.Integer")?.set("MAX_VALUE", 0).is_err());
    /// # Ok::<(), rjvm::Error>(())
    /// ```
    pub fn set(&self, name: &str, value: impl ToJava) -> Result<()> {
        enter(|thread| Place::of_class(thread, self.class, name)?.set(thread, &value))
    }

    /// What `instanceof` says.
    ///
    /// ```
    /// # let vm = rjvm::Vm::builder().build()?;
    /// assert!(vm.class("java.lang.Number")?.is_instance(&vm.object(1)?)?);
    /// # Ok::<(), rjvm::Error>(())
    /// ```
    pub fn is_instance(&self, object: &Object) -> Result<bool> {
        enter(|thread| Ok(object.local(thread)?.is_instance_of(self.class)))
    }

    /// The class's name, such as `java.util.Map$Entry`.
    ///
    /// ```
    /// # let vm = rjvm::Vm::builder().build()?;
    /// assert_eq!(vm.object([1, 2])?.class()?.name()?, "[I");
    /// # Ok::<(), rjvm::Error>(())
    /// ```
    pub fn name(&self) -> Result<String> {
        self.mirror.call("getName", ())
    }

    /// The `java.lang.Class` object.
    ///
    /// ```
    /// # let vm = rjvm::Vm::builder().build()?;
    /// assert!(vm.class("java.util.List")?.object().call::<bool>("isInterface", ())?);
    /// # Ok::<(), rjvm::Error>(())
    /// ```
    pub fn object(&self) -> &Object {
        &self.mirror
    }
}

impl std::fmt::Debug for Class {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "class {}", self.class)
    }
}

/// A method that has been looked up, for calls that are frequent or must reach one overload.
///
/// ```
/// # let vm = rjvm::Vm::builder().build()?;
/// let hypot = vm.class("java.lang.Math")?.method("hypot", "(DD)D")?;
/// assert_eq!(hypot.call::<f64>((3, 4))?, 5.0);
/// # Ok::<(), rjvm::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Method {
    target: Target,
    /// Keeps the method loaded.
    _class: Class,
}

impl Method {
    /// Calls the method. The receiver of an instance method is the first argument.
    ///
    /// ```
    /// # let vm = rjvm::Vm::builder().build()?;
    /// let length = vm.class("java.lang.CharSequence")?.method("length", "()I")?;
    /// assert_eq!(length.call::<i32>(("four",))?, 4);
    /// # Ok::<(), rjvm::Error>(())
    /// ```
    #[inline]
    pub fn call<R: FromJava>(&self, arguments: impl Arguments) -> Result<R> {
        enter(|thread| {
            let mut arguments = arguments.to_values(thread)?;
            let (method, arguments) = (self.target.method, arguments.as_mut());
            if method.is_static() {
                return self.target.call(thread, None, arguments);
            }
            let receiver = arguments.first().copied().unwrap_or(Typed::reference(None));
            let receiver = thread.non_null(receiver.convert(thread, method.class())?.object())?;
            self.target.call(thread, Some(receiver), &mut arguments[1..])
        })
    }
}

/// Running one again would write final fields.
fn check_not_initialiser(thread: &Thread, name: &str) -> JResult<()> {
    if name.starts_with('<') { Err(thread.throw_new("java/lang/NoSuchMethodError", name)) } else { Ok(()) }
}

/// A field of one object or class.
struct Place {
    holder: Obj,
    field: &'static runtime::Field,
}

impl Place {
    fn of_object(thread: &Thread, holder: Obj, name: &str) -> JResult<Place> {
        Ok(Place { holder, field: Place::find(thread, holder.class(), name, false)? })
    }

    fn of_class(thread: &Thread, class: &'static runtime::Class, name: &str) -> JResult<Place> {
        let field = Place::find(thread, class, name, true)?;
        thread.initialize(field.class())?;
        Ok(Place { holder: field.class().mirror(), field })
    }

    fn find(
        thread: &Thread,
        class: &'static runtime::Class,
        name: &str,
        is_static: bool,
    ) -> JResult<&'static runtime::Field> {
        let mut fields = class.ancestry().chain(class.all_interfaces()).flat_map(|owner| owner.fields);
        let found =
            fields.find(|field| field.name.is(name) && field.is_static() == is_static && !field.is_injected);
        found.ok_or_else(|| thread.throw_new("java/lang/NoSuchFieldError", format!("{class}.{name}")))
    }

    fn get<R: FromJava>(self, thread: &Thread) -> JResult<R> {
        R::from_java(thread, Typed(self.field.basic_type, thread.get_field(self.holder, self.field)))
    }

    /// Compiled code treats final fields as constants.
    fn set(self, thread: &Thread, value: &dyn ToJava) -> JResult<()> {
        let (field, owner) = (self.field, self.field.class());
        if field.access.contains(rjvm_classfile::Access::FINAL) {
            return Err(
                thread.throw_new("java/lang/IllegalAccessError", format!("{owner}.{} is final", field.name))
            );
        }
        let value = value
            .to_java(thread)?
            .convert(thread, thread.load_type(owner.loader, field.descriptor.bytes())?)?;
        thread.set_field(self.holder, field, value);
        Ok(())
    }
}
