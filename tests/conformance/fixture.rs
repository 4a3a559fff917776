//! Finding fixtures, and reading the settings in their first comment lines.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use rjvm_classpath::Jdk;

use crate::support;

/// `area/Name.java`, or a folder `area/name` with a `Main.java`.
pub struct Fixture {
    /// `area/Name` or `area/name`.
    pub name: String,
    /// The file or the folder.
    pub source: PathBuf,
    pub main_class: String,
    pub header: Header,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Stress {
    #[default]
    Sampled,
    Always,
    /// The result depends on when collections happen, or the run would take too long.
    Never,
}

#[derive(Default)]
pub struct Header {
    pub options: Vec<String>,
    /// Replaces `-cp out <main class>`.
    pub command: Vec<String>,
    pub arguments: Vec<String>,
    /// A benchmark's smaller `arguments`, for runs with `-Xint`.
    pub interpreted: Vec<String>,
    pub env: Vec<String>,
    pub stdin: String,
    pub javac: Vec<String>,
    pub prepare: String,
    pub digest: String,
    pub stderr: bool,
    pub stress: Stress,
    jdks: Vec<String>,
}

impl Fixture {
    /// The fixtures in each area of a folder such as `fixtures`.
    pub fn all_in(root: &str) -> Result<Vec<Fixture>> {
        let (root, mut fixtures) = (support::repository().join(root), Vec::new());
        for area in
            sorted_entries(&root)?.into_iter().filter(|area| area.is_dir() && *area != support_folder())
        {
            for source in sorted_entries(&area)? {
                fixtures.extend(Fixture::at(&root, &source).with_context(|| source.display().to_string())?);
            }
        }
        Ok(fixtures)
    }

    fn at(root: &Path, source: &Path) -> Result<Option<Fixture>> {
        let main = if source.is_dir() { source.join("Main.java") } else { source.to_owned() };
        if main.extension().is_none_or(|extension| extension != "java") {
            return Ok(None);
        }
        let name = source.with_extension("").strip_prefix(root)?.to_owned();
        Ok(Some(Fixture {
            name: name.display().to_string(),
            source: source.to_owned(),
            main_class: main.file_stem().unwrap_or_default().display().to_string(),
            header: Header::parse(&fs::read_to_string(&main)?)?,
        }))
    }

    /// The VM's arguments, up to those of the program.
    pub fn command(&self) -> impl Iterator<Item = &str> {
        let Header { options, command, .. } = &self.header;
        let usual = command.is_empty().then_some(["-cp", "out", &self.main_class]).into_iter().flatten();
        options.iter().chain(command).map(String::as_str).chain(usual)
    }

    pub fn runs_on(&self, jdk: &Jdk) -> bool {
        self.header.jdks.is_empty() || self.header.jdks.contains(&jdk.feature.to_string())
    }

    /// Where the result is recorded: `Name.out`, or `Name.17.out` for a JDK that differs.
    pub fn result_file(&self, feature: Option<u32>) -> PathBuf {
        self.source.with_extension(feature.map_or("out".to_owned(), |feature| format!("{feature}.out")))
    }
}

impl Header {
    /// A setting is a line `// key: value` in the comment that starts the file. It may be repeated.
    fn parse(source: &str) -> Result<Header> {
        let mut header = Header::default();
        let comments = source.lines().map_while(|line| line.strip_prefix("//"));
        for (key, value) in comments.filter_map(|line| line.trim_start().split_once(':')) {
            let value = value.strip_prefix(' ').unwrap_or(value);
            let words = || shlex::split(value).context("unmatched quote");
            match (key, value) {
                ("options", _) => header.options.extend(words()?),
                ("command", _) => header.command.extend(words()?),
                ("arguments", _) => header.arguments.extend(words()?),
                ("interpreted", _) => header.interpreted.extend(words()?),
                ("env", _) => header.env.extend(words()?),
                ("javac", _) => header.javac.extend(words()?),
                ("jdks", _) => header.jdks.extend(words()?),
                ("stdin", _) => header.stdin.extend([value, "\n"]),
                ("prepare", _) => header.prepare.extend([value, "\n"]),
                ("digest", _) => header.digest.extend([value, "\n"]),
                ("stderr", "yes") => header.stderr = true,
                ("stress", "always") => header.stress = Stress::Always,
                ("stress", "never") => header.stress = Stress::Never,
                _ if key.bytes().all(|byte| byte.is_ascii_lowercase()) => {
                    bail!("unknown setting {key}: {value}")
                }
                _ => {}
            }
        }
        Ok(header)
    }
}

/// The package `support`, which any fixture may import.
pub fn support_folder() -> PathBuf {
    support::repository().join("fixtures/support")
}

pub fn sorted_entries(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut entries = fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    entries.sort();
    Ok(entries)
}
