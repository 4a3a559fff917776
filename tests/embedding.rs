//! The Rust API beyond its documented examples. A process has one VM, so one test has all the steps.

use rjvm::{Class, Error, Object, Result, Vm};

fn thrown<T: std::fmt::Debug>(result: Result<T>) -> String {
    match result {
        Err(Error::Exception(exception)) => exception.to_string(),
        other => panic!("expected an exception, got {other:?}"),
    }
}

fn signal_handlers() -> Vec<usize> {
    let handler = |signal| {
        // SAFETY: all zeroes is a valid `sigaction`, which the call only writes to.
        unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            libc::sigaction(signal, std::ptr::null(), &mut action);
            action.sa_sigaction
        }
    };
    // The VM takes `SIGXFSZ` only from its default, which would end the host.
    (1..32).filter(|&signal| signal != libc::SIGXFSZ).map(handler).collect()
}

#[test]
fn a_host_uses_the_vm_until_java_exits() -> Result<()> {
    let refusal = Vm::builder().option("-Xmxlots").build().unwrap_err();
    assert_eq!(refusal.to_string(), "cannot create the Java VM: Invalid maximum heap size: -Xmxlots");

    extern "C" fn on_child(_: libc::c_int) {}
    // SAFETY: the handler does nothing.
    unsafe { libc::signal(libc::SIGCHLD, on_child as *const () as usize) };
    let handlers = signal_handlers();
    let vm = Vm::builder().max_heap(32 << 20).option("--no-cache").build()?;
    let child: Object = vm.class("java.lang.ProcessBuilder")?.construct((["true"],))?.call("start", ())?;
    assert_eq!(child.call::<i32>("waitFor", ())?, 0);
    assert_eq!(signal_handlers(), handlers);
    overloads_are_chosen_as_in_java(vm)?;
    wrong_types_are_exceptions(vm)?;
    handles_survive_collections_and_threads(vm)?;
    failures_cross_closures(vm)?;

    assert!(matches!(vm.class("java.lang.System")?.call::<()>("exit", (7,)), Err(Error::Exited(7))));
    assert!(matches!(vm.object("too late"), Err(Error::Exited(7))));
    Ok(())
}

fn overloads_are_chosen_as_in_java(vm: Vm) -> Result<()> {
    let text = vm.class("java.lang.StringBuilder")?.construct(())?;
    text.call::<()>("append", (65u16,))?;
    text.call::<()>("append", (65i8,))?;
    text.call::<()>("append", (0.1f32,))?;
    text.call::<()>("append", ([66u16, 67],))?;
    text.call::<()>("append", (true,))?;
    assert_eq!(text.call::<String>("toString", ())?, "A650.1BCtrue");

    let list = vm.class("java.util.ArrayList")?.construct(())?;
    [5, 1, 0].into_iter().try_for_each(|number| list.call("add", (number,)))?;
    assert_eq!(list.call::<i32>("remove", (0,))?, 5);
    assert!(list.call::<bool>("remove", (vm.object(0)?,))?);
    assert_eq!(list.call::<String>("toString", ())?, "[1]");

    let string = vm.class("java.lang.String")?;
    assert_eq!(string.call::<String>("format", ("%d %s", 1, "a"))?, "1 a");
    assert_eq!(string.call::<String>("format", ("%s %s", ["a", "b"]))?, "a b");
    assert_eq!(string.call::<String>("format", ("none",))?, "none");
    let longs: Object = vm.class("java.util.stream.LongStream")?.call("of", (1, 2i8, 3i64))?;
    assert_eq!(longs.call::<i64>("sum", ())?, 6);

    let appendable = vm.class("java.lang.Appendable")?;
    let implement = |name| appendable.implement().method(name, |(_,): (u16,)| Ok(None::<Object>)).build();
    assert!(thrown(implement("append")).contains("java.lang.Appendable.append may be append("));
    assert!(implement("append(C)")?.call::<Option<Object>>("append", (65u16,))?.is_none());
    Ok(())
}

fn wrong_types_are_exceptions(vm: Vm) -> Result<()> {
    let math = vm.class("java.lang.Math")?;
    assert_eq!(thrown(vm.class("Absent")), "java.lang.ClassNotFoundException: Absent");
    assert_eq!(
        thrown(math.call::<i32>("abs", ("x",))),
        "java.lang.NoSuchMethodError: static java.lang.Math.abs(java.lang.String)"
    );
    assert_eq!(
        thrown(math.call::<i32>("abs", (1.5,))),
        "java.lang.ClassCastException: expected int, found double"
    );
    assert_eq!(
        thrown(vm.object([1, 2])?.to::<Vec<u8>>()),
        "java.lang.ClassCastException: expected an array of u8, found [I"
    );
    let with_null: Object = vm.class("java.util.Arrays")?.call("copyOf", (["a"], 2))?;
    assert_eq!(
        thrown(with_null.to::<Vec<Object>>()),
        "java.lang.ClassCastException: expected an object, found null"
    );
    let long: Class = vm.class("java.lang.Long")?.get("TYPE")?;
    let matrix: Object = vm.class("java.lang.reflect.Array")?.call("newInstance", (long, [2, 3]))?;
    assert_eq!(
        thrown(matrix.to::<Vec<i64>>()),
        "java.lang.ClassCastException: expected an array of i64, found [[J"
    );
    assert_eq!(matrix.to::<Vec<Object>>()?[1].to::<Vec<i64>>()?, [0; 3]);
    assert_eq!(thrown(vm.object("a")?.call::<()>("<init>", ("b",))), "java.lang.NoSuchMethodError: <init>");
    let length = vm.class("java.lang.String")?.method("length", "()I")?;
    assert!(thrown(length.call::<i32>((&math,))).starts_with("java.lang.ClassCastException"));
    assert!(thrown(length.call::<i32>(())).starts_with("java.lang.NullPointerException"));
    assert!(thrown(length.call::<i32>(("a", 1))).starts_with("java.lang.IllegalArgumentException"));
    Ok(())
}

fn handles_survive_collections_and_threads(vm: Vm) -> Result<()> {
    let counter = vm.class("java.util.concurrent.atomic.AtomicLong")?.construct(())?;
    let work = || {
        // Far more in all than the heap holds, so dropped handles must let their objects go.
        (0..50).try_for_each(|_| {
            let bytes: Object = vm.object(vec![1u8; 1 << 20])?;
            counter.call::<()>("addAndGet", (bytes.to::<Vec<u8>>()?.len() as i64,))
        })
    };
    std::thread::scope(|scope| {
        [(); 4].map(|()| scope.spawn(work)).into_iter().try_for_each(|t| t.join().unwrap())
    })?;
    vm.class("java.lang.System")?.call::<()>("gc", ())?;
    assert_eq!(counter.call::<i64>("get", ())?, 200 << 20);
    Ok(())
}

#[derive(Debug)]
struct Unprintable;

impl std::fmt::Display for Unprintable {
    fn fmt(&self, _: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        panic!("while printing")
    }
}

impl std::error::Error for Unprintable {}

fn failures_cross_closures(vm: Vm) -> Result<()> {
    let integer = vm.class("java.lang.Integer")?;
    let parse = move |(text,): (String,)| match &*text {
        "error" => Err("refused".into()),
        "unprintable" => Err(Unprintable.into()),
        "panic" => panic!("on purpose"),
        _ => Ok(integer.call::<i32>("parseInt", (text,))?),
    };
    let function = vm.class("java.util.function.Function")?.implement().method("apply", parse).build()?;
    let apply = |text: &str| function.call::<i32>("apply", (text,));
    assert_eq!(apply("12")?, 12);
    assert_eq!(thrown(apply("x")), "java.lang.NumberFormatException: For input string: \"x\"");
    let wrong = vm
        .class("java.util.random.RandomGenerator")?
        .implement()
        .method("nextLong", |()| Ok("text"))
        .build()?;
    assert_eq!(
        thrown(wrong.call::<i64>("nextLong", ())),
        "java.lang.ClassCastException: expected long, found java.lang.String"
    );
    assert_eq!(thrown(apply("error")), "java.lang.RuntimeException: refused");
    assert_eq!(thrown(apply("panic")), "java.lang.RuntimeException: Rust code panicked: on purpose");
    assert_eq!(
        thrown(apply("unprintable")),
        "java.lang.RuntimeException: Rust code panicked: while printing"
    );
    Ok(())
}
