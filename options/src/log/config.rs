//! The syntax of `-Xlog:selections:output:decorators:options`.

use super::decorators::Decorators;
use crate::error::{OptionError, Result};
use crate::words;

/// The tags that may be selected. Those that rjvm never logs are here for existing scripts.
pub const TAGS: &str = "add age alloc annotation aot arguments array attach barrier blocks bot breakpoint bytecode \
    cache cause cds census class classhisto cleanup codecache compaction compilation condy constantpool \
    constraints container continuations coops cpu cset data dcmd defaultmethods deoptimization dependencies dump \
    dynamic ergo event exceptions exit finalizer fingerprint free freelist gc handshake hashtables heap heapdump \
    humongous ihop indy init inlining install interpreter itables jfr jit jni jvmci jvmti lambda library link \
    liveness load loader logging malloc map mark marking membername metadata metaspace methodhandles mirror mmu \
    module monitorinflation monitormismatch native nestmates nmethod nmt numa oom oopmap oops oopstorage os \
    page pagesize patch path perf periodic phases plab preorder preview promotion purge record redefine ref \
    refine region reloc remset resolve safepoint sampling scavenge sealed setting stackmap stacktrace \
    stackwalk start startup startuptime state stats stringdedup stringtable stubs subclass survivor sweep \
    symboltable system table task thread timer tlab tracking unload update verification verify vmoperation \
    vmthread vtables";

/// How much a line matters. A selection at one level also shows those above it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    Trace,
    Debug,
    Info,
    Warning,
    Error,
    Off,
}

impl Level {
    pub(crate) const ALL: [Level; 6] =
        [Level::Off, Level::Trace, Level::Debug, Level::Info, Level::Warning, Level::Error];

    pub(crate) fn name(self) -> &'static str {
        ["trace", "debug", "info", "warning", "error", "off"][self as usize]
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct Selection {
    tags: Vec<String>,
    /// Whether lines with further tags match too.
    wildcard: bool,
    level: Level,
}

impl Selection {
    fn parse(text: &str) -> std::result::Result<Selection, String> {
        let (tags, level) = text.split_once('=').unwrap_or((text, "info"));
        let level = (Level::ALL.into_iter().find(|known| known.name().eq_ignore_ascii_case(level)))
            .ok_or_else(|| format!("Invalid level '{level}' in log selection."))?;
        if tags == "all" {
            return Ok(Selection { tags: Vec::new(), wildcard: true, level });
        }
        let (tags, wildcard) = tags.strip_suffix('*').map_or((tags, false), |tags| (tags, true));
        let tags: Vec<_> = tags.split('+').map(str::to_ascii_lowercase).collect();
        match tags.iter().find(|tag| !TAGS.split(' ').any(|known| known == *tag)) {
            Some(tag) => Err(format!("Invalid tag '{tag}' in log selection.")),
            None => Ok(Selection { tags, wildcard, level }),
        }
    }

    fn matches(&self, tags: &str) -> bool {
        self.tags.iter().all(|wanted| tags.split(',').any(|tag| tag == wanted))
            && (self.wildcard || tags.split(',').count() == self.tags.len())
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Target {
    Stdout,
    Stderr,
    File(String),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct OutputConfig {
    pub target: Target,
    pub decorators: Decorators,
    /// How many older files are kept; 0 turns rotation off.
    pub file_count: u64,
    pub file_size: u64,
    /// The option that named this output, for messages.
    pub option: String,
    /// Warnings, with their tags, from before the log was open.
    pub early_warnings: Vec<(&'static str, String)>,
    /// The level of tag sets that no selection matches.
    base: Level,
    selections: Vec<Selection>,
}

impl OutputConfig {
    fn new(target: Target, base: Level) -> OutputConfig {
        OutputConfig {
            target,
            decorators: Decorators::DEFAULT,
            file_count: 5,
            file_size: 20 << 20,
            option: String::new(),
            early_warnings: Vec::new(),
            base,
            selections: Vec::new(),
        }
    }

    pub fn shows(&self, tags: &str, level: Level) -> bool {
        level
            >= self
                .selections
                .iter()
                .rfind(|selection| selection.matches(tags))
                .map_or(self.base, |s| s.level)
    }

    pub fn lowest_level(&self) -> Level {
        self.selections.iter().map(|selection| selection.level).fold(self.base, Level::min)
    }

    pub fn select(&mut self, tags: &str, level: Level) {
        let tags: Vec<_> = tags.split(',').map(str::to_owned).collect();
        self.selections.retain(|old| old.wildcard || old.tags != tags);
        self.selections.push(Selection { tags, wildcard: false, level });
    }

    fn set_options(&mut self, options: &str) -> std::result::Result<(), String> {
        for option in options.split(',').filter(|option| !option.is_empty()) {
            let (key, value) = option.split_once('=').unwrap_or((option, ""));
            match (key, words::size(value.as_bytes())) {
                ("filecount", Some(count @ ..=1000)) => self.file_count = count,
                ("filecount", _) => return Err("Invalid option: filecount must be in range [0, 1000]".into()),
                ("filesize", Some(size)) => self.file_size = size,
                ("foldmultilines", _) if value == "false" => {}
                _ => return Err(format!("Invalid option '{key}' for log output.")),
            }
        }
        Ok(())
    }
}

/// What to log, and where. By default, warnings and errors go to standard output.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LogConfig {
    /// Standard output is always first.
    pub(super) outputs: Vec<OutputConfig>,
}

impl Default for LogConfig {
    fn default() -> LogConfig {
        LogConfig { outputs: vec![OutputConfig::new(Target::Stdout, Level::Warning)] }
    }
}

impl LogConfig {
    /// Whether any output shows such lines.
    pub fn shows(&self, tags: &str, level: Level) -> bool {
        self.outputs.iter().any(|output| output.shows(tags, level))
    }

    /// Applies what follows `-Xlog:`.
    pub fn apply(&mut self, setting: &str) -> Result {
        let option = format!("-Xlog:{setting}");
        self.configure(setting, &option).map_err(|reason| OptionError::Log { option, reasons: vec![reason] })
    }

    fn configure(&mut self, setting: &str, option: &str) -> std::result::Result<(), String> {
        if setting == "disable" {
            self.outputs.truncate(1);
            (self.outputs[0].base, self.outputs[0].selections) = (Level::Off, Vec::new());
            return Ok(());
        }
        // Lines are written at once, which also serves those who ask not to wait for them.
        if setting == "async" || setting.starts_with("async:") {
            return Ok(());
        }
        let mut quoted = false;
        let mut parts = setting.splitn(4, |c| {
            quoted ^= c == '"';
            c == ':' && !quoted
        });
        let [selections, output, decorators, options] = std::array::from_fn(|_| parts.next().unwrap_or(""));
        let selections = if selections.is_empty() { "all" } else { selections };
        let selections =
            selections.split(',').map(Selection::parse).collect::<std::result::Result<Vec<_>, _>>()?;
        let decorators = Decorators::parse(decorators)?;
        let target = match output.split_once('=').filter(|_| !output.starts_with('"')) {
            None if matches!(output, "" | "stdout" | "#0") => Target::Stdout,
            None if matches!(output, "stderr" | "#1") => Target::Stderr,
            None => Target::File(output.trim_matches('"').to_owned()),
            Some(("file", name)) => Target::File(name.trim_matches('"').to_owned()),
            Some(_) => return Err(format!("Unsupported log output type: {output}")),
        };
        let at = self.outputs.iter().position(|known| known.target == target).unwrap_or_else(|| {
            self.outputs.push(OutputConfig::new(target, Level::Off));
            self.outputs.len() - 1
        });
        let output = &mut self.outputs[at];
        output.selections.extend(selections);
        output.decorators = decorators;
        option.clone_into(&mut output.option);
        output.set_options(options)
    }

    pub(crate) fn select_on_stdout(&mut self, tags: &str, level: Level) {
        self.outputs[0].select(tags, level);
    }

    /// Queues a warning for the outputs that would show it now.
    pub(crate) fn warn_at_start(&mut self, tags: &'static str, message: String) {
        for output in self.outputs.iter_mut().filter(|output| output.shows(tags, Level::Warning)) {
            output.early_warnings.push((tags, message.clone()));
        }
    }
}
