//! Finding a JDK, doing without HotSpot, and serving as `JAVA_HOME`.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::Command;

use crate::support::{self, RJVM};
use crate::{newest_jdk, outcome, output, programs, write};

#[test]
fn an_unusable_jdk_gets_one_clear_line() {
    let (jdk, folder) = (newest_jdk(), tempfile::tempdir().unwrap());
    let home = folder.path().canonicalize().unwrap();
    let complaint = || {
        let (status, output, errors) =
            outcome(support::command(RJVM, &jdk).env("JAVA_HOME", &home).arg("Main"));
        let text = output + &errors;
        assert!(status == Some(1) && text.lines().count() <= 2, "{status:?} {text}");
        text
    };
    assert!(complaint().contains("is not a JDK"));
    write(&home, "release", "JAVA_VERSION=\"11.0.2\"\n");
    assert_eq!(
        complaint(),
        format!("Error: {} is JDK 11.0.2, and rjvm runs on JDK 17, 21 and 25\n", home.display())
    );
    write(&home, "release", "JAVA_VERSION=\"25\"\n");
    assert!(complaint().contains("lib/modules"));
}

#[test]
fn the_jdk_comes_from_the_option_then_the_variable_then_the_path() {
    for jdk in support::jdks() {
        let version = |command: &mut Command| output(command.arg("--version")).contains(&jdk.version);
        let rjvm = || support::command(RJVM, &jdk);
        assert!(version(rjvm().env("JAVA_HOME", "/absent").arg("--java-home").arg(&jdk.home)));
        let path = format!("{}/bin:{}", jdk.home.display(), std::env::var("PATH").unwrap());
        assert!(version(rjvm().env_remove("JAVA_HOME").env("PATH", path)));
    }
}

#[test]
fn help_needs_no_jdk() {
    let rjvm = |arguments: &[&str]| outcome(Command::new(RJVM).env("JAVA_HOME", "/absent").args(arguments));
    let usage = rjvm_options::help::usage();
    assert_eq!(rjvm(&["--help"]), (Some(0), usage.clone(), String::new()));
    assert_eq!(rjvm(&[]), (Some(1), String::new(), usage));
    assert!(rjvm(&["--help-extra"]).1.contains("-XX:SurvivorRatio=8"));
}

#[test]
fn hotspot_is_never_mapped_nor_needed() {
    let jdk = newest_jdk();
    let folder = programs(&jdk);
    let mapped = |home: &Path| {
        let mut rjvm = support::command(RJVM, &jdk);
        rjvm.env("JAVA_HOME", home).env("LD_LIBRARY_PATH", jdk.home.join("lib/server"));
        let said = output(rjvm.args(["-cp", "out", "Mapped"]).current_dir(&folder));
        assert_eq!(said, format!("no HotSpot in {}\n", home.canonicalize().unwrap().display()));
    };
    mapped(&jdk.home);

    let image = folder.path().join("image");
    let mut jlink = support::command(jdk.home.join("bin/jlink"), &jdk);
    output(jlink.args(["--add-modules", "java.base", "--compress", "2", "--output"]).arg(&image));
    fs::remove_dir_all(image.join("lib/server")).unwrap();
    fs::remove_dir_all(image.join("bin")).unwrap();
    mapped(&image);
}

#[test]
fn a_made_home_runs_its_tools_and_their_children_on_rjvm() {
    let jdk = newest_jdk();
    let folder = programs(&jdk);
    let home = folder.path().canonicalize().unwrap().join("made home");
    let run = |program: &Path, line: &str| {
        outcome(support::command(program, &jdk).args(shlex::split(line).unwrap()).current_dir(&folder))
    };
    // The second time replaces the first.
    for _ in 0..2 {
        assert_eq!(run(Path::new(RJVM), "--make-java-home 'made home'").0, Some(0));
    }
    let found = output(Command::new("find").args(["-L", ".", "-name", "libjvm.so"]).current_dir(&home));
    assert!(found.lines().all(|path| path == "./lib/server/libjvm.so"), "{found}");
    let twice = format!("no HotSpot in {}\n", home.display()).repeat(2);
    symlink(home.join("bin/java"), folder.path().join("link")).unwrap();
    assert_eq!(run(&folder.path().join("link"), "-cp out Mapped child").1, twice);
    assert_eq!(
        run(&home.join("bin/javac"), "-J-Xss2m -cp 'lib/*' -processor Probe -d new Show.java").1,
        twice
    );
    assert_eq!(run(&home.join("bin/jar"), "tf bare.jar Show.class").1, "Show.class\n");
    write(folder.path(), "sum.jsh", "System.out.println(6 * 7)\n/exit\n");
    let jshell = format!("-J-Djava.util.prefs.userRoot={} -s sum.jsh", folder.path().display());
    assert_eq!(run(&home.join("bin/jshell"), &jshell).1, "42\n");

    let refusal = run(Path::new(RJVM), "--make-java-home out");
    assert_eq!(refusal.2, "Error: cannot make a Java home in out: it exists, and rjvm did not make it\n");
    assert!(folder.path().join("out/Show.class").exists());
}
