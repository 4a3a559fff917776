//! `System.arraycopy` between arrays that are known to have one primitive type.

use rjvm_classfile::BasicType;
use rjvm_classfile::bytecode::BinaryOp;
use rjvm_runtime::object::size_of_type;

use super::Parser;
use crate::emit::Live;
use crate::ir::*;
use crate::runtime::Helper;

impl Parser<'_, '_, '_, '_> {
    /// False if the types must be checked when it runs.
    pub(super) fn copy_primitives(&mut self, args: &[Value]) -> Live<bool> {
        let &[source, from, target, to, count] = args else { return Ok(false) };
        let class = self
            .e
            .exact_class(source)
            .filter(|class| class.is_array() && class.basic_type != BasicType::Reference);
        let Some(class) = class
            .filter(|&class| self.e.exact_class(target) == Some(class) && self.may_guess(Reason::SlowPath))
        else {
            return Ok(false);
        };
        let zero = self.e.int(0);
        self.guard(Test::new(Cond::GE, count, zero), Reason::SlowPath)?;
        for (array, start) in [(source, from), (target, to)] {
            let is_non_null = self.e.is_non_null(array);
            self.guard(is_non_null, Reason::SlowPath)?;
            self.guard(Test::new(Cond::GE, start, zero), Reason::SlowPath)?;
            let length = self.length(array);
            let room = self.e.binary(BinaryOp::Sub, length, start);
            self.guard(Test::new(Cond::LE, count, room), Reason::SlowPath)?;
        }
        let shift = size_of_type(class.basic_type).trailing_zeros().into();
        let [from, to, bytes] = [from, to, count].map(|elements| {
            let elements = self.e.math(Math::ZeroExtend, Type::Long, &[elements]);
            self.e.binary_with(BinaryOp::Shl, elements, shift)
        });
        self.e.append(
            Op::Leaf(Helper::MoveElements),
            Type::Void,
            &[source, from, target, to, bytes],
            Value::NONE,
            Info::ANY,
        );
        if !self.e.is_private(target) {
            self.e.note_effect();
        }
        Ok(true)
    }
}
