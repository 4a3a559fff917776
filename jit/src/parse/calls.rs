//! Calls, and finding out which method a virtual one runs.

use rjvm_classfile::bytecode::InvokeKind;
use rjvm_classfile::descriptor;
use rjvm_runtime::linking::{Dispatch, Site};
use rjvm_runtime::{Class, Method};

use super::inlining::HOT_FREQUENCY;
use super::{Outcomes, Parser};
use crate::emit::{Dead, Live};
use crate::ir::*;
use crate::profile::Classes;
use crate::world::LinkedSite;

/// Among many receivers, a class is tested for only if it has this share.
const WORTH_TESTING: f32 = 0.3;

impl Parser<'_, '_, '_, '_> {
    fn pop_arguments(&mut self, index: u16, has_receiver: bool) -> Vec<Value> {
        let (_, signature) = self.method.class().pool.signature(index).expect("the analysis has read it");
        self.pop_slots(descriptor::argument_slots(signature) + usize::from(has_receiver))
    }

    pub(super) fn invoke(&mut self, kind: InvokeKind, index: u16) -> Live {
        let holder = self.method.class();
        let found = self.e.world.resolve_call(holder, index, kind);
        let (named, call) = self.resolved(found)?;
        let args = self.pop_arguments(index, kind != InvokeKind::Static);
        if kind == InvokeKind::Static {
            self.require_initialized(call.method.class())?;
        } else {
            self.check_null(args[0])?;
        }
        let outcomes = match call.dispatch {
            Dispatch::Handle => {
                let site = LinkedSite::Handle { class: self.e.world.class(holder), index };
                self.call_site(site, holder.linked_handle_site(index), args)?
            }
            Dispatch::Direct => {
                if let Some(interface) = call.receiver_check {
                    let test = self.e.is_instance(args[0], interface);
                    self.guard(test, Reason::Interpret)?;
                }
                self.call_exactly(call.method, &args)?
            }
            Dispatch::Virtual | Dispatch::Interface => {
                let seen = self.classes_seen(args[0]);
                self.call_selected(named, call.method, &args, seen)?
            }
        };
        self.continue_with(outcomes)
    }

    pub(super) fn invoke_dynamic(&mut self, index: u16) -> Live {
        let args = self.pop_arguments(index, false);
        let site = LinkedSite::Dynamic { method: self.e.world.method(self.method), bci: self.bci as u16 };
        let outcomes = self.call_site(site, self.method.linked_call_site(self.bci), args)?;
        self.continue_with(outcomes)
    }

    fn call_site(&mut self, site: LinkedSite, linked: Option<Site>, mut args: Vec<Value>) -> Live<Outcomes> {
        let linked = self.resolved(linked)?;
        let (gate, appendix) = self.e.world.linked_site(self.method.class(), site, linked);
        let gate = self.gate(gate, false);
        args.extend(appendix.map(|appendix| self.object(appendix, gate)));
        self.call_exactly(linked.adapter, &args)
    }

    /// Calls what the receiver, which is not null, selects for a method that was resolved in `named`.
    pub(super) fn call_selected(
        &mut self,
        named: &'static Class,
        method: &'static Method,
        args: &[Value],
        mut seen: Classes,
    ) -> Live<Outcomes> {
        let receiver = args[0];
        let select =
            |class: &'static Class| class.is_subtype_of(named).then(|| class.try_select(method)).flatten();
        if let Some(class) = self.e.exact_class(receiver) {
            let target = select(class).ok_or_else(|| self.trap(Reason::Interpret))?;
            return self.call_exactly(target, args);
        }
        let known =
            self.e.info(receiver).class.filter(|class| !class.is_interface() && class.is_subtype_of(named));
        if let Some(target) = self.e.world.only_target(known.unwrap_or(named), method) {
            return self.call_exactly(target, args);
        }

        seen.recorded.retain(|(class, _)| select(class).is_some() && !class.is_abstract());
        // A call that is never made still keeps loads in its loop, so there a second class earns a second guess.
        let is_second = seen.recorded.len() > 1 && self.e.frequency() >= HOT_FREQUENCY;
        let reason =
            if is_second && !self.may_guess(Reason::Class) { Reason::ThirdClass } else { Reason::Class };
        let is_complete = seen.others == 0 && !seen.recorded.is_empty() && self.may_guess(reason);
        let (mut outcomes, mut remaining) = (Vec::new(), seen.total() as f32);
        for (position, &(class, count)) in seen.recorded.iter().enumerate() {
            let (target, share) =
                (select(class).expect("the others were dropped"), count as f32 / remaining.max(1.0));
            if !is_complete && (share < WORTH_TESTING || !self.would_inline(target, share)) {
                break;
            }
            let test = self.has_class(receiver, class);
            let (holds, fails) = if is_complete && position + 1 == seen.recorded.len() {
                (self.guard(test, reason).ok().map(|()| self.e.suspend()), None)
            } else {
                self.e.branch(test, share.min(0.99))
            };
            if let Some(holds) = holds {
                self.e.enter(holds);
                outcomes.extend(self.call_exactly(target, args).unwrap_or_default());
            }
            let Some(fails) = fails else { return Ok(outcomes) };
            self.e.enter(fails);
            remaining -= count as f32;
        }
        let in_class =
            known.and_then(|class| class.try_select(method)).filter(|found| !found.class().is_interface());
        known.inspect(|class| self.e.world.rely_on(class));
        let callee = match in_class.filter(|_| method.class().is_interface()).unwrap_or(method) {
            found if found.is_statically_bound() => Callee::Direct(Meta(found)),
            found if found.class().is_interface() || named.is_interface() && known.is_none() => {
                Callee::Interface { method: Meta(method), named: Meta(named) }
            }
            found => Callee::Virtual(Meta(found)),
        };
        outcomes.extend(self.emit_call(callee, method, args));
        Ok(outcomes)
    }

    /// A receiver is not null, and a class is initialised.
    pub(super) fn call_exactly(&mut self, method: &'static Method, args: &[Value]) -> Live<Outcomes> {
        if let Some(linker) = method.linker() {
            return self.call_linker(method, linker, args);
        }
        self.e.world.method(method);
        if method.class().loader.is_bootstrap()
            && let Some(outcomes) = self.intrinsic(method, args)?
        {
            return Ok(outcomes);
        }
        self.call_ordinarily(method, args)
    }

    pub(super) fn call_ordinarily(&mut self, method: &'static Method, args: &[Value]) -> Live<Outcomes> {
        match self.source_to_inline(method, 1.0, args) {
            Some(source) => {
                Some(self.inline(method, source, args)).filter(|outcomes| !outcomes.is_empty()).ok_or(Dead)
            }
            None => Ok(self.emit_call(Callee::Direct(Meta(method)), method, args)),
        }
    }

    /// `declared` gives the type of the result.
    pub(super) fn emit_call(
        &mut self,
        callee: Callee,
        declared: &'static Method,
        args: &[Value],
    ) -> Outcomes {
        let (ty, info) = (Type::of(declared.return_type), self.result_info(declared));
        let state = self.state(Resume::Calling, self.top);
        let result = self.e.append(Op::Call(callee), ty, args, state, info);
        self.e.note_effect();
        self.catch_from_call();
        self.outcome(if ty == Type::Void { Value::NONE } else { result })
    }

    pub(super) fn result_info(&self, method: &'static Method) -> Info {
        self.declared(method.class(), descriptor::return_type(&method.descriptor))
            .and(Info::of_basic_type(method.return_type))
    }

    pub(super) fn outcome(&mut self, result: Value) -> Outcomes {
        vec![(self.e.suspend(), result)]
    }
}
