//! The opcode table: each opcode's number, name and decoding.

use super::BinaryOp::{Add, And, Div, Mul, Or, Rem, Shl, Shr, Sub, Ushr, Xor};
use super::Condition::{Eq, Ge, Gt, Le, Lt, Ne};
use super::Kind::{Double, Float, Int, Long, Reference};
use super::Shuffle::{Dup, Pop, Swap};
use super::{Instruction as I, InvokeKind, Switch};
use crate::BasicType;

/// A cursor over the bytes of the instruction at `bci`.
pub(super) struct Operands<'a> {
    pub rest: &'a [u8],
    bci: u32,
}

impl<'a> Operands<'a> {
    #[inline]
    pub fn new(code: &'a [u8], bci: u32) -> Option<Self> {
        Some(Self { rest: code.get(bci as usize..)?, bci })
    }

    #[inline]
    fn bytes<const N: usize>(&mut self) -> Option<[u8; N]> {
        let (bytes, rest) = self.rest.split_first_chunk()?;
        self.rest = rest;
        Some(*bytes)
    }

    #[inline]
    fn u8(&mut self) -> Option<u8> {
        self.bytes().map(u8::from_be_bytes)
    }

    #[inline]
    fn u16(&mut self) -> Option<u16> {
        self.bytes().map(u16::from_be_bytes)
    }

    /// A pool index followed by two bytes that only the verifier reads.
    #[inline]
    fn padded_index(&mut self) -> Option<u16> {
        self.bytes().map(|[high, low, _, _]| u16::from_be_bytes([high, low]))
    }

    #[inline]
    fn target(&mut self) -> Option<u32> {
        Some(self.bci.wrapping_add_signed(i16::from_be_bytes(self.bytes()?).into()))
    }

    #[inline]
    fn far_target(&mut self) -> Option<u32> {
        Some(self.bci.wrapping_add_signed(i32::from_be_bytes(self.bytes()?)))
    }

    #[inline]
    fn element_type(&mut self) -> Option<BasicType> {
        let letter = b"VVVVZCFDBSIJ".get(usize::from(self.u8()?)..);
        Some(BasicType::of(letter.unwrap_or_default()))
    }

    #[inline]
    fn switch(&mut self, is_table: bool) -> Option<I<'a>> {
        let (switch, rest) = Switch::parse(self.rest, self.bci, is_table)?;
        self.rest = rest;
        Some(I::Switch(switch))
    }

    #[inline]
    fn wide(&mut self) -> Option<I<'a>> {
        let (opcode, local) = (self.u8()?, self.u16()?);
        let kind = |first: u8| [Int, Long, Float, Double, Reference][usize::from(opcode - first)];
        Some(match opcode {
            op::ILOAD..=op::ALOAD => I::Load(kind(op::ILOAD), local),
            op::ISTORE..=op::ASTORE => I::Store(kind(op::ISTORE), local),
            op::IINC => I::Increment { local, by: self.u16()? as i16 },
            op::RET => I::Ret(local),
            _ => return None,
        })
    }
}

macro_rules! opcodes {
    (|$at:ident| $($number:literal $name:ident => $instruction:expr,)*) => {
        /// The number of each opcode.
        pub mod op {
            $(pub const $name: u8 = $number;)*
        }

        /// The name of an opcode as `javap` prints it.
        pub fn mnemonic(opcode: u8) -> Option<String> {
            [$(stringify!($name)),*].get(usize::from(opcode)).map(|name| name.to_ascii_lowercase())
        }

        impl<'a> Operands<'a> {
            #[inline]
            pub fn instruction(&mut self) -> Option<I<'a>> {
                let $at = self;
                Some(match $at.u8()? {
                    $($number => $instruction,)*
                    _ => return None,
                })
            }
        }
    };
}

opcodes! { |at|
    0x00 NOP => I::Nop,
    0x01 ACONST_NULL => I::Null,
    0x02 ICONST_M1 => I::Int(-1),
    0x03 ICONST_0 => I::Int(0),
    0x04 ICONST_1 => I::Int(1),
    0x05 ICONST_2 => I::Int(2),
    0x06 ICONST_3 => I::Int(3),
    0x07 ICONST_4 => I::Int(4),
    0x08 ICONST_5 => I::Int(5),
    0x09 LCONST_0 => I::Long(0),
    0x0A LCONST_1 => I::Long(1),
    0x0B FCONST_0 => I::Float(0.0),
    0x0C FCONST_1 => I::Float(1.0),
    0x0D FCONST_2 => I::Float(2.0),
    0x0E DCONST_0 => I::Double(0.0),
    0x0F DCONST_1 => I::Double(1.0),
    0x10 BIPUSH => I::Int((at.u8()? as i8).into()),
    0x11 SIPUSH => I::Int((at.u16()? as i16).into()),
    0x12 LDC => I::Ldc(at.u8()?.into()),
    0x13 LDC_W => I::Ldc(at.u16()?),
    0x14 LDC2_W => I::LdcWide(at.u16()?),
    0x15 ILOAD => I::Load(Int, at.u8()?.into()),
    0x16 LLOAD => I::Load(Long, at.u8()?.into()),
    0x17 FLOAD => I::Load(Float, at.u8()?.into()),
    0x18 DLOAD => I::Load(Double, at.u8()?.into()),
    0x19 ALOAD => I::Load(Reference, at.u8()?.into()),
    0x1A ILOAD_0 => I::Load(Int, 0),
    0x1B ILOAD_1 => I::Load(Int, 1),
    0x1C ILOAD_2 => I::Load(Int, 2),
    0x1D ILOAD_3 => I::Load(Int, 3),
    0x1E LLOAD_0 => I::Load(Long, 0),
    0x1F LLOAD_1 => I::Load(Long, 1),
    0x20 LLOAD_2 => I::Load(Long, 2),
    0x21 LLOAD_3 => I::Load(Long, 3),
    0x22 FLOAD_0 => I::Load(Float, 0),
    0x23 FLOAD_1 => I::Load(Float, 1),
    0x24 FLOAD_2 => I::Load(Float, 2),
    0x25 FLOAD_3 => I::Load(Float, 3),
    0x26 DLOAD_0 => I::Load(Double, 0),
    0x27 DLOAD_1 => I::Load(Double, 1),
    0x28 DLOAD_2 => I::Load(Double, 2),
    0x29 DLOAD_3 => I::Load(Double, 3),
    0x2A ALOAD_0 => I::Load(Reference, 0),
    0x2B ALOAD_1 => I::Load(Reference, 1),
    0x2C ALOAD_2 => I::Load(Reference, 2),
    0x2D ALOAD_3 => I::Load(Reference, 3),
    0x2E IALOAD => I::ArrayLoad(BasicType::Int),
    0x2F LALOAD => I::ArrayLoad(BasicType::Long),
    0x30 FALOAD => I::ArrayLoad(BasicType::Float),
    0x31 DALOAD => I::ArrayLoad(BasicType::Double),
    0x32 AALOAD => I::ArrayLoad(BasicType::Reference),
    0x33 BALOAD => I::ArrayLoad(BasicType::Byte),
    0x34 CALOAD => I::ArrayLoad(BasicType::Char),
    0x35 SALOAD => I::ArrayLoad(BasicType::Short),
    0x36 ISTORE => I::Store(Int, at.u8()?.into()),
    0x37 LSTORE => I::Store(Long, at.u8()?.into()),
    0x38 FSTORE => I::Store(Float, at.u8()?.into()),
    0x39 DSTORE => I::Store(Double, at.u8()?.into()),
    0x3A ASTORE => I::Store(Reference, at.u8()?.into()),
    0x3B ISTORE_0 => I::Store(Int, 0),
    0x3C ISTORE_1 => I::Store(Int, 1),
    0x3D ISTORE_2 => I::Store(Int, 2),
    0x3E ISTORE_3 => I::Store(Int, 3),
    0x3F LSTORE_0 => I::Store(Long, 0),
    0x40 LSTORE_1 => I::Store(Long, 1),
    0x41 LSTORE_2 => I::Store(Long, 2),
    0x42 LSTORE_3 => I::Store(Long, 3),
    0x43 FSTORE_0 => I::Store(Float, 0),
    0x44 FSTORE_1 => I::Store(Float, 1),
    0x45 FSTORE_2 => I::Store(Float, 2),
    0x46 FSTORE_3 => I::Store(Float, 3),
    0x47 DSTORE_0 => I::Store(Double, 0),
    0x48 DSTORE_1 => I::Store(Double, 1),
    0x49 DSTORE_2 => I::Store(Double, 2),
    0x4A DSTORE_3 => I::Store(Double, 3),
    0x4B ASTORE_0 => I::Store(Reference, 0),
    0x4C ASTORE_1 => I::Store(Reference, 1),
    0x4D ASTORE_2 => I::Store(Reference, 2),
    0x4E ASTORE_3 => I::Store(Reference, 3),
    0x4F IASTORE => I::ArrayStore(BasicType::Int),
    0x50 LASTORE => I::ArrayStore(BasicType::Long),
    0x51 FASTORE => I::ArrayStore(BasicType::Float),
    0x52 DASTORE => I::ArrayStore(BasicType::Double),
    0x53 AASTORE => I::ArrayStore(BasicType::Reference),
    0x54 BASTORE => I::ArrayStore(BasicType::Byte),
    0x55 CASTORE => I::ArrayStore(BasicType::Char),
    0x56 SASTORE => I::ArrayStore(BasicType::Short),
    0x57 POP => I::Shuffle(Pop(1)),
    0x58 POP2 => I::Shuffle(Pop(2)),
    0x59 DUP => I::Shuffle(Dup { count: 1, under: 0 }),
    0x5A DUP_X1 => I::Shuffle(Dup { count: 1, under: 1 }),
    0x5B DUP_X2 => I::Shuffle(Dup { count: 1, under: 2 }),
    0x5C DUP2 => I::Shuffle(Dup { count: 2, under: 0 }),
    0x5D DUP2_X1 => I::Shuffle(Dup { count: 2, under: 1 }),
    0x5E DUP2_X2 => I::Shuffle(Dup { count: 2, under: 2 }),
    0x5F SWAP => I::Shuffle(Swap),
    0x60 IADD => I::Binary(Int, Add),
    0x61 LADD => I::Binary(Long, Add),
    0x62 FADD => I::Binary(Float, Add),
    0x63 DADD => I::Binary(Double, Add),
    0x64 ISUB => I::Binary(Int, Sub),
    0x65 LSUB => I::Binary(Long, Sub),
    0x66 FSUB => I::Binary(Float, Sub),
    0x67 DSUB => I::Binary(Double, Sub),
    0x68 IMUL => I::Binary(Int, Mul),
    0x69 LMUL => I::Binary(Long, Mul),
    0x6A FMUL => I::Binary(Float, Mul),
    0x6B DMUL => I::Binary(Double, Mul),
    0x6C IDIV => I::Binary(Int, Div),
    0x6D LDIV => I::Binary(Long, Div),
    0x6E FDIV => I::Binary(Float, Div),
    0x6F DDIV => I::Binary(Double, Div),
    0x70 IREM => I::Binary(Int, Rem),
    0x71 LREM => I::Binary(Long, Rem),
    0x72 FREM => I::Binary(Float, Rem),
    0x73 DREM => I::Binary(Double, Rem),
    0x74 INEG => I::Negate(Int),
    0x75 LNEG => I::Negate(Long),
    0x76 FNEG => I::Negate(Float),
    0x77 DNEG => I::Negate(Double),
    0x78 ISHL => I::Binary(Int, Shl),
    0x79 LSHL => I::Binary(Long, Shl),
    0x7A ISHR => I::Binary(Int, Shr),
    0x7B LSHR => I::Binary(Long, Shr),
    0x7C IUSHR => I::Binary(Int, Ushr),
    0x7D LUSHR => I::Binary(Long, Ushr),
    0x7E IAND => I::Binary(Int, And),
    0x7F LAND => I::Binary(Long, And),
    0x80 IOR => I::Binary(Int, Or),
    0x81 LOR => I::Binary(Long, Or),
    0x82 IXOR => I::Binary(Int, Xor),
    0x83 LXOR => I::Binary(Long, Xor),
    0x84 IINC => I::Increment { local: at.u8()?.into(), by: (at.u8()? as i8).into() },
    0x85 I2L => I::Convert(Int, BasicType::Long),
    0x86 I2F => I::Convert(Int, BasicType::Float),
    0x87 I2D => I::Convert(Int, BasicType::Double),
    0x88 L2I => I::Convert(Long, BasicType::Int),
    0x89 L2F => I::Convert(Long, BasicType::Float),
    0x8A L2D => I::Convert(Long, BasicType::Double),
    0x8B F2I => I::Convert(Float, BasicType::Int),
    0x8C F2L => I::Convert(Float, BasicType::Long),
    0x8D F2D => I::Convert(Float, BasicType::Double),
    0x8E D2I => I::Convert(Double, BasicType::Int),
    0x8F D2L => I::Convert(Double, BasicType::Long),
    0x90 D2F => I::Convert(Double, BasicType::Float),
    0x91 I2B => I::Convert(Int, BasicType::Byte),
    0x92 I2C => I::Convert(Int, BasicType::Char),
    0x93 I2S => I::Convert(Int, BasicType::Short),
    0x94 LCMP => I::Compare { kind: Long, unordered: 0 },
    0x95 FCMPL => I::Compare { kind: Float, unordered: -1 },
    0x96 FCMPG => I::Compare { kind: Float, unordered: 1 },
    0x97 DCMPL => I::Compare { kind: Double, unordered: -1 },
    0x98 DCMPG => I::Compare { kind: Double, unordered: 1 },
    0x99 IFEQ => I::If(Int, Eq, at.target()?),
    0x9A IFNE => I::If(Int, Ne, at.target()?),
    0x9B IFLT => I::If(Int, Lt, at.target()?),
    0x9C IFGE => I::If(Int, Ge, at.target()?),
    0x9D IFGT => I::If(Int, Gt, at.target()?),
    0x9E IFLE => I::If(Int, Le, at.target()?),
    0x9F IF_ICMPEQ => I::IfCompare(Int, Eq, at.target()?),
    0xA0 IF_ICMPNE => I::IfCompare(Int, Ne, at.target()?),
    0xA1 IF_ICMPLT => I::IfCompare(Int, Lt, at.target()?),
    0xA2 IF_ICMPGE => I::IfCompare(Int, Ge, at.target()?),
    0xA3 IF_ICMPGT => I::IfCompare(Int, Gt, at.target()?),
    0xA4 IF_ICMPLE => I::IfCompare(Int, Le, at.target()?),
    0xA5 IF_ACMPEQ => I::IfCompare(Reference, Eq, at.target()?),
    0xA6 IF_ACMPNE => I::IfCompare(Reference, Ne, at.target()?),
    0xA7 GOTO => I::Goto(at.target()?),
    0xA8 JSR => I::Jsr(at.target()?),
    0xA9 RET => I::Ret(at.u8()?.into()),
    0xAA TABLESWITCH => at.switch(true)?,
    0xAB LOOKUPSWITCH => at.switch(false)?,
    0xAC IRETURN => I::Return(Some(Int)),
    0xAD LRETURN => I::Return(Some(Long)),
    0xAE FRETURN => I::Return(Some(Float)),
    0xAF DRETURN => I::Return(Some(Double)),
    0xB0 ARETURN => I::Return(Some(Reference)),
    0xB1 RETURN => I::Return(None),
    0xB2 GETSTATIC => I::GetStatic(at.u16()?),
    0xB3 PUTSTATIC => I::PutStatic(at.u16()?),
    0xB4 GETFIELD => I::GetField(at.u16()?),
    0xB5 PUTFIELD => I::PutField(at.u16()?),
    0xB6 INVOKEVIRTUAL => I::Invoke(InvokeKind::Virtual, at.u16()?),
    0xB7 INVOKESPECIAL => I::Invoke(InvokeKind::Special, at.u16()?),
    0xB8 INVOKESTATIC => I::Invoke(InvokeKind::Static, at.u16()?),
    0xB9 INVOKEINTERFACE => I::Invoke(InvokeKind::Interface, at.padded_index()?),
    0xBA INVOKEDYNAMIC => I::InvokeDynamic(at.padded_index()?),
    0xBB NEW => I::New(at.u16()?),
    0xBC NEWARRAY => I::NewPrimitiveArray(at.element_type()?),
    0xBD ANEWARRAY => I::NewReferenceArray(at.u16()?),
    0xBE ARRAYLENGTH => I::ArrayLength,
    0xBF ATHROW => I::Throw,
    0xC0 CHECKCAST => I::CheckCast(at.u16()?),
    0xC1 INSTANCEOF => I::InstanceOf(at.u16()?),
    0xC2 MONITORENTER => I::MonitorEnter,
    0xC3 MONITOREXIT => I::MonitorExit,
    0xC4 WIDE => at.wide()?,
    0xC5 MULTIANEWARRAY => I::NewMultiArray { class: at.u16()?, dimensions: at.u8()? },
    0xC6 IFNULL => I::If(Reference, Eq, at.target()?),
    0xC7 IFNONNULL => I::If(Reference, Ne, at.target()?),
    0xC8 GOTO_W => I::Goto(at.far_target()?),
    0xC9 JSR_W => I::Jsr(at.far_target()?),
}
