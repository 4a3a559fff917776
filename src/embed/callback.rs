//! Native methods whose code is a closure.

use std::panic::{AssertUnwindSafe, catch_unwind};

use rjvm_classfile::{BasicType, descriptor};
use rjvm_runtime::{self as runtime, JResult, Method, NativeBinding, Thread, Thrown, Value};

use super::convert::{Typed, Values};
use super::session::enter;
use super::{Class, Error, Result, ToJava};

/// What a closure fails with. An [`Error::Exception`] is thrown again as it is; any other error,
/// and a panic, becomes a `RuntimeException` with its text.
pub type CallbackError = Box<dyn std::error::Error>;

/// What a closure takes: a tuple of up to eight [`FromJava`](super::FromJava) types.
pub trait Parameters: Sized {
    #[doc(hidden)]
    const COUNT: usize;
    #[doc(hidden)]
    fn from_values(thread: &Thread, values: &[Typed]) -> JResult<Self>;
}

/// A closure with its types erased.
pub type Body = Box<dyn Fn(&Thread, &[Typed]) -> JResult<Typed> + Send + Sync>;

struct Callback {
    body: Body,
    /// The types of the argument slots, with the receiver's.
    slots: Vec<BasicType>,
    /// How many leading arguments the closure is not given.
    hidden: usize,
    result: &'static runtime::Class,
}

impl Class {
    /// Makes a closure the code of the `native` method with this name and number of parameters.
    /// The receiver of an instance method is the first. The closure is never dropped.
    ///
    /// ```
    /// # let vm = rjvm::Vm::builder().build()?;
    /// let runtime = vm.class("java.lang.Runtime")?;
    /// runtime.define_native("availableProcessors", |(_this,): (rjvm::Object,)| Ok(64))?;
    ///
    /// let current: rjvm::Object = runtime.call("getRuntime", ())?;
    /// assert_eq!(current.call::<i32>("availableProcessors", ())?, 64);
    /// # Ok::<(), rjvm::Error>(())
    /// ```
    pub fn define_native<P: Parameters, R: ToJava>(
        &self,
        name: &str,
        closure: impl Fn(P) -> std::result::Result<R, CallbackError> + Send + Sync + 'static,
    ) -> Result<()> {
        enter(|thread| {
            let arity = |method: &Method| method.parameter_types().count() + usize::from(!method.is_static());
            let mut methods = self
                .class
                .methods
                .iter()
                .filter(|m| m.is_native() && m.name.is(name) && arity(m) == P::COUNT);
            match (methods.next(), methods.next()) {
                (Some(method), None) => bind(thread, method, erase(closure), 0),
                _ => {
                    let message =
                        format!("{} has no single native {name} with {} parameters", self.class, P::COUNT);
                    Err(thread.throw_new("java/lang/NoSuchMethodError", message))
                }
            }
        })
    }
}

pub fn erase<P: Parameters, R: ToJava>(
    closure: impl Fn(P) -> std::result::Result<R, CallbackError> + Send + Sync + 'static,
) -> Body {
    Box::new(move |thread, values| {
        let parameters = P::from_values(thread, values)?;
        // The host's values may hold handles, which enter the VM as they are dropped.
        match thread.in_native(|| catch_unwind(AssertUnwindSafe(|| closure(parameters)))) {
            Ok(Ok(result)) => {
                let value = result.to_java(thread);
                if std::mem::needs_drop::<R>() {
                    thread.in_native(|| drop(result));
                }
                value
            }
            Ok(Err(error)) => Err(throw(thread, error)),
            Err(panic) => {
                let text = panic
                    .downcast_ref::<String>()
                    .map(String::as_str)
                    .or(panic.downcast_ref::<&str>().copied());
                Err(throw(thread, format!("Rust code panicked: {}", text.unwrap_or("no message")).into()))
            }
        }
    })
}

fn throw(thread: &Thread, error: CallbackError) -> Thrown {
    let throwable = match error.downcast_ref() {
        Some(Error::Exception(exception)) => exception.object().local(thread).ok(),
        _ => None,
    };
    let message = thread.in_native(move || error.to_string());
    throwable.map_or_else(
        || thread.throw_new("java/lang/RuntimeException", message),
        |thrown| thread.throw(thrown),
    )
}

/// `body` must take the method's arguments, less the first `hidden`.
pub fn bind(thread: &Thread, method: &'static Method, body: Body, hidden: usize) -> JResult<()> {
    let receiver = (!method.is_static()).then_some(BasicType::Reference);
    let slots = receiver.into_iter().chain(method.parameter_types()).collect();
    let result =
        thread.load_type(method.class().loader, descriptor::return_type(method.descriptor.bytes()))?;
    // Another thread may be inside it at any time, so it is never freed.
    let data = Box::into_raw(Box::new(Callback { body, slots, hidden, result })) as usize;
    thread.set_native_binding(method, Some(NativeBinding { function: run, data }));
    Ok(())
}

unsafe fn run(thread: &Thread, _: &'static Method, data: usize, mut slot: *mut u64) -> u64 {
    // SAFETY: `bind` leaked this callback, and made it for this method.
    let callback = unsafe { &*(data as *const Callback) };
    let mut values = Values::new();
    for &kind in &callback.slots {
        // SAFETY: the slots are roots, laid out by the method's descriptor.
        values.push(Typed(kind, unsafe { thread.value_of_slot(kind, slot.read()) }));
        slot = slot.wrapping_add(kind.slots());
    }
    let result = (callback.body)(thread, &values[callback.hidden..]).and_then(|result| {
        match callback.result.basic_type {
            BasicType::Void => Ok(Value::Void),
            same if same == result.0 && same != BasicType::Reference => Ok(result.1),
            _ => result.convert(thread, callback.result),
        }
    });
    result.map_or(0, Value::to_slot)
}
