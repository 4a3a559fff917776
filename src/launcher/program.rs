//! The launcher's work inside the VM, most of which is the JDK's `sun.launcher.LauncherHelper`.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use rjvm_options::{Command, CommandLine, Main, Stream};
use rjvm_runtime::{Class, JResult, KnownClass, Obj, Thread, Value, args};

/// `LauncherHelper`'s messages go to standard error when given this.
const TO_STDERR: bool = true;

pub struct Launch<'a> {
    thread: &'a Thread,
    helper: &'static Class,
}

/// Which of the forms of `main` a class has.
struct MainForm {
    is_static: bool,
    takes_arguments: bool,
}

impl Launch<'_> {
    /// Does what the command line asks. An exception is left pending, to be reported as uncaught.
    pub fn run(thread: &Thread, line: &CommandLine) -> JResult<()> {
        let helper = thread.boot_class("sun/launcher/LauncherHelper")?;
        let launch = Launch { thread, helper };
        if launch.answer_questions(line)? {
            return Ok(());
        }
        let Command::Run(main) = &line.command else { return Ok(()) };
        let class = launch.load_main_class(main)?;
        if line.dry_run { Ok(()) } else { launch.call_main(class, line) }
    }

    /// Returns whether an answer takes the place of the program.
    fn answer_questions(&self, line: &CommandLine) -> JResult<bool> {
        if let Some(option) = &line.show_settings {
            let options = &self.thread.vm().options;
            // Zero stands for a size that the user did not give.
            let given =
                |name, size: Option<u64>| size.filter(|_| options.flags.is_given(name)).unwrap_or(0) as i64;
            let initial = given("InitialHeapSize", options.flags.initial_heap_size);
            let largest = given("MaxHeapSize", options.flags.max_heap_size);
            let (option, stack) =
                (self.string(option)?, given("ThreadStackSize", Some(options.thread_stack_size as u64)));
            self.call(
                "showSettings",
                "(ZLjava/lang/String;JJJ)V",
                args![TO_STDERR, option, initial, largest, stack],
            )?;
        }
        if line.query.list_modules {
            return self.call("listModules", "()V", &[]).map(|_| true);
        }
        if let Some(module) = &line.query.describe_module {
            return self
                .call("describeModule", "(Ljava/lang/String;)V", args![self.string(module)?])
                .map(|_| true);
        }
        if let Some(class) = &line.query.layout {
            return super::diagnosis::print_layout(self.thread, class).map(|()| true);
        }
        // Modules were validated while the VM started.
        if line.query.validate_modules {
            return Ok(true);
        }
        if let Command::FullVersion(stream) = line.command {
            return self.print_full_version(stream).map(|()| true);
        }
        let version =
            if let Command::Version(stream) = line.command { Some(stream) } else { line.show_version };
        if let Some(stream) = version {
            let properties = self.thread.boot_class("java/lang/VersionProps")?;
            self.thread.call_static(properties, "print", "(Z)V", args![stream == Stream::Error])?;
        }
        Ok(false)
    }

    fn print_full_version(&self, stream: Stream) -> JResult<()> {
        let class = self.thread.boot_class("java/lang/VersionProps")?;
        let constant =
            |name| self.thread.get_field(class.mirror(), class.field_named(name)?).object().map(Obj::to_text);
        let [name, version] =
            ["launcher_name", "java_runtime_version"].map(|name| constant(name).unwrap_or_default());
        let line = match stream {
            Stream::Error => format!("{name} full version \"{version}\"\n"),
            Stream::Output => format!("{name} {version}\n"),
        };
        super::print(stream, &line);
        Ok(())
    }

    /// If there is no usable class, the helper explains why and exits.
    fn load_main_class(&self, main: &Main) -> JResult<&'static Class> {
        let mode = match main {
            Main::Class(_) => 1,
            Main::Jar(_) => 2,
            Main::Module(_) => 3,
            Main::Source => 4,
        };
        let arguments = args![TO_STDERR, mode, self.string(main.name(self.thread.vm().jdk.feature))?];
        let class = self.call("checkAndLoadMain", "(ZILjava/lang/String;)Ljava/lang/Class;", arguments)?;
        Ok(self.thread.non_null(class.object())?.mirrored())
    }

    fn call_main(&self, class: &'static Class, line: &CommandLine) -> JResult<()> {
        let thread = self.thread;
        let form = self.main_form()?;
        let strings = line.program_arguments.iter();
        let strings = thread
            .collect_array(thread.known_class(KnownClass::String)?, strings, |text| self.string(text))?;
        let (descriptor, arguments): (_, &[Value]) =
            if form.takes_arguments { ("([Ljava/lang/String;)V", args![strings]) } else { ("()V", &[]) };
        if form.is_static {
            thread.call_static(class, "main", descriptor, arguments)?;
        } else {
            thread.call_virtual(thread.construct(class, "()V", &[])?, "main", descriptor, arguments)?;
        }
        Ok(())
    }

    /// The helper found the method while it loaded the class; each JDK reports it differently.
    fn main_form(&self) -> JResult<MainForm> {
        let flag = |name| {
            self.helper.field_named(name).map(|f| self.thread.get_field(self.helper.mirror(), f).boolean())
        };
        if let (Some(is_static), Some(no_arguments)) = (flag("isStaticMain"), flag("noArgMain")) {
            return Ok(MainForm { is_static, takes_arguments: !no_arguments });
        }
        let reporter = self.helper.method("getMainType", "()I");
        let bits =
            reporter.map(|method| self.thread.call(method, &[])).transpose()?.map_or(0, |bits| bits.int());
        Ok(MainForm { is_static: bits & 2 == 0, takes_arguments: bits & 1 == 0 })
    }

    /// Decodes an argument in the locale's encoding, in all of which ASCII means the same.
    fn string(&self, text: &OsStr) -> JResult<Obj> {
        if let Some(ascii) = text.to_str().filter(|text| text.is_ascii()) {
            return self.thread.new_string(ascii);
        }
        let bytes = self.thread.new_primitive_array(text.as_bytes())?;
        let string = self.call("makePlatformString", "(Z[B)Ljava/lang/String;", args![TO_STDERR, bytes])?;
        self.thread.non_null(string.object())
    }

    fn call(&self, name: &str, descriptor: &str, arguments: &[Value]) -> JResult<Value> {
        self.thread.call_static(self.helper, name, descriptor, arguments)
    }
}
