//! The embedding API: creating the VM, and the handles through which a host uses it.

mod callback;
mod convert;
mod error;
mod handles;
mod implementation;
mod overload;
mod session;

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use rjvm_classpath::Jdk;
use rjvm_options::{Options, Process};
use rjvm_runtime::args;

pub use callback::{CallbackError, Parameters};
pub use convert::{Arguments, FromJava, ToJava};
pub use error::{Error, Exception, Result};
pub use handles::{Class, Method, Object};
pub use implementation::Implementation;

use crate::machine;

/// The process's Java virtual machine. It lives until the process ends.
///
/// ```
/// let vm = rjvm::Vm::builder().build()?;
/// let worker = std::thread::spawn(move || vm.class("java.lang.Math")?.call::<i32>("abs", (-3,)));
/// assert_eq!(worker.join().unwrap()?, 3);
/// # Ok::<(), rjvm::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Vm {}

/// The settings of a [`Vm`] that is yet to be created.
///
/// ```
/// let vm = rjvm::Vm::builder().class_path("app.jar").property("mode", "test").option("-ea").build()?;
/// assert_eq!(vm.class("java.lang.System")?.call::<String>("getProperty", ("mode",))?, "test");
/// # Ok::<(), rjvm::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Builder {
    java_home: Option<PathBuf>,
    class_path: Vec<OsString>,
    options: Vec<OsString>,
}

impl Builder {
    /// Names the JDK. Otherwise it is found as the `rjvm` command finds it.
    ///
    /// ```
    /// let absent = rjvm::Vm::builder().java_home("/no/such/jdk").build();
    /// assert!(matches!(absent, Err(rjvm::Error::Start(_))));
    /// # Ok::<(), rjvm::Error>(())
    /// ```
    pub fn java_home(mut self, home: impl Into<PathBuf>) -> Builder {
        self.java_home = Some(home.into());
        self
    }

    /// Adds a folder or a jar to the class path.
    ///
    /// ```
    /// let vm = rjvm::Vm::builder().class_path("classes").class_path("app.jar").build()?;
    /// let path: String = vm.class("java.lang.System")?.call("getProperty", ("java.class.path",))?;
    /// assert_eq!(path, "classes:app.jar");
    /// # Ok::<(), rjvm::Error>(())
    /// ```
    pub fn class_path(mut self, entry: impl AsRef<Path>) -> Builder {
        self.class_path.push(entry.as_ref().into());
        self
    }

    /// Sets the largest heap, in bytes.
    ///
    /// ```
    /// let vm = rjvm::Vm::builder().max_heap(32 << 20).build()?;
    /// let runtime: rjvm::Object = vm.class("java.lang.Runtime")?.call("getRuntime", ())?;
    /// assert!(runtime.call::<i64>("maxMemory", ())? <= 32 << 20);
    /// # Ok::<(), rjvm::Error>(())
    /// ```
    pub fn max_heap(self, bytes: u64) -> Builder {
        self.option(format!("-Xmx{bytes}"))
    }

    /// Sets a system property.
    ///
    /// ```
    /// let vm = rjvm::Vm::builder().property("verbose", "true").build()?;
    /// assert!(vm.class("java.lang.Boolean")?.call::<bool>("getBoolean", ("verbose",))?);
    /// # Ok::<(), rjvm::Error>(())
    /// ```
    pub fn property(self, key: &str, value: impl AsRef<OsStr>) -> Builder {
        self.option([format!("-D{key}=").as_ref(), value.as_ref()].join(OsStr::new("")))
    }

    /// Adds any VM option, such as `-ea` or `--add-modules=java.sql`.
    ///
    /// ```
    /// let vm = rjvm::Vm::builder().option("-esa").build()?;
    /// assert!(vm.class("java.util.TreeMap")?.object().call::<bool>("desiredAssertionStatus", ())?);
    /// # Ok::<(), rjvm::Error>(())
    /// ```
    pub fn option(mut self, option: impl Into<OsString>) -> Builder {
        self.options.push(option.into());
        self
    }

    /// Creates the VM. The host keeps its signal handlers.
    ///
    /// ```
    /// assert!(rjvm::Vm::builder().build().is_ok());
    /// assert!(matches!(rjvm::Vm::builder().build(), Err(rjvm::Error::AlreadyCreated)));
    /// # Ok::<(), rjvm::Error>(())
    /// ```
    pub fn build(mut self) -> Result<Vm> {
        static CREATED: AtomicBool = AtomicBool::new(false);
        if !self.class_path.is_empty() {
            let path = self.class_path.join(OsStr::new(":"));
            self = self.property("java.class.path", path);
        }
        let jdk = Jdk::find(self.java_home.as_deref()).map_err(Error::start)?;
        let mut options = Options::parse(&self.options, jdk.feature, &mut Process).map_err(Error::start)?;
        options.flags.reduce_signal_usage = true;
        if CREATED.swap(true, Ordering::AcqRel) {
            return Err(Error::AlreadyCreated);
        }
        session::begin(machine::start_in_host(options, jdk).map_err(Error::start)?)?;
        Ok(Vm {})
    }
}

impl Vm {
    /// Starts with the default settings.
    ///
    /// ```
    /// let vm = rjvm::Vm::builder().build()?;
    /// assert_eq!(vm.class("java.lang.Short")?.get::<i16>("MAX_VALUE")?, i16::MAX);
    /// # Ok::<(), rjvm::Error>(())
    /// ```
    pub fn builder() -> Builder {
        Builder::default()
    }

    /// Loads and initialises a class, such as `java.util.Map$Entry`, from the class path or the JDK.
    ///
    /// ```
    /// # let vm = rjvm::Vm::builder().build()?;
    /// assert_eq!(vm.class("java.util.Map$Entry")?.name()?, "java.util.Map$Entry");
    /// assert!(matches!(vm.class("Absent"), Err(rjvm::Error::Exception(_))));
    /// # Ok::<(), rjvm::Error>(())
    /// ```
    pub fn class(&self, name: &str) -> Result<Class> {
        session::enter(|thread| {
            let arguments = args![thread.new_string(name)?, true, session::system_loader(thread)?];
            let descriptor = "(Ljava/lang/String;ZLjava/lang/ClassLoader;)Ljava/lang/Class;";
            let mirror = thread.call_static(
                thread.boot_class("java/lang/Class")?,
                "forName",
                descriptor,
                arguments,
            )?;
            Ok(Class::new(thread, thread.non_null(mirror.object())?.mirrored()))
        })
    }

    /// Makes a Java object of a string, an array or a number, which is boxed.
    ///
    /// ```
    /// # let vm = rjvm::Vm::builder().build()?;
    /// assert_eq!(vm.object("größe")?.call::<i32>("length", ())?, 5);
    /// # Ok::<(), rjvm::Error>(())
    /// ```
    pub fn object(&self, value: impl ToJava) -> Result<Object> {
        session::enter(|thread| Object::from_java(thread, value.to_java(thread)?))
    }

    /// Runs Java's shutdown hooks. Later calls give [`Error::Exited`] with status 0.
    ///
    /// ```
    /// let vm = rjvm::Vm::builder().build()?;
    /// vm.shut_down()?;
    /// assert!(matches!(vm.class("java.lang.Math"), Err(rjvm::Error::Exited(0))));
    /// # Ok::<(), rjvm::Error>(())
    /// ```
    pub fn shut_down(self) -> Result<()> {
        match self.class("java.lang.System")?.call("exit", (0,)) {
            Err(Error::Exited(0)) => Ok(()),
            other => other,
        }
    }
}
