//! Arithmetic and tests.

use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::{self as clif, InstBuilder, InstructionData, MemFlagsData, Opcode, types};
use rjvm_classfile::BasicType;
use rjvm_classfile::bytecode::BinaryOp::{self, *};

use super::{Lowering, machine_type};
use crate::ir::*;
use crate::runtime::Helper;

fn integer_code(cond: Cond) -> IntCC {
    let signed = match cond.ordered() {
        Cond::EQ => return IntCC::Equal,
        Cond::NE => return IntCC::NotEqual,
        Cond::LT => IntCC::SignedLessThan,
        Cond::LE => IntCC::SignedLessThanOrEqual,
        Cond::GT => IntCC::SignedGreaterThan,
        _ => IntCC::SignedGreaterThanOrEqual,
    };
    if cond.is_unsigned() { signed.unsigned() } else { signed }
}

fn float_code(cond: Cond) -> FloatCC {
    let [ordered, or_unordered] = match cond.ordered() {
        Cond::EQ => [FloatCC::Equal, FloatCC::UnorderedOrEqual],
        Cond::NE => [FloatCC::OrderedNotEqual, FloatCC::NotEqual],
        Cond::LT => [FloatCC::LessThan, FloatCC::UnorderedOrLessThan],
        Cond::LE => [FloatCC::LessThanOrEqual, FloatCC::UnorderedOrLessThanOrEqual],
        Cond::GT => [FloatCC::GreaterThan, FloatCC::UnorderedOrGreaterThan],
        _ => [FloatCC::GreaterThanOrEqual, FloatCC::UnorderedOrGreaterThanOrEqual],
    };
    if cond.includes(Cond::UNORDERED) { or_unordered } else { ordered }
}

impl Lowering<'_, '_> {
    /// Is computed at each use, so that Cranelift fuses it with the jump or move.
    pub(super) fn condition(&mut self, Test { cond, left, right }: Test) -> clif::Value {
        let first = self.get(left);
        let dfg = &self.at.func.dfg;
        // A flag that has just this use is the comparison that made it.
        if self.graph.constant(right) == Some(0)
            && cond.is_equality()
            && self.liveness.uses[left.index()] == 1
            && let Some(InstructionData::Unary { opcode: Opcode::Uextend, arg }) =
                dfg.value_def(first).inst().map(|inst| dfg.insts[inst])
            && let Some(InstructionData::IntCompare { args, cond: code, .. }) =
                dfg.value_def(arg).inst().map(|inst| dfg.insts[inst])
        {
            use clif::condcodes::CondCode;
            return self.at.ins().icmp(
                if cond.ordered() == Cond::NE { code } else { code.complement() },
                args[0],
                args[1],
            );
        }
        let second = self.get(right);
        if self.graph[left].ty.is_float() {
            self.at.ins().fcmp(float_code(cond), first, second)
        } else {
            self.at.ins().icmp(integer_code(cond), first, second)
        }
    }

    pub(super) fn flag(&mut self, condition: clif::Value) -> clif::Value {
        self.at.ins().uextend(types::I32, condition)
    }

    pub(super) fn arithmetic(&mut self, value: Value) -> clif::Value {
        let node = &self.graph[value];
        if let Some(test) = self.graph.test(value) {
            return self.select(test, node.args[2], node.args[3]);
        }
        let args: smallvec::SmallVec<[_; 3]> = node.args.iter().map(|&arg| self.get(arg)).collect();
        let (from, ty) = (self.graph[node.args[0]].ty, machine_type(node.ty));
        match node.op {
            Op::Binary(operator) if from.is_float() => self.float_binary(operator, args[0], args[1], ty),
            Op::Binary(Div) if from == Type::Long || self.graph[node.args[1]].info.low < 0 => {
                self.divide(args[0], args[1], ty)
            }
            Op::Binary(operator) => self.binary(operator, args[0], args[1]),
            Op::Math(math) => self.math(math, &args, ty),
            Op::Convert(to) => self.convert(args[0], from, to),
            Op::Compare(unordered) => {
                let [above, below] = [Cond::GT, Cond::LT].map(|cond| {
                    let cond = cond.with(Cond::UNORDERED, (cond == Cond::GT) == (unordered > 0));
                    let condition = self.condition(Test::new(cond, node.args[0], node.args[1]));
                    self.flag(condition)
                });
                self.at.ins().isub(above, below)
            }
            op => unreachable!("{op:?} is not arithmetic"),
        }
    }

    fn select(&mut self, test: Test, holds: Value, fails: Value) -> clif::Value {
        let is_int = self.graph[holds].ty == Type::Int;
        match [holds, fails].map(|arm| self.graph.constant(arm).filter(|_| is_int)) {
            [Some(first @ (0 | 1)), Some(second)] if first + second == 1 => {
                let condition = self.condition(if first == 1 { test } else { test.negated() });
                self.flag(condition)
            }
            _ => {
                let (holds, fails, condition) = (self.get(holds), self.get(fails), self.condition(test));
                self.at.ins().select(condition, holds, fails)
            }
        }
    }

    pub(super) fn binary(
        &mut self,
        operator: BinaryOp,
        left: clif::Value,
        right: clif::Value,
    ) -> clif::Value {
        let ins = self.at.ins();
        match operator {
            Add => ins.iadd(left, right),
            Sub => ins.isub(left, right),
            Mul => ins.imul(left, right),
            Div => ins.sdiv(left, right),
            Rem => ins.srem(left, right),
            Shl => ins.ishl(left, right),
            Shr => ins.sshr(left, right),
            Ushr => ins.ushr(left, right),
            And => ins.band(left, right),
            Or => ins.bor(left, right),
            Xor => ins.bxor(left, right),
        }
    }

    /// The instruction faults on the least value divided by -1, so that divides the negated value by 1.
    fn divide(&mut self, left: clif::Value, right: clif::Value, ty: clif::Type) -> clif::Value {
        let (minus_one, one, negated) = (self.integer(ty, -1), self.integer(ty, 1), self.at.ins().ineg(left));
        let negates = self.at.ins().icmp(IntCC::Equal, right, minus_one);
        let (left, right) =
            (self.at.ins().select(negates, negated, left), self.at.ins().select(negates, one, right));
        self.at.ins().sdiv(left, right)
    }

    pub(super) fn float_binary(
        &mut self,
        operator: BinaryOp,
        left: clif::Value,
        right: clif::Value,
        ty: clif::Type,
    ) -> clif::Value {
        match operator {
            Add => self.at.ins().fadd(left, right),
            Sub => self.at.ins().fsub(left, right),
            Mul => self.at.ins().fmul(left, right),
            Div => self.at.ins().fdiv(left, right),
            _ => self.call_leaf(
                if ty == types::F32 { Helper::FloatRemainder } else { Helper::DoubleRemainder },
                &[left, right],
                ty,
            ),
        }
    }

    pub(super) fn math(&mut self, math: Math, args: &[clif::Value], ty: clif::Type) -> clif::Value {
        let (ins, first) = (self.at.ins(), args[0]);
        match math {
            Math::Negate if ty.is_float() => ins.fneg(first),
            Math::Negate => ins.ineg(first),
            Math::Abs if ty.is_float() => ins.fabs(first),
            Math::Abs => ins.iabs(first),
            Math::Sqrt => ins.sqrt(first),
            Math::Floor => ins.floor(first),
            Math::Ceil => ins.ceil(first),
            Math::Rint => ins.nearest(first),
            Math::Min if ty.is_float() => ins.fmin(first, args[1]),
            Math::Min => ins.smin(first, args[1]),
            Math::Max if ty.is_float() => ins.fmax(first, args[1]),
            Math::Max => ins.smax(first, args[1]),
            Math::Fma => ins.fma(first, args[1], args[2]),
            Math::CopySign => ins.fcopysign(first, args[1]),
            Math::RotateLeft => ins.rotl(first, args[1]),
            Math::MultiplyHigh => ins.smulhi(first, args[1]),
            Math::UnsignedMultiplyHigh => ins.umulhi(first, args[1]),
            Math::UnsignedDivide => ins.udiv(first, args[1]),
            Math::UnsignedRemainder => ins.urem(first, args[1]),
            Math::BitCount => ins.popcnt(first),
            Math::LeadingZeros => ins.clz(first),
            Math::TrailingZeros => ins.ctz(first),
            Math::ReverseBytes => ins.bswap(first),
            Math::Reinterpret => ins.bitcast(ty, MemFlagsData::new(), first),
            Math::ZeroExtend => ins.uextend(ty, first),
        }
    }

    fn convert(&mut self, value: clif::Value, from: Type, to: BasicType) -> clif::Value {
        let (ins, ty) = (self.at.ins(), machine_type(Type::of(to)));
        match to {
            BasicType::Float if from.is_float() => ins.fdemote(ty, value),
            BasicType::Double if from.is_float() => ins.fpromote(ty, value),
            BasicType::Float | BasicType::Double => ins.fcvt_from_sint(ty, value),
            _ if from.is_float() => ins.fcvt_to_sint_sat(ty, value),
            BasicType::Long => ins.sextend(ty, value),
            BasicType::Int => ins.ireduce(ty, value),
            _ => {
                let narrow = ins.ireduce(if to == BasicType::Byte { types::I8 } else { types::I16 }, value);
                if to == BasicType::Char {
                    self.at.ins().uextend(ty, narrow)
                } else {
                    self.at.ins().sextend(ty, narrow)
                }
            }
        }
    }
}
