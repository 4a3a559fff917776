//! A folder that serves as `JAVA_HOME`: links to a JDK's files, with rjvm as every program in `bin`.

pub mod tools;

use std::ffi::OsString;
use std::fs;
use std::io::ErrorKind;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use rjvm_classpath::Jdk;

/// Holds the real JDK's path, and marks a folder as safe to replace. Through a link, a host that searches
/// the home for `libjvm.so` would find HotSpot's.
const MARKER: &str = ".rjvm-jdk";

/// Makes `home`, or replaces one that this function made. The JDK is only read.
pub fn make(home: &Path, jdk: &Jdk) -> Result<()> {
    // A home made from a made home, or over itself, leads to the same real JDK.
    let real = fs::read(jdk.home.join(MARKER))
        .map_or_else(|_| jdk.home.clone(), |path| OsString::from_vec(path).into());
    let executable = std::env::current_exe()?;
    let program = fs::read(&executable).context("cannot read rjvm's own executable")?;
    let library = library_near(&executable).map(fs::read).transpose()?;
    clear(home, &real)?;

    fs::write(home.join(MARKER), real.as_os_str().as_bytes())?;
    link_entries(&real, home, &["bin", "lib"])?;
    link_entries(&real.join("lib"), &home.join("lib"), &["server", "client", "minimal", "zero"])?;
    if let Some(library) = library {
        fs::create_dir(home.join("lib/server"))?;
        fs::write(home.join("lib/server/libjvm.so"), library)?;
    }

    // Real files, since scripts find the home by following links from `java` to their end.
    let java = home.join("bin/java");
    fs::create_dir(home.join("bin"))?;
    fs::write(&java, program)?;
    fs::set_permissions(&java, std::os::unix::fs::PermissionsExt::from_mode(0o755))?;
    for name in tools::available(&Jdk::at(&real)?)? {
        let tool = home.join("bin").join(name);
        fs::hard_link(&java, &tool).or_else(|_| fs::copy(&java, &tool).map(drop))?;
    }
    Ok(())
}

/// The made home that holds this file, `depth` folders down.
pub fn containing(file: &Path, depth: usize) -> Option<PathBuf> {
    file.ancestors().nth(depth + 1).filter(|home| home.join(MARKER).is_file()).map(Path::to_owned)
}

/// Leaves an empty folder at `home`.
fn clear(home: &Path, jdk: &Path) -> Result<()> {
    let existing = std::path::absolute(home)?.ancestors().find_map(|folder| folder.canonicalize().ok());
    ensure!(existing.is_none_or(|folder| !folder.starts_with(jdk)), "it is inside the JDK");
    match home.read_dir() {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(fs::create_dir_all(home)?),
        entries => {
            let entries = entries?.collect::<Result<Vec<_>, _>>()?;
            ensure!(entries.is_empty() || home.join(MARKER).is_file(), "it exists, and rjvm did not make it");
            // Neither call follows a link.
            Ok(entries.iter().try_for_each(|entry| {
                if entry.file_type()?.is_dir() {
                    fs::remove_dir_all(entry.path())
                } else {
                    fs::remove_file(entry.path())
                }
            })?)
        }
    }
}

fn link_entries(from: &Path, to: &Path, except: &[&str]) -> Result<()> {
    fs::create_dir_all(to)?;
    for entry in from.read_dir()? {
        let name = entry?.file_name();
        if !except.iter().any(|excepted| name == *excepted) {
            symlink(from.join(&name), to.join(&name))?;
        }
    }
    Ok(())
}

/// `libjvm.so` lies beside the executable in a build, and under `lib` in a package or a made home.
/// `cargo install` installs no library.
fn library_near(executable: &Path) -> Option<PathBuf> {
    let packaged =
        if containing(executable, 1).is_some() { "../lib/server/libjvm.so" } else { "../lib/rjvm/libjvm.so" };
    ["libjvm.so", packaged]
        .into_iter()
        .map(|place| executable.with_file_name(place))
        .find(|library| library.is_file())
}
