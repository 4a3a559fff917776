//! Imports that must exist but have no code. Calling one ends the process with its name.

use std::sync::Mutex;

use rjvm_runtime::exception::fatal;
use rjvm_runtime::thread::lock;

use crate::abi::{NUMBERED_ENTRIES, numbered_entries, numbered_entry};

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

extern "C" fn called(number: u32) -> ! {
    let name = KNOWN.split_ascii_whitespace().chain(lock(&ADDED).clone()).nth(number as usize);
    fatal(&format!("native code called {}, which is not supported", name.unwrap_or_default()))
}
