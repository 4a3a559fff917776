//! Puts the VM together from its parts, for the launcher, the embedding API and `libjvm.so`.

use rjvm_classpath::Jdk;
use rjvm_interpreter::Interpreter;
use rjvm_options::Options;
use rjvm_runtime::{BootError, NativeStack, Thread};

/// Creates the VM on the calling thread, which is returned as "main", in the VM.
pub fn start(options: Options, jdk: Jdk, stack: NativeStack) -> Result<&'static Thread, BootError> {
    let main = rjvm_image::start(options, jdk, &Interpreter, stack)?;
    rjvm_inspect::install(main.vm());
    rjvm_jit::install(main.vm());
    Ok(main)
}
