//! Has the linker put the functions that start-up runs next to each other. Linux maps an executable's
//! pages sixteen at a time, so scattered ones would cost megabytes of resident memory, and their faults.

use std::path::Path;
use std::{env, fs};

const FUNCTIONS: &str = "src/launcher/start-up.order";

fn main() {
    println!("cargo::rerun-if-changed={FUNCTIONS}");
    // Not every linker that a user may choose reads such scripts.
    let flags = env::var("CARGO_ENCODED_RUSTFLAGS").unwrap_or_default();
    let has_usual_linker = env::var_os("RUSTC_LINKER").is_none() && !flags.contains("link");
    if !has_usual_linker || env::var("PROFILE").as_deref() != Ok("release") {
        return;
    }
    let names = fs::read_to_string(FUNCTIONS).expect("the list is part of the package");
    let rule = |name| format!("*(.text.{name} .text.unlikely.{name})\n");
    let rules: String = names.lines().filter(|line| !line.starts_with('#')).map(rule).collect();
    let script = Path::new(&env::var_os("OUT_DIR").expect("Cargo sets it")).join("start-up.ld");
    fs::write(&script, format!("SECTIONS {{ .text.start : {{\n{rules}}} }} INSERT BEFORE .text;\n"))
        .expect("OUT_DIR can be written to");
    println!("cargo::rustc-link-arg-bins=-T{}", script.display());
}
