//! Tests that take minutes, or need programs that only `make test-all` installs.

#[path = "../launcher/common.rs"]
mod common;
#[path = "../launcher/like_java.rs"]
mod like_java;
mod outside_readers;
#[path = "../support/mod.rs"]
mod support;

use std::path::Path;
use std::process::Command;

use common::{assert_installed, copy_of, newest_jdk, output};
use rjvm_classpath::Jdk;
use support::RJVM;

const ON_RJVM: &str = "ran on rjvm 64-Bit Server VM";

/// The launcher's own tests compare the newest.
fn compared_jdks() -> Vec<Jdk> {
    support::jdks().into_iter().rev().skip(1).collect()
}

/// Standard output of a line of Bash, run in a copy of the sample project with a made home as its Java.
fn with_made_home(jdk: &Jdk, line: &str) -> String {
    let folder = copy_of(&support::repository().join("tests/thorough/project"));
    let script =
        format!("\"$0\" --make-java-home home; export JAVA_HOME=$PWD/home PATH=$PWD/home/bin:$PATH; {line}");
    output(support::command("bash", jdk).args(["-ec", &script, RJVM]).current_dir(&folder))
}

#[test]
fn maven_builds_and_forks_its_tests() {
    let log = with_made_home(
        &newest_jdk(),
        "cp -rs /usr/share/maven-repo repo; mvn -B -o -Dmaven.repo.local=repo package",
    );
    assert!(log.contains(ON_RJVM) && log.contains("Tests run: 1, Failures: 0, Errors: 0"), "{log}");
}

#[test]
fn ant_builds_and_forks_a_program() {
    // Debian's script asks for a security manager, which JDK 25 refuses.
    let log = with_made_home(&support::jdks()[0], "ant");
    assert!(log.contains(ON_RJVM), "{log}");
}

#[test]
fn a_shell_wrapper_finds_it_on_the_path() {
    let line = "echo 'grammar G; r : W ; W : [a-z]+ ;' > G.g4; \
                JDK_JAVA_OPTIONS=--show-version antlr4 G.g4; ls GParser.java";
    let log = with_made_home(&newest_jdk(), line);
    assert!(log.contains("\nrjvm ") && log.ends_with("GParser.java\n"), "{log}");
}

#[test]
fn python_loads_the_library_through_jpype() {
    let script = "import jpype, sys\n\
                  jpype.startJVM(sys.argv[1], classpath='/usr/share/java/org.jpype.jar')\n\
                  words = jpype.JClass('java.util.ArrayList')(['b', 'a'])\n\
                  words.replaceAll(lambda word: word.toUpperCase())\n\
                  print(jpype.JClass('java.lang.System').getProperty('java.vm.name'), words.toString())";
    let mut python = support::command("/usr/bin/python3", &newest_jdk());
    python.args(["-c", script]).arg(Path::new(RJVM).with_file_name("deps/libjvm.so"));
    assert_eq!(output(&mut python), "rjvm 64-Bit Server VM [B, A]\n");
}

#[test]
fn cargo_installs_it_from_git() {
    let prefix = tempfile::tempdir().unwrap();
    let url = format!("file://{}", support::repository().display());
    let mut cargo = Command::new(env!("CARGO"));
    output(cargo.args(["install", "--locked", "--git", &url, "rjvm", "--root"]).arg(prefix.path()));
    assert_installed(prefix.path(), false);
}
