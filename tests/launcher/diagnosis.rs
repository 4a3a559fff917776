//! The report, the tools that attach, `--layout` and `--loaders`.

use std::fs;
use std::io::{BufRead, BufReader, Read};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use rjvm_classpath::Jdk;
use serde_json::Value;
use tempfile::TempDir;

use crate::support::{self, RJVM};
use crate::{newest_jdk, outcome, output, programs};

const SECRET: &str = "hunter2";
const FINDING: &str = "The ArrayList in the static field Stuck.ROWS holds";

/// The program `Stuck`, which ends when this is dropped.
struct Running {
    child: Child,
    pid: String,
    folder: TempDir,
}

impl Running {
    fn start(jdk: &Jdk, options: &[&str]) -> Running {
        let (folder, mut rjvm) = (programs(jdk), support::command(RJVM, jdk));
        rjvm.args(options).arg(format!("-Dpassword={SECRET}")).args(["-cp", "out", "Stuck", SECRET]);
        let mut child =
            rjvm.current_dir(&folder).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let pid = BufReader::new(child.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap();
        Running { child, pid, folder }
    }

    /// A line of Bash, in which `$P` is the program's id and `$0` is rjvm.
    fn shell(&self, jdk: &Jdk, line: &str) -> Command {
        let mut bash = support::command("bash", jdk);
        let script = format!("PATH=$JAVA_HOME/bin:$PATH; {line}");
        bash.args(["-ec", &script, RJVM]).env("P", &self.pid).current_dir(&self.folder);
        bash
    }

    fn end_with(&mut self, signal: &str) {
        output(&mut self.shell(&newest_jdk(), &format!("kill -{signal} $P")));
        // Waiting closes the input, which would end the program too.
        let _input = self.child.stdin.take();
        self.child.wait().unwrap();
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        _ = self.child.wait();
    }
}

fn assert_has(text: &str, phrases: &[&str]) {
    phrases.iter().for_each(|phrase| assert!(text.contains(phrase), "no {phrase:?} in\n{text}"));
}

#[test]
fn the_jdks_tools_attach() {
    // The oldest and the newest tools differ in how they open the conversation.
    for jdk in [support::jdks().remove(0), newest_jdk()] {
        let mut program = Running::start(&jdk, &["-Xmx100m"]);
        let run = |line| output(&mut program.shell(&jdk, line));
        let deadlock = [
            "Found 1 deadlock.",
            "which is held by \"second\"",
            "- waiting to lock <",
            "Locked ownable synchronizers:\n\t- <",
        ];
        assert_has(&run("jstack -l $P"), &deadlock);
        assert_has(&run("jps -mv"), &[&format!("{} Stuck {SECRET} -Xmx100m", program.pid)]);
        assert_has(&run("jmap -histo:live $P"), &["          5000         160000  Stuck$Row\n", "\nTotal "]);
        assert_has(
            &run("jmap -dump:live,file='a b' $P; $0 --inspect 'a b'"),
            &["Heap dump file created", FINDING],
        );
        assert_has(&run("jcmd $P VM.flags"), &["-XX:MaxHeapSize=104857600"]);
        let socket = format!("/tmp/.java_pid{}", program.pid);
        assert_eq!(fs::metadata(&socket).unwrap().permissions().mode() & 0o777, 0o600);
        program.end_with("TERM");
        assert!(!Path::new(&socket).exists());
    }
}

#[test]
fn commands_need_no_jdk_tool() {
    let jdk = newest_jdk();
    let program = Running::start(&jdk, &[]);
    for (command, phrase) in [
        ("help", "\nGC.heap_dump\n"),
        ("Thread.print", "Found 1 deadlock."),
        ("GC.run; $0 --cmd $P GC.heap_info", "eden space"),
        ("GC.class_histogram -all", "Stuck$Row"),
        ("GC.heap_dump -gz=1 'a b.gz'; $0 --inspect 'a b.gz'", FINDING),
        ("GC.heap_dump 'a b.gz'", "Unable to create a b.gz: File exists"),
        ("GC.heap_dump -overwrite 'a b.gz'; stat -c %a 'a b.gz'", "secs]\n600\n"),
        ("VM.native_memory", "Java heap (resident="),
        ("VM.classloaders show-classes", "        +-- 'app': "),
        ("VM.set_flag MinHeapFreeRatio 7; $0 --cmd $P VM.flags", "-XX:MinHeapFreeRatio=7 "),
        ("VM.system_properties", "\npassword="),
        ("VM.report page.html; test -s page.html", FINDING),
    ] {
        assert_has(&output(&mut program.shell(&jdk, &format!("$0 --cmd $P {command}"))), &[phrase]);
    }
    for (line, fault) in [
        ("$0 --cmd $P GC.walk", "Unknown diagnostic command"),
        ("$0 --cmd $P GC.run -fast", "Unknown argument '-fast'"),
        ("$0 --cmd $$ GC.run; true", "it is not a Java virtual machine"),
        ("$0 --cmd 0 GC.run", "0 is not a process id"),
    ] {
        let (status, _, errors) = outcome(&mut program.shell(&jdk, line));
        assert!(status == Some(1) && errors.contains(fault), "{line}: {errors}");
    }
}

#[test]
fn sigquit_prints_the_threads_and_their_deadlock() {
    let jdk = newest_jdk();
    let mut program = Running::start(&jdk, &[]);
    output(&mut program.shell(&jdk, "kill -QUIT $P"));
    let lines = BufReader::new(program.child.stdout.as_mut().unwrap().by_ref()).lines().map(Result::unwrap);
    let dump: Vec<_> = lines.take_while(|line| line != "Found 1 deadlock.").collect();
    assert_has(
        &dump.join("\n"),
        &["Full thread dump rjvm", "\tat Stuck.main(Stuck.java:", "waiting for ownable synchronizer"],
    );
}

fn report_on_sigterm(name: &str) -> String {
    let mut program = Running::start(&newest_jdk(), &["--report", name, "-Xmn1m"]);
    program.end_with("TERM");
    let report = fs::read_to_string(program.folder.path().join(name)).unwrap();
    assert!(!report.contains(SECRET));
    report
}

#[test]
fn the_page_keeps_names_as_text() {
    let page = report_on_sigterm("page.html");
    assert_has(&page, &["&lt;/script&gt;&lt;img src=x&gt; 名", "<code>Stuck.ROWS</code>", "Leon Sorokin"]);
    assert!(!page.contains("<img") && page.len() < 300_000);
}

#[test]
fn the_reports_figures_are_the_programs() {
    const CELLS: f64 = 5000.0 * 1016.0;
    let report: Value = serde_json::from_str(&report_on_sigterm("data.json")).unwrap();
    let find = |list: &str, key: &str, value: &str| {
        let mut rows = report.pointer(list).and_then(Value::as_array).into_iter().flatten();
        rows.find(|row| row[key] == value).unwrap_or_else(|| panic!("no {value} in {list} of {report:#}"))
    };
    let rows = find("/heap/classes", "name", "Stuck$Row");
    assert_eq!([&rows["objects"], &rows["bytes"], &rows["retained"]], [5000, 5000 * 32, 5000 * (32 + 1016)]);
    let site = find("/run/allocation_sites", "class", "long[]");
    assert!((0.6..1.4).contains(&(site["bytes"].as_f64().unwrap() / CELLS)), "{site}");
    assert_has(site["frames"][0].as_str().unwrap(), &["Stuck.main(Stuck.java:"]);
    assert!(find("/run/resident", "name", "Java heap")["bytes"].as_f64().unwrap() > CELLS);
    assert!(find("/run/causes", "kind", "Young")["count"].as_u64().unwrap() >= 4);
    assert!(find("/heap/loaders", "name", "app")["metaspace"].as_u64().unwrap() > 1000);
    assert_eq!(find("/heap/threads", "name", "second")["state"], "BLOCKED");
}

#[test]
fn a_layout_accounts_for_every_byte() {
    let (jdk, folder) = (newest_jdk(), programs(&newest_jdk()));
    let layout = |class| {
        outcome(support::command(RJVM, &jdk).args(["--layout", class, "-cp", "out"]).current_dir(&folder))
    };
    let rows = [
        "Stuck$Row: 32 bytes, with 4 bytes of padding",
        "     8     8  double ",
        "    28     4   ",
        "(padding)",
        " 31-10 ",
    ];
    assert_has(&layout("Stuck$Row").1, &rows);
    assert_has(&layout("short[]").1, &["16 bytes and 2 for each element"]);
    assert!(
        matches!(layout("Absent"), (Some(1), _, errors) if errors.starts_with("Error: cannot load Absent"))
    );
}

#[test]
fn delegations_are_printed() {
    let (jdk, folder) = (newest_jdk(), programs(&newest_jdk()));
    let lines =
        output(support::command(RJVM, &jdk).args(["--loaders", "-cp", "out", "Show"]).current_dir(&folder));
    let own = "[loaders] Show: 'app' -> 'platform' -> 'bootstrap'; defined by 'app'\n";
    assert_has(
        &lines,
        &[own, "[loaders] java.lang.Object: 'app' -> 'bootstrap'; already defined by 'bootstrap'\n"],
    );
}
