//! Telling listeners of collections, and of pools that cross a threshold.
//!
//! A collection only queues its record. The Notification Thread, which starts with the first listener
//! or threshold, runs the Java code. So a usage threshold is noticed at the next collection.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, sync_channel};

use rjvm_gc::{CollectionKind, Usage};
use rjvm_runtime::memory::{Pause, Pool};
use rjvm_runtime::{JResult, Obj, Thread, args};

use super::memory::{Manager, gc_info, pool_bean, usage};
use crate::builtin::adapter::nothing;
use crate::builtin::lang::system::since_epoch;
use crate::builtin::natives;
use crate::by_name;

/// Listeners that fall further behind than this miss collections, rather than fill memory.
const MAX_QUEUED: usize = 1024;

natives! {
    "sun/management/MemoryPoolImpl" {
        "setPoolUsageSensor" | "setPoolCollectionSensor" => start,
        // The bean keeps its thresholds, and they are read from there.
        "setUsageThreshold0" | "setCollectionThreshold0" => nothing,
    }
    "com/sun/management/internal/GarbageCollectorExtImpl" {
        "setNotificationEnabled" => start,
    }
}

fn start(thread: &Thread) -> JResult<()> {
    static STARTED: AtomicBool = AtomicBool::new(false);
    if STARTED.swap(true, Ordering::Relaxed) {
        return Ok(());
    }
    let (vm, (sender, receiver)) = (thread.vm(), sync_channel(MAX_QUEUED));
    vm.observe_collections(Box::new(move |pause| {
        let count = vm.collector_record(pause.collection.kind).count;
        let _dropped_if_full = sender.try_send(Box::new((count, pause.clone())));
    }));
    thread.start_service("Notification Thread", Box::new(move |thread| serve(thread, &receiver)))
}

fn serve(thread: &Thread, pauses: &Receiver<Box<(u64, Pause)>>) {
    while let Ok((count, pause)) = thread.in_native(|| pauses.recv().map(|boxed| *boxed)) {
        // A listener's exception, or a full heap, must not end all later notifications.
        thread.scope(|| check_thresholds(thread, &pause).map_err(|_| thread.take_exception()).ok());
        thread.scope(|| announce(thread, count, &pause).map_err(|_| thread.take_exception()).ok());
    }
}

fn announce(thread: &Thread, count: u64, pause: &Pause) -> JResult<()> {
    let manager = Manager::of_kind(pause.collection.kind);
    let bean = manager.bean(thread)?;
    if !thread.call_virtual(bean, "hasListeners", "()Z", &[])?.boolean() {
        return Ok(());
    }
    let builder = thread.call_virtual(
        bean,
        "getGcInfoBuilder",
        "()Lcom/sun/management/internal/GcInfoBuilder;",
        &[],
    )?;
    let action = match pause.collection.kind {
        CollectionKind::Young => "end of minor GC",
        CollectionKind::Full => "end of major GC",
    };
    let arguments = args![
        since_epoch().as_millis() as i64,
        thread.new_string(manager.name)?,
        thread.new_string(action)?,
        thread.new_string(pause.collection.cause.name())?,
        gc_info(thread, thread.non_null(builder.object())?, count, pause)?,
    ];
    let descriptor = "(JLjava/lang/String;Ljava/lang/String;Ljava/lang/String;Lcom/sun/management/GcInfo;)V";
    thread.call_virtual(bean, "createGCNotification", descriptor, arguments).map(drop)
}

fn check_thresholds(thread: &Thread, pause: &Pause) -> JResult<()> {
    for pool in Pool::ALL {
        let bean = pool_bean(thread, pool)?;
        for level in [pause.before(pool), pause.after(pool)] {
            update_sensor(thread, bean, ["usageSensor", "usageThreshold"], level, false)?;
        }
        if pause.covers(pool) {
            update_sensor(thread, bean, ["gcSensor", "collectionThreshold"], pause.after(pool), true)?;
        }
    }
    Ok(())
}

/// A sensor fires when the level reaches its threshold, and if it `repeats`, also while it stays there.
fn update_sensor(
    thread: &Thread,
    pool: Obj,
    [sensor, threshold]: [&str; 2],
    level: Usage,
    repeats: bool,
) -> JResult<()> {
    let (sensor, threshold) =
        (by_name::get_object(thread, pool, sensor)?, by_name::get(thread, pool, threshold)?.long());
    let was_on = by_name::get(thread, sensor, "on")?.boolean();
    let reached = threshold > 0 && level.used as i64 >= threshold;
    if reached && (repeats || !was_on) {
        thread.call_virtual(
            sensor,
            "trigger",
            "(ILjava/lang/management/MemoryUsage;)V",
            args![1, usage(thread, level)?],
        )?;
    } else if was_on && !reached {
        thread.call_virtual(sensor, "clear", "()V", &[])?;
    }
    Ok(())
}
