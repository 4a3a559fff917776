//! The end of the VM.

use std::sync::{Mutex, OnceLock};

use crate::thread::lock;
use crate::{Thread, Vm};

type Hook = Box<dyn FnOnce(&Thread) + Send>;

#[derive(Default)]
pub(crate) struct ExitHooks {
    own: Mutex<Vec<Hook>>,
    of_host: OnceLock<extern "C" fn(i32)>,
}

impl Vm {
    /// Has `hook` run in the VM after Java's shutdown hooks, however the program ends.
    pub fn at_exit(&self, hook: impl FnOnce(&Thread) + Send + 'static) {
        lock(&self.exit_hooks.own).push(Box::new(hook));
    }

    /// Has `hook` called with the status, outside the VM, just before Java ends the process.
    pub fn at_halt(&self, hook: extern "C" fn(i32)) {
        self.exit_hooks.of_host.get_or_init(|| hook);
    }
}

impl Thread {
    /// Runs the hooks that have not run yet, in the order in which they were added.
    pub fn run_exit_hooks(&self) {
        let hooks = std::mem::take(&mut *lock(&self.vm().exit_hooks.own));
        hooks.into_iter().for_each(|hook| self.scope(|| hook(self)));
    }

    /// What `Runtime.halt` does.
    pub fn halt(&self, status: i32) -> ! {
        self.run_exit_hooks();
        // A library's destructors may wait for threads that are in the VM or want to collect.
        self.leave_vm();
        self.vm().exit_hooks.of_host.get().inspect(|hook| hook(status));
        std::process::exit(status)
    }
}
