//! The cache and the boot image, which may change speed and nothing else.

use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::process::Command;

use rjvm_classpath::Jdk;
use tempfile::TempDir;

use crate::support::{self, RJVM};
use crate::{newest_jdk, outcome, output, programs};

/// A folder of programs, with a cache of its own.
struct User {
    jdk: Jdk,
    folder: TempDir,
}

impl User {
    fn new(jdk: Jdk) -> User {
        User { folder: programs(&jdk), jdk }
    }

    /// A line of Bash, in which `rjvm` takes `$OPTIONS` first.
    fn shell(&self, line: &str) -> Command {
        let mut bash = support::command("bash", &self.jdk);
        bash.args(["-c", &format!("rjvm() {{ \"$0\" $OPTIONS \"$@\"; }}; {line}"), RJVM]);
        bash.current_dir(&self.folder).env("RJVM_CACHE_DIR", self.folder.path().join("cache"));
        bash
    }

    /// What the log says of the boot image in a run that must otherwise go as usual.
    fn boot(&self, options: &str) -> String {
        let said = output(&mut self.shell(&format!("rjvm -Xlog:cache::none {options} -jar lib/app.jar a")));
        assert!(said.contains("\n[97]\n"), "{said}");
        said.lines().find(|line| line.contains(" image") || line.starts_with("Not")).unwrap().to_owned()
    }

    fn files(&self, extension: &str) -> Vec<PathBuf> {
        let all = fs::read_dir(self.folder.path().join("cache")).unwrap().map(|file| file.unwrap().path());
        all.filter(|path| path.extension().is_some_and(|own| own == extension)).collect()
    }
}

#[test]
fn a_resumed_vm_knows_its_surroundings_as_a_booted_one_does() {
    let runs = [
        "rjvm -cp out Surroundings",
        "cd каталог*; TZ=Asia/Tokyo SURROUNDINGS=yes LD_LIBRARY_PATH=/a:/b rjvm -ea -Xint -cp ../out Surroundings",
        "rm -f log; rjvm -Xmx40m -XX:ActiveProcessorCount=7 -cp out Surroundings >> log; cat log",
        "rjvm -Duser.home=/h -Duser.name=é -Djava.io.tmpdir=lib -Duser.timezone=UTC -Dhttp.proxyHost=p -Da.b= -cp out Surroundings",
        "cd каталог*; LC_ALL=C rjvm -cp ../../${OLDPWD##*/}/out -Djava.library.path=x Surroundings || true",
        "rjvm --train -Duser.language=de -Dfile.encoding=ISO-8859-1 -XX:AutoBoxCacheMax=999 -XX:MaxDirectMemorySize=1m \
         --add-modules java.sql -cp out Surroundings",
    ];
    for user in support::jdks().into_iter().map(User::new) {
        for run in runs {
            let with = |options| output(user.shell(run).env("OPTIONS", options));
            assert_eq!(with(""), with("--no-cache"), "{run} on {}", user.jdk.version);
        }
        assert_eq!(user.files("image").len(), 3, "one for each locale, and one for the settings");
    }
}

#[test]
fn only_properties_that_the_boot_read_need_an_image_of_their_own() {
    let user = User::new(newest_jdk());
    let usual = user.boot("").replace("Built", "Mapped");
    assert_eq!(user.boot("-Duser.timezone=UTC -Djava.awt.headless=true -Dname=1 -ea -Xmx32m"), usual);
    assert!(user.boot("-Djdk.serialFilter=*").ends_with("jdk.serialFilter builds one"));
    assert!(user.boot("-Djdk.serialFilter=*").starts_with("Built"));
    assert_eq!(user.boot("-Xbootclasspath/a:out"), "Booted without an image: classes are added to the JDK's");
    assert_eq!(user.boot("-Xshare:off"), "Not using the cache: it is turned off");

    assert!(output(&mut user.shell("rjvm --cache-info")).contains(" MiB in 2 files\n"));
    output(&mut user.shell("rjvm --cache-clear"));
    assert_eq!(user.files("image").len(), 0);
}

#[test]
fn random_values_differ_and_nothing_of_a_run_is_stored() {
    let user = User::new(newest_jdk());
    let run = "TOKEN=secret1 rjvm --train -Dapp.key=secret2 -Duser.home=/secret3 -cp out:secret4 Surroundings secret5";
    let [first, second] = [(); 2].map(|()| output(&mut user.shell(run)));
    assert_eq!(first.lines().zip(second.lines()).filter(|(a, b)| a != b).count(), 6, "{first}{second}");
    let folder = user.folder.path().file_name().unwrap().to_str().unwrap();
    let found = outcome(&mut user.shell(&format!("grep -rlE 'secret[1-5]|{folder}' cache")));
    assert_eq!((found.0, &*found.1), (Some(1), ""));
}

#[test]
fn a_damaged_image_is_replaced() {
    let user = User::new(newest_jdk());
    user.boot("");
    let [image] = &*user.files("image") else { panic!("one image") };
    for truncates in [false, true] {
        assert!(user.boot("").starts_with("Mapped"));
        let file = File::options().write(true).open(image).unwrap();
        let before = file.metadata().unwrap();
        if truncates { file.set_len(before.len() / 2) } else { file.write_all_at(&[0xA5; 64], 300_000) }
            .unwrap();
        file.set_modified(before.modified().unwrap()).unwrap();
        assert!(user.boot("").starts_with("Built"));
    }
}

#[test]
fn runs_go_on_silently_whatever_the_state_of_the_folder() {
    let user = User::new(newest_jdk());
    let usual = outcome(&mut user.shell("rjvm --no-cache -jar lib/app.jar a"));
    for trouble in [
        "export RJVM_CACHE_DIR=/dev/null/cache",
        "unset RJVM_CACHE_DIR XDG_CACHE_HOME HOME",
        "export RJVM_CACHE_LIMIT=1",
        "mkdir -m 777 open; export RJVM_CACHE_DIR=open",
        "export RJVM_CACHE_DIR=small; ulimit -f 1024",
    ] {
        assert_eq!(
            outcome(&mut user.shell(&format!("{trouble}; rjvm -jar lib/app.jar a"))),
            usual,
            "{trouble}"
        );
    }
    assert_eq!(output(&mut user.shell("find cache open small -name '*.image' -o -name '*.partial'")), "");

    let at_once = outcome(
        &mut user.shell("for n in {1..20}; do rjvm -jar lib/app.jar a > said$n & done; wait; cat said*"),
    );
    assert_eq!(at_once, (Some(0), usual.1.repeat(20), String::new()));
    assert_eq!((user.files("image").len(), user.files("partial").len()), (1, 0));
}
