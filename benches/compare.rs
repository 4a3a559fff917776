//! Runs programs on rjvm and on HotSpot in turn, and prints ratios of wall time and peak memory.
//!
//!     cargo bench --bench compare -- [--interpret] [--small] [--cold] [parts of names]
//!
//! The programs are `fixtures/start` and `benches/programs`, in the fixtures' format. `--interpret`
//! gives both VMs `-Xint` and the programs their smaller size; `--small` only gives that size.
//! `--cold` gives each of rjvm's runs a cache that has seen the JDK but not the program.
//! The JDK is the newest that the tests use.

#[path = "../tests/conformance/compile.rs"]
mod compile;
#[expect(dead_code, reason = "benchmarks have no recorded results")]
#[path = "../tests/conformance/fixture.rs"]
mod fixture;
#[path = "../tests/support/mod.rs"]
mod support;

use std::fs::{self, File};
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use rjvm_classpath::Jdk;

use fixture::Fixture;

/// Each program runs at least this often, and for at least this many seconds in all.
const LEAST_RUNS: usize = 3;
const LEAST_SECONDS: f64 = 1.0;

struct Bench {
    jdk: Jdk,
    interpret: bool,
    small: bool,
    cold: bool,
}

struct Run {
    seconds: f64,
    mebibytes: f64,
    output: Vec<u8>,
}

fn main() -> Result<()> {
    let (switches, filters): (Vec<_>, Vec<_>) =
        std::env::args().skip(1).partition(|word| word.starts_with("--"));
    let has = |switch: &str| switches.iter().any(|given| given == switch);
    let jdk = support::jdks().pop().context("no JDK")?;
    let bench = Bench { jdk, interpret: has("--interpret"), small: has("--small"), cold: has("--cold") };

    let mut programs = Fixture::all_in("fixtures")?;
    programs.retain(|program| program.name.starts_with("start/"));
    let primer =
        programs.iter().position(|program| program.name == "start/Hello").context("no start/Hello")?;
    programs.extend(Fixture::all_in("benches/programs")?);
    let chosen = |p: &&Fixture| {
        p.runs_on(&bench.jdk) && (filters.is_empty() || filters.iter().any(|f| p.name.contains(f)))
    };
    compile::compile_stale([&programs[primer]].into_iter(), &bench.jdk)?;
    compile::compile_stale(programs.iter().filter(chosen), &bench.jdk)?;

    println!("JDK {:<26}{:>20}{:>20}{:>9}{:>9}", bench.jdk.version, "rjvm", "HotSpot", "speed", "memory");
    let chosen: Vec<_> = programs.iter().filter(chosen).collect();
    for area in chosen.chunk_by(|a, b| a.source.parent() == b.source.parent()) {
        let ratios = area
            .iter()
            .map(|program| bench.measure(program, &programs[primer]))
            .collect::<Result<Vec<_>>>()?;
        let mean =
            |of: usize| (ratios.iter().map(|pair| pair[of].ln()).sum::<f64>() / ratios.len() as f64).exp();
        println!("{:<70}{:>8.2}x{:>8.2}x\n", "geometric mean", mean(0), mean(1));
    }
    Ok(())
}

impl Bench {
    /// Prints a row of medians, and returns rjvm's relative speed and memory.
    fn measure(&self, program: &Fixture, primer: &Fixture) -> Result<[f64; 2]> {
        let (rjvm, hotspot) = (Path::new(support::RJVM), self.jdk.home.join("bin/java"));
        let mut cache = tempfile::tempdir()?;
        let (mut ours, mut theirs) = (Vec::<Run>::new(), Vec::new());
        while ours.len() < LEAST_RUNS
            || ours.iter().chain(&theirs).map(|run| run.seconds).sum::<f64>() < LEAST_SECONDS
        {
            if self.cold || ours.is_empty() {
                cache = tempfile::tempdir()?;
                self.run(rjvm, if self.cold { primer } else { program }, cache.path())?;
            }
            ours.push(self.run(rjvm, program, cache.path())?);
            theirs.push(self.run(&hotspot, program, cache.path())?);
        }
        ensure!(
            ours.iter().all(|run| run.output == theirs[0].output),
            "{}: the outputs differ",
            program.name
        );
        let [ours, theirs] =
            [ours, theirs].map(|runs| (median(&runs, |r| r.seconds), median(&runs, |r| r.mebibytes)));
        let cell =
            |(seconds, mebibytes): (f64, f64)| format!("{:>8.1} ms{mebibytes:>5.0} MiB", seconds * 1e3);
        let (speed, memory) = (theirs.0 / ours.0, ours.1 / theirs.1);
        println!("{:<30}{}{}{speed:>8.2}x{memory:>8.2}x", program.name, cell(ours), cell(theirs));
        Ok([speed, memory])
    }

    fn run(&self, vm: &Path, program: &Fixture, cache: &Path) -> Result<Run> {
        let (header, folder) = (&program.header, compile::prepared(program, &self.jdk)?);
        let (input, output) = (folder.join(".stdin"), folder.join(".stdout"));
        fs::write(&input, &header.stdin)?;
        let small = (self.interpret || self.small) && !header.interpreted.is_empty();
        let mut command = Command::new(vm);
        command.args(self.interpret.then_some("-Xint")).args(program.command());
        command.args(if small { &header.interpreted } else { &header.arguments });
        command.current_dir(&folder).env("JAVA_HOME", &self.jdk.home).env("RJVM_CACHE_DIR", cache);
        command.stdin(File::open(input)?).stdout(File::create(&output)?);

        let start = Instant::now();
        let (status, usage) = wait(command.spawn()?.id());
        let seconds = start.elapsed().as_secs_f64();
        ensure!(status == 0, "{} failed on {}", program.name, vm.display());
        Ok(Run { seconds, mebibytes: usage.ru_maxrss as f64 / 1024.0, output: fs::read(output)? })
    }
}

/// `std` does not report a child's peak memory.
fn wait(child: u32) -> (i32, libc::rusage) {
    let mut status = -1;
    // SAFETY: all zeroes is a valid `rusage`, and the call only writes to it and to `status`.
    unsafe {
        let mut usage = std::mem::zeroed();
        libc::wait4(child as i32, &mut status, 0, &mut usage);
        (status, usage)
    }
}

fn median(runs: &[Run], of: fn(&Run) -> f64) -> f64 {
    let mut values: Vec<_> = runs.iter().map(of).collect();
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}
