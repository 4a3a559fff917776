//! What rjvm writes about memory, as programs that we did not write read it.

use crate::common::{newest_jdk, output, programs};
use crate::support::{self, RJVM};

/// Standard output of a line of Bash, run once `Stuck` has been dumped to `dump` and reported in `page.html`.
fn after_stuck(line: &str) -> String {
    let script = format!(
        "coproc \"$0\" --report page.html -Xmn1m -cp out Stuck secret; read -r P <&\"${{COPROC[0]}}\"; \
         \"$0\" --cmd \"$P\" GC.heap_dump dump >&2; echo >&\"${{COPROC[1]}}\"; wait; {line}"
    );
    let (folder, mut bash) = (programs(&newest_jdk()), support::command("bash", &newest_jdk()));
    output(
        bash.args(["-ec", &script, RJVM])
            .arg(support::repository().join("tests/thorough"))
            .current_dir(&folder),
    )
}

#[test]
fn visualvm_reads_a_heap_dump() {
    let library = "/usr/share/visualvm/visualvm/modules/org-graalvm-visualvm-lib-jfluid-heap.jar";
    let read = after_stuck(&format!("\"$JAVA_HOME/bin/java\" -cp {library} \"$1/ReadDump.java\" dump"));
    let start = "5000 rows of jdk.internal.loader.ClassLoaders$AppClassLoader\n777 388.5 -777\nrooted true, retains 5 MB\n";
    assert!(
        read.starts_with(start) && read.contains("\nStuck.main holds java.util.concurrent.Phaser\n"),
        "{read}"
    );
}

#[test]
fn chromium_draws_the_page_without_complaint() {
    let browser = "chromium --headless --no-sandbox --disable-background-networking --user-data-dir=profile";
    let page =
        after_stuck(&format!("{browser} --enable-logging=stderr --dump-dom \"file://$PWD/page.html\" 2>&1"));
    assert!(!page.contains(":CONSOLE") && !page.contains("<img"), "{page}");
    assert_eq!(page.matches("<canvas width=").count(), 2);
}
