//! Compiling fixtures into folders under `target/`, which later runs reuse.

use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use rjvm_classpath::Jdk;

use crate::fixture::{Fixture, sorted_entries, support_folder};
use crate::support;

/// Holds the hash of what a folder was built from.
const STAMP: &str = ".sources";
/// Holds the compiler's messages if it failed.
const ERRORS: &str = ".errors";
const PREPARED: &str = ".prepared";

fn folder(fixture: &Fixture, jdk: &Jdk) -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("fixtures/{}/{}", jdk.feature, fixture.name))
}

/// Compiles those that changed, all in one run of the JDK.
pub fn compile_stale<'a>(fixtures: impl Iterator<Item = &'a Fixture>, jdk: &Jdk) -> Result<()> {
    let (mut jobs, mut stamps) = (Vec::new(), Vec::new());
    for fixture in fixtures {
        let folder = folder(fixture, jdk);
        let mut hasher = DefaultHasher::new();
        (&jdk.home, &jdk.version).hash(&mut hasher);
        hash_tree(&fixture.source, &mut hasher)?;
        hash_tree(&support_folder(), &mut hasher)?;
        let stamp = hasher.finish().to_string();
        if fs::read_to_string(folder.join(STAMP)).is_ok_and(|old| old == stamp) {
            continue;
        }
        if folder.exists() {
            fs::remove_dir_all(&folder)?;
        }
        fs::create_dir_all(folder.join("out"))?;
        let copy =
            if fixture.source.is_dir() { String::new() } else { format!("{}.java", fixture.main_class) };
        copy_tree(&fixture.source, &folder.join(copy))?;
        jobs.push([&[folder.display().to_string()], &*fixture.header.javac].concat().join("\t"));
        stamps.push((folder.join(STAMP), stamp));
    }
    if !jobs.is_empty() {
        let driver = support::repository().join("tests/conformance/CompileFixtures.java");
        let mut java = support::command(jdk.home.join("bin/java"), jdk);
        java.args(["-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"])
            .arg(driver)
            .arg(support_folder())
            .args(jobs);
        ensure!(java.status()?.success(), "cannot compile the fixtures for JDK {}", jdk.feature);
    }
    Ok(stamps.into_iter().try_for_each(|(file, stamp)| fs::write(file, stamp))?)
}

/// The compiled fixture's folder, once its `prepare` script has run there.
pub fn prepared(fixture: &Fixture, jdk: &Jdk) -> Result<PathBuf> {
    let folder = folder(fixture, jdk);
    let stamp = File::open(folder.join(STAMP)).context("the fixture was not compiled")?;
    stamp.lock()?;
    if !fixture.header.prepare.is_empty() && !folder.join(PREPARED).exists() && !folder.join(ERRORS).exists()
    {
        let output = support::command("bash", jdk)
            .args(["-ec", &fixture.header.prepare])
            .current_dir(&folder)
            .output()?;
        if !output.status.success() {
            // The script is not run again over its own leftovers.
            fs::write(folder.join(ERRORS), [b"prepare failed\n", &*output.stderr].concat())?;
            fs::write(folder.join(STAMP), "")?;
        }
        File::create(folder.join(PREPARED))?;
    }
    match fs::read_to_string(folder.join(ERRORS)) {
        Ok(errors) => anyhow::bail!("cannot build on JDK {}:\n{errors}", jdk.feature),
        Err(_) => Ok(folder),
    }
}

fn hash_tree(path: &Path, hasher: &mut DefaultHasher) -> Result<()> {
    path.file_name().hash(hasher);
    if path.is_dir() {
        return sorted_entries(path)?.iter().try_for_each(|entry| hash_tree(entry, hasher));
    }
    fs::read(path)?.hash(hasher);
    Ok(())
}

pub fn copy_tree(from: &Path, to: &Path) -> Result<()> {
    if from.is_symlink() {
        std::os::unix::fs::symlink(from.read_link()?, to)?;
    } else if from.is_dir() {
        fs::create_dir_all(to)?;
        for entry in from.read_dir()? {
            let name = entry?.file_name();
            copy_tree(&from.join(&name), &to.join(&name))?;
        }
    } else {
        fs::copy(from, to)?;
    }
    Ok(())
}
