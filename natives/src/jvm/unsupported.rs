//! Imports that must exist but have no code. Calling one throws an error that names it.

use std::sync::Mutex;

use rjvm_runtime::exception::names;
use rjvm_runtime::thread::lock;

use crate::abi::{NUMBERED_ENTRIES, numbered_entries, numbered_entry};
use crate::jni::env::Env;

/// Those of JDK 17, 21 and 25, except the ones that only HotSpot's old verifier needs.
const KNOWN: &str = include_str!("unsupported.txt");

/// Those that were found missing when a library was loaded. They are numbered after the known ones.
static ADDED: Mutex<Vec<&'static str>> = Mutex::new(Vec::new());

pub fn exports() -> impl Iterator<Item = (&'static str, usize)> {
    KNOWN.split_ascii_whitespace().enumerate().map(|(number, name)| (name, entry(number)))
}

/// Makes an export for `name`, if it is a function of the VM that has none yet.
pub fn add_unsupported(name: &str) -> Option<(&'static str, usize)> {
    let mut added = lock(&ADDED);
    let number = exports().count() + added.len();
    if !name.starts_with("JVM_") || added.contains(&name) || number == NUMBERED_ENTRIES {
        return None;
    }
    let name = &*name.to_owned().leak();
    added.push(name);
    Some((name, entry(number)))
}

fn entry(number: usize) -> usize {
    numbered_entry(numbered_entries!(called), number)
}

/// Returns zero, which C takes as failure.
extern "C" fn called(number: u32) -> usize {
    let name = KNOWN.split_ascii_whitespace().chain(lock(&ADDED).clone()).nth(number as usize);
    let message = format!("rjvm does not support {}", name.unwrap_or_default());
    Env::of(super::calling_thread())
        .enter(|thread| Err::<usize, _>(thread.throw_new(names::UNSUPPORTED_OPERATION_EXCEPTION, message)))
}
