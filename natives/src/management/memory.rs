//! The beans of memory, of its pools and of the collectors.

use std::sync::OnceLock;

use rjvm_classfile::BasicType;
use rjvm_gc::{CellKind, CollectionKind, RootCell, Usage};
use rjvm_runtime::exception::names;
use rjvm_runtime::memory::{CollectorRecord, Pause, Pool};
use rjvm_runtime::{JResult, KnownClass, Obj, Symbol, Thread, Value, Vm, args};

use crate::builtin::natives;
use crate::by_name;

const USAGE: &str = "java/lang/management/MemoryUsage";

natives! {
    "sun/management/MemoryImpl" {
        "getMemoryPools0" => |t: &Thread| pool_beans(t, &Pool::ALL),
        "getMemoryManagers0" => |t: &Thread| manager_beans(t, |_| true),
        "getMemoryUsage0" => |t: &Thread, _: Obj, heap: bool| {
            usage(t, if heap { t.vm().heap.spaces().total() } else { t.vm().non_heap_usage() })
        },
    }
    "sun/management/MemoryManagerImpl" {
        "getMemoryPools0" => |t: &Thread, bean| pool_beans(t, Manager::of_bean(t, bean)?.pools),
    }
    "sun/management/MemoryPoolImpl" {
        "getUsage0" => |t: &Thread, bean| usage(t, t.vm().pool_usage(pool_of(t, bean)?)),
        "getPeakUsage0" => |t: &Thread, bean| usage(t, t.vm().peak_usage(pool_of(t, bean)?)),
        "resetPeakUsage0" => |t: &Thread, bean| pool_of(t, bean).map(|pool| t.vm().reset_peak_usage(pool)),
        "getCollectionUsage0" => collection_usage,
        "getMemoryManagers0" => |t: &Thread, bean| {
            pool_of(t, bean).and_then(|pool| manager_beans(t, |manager| manager.pools.contains(&pool)))
        },
    }
    "sun/management/GarbageCollectorImpl" {
        "getCollectionCount" => |t: &Thread, bean| Manager::of_bean(t, bean).map(|it| it.record(t.vm()).count as i64),
        "getCollectionTime" => |t: &Thread, bean| Manager::of_bean(t, bean).map(|it| it.record(t.vm()).time.as_millis() as i64),
    }
    "com/sun/management/internal/GcInfoBuilder" {
        "getNumGcExtAttributes" => |_: &Thread| 1,
        "fillGcAttributeInfo" => describe_thread_count,
        "getLastGcInfo0" => |t: &Thread, builder: Obj, bean: Obj| {
            let CollectorRecord { count, last, .. } = Manager::of_bean(t, bean)?.record(t.vm());
            last.map(|pause| gc_info(t, builder, count, &pause)).transpose()
        },
    }
}

pub struct Manager {
    pub name: &'static str,
    pub pools: &'static [Pool],
    kind: Option<CollectionKind>,
    bean: OnceLock<RootCell>,
}

/// The collectors, by `CollectionKind`, and the managers of the other pools.
static MANAGERS: [Manager; 4] = [
    Manager::new("Copy", &[Pool::Eden, Pool::Survivor], Some(CollectionKind::Young)),
    Manager::new(
        "MarkSweepCompact",
        &[Pool::Eden, Pool::Survivor, Pool::Tenured],
        Some(CollectionKind::Full),
    ),
    Manager::new("Metaspace Manager", &[Pool::Metaspace], None),
    Manager::new("CodeCacheManager", &[Pool::CodeCache], None),
];

impl Manager {
    const fn new(name: &'static str, pools: &'static [Pool], kind: Option<CollectionKind>) -> Manager {
        Manager { name, pools, kind, bean: OnceLock::new() }
    }

    pub fn of_kind(kind: CollectionKind) -> &'static Manager {
        &MANAGERS[kind as usize]
    }

    fn of_bean(thread: &Thread, bean: Obj) -> JResult<&'static Manager> {
        named_by(thread, bean, &MANAGERS, |manager| manager.name)
    }

    pub fn record(&self, vm: &Vm) -> CollectorRecord {
        self.kind.map(|kind| vm.collector_record(kind)).unwrap_or_default()
    }

    pub fn bean(&self, thread: &Thread) -> JResult<Obj> {
        the_one(thread, &self.bean, || {
            // A JDK may lack the module that has the richer bean.
            let extended = Symbol::new("com/sun/management/internal/GarbageCollectorExtImpl");
            let class = match self
                .kind
                .map(|_| thread.find_class(thread.vm().boot_loader(), extended))
                .transpose()?
            {
                Some(Some(class)) => class,
                Some(None) => thread.boot_class("sun/management/GarbageCollectorImpl")?,
                None => thread.boot_class("sun/management/MemoryManagerImpl")?,
            };
            thread.construct(class, "(Ljava/lang/String;)V", args![thread.new_string(self.name)?])
        })
    }
}

/// The object in `cell`, which the first thread to finish `make` fills.
fn the_one(thread: &Thread, cell: &OnceLock<RootCell>, make: impl FnOnce() -> JResult<Obj>) -> JResult<Obj> {
    if cell.get().is_none() {
        let object = make()?;
        cell.get_or_init(|| thread.new_cell(CellKind::Strong, object));
    }
    thread.non_null(cell.get().and_then(|cell| thread.load_cell(*cell)))
}

fn named_by<'a, T>(thread: &Thread, bean: Obj, among: &'a [T], name_of: fn(&T) -> &str) -> JResult<&'a T> {
    let name = by_name::get_object(thread, bean, "name")?.to_text();
    let found = among.iter().find(|candidate| name_of(candidate) == name);
    found.ok_or_else(|| {
        thread.throw_new(names::ILLEGAL_ARGUMENT_EXCEPTION, format!("no pool or manager is called {name}"))
    })
}

pub fn pool_of(thread: &Thread, bean: Obj) -> JResult<Pool> {
    named_by(thread, bean, &Pool::ALL, |pool| pool.name()).copied()
}

pub fn pool_bean(thread: &Thread, pool: Pool) -> JResult<Obj> {
    static BEANS: [OnceLock<RootCell>; Pool::ALL.len()] = [const { OnceLock::new() }; Pool::ALL.len()];
    the_one(thread, &BEANS[pool as usize], || {
        let (is_heap, is_young) = (pool.is_heap(), matches!(pool, Pool::Eden | Pool::Survivor));
        let threshold = |supported| if supported { 0i64 } else { -1 };
        let arguments =
            args![thread.new_string(pool.name())?, is_heap, threshold(!is_young), threshold(is_heap)];
        thread.construct(
            thread.boot_class("sun/management/MemoryPoolImpl")?,
            "(Ljava/lang/String;ZJJ)V",
            arguments,
        )
    })
}

fn pool_beans(thread: &Thread, pools: &[Pool]) -> JResult<Obj> {
    let class = thread.boot_class("java/lang/management/MemoryPoolMXBean")?;
    thread.collect_array(class, pools, |pool| pool_bean(thread, *pool))
}

fn manager_beans(thread: &Thread, wanted: impl Fn(&Manager) -> bool) -> JResult<Obj> {
    let class = thread.boot_class("java/lang/management/MemoryManagerMXBean")?;
    let managers: Vec<_> = MANAGERS.iter().filter(|manager| wanted(manager)).collect();
    thread.collect_array(class, managers, |manager| manager.bean(thread))
}

pub fn usage(thread: &Thread, Usage { initial, used, committed, max }: Usage) -> JResult<Obj> {
    // The figures are not read at one moment, and Java refuses any that are out of order.
    let committed = committed.max(used);
    let max = if max == usize::MAX { -1 } else { max.max(committed) as i64 };
    thread.construct(
        thread.boot_class(USAGE)?,
        "(JJJJ)V",
        args![initial as i64, used as i64, committed as i64, max],
    )
}

/// The pool as the last collection that covered it left it.
fn collection_usage(thread: &Thread, bean: Obj) -> JResult<Option<Obj>> {
    let (vm, pool) = (thread.vm(), pool_of(thread, bean)?);
    let last = vm.collected_usage(pool);
    let untouched = Usage { used: 0, committed: 0, ..vm.pool_usage(pool) };
    pool.is_heap().then(|| usage(thread, last.unwrap_or(untouched))).transpose()
}

fn describe_thread_count(
    thread: &Thread,
    _: Obj,
    _: Obj,
    _: i32,
    names: Obj,
    types: Obj,
    descriptions: Obj,
) -> JResult<()> {
    names.set_element(0, Some(thread.new_string("GcThreadCount")?));
    types.write_elements(0, &[u16::from(b'I')]);
    descriptions.set_element(0, Some(thread.new_string("Number of GC threads")?));
    Ok(())
}

/// The `GcInfo` of a collector's `count`th pause.
pub fn gc_info(thread: &Thread, builder: Obj, count: u64, pause: &Pause) -> JResult<Obj> {
    let pool_names = by_name::get_object(thread, builder, "poolNames")?;
    let pool_at = |index| {
        let name = pool_names.element(thread, index)?.to_text();
        Pool::ALL.into_iter().find(|pool| pool.name() == name)
    };
    let usages = |moment: fn(&Pause, Pool) -> Usage| {
        thread.collect_array(thread.boot_class(USAGE)?, 0..pool_names.length(), |index| {
            usage(thread, pool_at(index).map(|pool| moment(pause, pool)).unwrap_or_default())
        })
    };
    let start = pause.collection.start.saturating_duration_since(thread.vm().started);
    let [start, end] = [start, start + pause.collection.pause].map(|time| time.as_millis() as i64);
    let threads = Value::Int(thread.vm().options.flags.parallel_gc_threads.unwrap_or(1) as i32);
    let object = thread.known_class(KnownClass::Object)?;
    let extras =
        thread.collect_array(object, [threads], |threads| thread.box_value(BasicType::Int, threads))?;
    let descriptor = "(Lcom/sun/management/internal/GcInfoBuilder;JJJ[Ljava/lang/management/MemoryUsage;\
                      [Ljava/lang/management/MemoryUsage;[Ljava/lang/Object;)V";
    let arguments =
        args![builder, count as i64, start, end, usages(Pause::before)?, usages(Pause::after)?, extras];
    thread.construct(thread.boot_class("com/sun/management/GcInfo")?, descriptor, arguments)
}
