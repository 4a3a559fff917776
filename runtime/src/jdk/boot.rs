//! The JDK's three-phase boot, and its shutdown.

use std::sync::atomic::Ordering;

use crate::metadata::MethodArea;
use crate::{BootError, Change, JResult, KnownClass, Thread, Value, args};

const PAGE_SIZE: i32 = 4096;

impl Thread {
    /// Boots the JDK on this thread, which becomes "main".
    pub(crate) fn boot_jdk(&self) -> Result<(), BootError> {
        let failed = |_| BootError::Exception(self.describe_boot_failure());
        self.scope(|| self.boot_core()).map_err(failed)?;
        let system = self.known_class(KnownClass::System).map_err(failed)?;
        let to_stderr = self.vm().options.flags.display_vm_output_to_stderr;
        if self.call_static(system, "initPhase2", "(ZZ)I", args![to_stderr, false]).map_err(failed)?.int()
            != 0
        {
            return Err(BootError::ModuleSystem);
        }
        self.call_static(system, "initPhase3", "()V", &[]).map_err(failed)?;
        Ok(())
    }

    fn boot_core(&self) -> JResult<()> {
        self.load_primordial_classes()?;
        self.vm().natives.before_boot(self)?;
        // Java gives the main thread its id itself, and counts on from ours.
        let main_id = if self.vm().has(Change::ReservedThreadIds) { 3 } else { 1 };
        MethodArea::get().next_thread_id.store(main_id + 1, Ordering::Relaxed);

        self.initialize_all(&[
            KnownClass::String,
            KnownClass::System,
            KnownClass::Class,
            KnownClass::ThreadGroup,
        ])?;
        self.create_thread_groups()?;
        self.create_thread_object(None, Some("main"))?;
        self.initialize_all(&[KnownClass::Module])?;
        self.set_unsafe_constants()?;
        self.initialize(self.boot_class("java/lang/reflect/Method")?)?;
        self.initialize_all(&[KnownClass::Finalizer])?;
        self.call_static(self.known_class(KnownClass::System)?, "initPhase1", "()V", &[])?;

        self.initialize_all(&[KnownClass::OutOfMemoryError, KnownClass::StackOverflowError])?;
        self.prepare_out_of_memory_errors()?;
        self.initialize_all(&[
            KnownClass::MethodHandle,
            KnownClass::ResolvedMethodName,
            KnownClass::MemberName,
            KnownClass::MethodHandleNatives,
        ])
    }

    fn initialize_all(&self, classes: &[KnownClass]) -> JResult<()> {
        classes.iter().try_for_each(|known| self.initialize(self.known_class(*known)?))
    }

    /// The class's initialiser writes zeros, so these follow it.
    fn set_unsafe_constants(&self) -> JResult<()> {
        let class = self.boot_class("jdk/internal/misc/UnsafeConstants")?;
        self.initialize(class)?;
        let constants =
            [("ADDRESS_SIZE0", size_of::<usize>() as i32), ("PAGE_SIZE", PAGE_SIZE), ("UNALIGNED_ACCESS", 1)];
        for (name, value) in constants {
            if let Some(field) = class.field_named(name) {
                self.set_field(class.mirror(), field, Value::Int(value));
            }
        }
        Ok(())
    }

    /// The pending exception with its frames and causes, found without running Java code.
    pub fn describe_boot_failure(&self) -> String {
        let causes = std::iter::successors(self.take_exception(), |throwable| self.cause_of(*throwable));
        let described = causes.take(8).map(|throwable| {
            let backtrace = throwable.get_object(self, crate::fields::THROWABLE_BACKTRACE);
            let frames = backtrace.map(|backtrace| self.backtrace_frames(backtrace)).unwrap_or_default();
            frames
                .iter()
                .fold(self.describe_throwable(throwable), |text, frame| format!("{text}\n\tat {frame}"))
        });
        described.collect::<Vec<_>>().join("\nCaused by: ")
    }

    /// What `DestroyJavaVM` does: waits for the other threads that are not daemons, then runs the
    /// shutdown hooks. The thread must have a `java.lang.Thread`.
    pub fn shut_down(&self) {
        self.await_other_threads();
        if self
            .boot_class("java/lang/Shutdown")
            .and_then(|class| self.call_static(class, "shutdown", "()V", &[]))
            .is_err()
        {
            self.take_exception();
        }
        self.run_exit_hooks();
    }
}
