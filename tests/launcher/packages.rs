//! Each way of installing gives an `rjvm` that works outside the checkout.

use std::path::Path;
use std::process::Command;

use crate::support::{self, RJVM};
use crate::{newest_jdk, output, programs};

/// Runs a jar, directly and through a Java home that this copy makes.
fn assert_works(prefix: &Path, has_library: bool) {
    let (jdk, rjvm) = (newest_jdk(), prefix.join("bin/rjvm"));
    let folder = programs(&jdk);
    output(support::command(&rjvm, &jdk).args(["--make-java-home", "home"]).current_dir(&folder));
    for java in [rjvm, folder.path().join("home/bin/java")] {
        let said =
            output(support::command(java, &jdk).args(["-jar", "lib/app.jar", "a"]).current_dir(&folder));
        assert!(said.starts_with("[97]\n"), "{said}");
    }
    assert_eq!(folder.path().join("home/lib/server/libjvm.so").exists(), has_library);
}

#[test]
fn the_tarball_and_the_debian_package() {
    let folder = tempfile::tempdir().unwrap();
    let shell = |script: &str| output(Command::new("bash").args(["-ec", script]).current_dir(&folder));
    let library = Path::new(RJVM).with_file_name("deps/libjvm.so");
    output(
        Command::new(support::repository().join("scripts/dist")).arg(RJVM).arg(library).arg(folder.path()),
    );
    shell("mkdir tar; tar -xf rjvm-*.tar.gz -C tar --strip-components=1; dpkg-deb -x rjvm_*.deb deb");
    assert_works(&folder.path().join("tar"), true);
    assert_works(&folder.path().join("deb/usr"), true);

    assert!(shell("zcat tar/share/man/man1/rjvm.1.gz").contains("\\-Xmx<size>"));
    let complete =
        ". tar/share/bash-completion/completions/rjvm; COMP_LINE='rjvm -XX:+UseTL' COMP_POINT=15 _rjvm";
    assert_eq!(shell(&format!("{complete}; echo \"${{COMPREPLY[@]}}\"")), "+UseTLAB\n");
}

#[test]
#[ignore = "builds rjvm again; runs in `make test-all`"]
fn cargo_install_from_git() {
    let prefix = tempfile::tempdir().unwrap();
    let url = format!("file://{}", support::repository().display());
    output(
        Command::new(env!("CARGO"))
            .args(["install", "--locked", "--git", &url, "rjvm", "--root"])
            .arg(prefix.path()),
    );
    assert_works(prefix.path(), false);
}
