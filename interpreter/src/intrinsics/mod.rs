//! Leaf methods of the JDK that Rust carries out, for the interpreter and the compiler alike.
//!
//! An intrinsic never throws and never reaches a safepoint, so it needs no frame. Where the method would
//! throw, or the case is unusual, it declines before having any effect, and the method itself runs.

mod arguments;
mod memory;
mod numbers;
mod objects;
mod text;

use rjvm_runtime::{Method, Thread};

pub use self::arguments::Arguments;
use crate::stack::Frame;

/// Gives the result as a frame slot, or declines.
pub type Leaf = fn(&Thread, Arguments) -> Option<u64>;

struct Intrinsic {
    /// The names of methods that do the same, separated by spaces, and then their descriptor.
    signature: &'static str,
    leaf: Leaf,
}

/// Declares a class's intrinsics. A body has the thread and the arguments, may decline with `?`, and gives
/// a value or nothing.
macro_rules! intrinsics {
    ($table:ident = |$thread:pat_param, $arguments:ident| { $($signature:expr => $body:expr,)* }) => {
        pub(super) const $table: &[super::Intrinsic] = &[$(super::Intrinsic {
            signature: $signature,
            leaf: |$thread, #[allow(unused_variables)] $arguments| Some(crate::dispatch::Value::to_slot($body)),
        },)*];
    };
}
use intrinsics;

static CLASSES: &[(&str, &[Intrinsic])] = &[
    ("java/lang/Class", objects::CLASS),
    ("java/lang/Double", numbers::DOUBLE),
    ("java/lang/Float", numbers::FLOAT),
    ("java/lang/Integer", numbers::INTEGER),
    ("java/lang/Long", numbers::LONG),
    ("java/lang/Math", numbers::MATH),
    ("java/lang/Object", objects::OBJECT),
    ("java/lang/String", text::STRING),
    ("java/lang/StringCoding", text::STRING_CODING),
    ("java/lang/StringLatin1", text::LATIN1),
    ("java/lang/StringUTF16", text::UTF16),
    ("java/lang/System", objects::SYSTEM),
    ("java/lang/Thread", objects::THREAD),
    ("java/lang/ref/Reference", objects::REFERENCE),
    ("java/util/Arrays", memory::ARRAYS),
    ("jdk/internal/misc/Unsafe", memory::UNSAFE),
    ("jdk/internal/util/ArraysSupport", memory::ARRAYS_SUPPORT),
    ("jdk/internal/util/Preconditions", numbers::PRECONDITIONS),
];

/// The place of a method's intrinsic: its class in the high byte, and its row in the low one.
pub(crate) fn index_of(method: &Method) -> Option<u16> {
    let class = method.class();
    let table =
        CLASSES.iter().position(|(name, _)| class.name.is(name)).filter(|_| class.loader.is_bootstrap())?;
    let row = CLASSES[table].1.iter().position(|intrinsic| {
        let Some(names) = intrinsic.signature.as_bytes().strip_suffix(method.descriptor.bytes()) else {
            return false;
        };
        names.split(|&byte| byte == b' ').any(|name| name == method.name.bytes())
    })?;
    Some(u16::from_be_bytes([table as u8, row as u8]))
}

#[inline(always)]
fn leaf_at(index: u16) -> Leaf {
    let [table, row] = index.to_be_bytes();
    CLASSES[usize::from(table)].1[usize::from(row)].leaf
}

/// The intrinsic for a method. The receiver, if there is one, must not be null.
pub fn find(method: &Method) -> Option<Leaf> {
    index_of(method).map(leaf_at)
}

/// Not inlined, so that every indirect transfer in a handler is dispatch.
#[inline(never)]
pub(crate) fn run(thread: &Thread, arguments: Frame, index: u16) -> Option<u64> {
    // SAFETY: the caller has put the method's arguments there.
    leaf_at(index)(thread, unsafe { Arguments::new(arguments.slot(0)) })
}
