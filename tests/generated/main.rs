//! Generates Java programs from seeds, and compares what they compute in each of rjvm's modes with HotSpot.
//!
//! `SEEDS=1000..11000` chooses the programs; a failure names the seed, and leaves the sources behind.

mod expression;
mod program;
mod statement;
#[path = "../support/mod.rs"]
mod support;

use std::fs;
use std::ops::Range;
use std::path::Path;
use std::process::Command;

use rjvm_classpath::Jdk;

const USUAL_SEEDS: Range<u64> = 0..24;
const PROGRAMS_PER_RUN: usize = 250;
const PASSES: &str = "2";
/// The third runs the code that the second has saved. The last has a small Eden, so that compiled frames meet many
/// collections.
const MODES: [&[&str]; 4] = [&["-Xint"], &["--train"], &[], &["--jit-stress", "-Xmn1m"]];

fn seeds() -> Vec<u64> {
    let Ok(range) = std::env::var("SEEDS") else { return USUAL_SEEDS.collect() };
    let number = |text: &str| text.parse::<u64>().expect("SEEDS is like 100..200");
    let (first, end) = range.split_once("..").expect("SEEDS is like 100..200");
    (number(first)..number(end)).collect()
}

/// Standard output, and for a failed run its status and errors.
fn output_of(command: &mut Command) -> (String, String) {
    let output = command.output().unwrap();
    let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
    let trouble = if output.status.success() {
        String::new()
    } else {
        format!("{}: {}", output.status, text(&output.stderr))
    };
    (text(&output.stdout), trouble)
}

/// Gives a line for each mode that disagrees.
fn check(jdk: &Jdk, seeds: &[u64], folder: &Path) -> Vec<String> {
    let classes: Vec<String> = seeds.iter().map(|&seed| program::class_name(seed)).collect();
    fs::create_dir_all(folder).unwrap();
    fs::write(folder.join("Support.java"), include_str!("Support.java")).unwrap();
    for (&seed, class) in seeds.iter().zip(&classes) {
        fs::write(folder.join(format!("{class}.java")), program::generate(seed)).unwrap();
    }
    let command = |program: &Path| {
        let mut command = support::command(program, jdk);
        command.current_dir(folder);
        command
    };
    let mut javac = command(&jdk.home.join("bin/javac"));
    javac.args(["-J-XX:TieredStopAtLevel=1", "-J-XX:+UseSerialGC", "-nowarn", "-d", "out", "Support.java"]);
    assert_eq!(
        output_of(javac.args(classes.iter().map(|class| format!("{class}.java")))).1,
        "",
        "in {folder:?}"
    );

    let run = |vm: &Path, flags: &[&str]| {
        output_of(command(vm).args(flags).args(["-cp", "out", "Support", PASSES]).args(&classes))
    };
    let (expected, trouble) = run(&jdk.home.join("bin/java"), &["-Xint", "-XX:+UseSerialGC"]);
    assert_eq!((expected.lines().count(), &*trouble), (seeds.len(), ""), "HotSpot, in {folder:?}");
    let disagreement = |flags: &&[&str]| {
        let (actual, trouble) = run(Path::new(support::RJVM), flags);
        let wrong: Vec<_> =
            actual.lines().zip(expected.lines()).filter(|(ours, theirs)| ours != theirs).collect();
        (actual != expected || !trouble.is_empty()).then(|| {
            format!(
                "in {folder:?}: rjvm {} -cp out Support {PASSES} <class>: {wrong:?} {trouble}",
                flags.join(" ")
            )
        })
    };
    MODES.iter().filter_map(disagreement).collect()
}

#[test]
fn generated_programs_compute_what_they_do_on_hotspot() {
    let jdk = support::jdks().pop().unwrap();
    let mut failures = Vec::new();
    for seeds in seeds().chunks(PROGRAMS_PER_RUN) {
        let folder =
            support::repository().join(env!("CARGO_TARGET_TMPDIR")).join(format!("generated/{}", seeds[0]));
        let found = check(&jdk, seeds, &folder);
        println!("seeds {}..{}: {} modes disagree", seeds[0], seeds[seeds.len() - 1] + 1, found.len());
        if found.is_empty() {
            fs::remove_dir_all(folder).unwrap();
        }
        failures.extend(found);
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
