//! Every option but the `-XX` flags: its spellings, its help and what it does.

use std::ops::RangeInclusive;

use crate::command_line::{Command, Launcher, Mode, Stream};
use crate::error::{OptionError, Result};
use crate::help;
use crate::vm::Parser;
use crate::words::{self, text};

/// How an option takes its value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Syntax {
    Bare,
    /// Straight after the name: `-Xmx1g`.
    Attached,
    /// Optionally, after a colon: `-ea:app...`.
    Colon,
    /// In the next argument, or after `=` for a name with two dashes. Holds what is missing without it.
    Separate(&'static str),
}

/// Where an option appears in the help.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Section {
    Running,
    Modules,
    Information,
    /// What `java` does not have. The program is not told of these.
    Own,
    Extra,
    Inert,
    Refused,
}

#[derive(Clone, Copy)]
pub enum Action {
    Launcher(fn(&mut Launcher, &[u8]) -> Result),
    Vm(fn(&mut Parser, &[u8]) -> Result),
}

pub struct Spec {
    /// Separated by spaces.
    pub names: &'static str,
    pub syntax: Syntax,
    /// The value, as the help shows it.
    pub value: &'static str,
    pub section: Section,
    pub jdks: RangeInclusive<u32>,
    pub help: &'static str,
    pub action: Action,
}

/// An argument that a row of the table accepts.
pub struct Match<'a> {
    pub spec: &'static Spec,
    /// `None` if the value is in the next argument.
    pub value: Option<&'a [u8]>,
}

pub fn find(argument: &[u8]) -> Option<Match<'_>> {
    OPTIONS.iter().find_map(|spec| {
        spec.names.as_bytes().split(|&byte| byte == b' ').find_map(|name| {
            let value = match (spec.syntax, argument.strip_prefix(name)?) {
                (Syntax::Separate(_), []) => None,
                (Syntax::Separate(_), [b'=', value @ ..]) if name.starts_with(b"--") => Some(value),
                (Syntax::Colon, [b':', value @ ..]) | (Syntax::Attached, value) | (_, value @ []) => {
                    Some(value)
                }
                _ => return None,
            };
            Some(Match { spec, value })
        })
    })
}

/// A row is `names [syntax value] [in JDKs], help, Layer |state, value| effect;`.
macro_rules! options {
    ($($section:ident {$(
        $names:literal $($syntax:ident $(($missing:literal))? $value:literal)? $(($jdks:expr))?, $help:literal,
        $layer:ident |$state:pat_param, $given:pat_param| $effect:expr;
    )*})*) => {
        pub static OPTIONS: &[Spec] = &[$($(Spec {
            names: $names,
            syntax: options!(@first $(Syntax::$syntax $(($missing))?,)? Syntax::Bare,),
            value: concat!($($value)?),
            section: Section::$section,
            jdks: options!(@first $($jdks,)? 17..=25,),
            help: $help,
            action: Action::$layer(|$state, $given| Outcome::into_result($effect)),
        },)*)*];
    };
    (@first $first:expr, $($rest:expr,)?) => { $first };
}

/// Lets an effect that cannot fail be a plain assignment.
trait Outcome {
    fn into_result(self) -> Result;
}

impl Outcome for () {
    fn into_result(self) -> Result {
        Ok(())
    }
}

impl Outcome for Result {
    fn into_result(self) -> Result {
        self
    }
}

fn unsupported(message: String) -> Result {
    Err(OptionError::Unsupported(message))
}

// The first row that matches wins, so a name comes before any `Attached` name that it starts with.
options! {
    Running {
        "-D" Attached "<name>=<value>", "Set a system property.", Vm |vm, v| vm.define(v);
        "-cp -classpath --class-path" Separate("class path specification") "<path>",
            "Folders and jars to search for classes, separated by `:`. `dir/*` means every jar in dir.",
            Launcher |l, v| l.class_path(v);
        "-jar", "Run the jar that follows the options.", Launcher |l, _| l.select(Mode::Jar);
        "-m --module" Separate("module name") "<module>[/<class>]", "Run a module's main class.",
            Launcher |l, v| l.main_module(v);
        "--source" Separate("source version") "<version>", "Run a source file, of any name, as this Java version.",
            Launcher |l, v| l.source_version(v);
        "--enable-preview", "Allow the JDK's preview features.", Vm |vm, _| vm.options.enable_preview = true;
        "-ea -enableassertions" Colon "<class>|<package>...", "Enable assertions.",
            Vm |vm, v| vm.options.assertions.add(&text(v), true);
        "-da -disableassertions" Colon "<class>|<package>...", "Disable assertions.",
            Vm |vm, v| vm.options.assertions.add(&text(v), false);
        "-esa -enablesystemassertions", "Enable assertions in the JDK.",
            Vm |vm, _| vm.options.assertions.system_default = true;
        "-dsa -disablesystemassertions", "Disable assertions in the JDK.",
            Vm |vm, _| vm.options.assertions.system_default = false;
        "-verbose" Colon "class|gc|module|jni", "Log class loading, collections, modules or native linking.",
            Vm |vm, v| vm.verbose(v);
        "--dry-run", "Load the main class, but do not run it.", Launcher |l, _| l.line.dry_run = true;
        "--disable-@files", "Take later arguments that start with `@` as they are.",
            Launcher |l, _| l.arguments.stop_expanding();
    }
    Modules {
        "-p --module-path" Separate("module path specification") "<path>", "Where to find modules.",
            Vm |vm, v| vm.options.set_property("jdk.module.path", words::os(v));
        "--upgrade-module-path" Separate("module path specification") "<path>", "Modules that replace the JDK's.",
            Vm |vm, v| vm.options.set_property("jdk.module.upgrade.path", words::os(v));
        "--add-modules" Separate("modules to be specified") "<module>,...", "Resolve these modules too.",
            Vm |vm, v| vm.append_numbered("jdk.module.addmods", v);
        "--limit-modules" Separate("modules to be specified") "<module>,...", "Observe only these modules.",
            Vm |vm, v| vm.options.set_property("jdk.module.limitmods", words::os(v));
        "--add-reads" Separate("modules to be specified") "<module>=<target>,...", "Let a module read others.",
            Vm |vm, v| vm.append_numbered("jdk.module.addreads", v);
        "--add-exports" Separate("modules to be specified") "<module>/<package>=<target>,...", "Export a package.",
            Vm |vm, v| vm.append_numbered("jdk.module.addexports", v);
        "--add-opens" Separate("modules to be specified") "<module>/<package>=<target>,...",
            "Open a package to reflection.", Vm |vm, v| vm.append_numbered("jdk.module.addopens", v);
        "--patch-module" Separate("modules to be specified") "<module>=<path>", "Override a module's classes.",
            Vm |vm, v| vm.patch_module(v);
        "--enable-native-access" Separate("modules to be specified") "<module>,...",
            "Allow restricted native operations.", Vm |vm, v| vm.append_numbered("jdk.module.enable.native.access", v);
        "--illegal-native-access=" Attached "allow|warn|deny" (25..=25), "What other modules get for those.",
            Vm |vm, v| vm.options.set_property("jdk.module.illegal.native.access", words::os(v));
        "--list-modules", "List the observable modules.", Launcher |l, _| l.line.query.list_modules = true;
        "-d --describe-module" Separate("module name") "<module>", "Describe a module.",
            Launcher |l, v| l.line.query.describe_module = Some(words::os(v));
        "--validate-modules", "Check the module path for conflicts.", Launcher |l, _| l.validate_modules();
        "--show-module-resolution", "Print how modules are resolved.",
            Launcher |l, _| l.pass_to_vm(b"-Djdk.module.showModuleResolution=true");
    }
    Information {
        "-version", "Print the version on standard error.", Launcher |l, _| l.finish_with(Command::Version(Stream::Error));
        "--version", "Print the version.", Launcher |l, _| l.finish_with(Command::Version(Stream::Output));
        "-showversion", "Print the version on standard error, and go on.",
            Launcher |l, _| l.line.show_version = Some(Stream::Error);
        "--show-version", "Print the version, and go on.", Launcher |l, _| l.line.show_version = Some(Stream::Output);
        "-fullversion", "Print the JDK's version in one line on standard error.",
            Launcher |l, _| l.finish_with(Command::FullVersion(Stream::Error));
        "--full-version -Xinternalversion", "Print the JDK's version in one line.",
            Launcher |l, _| l.finish_with(Command::FullVersion(Stream::Output));
        "-h -help -?", "Print the help on standard error.", Launcher |l, _| l.finish_with(Command::Print(Stream::Error, help::usage()));
        "--help", "Print the help.", Launcher |l, _| l.finish_with(Command::Print(Stream::Output, help::usage()));
        "-X", "Print the help on -X and -XX options on standard error.",
            Launcher |l, _| l.finish_with(Command::Print(Stream::Error, help::extra()));
        "--help-extra", "Print the help on -X and -XX options.",
            Launcher |l, _| l.finish_with(Command::Print(Stream::Output, help::extra()));
    }
    Own {
        "--java-home" Separate("a folder") "<folder>",
            "The JDK to run on. Default: `JAVA_HOME`, the `java` on `PATH`, the newest installed.",
            Launcher |l, v| l.line.java_home = Some(words::path(v));
        "--cache-info", "Print where the cache is and what it holds.", Launcher |l, _| l.finish_with(Command::CacheInfo);
        "--cache-clear", "Empty the cache.", Launcher |l, _| l.finish_with(Command::CacheClear);
        "--no-cache", "Neither use nor fill the cache.", Vm |vm, _| vm.options.no_cache = true;
        "--train", "Save all that this run can add to the cache, however long it takes.",
            Vm |vm, _| vm.options.train = true;
        "--make-java-home" Separate("a folder") "<folder>", "Make a `JAVA_HOME` whose `java` and tools run on rjvm.",
            Launcher |l, v| l.finish_with(Command::MakeJavaHome(words::path(v)));
        "--generate" Separate("man, bash, zsh or fish") "man|bash|zsh|fish", "Print the manual page or shell completions.",
            Launcher |l, v| l.generate(v);
        "--trace" Separate("a class or method pattern") "<pattern>",
            "Print each bytecode that matching methods run, with locals and operands: `Main`, `Main.fib`, `app.*`.",
            Vm |vm, v| vm.options.inspection.trace.push(words::text(v).into());
        "--report" Separate("a file") "<file>",
            "Write a page on the program's memory when it ends or runs out. A `.json` file gets the data.",
            Vm |vm, v| vm.options.inspection.report = Some(words::path(v));
        "--inspect" Separate("a heap dump") "<dump>", "Say what holds the memory in an HPROF file. Takes `--report`.",
            Launcher |l, v| l.line.inspect = Some(words::path(v));
        "--explain-oom", "Explain an uncaught `OutOfMemoryError`, as is done anyway on a terminal.",
            Vm |vm, _| vm.options.inspection.explain_oom = true;
        "--layout" Separate("a class") "<class>", "Print the header, fields and size of a class's instances.",
            Launcher |l, v| l.line.query.layout = Some(words::os(v));
        "--loaders", "Print each delegation between class loaders.", Vm |vm, _| vm.options.inspection.loaders = true;
        "--cmd" Separate("a process id") "<pid> <command>", "Run a `jcmd` command in a running VM; `help` lists them.",
            Launcher |l, v| l.finish_with(Command::Attach(words::os(v)));
        "--gc-stress", "Collect very often, and verify the heap each time.", Vm |vm, _| vm.options.gc_stress = true;
        "--jit-stress", "Compile early and deoptimise often.", Vm |vm, _| vm.options.jit_stress = true;
    }
    Extra {
        "-Xmx" Attached "<size>", "Largest heap, such as `512m`.",
            Vm |vm, v| vm.heap_size(v, &["MaxHeapSize"], "maximum heap size");
        "-Xms" Attached "<size>", "Initial and smallest heap.",
            Vm |vm, v| vm.heap_size(v, &["InitialHeapSize", "MinHeapSize"], "initial heap size");
        "-Xmn" Attached "<size>", "Size of the young generation.",
            Vm |vm, v| vm.heap_size(v, &["NewSize", "MaxNewSize"], "initial young generation size");
        "-Xss" Attached "<size>", "Size of a thread's stack.", Vm |vm, v| vm.stack_size(v);
        "-mx -ms -ss" Attached "<size>", "The same as `-Xmx`, `-Xms` and `-Xss`.",
            Launcher |l, _| l.pass_to_vm(&[b"-X", &l.current[1..]].concat());
        "-Xminf" Attached "<fraction>", "`-XX:MinHeapFreeRatio` as a fraction.", Vm |vm, v| vm.free_fraction("Min", v);
        "-Xmaxf" Attached "<fraction>", "`-XX:MaxHeapFreeRatio` as a fraction.", Vm |vm, v| vm.free_fraction("Max", v);
        "-Xint", "Only interpret.", Vm |vm, _| vm.options.interpret_only = true;
        "-Xmixed", "Interpret, and compile hot code (the default).", Vm |vm, _| vm.options.interpret_only = false;
        "-Xbootclasspath/a:" Attached "<path>", "More folders and jars for the bootstrap loader.",
            Vm |vm, v| vm.options.boot_append.extend(words::paths(v));
        "-Xlog" Colon "<selections>:<output>:<decorators>:<options>", "Log the VM's work; see `-Xlog:help`.",
            Vm |vm, v| vm.options.log.apply(&text(v));
        "-Xloggc:" Attached "<file>", "The same as `-Xlog:gc:<file>`.", Vm |vm, v| vm.gc_log_file(v);
        "-verbosegc", "The same as `-verbose:gc`.", Launcher |l, _| l.pass_to_vm(b"-verbose:gc");
        "-Xverify" Colon "all|remote|none", "Which classes to verify. Default: `remote`, those outside the JDK.",
            Vm |vm, v| vm.verify(v);
        "-noverify", "The same as `-Xverify:none`.", Launcher |l, _| l.pass_to_vm(b"-Xverify:none");
        "-verify -Xfuture", "The same as `-Xverify:all`.", Launcher |l, _| l.pass_to_vm(b"-Xverify:all");
        "-Xshare:off", "The same as `--no-cache`.", Vm |vm, _| vm.options.no_cache = true;
        "-Xnoclassgc -noclassgc", "Never unload classes.", Vm |vm, _| vm.flag(b"-ClassUnloading");
        "-Xrs", "Leave the usual signals alone.", Vm |vm, _| vm.flag(b"+ReduceSignalUsage");
        "-XshowSettings" Colon "all|vm|properties|locale|system", "Print settings, and go on.",
            Launcher |l, _| l.line.show_settings = Some(words::os(l.current.clone()));
        "-Xdiag", "Add a stack trace to the launcher's errors.",
            Launcher |l, _| l.pass_to_vm(b"-Dsun.java.launcher.diag=true");
        "--finalization=" Attached "enabled|disabled" (21..=25), "Whether finalizers run.",
            Vm |vm, v| vm.finalization(v);
        "--sun-misc-unsafe-memory-access=" Attached "allow|warn|debug|deny" (25..=25),
            "What using `sun.misc.Unsafe` for memory does.", Vm |vm, v| vm.unsafe_memory_access(v);
        "-XX:VMOptionsFile=" Attached "<file>", "Read VM options from a file.", Vm |vm, v| vm.options_file(v);
        "-XX:" Attached "+<flag>|-<flag>|<flag>=<value>", "Set a flag.", Vm |vm, v| vm.flag(v);
    }
    Inert {
        "-server -client", "There is one VM.", Launcher |_, _| ();
        "-Xbatch -Xcomp", "Compilation always follows a profile, in the background.", Vm |_, _| ();
        "-Xshare:auto -Xshare:on", "The cache is used whenever it can be.", Vm |_, _| ();
        "-Xcheck:jni -Xdebug -Xnoagent", "There are no further checks, and no debugger.", Vm |_, _| ();
        "--illegal-access=" Attached "<value>", "Gives a warning, as on HotSpot.",
            Vm |vm, _| vm.warn(&format!("Ignoring option {}; support was removed in 17.0", vm.current()));
    }
    Refused {
        "-Xbootclasspath:" Attached "<path>", "Use `--patch-module`.",
            Vm |_, _| unsupported("-Xbootclasspath is no longer a supported option.".into());
        "-Xbootclasspath/p:" Attached "<path>", "Use `--patch-module`.",
            Vm |_, _| unsupported("-Xbootclasspath/p is no longer a supported option.".into());
        "-javaagent: -agentlib: -agentpath: -Xrun" Attached "<agent>", "Agents are not supported.",
            Vm |vm, _| vm.refuse("agents");
        "-Xshare:dump", "The cache fills itself; see `--train`.", Vm |vm, _| vm.refuse("class-data archives");
        "-splash:" Attached "<image>", "Splash screens are not supported.", Vm |vm, _| vm.refuse("splash screens");
    }
}
