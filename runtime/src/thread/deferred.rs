//! Exceptions that no instruction throws: that of `Thread.stop`, and the error after a fault in a mapped file.
//!
//! One waits until the thread's Java code next makes a call or closes a loop.

use rjvm_gc::Ref;

use super::Thread;
use super::safepoint::request;
use crate::exception::names;
use crate::{JResult, Obj, fields};

impl Thread {
    /// What `Thread.stop` does to the thread behind `target`.
    pub fn stop_thread(&self, target: Obj, throwable: Obj) -> JResult<()> {
        if self.platform_object() == Some(target) {
            return Err(self.throw(throwable));
        }
        self.stop_the_world(|_| match Thread::of_object(target) {
            None => target.set_flag(fields::THREAD_STILLBORN, true),
            Some(other) if other.is_ending.get() => {}
            Some(other) => {
                other.deferred.set(throwable.raw());
                other.ask_to_poll(request::THROW);
                target.set_flag(fields::THREAD_INTERRUPTED, true);
                other.interrupt();
            }
        });
        Ok(())
    }

    #[inline]
    pub fn has_deferred_exception(&self) -> bool {
        self.is_asked(request::THROW)
    }

    /// A safepoint of Java code, which also throws the exception that has been waiting for one.
    pub fn poll_and_throw(&self) -> JResult<()> {
        self.poll();
        self.throw_deferred()
    }

    #[inline]
    pub fn throw_deferred(&self) -> JResult<()> {
        if !self.has_deferred_exception() {
            return Ok(());
        }
        self.withdraw(request::THROW);
        // SAFETY: the slot is a root.
        Err(match unsafe { self.handle(self.deferred.replace(Ref::NULL)) } {
            Some(throwable) => self.throw(throwable),
            None => {
                self.throw_new(names::INTERNAL_ERROR, "a fault occurred in an unsafe memory access operation")
            }
        })
    }
}
