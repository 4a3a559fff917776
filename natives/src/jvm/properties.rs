//! The system properties that come from the VM and its options.

use std::env;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

use rjvm_runtime::{KnownClass, Vm, args};

use crate::jni::env::{Env, JObject};
use crate::library::platform_string;

/// Where HotSpot looks for a program's native libraries, after `LD_LIBRARY_PATH`.
const SYSTEM_LIBRARY_PATH: &str = "/usr/java/packages/lib:/usr/lib64:/lib64:/lib:/usr/lib";
/// Debian and its relatives keep JNI libraries in folders of their own, which their JDKs search.
const DEBIAN_LIBRARY_PATH: &str = "/usr/java/packages/lib:/usr/lib/x86_64-linux-gnu/jni:/lib/x86_64-linux-gnu:\
                                   /usr/lib/x86_64-linux-gnu:/usr/lib/jni:/lib:/usr/lib";

const BOOT_LIBRARY_PATH: &str = "sun.boot.library.path";
const VM_NAME: &str = "rjvm 64-Bit Server VM";

fn vm_version(vm: &Vm) -> String {
    format!("{}+rjvm-{}", vm.jdk.version, env!("CARGO_PKG_VERSION"))
}

fn vm_mode(vm: &Vm) -> &'static str {
    if vm.options.interpret_only { "interpreted mode" } else { "mixed mode" }
}

/// The VM's name, version and mode, as reports begin with them.
pub fn vm_description(vm: &Vm) -> String {
    format!("{VM_NAME} ({} {})", vm_version(vm), vm_mode(vm))
}

/// Every property that does not come from libjava.
pub fn vm_properties(vm: &Vm) -> Vec<(OsString, OsString)> {
    let options = &vm.options;
    let defaults: [(&str, OsString); _] = [
        ("java.home", vm.jdk.home.clone().into()),
        ("java.class.path", "".into()),
        ("java.library.path", library_path(vm)),
        (BOOT_LIBRARY_PATH, vm.jdk.lib_dir().into()),
        ("jdk.debug", "release".into()),
        ("java.vm.specification.name", "Java Virtual Machine Specification".into()),
        ("java.vm.specification.vendor", "Oracle Corporation".into()),
        ("java.vm.specification.version", vm.jdk.feature.to_string().into()),
        ("java.vm.name", VM_NAME.into()),
        ("java.vm.vendor", "rjvm".into()),
        ("java.vm.version", vm_version(vm).into()),
        ("java.vm.info", vm_mode(vm).into()),
    ];
    let compiler =
        (!options.interpret_only).then(|| ("sun.management.compiler", "rjvm optimising compiler".into()));
    let appended = env::join_paths(&options.boot_append).ok().filter(|paths| !paths.is_empty());
    let appended = appended.map(|paths| ("jdk.boot.class.path.append", paths));
    let own = defaults.into_iter().chain(compiler).chain(appended).map(|(key, value)| (key.into(), value));
    let given = options.properties.iter().map(|(key, value)| match key == BOOT_LIBRARY_PATH {
        // The JDK's own libraries stay in reach.
        true => (key.clone(), [vm.jdk.lib_dir().as_os_str(), value].join(OsStr::new(":"))),
        false => (key.clone(), value.clone()),
    });
    own.filter(|(key, _): &(OsString, _)| options.properties.iter().all(|(given, _)| given != key))
        .chain(given)
        .collect()
}

fn library_path(vm: &Vm) -> OsString {
    let mut path = env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
    if !path.is_empty() {
        path.push(":");
    }
    let from_debian = vm.jdk.home.as_os_str().as_bytes().ends_with(b"-openjdk-amd64");
    path.push(if from_debian { DEBIAN_LIBRARY_PATH } else { SYSTEM_LIBRARY_PATH });
    path
}

/// Keys and values in turn, ended by a null key.
pub extern "C" fn get_properties(env: Env) -> JObject {
    env.enter(|thread| {
        let properties = vm_properties(thread.vm());
        let texts: Vec<_> =
            properties.iter().flat_map(|(key, value)| [Some(key), Some(value)]).chain([None; 2]).collect();
        thread.collect_array(thread.known_class(KnownClass::String)?, texts, |text| {
            text.map(|text| platform_string(thread, text.as_bytes())).transpose()
        })
    })
}

/// Fills in what a tool that attaches may read.
pub extern "C" fn init_agent_properties(env: Env, properties: JObject) -> JObject {
    env.enter(|thread| {
        let (properties, options) = (properties.object(thread)?, &thread.vm().options);
        let command = options.property("sun.java.command").unwrap_or_default().to_owned();
        let arguments = options.vm_arguments.join(OsStr::new(" "));
        for (key, value) in
            [("sun.java.command", command), ("sun.jvm.args", arguments), ("sun.jvm.flags", "".into())]
        {
            let (key, value) = (thread.new_string(key)?, platform_string(thread, value.as_bytes())?);
            let descriptor = "(Ljava/lang/String;Ljava/lang/String;)Ljava/lang/Object;";
            thread.call_virtual(properties, "setProperty", descriptor, args![key, value])?;
        }
        Ok(properties)
    })
}
