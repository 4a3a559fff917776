//! Choosing the operation and form for arithmetic.

use rjvm_classfile::bytecode::{BinaryOp, Instruction};
use rjvm_classfile::{BasicType, Kind};

use super::operands::{Operand, Popped};
use super::{Translator, kind_of};
use crate::code::form;
use crate::dispatch::Operation::{self, *};

impl Translator<'_> {
    pub(super) fn unary(&mut self, operation: Operation, from: Kind, to: Kind) {
        let a = self.pop_slot(from);
        self.produce(operation, self.form_for(a, from), [a, 0], to);
    }

    pub(super) fn negate(&mut self, kind: Kind) {
        self.unary(by_kind(kind, [IntNeg, LongNeg, FloatNeg, DoubleNeg]), kind, kind);
    }

    pub(super) fn convert(&mut self, from: Kind, to: BasicType) {
        let operation = match (from, to) {
            (Kind::Long, BasicType::Int) => return self.truncate_long(),
            (_, BasicType::Byte) => IntToByte,
            (_, BasicType::Char) => IntToChar,
            (_, BasicType::Short) => IntToShort,
            (Kind::Float, BasicType::Int) => FloatToInt,
            (_, BasicType::Int) => DoubleToInt,
            (Kind::Int, BasicType::Long) => IntToLong,
            (Kind::Float, BasicType::Long) => FloatToLong,
            (_, BasicType::Long) => DoubleToLong,
            (Kind::Int, BasicType::Float) => IntToFloat,
            (Kind::Long, BasicType::Float) => LongToFloat,
            (_, BasicType::Float) => DoubleToFloat,
            (Kind::Int, _) => IntToDouble,
            (Kind::Long, _) => LongToDouble,
            _ => FloatToDouble,
        };
        self.unary(operation, from, kind_of(to));
    }

    /// An int is the low half of its slot, so `l2i` only needs the value to have a slot to itself.
    fn truncate_long(&mut self) {
        self.stack.pop();
        self.settle(self.stack.len() - 1);
    }

    pub(super) fn binary(&mut self, kind: Kind, operator: BinaryOp) {
        let mut right = self.pop(if operator.is_shift() { Kind::Int } else { kind });
        let mut left = self.pop(kind);
        if matches!(kind, Kind::Int | Kind::Long) {
            let commutes =
                !operator.is_shift() && !matches!(operator, BinaryOp::Sub | BinaryOp::Div | BinaryOp::Rem);
            if commutes && matches!(left.operand, Operand::Constant(_)) {
                (left, right) = (right, left);
            }
            if let Operand::Constant(constant) = right.operand
                && (constant != 0 || !matches!(operator, BinaryOp::Div | BinaryOp::Rem))
            {
                return self.with_constant(kind, operator, left, constant);
            }
        }
        self.produce_from_pair(between_slots(kind, operator), kind, [left, right], kind);
    }

    fn produce_from_pair(
        &mut self,
        operation: Operation,
        kind: Kind,
        [left, right]: [Popped; 2],
        result: Kind,
    ) {
        let (a, b) = (self.in_slot(left), self.in_slot(right));
        self.produce(operation, self.form_for_pair((a, kind), (b, kind)), [a, b], result);
    }

    fn with_constant(&mut self, kind: Kind, operator: BinaryOp, left: Popped, constant: i64) {
        let (operations, constant) = match operator {
            BinaryOp::Add => ([IntAddConstant, LongAddConstant], constant),
            BinaryOp::Sub => ([IntAddConstant, LongAddConstant], constant.wrapping_neg()),
            BinaryOp::Mul => ([IntMulConstant, LongMulConstant], constant),
            BinaryOp::Div => ([IntDivConstant, LongDivConstant], constant),
            BinaryOp::Rem => ([IntRemConstant, LongRemConstant], constant),
            BinaryOp::And => ([IntAndConstant, LongAndConstant], constant),
            BinaryOp::Or => ([IntOrConstant, LongOrConstant], constant),
            BinaryOp::Xor => ([IntXorConstant, LongXorConstant], constant),
            BinaryOp::Shl => ([IntShlConstant, LongShlConstant], constant & 63),
            BinaryOp::Shr => ([IntShrConstant, LongShrConstant], constant & 63),
            BinaryOp::Ushr => ([IntUshrConstant, LongUshrConstant], constant & 63),
        };
        let a = self.in_slot(left);
        let (operation, form) = (by_kind(kind, operations), self.form_for(a, kind));
        match i16::try_from(constant) {
            Ok(narrow) => self.produce(operation, form, [a, narrow as u16], kind),
            Err(_) => {
                self.produce(operation, form | form::WIDE, [a, 0], kind);
                self.emit_word(constant as u64);
            }
        }
    }

    /// A comparison of longs or doubles is fused with the branch that follows it.
    pub(super) fn compare(&mut self, kind: Kind, unordered: i8) {
        if kind.is_wide()
            && let Some((Instruction::If(_, condition, target), after)) = self.peek()
        {
            (self.bci, self.next) = (self.next, after);
            return match kind {
                Kind::Long => self.branch_on_integers(kind, condition, target),
                _ => self.branch_on_doubles(condition, unordered, target),
            };
        }
        let operation = match (kind, unordered < 0) {
            (Kind::Float, true) => FloatCompareLess,
            (Kind::Float, false) => FloatCompareGreater,
            (Kind::Double, true) => DoubleCompareLess,
            (Kind::Double, false) => DoubleCompareGreater,
            _ => LongCompare,
        };
        let right = self.pop(kind);
        let left = self.pop(kind);
        self.produce_from_pair(operation, kind, [left, right], Kind::Int);
    }
}

/// Picks from operations that are listed for int, long, float and double.
pub(super) fn by_kind<const N: usize>(kind: Kind, operations: [Operation; N]) -> Operation {
    operations[kind as usize]
}

fn between_slots(kind: Kind, operator: BinaryOp) -> Operation {
    match operator {
        BinaryOp::Add => by_kind(kind, [IntAdd, LongAdd, FloatAdd, DoubleAdd]),
        BinaryOp::Sub => by_kind(kind, [IntSub, LongSub, FloatSub, DoubleSub]),
        BinaryOp::Mul => by_kind(kind, [IntMul, LongMul, FloatMul, DoubleMul]),
        BinaryOp::Div => by_kind(kind, [IntDiv, LongDiv, FloatDiv, DoubleDiv]),
        BinaryOp::Rem => by_kind(kind, [IntRem, LongRem, FloatRem, DoubleRem]),
        BinaryOp::And => by_kind(kind, [IntAnd, LongAnd]),
        BinaryOp::Or => by_kind(kind, [IntOr, LongOr]),
        BinaryOp::Xor => by_kind(kind, [IntXor, LongXor]),
        BinaryOp::Shl => by_kind(kind, [IntShl, LongShl]),
        BinaryOp::Shr => by_kind(kind, [IntShr, LongShr]),
        BinaryOp::Ushr => by_kind(kind, [IntUshr, LongUshr]),
    }
}
