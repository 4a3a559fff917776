//! Running commands, and the programs that the tests run.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Mutex, PoisonError};

use rjvm_classpath::Jdk;
use tempfile::TempDir;

use crate::support;

/// How a command ended, with its standard output and error.
pub type Outcome = (Option<i32>, String, String);

pub fn outcome(command: &mut Command) -> Outcome {
    let output = command.output().unwrap();
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    (output.status.code(), text(&output.stdout), text(&output.stderr))
}

/// Standard output of a command that must succeed.
pub fn output(command: &mut Command) -> String {
    let (status, output, errors) = outcome(command);
    assert_eq!(status, Some(0), "{command:?}\n{output}{errors}");
    output
}

pub fn newest_jdk() -> Jdk {
    support::jdks().pop().unwrap()
}

/// A temporary copy of a folder's contents.
pub fn copy_of(original: &Path) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    output(Command::new("cp").arg("-r").arg(original.join(".")).arg(folder.path()));
    folder
}

/// A copy of the programs in `tests/launcher/programs`, built for this JDK by their script.
pub fn programs(jdk: &Jdk) -> TempDir {
    static BUILT: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());
    let name = format!("{}-programs-{}", env!("CARGO_CRATE_NAME"), jdk.feature);
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    let mut built = BUILT.lock().unwrap_or_else(PoisonError::into_inner);
    if !built.contains(&folder) {
        _ = fs::remove_dir_all(&folder);
        output(
            Command::new("cp")
                .arg("-r")
                .arg(support::repository().join("tests/launcher/programs"))
                .arg(&folder),
        );
        let mut script = support::command("bash", jdk);
        output(script.arg("build.sh").arg(support::repository().join("fixtures")).current_dir(&folder));
        built.insert(folder.clone());
    }
    drop(built);
    copy_of(&folder)
}

/// The rjvm under `prefix` runs a jar, directly and through a Java home that it makes.
pub fn assert_installed(prefix: &Path, has_library: bool) {
    let (jdk, rjvm) = (newest_jdk(), prefix.join("bin/rjvm"));
    let folder = programs(&jdk);
    output(support::command(&rjvm, &jdk).args(["--make-java-home", "home"]).current_dir(&folder));
    // A home that replaces itself loses nothing.
    let own = folder.path().join("home/bin/java");
    output(support::command(&own, &jdk).args(["--make-java-home", "home"]).current_dir(&folder));
    for java in [rjvm, own] {
        let said =
            output(support::command(java, &jdk).args(["-jar", "lib/app.jar", "a"]).current_dir(&folder));
        assert!(said.starts_with("[97]\n"), "{said}");
    }
    assert_eq!(folder.path().join("home/lib/server/libjvm.so").exists(), has_library);
}
