//! The findings on the leaks of `docs/diagnosing.md`, and on dumps of many shapes from both VMs.

use std::fs;
use std::path::Path;

use crate::support::{self, RJVM};
use crate::{newest_jdk, outcome, output, programs};

/// A line with its figures blanked, since they vary with the JDK.
fn without_figures(line: &str) -> String {
    let words = line.split_whitespace().filter(|word| !word.contains(|letter: char| letter.is_ascii_digit()));
    words
        .filter(|word| !["B", "KB", "MB"].contains(&word.trim_matches([')', ',', '.'])))
        .collect::<Vec<_>>()
        .join(" ")
}

#[test]
fn the_manuals_leaks_are_explained_as_it_says() {
    let (jdk, manual) =
        (newest_jdk(), fs::read_to_string(support::repository().join("docs/diagnosing.md")).unwrap());
    let folder = tempfile::tempdir().unwrap();
    let sources =
        support::repository().join("examples/leaks").read_dir().unwrap().map(|entry| entry.unwrap().path());
    output(
        support::command(jdk.home.join("bin/javac"), &jdk)
            .args(["-d", "out"])
            .args(sources)
            .current_dir(&folder),
    );

    let examples: Vec<&str> =
        manual.split("```console\n").skip(1).filter_map(|rest| rest.split("```").next()).collect();
    assert_eq!(examples.len(), 4);
    for example in examples {
        let (commands, shown): (Vec<_>, Vec<_>) = example.lines().partition(|line| line.starts_with("$ "));
        let script = commands
            .iter()
            .fold("rjvm() { \"$0\" \"$@\" 2>&1; }".to_owned(), |script, line| script + "\n" + &line[2..]);
        let (_, printed, _) =
            outcome(support::command("bash", &jdk).args(["-c", &script, RJVM]).current_dir(&folder));
        let mut lines = printed.lines().map(without_figures);
        for line in shown.into_iter().filter(|line| *line != "...") {
            assert!(
                lines.any(|printed| printed == without_figures(line)),
                "no line like\n{line}\nin\n{printed}"
            );
        }
    }
}

/// By the name that `Shapes` gives a dump: what its findings say, in order.
const SHAPES: &[(&str, &[&str])] = &[
    ("nothing", &["Nothing stands out"]),
    ("linked-list", &["The LinkedList in the static field Shapes.held holds", "5,000 Shapes$Item"]),
    ("queue", &["The LinkedBlockingQueue in the static field Shapes.held holds"]),
    ("set", &["The LinkedHashSet in the static field Shapes.held holds", ".map", "5,000 Shapes$Item"]),
    ("tree", &["The TreeMap in the static field Shapes.held holds", "5,000 Shapes$Item"]),
    ("skip-list", &["The ConcurrentSkipListMap in the static field Shapes.held holds"]),
    ("few-large", &["The ArrayList in the static field Shapes.held holds 4.6 MB", "3 long[]"]),
    ("text", &["The StringBuilder in the static field Shapes.held holds 4.8 MB", ".value -> byte[]"]),
    ("chain", &["The Shapes$Item in the static field Shapes.held holds", "4,999 Shapes$Item"]),
    ("alternating", &["The Shapes$Item in the static field Shapes.held holds", "5,000 Shapes$Link"]),
    (
        "shared",
        &[
            "The HashMap in the static field Shapes.held",
            "The LinkedList in the static field Shapes.also has them too",
        ],
    ),
    (
        "soft",
        &["One ArrayList reached through the static field Shapes.held", ".referent", "Only a soft reference"],
    ),
    (
        "closed",
        &[
            "Shapes.held keeps 1 closed class loader",
            ".getClass() -> class Shapes$Plugin",
            ".getClassLoader()",
        ],
    ),
    ("thread-locals", &["The Thread objects of", "thread \"worker\"", ".threadLocals", "5,000 Shapes$Item"]),
    (
        "locals",
        &[
            "The local variables of",
            "local in Shapes.lambda$main",
            "java.util.ArrayList",
            "5,000 Shapes$Item",
        ],
    ),
];

fn inspect(folder: &Path, arguments: &[&str]) -> crate::Outcome {
    // No JDK is needed.
    let mut rjvm = support::command(RJVM, &newest_jdk());
    outcome(rjvm.env("JAVA_HOME", folder.join("absent")).arg("--inspect").args(arguments).current_dir(folder))
}

#[test]
fn each_shape_of_leak_is_named_in_dumps_of_both_vms() {
    let jdk = newest_jdk();
    for vm in [Path::new(RJVM), &jdk.home.join("bin/java")] {
        let folder = programs(&jdk);
        output(support::command(vm, &jdk).args(["-cp", "out", "Shapes"]).current_dir(&folder));
        for (shape, phrases) in SHAPES {
            let (status, findings, errors) = inspect(folder.path(), &[&format!("{shape}.hprof")]);
            assert!(
                status == Some(0) && findings.starts_with(|first: char| first.is_ascii_uppercase()),
                "{errors}"
            );
            let first = findings.split("\n\n").next().unwrap_or_default();
            let rest = phrases.iter().try_fold(first, |rest, phrase| Some(rest.split_once(phrase)?.1));
            assert!(rest.is_some(), "{shape} on {vm:?} lacks some of {phrases:?}:\n{findings}");
        }
        check_spoilt_copies(folder.path());
    }
}

fn check_spoilt_copies(folder: &Path) {
    let script = "gzip -1k tree.hprof; head -c 900000 tree.hprof >cut; head -c 90000 tree.hprof.gz >cut.gz; \
                  head -c -9 tree.hprof >unfinished; : >empty";
    output(std::process::Command::new("bash").args(["-ec", script]).current_dir(folder));
    assert_eq!(inspect(folder, &["tree.hprof.gz"]), inspect(folder, &["tree.hprof"]));
    for (file, cause) in [
        ("cut", "Error: cut is truncated: it ends after 900000 bytes"),
        ("cut.gz", "is truncated"),
        ("unfinished", "is truncated"),
        ("empty", "it is empty"),
        ("plain.jar", "it is a zip archive"),
        ("Shapes.java", "is not an HPROF heap dump"),
        ("absent", "cannot open absent"),
        ("out", "Is a directory"),
    ] {
        let (status, findings, errors) = inspect(folder, &[file]);
        assert!(status == Some(1) && findings.is_empty() && errors.contains(cause), "{file}: {errors}");
    }
}
