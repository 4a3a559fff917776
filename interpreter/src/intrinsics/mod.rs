//! Leaf methods of the JDK that Rust carries out, for the interpreter and the compiler alike.
//!
//! An intrinsic never throws and never reaches a safepoint, so it needs no frame. Where the method would
//! throw, or the case is unusual, it declines before having any effect, and the method itself runs.

mod arguments;
mod base64;
mod big_integers;
mod ciphers;
mod digests;
mod memory;
mod numbers;
mod objects;
mod sorting;
mod text;

use rjvm_runtime::{Method, Thread};

pub use self::arguments::Arguments;
use crate::stack::Frame;
use crate::trace;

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
            leaf: |#[allow(unused_variables)] $thread, #[allow(unused_variables)] $arguments| Some(crate::dispatch::Value::to_slot($body)),
        },)*];
    };
}
use intrinsics;

static CLASSES: &[(&str, &[Intrinsic])] = &[
    ("com/sun/crypto/provider/AESCrypt", ciphers::AES),
    ("com/sun/crypto/provider/ChaCha20Cipher", ciphers::CHACHA20),
    ("com/sun/crypto/provider/CipherBlockChaining", ciphers::CHAINING),
    ("com/sun/crypto/provider/CounterMode", ciphers::COUNTER),
    ("com/sun/crypto/provider/ElectronicCodeBook", ciphers::CODE_BOOK),
    ("com/sun/crypto/provider/GHASH", ciphers::GHASH),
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
    ("java/lang/VirtualThread", objects::VIRTUAL_THREAD),
    ("java/lang/ref/Reference", objects::REFERENCE),
    ("java/lang/reflect/Array", objects::ARRAY),
    ("java/math/BigInteger", big_integers::BIG_INTEGER),
    ("java/util/Arrays", memory::ARRAYS),
    ("java/util/Base64$Decoder", base64::DECODER),
    ("java/util/Base64$Encoder", base64::ENCODER),
    ("java/util/DualPivotQuicksort", sorting::QUICKSORT),
    ("java/util/zip/Adler32", digests::ADLER32),
    ("java/util/zip/CRC32", digests::CRC32),
    ("java/util/zip/CRC32C", digests::CRC32C),
    ("jdk/internal/misc/Unsafe", memory::UNSAFE),
    ("jdk/internal/util/ArraysSupport", memory::ARRAYS_SUPPORT),
    ("jdk/internal/util/Preconditions", numbers::PRECONDITIONS),
    ("sun/nio/cs/ISO_8859_1$Encoder", text::ISO_ENCODER),
    ("sun/security/provider/DigestBase", digests::DIGEST_BASE),
    ("sun/security/provider/MD5", digests::DIGEST),
    ("sun/security/provider/SHA", digests::DIGEST),
    ("sun/security/provider/SHA2", digests::DIGEST),
    ("sun/security/provider/SHA3", digests::DIGEST),
    ("sun/security/provider/SHA5", digests::DIGEST),
];

/// Where the rows of a class start among those of all classes.
const fn first_row(table: usize) -> usize {
    if table == 0 { 0 } else { first_row(table - 1) + CLASSES[table - 1].1.len() }
}

/// Every row's function, so that a call takes one load.
static LEAVES: [Leaf; first_row(CLASSES.len())] = {
    let mut leaves = [CLASSES[0].1[0].leaf; _];
    let (mut table, mut index) = (0, 0);
    while index < leaves.len() {
        if index == first_row(table + 1) {
            table += 1;
        }
        leaves[index] = CLASSES[table].1[index - first_row(table)].leaf;
        index += 1;
    }
    leaves
};

/// The place of a method's intrinsic in `LEAVES`.
pub(crate) fn index_of(method: &Method) -> Option<u16> {
    let class = Some(method.class()).filter(|class| class.loader.is_bootstrap())?;
    let table =
        CLASSES.iter().position(|(name, _)| class.name.is(name)).filter(|_| !trace::covers(method))?;
    let row = CLASSES[table].1.iter().position(|intrinsic| {
        let Some(names) = intrinsic.signature.as_bytes().strip_suffix(method.descriptor.bytes()) else {
            return false;
        };
        names.split(|&byte| byte == b' ').any(|name| name == method.name.bytes())
    })?;
    Some((first_row(table) + row) as u16)
}

#[inline(always)]
pub(crate) fn leaf_at(index: u16) -> Leaf {
    LEAVES[usize::from(index)]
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
