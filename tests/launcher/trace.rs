//! `--trace`.

use crate::{newest_jdk, output, programs, support};

#[test]
fn a_trace_shows_bytecodes_frames_and_throws() {
    let jdk = newest_jdk();
    let folder = programs(&jdk);
    let trace = |patterns: &[&str]| {
        output(
            support::command(support::RJVM, &jdk)
                .args(patterns)
                .args(["-cp", "out", "Traced"])
                .current_dir(&folder),
        )
    };
    let lines = trace(&["--trace", "Traced.halve", "--trace=Traced::sh*"]);
    let lines: Vec<String> =
        lines.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect();
    let expected = [
        "-> java.lang.String Traced.share(int[])",
        "5 line 8 invokestatic Traced.halve locals [0=int[2]] stack [9L, 2]",
        "-> long Traced.halve(long, int)",
        "3 line 3 ldiv locals [0=9L, 2=2] stack [9L, 2L]",
        "<- Traced.halve returns 4L",
        r#"<- Traced.share returns "each\n4""#,
        "<- Traced.halve throws java.lang.ArithmeticException",
        "catches java.lang.ArithmeticException at 14",
        "<- Traced.share returns null",
    ];
    let mut rest = lines.iter();
    for wanted in expected {
        assert!(rest.any(|line| line == wanted), "{wanted:?} is missing from {lines:#?}");
    }
    assert_eq!(lines.len(), 31);
    assert_eq!(trace(&["--trace", "no.such.Class"]), "");
    assert!(trace(&["--trace", "java.lang.String.length"]).contains("-> int java.lang.String.length()"));
}
