//! What runs beside compiled code: entering and leaving it, its helpers, and its frames.

mod bridge;
mod deoptimise;
mod flatten;
mod frames;
mod helpers;
mod machine;
mod native_call;
mod plan;

use rjvm_runtime::exception::names;
use serde::{Deserialize, Serialize};

pub use self::bridge::{enter_loop, enter_method};
pub use self::flatten::flatten;
pub use self::frames::{Stops, running_code, visit_roots, walk};
pub use self::helpers::run_intrinsic;
pub use self::native_call::{NativeCall, call_native};
pub use self::plan::Views;

/// The exceptions that bytecodes throw.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    NullPointer,
    DivisionByZero,
    OutOfBounds,
    ClassCast,
    ArrayStore,
}

impl Fault {
    /// The name of its class.
    pub fn exception(self) -> &'static str {
        match self {
            Self::NullPointer => names::NULL_POINTER_EXCEPTION,
            Self::DivisionByZero => names::ARITHMETIC_EXCEPTION,
            Self::OutOfBounds => names::ARRAY_INDEX_OUT_OF_BOUNDS_EXCEPTION,
            Self::ClassCast => names::CLASS_CAST_EXCEPTION,
            Self::ArrayStore => names::ARRAY_STORE_EXCEPTION,
        }
    }
}

macro_rules! helpers {
    ($($(#[$doc:meta])* $name:ident = $function:path $(, through $wrapper:path)?;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
        pub enum Helper { $($(#[$doc])* $name,)* }

        impl Helper {
            /// The function, and the assembly through which it is called unless it is a plain leaf.
            pub fn code(self) -> (usize, Option<usize>) {
                match self {
                    $(Self::$name => ($function as *const () as usize, None$(.or(Some($wrapper as *const () as usize)))?),)*
                }
            }
        }
    };
}

helpers! {
    Interpret = bridge::interpret, through machine::call_runtime;
    /// For an interface call that the dispatch table does not know.
    SelectAndCall = bridge::select_and_call, through machine::call_runtime;
    /// Follows each call in invalid code.
    Invalidated = deoptimise::invalidated, through machine::call_runtime;
    Throw = helpers::throw, through machine::call_runtime;
    /// Makes the exception for a [`Fault`].
    Raise = helpers::raise, through machine::call_runtime;
    NewInstance = helpers::new_instance, through machine::call_runtime;
    NewArray = helpers::new_array, through machine::call_runtime;
    NewArrays = helpers::new_arrays, through machine::call_runtime;
    Lock = helpers::lock, through machine::call_runtime;

    Trap = deoptimise::trap, through machine::call_preserving;
    Gate = deoptimise::gate, through machine::call_preserving;
    Poll = helpers::poll, through machine::call_preserving;
    Refill = helpers::refill, through machine::call_preserving;

    /// Stores a reference, with the barrier, and changes no register.
    Store = machine::store;
    MoveElements = helpers::move_elements;
    Pause = machine::pause;
    TryLock = helpers::try_lock;
    Unlock = helpers::unlock;
    IsSubtype = helpers::is_subtype;
    IsSubtypeByIndex = helpers::is_subtype_by_index;
    Select = helpers::select;
    ResolveWeak = rjvm_gc::barrier::resolve_weak;
    PeekWeak = rjvm_gc::barrier::peek_weak;
    CompareExchange = helpers::compare_exchange;
    Exchange = helpers::exchange;
    FloatRemainder = helpers::float_remainder;
    DoubleRemainder = helpers::double_remainder;
}
