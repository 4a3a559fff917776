//! Runs the target named by `FUZZ_TARGET` under libFuzzer, whose corpus is the working folder.

#![no_main]

use std::sync::LazyLock;

use rjvm_fuzz::{TARGETS, Target};

static TARGET: LazyLock<&Target> = LazyLock::new(|| {
    let name = std::env::var("FUZZ_TARGET").unwrap_or_default();
    let names: Vec<_> = TARGETS.iter().map(|target| target.name).collect();
    TARGETS.iter().find(|target| target.name == name).unwrap_or_else(|| panic!("the targets are {names:?}"))
});

libfuzzer_sys::fuzz_target!(
    init: for (index, seed) in (TARGET.seeds)().iter().enumerate() {
        std::fs::write(format!("seed-{index}"), seed).unwrap();
    },
    |bytes: &[u8]| {
        (TARGET.run)(bytes);
    }
);
