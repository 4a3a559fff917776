//! Running a fixture on rjvm or on HotSpot.

use std::fs::{self, File};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use rjvm_classpath::{Jdk, SUPPORTED_FEATURES};
use tempfile::TempDir;

use crate::fixture::{Fixture, Stress};
use crate::{compile, support};

/// A way to run rjvm that must not change any result.
pub struct Mode {
    pub suffix: &'static str,
    /// The options of each run, in order.
    runs: &'static [&'static [&'static str]],
}

pub const MODES: &[Mode] = &[
    Mode { suffix: "", runs: &[&[]] },
    Mode { suffix: "+no-cache", runs: &[&["--no-cache"]] },
    Mode { suffix: "+trained", runs: &[&["--train"], &[]] },
    Mode { suffix: "+gc-stress", runs: &[&["--gc-stress"]] },
    Mode { suffix: "+jit-stress", runs: &[&["--jit-stress"]] },
    Mode { suffix: "+both-stress", runs: &[&["--gc-stress", "--jit-stress"]] },
];

impl Mode {
    pub fn suits(&self, fixture: &Fixture) -> bool {
        fixture.header.stress != Stress::Never || !self.suffix.ends_with("stress")
    }
}

pub fn check(fixture: &Fixture, jdk: &Jdk, mode: &Mode) -> Result<()> {
    let expected = fs::read_to_string(fixture.result_file(Some(jdk.feature)))
        .or_else(|_| fs::read_to_string(fixture.result_file(None)))
        .with_context(|| format!("no result is recorded: run `make record ONLY={}`", fixture.name))?;
    for options in mode.runs {
        let (actual, folder) = run(fixture, jdk, Path::new(support::RJVM), options)?;
        if actual != expected {
            let errors = String::from_utf8_lossy(&fs::read(folder.path().join("stderr"))?).into_owned();
            let errors: Vec<_> = errors.lines().take(20).collect();
            bail!(
                "{}\nstandard error:\n{}\nto repeat: cd {} && JAVA_HOME={} {} {}",
                first_difference(&expected, &actual),
                errors.join("\n"),
                folder.keep().display(),
                jdk.home.display(),
                support::RJVM,
                shlex::try_join(options.iter().copied().chain(arguments(fixture)))?
            );
        }
    }
    Ok(())
}

/// Writes the newest JDK's result, and an older one's only where it differs.
pub fn record(fixture: &Fixture, jdks: &[Jdk]) -> Result<()> {
    let all = support::jdks().len() == SUPPORTED_FEATURES.len();
    ensure!(all, "recording needs JDK 17, 21 and 25: run `make jdks`");
    let mut newest = None;
    for jdk in jdks.iter().rev() {
        let result = run(fixture, jdk, &jdk.home.join("bin/java"), &["-XX:+UseSerialGC"])?.0;
        let own_file = fixture.result_file(Some(jdk.feature));
        if own_file.exists() {
            fs::remove_file(&own_file)?;
        }
        match &newest {
            None => fs::write(fixture.result_file(None), newest.insert(result))?,
            Some(newest) if *newest != result => fs::write(own_file, result)?,
            Some(_) => {}
        }
    }
    Ok(())
}

fn arguments(fixture: &Fixture) -> impl Iterator<Item = &str> {
    fixture.command().chain(fixture.header.arguments.iter().map(String::as_str))
}

/// The result of one run in a copy of the fixture's folder, and that copy.
fn run(fixture: &Fixture, jdk: &Jdk, vm: &Path, vm_options: &[&str]) -> Result<(String, TempDir)> {
    let header = &fixture.header;
    let folder = tempfile::Builder::new().prefix("fixture-").tempdir()?;
    compile::copy_tree(&compile::prepared(fixture, jdk)?, folder.path())?;
    let [stdin, stdout, stderr] = [".stdin", "stdout", "stderr"].map(|name| folder.path().join(name));
    fs::write(&stdin, &header.stdin)?;

    let mut command = support::command(vm, jdk);
    command.args(vm_options).args(arguments(fixture)).current_dir(&folder);
    command.envs(header.env.iter().filter_map(|setting| setting.split_once('=')));
    let status = command
        .stdin(File::open(stdin)?)
        .stdout(File::create(&stdout)?)
        .stderr(File::create(&stderr)?)
        .status()?;

    let mut result = fs::read(stdout)?;
    if header.stderr {
        result.extend([b"--- stderr\n", &*fs::read(stderr)?].concat());
    }
    if !header.digest.is_empty() {
        let digest =
            support::command("bash", jdk).args(["-c", &header.digest]).current_dir(&folder).output()?;
        result.extend([b"--- digest\n", &*digest.stdout].concat());
    }
    if !status.success() {
        result.extend(format!("--- {status}\n").bytes());
    }
    Ok((String::from_utf8_lossy(&result).into_owned(), folder))
}

fn first_difference(expected: &str, actual: &str) -> String {
    let same = expected.lines().zip(actual.lines()).take_while(|(a, b)| a == b).count();
    let excerpt =
        |text: &str| text.lines().skip(same).take(6).map(|line| format!("    {line}\n")).collect::<String>();
    format!("from line {}, HotSpot gave:\n{}and rjvm:\n{}", same + 1, excerpt(expected), excerpt(actual))
}
