//! What the test programs share: the JDKs to test on, and running a command under a time limit.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

use rjvm_classpath::Jdk;

pub const RJVM: &str = env!("CARGO_BIN_EXE_rjvm");

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// One JDK with a compiler for each release, oldest first: those in `RJVM_TEST_JDKS` (homes
/// separated by `:`), else the installed ones and those that `make jdks` fetched.
pub fn jdks() -> Vec<Jdk> {
    let mut jdks: Vec<Jdk> = match std::env::var_os("RJVM_TEST_JDKS") {
        Some(homes) => std::env::split_paths(&homes).map(|home| Jdk::at(&home).unwrap()).collect(),
        None => {
            let fetched = repository().join("target/jdks").read_dir().into_iter().flatten().flatten();
            let homes: Vec<PathBuf> = fetched.map(|entry| entry.path().join("lib/jvm")).collect();
            Jdk::installed().into_iter().chain(homes.iter().filter_map(|home| Jdk::at(home).ok())).collect()
        }
    };
    jdks.retain(|jdk| jdk.home.join("bin/javac").exists());
    jdks.sort_by_key(|jdk| jdk.feature);
    jdks.dedup_by_key(|jdk| jdk.feature);
    assert!(!jdks.is_empty(), "the tests need JDK 17, 21 or 25: run `make setup`");
    jdks
}

/// A command that is killed if it hangs, and whose environment does not depend on the developer's.
pub fn command(program: impl AsRef<OsStr>, jdk: &Jdk) -> Command {
    let seconds = std::env::var("RJVM_TEST_TIMEOUT").unwrap_or_else(|_| "300".to_owned());
    let mut command = Command::new("timeout");
    command.args(["--signal=KILL", &seconds]).arg(program);
    command.env("JAVA_HOME", &jdk.home).env("LC_ALL", "C.UTF-8").env("TZ", "UTC");
    command.env("RJVM_CACHE_DIR", Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache"));
    for name in ["CLASSPATH", "JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS", "LD_LIBRARY_PATH"] {
        command.env_remove(name);
    }
    command
}
