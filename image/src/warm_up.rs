//! Running the programs in `warm-up/`, so that the image has what most programs need loaded, initialised
//! and translated. They run as the launcher would run them, but in a loader that is then discarded.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use rjvm_classpath::SearchPath;
use rjvm_gc::Cause;
use rjvm_runtime::{KnownClass, Thread, args};

use crate::fields::{OrDescribed, Place, for_each_object, loaded};
use crate::resume::{class_path, default_file_system, set_class_path};

/// `make warm-up` builds it from the sources beside it.
const JAR: &[u8] = include_bytes!("../warm-up/warm-up.jar");
const FROM_CLASS: i32 = 1;
const FROM_JAR: i32 = 2;

/// Their initialisers run again in each process, since they read what a program may set before it uses
/// them, search its class path, or draw a random seed. Only their own statics hold instances of them.
const INITIALIZED_ANEW: [&str; 6] = [
    "java/nio/file/FileSystems$DefaultFileSystemHolder",
    "java/util/concurrent/ForkJoinPool",
    "java/time/zone/ZoneRulesProvider",
    "jdk/internal/loader/NativeLibraries$LibraryPaths",
    "java/util/Arrays$LegacyMergeSort",
    "java/lang/Math$RandomNumberGeneratorHolder",
];
/// Static fields that are filled on first use from properties, or from classes that read properties. Not
/// every JDK has each.
const FILLED_ANEW: [(&str, &str); 5] = [
    ("java/util/Formatter", "DFS"),
    ("java/util/Locale", "defaultDisplayLocale"),
    ("java/util/Locale", "defaultFormatLocale"),
    ("jdk/internal/reflect/ReflectionFactory", "config"),
    ("jdk/internal/reflect/ReflectionFactory", "initted"),
];
/// The end of every run needs these, and resuming needs the last.
const ALSO_INITIALIZED: [&str; 3] =
    ["java/lang/Shutdown", "jdk/internal/misc/TerminatingThreadLocal", "java/nio/Bits"];

/// The current folder is empty, and for the warm-up to use.
pub fn run(thread: &Thread) -> Result<()> {
    fs::write("warm-up.jar", JAR)?;
    fs::create_dir("classes")?;
    let jar = SearchPath::new(vec!["warm-up.jar".into()]);
    fs::write("classes/Hello.class", jar.find(b"Hello.class").context("no Hello in the warm-up")?.bytes)?;

    // The simplest program comes first, so that all it needs lies close together.
    launch_twice(thread, "classes", FROM_CLASS, "Hello")?;
    for name in ALSO_INITIALIZED {
        thread.boot_class(name).and_then(|class| thread.initialize(class)).or_described(thread)?;
    }
    end_thread_locals(thread)?;
    launch_twice(thread, "warm-up.jar", FROM_JAR, "warm-up.jar")?;
    thread.scope(|| forget_this_process(thread))
}

/// The first time leaves unresolved what ran while a class was being initialised, and takes other paths.
fn launch_twice(thread: &Thread, path: &str, mode: i32, name: &str) -> Result<()> {
    (0..2).try_for_each(|_| thread.scope(|| launch(thread, path, mode, name)))
}

fn launch(thread: &Thread, path: &str, mode: i32, name: &str) -> Result<()> {
    let helper = thread.boot_class("sun/launcher/LauncherHelper").or_described(thread)?;
    thread.initialize(helper).or_described(thread)?;
    let system_loader = Place::of_static(thread, "java/lang/ClassLoader", "scl")?;
    let real_loader = system_loader.get();
    let parent = Place::of_static(thread, "jdk/internal/loader/ClassLoaders", "PLATFORM_LOADER")?.get();
    let path = class_path(thread, Some(Path::new(path).as_os_str()))?;
    let ran = thread.boot_class("jdk/internal/loader/BuiltinClassLoader").and_then(|class| {
        let descriptor =
            "(Ljava/lang/String;Ljdk/internal/loader/BuiltinClassLoader;Ljdk/internal/loader/URLClassPath;)V";
        system_loader.set(thread.construct(
            class,
            descriptor,
            args![thread.new_string("warm-up")?, parent, path],
        )?);
        let arguments = args![true, mode, thread.new_string(name)?];
        let main = thread.call_static(
            helper,
            "checkAndLoadMain",
            "(ZILjava/lang/String;)Ljava/lang/Class;",
            arguments,
        )?;
        let arguments = thread.new_array_of(thread.known_class(KnownClass::String)?, 0)?;
        thread.call_static(
            thread.non_null(main.object())?.mirrored(),
            "main",
            "([Ljava/lang/String;)V",
            args![arguments],
        )?;
        thread.call_virtual(path, "closeLoaders", "()Ljava/util/List;", &[])
    });
    system_loader.set(real_loader);
    Place::of_static(thread, "sun/launcher/LauncherHelper", "appClass")?.clear();
    ran.or_described(thread).map(drop)
}

/// Frees the native buffers that they hold, as the end of "main" does.
fn end_thread_locals(thread: &Thread) -> Result<()> {
    let locals = loaded(thread, "jdk/internal/misc/TerminatingThreadLocal").context("no thread-locals")?;
    thread.call_static(locals, "threadTerminated", "()V", &[]).or_described(thread)?;
    let main = thread.platform_object().context("no main thread")?;
    for name in ["threadLocals", "inheritableThreadLocals", "terminatingThreadLocals"] {
        _ = Place::of(thread, main, name).map(Place::clear);
    }
    Ok(())
}

fn forget_this_process(thread: &Thread) -> Result<()> {
    end_thread_locals(thread)?;
    Place::of(thread, default_file_system(thread)?, "defaultDirectory")?.clear();
    set_class_path(thread, None)?;
    // These caches would keep the warm-up's classes loaded.
    let mut handles = Vec::new();
    for_each_object(thread, |object| {
        handles.extend(object.is_a(KnownClass::MethodHandle).then(|| thread.local(object)))
    });
    for (handle, cache) in
        handles.iter().flat_map(|handle| [(handle, "asTypeCache"), (handle, "asTypeSoftCache")])
    {
        _ = Place::of(thread, *handle, cache).map(Place::clear);
    }
    // A program may bring its own handler for this protocol.
    let handlers = Place::of_static(thread, "java/net/URL", "handlers")?.object()?;
    let protocol = thread.new_string("jar").or_described(thread)?;
    thread
        .call_virtual(handlers, "remove", "(Ljava/lang/Object;)Ljava/lang/Object;", args![protocol])
        .or_described(thread)?;
    FILLED_ANEW
        .iter()
        .filter_map(|(class, field)| Place::find_static(thread, class, field))
        .for_each(Place::clear);
    INITIALIZED_ANEW
        .iter()
        .filter_map(|name| loaded(thread, name))
        .for_each(|class| thread.uninitialize(class));
    Ok(())
}

/// Collects, and does the work of the held threads: what they would clean up belongs to this process.
pub fn settle(thread: &Thread) -> Result<()> {
    const MOST_ROUNDS: usize = 8;
    for _ in 0..MOST_ROUNDS {
        thread.collect_garbage(Cause::SystemGc);
        if !thread.vm().heap.has_pending_references() {
            return Ok(());
        }
        thread.scope(|| process_references(thread))?;
    }
    ensure!(!thread.vm().heap.has_pending_references(), "references keep dying");
    Ok(())
}

fn process_references(thread: &Thread) -> Result<()> {
    let reference = loaded(thread, "java/lang/ref/Reference").context("no references")?;
    thread.call_static(reference, "processPendingReferences", "()V", &[]).or_described(thread)?;
    let cleaner = Place::of_static(thread, "jdk/internal/ref/CleanerFactory", "commonCleaner")?.object()?;
    let queue = Place::of(thread, Place::of(thread, cleaner, "impl")?.object()?, "queue")?.object()?;
    while let Some(dead) =
        thread.call_virtual(queue, "poll", "()Ljava/lang/ref/Reference;", &[]).or_described(thread)?.object()
    {
        thread.call_virtual(dead, "clean", "()V", &[]).or_described(thread)?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_jar_was_built_from_these_sources() {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("warm-up");
        let jar = SearchPath::new(vec![folder.join("warm-up.jar")]);
        let mut sources: Vec<_> = ["17", "21"]
            .iter()
            .flat_map(|release| fs::read_dir(folder.join(release)).unwrap())
            .map(|file| file.unwrap().path())
            .collect();
        sources.sort();
        let text: Vec<u8> = sources.iter().flat_map(|source| fs::read(source).unwrap()).collect();
        assert!(jar.find(b"sources.txt").unwrap().bytes == text, "run `make warm-up`");
    }
}
