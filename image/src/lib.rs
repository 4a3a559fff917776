//! The boot image: a booted and warmed JDK, saved once and mapped copy-on-write by every later run.
//!
//! A child process boots with neutral settings, runs a warm-up, audits the heap for what belongs to one
//! process, and writes its memory to the cache. A run maps that memory and fills in its own settings.

mod audit;
mod build;
mod fields;
mod manifest;
mod resume;
mod select;
mod warm_up;

use rjvm_cache::Folder;
use rjvm_classpath::Jdk;
use rjvm_natives::JdkNatives;
use rjvm_options::{Level, Options};
use rjvm_runtime::{BootError, Engine, NativeStack, Start, Thread, Vm};

/// Creates the VM on the calling thread, from a boot image if one can serve these options.
pub fn start(
    options: Options,
    jdk: Jdk,
    engine: &'static dyn Engine,
    stack: NativeStack,
) -> Result<&'static Thread, BootError> {
    let folder = match options.no_cache {
        true => Err("it is turned off".to_owned()),
        false => Folder::of_user().map_err(|error| error.to_string()),
    };
    let image = folder.as_ref().ok().map(|folder| select::image_for(folder, &options, &jdk));
    let start = match &image {
        Some(Ok(image)) => Start::Resume(&image.snapshot, &image.entry.file),
        _ => Start::Boot,
    };
    let main = Vm::start(options, jdk, engine, &JdkNatives, stack, start)?;
    let vm = main.vm();
    let note = |message: std::fmt::Arguments| vm.log.write("cache", Level::Info, message);
    match folder {
        Ok(folder) => note(format_args!("Using {}", vm.cache.get_or_init(|| folder).path().display())),
        Err(reason) => note(format_args!("Not using the cache: {reason}")),
    }
    match image {
        Some(Ok(image)) => {
            note(format_args!("{} boot image {}", if image.is_new { "Built" } else { "Mapped" }, image.key));
            resume::fill_in(main, &image.manifest)?;
        }
        Some(Err(reason)) => note(format_args!("Booted without an image: {reason:#}")),
        None => {}
    }
    Ok(main)
}
