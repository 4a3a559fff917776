//! Checks, throwing and catching, and the locks that an exception releases.

use std::rc::Rc;

use rjvm_runtime::Symbol;

use super::Parser;
use crate::emit::{Dead, Live};
use crate::ir::*;
use crate::runtime::{Fault, Helper};

/// How often a check that has failed, or a call that has thrown, is taken to do so.
pub(super) const THROWS: f32 = 0.02;

impl Parser<'_, '_, '_, '_> {
    pub(super) fn check_null(&mut self, object: Value) -> Live {
        let test = self.e.is_non_null(object);
        self.check(test, Fault::NullPointer, &[])
    }

    /// Throws unless the test holds. Until that has happened once, it is left to the interpreter.
    pub(super) fn check(&mut self, test: Test, fault: Fault, details: &[Value]) -> Live {
        if self.e.holds(test) || self.may_guess(Reason::Fault) {
            return self.guard(test, Reason::Fault);
        }
        let (holds, fails) = self.e.branch(test, 1.0 - THROWS);
        if let Some(fails) = fails {
            self.e.enter(fails);
            let args = [&[self.e.int(fault as i32)], details].concat();
            let loader = self.e.world.thread.vm().boot_loader();
            let class = Symbol::existing(fault.exception()).and_then(|name| loader.loaded_class(name));
            let exception = self.call_runtime(
                Helper::Raise,
                Type::Ref,
                &args,
                class.map_or(Info::NON_NULL, Info::exactly),
            );
            self.throw(exception);
        }
        self.e.enter(holds.ok_or(Dead)?);
        Ok(())
    }

    /// For a helper that may be called again if the frame is deoptimised meanwhile.
    pub(super) fn call_runtime(&mut self, helper: Helper, ty: Type, args: &[Value], info: Info) -> Value {
        let state = self.exact_state();
        self.e.append(Op::Call(Callee::Runtime(helper)), ty, args, state, info)
    }

    /// Sends an exception from this bytecode to its handler, or out of the method.
    pub(super) fn throw(&mut self, exception: Value) -> Dead {
        let (source, locals) = (Rc::clone(&self.source), self.locals());
        let frame = [&self.slots[..locals], &[exception]].concat();
        for handler in source.code.handlers().filter(|handler| handler.covers(self.bci)).collect::<Vec<_>>() {
            let (caught, passed) = if handler.catch_type == 0 {
                (Some(self.e.suspend()), None)
            } else if let Some(class) = self.e.world.resolve_class(self.method.class(), handler.catch_type) {
                let test = self.e.is_instance(exception, class);
                self.e.branch(test, 0.7)
            } else {
                let operand = std::mem::replace(&mut self.slots[locals], exception);
                let state = self.state(Resume::Throwing, locals + 1);
                self.slots[locals] = operand;
                return self.e.end(Op::Trap(self.guess(Reason::Unresolved)), &[], state);
            };
            let step = source.flow.follow(self.step, source.analysis.block_at(handler.handler.into()));
            self.pending[step].extend(caught.map(|path| (path, frame.clone())));
            let Some(passed) = passed else { return Dead };
            self.e.enter(passed);
        }
        if self.lock.is_some() {
            self.e.append(Op::Unlock, Type::Int, &[self.lock], Value::NONE, Info::ANY);
            self.e.note_effect();
        }
        self.throws.push((self.e.suspend(), exception));
        Dead
    }

    /// Follows a call. Handlers are compiled only once an exception has come this way.
    pub(super) fn catch_from_call(&mut self) {
        let has_thrown = self.source.profile.has_thrown(self.bci) || !self.may_guess(Reason::Handler);
        if has_thrown && self.catches() {
            self.e.end(Op::Catch, &[], Value::NONE);
            let (normal, landing) = (self.e.successor(1.0 - THROWS), self.e.successor(THROWS));
            self.e.enter(landing);
            let exception = self.e.append(Op::Exception, Type::Ref, &[], Value::NONE, Info::NON_NULL);
            self.throw(exception);
            self.e.enter(normal);
        }
    }

    pub(super) fn lock_method(&mut self) -> Live {
        if self.e.resume_state().is_none() {
            let state = self.state(Resume::Entry, self.top);
            self.e.set_resume_state(state);
        }
        let object = if self.method.is_static() { self.mirror(self.method.class()) } else { self.slots[0] };
        self.lock(object, Resume::Entry)?;
        self.lock = object;
        Ok(())
    }

    /// Waiting is left to the interpreter until the lock has been contended.
    pub(super) fn lock(&mut self, object: Value, resume: Resume) -> Live {
        self.resume_state();
        let is_locked = self.e.append(Op::Lock, Type::Int, &[object], Value::NONE, Info::ANY);
        let test = self.e.is_true(is_locked);
        if self.may_guess(Reason::SlowPath) {
            self.guard(test, Reason::SlowPath)?;
        } else {
            let wait = |parser: &mut Self| {
                let state = parser.state(resume, parser.top_before);
                parser.e.append(
                    Op::Call(Callee::Runtime(Helper::Lock)),
                    Type::Void,
                    &[object],
                    state,
                    Info::ANY,
                );
                Ok(Value::NONE)
            };
            self.either((test, 1.0 - THROWS), |_| Ok(Value::NONE), wait)?;
        }
        self.e.note_effect();
        Ok(())
    }

    pub(super) fn unlock(&mut self, object: Value) -> Live {
        self.resume_state();
        let is_owner = self.e.append(Op::Unlock, Type::Int, &[object], Value::NONE, Info::ANY);
        let test = self.e.is_true(is_owner);
        self.guard(test, Reason::Interpret)?;
        self.e.note_effect();
        Ok(())
    }
}
