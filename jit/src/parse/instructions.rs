//! What each bytecode becomes.

use rjvm_classfile::bytecode::{BinaryOp, Instruction};
use rjvm_classfile::{BasicType, Constant, Kind};
use rjvm_runtime::Class;

use super::Parser;
use crate::emit::Live;
use crate::ir::*;
use crate::runtime::Fault;

impl Parser<'_, '_, '_, '_> {
    pub(super) fn instruction(&mut self, instruction: Instruction<'static>) -> Live {
        let result = match instruction {
            Instruction::Null => self.e.null(),
            Instruction::Int(value) => self.e.int(value),
            Instruction::Long(value) => self.e.long(value),
            Instruction::Float(value) => self.e.constant(Type::Float, value.to_bits().into()),
            Instruction::Double(value) => self.e.constant(Type::Double, value.to_bits() as i64),
            Instruction::Ldc(index) | Instruction::LdcWide(index) => self.pool_constant(index)?,
            Instruction::Load(_, local) => self.slots[usize::from(local)],
            Instruction::Binary(kind, operator) => self.binary(kind, operator)?,
            Instruction::Negate(kind) => {
                let value = self.pop(kind);
                self.e.math(Math::Negate, Type::of_kind(kind), &[value])
            }
            Instruction::Convert(from, to) => {
                let value = self.pop(from);
                self.e.convert(value, to)
            }
            Instruction::Compare { kind, unordered } => {
                // The interpreter fuses it with a branch that follows, and cannot start at that.
                self.resume_state();
                let (right, left) = (self.pop(kind), self.pop(kind));
                self.e.compare(left, right, unordered)
            }
            Instruction::ArrayLength => {
                let array = self.pop(Kind::Reference);
                self.check_null(array)?;
                self.length(array)
            }
            Instruction::ArrayLoad(element) => self.load_element(element)?,
            Instruction::GetField(index) => self.get_field(index, false)?,
            Instruction::GetStatic(index) => self.get_field(index, true)?,
            Instruction::New(index) => {
                let class = self.class_at(index)?;
                self.new_instance(class)?
            }
            Instruction::NewPrimitiveArray(element) => self.new_array_of(Class::of_basic_type(element))?,
            Instruction::NewReferenceArray(index) => {
                let component = self.class_at(index)?;
                self.new_array_of(component)?
            }
            Instruction::NewMultiArray { class, dimensions } => self.new_arrays(class, dimensions)?,
            _ => return self.statement(instruction),
        };
        self.push(result);
        Ok(())
    }

    fn statement(&mut self, instruction: Instruction<'static>) -> Live {
        match instruction {
            Instruction::Nop => {}
            Instruction::Store(kind, local) => self.slots[usize::from(local)] = self.pop(kind),
            Instruction::Increment { local, by } => {
                let local = usize::from(local);
                self.slots[local] = self.e.binary_with(BinaryOp::Add, self.slots[local], by.into());
            }
            Instruction::Shuffle(shuffle) => self.shuffle(shuffle),
            Instruction::If(kind, condition, target) => {
                let value = self.pop(kind);
                let test = self.test_with_zero(kind, condition, value);
                self.branch(test, target)?;
            }
            Instruction::IfCompare(kind, condition, target) => {
                let (right, left) = (self.pop(kind), self.pop(kind));
                self.branch(Test::new(Cond::of(condition), left, right), target)?;
            }
            Instruction::Goto(target) => return Err(self.jump_to(target)),
            Instruction::Switch(switch) => return Err(self.switch(switch)?),
            Instruction::Return(kind) => return Err(self.return_value(kind)?),
            Instruction::Throw => {
                let exception = self.pop(Kind::Reference);
                self.check_null(exception)?;
                return Err(self.throw(exception));
            }
            Instruction::MonitorEnter => {
                let object = self.pop(Kind::Reference);
                self.check_null(object)?;
                self.lock(object, Resume::Before)?;
            }
            Instruction::MonitorExit => {
                let object = self.pop(Kind::Reference);
                self.check_null(object)?;
                self.unlock(object)?;
            }
            Instruction::ArrayStore(element) => self.store_element(element)?,
            Instruction::PutField(index) => self.put_field(index, false)?,
            Instruction::PutStatic(index) => self.put_field(index, true)?,
            Instruction::Invoke(kind, index) => self.invoke(kind, index)?,
            Instruction::InvokeDynamic(index) => self.invoke_dynamic(index)?,
            Instruction::CheckCast(index) => self.check_cast(index)?,
            Instruction::InstanceOf(index) => self.instance_of(index)?,
            other => unreachable!("{other:?} has a result, or is in a method that is not compiled"),
        }
        Ok(())
    }

    fn binary(&mut self, kind: Kind, operator: BinaryOp) -> Live<Value> {
        let (right, left) = (self.pop(if operator.is_shift() { Kind::Int } else { kind }), self.pop(kind));
        if matches!(operator, BinaryOp::Div | BinaryOp::Rem) && matches!(kind, Kind::Int | Kind::Long) {
            let zero = self.e.constant(Type::of_kind(kind), 0);
            self.check(Test::new(Cond::NE, right, zero), Fault::DivisionByZero, &[])?;
        }
        Ok(self.e.binary(operator, left, right))
    }

    pub(super) fn class_at(&mut self, index: u16) -> Live<&'static Class> {
        let class = self.e.world.resolve_class(self.method.class(), index);
        self.resolved(class)
    }

    fn pool_constant(&mut self, index: u16) -> Live<Value> {
        let holder = self.method.class();
        let constant = holder.pool.get(index);
        Ok(match constant {
            Some(Constant::Integer(value)) => self.e.int(value),
            Some(Constant::Long(value)) => self.e.long(value),
            Some(Constant::Float(value)) => self.e.constant(Type::Float, value.to_bits().into()),
            Some(Constant::Double(value)) => self.e.constant(Type::Double, value.to_bits() as i64),
            Some(Constant::Class(_)) => {
                let class = self.class_at(index)?;
                self.mirror(class)
            }
            _ => {
                if matches!(constant, Some(Constant::String(_)))
                    && self.e.world.thread.resolve_constant(holder, index).is_err()
                {
                    self.e.world.thread.take_exception();
                }
                let found = self.e.world.pool_constant(holder, index);
                let (gate, object) = self.resolved(found)?;
                let is_at_hand =
                    holder == self.compilation.unit.method.class() || crate::saved::is_in_image(holder);
                let gate = self.gate(gate, matches!(constant, Some(Constant::String(_))) && is_at_hand);
                let object = self.object(object, gate);
                let declared = if let Some(Constant::Dynamic { .. }) = constant {
                    holder.pool.signature(index)
                } else {
                    None
                };
                if declared.is_none_or(|(_, descriptor)| BasicType::of(descriptor) == BasicType::Reference) {
                    return Ok(object);
                }
                let field = self.e.exact_class(object).and_then(|class| class.field_named("value"));
                let field = self.resolved(field)?;
                self.load_field(field, object)
            }
        })
    }
}
