//! Crashes, hostile surroundings and jobs past the limits: each works, or ends soon with a clear message.

use std::os::unix::process::ExitStatusExt;
use std::process::Command;
use std::sync::LazyLock;

use tempfile::TempDir;

use crate::support::{self, RJVM};
use crate::{Outcome, newest_jdk, outcome, programs};

/// Runs a line of Bash, in which `run` starts `Strain`, under a cap on processor time.
fn shell(line: &str) -> (Command, TempDir) {
    let folder = programs(&newest_jdk());
    let mut bash = support::command("bash", &newest_jdk());
    let script =
        format!("ulimit -c 0 -t 60; run() {{ exec \"$0\" $OPTIONS -cp out Strain \"$@\"; }}; {line}");
    bash.args(["-c", &script, RJVM]).current_dir(&folder);
    (bash, folder)
}

fn ends(line: &str) -> Outcome {
    outcome(&mut shell(line).0)
}

static WORKED: LazyLock<Outcome> = LazyLock::new(|| (Some(0), "worked\n".into(), String::new()));

#[test]
fn a_fault_is_reported_with_the_java_stack() {
    for (job, signal, frame) in [
        ("fault", "SIGSEGV at address 0x10, in Java_Strain_fault (", "Strain.fault(Native Method)"),
        (
            "overflow",
            "SIGSEGV",
            "overflowed. -Xss sets its size.\nJava frames of thread \"main\":\n\tat Strain.overflow(",
        ),
        ("overflow-early", "SIGSEGV", "thread \"early\":\n\tat Strain.overflow("),
        ("overflow-late", "SIGSEGV", "thread \"late\":\n\tat Strain.overflow("),
        ("truncate", "SIGBUS", "\tat Strain.touch(Native Method)"),
    ] {
        let output =
            shell(&format!("OPTIONS=--enable-native-access=ALL-UNNAMED run {job}")).0.output().unwrap();
        let report = String::from_utf8_lossy(&output.stderr);
        assert!(report.starts_with(&format!("rjvm: fatal signal {signal}")), "{report}");
        assert!(report.contains("\nJava frames of thread ") && report.contains(frame), "{report}");
        assert_eq!(output.status.signal(), Some(libc::SIGABRT));
    }
}

#[test]
fn closed_and_full_streams_end_nothing() {
    let silent = (Some(0), String::new(), String::new());
    for streams in [">&-", "<&- >&- 2>&-", ">/dev/full 2>/dev/full"] {
        assert_eq!(
            ends(&format!("OPTIONS='-Xlog:gc -XX:+PrintFlagsFinal' run work {streams}")),
            silent,
            "{streams}"
        );
    }
    assert_eq!(ends("set -o pipefail; (run flood) | head -c 1"), (Some(0), "x".into(), String::new()));
}

#[test]
fn the_cache_folder_is_not_needed() {
    assert_eq!(ends("unset HOME XDG_CACHE_HOME RJVM_CACHE_DIR; run work"), *WORKED);
    assert_eq!(ends("unset XDG_CACHE_HOME RJVM_CACHE_DIR; HOME=/dev/null run work"), *WORKED);
    // A limit on the size of files stands in for a full disk.
    let cramped = "export RJVM_CACHE_DIR=$(mktemp -dp .); ulimit -f 64; (run work) >/dev/null; run work";
    assert_eq!(ends(cramped), *WORKED);
}

#[test]
fn a_full_disk_is_an_exception() {
    assert_eq!(ends("run write /dev/full").1, "java.io.IOException: No space left on device\n");
    assert_eq!(ends("ulimit -f 64; run write $(mktemp -p .)").1, "java.io.IOException: File too large\n");
}

#[test]
fn one_core_and_a_small_stack_will_do() {
    assert_eq!(ends("taskset -pc $(cut -d' ' -f39 /proc/self/stat) $$ >/dev/null; run work"), *WORKED);
    assert_eq!(ends("ulimit -s 256; run work"), *WORKED);
}

#[test]
fn a_limited_address_space_will_do_or_is_explained() {
    assert_eq!(ends("ulimit -v 4000000; run work"), *WORKED);
    let (status, output, errors) = ends("ulimit -v 100000; run work");
    assert!(status == Some(1) && output.contains("Could not reserve"), "{status:?} {output}{errors}");
}

#[test]
fn past_a_limit_comes_an_error() {
    for (line, error) in [
        ("OPTIONS=-Xmx16m run heap", "OutOfMemoryError: Java heap space"),
        ("OPTIONS=-XX:MaxMetaspaceSize=24m run classes", "OutOfMemoryError: Metaspace"),
        (
            "ulimit -v 60000000; OPTIONS=-Xss1g run threads",
            "OutOfMemoryError: unable to create native thread",
        ),
        ("run hierarchy", "StackOverflowError"),
    ] {
        let (status, output, errors) = ends(line);
        assert!(
            status == Some(0) && output.starts_with(&format!("java.lang.{error}")),
            "{line}: {output}{errors}"
        );
    }
    let (status, _, errors) = ends("OPTIONS=@/dev/zero run");
    assert!(status == Some(1) && errors.contains("Argument file size should not be larger"), "{errors}");
}
