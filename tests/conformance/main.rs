//! Runs each program under `fixtures/` and `examples/areas`, and compares its result with the one that HotSpot gave.
//!
//! There is a test for every fixture, JDK and mode, named like `start/Hello@25+gc-stress`. By
//! default each fixture runs on its newest JDK, and a fixed sample runs in the other combinations;
//! `--include-ignored` runs them all. With `RECORD=1`, HotSpot's results are written instead.
//! CONTRIBUTING.md describes the fixtures' format.

mod compile;
mod fixture;
mod run;
#[path = "../support/mod.rs"]
mod support;

use std::collections::BTreeMap;
use std::process::ExitCode;
use std::sync::Arc;

use libtest_mimic::{Arguments, Trial};
use rjvm_classpath::Jdk;

use fixture::Fixture;
use run::{MODES, Mode};

/// A test, and what must be built before it can run.
struct Planned {
    trial: Trial,
    fixture: Arc<Fixture>,
    jdks: Vec<Jdk>,
}

fn main() -> anyhow::Result<ExitCode> {
    let arguments = Arguments::from_args();
    let jdks = support::jdks();
    let recording = std::env::var_os("RECORD").is_some();
    let mut plan = Vec::new();
    let examples =
        Fixture::all_in("examples")?.into_iter().filter(|example| example.name.starts_with("areas/"));
    for fixture in Fixture::all_in("fixtures")?.into_iter().chain(examples).map(Arc::new) {
        let jdks: Vec<Jdk> = jdks.iter().filter(|jdk| fixture.runs_on(jdk)).cloned().collect();
        if recording {
            plan.push(recorder(fixture, jdks));
            continue;
        }
        for jdk in &jdks {
            let newest = Some(jdk) == jdks.last();
            plan.extend(
                MODES
                    .iter()
                    .filter(|mode| mode.suits(&fixture))
                    .map(|mode| check(&fixture, jdk, mode, newest)),
            );
        }
    }

    if !arguments.list {
        let mut wanted: BTreeMap<u32, BTreeMap<&str, &Fixture>> = BTreeMap::new();
        for test in
            plan.iter().filter(|t| !arguments.is_filtered_out(&t.trial) && !arguments.is_ignored(&t.trial))
        {
            for jdk in &test.jdks {
                wanted.entry(jdk.feature).or_default().insert(&test.fixture.name, &test.fixture);
            }
        }
        for jdk in &jdks {
            compile::compile_stale(wanted.remove(&jdk.feature).unwrap_or_default().into_values(), jdk)?;
        }
    }
    // Left out rather than listed as ignored, since they far outnumber the rest.
    let trials =
        plan.into_iter().map(|test| test.trial).filter(|trial| !arguments.is_ignored(trial)).collect();
    Ok(libtest_mimic::run(&arguments, trials).exit_code())
}

fn check(fixture: &Arc<Fixture>, jdk: &Jdk, mode: &'static Mode, newest: bool) -> Planned {
    let name = format!("{}@{}{}", fixture.name, jdk.feature, mode.suffix);
    let plain = mode.suffix.is_empty();
    let by_default = match (newest, plain) {
        (true, true) => true,
        (true, false) => fixture.header.stress == fixture::Stress::Always || is_sampled(&name, 10),
        (false, true) => is_sampled(&name, 3),
        (false, false) => false,
    };
    let (subject, on) = (fixture.clone(), jdk.clone());
    let trial =
        Trial::test(name, move || run::check(&subject, &on, mode).map_err(|e| format!("{e:#}").into()));
    Planned { trial: trial.with_ignored_flag(!by_default), fixture: fixture.clone(), jdks: vec![jdk.clone()] }
}

fn recorder(fixture: Arc<Fixture>, jdks: Vec<Jdk>) -> Planned {
    let (subject, on) = (fixture.clone(), jdks.clone());
    let trial =
        Trial::test(&fixture.name, move || run::record(&subject, &on).map_err(|e| format!("{e:#}").into()));
    Planned { trial, fixture, jdks }
}

/// Depends on the name alone, so that adding a fixture does not change which others are sampled.
fn is_sampled(name: &str, one_in: u32) -> bool {
    name.bytes().fold(0u32, |hash, byte| (hash * 31 + u32::from(byte)) % 65_521) % one_in == 0
}
