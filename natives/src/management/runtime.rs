//! The beans of the runtime, of class loading and of compilation.

use std::sync::atomic::Ordering::Relaxed;
use std::time::UNIX_EPOCH;

use rjvm_runtime::exception::names;
use rjvm_runtime::{Change, JResult, Obj, Thread};

use super::threads::Switch;
use crate::builtin::lang::system::processor_count;
use crate::builtin::misc::vm::runtime_arguments;
use crate::builtin::natives;

const CLASS_LOG: &str = "class,load";

natives! {
    "sun/management/VMManagementImpl" {
        "getVersion0" => |t: &Thread| t.new_string(if t.vm().has(Change::ManagementVersion4) { "4.0" } else { "3.0" }),
        "initOptionalSupportFields" => declare_support,
        "isThreadContentionMonitoringEnabled" => |_: &Thread| Switch::Contention.is_on(),
        "isThreadCpuTimeEnabled" => |_: &Thread| Switch::CpuTime.is_on(),
        "isThreadAllocatedMemoryEnabled" => |_: &Thread| Switch::Allocation.is_on(),
        "getTotalClassCount" => |t: &Thread| t.vm().area.classes_loaded.load(Relaxed) as i64,
        "getUnloadedClassCount" => |t: &Thread| t.vm().area.classes_unloaded.load(Relaxed) as i64,
        "getVerboseClass" => |t: &Thread| t.vm().log.is_verbose(CLASS_LOG),
        "getVerboseGC" => |t: &Thread| t.vm().log.is_verbose("gc"),
        "getProcessId" => |_: &Thread| std::process::id() as i32,
        "getVmArguments0" => runtime_arguments,
        "getStartupTime" => |t: &Thread| t.vm().start_time.duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as i64,
        "getUptime0" => |t: &Thread| t.vm().started.elapsed().as_millis() as i64,
        "getAvailableProcessors" => |t: &Thread| processor_count(t.vm()),
        "getTotalCompileTime" => |t: &Thread| t.vm().engine.compilation_time().as_millis() as i64,
        "getTotalThreadCount" => |t: &Thread| t.vm().threads.counts().started as i64,
        "getLiveThreadCount" => |t: &Thread| t.vm().threads.counts().live as i32,
        "getPeakThreadCount" => |t: &Thread| t.vm().threads.counts().peak as i32,
        "getDaemonThreadCount" => |t: &Thread| t.vm().threads.counts().daemons as i32,
        "getSafepointCount" | "getTotalSafepointTime" | "getSafepointSyncTime" | "getTotalApplicationNonStoppedTime"
        | "getLoadedClassSize" | "getUnloadedClassSize" | "getClassLoadingTime" | "getMethodDataSize"
        | "getInitializedClassCount" | "getClassInitializationTime" | "getClassVerificationTime" => internal::<i64>,
    }
    "sun/management/HotspotThread" {
        "getInternalThreadCount" | "getInternalThreadTimes0" => internal::<i32>,
    }
    "sun/management/ClassLoadingImpl" {
        "setVerboseClass" => |t: &Thread, verbose| t.vm().log.set_verbose(CLASS_LOG, verbose),
    }
    "sun/management/MemoryImpl" {
        "setVerboseGC" => |t: &Thread, _: Obj, verbose| t.vm().log.set_verbose("gc", verbose),
    }
}

/// Every optional feature is present.
fn declare_support(thread: &Thread) -> JResult<()> {
    let class = thread.boot_class("sun/management/VMManagementImpl")?;
    let features = class.fields.iter().filter(|field| field.is_static() && field.descriptor.is("Z"));
    for field in features.filter(|field| field.name.ends_with(b"Support")) {
        let needs_tools = field.name.is("remoteDiagnosticCommandsSupport");
        thread.set_field(class.mirror(), field, (!needs_tools || crate::tools::installed().is_some()).into());
    }
    Ok(())
}

/// These are reached only through beans that the JDK neither exports nor registers.
fn internal<T>(thread: &Thread) -> JResult<T> {
    Err(thread
        .throw_new(names::UNSUPPORTED_OPERATION_EXCEPTION, "rjvm does not have HotSpot's internal counters"))
}
