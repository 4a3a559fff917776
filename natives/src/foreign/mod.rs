//! The foreign function interface of JDK 21 and later.
//!
//! The JDK splits structures and assigns each piece to a register or a place on the stack. The VM only
//! moves the pieces, following a list that it decodes once for each signature.

mod downcall;
mod place;
mod upcall;

use rjvm_runtime::{Linker, Method, NativeFunction};

pub fn find(method: &Method) -> Option<NativeFunction> {
    if method.linker() == Some(Linker::Native) {
        return Some(downcall::link_to_native);
    }
    downcall::find(method).or_else(|| upcall::find(method))
}
