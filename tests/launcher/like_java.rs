//! Command lines on which rjvm must print and return exactly what the JDK's `java` does.

use rjvm_classpath::Jdk;

use crate::common::{outcome, programs};
use crate::support::{self, RJVM};

/// Leading words with `=` and no dash are environment variables.
const RUNS: &str = r#"
-cp out Show one '' 'two words' -Xmx1k @lines
-cp out -ea -Dk=v=w Heir
-cp out/ -ea -da:Show -Dk Show größe 𝄞
LC_ALL=C -cp out -Dk=größe Show größe
-cp absent:lib/* Show
-cp '' Show
Show
CLASSPATH=lib/* Show
CLASSPATH=absent --class-path=out Show
-cp out InstanceMain
--enable-preview -cp out InstanceMain
-cp out Throws
-cp out FailsEarly
--dry-run -cp out FailsEarly
-jar lib/app.jar x
-jar -Dk=late lib/app.jar
-jar 'каталог с пробелом/程序.jar'
-jar prefixed.jar
-jar windows.jar
-jar escaped.jar
-p mods -m greeter/greet.Main a b
--module-path=mods --add-modules greeter --add-opens java.base/java.lang=ALL-UNNAMED -cp out Show
-p mods -d greeter
-p mods --limit-modules greeter --list-modules
-p mods --validate-modules
Show.java a
--source 17 script a
@lines tail
-cp out @marked Show
'JDK_JAVA_OPTIONS=-Dk="a b" @options' JAVA_TOOL_OPTIONS=-ea _JAVA_OPTIONS=-Xss2m Show
--full-version
-XX:-StackTraceInThrowable -cp out Throws
-Xminf0.25 -Xmaxf0.75 -Dsun.boot.library.path=absent -cp out Show
-noverify --illegal-access=permit -Djdk.module.path=x -cp out Show
"#;

const REFUSALS: &str = r#"
-cp out Absent
-cp out NoMain
-cp out Show.class
-cp damaged Show
-cp damaged Renamed
-jar absent.jar
-jar cut.jar
-jar plain.jar
-jar bare.jar
-jar marked.jar
-jar unended.jar
-jar crammed.jar
-jar unwrapped.jar
-jar sectioned.jar
-jar out
-m absent
-p mods -m greeter
-p mods -m greeter/greet.Absent
--add-modules absent -cp out Show
Absent.java
-cp
-cp -Dk=v Show
--add-opens
@absent
JDK_JAVA_OPTIONS=-version Show
JDK_JAVA_OPTIONS=Show
--unknown Show
-Xoss1m Show
-XX:PermSize=16m Show
-XX:MaxPermSize=64m Show
-Xbootclasspath:boot Show
-Xbootclasspath/p:boot Show
-Djava.ext.dirs=ext Show
-Djava.endorsed.dirs=ext Show
-XX:MaxTenuringThreshold=17 Show
-XX:SurvivorRatio=0 Show
-XX:MaxRAMPercentage=200 Show
-XX:MinHeapFreeRatio=90 Show
-Xmxlots Show
-Xmx1k Show
-Xms64m -Xmx32m Show
-Xss1k Show
-Xss2g Show
-Xverify:some Show
-Xmaxfmost Show
--patch-module=x Show
--finalization=sometimes Show
"#;

fn assert_like_java(jdk: &Jdk) {
    let folder = programs(jdk);
    for (name, contents) in [
        ("lines", "# saved on Windows\r\n-cp \"absent:\\\r\n   out\"\r\n'-Dk=a\\tb' Show first\r\n"),
        ("marked", "\u{FEFF}-ea\n"),
        ("options", "-cp out"),
    ] {
        std::fs::write(folder.path().join(name), contents).unwrap();
    }
    let mut differences = String::new();
    // Argument files are read before the JDK is known, so a folder is refused in the words of the later ones.
    let folder_as_file = (jdk.feature > 17).then_some("@out");
    for line in RUNS.lines().chain(REFUSALS.lines()).chain(folder_as_file).filter(|line| !line.is_empty()) {
        let words = shlex::split(line).unwrap();
        let (variables, arguments) =
            words.split_at(words.iter().take_while(|w| !w.starts_with('-') && w.contains('=')).count());
        let [theirs, ours] = [jdk.home.join("bin/java"), RJVM.into()].map(|vm| {
            let variables = variables.iter().filter_map(|setting| setting.split_once('='));
            outcome(support::command(vm, jdk).args(arguments).envs(variables).current_dir(&folder))
        });
        if ours != theirs {
            differences += &format!("{line}\n  java: {theirs:?}\n  rjvm: {ours:?}\n");
        }
    }
    assert!(differences.is_empty(), "on JDK {}:\n{differences}", jdk.feature);
}

#[test]
fn on_each_jdk() {
    crate::compared_jdks().iter().for_each(assert_like_java);
}
