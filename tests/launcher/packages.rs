//! Each way of installing gives an `rjvm` that works outside the checkout.

use std::path::Path;
use std::process::Command;

use crate::common::{assert_installed, output};
use crate::support::{self, RJVM};

#[test]
fn the_tarball_and_the_debian_package() {
    let folder = tempfile::tempdir().unwrap();
    let shell = |script: &str| output(Command::new("bash").args(["-ec", script]).current_dir(&folder));
    let library = Path::new(RJVM).with_file_name("deps/libjvm.so");
    output(
        Command::new(support::repository().join("scripts/dist")).arg(RJVM).arg(library).arg(folder.path()),
    );
    shell("mkdir tar; tar -xf rjvm-*.tar.gz -C tar --strip-components=1; dpkg-deb -x rjvm_*.deb deb");
    assert_installed(&folder.path().join("tar"), true);
    assert_installed(&folder.path().join("deb/usr"), true);

    assert!(shell("zcat tar/share/man/man1/rjvm.1.gz").contains("\\-Xmx<size>"));
    let complete =
        ". tar/share/bash-completion/completions/rjvm; COMP_LINE='rjvm -XX:+UseTL' COMP_POINT=15 _rjvm";
    assert_eq!(shell(&format!("{complete}; echo \"${{COMPREPLY[@]}}\"")), "+UseTLAB\n");
}
