//! Running out of memory.

use std::io::Write;
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};

use rjvm_gc::{CellKind, RootCell};

use crate::metadata::MethodArea;
use crate::{JResult, KnownClass, Obj, Thread, Thrown, Vm, fields};

/// The status with which `-XX:+ExitOnOutOfMemoryError` ends the process.
const EXIT_STATUS: i32 = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exhausted {
    Heap,
    ArraySize,
    Metaspace,
    Overhead,
}

impl Exhausted {
    const ALL: [Exhausted; 4] =
        [Exhausted::Heap, Exhausted::ArraySize, Exhausted::Metaspace, Exhausted::Overhead];
    pub(crate) const COUNT: usize = Self::ALL.len();

    pub fn message(self) -> &'static str {
        match self {
            Exhausted::Heap => "Java heap space",
            Exhausted::ArraySize => "Requested array size exceeds VM limit",
            Exhausted::Metaspace => "Metaspace",
            Exhausted::Overhead => "GC overhead limit exceeded",
        }
    }
}

/// What happens at the first `OutOfMemoryError` only.
#[derive(Default)]
pub(super) struct Reporting {
    done: AtomicBool,
}

impl Vm {
    /// Prints a line of the VM's own.
    pub fn announce(&self, text: &str) {
        // A closed stream must not change how the process ends.
        let _written = match self.options.flags.display_vm_output_to_stderr {
            true => writeln!(std::io::stderr(), "{text}"),
            false => writeln!(std::io::stdout(), "{text}"),
        };
    }

    /// Runs the commands of `-XX:OnOutOfMemoryError`.
    fn run_commands(&self, commands: &str, error: &str) {
        self.announce(&format!("#\n# {error}\n# -XX:OnOutOfMemoryError=\"{commands}\""));
        let process = std::process::id().to_string();
        for command in commands.split([';', '\n']).map(str::trim).filter(|command| !command.is_empty()) {
            let parts: Vec<String> = command.split("%%").map(|part| part.replace("%p", &process)).collect();
            let command = parts.join("%");
            self.announce(&format!("#   Executing /bin/sh -c \"{command}\"..."));
            if let Err(failure) = Command::new("/bin/sh").arg("-c").arg(&command).status() {
                self.announce(&format!("#   The command could not be started: {failure}"));
            }
        }
    }
}

impl Thread {
    pub(crate) fn prepare_out_of_memory_errors(&self) -> JResult<()> {
        for kind in Exhausted::ALL {
            let error = self.new_instance(self.known_class(KnownClass::OutOfMemoryError)?)?;
            error.set_object(fields::THROWABLE_MESSAGE, self.new_string(kind.message())?);
            let cell = self.new_cell(CellKind::Strong, error);
            MethodArea::get().spare_errors[kind as usize].store(cell.bits(), Ordering::Release);
        }
        Ok(())
    }

    /// Throws `OutOfMemoryError`. The error and its trace may overdraw the heap a little; when even that
    /// fails, a shared error without a trace is thrown.
    #[cold]
    pub fn throw_out_of_memory(&self, kind: Exhausted) -> Thrown {
        let spare =
            RootCell::from_bits(MethodArea::get().spare_errors[kind as usize].load(Ordering::Acquire));
        let Some(spare) = spare.and_then(|cell| self.load_cell(cell)) else {
            crate::exception::fatal(&format!("too little memory to start the JDK: {}", kind.message()));
        };
        if self.out_of_memory.replace(true) {
            return self.throw(spare);
        }
        let is_first = !self.vm().memory.exhaustion.done.swap(true, Ordering::Relaxed);
        self.vm().tell(|watcher| watcher.exhausted(self, kind, is_first));
        if is_first {
            self.report_first_exhaustion(kind.message());
        }
        let traced = |error: Obj| self.fill_in_stack_trace(error).map(|()| error);
        let error = self.clone_object(spare).and_then(traced).unwrap_or(spare);
        self.out_of_memory.set(false);
        self.throw(error)
    }

    fn report_first_exhaustion(&self, message: &str) {
        let (vm, error) = (self.vm(), format!("java.lang.OutOfMemoryError: {message}"));
        if let Some(commands) = &vm.options.flags.on_out_of_memory_error {
            self.in_native(|| vm.run_commands(commands, &error));
        }
        if vm.options.flags.crash_on_out_of_memory_error {
            vm.announce(&format!("Aborting due to {error}"));
            std::process::abort();
        }
        if vm.options.flags.exit_on_out_of_memory_error {
            vm.announce(&format!("Terminating due to {error}"));
            // SAFETY: ends the process at once, as HotSpot does: no shutdown hook runs.
            unsafe { libc::_exit(EXIT_STATUS) }
        }
    }
}
