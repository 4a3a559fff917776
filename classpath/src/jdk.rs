//! Finding the JDK whose class library the VM runs.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

/// The feature releases whose private interface to the VM is implemented.
pub const SUPPORTED_FEATURES: [u32; 3] = [17, 21, 25];

/// Folders in which distributions and installers put JDKs.
const SYSTEM_FOLDERS: [&str; 4] = ["/usr/lib/jvm", "/usr/lib64/jvm", "/usr/java", "/opt/java"];

/// An installed JDK, JRE or `jlink` image.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Jdk {
    /// The value of `java.home`: absolute, with no symbolic link in it.
    pub home: PathBuf,
    /// The feature release, such as 25.
    pub feature: u32,
    /// The whole version, such as `25.0.3`.
    pub version: String,
}

/// Why no JDK can be used.
#[derive(Debug, thiserror::Error)]
pub enum JdkError {
    #[error("no JDK found: install JDK 17, 21 or 25, or name one with JAVA_HOME or --java-home")]
    NotFound,
    #[error("{} is not a JDK: cannot read its release file: {source}", home.display())]
    NotAJdk { home: PathBuf, source: io::Error },
    #[error("{} is not a JDK: its release file gives no JAVA_VERSION", home.display())]
    NoVersion { home: PathBuf },
    #[error("{} is JDK {version}, and rjvm runs on JDK 17, 21 and 25", home.display())]
    Unsupported { home: PathBuf, version: String },
}

impl Jdk {
    /// Takes `explicit_home`, else `JAVA_HOME`, else the `java` on `PATH`, else the newest JDK in
    /// the system's usual folders. A home that the user named is never passed over.
    pub fn find(explicit_home: Option<&Path>) -> Result<Jdk, JdkError> {
        if let Some(home) = explicit_home {
            return Jdk::at(home);
        }
        match std::env::var_os("JAVA_HOME") {
            Some(home) if !home.is_empty() => Jdk::at(Path::new(&home)),
            _ => search(&std::env::var_os("PATH").unwrap_or_default(), &SYSTEM_FOLDERS.map(Path::new)),
        }
    }

    /// The JDK whose home is this folder.
    pub fn at(home: &Path) -> Result<Jdk, JdkError> {
        let canonical =
            fs::canonicalize(home).map_err(|source| JdkError::NotAJdk { home: home.to_owned(), source })?;
        Jdk::at_canonical(canonical)
    }

    fn at_canonical(home: PathBuf) -> Result<Jdk, JdkError> {
        let version = match read_version(&home.join("release")) {
            Ok(Some(version)) => version,
            Ok(None) => return Err(JdkError::NoVersion { home }),
            Err(source) => return Err(JdkError::NotAJdk { home, source }),
        };
        let feature = version.split(|c: char| !c.is_ascii_digit()).next().and_then(|n| n.parse().ok());
        match feature {
            Some(feature) if SUPPORTED_FEATURES.contains(&feature) => Ok(Jdk { home, feature, version }),
            _ => Err(JdkError::Unsupported { home, version }),
        }
    }

    /// Every supported JDK in the system's usual folders, oldest first.
    pub fn installed() -> Vec<Jdk> {
        installed_in(&SYSTEM_FOLDERS.map(Path::new))
    }

    /// The folder of the JDK's native libraries and of its class image.
    pub fn lib_dir(&self) -> PathBuf {
        self.home.join("lib")
    }
}

/// Reads only as far as the version, which one system call reaches in every known JDK.
fn read_version(release: &Path) -> io::Result<Option<String>> {
    const LONGEST_RELEASE_FILE: usize = 1 << 20;
    let mut file = File::open(release)?;
    let (mut text, mut chunk) = (Vec::new(), [0; 4096]);
    while text.len() < LONGEST_RELEASE_FILE {
        let length = file.read(&mut chunk)?;
        text.extend_from_slice(&chunk[..length]);
        let value = text
            .split_inclusive(|&byte| byte == b'\n')
            .filter(|line| length == 0 || line.ends_with(b"\n"))
            .find_map(|line| line.strip_prefix(b"JAVA_VERSION="));
        if value.is_some() || length == 0 {
            return Ok(value.map(|value| String::from_utf8_lossy(value).trim().trim_matches('"').to_owned()));
        }
    }
    Ok(None)
}

fn search(path: &OsStr, system_folders: &[&Path]) -> Result<Jdk, JdkError> {
    let mut refusal = JdkError::NotFound;
    for java in std::env::split_paths(path).map(|folder| folder.join("java")).filter(|java| java.is_file()) {
        let Some(home) =
            fs::canonicalize(java).ok().and_then(|java| java.ancestors().nth(2).map(Path::to_owned))
        else {
            continue;
        };
        match Jdk::at_canonical(home) {
            Ok(jdk) => return Ok(jdk),
            Err(error @ JdkError::Unsupported { .. }) => refusal = error,
            // A version manager's shim, or rjvm itself under the name `java`.
            Err(error) => log::debug!("passing over a java on PATH: {error}"),
        }
    }
    installed_in(system_folders).pop().ok_or(refusal)
}

fn installed_in(folders: &[&Path]) -> Vec<Jdk> {
    let entries = folders.iter().filter_map(|folder| fs::read_dir(folder).ok()).flatten().flatten();
    let mut jdks: Vec<Jdk> = entries.filter_map(|entry| Jdk::at(&entry.path()).ok()).collect();
    jdks.retain(|jdk| jdk.lib_dir().join("modules").is_file());
    jdks.sort_by(|a, b| (a.feature, &a.home).cmp(&(b.feature, &b.home)));
    jdks.dedup();
    jdks
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fake_jdk(parent: &Path, version: &str) -> PathBuf {
        let home = parent.canonicalize().unwrap().join(version);
        for file in ["bin/java", "lib/modules"] {
            fs::create_dir_all(home.join(file).parent().unwrap()).unwrap();
            fs::write(home.join(file), "").unwrap();
        }
        fs::write(home.join("release"), format!("JAVA_VERSION_DATE=\"x\"\r\nJAVA_VERSION=\"{version}\""))
            .unwrap();
        home
    }

    #[test]
    fn reads_the_version_and_refuses_other_releases() {
        let folder = tempfile::tempdir().unwrap();
        let jdk = Jdk::at(&fake_jdk(folder.path(), "21.0.2")).unwrap();
        assert_eq!((jdk.feature, jdk.version.as_str()), (21, "21.0.2"));
        assert_eq!(Jdk::at(&fake_jdk(folder.path(), "25-ea")).unwrap().feature, 25);
        assert!(matches!(Jdk::at(&fake_jdk(folder.path(), "1.8.0_402")), Err(JdkError::Unsupported { .. })));
        assert!(matches!(Jdk::at(folder.path()), Err(JdkError::NotAJdk { .. })));
    }

    #[test]
    fn prefers_the_path_and_then_the_newest_installed() {
        let folder = tempfile::tempdir().unwrap();
        let [old, lts, newest] = ["11.0.1", "17.0.1", "25"].map(|version| fake_jdk(folder.path(), version));
        let system = [folder.path()];
        assert_eq!(search(lts.join("bin").as_os_str(), &system).unwrap().home, lts);
        assert_eq!(search(old.join("bin").as_os_str(), &system).unwrap().home, newest);
        assert!(matches!(search(old.join("bin").as_os_str(), &[]), Err(JdkError::Unsupported { .. })));
        assert!(matches!(search(folder.path().as_os_str(), &[]), Err(JdkError::NotFound)));
    }
}
