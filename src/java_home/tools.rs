//! The JDK's tools, each of which is a launcher for one class.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use rjvm_classpath::{JImage, JImageError, Jdk};
use rjvm_options::{Host, Process};

/// Each line is a tool and its main class; a `+` marks those that resolve all default modules.
/// `jhsdb` and `jstat` are absent, since they read HotSpot's own memory.
const TOOLS: &str = "\
jar jdk.jartool/sun.tools.jar.Main
jarsigner jdk.jartool/sun.security.tools.jarsigner.Main
javac jdk.compiler/com.sun.tools.javac.Main+
javadoc jdk.javadoc/jdk.javadoc.internal.tool.Main+
javap jdk.jdeps/com.sun.tools.javap.Main
jcmd jdk.jcmd/sun.tools.jcmd.JCmd
jdeprscan jdk.jdeps/com.sun.tools.jdeprscan.Main
jdeps jdk.jdeps/com.sun.tools.jdeps.Main
jimage jdk.jlink/jdk.tools.jimage.Main
jinfo jdk.jcmd/sun.tools.jinfo.JInfo
jlink jdk.jlink/jdk.tools.jlink.internal.Main+
jmap jdk.jcmd/sun.tools.jmap.JMap
jmod jdk.jlink/jdk.tools.jmod.Main
jnativescan jdk.jdeps/com.sun.tools.jnativescan.Main
jpackage jdk.jpackage/jdk.jpackage.main.Main
jps jdk.jcmd/sun.tools.jps.Jps
jrunscript java.scripting/com.sun.tools.script.shell.Main+
jshell jdk.jshell/jdk.internal.jshell.tool.JShellToolProvider
jstack jdk.jcmd/sun.tools.jstack.JStack
jwebserver jdk.httpserver/sun.net.httpserver.simpleserver.JWebServer
keytool java.base/sun.security.tools.keytool.Main
rmiregistry java.rmi/sun.rmi.registry.RegistryImpl
serialver jdk.compiler/sun.tools.serialver.SerialVer";

pub struct Tool {
    name: &'static str,
    /// `module/class`.
    main: &'static str,
    all_modules: bool,
}

fn all() -> impl Iterator<Item = Tool> {
    TOOLS.lines().filter_map(|line| line.split_once(' ')).map(|(name, main)| Tool {
        name,
        main: main.trim_end_matches('+'),
        all_modules: main.ends_with('+'),
    })
}

/// The tools whose classes this JDK has.
pub fn available(jdk: &Jdk) -> Result<Vec<&'static str>, JImageError> {
    let image = JImage::open(jdk)?;
    let has = |(module, class): (&str, &str)| {
        image.find(module.as_bytes(), format!("{}.class", class.replace('.', "/")).as_bytes()).is_some()
    };
    Ok(all().filter(|tool| tool.main.split_once('/').is_some_and(has)).map(|tool| tool.name).collect())
}

impl Tool {
    pub fn named(name: &OsStr) -> Option<Tool> {
        all().find(|tool| tool.name == name)
    }

    /// The `java` arguments that run this tool. `-J<option>` is for the VM.
    pub fn java_arguments(&self, home: &Path, arguments: impl Iterator<Item = OsString>) -> Vec<OsString> {
        let property = |key: &str, value: &OsStr| [key.as_ref(), value].join("=".as_ref());
        let mut vm = vec![property("-Dapplication.home", home.as_os_str())];
        vm.extend(std::env::var_os("CLASSPATH").map(|path| property("-Denv.class.path", &expand(&path))));
        vm.extend(self.all_modules.then(|| "--add-modules=ALL-DEFAULT".into()));
        let mut own: Vec<OsString> = Vec::new();
        for argument in arguments {
            let is_path = own
                .last()
                .is_some_and(|last| last == "-cp" || last == "-classpath" || last == "--class-path");
            match argument.as_bytes().strip_prefix(b"-J") {
                Some(option) => vm.push(OsStr::from_bytes(option).into()),
                None if is_path => own.push(expand(&argument)),
                None => own.push(argument),
            }
        }
        // By default jshell runs snippets in a second VM, under the debugging agent.
        if self.name == "jshell"
            && !own.iter().any(|argument| argument.as_bytes().starts_with(b"--execution"))
        {
            own.insert(0, "--execution=local".into());
        }
        [vm, vec!["-m".into(), self.main.into()], own].concat()
    }
}

fn expand(class_path: &OsStr) -> OsString {
    OsStr::from_bytes(&rjvm_options::expand_wildcards(class_path.as_bytes())).into()
}

/// A tool does not read the variables that belong to the `java` command.
impl Host for Tool {
    fn variable(&self, _name: &str) -> Option<OsString> {
        None
    }

    fn remark(&mut self, line: &[u8]) {
        Process.remark(line);
    }
}
