//! Programs that were written for HotSpot's `libjvm.so` load ours instead.

use std::path::PathBuf;
use std::process::Command;

use jni::objects::JString;
use jni::{InitArgsBuilder, JavaVM};
use rjvm_classpath::Jdk;

fn library_folder() -> PathBuf {
    std::env::current_exe().unwrap().parent().unwrap().to_owned()
}

fn output(command: &mut Command) -> String {
    let output =
        command.env("RJVM_CACHE_DIR", concat!(env!("CARGO_TARGET_TMPDIR"), "/cache")).output().unwrap();
    assert!(output.status.success(), "{command:?}: {output:?}");
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn a_c_host() {
    let (jdk, folder) = (Jdk::find(None).unwrap().home, tempfile::tempdir().unwrap());
    output(Command::new(jdk.join("bin/javac")).args(["tests/Mapper.java", "-d"]).arg(folder.path()));
    let include = jdk.join("include");
    let host = folder.path().join("host");
    let mut cc = Command::new("cc");
    cc.arg("tests/host.c").arg("-I").arg(&include).arg("-I").arg(include.join("linux")).arg("-o").arg(&host);
    output(cc.arg("-L").arg(library_folder()).args(["-ljvm", "-pthread"]));
    let expected = "with an unknown option: -6\nignoring it: 0\nlisted: 1 1\njava.vm.name=rjvm 64-Bit Server VM\ncolour=red\n\
                    Java caught its fault: 1\nthe host caught: 1\na second VM: -5\n";
    let mut host = Command::new(host);
    host.env("LD_LIBRARY_PATH", library_folder()).current_dir(&folder);
    assert_eq!(
        output(&mut host),
        format!("{expected}destroyed: 0\nlisted: 0\nattaching: -1\nanother VM: -1\n")
    );
    assert_eq!(output(host.arg("exit")), format!("{expected}exiting with 0\n"));
}

#[test]
fn the_jni_crate() {
    let arguments = InitArgsBuilder::new().option("--no-cache").build().unwrap();
    let vm = JavaVM::with_libjvm(arguments, || Ok(library_folder().join("libjvm.so"))).unwrap();
    let mut env = vm.attach_current_thread().unwrap();
    let key = env.new_string("java.vm.name").unwrap();
    let descriptor = "(Ljava/lang/String;)Ljava/lang/String;";
    let name =
        env.call_static_method("java/lang/System", "getProperty", descriptor, &[(&key).into()]).unwrap();
    assert_eq!(
        String::from(env.get_string(&JString::from(name.l().unwrap())).unwrap()),
        "rjvm 64-Bit Server VM"
    );
}

#[test]
fn the_jdk_launcher() {
    let mut java = Command::new(Jdk::find(None).unwrap().home.join("bin/java"));
    java.arg(format!("-XXaltjvm={}", library_folder().display())).env_remove("LD_LIBRARY_PATH");
    assert!(output(java.arg("--version")).contains("\nrjvm "));
}
