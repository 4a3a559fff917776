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
    if main.vm().options.starts_management_agent() {
        start_management_agent(main)?;
    }
    Ok(main)
}

/// As [`start`], in a process that may have threads of its own.
pub fn start_in_host(options: Options, jdk: Jdk) -> Result<&'static Thread, BootError> {
    let main = start(options, jdk, NativeStack::of_current_thread())?;
    let _detached = std::thread::Builder::new().spawn(rjvm_runtime::thread::use_kernel_fences);
    Ok(main)
}

fn start_management_agent(main: &Thread) -> Result<(), BootError> {
    let agent = main.boot_class("jdk/internal/agent/Agent");
    agent.and_then(|agent| main.call_static(agent, "startAgent", "()V", &[])).map(drop).map_err(|_| {
        let error = main.take_exception().map(|error| main.describe_throwable(error));
        BootError::Exception(format!("Exception thrown by the agent : {}", error.unwrap_or_default()))
    })
}
