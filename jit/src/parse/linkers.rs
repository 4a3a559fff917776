//! The methods through which method handles call. On a constant handle they vanish.

use rjvm_classfile::BasicType;
use rjvm_runtime::{KnownClass, Linker, Method, fields};

use super::{Outcomes, Parser};
use crate::emit::Live;
use crate::ir::*;
use crate::profile::Classes;
use crate::runtime::Helper;
use crate::world::{Constant, Reading};

impl Parser<'_, '_, '_, '_> {
    pub(super) fn call_linker(
        &mut self,
        method: &'static Method,
        linker: Linker,
        args: &[Value],
    ) -> Live<Outcomes> {
        let (member, args) = match (linker, args) {
            (Linker::InvokeBasic, &[handle, ..]) => {
                let form = self.follow(handle, KnownClass::MethodHandle, fields::HANDLE_FORM.offset())?;
                (self.follow(form, KnownClass::LambdaForm, fields::FORM_ENTRY.offset())?, args)
            }
            (Linker::Native, _) | (_, []) => {
                return Ok(self.emit_call(Callee::Direct(Meta(method)), method, args));
            }
            (_, [rest @ .., member]) => (*member, rest),
        };
        let selects = matches!(linker, Linker::Virtual | Linker::Interface);
        if selects || linker == Linker::Special {
            self.require_non_null(args[0])?;
        }
        let target = self.as_object(member).and_then(|(member, gate)| self.e.world.target_of(member, gate));
        match target.filter(|target| target.linker().is_none() && self.fits(target, method, args)) {
            Some(target) if selects && !target.is_statically_bound() => {
                self.call_selected(target.class(), target, args, Classes::default())
            }
            Some(target) => self.call_exactly(target, args),
            None => self.call_member(method, member, selects, args),
        }
    }

    /// A path that cannot run may pair a handle with arguments of other types.
    fn fits(&self, target: &Method, linker: &Method, args: &[Value]) -> bool {
        let receiver = (!target.is_static()).then_some(BasicType::Reference);
        let parameters = receiver.into_iter().chain(target.parameter_types()).map(Type::of);
        Type::of(target.return_type) == Type::of(linker.return_type)
            && parameters.eq(args.iter().map(|&arg| self.e.graph[arg].ty))
    }

    pub(super) fn require_non_null(&mut self, object: Value) -> Live {
        let test = self.e.is_non_null(object);
        self.guard(test, Reason::Interpret)
    }

    /// Reads a reference field whose earlier values would do as well.
    fn follow(&mut self, object: Value, class: KnownClass, offset: usize) -> Live<Value> {
        self.require_non_null(object)?;
        let holder = self.as_object(object).filter(|holder| self.e.world.object(holder.0).class.is_a(class));
        Ok(
            match holder.and_then(|holder| {
                self.e.world.read(holder, (offset as u32, BasicType::Reference), Reading::ONCE_SET)
            }) {
                Some(constant @ Constant::Object(_)) => self.derived(object, constant, BasicType::Reference),
                _ => self.load_at(object, offset, BasicType::Reference),
            },
        )
    }

    pub(super) fn load_at(&mut self, object: Value, offset: usize, basic_type: BasicType) -> Value {
        let offset = self.e.long(offset as i64);
        self.e.load(Place::Raw(basic_type), &[object, offset], Info::ANY)
    }

    fn call_member(
        &mut self,
        linker: &'static Method,
        member: Value,
        selects: bool,
        args: &[Value],
    ) -> Live<Outcomes> {
        self.require_non_null(member)?;
        let resolved = self.load_at(member, fields::MEMBER_METHOD.offset(), BasicType::Reference);
        self.require_non_null(resolved)?;
        let mut target = self.load_at(resolved, fields::RESOLVED_TARGET.offset(), BasicType::Int);
        if selects {
            let index = self.e.class_index(args[0]);
            target =
                self.e.append(Op::Leaf(Helper::Select), Type::Int, &[index, target], Value::NONE, Info::ANY);
            let test = self.e.is_true(target);
            self.guard(test, Reason::Interpret)?;
        }
        Ok(self.emit_call(Callee::Computed, linker, &[args, &[target]].concat()))
    }
}
