//! Where a class's bytes came from, which decides whether the cache may hold what is derived from them.
//!
//! A program may put its data into classes that it generates or decrypts, so those are never saved.

use std::collections::HashMap;
use std::ffi::OsString;
use std::hash::{BuildHasher, RandomState};
use std::ops::ControlFlow;
use std::os::unix::ffi::OsStringExt;
use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU64};

use rjvm_classfile::mutf8;
use rjvm_classpath::SearchPath;

use super::Definition;
use crate::thread::lock;
use crate::{Class, KnownClass, Symbol, Thread, Vm};

const UNKNOWN: u8 = 0;
const SAVABLE: u8 = 1;
const NOT_SAVABLE: u8 = 2;
/// The first release of multi-release jars.
const FIRST_VERSIONED: u32 = 9;

#[derive(Clone, Copy, Default)]
pub(crate) enum Origin {
    #[default]
    Jdk,
    /// Its loader says that it read the class from this `file:` URL.
    Claimed(Symbol),
    /// The JDK or the VM made it for a call site in this class; the VM says which.
    SpunFor(&'static Class, u32),
    Generated,
}

#[derive(Default)]
pub(crate) struct Provenance {
    pub origin: Origin,
    /// Of the class file.
    pub digest: u64,
    verdict: AtomicU8,
    /// Zero until it is first needed.
    fingerprint: AtomicU64,
    pub initialized_in_image: AtomicBool,
    /// See `snapshot/provisional.rs`.
    pub is_provisional: AtomicBool,
}

impl Origin {
    pub(super) fn of(thread: &Thread, definition: &Definition) -> Self {
        if let Some(host) = definition.spun_for {
            return Origin::SpunFor(host, definition.spun_at);
        }
        let source = definition.source.unwrap_or_default();
        match definition.hidden {
            Some(_) if definition.loader.is_bootstrap() => Origin::Jdk,
            Some(hidden) => hidden
                .nest_host
                .filter(|_| thread.is_spinning())
                .map_or(Origin::Generated, |host| Origin::SpunFor(host, 0)),
            None if definition.is_from_jdk() => Origin::Jdk,
            None if source.starts_with("file:") => {
                Origin::Claimed(definition.loader.arena.symbol(&mutf8::from_str(source)))
            }
            None => Origin::Generated,
        }
    }
}

/// The folders and jars that have been opened to check claims.
#[derive(Default)]
pub(crate) struct Sources(Mutex<HashMap<Vec<u8>, SearchPath>>);

/// That a class has the bytes of a file or jar entry. It outlives the class.
pub(super) struct Claim {
    url: Vec<u8>,
    name: String,
    digest: u64,
}

impl Claim {
    pub fn new(url: Symbol, class: &Class) -> Self {
        Self {
            url: url.to_vec(),
            name: mutf8::to_string(&class.name).into(),
            digest: class.provenance.digest,
        }
    }
}

impl Class {
    /// A hash of the class's bytes and its supertypes' fingerprints. Classes that agree in it have the same
    /// code and layout in every run of this build. It is never zero.
    pub fn fingerprint(&self) -> u64 {
        let known = self.provenance.fingerprint.load(Relaxed);
        if known != 0 {
            return known;
        }
        let own =
            if self.body.is_empty() { rjvm_cache::digest(&self.name) as u64 } else { self.provenance.digest };
        let (host, site) = if let Origin::SpunFor(host, site) = self.provenance.origin {
            (Some(host), site)
        } else {
            (None, 0)
        };
        let related =
            self.super_class.iter().chain(self.direct_interfaces).chain(&self.component).chain(&host);
        let fingerprint = related.fold(own ^ u64::from(site), |sum, class| {
            rjvm_cache::digest([sum, class.fingerprint()].map(u64::to_le_bytes).as_flattened()) as u64
        });
        self.provenance.fingerprint.store(fingerprint | 1, Relaxed);
        fingerprint | 1
    }

    /// The `file:` URL of the folder or jar from which its loader says that it read the class.
    pub fn claimed_source(&self) -> Option<Symbol> {
        if let Origin::Claimed(url) = self.provenance.origin { Some(url) } else { None }
    }
}

impl Vm {
    /// Whether the class is the JDK's, has the bytes of a file or jar entry, or was spun for such a class.
    /// The first call reads that file, so it belongs on a background thread or at exit.
    pub fn may_save(&self, class: &Class) -> bool {
        if let Some(component) = class.component {
            return self.may_save(component);
        }
        let verdict = &class.provenance.verdict;
        match class.provenance.origin {
            Origin::Jdk => true,
            Origin::Generated => false,
            Origin::SpunFor(host, _) => self.may_save(host),
            Origin::Claimed(url) => {
                if verdict.load(Relaxed) == UNKNOWN {
                    let is_true = self.is_true(&Claim::new(url, class));
                    verdict.store(if is_true { SAVABLE } else { NOT_SAVABLE }, Relaxed);
                }
                verdict.load(Relaxed) == SAVABLE
            }
        }
    }

    pub(super) fn is_true(&self, Claim { url, name, digest }: &Claim) -> bool {
        let mut sources = lock(&self.sources.0);
        let source = sources.entry(url.clone()).or_insert_with(|| {
            let path = percent_encoding::percent_decode(&url["file:".len()..]).collect();
            SearchPath::new(vec![OsString::from_vec(path).into()])
        });
        let versioned =
            (FIRST_VERSIONED..=self.jdk.feature).map(|release| format!("META-INF/versions/{release}/"));
        std::iter::once(String::new()).chain(versioned).any(|folder| {
            source
                .find(format!("{folder}{name}.class").as_bytes())
                .is_some_and(|found| rjvm_cache::digest(&found.bytes) as u64 == *digest)
        })
    }
}

impl Thread {
    /// What the cache knows a class file by. The hash only guards against accidents, and a security manager
    /// relies on the verifier against people: under one, no class matches anything saved.
    pub(super) fn digest_of(&self, definition: &Definition) -> u64 {
        let manager =
            |system: &Class| self.get_field(system.mirror(), system.field_named("security")?).object();
        match !definition.is_from_jdk() && KnownClass::System.get().and_then(manager).is_some() {
            true => RandomState::new().hash_one(definition.bytes),
            false => rjvm_cache::digest(definition.bytes) as u64,
        }
    }

    /// Whether the class that is being defined comes from one of the JDK's bootstrap methods.
    fn is_spinning(&self) -> bool {
        const DEFINERS: [&str; 3] =
            ["java/lang/ClassLoader", "java/lang/System$", "java/lang/invoke/MethodHandles$Lookup"];
        let spinner = self.walk_frames(|frame| {
            let name = frame.method.class().name;
            match DEFINERS.iter().any(|definer| name.starts_with(definer.as_bytes())) {
                true => ControlFlow::Continue(()),
                false => ControlFlow::Break(name),
            }
        });
        spinner.is_some_and(|name| {
            name.is("java/lang/invoke/InnerClassLambdaMetafactory")
                || name.is("java/lang/runtime/SwitchBootstraps")
        })
    }
}
