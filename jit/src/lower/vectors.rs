//! Operations on all lanes of a vector. Their values live within one block, and never need a home.

use cranelift_codegen::ir::{self as clif, InstBuilder, MemFlagsData, types};
use rjvm_classfile::BasicType;
use rjvm_runtime::object::size_of_type;

use super::Lowering;
use crate::ir::*;

impl Lowering<'_, '_> {
    pub(super) fn lanes(&mut self, op: Lanewise, element: BasicType, args: &[Value]) -> Option<clif::Value> {
        let ty = match element {
            BasicType::Float => types::F32X4,
            BasicType::Double => types::F64X2,
            BasicType::Long => types::I64X2,
            BasicType::Int => types::I32X4,
            BasicType::Char | BasicType::Short => types::I16X8,
            _ => types::I8X16,
        };
        let flags = MemFlagsData::new().with_notrap();
        if let Lanewise::Load | Lanewise::Store = op {
            let (base, offset) = self.element_address(args[0], args[1], size_of_type(element) as i64);
            let Some(&value) = args.get(2) else { return Some(self.at.ins().load(ty, flags, base, offset)) };
            let value = self.get(value);
            self.at.ins().store(flags, value, base, offset);
            return None;
        }
        let operands: Vec<_> = args.iter().map(|&arg| self.get(arg)).collect();
        Some(match op {
            Lanewise::Splat if ty.lane_bits() < 32 => {
                let narrow = self.at.ins().ireduce(ty.lane_type(), operands[0]);
                self.at.ins().splat(ty, narrow)
            }
            Lanewise::Splat => self.at.ins().splat(ty, operands[0]),
            Lanewise::Math(math) => self.math(math, &operands, ty),
            Lanewise::First => self.at.ins().extractlane(operands[0], 0),
            Lanewise::Rotate(bytes) => {
                let order = MemFlagsData::new().with_endianness(clif::Endianness::Little);
                let sources: Vec<u8> = (0..16).map(|byte| (byte + bytes) % 16).collect();
                let (sources, raw) = (
                    self.at.func.dfg.immediates.push(sources.into()),
                    self.at.ins().bitcast(types::I8X16, order, operands[0]),
                );
                let rotated = self.at.ins().shuffle(raw, raw, sources);
                self.at.ins().bitcast(ty, order, rotated)
            }
            Lanewise::Binary(operator) if ty.lane_type().is_float() => {
                self.float_binary(operator, operands[0], operands[1], ty)
            }
            Lanewise::Binary(operator) => self.binary(operator, operands[0], operands[1]),
            _ => operands[0],
        })
    }
}
