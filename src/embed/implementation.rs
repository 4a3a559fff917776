//! Java interfaces implemented by closures, through a generated class of native methods.

use std::sync::atomic::{AtomicU32, Ordering};

use rjvm_classfile::ClassWriter;
use rjvm_runtime::loading::Definition;
use rjvm_runtime::{self as runtime, JResult, Method, Symbol, Thread};

use super::callback::{self, Body};
use super::overload::single;
use super::session::enter;
use super::{CallbackError, Class, Object, Parameters, Result, ToJava};

/// An object in the making that implements one interface; see [`Class::implement`].
///
/// ```
/// # let vm = rjvm::Vm::builder().build()?;
/// let text: rjvm::Implementation = vm.class("java.lang.CharSequence")?.implement();
/// let text = text.method("length", |()| Ok(0)).build()?;
/// assert!(text.call::<bool>("isEmpty", ())?);
/// # Ok::<(), rjvm::Error>(())
/// ```
#[must_use]
pub struct Implementation {
    interface: Class,
    methods: Vec<(String, usize, Body)>,
}

impl Class {
    /// Starts an implementation of this interface. Each one defines a class, and its closures are
    /// never dropped, so make it once and keep it.
    ///
    /// ```
    /// # let vm = rjvm::Vm::builder().build()?;
    /// let by_length = vm
    ///     .class("java.util.Comparator")?
    ///     .implement()
    ///     .method("compare", |(a, b): (String, String)| Ok(a.len().cmp(&b.len()) as i32))
    ///     .build()?;
    ///
    /// let words = vm.object(["three", "one", "four"])?;
    /// vm.class("java.util.Arrays")?.call::<()>("sort", (&words, &by_length))?;
    /// assert_eq!(words.to::<Vec<String>>()?, ["one", "four", "three"]);
    /// # Ok::<(), rjvm::Error>(())
    /// ```
    pub fn implement(&self) -> Implementation {
        Implementation { interface: self.clone(), methods: Vec::new() }
    }
}

impl Implementation {
    /// Implements the method with this name and number of parameters. Among overloads, add the
    /// start of the descriptor to the name, as in `append(C)`. An abstract method that is left out
    /// throws `AbstractMethodError`.
    ///
    /// ```
    /// # let vm = rjvm::Vm::builder().build()?;
    /// let sink = vm.class("java.lang.Appendable")?.implement();
    /// let sink = sink.method("append(C)", |(_unit,): (u16,)| Ok(None::<rjvm::Object>)).build()?;
    /// sink.call::<()>("append", (65u16,))?;
    /// assert!(sink.call::<()>("append", ("left out",)).is_err());
    /// # Ok::<(), rjvm::Error>(())
    /// ```
    pub fn method<P: Parameters, R: ToJava>(
        mut self,
        name: &str,
        closure: impl Fn(P) -> std::result::Result<R, CallbackError> + Send + Sync + 'static,
    ) -> Implementation {
        self.methods.push((name.to_owned(), P::COUNT, callback::erase(closure)));
        self
    }

    /// Makes the object.
    ///
    /// ```
    /// # let vm = rjvm::Vm::builder().build()?;
    /// let supplier = vm.class("java.util.function.IntSupplier")?;
    /// let seven = supplier.implement().method("getAsInt", |()| Ok(7)).build()?;
    /// assert!(supplier.is_instance(&seven)?);
    /// # Ok::<(), rjvm::Error>(())
    /// ```
    pub fn build(self) -> Result<Object> {
        static COUNT: AtomicU32 = AtomicU32::new(0);
        let interface = self.interface.class;
        // The closures may hold handles, so those that are not bound are dropped outside the VM.
        let mut unbound = self.methods;
        enter(|thread| {
            let declared: Vec<_> = unbound
                .iter()
                .map(|(name, arity, _)| find(thread, interface, name, *arity))
                .collect::<JResult<_>>()?;
            let name = format!("rjvm/Implementation{}", COUNT.fetch_add(1, Ordering::Relaxed));
            let bytes = class_file(name.as_bytes(), interface, &declared);
            let class =
                thread.define_class(Definition::new(interface.loader, Some(Symbol::new(&name)), &bytes))?;
            let object = thread.instantiate(class)?;
            for (method, (_, _, body)) in declared.iter().zip(unbound.drain(..)) {
                let native =
                    class.declared_method(method.name, method.descriptor).expect("it was just defined");
                callback::bind(thread, native, body, 1)?;
            }
            Ok(Object::new(thread, object))
        })
    }
}

fn find(
    thread: &Thread,
    interface: &'static runtime::Class,
    name: &str,
    arity: usize,
) -> JResult<&'static Method> {
    let methods = [interface].into_iter().chain(interface.all_interfaces()).flat_map(|owner| owner.methods);
    let fitting = methods.filter(|method| !method.is_static() && method.parameter_types().count() == arity);
    single(thread, interface, name, fitting)
}

/// A class with no constructor, whose methods are all native.
fn class_file(name: &[u8], interface: &runtime::Class, methods: &[&'static Method]) -> Vec<u8> {
    let mut writer = ClassWriter::new(name, Some(&interface.name));
    methods.iter().for_each(|method| writer.native_method(&method.name, &method.descriptor));
    writer.finish()
}
