//! Times a Rust host on rjvm's API, and through the `jni` crate on rjvm's and on HotSpot's `libjvm.so`.
//!
//!     cargo bench -p rjvm-libjvm --bench embedding
//!
//! The `jni` crate is used in its fastest way: unchecked calls with cached method IDs. A process has one
//! VM, so each host runs in a child, several times, and the best time counts.

use std::path::Path;
use std::process::Command;
use std::time::Instant;

use anyhow::{Result, ensure};
use jni::objects::{JObject, JString};
use jni::signature::{Primitive, ReturnType};
use jni::sys::jvalue;
use jni::{InitArgsBuilder, JavaVM, NativeMethod};
use rjvm_classpath::Jdk;

const ROUNDS: usize = 3;
const MEASURES: [&str; 5] = ["create and first call", "call", "call back", "short string", "1 MB array"];
const CALLS_BACK: i32 = 1000;
const TEXT: &str = "a short string";

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().collect();
    let times = match &arguments[1..] {
        [host, classes] if host == "api" => through_the_api(classes)?,
        [library, classes] if library.ends_with(".so") => through_jni(library, classes)?,
        _ => return compare(),
    };
    times.iter().for_each(|time| println!("{time}"));
    Ok(())
}

fn compare() -> Result<()> {
    let (jdk, classes, own) = (Jdk::find(None)?, tempfile::tempdir()?, std::env::current_exe()?);
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("../benches/embedding/Guest.java");
    let mut javac = Command::new(jdk.home.join("bin/javac"));
    ensure!(javac.arg("-d").arg(classes.path()).arg(source).status()?.success());

    let hosts = ["api".into(), own.with_file_name("libjvm.so"), jdk.lib_dir().join("server/libjvm.so")];
    let mut best = [[f64::MAX; MEASURES.len()]; 3];
    for (column, host) in (0..ROUNDS).flat_map(|_| hosts.iter().enumerate()) {
        let output = Command::new(&own).arg(host).arg(classes.path()).output()?;
        ensure!(output.status.success(), "{}: {output:?}", host.display());
        for (best, line) in best[column].iter_mut().zip(String::from_utf8(output.stdout)?.lines()) {
            *best = best.min(line.parse()?);
        }
    }
    println!("JDK {:<20}{:>24}{:>24}{:>14}", jdk.version, "rjvm's API", "rjvm's libjvm.so", "HotSpot");
    for (row, name) in MEASURES.iter().enumerate() {
        let cell = |time: f64| format!("{time:>12.0} ns{:>8.2}x", best[2][row] / time);
        println!("{name:<24}{}{}{:>11.0} ns", cell(best[0][row]), cell(best[1][row]), best[2][row]);
    }
    Ok(())
}

/// Nanoseconds for one run of `body`, in the fastest of many batches. The first ones warm the VM up.
fn time(batch: u32, mut body: impl FnMut() -> Result<bool>) -> Result<f64> {
    (0..100).try_fold(f64::MAX, |best, _| {
        let start = Instant::now();
        for _ in 0..batch {
            ensure!(body()?, "a wrong result");
        }
        Ok(best.min(start.elapsed().as_nanos() as f64 / f64::from(batch)))
    })
}

fn through_the_api(classes: &str) -> Result<[f64; 5]> {
    let start = Instant::now();
    let guest = rjvm::Vm::builder().class_path(classes).build()?.class("Guest")?;
    let add = guest.method("add", "(II)I")?;
    ensure!(add.call::<i32>((1, 2))? == 3);
    let created = start.elapsed().as_nanos() as f64;

    guest.define_native("next", |(value,): (i32,)| Ok(value + 1))?;
    let call_back = guest.method("callBack", "(I)I")?;
    let same = guest.method("same", "(Ljava/lang/String;)Ljava/lang/String;")?;
    let (last, bytes) = (guest.method("last", "([B)I")?, vec![7u8; 1 << 20]);
    Ok([
        created,
        time(5000, || Ok(add.call::<i32>((1, 2))? == 3))?,
        time(20, || Ok(call_back.call::<i32>((CALLS_BACK,))? == CALLS_BACK))? / f64::from(CALLS_BACK),
        time(2000, || Ok(same.call::<String>((TEXT,))? == TEXT))?,
        time(8, || Ok(last.call::<i32>((&bytes,))? == 7))?,
    ])
}

fn through_jni(library: &str, classes: &str) -> Result<[f64; 5]> {
    extern "C" fn next(_env: usize, _class: usize, value: i32) -> i32 {
        value + 1
    }

    let start = Instant::now();
    let options = InitArgsBuilder::new().option(format!("-Djava.class.path={classes}")).build()?;
    let vm = JavaVM::with_libjvm(options, || Ok(library))?;
    let mut env = vm.attach_current_thread()?;
    let guest = env.find_class("Guest")?;
    let call = |env: &mut jni::JNIEnv, method, arguments: &[jvalue]| {
        // SAFETY: each use passes the arguments of a method that returns an int.
        unsafe {
            env.call_static_method_unchecked(&guest, method, ReturnType::Primitive(Primitive::Int), arguments)
        }?
        .i()
    };
    let (add, one_and_two) =
        (env.get_static_method_id(&guest, "add", "(II)I")?, [jvalue { i: 1 }, jvalue { i: 2 }]);
    ensure!(call(&mut env, add, &one_and_two)? == 3);
    let created = start.elapsed().as_nanos() as f64;

    let native = NativeMethod { name: "next".into(), sig: "(I)I".into(), fn_ptr: next as *mut _ };
    env.register_native_methods(&guest, &[native])?;
    let call_back = env.get_static_method_id(&guest, "callBack", "(I)I")?;
    let same = env.get_static_method_id(&guest, "same", "(Ljava/lang/String;)Ljava/lang/String;")?;
    let (last, bytes) = (env.get_static_method_id(&guest, "last", "([B)I")?, vec![7u8; 1 << 20]);
    Ok([
        created,
        time(5000, || Ok(call(&mut env, add, &one_and_two)? == 3))?,
        time(20, || Ok(call(&mut env, call_back, &[jvalue { i: CALLS_BACK }])? == CALLS_BACK))?
            / f64::from(CALLS_BACK),
        time(2000, || {
            let given = env.new_string(TEXT)?;
            // SAFETY: the method takes and returns a string.
            let (returned, text) = unsafe {
                let argument = [jvalue { l: given.as_raw() }];
                let returned =
                    env.call_static_method_unchecked(&guest, same, ReturnType::Object, &argument)?;
                let returned = JString::from(returned.l()?);
                let text = String::from(env.get_string_unchecked(&returned)?);
                (returned, text)
            };
            [given, returned]
                .map(JObject::from)
                .into_iter()
                .try_for_each(|used| env.delete_local_ref(used))?;
            Ok(text == TEXT)
        })?,
        time(8, || {
            let array = env.byte_array_from_slice(&bytes)?;
            let result = call(&mut env, last, &[jvalue { l: array.as_raw() }])?;
            env.delete_local_ref(array)?;
            Ok(result == 7)
        })?,
    ])
}
