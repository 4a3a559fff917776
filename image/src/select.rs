//! Which image serves a run, and when one is built.

use std::env;
use std::ffi::{OsStr, OsString};
use std::io::IsTerminal;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::time::{Duration, UNIX_EPOCH};

use anyhow::{Result, bail, ensure};
use rjvm_cache::{Folder, Key, KeyBuilder, Kind};
use rjvm_classpath::Jdk;
use rjvm_options::{Change, Level, Options, Verify};

use crate::build;
use crate::manifest::{Image, Manifest, PLACEHOLDERS, property_hash};

/// Properties whose values an image was built with, sorted.
pub type Settings = Vec<(OsString, OsString)>;

/// With these, the boot depends on the user's files or code.
const UNSERVED_PROPERTIES: [&str; 10] = [
    "jdk.module.path",
    "jdk.module.upgrade.path",
    "jdk.module.showModuleResolution",
    "jdk.module.validation",
    "java.security.manager",
    "java.system.class.loader",
    "java.nio.file.spi.DefaultFileSystemProvider",
    "java.locale.providers",
    "sun.nio.fs.chdirAllowed",
    "user.dir",
];
/// The JDK computes the names of these, so they are not among its string constants.
const COMPUTED_PREFIXES: [&str; 7] = [
    "jdk.module.",
    "user.language",
    "user.script",
    "user.country",
    "user.variant",
    "user.region",
    "user.extensions",
];
/// The boot names these, but only to give them defaults or, for the first, in a way that resuming repeats.
const UNREAD_PREFIXES: [&str; 7] =
    ["java.class.path", "sun.java.command", "http.proxy", "https.proxy", "ftp.", "http.nonProxy", "socks"];
/// The files of the JDK that an image holds parts of.
const JDK_FILES: [&str; 3] = ["modules", "libjava.so", "tzdb.dat"];
const JDK_PACKAGES: [&str; 4] = ["java", "jdk", "sun", "com.sun"];
/// How long a build that failed is not tried again.
const RETRY_AFTER: Duration = Duration::from_secs(3600);

pub fn image_for(folder: &Folder, options: &Options, jdk: &Jdk) -> Result<Image> {
    check_served(options, jdk)?;
    let base = base_key(folder, options, jdk);
    let mut settings = Settings::new();
    // Only an image knows which properties were read for it, and one setting may have others read.
    loop {
        let key = settings
            .iter()
            .fold(base.clone(), |key, (name, value)| key.bytes(name.as_bytes()).bytes(value.as_bytes()));
        let key = key.finish();
        let image =
            Image::open(folder, key).or_else(|miss| make(folder, key, options, jdk, &settings, miss))?;
        let mut needed = settings_among(options, &image.manifest);
        needed.retain(|setting| !settings.contains(setting));
        if needed.is_empty() {
            return Ok(image);
        }
        settings.extend(needed);
        settings.sort();
    }
}

fn check_served(options: &Options, jdk: &Jdk) -> Result<()> {
    if let Some(name) = UNSERVED_PROPERTIES.iter().find(|name| options.property(name).is_some()) {
        bail!("{name} is set");
    }
    ensure!(
        options.boot_append.is_empty() && options.patch_modules.is_empty(),
        "classes are added to the JDK's"
    );
    ensure!(options.verify != Verify::All, "the JDK's classes are to be verified");
    ensure!(options.finalization, "finalization is off");
    ensure!(!options.log.shows("class,load", Level::Info), "the loading of classes is logged");
    let assertions = &options.assertions;
    let names_jdk = |name: &str| {
        JDK_PACKAGES.iter().any(|package| name.starts_with(package) || package.starts_with(name))
    };
    let mut directives = assertions.classes.iter().chain(&assertions.packages);
    let in_jdk = directives
        .any(|directive| directive.enabled && !directive.name.is_empty() && names_jdk(&directive.name));
    ensure!(!assertions.system_default && !in_jdk, "the JDK's assertions are on");
    // The boot warns of it.
    ensure!(
        options.property("java.io.tmpdir").is_none_or(|path| Path::new(path).is_dir()),
        "java.io.tmpdir is no folder"
    );
    let on_terminal = || std::io::stdout().is_terminal() || std::io::stderr().is_terminal();
    ensure!(
        Change::SeparateStreamEncoding.is_in(jdk.feature)
            || options.property("file.encoding").is_none()
            || !on_terminal(),
        "the terminal's encoding may differ from file.encoding"
    );
    Ok(())
}

fn base_key(folder: &Folder, options: &Options, jdk: &Jdk) -> KeyBuilder {
    let mut key = folder.key().bytes(jdk.home.as_os_str().as_bytes()).bytes(&jdk.version);
    for name in JDK_FILES {
        // Container layers keep only whole seconds.
        let status = rustix::fs::stat(jdk.lib_dir().join(name));
        let (size, time) = status.map_or((0, 0), |status| (status.st_size as u64, status.st_mtime as u64));
        key = key.number(size).number(time);
    }
    // The locale gives the encodings and the default `Locale`. The C library falls back on "C" if any
    // category names a locale that is not installed.
    let all = env::var_os("LC_ALL").filter(|all| !all.is_empty());
    let mut locale: Vec<_> = match all {
        Some(all) => vec![("LC_ALL".into(), all)],
        None => {
            env::vars_os().filter(|(name, _)| name.as_bytes().starts_with(b"LC_") || name == "LANG").collect()
        }
    };
    locale.sort();
    key = locale.iter().fold(key, |key, (name, value)| key.bytes(name.as_bytes()).bytes(value.as_bytes()));
    key.number(options.enable_preview)
}

/// The run's properties that key an image: those that any does, and those that were read for this one.
fn settings_among(options: &Options, manifest: &Manifest) -> Settings {
    let has_prefix = |name: &OsStr, prefixes: &[&str]| {
        prefixes.iter().any(|prefix| name.as_bytes().starts_with(prefix.as_bytes()))
    };
    let was_read = |name: &OsStr| {
        manifest.read_properties.binary_search(&property_hash(name.as_bytes())).is_ok()
            && !has_prefix(name, &UNREAD_PREFIXES)
            && !PLACEHOLDERS.iter().any(|placeholder| name == *placeholder)
    };
    let keyed =
        options.properties.iter().filter(|(name, _)| has_prefix(name, &COMPUTED_PREFIXES) || was_read(name));
    let mut settings: Settings = keyed.cloned().collect();
    settings.sort();
    settings
}

/// Building takes as long as many boots, so an image with settings waits until a second run wants it.
fn make(
    folder: &Folder,
    key: Key,
    options: &Options,
    jdk: &Jdk,
    settings: &Settings,
    miss: anyhow::Error,
) -> Result<Image> {
    let now = UNIX_EPOCH.elapsed().unwrap_or_default();
    // A wish is empty, or has the time and the cause of a failure.
    match folder.read(Kind::Wish, key).as_deref().map(<[u8]>::split_first_chunk) {
        _ if options.train => {}
        Ok(Some((failed, cause)))
            if now.as_secs().abs_diff(u64::from_le_bytes(*failed)) < RETRY_AFTER.as_secs() =>
        {
            bail!("it could not be built: {}", String::from_utf8_lossy(cause));
        }
        Err(_) if !settings.is_empty() => {
            _ = folder.write(Kind::Wish, key, &[]);
            let names: Vec<_> = settings.iter().map(|(name, _)| name.to_string_lossy()).collect();
            bail!("the next run with these values of {} builds one", names.join(", "));
        }
        _ => {}
    }
    let _claim = match folder.claim(Kind::Image) {
        Ok(claim) => claim,
        Err(error) if error.kind() == std::io::ErrorKind::WouldBlock => {
            bail!("another process is building one")
        }
        Err(error) => bail!("{miss}, and the folder cannot be written to: {error}"),
    };
    if let Ok(image) = Image::open(folder, key) {
        return Ok(image);
    }
    ensure!(folder.has_room(build::USUAL_SIZE), "{miss}, and there is no room for one");
    let built = build::in_child(folder, key, jdk, settings, options.enable_preview)
        .and_then(|()| Image::open(folder, key));
    built.map(|image| Image { is_new: true, ..image }).map_err(|cause| {
        _ = folder.write(Kind::Wish, key, &[&now.as_secs().to_le_bytes(), format!("{cause:#}").as_bytes()]);
        cause.context("it could not be built")
    })
}
