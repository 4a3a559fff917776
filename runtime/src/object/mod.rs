//! Java objects as Rust sees them: handles, values, fields, arrays and strings.

mod allocate;
mod array;
mod boxing;
mod copy;
mod handle;
mod jni_locals;
mod mirror;
mod string;
mod value;

pub use allocate::MAX_ARRAY_LENGTH;
pub use boxing::{wrapped_by, wrapper_of};
pub use copy::try_copy_array;
pub use handle::{HandleMark, Handles, Obj};
pub use jni_locals::JniLocals;
pub use mirror::STATICS_OFFSET;
pub use value::{Primitive, Value, size_of_type};
