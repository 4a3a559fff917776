//! The counters that another VM publishes, which `jps`, `jcmd` and `jstat` read when they run on this one.

use rjvm_runtime::exception::names;
use rjvm_runtime::{JResult, Obj, Thread, args};

use crate::builtin::natives;
use crate::by_name;

natives! {
    "jdk/internal/perf/Perf" {
        "attach" => |thread: &Thread, _: Obj, _user: Option<Obj>, pid: i32| map_counters(thread, pid),
        "attach0" => |thread: &Thread, _: Obj, pid: i32| map_counters(thread, pid),
    }
}

fn map_counters(thread: &Thread, pid: i32) -> JResult<Option<Obj>> {
    let folders = std::fs::read_dir("/tmp").into_iter().flatten().flatten();
    let of_users = folders.filter(|folder| folder.file_name().as_encoded_bytes().starts_with(b"hsperfdata_"));
    let mut files = of_users.map(|folder| folder.path().join(pid.to_string()));
    let Some((size, path)) =
        files.find_map(|path| Some((path.symlink_metadata().ok().filter(|it| it.is_file())?.len(), path)))
    else {
        return Err(thread.throw_new(names::ILLEGAL_ARGUMENT_EXCEPTION, "Process not found"));
    };
    let name = thread.new_string(&path.to_string_lossy())?;
    let file = thread.construct(
        thread.boot_class("java/io/FileInputStream")?,
        "(Ljava/lang/String;)V",
        args![name],
    )?;
    let channel = thread.call_virtual(file, "getChannel", "()Ljava/nio/channels/FileChannel;", &[])?.object();
    let mode = by_name::get_static(thread, "java/nio/channels/FileChannel$MapMode", "READ_ONLY")?;
    let descriptor = "(Ljava/nio/channels/FileChannel$MapMode;JJ)Ljava/nio/MappedByteBuffer;";
    let buffer =
        thread.call_virtual(thread.non_null(channel)?, "map", descriptor, args![mode, 0i64, size as i64])?;
    thread.call_virtual(file, "close", "()V", &[]).map(|_| buffer.object())
}
