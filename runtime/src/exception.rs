//! Throwing and catching Java exceptions from Rust.

use rjvm_gc::Ref;

use crate::{Class, KnownClass, Obj, Thread, args, fields};

/// Stands for the exception that is pending on the current thread.
#[derive(Clone, Copy, Debug)]
pub struct Thrown;

pub type JResult<T> = Result<T, Thrown>;

/// The exceptions that the VM throws.
pub mod names {
    macro_rules! java_lang {
        ($($constant:ident = $name:literal,)*) => { $(pub const $constant: &str = concat!("java/lang/", $name);)* };
    }

    java_lang! {
        ABSTRACT_METHOD_ERROR = "AbstractMethodError",
        ARITHMETIC_EXCEPTION = "ArithmeticException",
        ARRAY_INDEX_OUT_OF_BOUNDS_EXCEPTION = "ArrayIndexOutOfBoundsException",
        ARRAY_STORE_EXCEPTION = "ArrayStoreException",
        BOOTSTRAP_METHOD_ERROR = "BootstrapMethodError",
        CLASS_CAST_EXCEPTION = "ClassCastException",
        CLASS_CIRCULARITY_ERROR = "ClassCircularityError",
        CLASS_FORMAT_ERROR = "ClassFormatError",
        CLASS_NOT_FOUND_EXCEPTION = "ClassNotFoundException",
        CLONE_NOT_SUPPORTED_EXCEPTION = "CloneNotSupportedException",
        EXCEPTION_IN_INITIALIZER_ERROR = "ExceptionInInitializerError",
        ILLEGAL_ACCESS_ERROR = "IllegalAccessError",
        ILLEGAL_ARGUMENT_EXCEPTION = "IllegalArgumentException",
        ILLEGAL_MONITOR_STATE_EXCEPTION = "IllegalMonitorStateException",
        ILLEGAL_STATE_EXCEPTION = "IllegalStateException",
        ILLEGAL_THREAD_STATE_EXCEPTION = "IllegalThreadStateException",
        INCOMPATIBLE_CLASS_CHANGE_ERROR = "IncompatibleClassChangeError",
        INDEX_OUT_OF_BOUNDS_EXCEPTION = "IndexOutOfBoundsException",
        INSTANTIATION_ERROR = "InstantiationError",
        INSTANTIATION_EXCEPTION = "InstantiationException",
        INTERNAL_ERROR = "InternalError",
        INTERRUPTED_EXCEPTION = "InterruptedException",
        LINKAGE_ERROR = "LinkageError",
        NEGATIVE_ARRAY_SIZE_EXCEPTION = "NegativeArraySizeException",
        NO_CLASS_DEF_FOUND_ERROR = "NoClassDefFoundError",
        NO_SUCH_FIELD_ERROR = "NoSuchFieldError",
        NO_SUCH_METHOD_ERROR = "NoSuchMethodError",
        NULL_POINTER_EXCEPTION = "NullPointerException",
        OUT_OF_MEMORY_ERROR = "OutOfMemoryError",
        SECURITY_EXCEPTION = "SecurityException",
        STRING_INDEX_OUT_OF_BOUNDS_EXCEPTION = "StringIndexOutOfBoundsException",
        UNSATISFIED_LINK_ERROR = "UnsatisfiedLinkError",
        UNSUPPORTED_OPERATION_EXCEPTION = "UnsupportedOperationException",
        VERIFY_ERROR = "VerifyError",
    }
}

/// Ends the process, where the VM cannot go on and cannot throw.
#[cold]
pub fn fatal(message: &str) -> ! {
    _ = std::io::Write::write_all(&mut std::io::stderr(), format!("rjvm: {message}\n").as_bytes());
    // SAFETY: ends the process at once, without running code that other threads may be using.
    unsafe { libc::_exit(1) }
}

/// Exceptions nested this deeply in each other's constructors mean that the boot has failed.
const MAX_NESTED_THROWS: u8 = 16;

impl Thread {
    #[inline]
    pub fn has_exception(&self) -> bool {
        !self.exception.get().is_null()
    }

    #[inline]
    pub fn check_exception(&self) -> JResult<()> {
        if self.has_exception() { Err(Thrown) } else { Ok(()) }
    }

    /// The pending exception, which stays pending.
    pub fn pending_exception(&self) -> Option<Obj> {
        // SAFETY: the slot is a root.
        unsafe { self.handle(self.exception.get()) }
    }

    /// Catches the pending exception.
    pub fn take_exception(&self) -> Option<Obj> {
        // SAFETY: the slot is a root.
        unsafe { self.handle(self.exception.replace(Ref::NULL)) }
    }

    /// Catches the pending exception if it is of that class.
    pub fn catch(&self, class: KnownClass) -> JResult<Obj> {
        self.pending_exception()
            .filter(|thrown| thrown.is_a(class))
            .and_then(|_| self.take_exception())
            .ok_or(Thrown)
    }

    pub fn throw(&self, throwable: Obj) -> Thrown {
        self.exception.set(throwable.raw());
        Thrown
    }

    /// Throws a new exception of a class of the JDK, or whatever stops it from being made.
    #[cold]
    pub fn throw_new(&self, class: &str, message: impl AsRef<str>) -> Thrown {
        self.throw_caused(class, Some(message.as_ref()), None)
    }

    /// As [`Thread::throw_new`], without a message.
    #[cold]
    pub fn throw_plain(&self, class: &str) -> Thrown {
        self.throw_caused(class, None, None)
    }

    #[cold]
    pub(crate) fn throw_caused(&self, class: &str, message: Option<&str>, cause: Option<Obj>) -> Thrown {
        log::trace!("throwing {class}: {message:?}");
        let nested = self.nested_throws.replace(self.nested_throws.get() + 1);
        if nested == MAX_NESTED_THROWS {
            fatal(&format!("cannot throw {class}: {}", message.unwrap_or_default()));
        }
        self.exception.set(Ref::NULL);
        let _thrown = self.scope(|| {
            let message = message.map(|text| self.new_string(text)).transpose()?;
            self.new_throwable(self.boot_class(class)?, message, cause).map(|throwable| self.throw(throwable))
        });
        self.nested_throws.set(nested);
        Thrown
    }

    pub fn new_throwable(
        &self,
        class: &'static Class,
        message: Option<Obj>,
        cause: Option<Obj>,
    ) -> JResult<Obj> {
        let throwable = match message {
            Some(message) => self.construct(class, "(Ljava/lang/String;)V", args![message])?,
            None => self.construct(class, "()V", &[])?,
        };
        if cause.is_some() {
            throwable.set_object(fields::THROWABLE_CAUSE, cause);
        }
        Ok(throwable)
    }

    /// Throws `StackOverflowError` without running any Java code, so it needs no stack. As on
    /// HotSpot no constructor runs, which `Throwable` allows for.
    #[cold]
    pub fn throw_stack_overflow(&self) -> Thrown {
        self.exception.set(Ref::NULL);
        let _thrown = self.scope(|| {
            let error = self.new_instance(self.known_class(KnownClass::StackOverflowError)?)?;
            self.fill_in_stack_trace(error).map(|()| self.throw(error))
        });
        Thrown
    }

    /// Throws `NullPointerException` for null.
    #[inline]
    pub fn non_null(&self, object: Option<Obj>) -> JResult<Obj> {
        object.ok_or_else(|| self.throw_plain(names::NULL_POINTER_EXCEPTION))
    }

    /// The class and the message of a throwable, without running Java code.
    pub fn describe_throwable(&self, throwable: Obj) -> String {
        match throwable.get_object(self, fields::THROWABLE_MESSAGE) {
            Some(message) => format!("{}: {}", throwable.class(), message.to_text()),
            None => throwable.class().to_string(),
        }
    }

    /// The cause of a throwable, without running Java code.
    pub(crate) fn cause_of(&self, throwable: Obj) -> Option<Obj> {
        throwable.get_object(self, fields::THROWABLE_CAUSE).filter(|cause| *cause != throwable)
    }
}
