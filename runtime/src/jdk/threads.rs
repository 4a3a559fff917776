//! `java.lang.Thread`, whose fields moved into a holder object in JDK 21.

use std::sync::atomic::Ordering;

use rjvm_gc::{CellKind, RootCell};

use super::known::KnownField;
use crate::metadata::MethodArea;
use crate::{JResult, KnownClass, Obj, Thread, Value, args, fields};

const NORMAL_PRIORITY: i32 = 5;
const GROUP_AND_NAME: &str = "(Ljava/lang/ThreadGroup;Ljava/lang/String;)V";

/// The values of `threadStatus`, which are JVMTI's state bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ThreadStatus {
    New = 0,
    Runnable = 0x005,
    Sleeping = 0x0E1,
    Waiting = 0x191,
    WaitingTimed = 0x1A1,
    Parked = 0x291,
    ParkedTimed = 0x2A1,
    Blocked = 0x401,
    Terminated = 0x002,
}

impl Thread {
    /// Calls `body` with the object and the field that hold one of a thread's properties.
    fn with_property<T, R: Default>(
        &self,
        thread: Obj,
        [direct, held]: [KnownField<T>; 2],
        body: impl FnOnce(Obj, KnownField<T>) -> R,
    ) -> R {
        if direct.exists() {
            return body(thread, direct);
        }
        let mut holder = thread.get_raw(fields::THREAD_HOLDER);
        // SAFETY: the bodies reach no safepoint, so the local stands in for a root.
        unsafe { Obj::from_slot(&raw mut holder) }.map(|holder| body(holder, held)).unwrap_or_default()
    }

    pub fn set_status_of(&self, thread: Obj, status: ThreadStatus) {
        self.with_property(thread, [fields::THREAD_STATUS, fields::HOLDER_STATUS], |at, field| {
            at.set(field, status as i32)
        });
    }

    pub fn status_of(&self, thread: Obj) -> ThreadStatus {
        use ThreadStatus::*;
        let bits = self.with_property(thread, [fields::THREAD_STATUS, fields::HOLDER_STATUS], Obj::get);
        let known = [Runnable, Sleeping, Waiting, WaitingTimed, Parked, ParkedTimed, Blocked, Terminated];
        known.into_iter().find(|status| *status as i32 == bits).unwrap_or(New)
    }

    /// Shows this thread in another state while `body` runs.
    pub fn with_status<T>(&self, status: ThreadStatus, body: impl FnOnce() -> T) -> T {
        let show = |status| self.platform_object().map(|object| self.set_status_of(object, status));
        show(status);
        let result = self.account_wait(status, body);
        show(ThreadStatus::Runnable);
        result
    }

    pub fn is_daemon_object(&self, thread: Obj) -> bool {
        self.with_property(thread, [fields::THREAD_DAEMON, fields::HOLDER_DAEMON], Obj::get_flag)
    }

    fn set_daemon_object(&self, thread: Obj, daemon: bool) {
        self.with_property(thread, [fields::THREAD_DAEMON, fields::HOLDER_DAEMON], |at, field| {
            at.set_flag(field, daemon)
        });
    }

    pub fn priority_of(&self, thread: Obj) -> i32 {
        self.with_property(thread, [fields::THREAD_PRIORITY, fields::HOLDER_PRIORITY], Obj::get)
    }

    pub fn set_priority_of(&self, thread: Obj, priority: i32) {
        self.with_property(thread, [fields::THREAD_PRIORITY, fields::HOLDER_PRIORITY], |at, field| {
            at.set(field, priority)
        });
    }

    pub(crate) fn requested_stack_size(&self, thread: Obj) -> usize {
        self.with_property(thread, [fields::THREAD_STACK_SIZE, fields::HOLDER_STACK_SIZE], Obj::get).max(0)
            as usize
    }

    pub fn main_thread_group(&self) -> Option<Obj> {
        self.load_cell(RootCell::from_bits(MethodArea::get().main_thread_group.load(Ordering::Acquire))?)
    }

    pub fn system_thread_group(&self) -> Option<Obj> {
        self.main_thread_group()?.get_object(self, fields::THREAD_GROUP_PARENT)
    }

    pub(super) fn create_thread_groups(&self) -> JResult<()> {
        let class = self.known_class(KnownClass::ThreadGroup)?;
        let system = self.construct(class, "()V", &[])?;
        let descriptor = "(Ljava/lang/Void;Ljava/lang/ThreadGroup;Ljava/lang/String;)V";
        let name = self.new_string("main")?;
        let main = match class.method("<init>", descriptor) {
            Some(_) => self.construct(class, descriptor, args![Value::NULL, system, name])?,
            None => self.construct(class, GROUP_AND_NAME, args![system, name])?,
        };
        MethodArea::get()
            .main_thread_group
            .store(self.new_cell(CellKind::Strong, main).bits(), Ordering::Release);
        Ok(())
    }

    /// Runs the constructor of the object that already stands for this thread.
    pub(crate) fn construct_own_thread_object(
        &self,
        object: Obj,
        group: Option<Obj>,
        name: Option<&str>,
    ) -> JResult<()> {
        // On 17 the constructor copies these from the current thread, which is the new one.
        self.set_priority_of(object, NORMAL_PRIORITY);
        let (descriptor, second) = match name {
            Some(name) => (GROUP_AND_NAME, Some(self.new_string(name)?)),
            None => ("(Ljava/lang/ThreadGroup;Ljava/lang/Runnable;)V", None),
        };
        self.call_virtual(object, "<init>", descriptor, args![group, second])?;
        self.set_daemon_object(object, self.is_daemon());
        self.add_to_group(object)?;
        self.set_status_of(object, ThreadStatus::Runnable);
        Ok(())
    }

    pub(crate) fn new_system_thread_object(&self, name: &str) -> JResult<Obj> {
        let arguments = args![self.system_thread_group(), self.new_string(name)?];
        let object = self.construct(self.known_class(KnownClass::Thread)?, GROUP_AND_NAME, arguments)?;
        self.set_daemon_object(object, true);
        object.set_object(fields::THREAD_CONTEXT_LOADER, None);
        self.add_to_group(object)?;
        Ok(object)
    }

    /// Only on 17 do groups list their threads, and `Thread.start` was bypassed.
    fn add_to_group(&self, thread: Obj) -> JResult<()> {
        if fields::THREAD_GROUP.exists()
            && let Some(group) = thread.get_object(self, fields::THREAD_GROUP)
        {
            self.call_virtual(group, "add", "(Ljava/lang/Thread;)V", args![thread])?;
        }
        Ok(())
    }
}
