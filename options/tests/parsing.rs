//! Both layers of options, from the command line to `Options`.

use std::ffi::OsString;
use std::fs;

use rjvm_options::{Command, CommandLine, Flag, Host, Main, OptionError, Options, Origin, help};

#[derive(Default)]
struct FakeHost<'a> {
    variables: &'a [(&'a str, &'a str)],
    remarks: Vec<String>,
}

impl Host for FakeHost<'_> {
    fn variable(&self, name: &str) -> Option<OsString> {
        self.variables.iter().find(|(known, _)| *known == name).map(|(_, value)| value.into())
    }

    fn remark(&mut self, line: &[u8]) {
        self.remarks.push(String::from_utf8_lossy(line).into_owned());
    }
}

fn parse_on(host: &mut FakeHost, feature: u32, line: &str) -> Result<(CommandLine, Options), OptionError> {
    let line = CommandLine::parse(line.split(' ').map(OsString::from), host)?;
    let options = Options::parse(&line.vm_options(feature), feature, host)?;
    Ok((line, options))
}

fn parse(line: &str) -> Result<(CommandLine, Options), OptionError> {
    parse_on(&mut FakeHost::default(), 25, line)
}

#[test]
fn options_end_at_the_program() {
    let (line, options) =
        parse("-Xmx1g -cp lib -Da=1 -Da=2=3 -Db --gc-stress -jar app.jar -Xmx1k @x").unwrap();
    assert_eq!(line.command, Command::Run(Main::Jar("app.jar".into())));
    assert_eq!(line.program_arguments, ["-Xmx1k", "@x"]);
    assert_eq!(options.flags.max_heap_size, Some(1 << 30));
    assert_eq!(options.vm_arguments, ["-Xmx1g", "-Da=1", "-Da=2=3", "-Db"]);
    for (key, value) in
        [("a", "2=3"), ("b", ""), ("java.class.path", "app.jar"), ("sun.java.command", "app.jar -Xmx1k @x")]
    {
        assert_eq!(options.property(key).unwrap(), value);
    }
}

#[test]
fn module_options_become_numbered_properties() {
    let (line, options) =
        parse("-p mods --add-opens a/b=c --add-opens=d/e=f --patch-module m=x:y -m m/p.C 1").unwrap();
    assert_eq!(line.command, Command::Run(Main::Module("m/p.C".into())));
    for (key, value) in [
        ("path", "mods"),
        ("addopens.0", "a/b=c"),
        ("addopens.1", "d/e=f"),
        ("patch.0", "m=x:y"),
        ("main", "m"),
    ] {
        assert_eq!(options.property(&format!("jdk.module.{key}")).unwrap(), value);
    }
    assert_eq!(options.patch_modules, [("m".to_owned(), vec!["x".into(), "y".into()])]);
    assert_eq!(options.vm_arguments[0], "--module-path=mods");
}

#[test]
fn variables_surround_the_command_line() {
    let variables = &[
        ("JAVA_TOOL_OPTIONS", "-Da=tool -Db=tool -Dc=tool -Dd='to ol'"),
        ("JDK_JAVA_OPTIONS", "-Da=jdk -Db=jdk -Dc=jdk"),
        ("_JAVA_OPTIONS", "-Da=last"),
        ("CLASSPATH", "classes"),
    ];
    let mut host = FakeHost { variables, ..FakeHost::default() };
    let (_, options) = parse_on(&mut host, 25, "-Da=line -Db=line Main").unwrap();
    let values = ["a", "b", "c", "d", "java.class.path"].map(|key| options.property(key).unwrap());
    assert_eq!(values, ["last", "line", "jdk", "to ol", "classes"]);
    assert_eq!(host.remarks[0], "NOTE: Picked up JDK_JAVA_OPTIONS: -Da=jdk -Db=jdk -Dc=jdk");
    assert_eq!(host.remarks[2], "Picked up _JAVA_OPTIONS: -Da=last");

    let mut host = FakeHost { variables: &[("JDK_JAVA_OPTIONS", "-jar x")], ..FakeHost::default() };
    let refusal = parse_on(&mut host, 25, "Main").unwrap_err().to_string();
    assert_eq!(refusal, "Error: Option -jar is not allowed in environment variable JDK_JAVA_OPTIONS");
}

#[test]
fn files_and_wildcards_are_expanded() {
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path().display();
    fs::write(folder.path().join("a.jar"), "").unwrap();
    fs::write(folder.path().join("vm"), "-Xss2m\n'-Dq=a b'").unwrap();
    fs::write(
        folder.path().join("args"),
        format!("-cp\r\n{root}/*:none/* -XX:VMOptionsFile={root}/vm Main @one"),
    )
    .unwrap();
    let (line, options) = parse(&format!("@{root}/args @two")).unwrap();
    assert_eq!(line.program_arguments, ["@one", "@two"]);
    assert_eq!(options.property("java.class.path").unwrap(), &*format!("{root}/a.jar:none/*"));
    assert_eq!((options.thread_stack_size, options.property("q").unwrap()), (2 << 20, "a b".as_ref()));
    assert_eq!(parse("@@Main").unwrap().0.command, Command::Run(Main::Class("@Main".into())));
}

#[test]
fn the_closest_assertion_directive_wins() {
    let assertions =
        parse("-ea:a... -da:a.b... -ea:a.b.Kept -da:... -ea -ea:java.util... M").unwrap().1.assertions;
    let enabled = |name: &str| assertions.enabled_for(name.as_bytes(), name.starts_with("java/"));
    assert_eq!(["a/X", "a/c/X", "a/b/Kept", "other/X", "java/util/zip/X"].map(enabled), [true; 5]);
    assert_eq!(["a/b/X", "a/b/c/X", "Unnamed", "java/lang/X"].map(enabled), [false; 4]);
}

#[test]
fn refusals_name_the_option() {
    let cases = [
        ("-cp", "Error: -cp requires class path specification"),
        ("--add-opens -x", "Error: --add-opens requires modules to be specified"),
        ("@absent", "Error: could not open `absent'"),
        ("--foo", "Unrecognized option: --foo"),
        ("-Xmx1x", "Invalid maximum heap size: -Xmx1x"),
        ("-Xmx99999999999t", "Invalid maximum heap size: -Xmx99999999999t"),
        ("-XX:+NewRatio", "Unexpected +/- setting in VM option 'NewRatio'"),
        ("-XX:UseTLAB", "Missing +/- setting for VM option 'UseTLAB'"),
        ("-XX:NewRatio=-1", "Improperly specified VM option 'NewRatio=-1'"),
        ("-XX:+UseTLA", "Unrecognized VM option 'UseTLA'\nDid you mean '(+/-)UseTLAB'?"),
        ("-XX:+UseBiasedLocking", "Unrecognized VM option 'UseBiasedLocking'"),
        ("-Xmx1k", "Error occurred during initialization of VM\nToo small maximum heap"),
        ("-javaagent:a.jar", "rjvm does not support agents: -javaagent:a.jar"),
        ("-Xlog:gc=loud", "Invalid -Xlog option '-Xlog:gc=loud': Invalid level 'loud' in log selection."),
    ];
    for (line, message) in cases {
        assert_eq!(parse(line).unwrap_err().to_string(), message);
    }
}

#[test]
fn launch_scripts_keep_working() {
    let script = "-server -XX:+UseG1GC -XX:G1HeapRegionSize=8m -XX:TieredStopAtLevel=1 -XX:+UseBiasedLocking -Xshare:auto M";
    assert!(parse_on(&mut FakeHost::default(), 17, script).is_ok());
    assert!(parse("-XX:PermSize=1m --foo -XX:+IgnoreUnrecognizedVMOptions M").is_ok());
}

#[test]
fn flags_are_found_by_name() {
    let mut flags = parse("-Xmn0x10m -XX:-UseTLAB M").unwrap().1.flags;
    flags.max_heap_size = Some(1 << 26);
    let describe = |name| Flag::named(name).map(|flag| (flag.value(&flags), flag.origin(&flags))).unwrap();
    assert_eq!(describe("NewSize"), ("16777216".into(), Origin::CommandLine));
    assert_eq!(describe("MaxHeapSize"), ("67108864".into(), Origin::Ergonomic));
    assert_eq!(describe("NewRatio"), ("2".into(), Origin::Default));
    assert!(flags.is_given("UseTLAB") && !flags.use_tlab);
    let row = "   size_t MaxHeapSize                              = 67108864                                  {product} {ergonomic}\n";
    assert!(flags.table().contains(row));
}

#[test]
fn a_list_flag_keeps_every_value() {
    let flags = parse("-XX:OnOutOfMemoryError=first -XX:OnOutOfMemoryError=second M").unwrap().1.flags;
    assert_eq!(flags.on_out_of_memory_error.unwrap(), "first\nsecond");
}

#[test]
fn scrambled_options_are_parsed_or_refused() {
    let text = help::usage() + &help::extra();
    let options: Vec<_> =
        text.split([' ', ',', '<', '[', '\n']).filter(|word| word.starts_with('-')).collect();
    let tails = ["", "", "=", ":", "0", "1k", "\"", "é", "=18446744073709551615", "gc*=off:::", "...", " x"];
    let mut random = fastrand::Rng::with_seed(7);
    let accepted = (0..20_000).filter(|_| {
        let mut word = || [*random.choice(&options).unwrap(), random.choice(tails).unwrap()].concat();
        parse(&[word(), word()].join(" ")).is_ok()
    });
    assert!((1000..19_000).contains(&accepted.count()));
}
