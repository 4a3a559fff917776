//! The code cache is bounded, and gives back the code of unloaded classes.

use crate::support::{self, RJVM};
use crate::{newest_jdk, output, programs};

/// Under stress the program waits for each compilation, so what is compiled does not depend on timing.
fn redeploy(options: &[&str]) -> String {
    let jdk = newest_jdk();
    let folder = programs(&jdk);
    let mut rjvm = support::command(RJVM, &jdk);
    output(rjvm.arg("--jit-stress").args(options).args(["-cp", "out", "Redeploy"]).current_dir(&folder))
}

#[test]
fn code_is_freed_with_its_classes() {
    assert_eq!(redeploy(&["-Xmn64m"]), "sum 174000\nfreed true\n");
}

#[test]
fn what_does_not_fit_the_code_cache_is_interpreted() {
    let said = redeploy(&["-XX:ReservedCodeCacheSize=16k", "-XX:+PrintCompilation"]);
    assert!(said.contains("COMPILE SKIPPED: the code cache is full"), "{said}");
    assert!(said.contains("174000"), "{said}");
}
