//! A class that an earlier run verified and translated must fare as if it had not been, whatever has changed since.

use std::fs;

use rjvm_classpath::Jdk;
use tempfile::TempDir;

use crate::common::Outcome;
use crate::support::{self, RJVM};
use crate::{newest_jdk, outcome, output, write};

const MAIN: &str = "public class Main {
    static Shape widen(Square square) { return square; }
    public static void main(String[] args) { System.out.println(\"ran\"); }
}";

struct Program {
    jdk: Jdk,
    folder: TempDir,
}

impl Program {
    fn compiled(jdk: Jdk) -> Self {
        let program = Self { jdk, folder: tempfile::tempdir().unwrap() };
        program.compile(&[
            ("Main", MAIN),
            ("Shape", "class Shape {}"),
            ("Square", "class Square extends Shape {}"),
        ]);
        program
    }

    fn trained() -> Self {
        let program = Self::compiled(newest_jdk());
        let said = program.run(&["--train", "-Xlog:cache::none"]).1;
        assert!(said.contains("saved 3 of the program's classes"), "{said}");
        program
    }

    fn compile(&self, classes: &[(&str, &str)]) {
        let mut javac = support::command(self.jdk.home.join("bin/javac"), &self.jdk);
        for (name, source) in classes {
            write(self.folder.path(), &format!("{name}.java"), source);
            javac.arg(format!("{name}.java"));
        }
        output(javac.args(["-J-XX:TieredStopAtLevel=1", "-d", "out"]).current_dir(&self.folder));
    }

    fn run(&self, options: &[&str]) -> Outcome {
        let mut rjvm = support::command(RJVM, &self.jdk);
        rjvm.current_dir(&self.folder).env("RJVM_CACHE_DIR", self.folder.path().join("cache"));
        outcome(rjvm.args(options).args(["-cp", "out", "Main"]))
    }

    /// `--train` has a run use the results however few classes it loads.
    fn assert_fails_with(&self, error: &str) {
        let said = self.run(&["--train"]);
        assert!(said.2.contains(error), "{said:?}");
        assert_eq!(said, self.run(&["--no-cache"]));
    }
}

#[test]
fn an_unchanged_class_is_not_prepared_again() {
    let said = Program::trained().run(&["--train", "-Xlog:cache::none"]).1;
    assert!(
        said.contains("bytes of prepared classes\nran\n") && !said.contains("of the program's classes"),
        "{said}"
    );
}

#[test]
fn an_edited_method_is_translated_again() {
    let program = Program::trained();
    program.compile(&[("Main", &MAIN.replace("\"ran\"", "6 * args.length + 7"))]);
    assert_eq!(program.run(&["--train"]).1, "7\n");
}

#[test]
fn a_result_holds_only_while_the_relations_of_other_classes_do() {
    let program = Program::trained();
    program.compile(&[("Square", "class Square {}")]);
    program.assert_fails_with("java.lang.VerifyError: Bad return type");
    fs::remove_file(program.folder.path().join("out/Square.class")).unwrap();
    program.assert_fails_with("java.lang.NoClassDefFoundError: Square");
}

#[test]
fn an_edit_is_seen_though_size_and_time_are_the_same() {
    const LOAD_AND_RETURN: [u8; 2] = [0x2A, 0xB0];
    let program = Program::trained();
    let path = program.folder.path().join("out/Main.class");
    let (mut bytes, time) = (fs::read(&path).unwrap(), fs::metadata(&path).unwrap().modified().unwrap());
    let at = bytes.windows(2).rposition(|pair| pair == LOAD_AND_RETURN).unwrap();
    bytes[at] = 0x03; // iconst_0
    fs::write(&path, bytes).unwrap();
    fs::File::open(&path).unwrap().set_modified(time).unwrap();
    program.assert_fails_with("java.lang.VerifyError");
}

#[test]
fn nothing_is_saved_under_a_security_manager() {
    for program in support::jdks().into_iter().filter(|jdk| jdk.feature < 24).map(Program::compiled) {
        let said = program.run(&["--train", "-Djava.security.manager", "-Xlog:cache::none"]).1;
        assert!(said.contains("ran\n") && said.contains("saved 0 of the program's classes"), "{said}");
    }
}
