//! What can go wrong for a host.

use std::fmt;

use rjvm_runtime::{Thread, args};

use super::{Object, session};

/// The result of anything that enters the VM.
///
/// ```
/// # let vm = rjvm::Vm::builder().build()?;
/// fn parse(vm: rjvm::Vm, text: &str) -> rjvm::Result<i64> {
///     vm.class("java.lang.Long")?.call("parseLong", (text,))
/// }
/// assert_eq!(parse(vm, "12")?, 12);
/// # Ok::<(), rjvm::Error>(())
/// ```
pub type Result<T> = std::result::Result<T, Error>;

/// Why a call gave no result.
///
/// ```
/// # let vm = rjvm::Vm::builder().build()?;
/// let outcome = vm.class("java.lang.System")?.call::<()>("exit", (3,));
/// assert!(matches!(outcome, Err(rjvm::Error::Exited(3))));
/// # Ok::<(), rjvm::Error>(())
/// ```
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Java threw. A missing class or member, or a value of the wrong type, is reported this way too.
    #[error("{0}")]
    Exception(Exception),
    /// Java called `System.exit` or `Runtime.halt` with this status. The VM takes no more calls.
    #[error("the Java VM has exited with status {0}")]
    Exited(i32),
    /// There is no usable JDK, an option is wrong, or the JDK failed to boot.
    #[error("cannot create the Java VM: {0}")]
    Start(Box<dyn std::error::Error + Send + Sync>),
    /// A process has only one VM.
    #[error("this process has already created a Java VM")]
    AlreadyCreated,
    /// There is no memory for this thread's Java stack, or the thread is ending.
    #[error("this thread cannot enter the Java VM")]
    CannotAttach,
}

impl Error {
    pub(super) fn start(cause: impl std::error::Error + Send + Sync + 'static) -> Error {
        Error::Start(Box::new(cause))
    }
}

/// A Java exception. `{}` shows its class and message, and `{:#}` its whole trace.
///
/// ```
/// # let vm = rjvm::Vm::builder().build()?;
/// let Err(rjvm::Error::Exception(thrown)) = vm.class("java.lang.Integer")?.call::<i32>("parseInt", ("x",)) else {
///     panic!("x is no number");
/// };
/// assert_eq!(thrown.to_string(), "java.lang.NumberFormatException: For input string: \"x\"");
/// assert!(format!("{thrown:#}").contains("at java.base/java.lang.Integer.parseInt("));
/// # Ok::<(), rjvm::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Exception {
    object: Object,
    summary: String,
}

impl Exception {
    /// Takes the thread's pending exception.
    #[cold]
    pub(super) fn catch(thread: &Thread) -> Error {
        let throwable = thread.take_exception().expect("a call that throws leaves an exception pending");
        Error::Exception(Exception {
            object: Object::new(thread, throwable),
            summary: thread.describe_throwable(throwable),
        })
    }

    /// The name of the exception's class.
    ///
    /// ```
    /// # let vm = rjvm::Vm::builder().build()?;
    /// let Err(rjvm::Error::Exception(thrown)) = vm.class("Absent") else { panic!("there is no such class") };
    /// assert_eq!(thrown.class_name(), "java.lang.ClassNotFoundException");
    /// # Ok::<(), rjvm::Error>(())
    /// ```
    pub fn class_name(&self) -> &str {
        self.summary.split(": ").next().unwrap_or_default()
    }

    /// The `Throwable` itself.
    ///
    /// ```
    /// # let vm = rjvm::Vm::builder().build()?;
    /// let Err(rjvm::Error::Exception(thrown)) = vm.class("Absent") else { panic!("there is no such class") };
    /// assert_eq!(thrown.object().call::<String>("getMessage", ())?, "Absent");
    /// # Ok::<(), rjvm::Error>(())
    /// ```
    pub fn object(&self) -> &Object {
        &self.object
    }

    /// What `printStackTrace` prints, causes included.
    ///
    /// ```
    /// # let vm = rjvm::Vm::builder().build()?;
    /// let Err(rjvm::Error::Exception(thrown)) = vm.class("Absent") else { panic!("there is no such class") };
    /// assert!(thrown.trace()?.contains("at java.base/java.lang.Class.forName("));
    /// # Ok::<(), rjvm::Error>(())
    /// ```
    pub fn trace(&self) -> Result<String> {
        session::enter(|thread| {
            let text = thread.construct(thread.boot_class("java/io/StringWriter")?, "()V", &[])?;
            let writer = thread.construct(
                thread.boot_class("java/io/PrintWriter")?,
                "(Ljava/io/Writer;)V",
                args![text],
            )?;
            thread.call_virtual(
                self.object.local(thread)?,
                "printStackTrace",
                "(Ljava/io/PrintWriter;)V",
                args![writer],
            )?;
            let text = thread.call_virtual(text, "toString", "()Ljava/lang/String;", &[])?;
            Ok(thread.non_null(text.object())?.to_text())
        })
    }
}

impl fmt::Display for Exception {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let trace = if f.alternate() { self.trace().ok() } else { None };
        f.write_str(trace.as_deref().map_or(&self.summary, str::trim_end))
    }
}

impl std::error::Error for Exception {}
