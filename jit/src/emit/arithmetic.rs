//! Folding and simplifying arithmetic, and the bounds of its results.

use rjvm_classfile::BasicType;
use rjvm_classfile::bytecode::BinaryOp::{self, *};

use super::Emitter;
use super::facts::order;
use crate::ir::*;

impl Emitter<'_, '_> {
    pub fn binary_with(&mut self, operator: BinaryOp, left: Value, constant: i64) -> Value {
        let right =
            self.constant(if operator.is_shift() { Type::Int } else { self.graph[left].ty }, constant);
        self.binary(operator, left, right)
    }

    /// A divisor has been checked.
    pub fn binary(&mut self, operator: BinaryOp, mut left: Value, mut right: Value) -> Value {
        let ty = self.graph[left].ty;
        if ty.is_float() {
            return self.float_binary(operator, ty, left, right);
        }
        let rank = |value: Value| (self.graph.constant(value).is_some(), value);
        if matches!(operator, Add | Mul | And | Or | Xor) && rank(left) > rank(right) {
            (left, right) = (right, left);
        }
        let simpler = match (self.graph.constant(left), self.graph.constant(right)) {
            (Some(left), Some(right)) => {
                evaluate(operator, ty, left, right).map(|bits| self.constant(ty, bits))
            }
            (_, Some(constant)) => self.with_constant(operator, ty, left, constant),
            _ => self.with_values(operator, ty, left, right),
        };
        simpler.unwrap_or_else(|| {
            let info =
                if ty == Type::Int { bounds(operator, self.info(left), self.info(right)) } else { Info::ANY };
            self.pure_node(Op::Binary(operator), ty, &[left, right], info)
        })
    }

    /// The operands of `value`, if it applies `operator` to a value and a constant.
    fn as_binary_with(&self, value: Value, operator: BinaryOp) -> Option<(Value, i64)> {
        let node = Some(&self.graph[value]).filter(|node| node.op == Op::Binary(operator))?;
        Some((node.args[0], self.graph.constant(node.args[1])?))
    }

    fn with_constant(&mut self, operator: BinaryOp, ty: Type, left: Value, constant: i64) -> Option<Value> {
        let count_mask = i64::from(ty.bits() - 1);
        let is_power = |constant: i64| constant > 0 && constant.count_ones() == 1;
        if matches!(operator, Add | And | Or | Xor)
            && let Some((inner, first)) = self.as_binary_with(left, operator)
        {
            return Some(self.binary_with(operator, inner, evaluate(operator, ty, first, constant)?));
        }
        if operator == And
            && let Some(rest) = self.without_masked_term(left, constant)
        {
            return Some(self.binary_with(And, rest, constant));
        }
        Some(match (operator, constant) {
            (Add | Sub | Or | Xor | Shl | Shr | Ushr, 0) | (Mul | Div, 1) | (And, -1) => left,
            (Mul | And, 0) | (Rem, 1 | -1) => self.constant(ty, 0),
            (Sub, _) => self.binary_with(Add, left, constant.wrapping_neg()),
            (Mul | Div, -1) => self.math(Math::Negate, ty, &[left]),
            (Shl | Shr | Ushr, _) if constant & count_mask != constant => {
                self.binary_with(operator, left, constant & count_mask)
            }
            (Mul, _) if is_power(constant) => self.binary_with(Shl, left, constant.trailing_zeros().into()),
            (Mul, _) if is_power(constant.wrapping_add(1)) || is_power(constant.wrapping_sub(1)) => {
                let (power, correction) = if is_power(constant.wrapping_sub(1)) {
                    (constant - 1, Add)
                } else {
                    (constant + 1, Sub)
                };
                let shifted = self.binary_with(Shl, left, power.trailing_zeros().into());
                self.binary(correction, shifted, left)
            }
            (And, _) if ty == Type::Int && is_power(constant + 1) => return self.masked(left, constant),
            (And, 0xFFFF_FFFF) if self.graph[left].op == Op::Convert(BasicType::Long) => {
                let int = Some(self.graph[left].args[0]).filter(|&int| self.graph[int].ty == Type::Int)?;
                self.math(Math::ZeroExtend, ty, &[int])
            }
            (Div | Rem, _) => return self.divide_by_constant(operator, left, constant),
            _ => return None,
        })
    }

    /// One term of a sum, if the other is shifted past all the bits of `mask`. This makes the test of an
    /// element's alignment the same for all elements.
    fn without_masked_term(&self, sum: Value, mask: i64) -> Option<Value> {
        let terms = &Some(&self.graph[sum]).filter(|node| node.op == Op::Binary(Add))?.args;
        let is_masked =
            |&term: &Value| self.as_binary_with(term, Shl).is_some_and(|(_, count)| mask >> count == 0);
        terms.iter().position(is_masked).map(|position| terms[1 - position])
    }

    /// An int with only the low bits of `mask` kept, if that needs less work.
    fn masked(&mut self, value: Value, mask: i64) -> Option<Value> {
        let (low, high) = self.info(value).bounds();
        if low >= 0 && high <= mask {
            return Some(value);
        }
        let Op::Convert(narrow @ (BasicType::Byte | BasicType::Char | BasicType::Short)) =
            self.graph[value].op
        else {
            return None;
        };
        let (wide, kept) = (self.graph[value].args[0], if narrow == BasicType::Byte { 0xFF } else { 0xFFFF });
        (mask <= kept).then(|| self.binary_with(And, wide, mask))
    }

    fn with_values(&mut self, operator: BinaryOp, ty: Type, left: Value, right: Value) -> Option<Value> {
        match operator {
            Sub | Xor if left == right => Some(self.constant(ty, 0)),
            And | Or if left == right => Some(left),
            Shl | Shr | Ushr => {
                let count_mask = i64::from(ty.bits() - 1);
                let (count, _) =
                    self.as_binary_with(right, And).filter(|(_, mask)| mask & count_mask == count_mask)?;
                Some(self.binary(operator, left, count))
            }
            Or | Xor | Add => [(left, right), (right, left)].into_iter().find_map(|(up, down)| {
                let (up, down) = (self.as_binary_with(up, Shl)?, self.as_binary_with(down, Ushr)?);
                (up.0 == down.0 && up.1 + down.1 == i64::from(ty.bits())).then(|| {
                    let count = self.constant(Type::Int, up.1);
                    self.math(Math::RotateLeft, ty, &[up.0, count])
                })
            }),
            _ => None,
        }
    }

    fn float_binary(&mut self, operator: BinaryOp, ty: Type, left: Value, right: Value) -> Value {
        let number = |value: Value| self.graph.constant(value).map(|bits| to_double(ty, bits));
        match (number(left), operator, number(right)) {
            // A double has room for the exact result of two floats, so rounding twice does no harm.
            (Some(left), _, Some(right)) => {
                let result = match operator {
                    Add => left + right,
                    Sub => left - right,
                    Mul => left * right,
                    Div => left / right,
                    _ => left % right,
                };
                self.constant(ty, from_double(ty, result))
            }
            (_, Div, Some(divisor))
                if divisor.to_bits() << 12 == 0 && (1e-30..1e30).contains(&divisor.abs()) =>
            {
                self.binary_with(Mul, left, from_double(ty, divisor.recip()))
            }
            _ => self.pure_node(Op::Binary(operator), ty, &[left, right], Info::ANY),
        }
    }

    pub fn math(&mut self, math: Math, ty: Type, args: &[Value]) -> Value {
        let (first, inner) = (self.info(args[0]), &self.graph[args[0]]);
        let (low, high) = first.bounds();
        let folded = self.graph.constant(args[0]).and_then(|bits| match math {
            Math::Negate if ty.is_float() => Some(bits ^ 1 << (ty.bits() - 1)),
            Math::Negate => Some(bits.wrapping_neg()),
            Math::Reinterpret => Some(bits),
            Math::ZeroExtend => Some(bits & 0xFFFF_FFFF),
            Math::LeadingZeros if ty == Type::Int => Some((bits as i32).leading_zeros().into()),
            Math::TrailingZeros if ty == Type::Int => Some((bits as i32).trailing_zeros().into()),
            _ => None,
        });
        if let Some(bits) = folded {
            return self.constant(ty, bits);
        }
        let info = match math {
            Math::Reinterpret | Math::ReverseBytes if inner.op == Op::Math(math) => return inner.args[0],
            _ if ty != Type::Int => Info::ANY,
            Math::Abs if low >= 0 => return args[0],
            Math::Abs => Info::range(0, high.max(-low)),
            Math::Negate => Info::range(-high, -low),
            Math::Min | Math::Max => {
                let (least, most) = self.info(args[1]).bounds();
                if high <= least || most <= low {
                    return args[usize::from((high <= least) == (math == Math::Max))];
                }
                let pick = if math == Math::Min { i64::min } else { i64::max };
                Info::range(pick(low, least), pick(high, most))
            }
            Math::BitCount | Math::LeadingZeros | Math::TrailingZeros => Info::range(0, 32),
            _ => Info::ANY,
        };
        self.pure_node(Op::Math(math), ty, args, info)
    }

    pub fn convert(&mut self, value: Value, to: BasicType) -> Value {
        let (node, ty) = (&self.graph[value], Type::of(to));
        let (from, room, info) = (node.ty, Info::of_basic_type(to), self.info(value));
        if let Some(bits) = self.graph.constant(value) {
            return self.constant(ty, convert(from, bits, to));
        }
        if from == Type::Int && ty == Type::Int && room.low <= info.low && info.high <= room.high {
            return value;
        }
        let widens = matches!(node.op, Op::Convert(BasicType::Long) | Op::Math(Math::ZeroExtend));
        if to == BasicType::Int && widens && self.graph[node.args[0]].ty == Type::Int {
            return node.args[0];
        }
        let counts_bits =
            matches!(node.op, Op::Math(Math::BitCount | Math::LeadingZeros | Math::TrailingZeros));
        let info = if counts_bits && to == BasicType::Int { Info::range(0, 64) } else { room };
        self.pure_node(Op::Convert(to), ty, &[value], info)
    }

    pub fn compare(&mut self, left: Value, right: Value, unordered: i8) -> Value {
        match self.graph.constant(left).zip(self.graph.constant(right)) {
            Some((first, second)) => {
                let ordering = order(self.graph[left].ty, Cond::EQ, first, second);
                self.int(ordering.map_or(unordered.into(), |ordering| ordering as i32))
            }
            None => self.pure_node(Op::Compare(unordered), Type::Int, &[left, right], Info::range(-1, 1)),
        }
    }

    pub fn select(&mut self, test: Test, holds: Value, fails: Value) -> Value {
        let test = self.simplify(test);
        match self.decide(test) {
            Some(false) => fails,
            Some(true) => holds,
            None if holds == fails => holds,
            None => {
                let (first, second) = (self.info(holds), self.info(fails));
                [first.class, second.class].iter().flatten().for_each(|class| self.world.rely_on(class));
                let args = [test.left, test.right, holds, fails];
                self.pure_node(Op::Select(test.cond), self.graph[holds].ty, &args, first.or(second))
            }
        }
    }
}

fn to_double(ty: Type, bits: i64) -> f64 {
    if ty == Type::Float { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits as u64) }
}

fn from_double(ty: Type, number: f64) -> i64 {
    if ty == Type::Float { (number as f32).to_bits().into() } else { number.to_bits() as i64 }
}

/// Rust's casts saturate and round as Java's do.
fn convert(from: Type, bits: i64, to: BasicType) -> i64 {
    match to {
        BasicType::Int if from.is_float() => (to_double(from, bits) as i32).into(),
        BasicType::Long if from.is_float() => to_double(from, bits) as i64,
        _ if from.is_float() => from_double(Type::of(to), to_double(from, bits)),
        BasicType::Byte => (bits as i8).into(),
        BasicType::Char => (bits as u16).into(),
        BasicType::Short => (bits as i16).into(),
        BasicType::Float => (bits as f32).to_bits().into(),
        BasicType::Double => (bits as f64).to_bits() as i64,
        _ => bits,
    }
}

/// The low bits of the result. `None` for a division by zero.
fn evaluate(operator: BinaryOp, ty: Type, left: i64, right: i64) -> Option<i64> {
    let count = right as u32 & (ty.bits() - 1);
    Some(match operator {
        Add => left.wrapping_add(right),
        Sub => left.wrapping_sub(right),
        Mul => left.wrapping_mul(right),
        Div | Rem if right == 0 => return None,
        Div => left.wrapping_div(right),
        Rem => left.wrapping_rem(right),
        Shl => left << count,
        Shr => left >> count,
        Ushr if ty == Type::Int => (left as u32 >> count).into(),
        Ushr => (left as u64 >> count) as i64,
        And => left & right,
        Or => left | right,
        Xor => left ^ right,
    })
}

fn bounds(operator: BinaryOp, left: Info, right: Info) -> Info {
    let ((low, high), (least, most)) = (left.bounds(), right.bounds());
    let count = (least == most).then_some(least & 31);
    match (operator, count) {
        (Add, _) => Info::range(low + least, high + most),
        (Sub, _) => Info::range(low - most, high - least),
        (Mul, _) if low >= 0 && least >= 0 => Info::range(low * least, high * most),
        (Div, _) if low >= 0 && least >= 0 => Info::range(0, high),
        (Rem, _) if low >= 0 => Info::range(0, high.min((most.max(-least) - 1).max(0))),
        (Shl, Some(count)) => Info::range(low << count, high << count),
        (Shr, Some(count)) => Info::range(low >> count, high >> count),
        (Ushr, Some(count)) if low >= 0 => Info::range(low >> count, high >> count),
        (Ushr, Some(count)) => Info::range(0, i64::from(u32::MAX) >> count),
        (Shr | Ushr, None) if low >= 0 => Info::range(0, high),
        (And, _) if low >= 0 && least >= 0 => Info::range(0, high.min(most)),
        (And, _) if low >= 0 || least >= 0 => Info::range(0, if low >= 0 { high } else { most }),
        (Or | Xor, _) if low >= 0 && least >= 0 => {
            Info::range(0, ((high.max(most) + 1) as u64).next_power_of_two() as i64 - 1)
        }
        _ => Info::ANY,
    }
}
