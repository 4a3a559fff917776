//! `-Xlog`, from the option to the file.

use std::fs;

use rjvm_options::{Level, Log, LogConfig};

fn open(settings: &[&str]) -> Log {
    let mut config = LogConfig::default();
    settings.iter().for_each(|setting| config.apply(setting).unwrap());
    Log::open(&config).unwrap()
}

#[test]
fn the_last_matching_selection_decides() {
    let log = open(&["gc*=debug,gc+heap=off", "class+load"]);
    assert!(log.enabled("gc", Level::Debug) && log.enabled("gc,age", Level::Debug));
    assert!(!log.enabled("gc", Level::Trace) && !log.enabled("gc,heap", Level::Error));
    assert!(log.enabled("class,load", Level::Info) && !log.enabled("class", Level::Info));
    assert!(log.enabled("os", Level::Warning) && !open(&["disable"]).enabled("os", Level::Error));

    let quiet = open(&[]);
    quiet.set_verbose("gc", true);
    assert!(quiet.enabled("gc", Level::Info) && quiet.is_verbose("gc"));
}

#[test]
fn decorators_are_padded_to_the_widest_so_far() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("a:b.log");
    let log = open(&["disable", &format!("gc*:file=\"{}\":tags,level", file.display())]);
    log.write("gc", Level::Info, format_args!("one"));
    log.write("gc,heap", Level::Warning, format_args!("two"));
    log.write("gc", Level::Debug, format_args!("hidden"));
    log.write("gc", Level::Info, format_args!("three\nfour"));
    let expected =
        "[info][gc] one\n[warning][gc,heap] two\n[info   ][gc     ] three\n[info   ][gc     ] four\n";
    assert_eq!(fs::read_to_string(file).unwrap(), expected);
}

#[test]
fn files_rotate_and_an_earlier_run_is_kept() {
    let folder = tempfile::tempdir().unwrap();
    let read = |name| fs::read_to_string(folder.path().join(name)).unwrap();
    fs::write(folder.path().join("gc.log"), "earlier").unwrap();
    let log = open(&[&format!("gc:{}/gc.log:none:filecount=3,filesize=4", folder.path().display())]);
    (0..5).for_each(|line| log.write("gc", Level::Info, format_args!("{line}")));
    assert_eq!(
        ["gc.log.0", "gc.log.1", "gc.log.2", "gc.log"].map(read),
        ["earlier", "0\n1\n", "2\n3\n", "4\n"]
    );
}
