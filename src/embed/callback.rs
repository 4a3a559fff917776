//! Native methods whose code is a closure.

use std::panic::{AssertUnwindSafe, catch_unwind};

use rjvm_classfile::{BasicType, descriptor};
use rjvm_runtime::{self as runtime, JResult, Method, NativeBinding, NativeFunction, Thread, Thrown, Value};

use super::convert::MOST_ARGUMENTS;
use super::overload::single;
use super::session::enter;
use super::{Class, Error, Result, ToJava};

/// What a closure fails with. An [`Error::Exception`] is thrown again as it is; any other error,
/// and a panic, becomes a `RuntimeException` with its text.
///
/// ```
/// # let vm = rjvm::Vm::builder().build()?;
/// let parse = |(text,): (String,)| -> Result<i32, rjvm::CallbackError> { Ok(text.parse()?) };
/// let function = vm.class("java.util.function.Function")?.implement().method("apply", parse).build()?;
/// let error = function.call::<i32>("apply", ("x",)).unwrap_err();
/// assert_eq!(error.to_string(), "java.lang.RuntimeException: invalid digit found in string");
/// # Ok::<(), rjvm::Error>(())
/// ```
pub type CallbackError = Box<dyn std::error::Error>;

/// What a closure takes: a tuple of up to eight [`FromJava`](super::FromJava) types.
///
/// ```
/// # let vm = rjvm::Vm::builder().build()?;
/// let repeat = |(text, times): (String, i32)| Ok(text.repeat(times as usize));
/// let function = vm.class("java.util.function.BiFunction")?.implement().method("apply", repeat).build()?;
/// assert_eq!(function.call::<String>("apply", ("ab", 2))?, "abab");
/// # Ok::<(), rjvm::Error>(())
/// ```
pub trait Parameters: Sized {
    #[doc(hidden)]
    const COUNT: usize;
    /// # Safety
    /// `slot` gives each parameter's type, and the current contents of a root of that type.
    #[doc(hidden)]
    unsafe fn from_slots(thread: &Thread, slot: impl Fn(usize) -> (BasicType, u64)) -> JResult<Self>;
}

/// A closure with its types erased, waiting for its method.
pub type Body = Box<dyn FnOnce(Signature) -> NativeBinding + Send + Sync>;

pub struct Signature {
    /// The type and the slot of each argument that the closure is given.
    parameters: [(BasicType, u8); MOST_ARGUMENTS],
    result: &'static runtime::Class,
}

impl Class {
    /// Makes a closure the code of the `native` method with this name and number of parameters.
    /// The receiver of an instance method is the first. Among overloads, add the start of
    /// the descriptor to the name, as in `read([B`. The closure is never dropped.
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
            let arity = |method: &Method| method.arguments().count();
            let natives =
                self.class.methods.iter().filter(|method| method.is_native() && arity(method) == P::COUNT);
            bind(thread, single(thread, self.class, name, natives)?, erase(closure), 0)
        })
    }
}

pub fn erase<P: Parameters, R: ToJava>(
    closure: impl Fn(P) -> std::result::Result<R, CallbackError> + Send + Sync + 'static,
) -> Body {
    Box::new(move |signature| {
        let function = native_function::<P, R, _>(&closure);
        // Another thread may be inside it at any time, so it is never freed.
        NativeBinding { function, data: Box::into_raw(Box::new((signature, closure))) as usize }
    })
}

/// The native function whose data is a signature and a closure of this type.
fn native_function<P: Parameters, R: ToJava, F: Fn(P) -> std::result::Result<R, CallbackError>>(
    _: &F,
) -> NativeFunction {
    |thread, method, data, slots| {
        // SAFETY: `erase` leaked this pair.
        let (signature, closure) = unsafe { &*(data as *const (Signature, F)) };
        // SAFETY: the slots are roots, laid out as `bind` found for this method.
        let parameters = unsafe {
            P::from_slots(thread, |index| {
                let (kind, slot) = signature.parameters[index];
                (kind, slots.add(slot.into()).read())
            })
        };
        let Ok(parameters) = parameters else { return 0 };
        // The host's values may hold handles, which enter the VM as they are dropped.
        let outcome = thread.in_native(|| catch_unwind(AssertUnwindSafe(|| closure(parameters))));
        let result = match outcome.unwrap_or_else(|panic| Err(describe(panic))) {
            Ok(result) => result,
            Err(error) => return throw(thread, error),
        };
        let value = result.to_java(thread);
        if std::mem::needs_drop::<R>() {
            thread.in_native(|| drop(result));
        }
        match value {
            Ok(value) if value.is_exactly(signature.result) => value.1.to_slot(),
            Ok(value) if method.return_type != BasicType::Void => {
                value.convert(thread, signature.result).map_or(0, Value::to_slot)
            }
            _ => 0,
        }
    }
}

#[cold]
fn describe(panic: Box<dyn std::any::Any + Send>) -> CallbackError {
    format!("Rust code panicked: {}", rjvm_runtime::panics::message_of(&*panic)).into()
}

/// Gives the slot that a native function returns beside an exception.
#[cold]
fn throw(thread: &Thread, error: CallbackError) -> u64 {
    let throwable = match error.downcast_ref() {
        Some(Error::Exception(exception)) => exception.object().local(thread).ok(),
        _ => None,
    };
    let message = thread.in_native(move || {
        catch_unwind(AssertUnwindSafe(move || error.to_string()))
            .unwrap_or_else(|panic| describe(panic).to_string())
    });
    let _: Thrown = throwable.map_or_else(
        || thread.throw_new("java/lang/RuntimeException", message),
        |thrown| thread.throw(thrown),
    );
    0
}

/// `body` must take the method's arguments, less the first `hidden`.
pub fn bind(thread: &Thread, method: &'static Method, body: Body, hidden: usize) -> JResult<()> {
    let places = method.arguments().map(|(kind, slot)| (kind, slot as u8));
    let mut parameters = [(BasicType::Void, 0); MOST_ARGUMENTS];
    parameters.iter_mut().zip(places.skip(hidden)).for_each(|(parameter, place)| *parameter = place);
    let result =
        thread.load_type(method.class().loader, descriptor::return_type(method.descriptor.bytes()))?;
    thread.set_native_binding(method, Some(body(Signature { parameters, result })));
    Ok(())
}
