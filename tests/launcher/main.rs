//! The `rjvm` command, as a user meets it.

mod cache;
mod code_cache;
mod common;
mod confined;
mod diagnosis;
mod hardship;
mod installation;
mod leaks;
mod like_java;
mod packages;
mod saved_classes;
mod saved_code;
#[path = "../support/mod.rs"]
mod support;
mod trace;

use std::fs;
use std::path::Path;

use common::{Outcome, newest_jdk, outcome, output, programs};

/// The thorough tests compare the others.
fn compared_jdks() -> [rjvm_classpath::Jdk; 1] {
    [newest_jdk()]
}

fn write(folder: &Path, name: &str, contents: &str) {
    fs::write(folder.join(name), contents).unwrap();
}
