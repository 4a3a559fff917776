//! What the JDK asks about the VM and its features.

use rjvm_gc::CollectionKind;
use rjvm_runtime::{JResult, KnownClass, Obj, Thread, Value, args};

use crate::builtin::adapter::{natives, never, nothing, null};
use crate::builtin::lang::system::since_epoch;

/// An id of the process, from a C function without preconditions.
macro_rules! id {
    ($function:ident) => {
        // SAFETY: it takes no argument and cannot fail.
        |_: &Thread| i64::from(unsafe { libc::$function() })
    };
}

natives! {
    "jdk/internal/misc/VM" {
        "getuid" => id!(getuid),
        "geteuid" => id!(geteuid),
        "getgid" => id!(getgid),
        "getegid" => id!(getegid),
        "getNanoTimeAdjustment" => nano_time_adjustment,
        "getRuntimeArguments" => runtime_arguments,
    }
    // HotSpot's class-data archive is never in use.
    "jdk/internal/misc/CDS" {
        "isDumpingClassList0" | "isDumpingArchive0" | "isSharingEnabled0" | "needsClassInitBarrier0" => never,
        "getCDSConfigStatus" => |_: &Thread| 0,
        "getRandomSeedForDumping" => |_: &Thread| 0i64,
        "initializeFromArchive" | "defineArchivedModules" | "logLambdaFormInvoker" => nothing,
    }
    "java/lang/invoke/LambdaProxyClassArchive" {
        "addToArchive" => nothing,
        "findFromArchive" => null,
    }
    "jdk/internal/misc/PreviewFeatures" {
        "isPreviewEnabled" => |thread: &Thread| thread.vm().options.enable_preview,
    }
    "jdk/internal/vm/ContinuationSupport" {
        "isSupported0" => |_: &Thread| true,
    }
    // Remote objects are given up only after a full collection, which RMI asks for if none comes.
    "sun/rmi/transport/GC" {
        "maxObjectInspectionAge" => millis_since_full_collection,
    }
    "java/util/concurrent/atomic/AtomicLong" {
        "VMSupportsCS8" => |_: &Thread| true,
    }
    // The Vector API then runs its own scalar code.
    "jdk/internal/vm/vector/VectorSupport" {
        "registerNatives" => |_: &Thread| 0,
        "getMaxLaneCount" => |_: &Thread| -1,
        "getCPUFeatures" => |thread: &Thread| thread.new_string(""),
    }
    "jdk/internal/perf/Perf" {
        "createLong" => |thread: &Thread, _: Obj, _: Obj, _: i32, _: i32, value: i64| counter(thread, &value.to_ne_bytes()),
        "createByteArray" => |thread: &Thread, _: Obj, _: Obj, _: i32, _: i32, value: Obj, length: i32| {
            let mut bytes = value.to_vec();
            bytes.resize(length.max(0) as usize, 0);
            counter(thread, &bytes)
        },
        "highResCounter" => |thread: &Thread| thread.vm().started.elapsed().as_nanos() as i64,
        "highResFrequency" => |_: &Thread| 1_000_000_000i64,
        "detach" => nothing,
    }
}

fn millis_since_full_collection(thread: &Thread) -> i64 {
    let last = thread.vm().collector_record(CollectionKind::Full).last;
    last.map_or(thread.vm().started, |pause| pause.collection.start).elapsed().as_millis() as i64
}

/// The nanoseconds since `seconds` after the epoch, or -1 if that is too far away.
fn nano_time_adjustment(_: &Thread, seconds: i64) -> i64 {
    let now = since_epoch();
    let difference =
        (now.as_secs() as i64).checked_sub(seconds).filter(|difference| difference.unsigned_abs() < 1 << 32);
    difference.map_or(-1, |difference| difference * 1_000_000_000 + i64::from(now.subsec_nanos()))
}

pub(crate) fn runtime_arguments(thread: &Thread) -> JResult<Obj> {
    let (string, arguments) = (thread.known_class(KnownClass::String)?, &thread.vm().options.vm_arguments);
    thread.collect_array(string, arguments, |argument| {
        crate::platform_string(thread, argument.as_encoded_bytes())
    })
}

/// A counter lives on the heap, so that the boot image can hold it.
fn counter(thread: &Thread, initial: &[u8]) -> JResult<Option<Obj>> {
    let (class, bytes) = (thread.boot_class("java/nio/ByteBuffer")?, thread.new_primitive_array(initial)?);
    thread.call_static(class, "wrap", "([B)Ljava/nio/ByteBuffer;", args![bytes]).map(Value::object)
}
