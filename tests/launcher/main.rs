//! The `rjvm` command, as a user meets it.

mod installation;
mod like_java;
mod packages;
#[path = "../support/mod.rs"]
mod support;
mod trace;

use std::fs;
use std::path::Path;
use std::process::Command;

use rjvm_classpath::Jdk;
use tempfile::TempDir;

/// How a command ended, with its standard output and error.
type Outcome = (Option<i32>, String, String);

fn outcome(command: &mut Command) -> Outcome {
    let output = command.output().unwrap();
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    (output.status.code(), text(&output.stdout), text(&output.stderr))
}

/// Standard output of a command that must succeed.
fn output(command: &mut Command) -> String {
    let (status, output, errors) = outcome(command);
    assert_eq!(status, Some(0), "{command:?}\n{output}{errors}");
    output
}

fn newest_jdk() -> Jdk {
    support::jdks().pop().unwrap()
}

/// A copy of the programs in `tests/launcher/programs`, built for this JDK by their script.
fn programs(jdk: &Jdk) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    let sources = support::repository().join("tests/launcher/programs/.");
    output(Command::new("cp").arg("-r").arg(sources).arg(folder.path()));
    output(support::command("bash", jdk).arg("build.sh").current_dir(&folder));
    folder
}

fn write(folder: &Path, name: &str, contents: &str) {
    fs::write(folder.join(name), contents).unwrap();
}
