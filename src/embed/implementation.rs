//! Java interfaces implemented by closures, through a generated class of native methods.

use std::sync::atomic::{AtomicU32, Ordering};

use rjvm_classfile::Access;
use rjvm_runtime::loading::Definition;
use rjvm_runtime::{self as runtime, JResult, Method, Symbol, Thread};

use super::callback::{self, Body};
use super::session::enter;
use super::{CallbackError, Class, Object, Parameters, Result, ToJava};

/// An object in the making that implements one interface; see [`Class::implement`].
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
    /// Implements the method with this name and number of parameters. An abstract method that is
    /// left out throws `AbstractMethodError`.
    pub fn method<P: Parameters, R: ToJava>(
        mut self,
        name: &str,
        closure: impl Fn(P) -> std::result::Result<R, CallbackError> + Send + Sync + 'static,
    ) -> Implementation {
        self.methods.push((name.to_owned(), P::COUNT, callback::erase(closure)));
        self
    }

    /// Makes the object.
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
    let mut methods =
        [interface].into_iter().chain(interface.all_interfaces()).flat_map(|owner| owner.methods);
    let found = methods.find(|method| {
        method.name.is(name) && !method.is_static() && method.parameter_types().count() == arity
    });
    found.ok_or_else(|| {
        thread.throw_new(
            "java/lang/NoSuchMethodError",
            format!("{interface} has no {name} with {arity} parameters"),
        )
    })
}

/// A class with no constructor, whose methods are all native.
fn class_file(name: &[u8], interface: &runtime::Class, methods: &[&'static Method]) -> Vec<u8> {
    const UTF8: u8 = 1;
    const CLASS: u8 = 7;
    const JAVA_17: u16 = 61;
    let words = |words: &[u16]| words.iter().flat_map(|word| word.to_be_bytes()).collect::<Vec<u8>>();
    let count = methods.len() as u16;

    // Constants 1 to 3 are the classes, 4 to 6 their names, and then each method has two.
    let mut file = words(&[0xCAFE, 0xBABE, 0, JAVA_17, 7 + 2 * count]);
    file.extend((4..=6).flat_map(|name| [CLASS, 0, name]));
    let members = methods.iter().flat_map(|method| [method.name.bytes(), method.descriptor.bytes()]);
    for text in [name, b"java/lang/Object", interface.name.bytes()]
        .into_iter()
        .chain(members.map(|text| text as &[u8]))
    {
        file.extend([&[UTF8], &*words(&[text.len() as u16]), text].concat());
    }
    file.extend(words(&[(Access::PUBLIC | Access::FINAL).bits(), 1, 2, 1, 3, 0, count]));
    file.extend(
        (0..count).flat_map(|i| words(&[(Access::PUBLIC | Access::NATIVE).bits(), 7 + 2 * i, 8 + 2 * i, 0])),
    );
    file.extend(words(&[0]));
    file
}
