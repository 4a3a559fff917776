//! Finding the handler of an exception.

use rjvm_classfile::Access;
use rjvm_gc::Ref;
use rjvm_runtime::exception::names;
use rjvm_runtime::{Method, Obj, Thread, Thrown};

use super::{Position, release_reserve};
use crate::code::Translation;
use crate::dispatch::{Resume, Stopped, Value};
use crate::object::Object;
use crate::{continuation, trace};

/// `athrow`.
pub fn throw(s: Stopped) -> Result<Resume, Thrown> {
    let Some(exception) = Object::new(s.slot(s.pc.a())) else {
        return Err(s.thread.throw_plain(names::NULL_POINTER_EXCEPTION));
    };
    s.thread.exception.set(exception.raw());
    Err(Thrown)
}

/// Pops frames from the thread's saved position until one catches the pending exception. An entry frame
/// takes any, and leaves it pending.
pub fn unwind(thread: &Thread) -> Resume {
    // A handler can lead back to its own `athrow` without passing a back edge.
    thread.poll();
    loop {
        let position = continuation::thaw_for_exception(thread, Position::of(thread));
        let frame = position.frame();
        let Some(method) = frame.method() else { return Resume::at(position.resume_pc(), frame) };
        if let Some(bci) = position.bci() {
            let translation = Translation::of_frame(frame);
            crate::profile::record_exception(translation, bci);
            let handler = translation.has_handlers.then(|| find_handler(thread, method, bci)).flatten();
            if translation.is_traced {
                trace::unwound(thread, method, handler);
            }
            if let Some(handler) = handler {
                frame.set(translation.stack_base.into(), thread.exception.replace(Ref::NULL).to_slot());
                return Resume::at(translation.landing(handler), frame);
            }
            if method.access.contains(Access::SYNCHRONIZED) {
                unlock(thread, Value::from_slot(frame.get(usize::from(translation.stack_base) - 1)));
            }
        }
        release_reserve(thread, frame);
        continuation::leave(thread, frame);
        frame.caller_position().save(thread);
    }
}

/// Runs `work` with the pending exception set aside. If it throws, its exception replaces that one.
fn suspended<T>(thread: &Thread, work: impl FnOnce() -> Result<T, Thrown>) -> Result<T, Thrown> {
    thread.scope(|| {
        let exception = thread.take_exception();
        let result = work()?;
        thread.exception.set(Obj::raw_or_null(exception));
        Ok(result)
    })
}

/// Releases a synchronized method's lock, whether or not an exception is pending.
pub fn unlock(thread: &Thread, object: Ref) {
    let _left_pending = suspended(thread, || thread.monitor_exit(Object::expect(object).handle(thread)));
}

fn find_handler(thread: &Thread, method: &'static Method, mut bci: u32) -> Option<u32> {
    let code = method.code()?;
    let mut failures = 0;
    'search: loop {
        for entry in code.handlers().filter(|entry| entry.covers(bci)) {
            if entry.catch_type == 0 {
                return Some(entry.handler.into());
            }
            match suspended(thread, || thread.resolve_class(method.class(), entry.catch_type)) {
                Ok(class) if Object::expect(thread.exception.get()).class().is_subtype_of(class) => {
                    return Some(entry.handler.into());
                }
                Ok(_) => {}
                // As on HotSpot, the linkage error is thrown from the start of that handler.
                Err(_) if failures < code.handlers().len() => {
                    (bci, failures) = (entry.handler.into(), failures + 1);
                    continue 'search;
                }
                Err(_) => return None,
            }
        }
        return None;
    }
}
