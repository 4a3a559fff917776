//! Linking a class, and running its initialiser once (JVMS 5.4 and 5.5).

use std::sync::atomic::Ordering;
use std::sync::{Condvar, Mutex, PoisonError};

use rjvm_classfile::attributes;
use rjvm_gc::RootCell;

use crate::exception::names;
use crate::metadata::ClassState;
use crate::thread::lock;
use crate::{Class, JResult, KnownClass, Obj, Thread, Thrown, args, fields};

/// Guards every class's changes of state.
#[derive(Default)]
pub(crate) struct Initializations {
    /// The number of threads that wait for another's initialiser.
    waiting: Mutex<usize>,
    ended: Condvar,
}

impl Class {
    /// Whether `thread` may use the class: it is initialised, or `thread` is doing that now.
    pub fn is_usable_by(&self, thread: &Thread) -> bool {
        self.is_initialized() || self.initializer.load(Ordering::Relaxed) == thread.address()
    }

    pub fn declares_default_methods(&self) -> bool {
        self.methods.iter().any(|method| !method.is_abstract() && !method.is_static())
    }
}

impl Thread {
    /// Verifies a class and its supertypes. Racing threads each do so, and a failure is found anew.
    pub fn link(&self, class: &'static Class) -> JResult<()> {
        if class.state() >= ClassState::Linked {
            return Ok(());
        }
        self.check_native_stack()?;
        class
            .super_class
            .iter()
            .chain(class.direct_interfaces)
            .try_for_each(|supertype| self.link(supertype))?;
        if class.needs_verification {
            self.verify(class)?;
        }
        self.agree_on_overrides(class)?;
        let (loaded, linked) = (ClassState::Loaded as u8, ClassState::Linked as u8);
        let _raced = class.state.compare_exchange(loaded, linked, Ordering::AcqRel, Ordering::Acquire);
        Ok(())
    }

    /// Returns once the class is initialised, or at once if this thread is initialising it.
    #[inline]
    pub fn initialize(&self, class: &'static Class) -> JResult<()> {
        if class.is_initialized() { Ok(()) } else { self.scope(|| self.initialize_slowly(class)) }
    }

    #[cold]
    fn initialize_slowly(&self, class: &'static Class) -> JResult<()> {
        if class.is_usable_by(self) {
            return Ok(());
        }
        let _keeps_class_loaded = self.local(class.mirror());
        self.link(class)?;
        match self.claim(class) {
            ClassState::Linked => {}
            ClassState::Failed => return Err(self.throw_failed_before(class)),
            _ => return Ok(()),
        }
        let result = self.initialize_supertypes(class).and_then(|()| self.run_initializer(class));
        let error = self.take_exception();
        if let Some(error) = error {
            self.remember_initialization_error(class, error);
        }

        let initializations = &self.vm().initializations;
        let waiting = lock(&initializations.waiting);
        class.initializer.store(0, Ordering::Relaxed);
        class.set_state(if result.is_ok() { ClassState::Initialized } else { ClassState::Failed });
        if *waiting > 0 {
            initializations.ended.notify_all();
        }
        drop(waiting);
        error.map_or(Ok(()), |error| Err(self.throw_from_initializer(error)))
    }

    /// Waits out another thread's attempt, and returns the state then. If that is `Linked`, this
    /// thread has become the initialiser.
    fn claim(&self, class: &'static Class) -> ClassState {
        let initializations = &self.vm().initializations;
        self.in_native(|| {
            let mut waiting = lock(&initializations.waiting);
            while class.state() == ClassState::Initializing {
                *waiting += 1;
                waiting = initializations.ended.wait(waiting).unwrap_or_else(PoisonError::into_inner);
                *waiting -= 1;
            }
            let state = class.state();
            if state == ClassState::Linked {
                class.initializer.store(self.address(), Ordering::Relaxed);
                class.set_state(ClassState::Initializing);
            }
            state
        })
    }

    fn initialize_supertypes(&self, class: &'static Class) -> JResult<()> {
        // Code in a superclass's initialiser can already see this class's constants.
        for field in class.fields.iter().filter(|field| field.is_static()) {
            if let Some(index) = field.attribute("ConstantValue").and_then(attributes::index) {
                self.scope(|| {
                    self.resolve_constant(class, index)
                        .map(|value| self.set_field(class.mirror(), field, value))
                })?;
            }
        }
        if class.is_interface() {
            return Ok(());
        }
        self.check_native_stack()?;
        class.super_class.map_or(Ok(()), |parent| self.initialize(parent))?;
        self.initialize_interfaces(class)
    }

    /// Initialises the superinterfaces that declare default methods, each after its own.
    fn initialize_interfaces(&self, class: &'static Class) -> JResult<()> {
        let is_due = |interface: &Class| !interface.is_initialized() && interface.declares_default_methods();
        for interface in class.direct_interfaces {
            if interface.all_interfaces().any(is_due) {
                self.initialize_interfaces(interface)?;
            }
            if is_due(interface) {
                self.initialize(interface)?;
            }
        }
        Ok(())
    }

    fn run_initializer(&self, class: &'static Class) -> JResult<()> {
        log::trace!("initialising {class}");
        if self.keeps_provisional_statics(class)? {
            return Ok(());
        }
        let initializer =
            class.methods.iter().rfind(|method| method.name.is("<clinit>") && method.descriptor.is("()V"));
        initializer.map_or(Ok(()), |initializer| self.call(initializer, &[]).map(drop))
    }

    fn throw_from_initializer(&self, error: Obj) -> Thrown {
        if error.is_a(KnownClass::Error) {
            return self.throw(error);
        }
        let wrapper = self.boot_class(names::EXCEPTION_IN_INITIALIZER_ERROR);
        wrapper
            .and_then(|class| self.construct(class, "(Ljava/lang/Throwable;)V", args![error]))
            .map_or(Thrown, |wrapper| self.throw(wrapper))
    }

    /// Keeps a summary of `error` as the cause of later attempts' errors. Unlike `error` itself, it
    /// holds no object of the program alive. Without memory or stack for it, there is none.
    fn remember_initialization_error(&self, class: &'static Class, error: Obj) {
        let remember = || {
            let message =
                format!("Exception {} [in thread \"{}\"]", self.describe_throwable(error), self.name());
            let summary = self.new_throwable(
                self.boot_class(names::EXCEPTION_IN_INITIALIZER_ERROR)?,
                Some(self.new_string(&message)?),
                None,
            )?;
            let trace = self.call_virtual(error, "getStackTrace", "()[Ljava/lang/StackTraceElement;", &[])?;
            summary.set_object(fields::THROWABLE_STACK_TRACE, trace.object());
            summary.set_object(fields::THROWABLE_BACKTRACE, None);
            self.new_class_cell(class, summary)
        };
        match remember() {
            Ok(cell) => class.initialization_error.store(cell.bits(), Ordering::Release),
            Err(_) => _ = self.take_exception(),
        }
    }

    fn throw_failed_before(&self, class: &Class) -> Thrown {
        let cause = RootCell::from_bits(class.initialization_error.load(Ordering::Acquire))
            .and_then(|cell| self.load_cell(cell));
        self.throw_caused(
            names::NO_CLASS_DEF_FOUND_ERROR,
            Some(&format!("Could not initialize class {class}")),
            cause,
        )
    }
}
