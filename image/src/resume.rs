//! Giving a resumed VM what belongs to its own process.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use anyhow::{Context, Result};
use rjvm_cache::Key;
use rjvm_gc::{Ref, barrier};
use rjvm_natives::{JdkNatives, platform_string, processor_count, vm_properties};
use rjvm_runtime::{BootError, Natives, Obj, Thread, args};

use crate::fields::{OrDescribed, Place, loaded};
use crate::manifest::{Manifest, PLACEHOLDERS};

const RAW_PROPERTIES: &str = "jdk/internal/util/SystemProps$Raw";
const PROCESSOR_COUNT: (&str, &str) = ("java/util/concurrent/ConcurrentHashMap", "NCPU");
/// Of the properties that come from the C library, those that no image is keyed on. Only JDK 17 has the
/// last two, and only on a terminal.
const FROM_PLATFORM: [&str; 7] = [
    "user.dir",
    "user.home",
    "user.name",
    "java.io.tmpdir",
    "os.version",
    "sun.stdout.encoding",
    "sun.stderr.encoding",
];

pub fn fill_in(thread: &Thread, manifest: &Manifest) -> Result<(), BootError> {
    let vm = thread.vm();
    vm.image_key.get_or_init(|| Key(manifest.identity));
    JdkNatives.restore(thread, &manifest.natives);
    let outcome = thread.scope(|| {
        set_properties(thread, manifest)?;
        set_working_directory(thread)?;
        set_append_modes(thread)?;
        set_resources(thread)?;
        let path = vm.options.property("java.class.path").unwrap_or_default();
        // A main module without a class path has none, while otherwise an empty one is the current folder.
        let path =
            Some(path).filter(|path| !path.is_empty() || vm.options.property("jdk.module.main").is_none());
        set_class_path(thread, path)
    });
    outcome.map_err(|error: anyhow::Error| BootError::Exception(format!("{error:#}")))
}

pub fn set_class_path(thread: &Thread, path: Option<&OsStr>) -> Result<()> {
    let loader = Place::of_static(thread, "jdk/internal/loader/ClassLoaders", "APP_LOADER")?.object()?;
    Place::of(thread, loader, "ucp")?.set(class_path(thread, path)?);
    Ok(())
}

/// A `URLClassPath`.
pub fn class_path(thread: &Thread, path: Option<&OsStr>) -> Result<Obj> {
    let made = thread.boot_class("jdk/internal/loader/URLClassPath").and_then(|class| {
        let path = path.map(|path| platform_string(thread, path.as_bytes())).transpose()?;
        thread.construct(class, "(Ljava/lang/String;Z)V", args![path, false])
    });
    made.or_described(thread)
}

/// The string objects that stand for [`PLACEHOLDERS`] while the image is built. It also marks the static
/// finals that resuming writes to.
pub fn placeholder_strings(thread: &Thread) -> Result<[Obj; PLACEHOLDERS.len()]> {
    let strings: Vec<_> =
        PLACEHOLDERS.iter().map(|name| Properties::of(thread)?.get(name)).collect::<Result<_>>()?;
    Place::of_static(thread, PROCESSOR_COUNT.0, PROCESSOR_COUNT.1)?.field.mark_as_set_on_resuming();
    for class in thread.vm().boot_loader().defined_classes() {
        for field in
            class.fields.iter().filter(|field| field.is_static() && field.descriptor.is("Ljava/lang/String;"))
        {
            let value = thread.scope(|| Obj::raw_or_null(thread.get_field(class.mirror(), field).object()));
            if strings.iter().any(|string| string.raw() == value) {
                field.mark_as_set_on_resuming();
            }
        }
    }
    Ok(std::array::from_fn(|index| strings[index]))
}

/// `System`'s properties and the copy that `VM` keeps.
struct Properties<'t> {
    thread: &'t Thread,
    maps: [Obj; 2],
}

impl<'t> Properties<'t> {
    fn of(thread: &'t Thread) -> Result<Self> {
        let saved = Place::of_static(thread, "jdk/internal/misc/VM", "savedProps")?.object()?;
        Ok(Self { thread, maps: [saved, Place::of_static(thread, "java/lang/System", "props")?.object()?] })
    }

    fn call(&self, map: Obj, method: &str, name: Obj, value: Option<Obj>) -> Result<Option<Obj>> {
        let thread = self.thread;
        let result = match value {
            Some(value) => thread.call_virtual(
                map,
                method,
                "(Ljava/lang/Object;Ljava/lang/Object;)Ljava/lang/Object;",
                args![name, value],
            ),
            None => thread.call_virtual(map, method, "(Ljava/lang/Object;)Ljava/lang/Object;", args![name]),
        };
        Ok(result.or_described(thread)?.object())
    }

    fn string(&self, text: impl AsRef<OsStr>) -> Result<Obj> {
        platform_string(self.thread, text.as_ref().as_bytes()).or_described(self.thread)
    }

    fn get(&self, name: &str) -> Result<Obj> {
        self.call(self.maps[0], "get", self.string(name)?, None)?
            .with_context(|| format!("{name} is not set"))
    }

    /// No value removes the property.
    fn set(&self, name: impl AsRef<OsStr>, value: Option<Obj>) -> Result<()> {
        let (name, method) = (self.string(name)?, if value.is_some() { "put" } else { "remove" });
        self.maps.iter().try_for_each(|map| self.call(*map, method, name, value).map(drop))
    }
}

fn set_properties(thread: &Thread, manifest: &Manifest) -> Result<()> {
    let properties = Properties::of(thread)?;
    let set =
        |name: &OsStr, value: Obj| match PLACEHOLDERS.iter().position(|placeholder| name == *placeholder) {
            Some(index) => {
                // SAFETY: these are reference slots of the image's objects, and they hold strings.
                manifest.placeholder_slots[index]
                    .iter()
                    .for_each(|&slot| unsafe { barrier::store(slot as *mut Ref, value.raw()) });
                Ok(())
            }
            None => properties.set(name, Some(value)),
        };
    // This call also gives libjava its locale and encoding.
    let raw = loaded(thread, RAW_PROPERTIES).context("no platform properties")?;
    let platform =
        thread.call_static(raw, "platformProperties", "()[Ljava/lang/String;", &[]).or_described(thread)?;
    for name in FROM_PLATFORM {
        let index = Place::find_static(thread, RAW_PROPERTIES, &format!("_{}_NDX", name.replace('.', "_")));
        let value = index.and_then(|index| platform.object()?.element(thread, index.get().int() as usize));
        value.map_or(Ok(()), |value| set(name.as_ref(), value))?;
    }
    let own = vm_properties(thread.vm());
    for (name, value) in own.iter().filter(|setting| !manifest.properties.contains(setting)) {
        thread.scope(|| set(name, properties.string(value)?))?;
    }
    let is_gone = |name: &OsStr| {
        !own.iter().any(|(known, _)| known == name) && !FROM_PLATFORM.iter().any(|known| name == *known)
    };
    manifest
        .properties
        .iter()
        .filter(|(name, _)| is_gone(name))
        .try_for_each(|(name, _)| properties.set(name, None))
}

/// The default file system has the folder as bytes. Paths are resolved against it only if they are not
/// those of the real folder, whose name the locale may be unable to express.
fn set_working_directory(thread: &Thread) -> Result<()> {
    let directory = Place::of_static(thread, "jdk/internal/util/StaticProperty", "USER_DIR")?.object()?;
    let bytes = thread
        .boot_class("sun/nio/fs/Util")
        .and_then(|class| thread.call_static(class, "toBytes", "(Ljava/lang/String;)[B", args![directory]))
        .or_described(thread)?;
    let is_real = directory.to_mutf8().iter().all(|&byte| byte.is_ascii() && byte != b'?')
        || std::env::current_dir().is_ok_and(|real| {
            bytes.object().is_some_and(|bytes| bytes.to_vec::<u8>() == real.as_os_str().as_bytes())
        });
    let file_system = default_file_system(thread)?;
    Place::of(thread, file_system, "defaultDirectory")?.set(bytes);
    Place::of(thread, file_system, "needToResolveAgainstDefaultDirectory")?.set(!is_real);
    Ok(())
}

pub fn default_file_system(thread: &Thread) -> Result<Obj> {
    let provider = Place::of_static(thread, "sun/nio/fs/DefaultFileSystemProvider", "INSTANCE")?.object()?;
    Place::of(thread, provider, "theFileSystem")?.object()
}

fn set_append_modes(thread: &Thread) -> Result<()> {
    let streams =
        [("in", rustix::stdio::stdin()), ("out", rustix::stdio::stdout()), ("err", rustix::stdio::stderr())];
    for (name, descriptor) in streams {
        if rustix::fs::fcntl_getfl(descriptor).is_ok_and(|flags| flags.contains(rustix::fs::OFlags::APPEND)) {
            let stream = Place::of_static(thread, "java/io/FileDescriptor", name)?.object()?;
            Place::of(thread, stream, "append")?.set(true);
        }
    }
    Ok(())
}

fn set_resources(thread: &Thread) -> Result<()> {
    let vm = thread.vm();
    Place::of_static(thread, PROCESSOR_COUNT.0, PROCESSOR_COUNT.1)?.set(processor_count(vm));
    if vm.options.property("sun.nio.MaxDirectMemorySize").is_none_or(|size| size.is_empty() || size == "-1") {
        let limit = vm.heap.max() as i64;
        Place::of_static(thread, "jdk/internal/misc/VM", "directMemory")?.set(limit);
        Place::of_static(thread, "java/nio/Bits", "MAX_MEMORY")?.set(limit);
    }
    Ok(())
}
