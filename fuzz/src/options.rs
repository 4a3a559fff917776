//! Command lines, argument files and the variables that hold options.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

use rjvm_options::{CommandLine, Host, Options, help};

/// Typical lines, and each option that the help names.
pub fn seeds() -> Vec<Vec<u8>> {
    let lines = [
        "-cp 'a b:*' -Dkey=\"two\\\r\n  lines\" # remark\n-ea:p... -da:p.C Main argument",
        "-Xms8m -Xmx1g -Xmn4m -Xss512k -XX:SurvivorRatio=6 -XX:MaxRAMPercentage=12.5 -jar app.jar",
        "-Xlog:gc*=debug,class+load=off:file=gc-%p.log:uptime,tags:filecount=2,filesize=1m -version",
        "--add-opens a.b=ALL-UNNAMED --add-modules=a,b -p mods --enable-preview -m app",
        "--source 17 -verbose:gc -XX:+PrintGCDetails Main.java\0-Xmx64m '-Da=b c'",
        "Main\0-XX:MaxMetaspaceSize=20m -XX:NewRatio=3 -XX:-UseTLAB",
    ];
    let help = help::usage() + &help::extra();
    let named = help.split_whitespace().filter(|word| word.starts_with('-'));
    let named =
        named.map(|word| word.split_once('<').map_or(word.to_owned(), |(name, _)| format!("{name}16m")));
    lines.map(String::from).into_iter().chain(named).map(String::into_bytes).collect()
}

/// Gives every variable the same value.
struct Variables<'a>(&'a [u8]);

impl Host for Variables<'_> {
    fn variable(&self, _: &str) -> Option<OsString> {
        (!self.0.is_empty()).then(|| OsStr::from_bytes(self.0).into())
    }

    fn remark(&mut self, _: &[u8]) {}
}

/// The input is an argument file, then after a NUL the value of the variables.
pub fn run(bytes: &[u8]) -> bool {
    // Without slashes, an option cannot name a file outside the working folder.
    let bytes: Vec<u8> = bytes.iter().map(|&byte| if byte == b'/' { b'_' } else { byte }).collect();
    let mut parts = bytes.split(|&byte| byte == 0);
    let (file, mut host) = (parts.next().unwrap_or_default(), Variables(parts.next().unwrap_or_default()));
    let line = crate::with_file(file, |path| {
        CommandLine::parse([OsString::from(format!("@{}", path.display()))], &mut host)
    });
    let feature = [17, 21, 25][bytes.len() % 3];
    let options = line.and_then(|line| Options::parse(&line.vm_options(feature), feature, &mut host));
    options.map(|options| options.flags.listing()).map_err(|error| error.to_string()).is_ok()
}
