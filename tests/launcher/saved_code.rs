//! Code that an earlier run compiled must compute what the interpreter does, whatever has changed since.

use std::fs;

use rjvm_classpath::Jdk;
use tempfile::TempDir;

use crate::support::{self, RJVM};
use crate::{newest_jdk, output, write};

const SOURCE: &str = include_str!("saved/Main.java");

struct Program {
    jdk: Jdk,
    folder: TempDir,
}

impl Program {
    fn trained(options: &[&str]) -> Self {
        let program = Self { jdk: newest_jdk(), folder: tempfile::tempdir().unwrap() };
        program.compile(SOURCE);
        program.run(&[&["--train"], options].concat(), &[]);
        program
    }

    fn compile(&self, source: &str) {
        write(self.folder.path(), "Main.java", source);
        let mut javac = support::command(self.jdk.home.join("bin/javac"), &self.jdk);
        output(javac.args(["-J-XX:TieredStopAtLevel=1", "-d", "out", "Main.java"]).current_dir(&self.folder));
    }

    fn run(&self, options: &[&str], arguments: &[&str]) -> String {
        let mut rjvm = support::command(RJVM, &self.jdk);
        rjvm.current_dir(&self.folder).env("RJVM_CACHE_DIR", self.folder.path().join("cache"));
        output(rjvm.args(options).args(["-cp", "out", "Main"]).args(arguments))
    }

    /// Checks the result, and gives the `via` methods that ran saved code.
    fn restored(&self, options: &[&str], arguments: &[&str]) -> Vec<String> {
        let said = self.run(&[&["-XX:+PrintCompilation"], options].concat(), arguments);
        let expected = self.run(&[&["-Xint"], options].concat(), arguments);
        assert!(said.contains(expected.trim_end()), "{expected}{said}");
        let lines = said.lines().filter(|line| line.ends_with("from the cache"));
        let mut methods: Vec<_> = lines
            .filter_map(|line| line.split_once("Main::via")?.1.split(' ').next())
            .map(str::to_owned)
            .collect();
        methods.sort();
        methods
    }
}

#[test]
fn saved_code_runs_until_its_assumptions_end() {
    let program = Program::trained(&[]);
    let all = ["Constants", "Fields", "Helper", "Hierarchy", "LateClass"];
    assert_eq!(program.restored(&[], &[]), all);
    assert!(program.restored(&[], &["Triangle"]).contains(&"Hierarchy".to_owned()));
    for option in ["-Dfactor=0", "-Dfactor=77", "-Dround=true"] {
        assert!(!program.restored(&[option], &[]).contains(&"Constants".to_owned()), "{option}");
    }
}

#[test]
fn saved_code_is_not_used_with_a_changed_class() {
    let program = Program::trained(&[]);
    let edits = [
        ("x * 2", "x * 5"),
        ("// fields", "long before, more;"),
        ("return 4;", "return 8;"),
        ("count = 100", "count = 7"),
        ("class Square extends Shape", "class Square extends Triangle"),
    ];
    for (old, new) in edits {
        assert!(SOURCE.contains(old));
        program.compile(&SOURCE.replace(old, new));
        assert!(!program.restored(&[], &[]).is_empty(), "{new}");
    }
}

#[test]
fn saved_code_holds_no_value_of_the_run() {
    const SECRET: i64 = 0x5EC2_E75E_C2E7_1234;
    let program = Program::trained(&[&format!("-Dsecret={SECRET}")]);
    let files = fs::read_dir(program.folder.path().join("cache")).unwrap().map(|file| file.unwrap().path());
    let saved: Vec<_> = files
        .filter(|path| path.extension().is_some_and(|kind| kind == "code"))
        .map(|path| fs::read(path).unwrap())
        .collect();
    assert!(!saved.is_empty());
    assert!(!saved.concat().windows(8).any(|bytes| bytes == SECRET.to_le_bytes()));
    assert!(program.restored(&["-Dsecret=99"], &[]).contains(&"Constants".to_owned()));
}
