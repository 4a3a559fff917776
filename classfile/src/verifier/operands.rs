//! The constraints on an instruction that do not depend on the frame (JVMS 4.9.1).

use super::rejection::{Rejection, Verdict};
use super::rules::Verifier;
use super::types::Type;
use crate::analysis::transfer::constant_descriptor;
use crate::bytecode::{Instruction, InvokeKind, Switch};
use crate::format::since;
use crate::pool::tag;
use crate::{BasicType, MemberKind, descriptor};

impl<'a> Verifier<'a, '_> {
    #[inline]
    pub(super) fn check_operands(&mut self, instruction: &Instruction<'a>) -> Verdict {
        use Instruction as I;
        match *instruction {
            I::Ldc(index) => self.check_constant(index, 1),
            I::LdcWide(index) => self.check_constant(index, 2),
            I::Switch(switch) => self.check_switch(switch),
            I::GetStatic(index) | I::PutStatic(index) => self.check_field(index, true),
            I::GetField(index) | I::PutField(index) => self.check_field(index, false),
            I::Invoke(kind, index) => self.check_invoke(kind, index),
            I::InvokeDynamic(index) => {
                self.check_entry(index, self.pool.has_tag(index, tag::INVOKE_DYNAMIC))?;
                let zeros = self.operand(3) == 0 && self.operand(4) == 0;
                self.require(zeros, "Third and fourth operand bytes of invokedynamic must be zero", "")?;
                self.check_callable(self.pool.signature(index).unwrap_or_default().0)
            }
            I::New(index) => {
                let is_class = self.check_class(index)?.dimensions() == 0;
                self.require(
                    is_class,
                    "Illegal new instruction",
                    "Illegal creation of multi-dimensional array",
                )
            }
            I::NewPrimitiveArray(element) => {
                let known = element != BasicType::Void;
                self.require(known, "Illegal newarray instruction", "Bad type passed to newarray")
            }
            I::NewMultiArray { class, dimensions } => self.check_multi_array(class, dimensions),
            I::NewReferenceArray(index) | I::CheckCast(index) | I::InstanceOf(index) => {
                self.check_entry(index, self.pool.has_tag(index, tag::CLASS))
            }
            I::Jsr(_) | I::Ret(_) if !self.infers => {
                Err(Rejection::verify(format_args!("Bad instruction: {:02x}", self.opcode())))
            }
            _ => Ok(()),
        }
    }

    #[inline]
    fn require(&self, condition: bool, checking: &str, inference: &str) -> Verdict {
        if condition { Ok(()) } else { Err(self.reject(checking, inference)) }
    }

    /// A byte of the current instruction.
    fn operand(&self, offset: usize) -> u8 {
        self.method.code.bytecode.get(self.method.bci as usize + offset).copied().unwrap_or(0)
    }

    #[inline]
    fn check_entry(&self, index: u16, fits: bool) -> Verdict {
        if fits { Ok(()) } else { Err(self.bad_entry(index)) }
    }

    #[cold]
    fn bad_entry(&self, index: u16) -> Rejection {
        let class = self.class_name();
        if (1..self.pool.len()).contains(&index.into()) {
            let checking = format!("Illegal type at constant pool entry {index} in class {class}");
            self.reject(checking, "Illegal type in constant pool")
        } else {
            let checking = format!("Illegal constant pool index {index} in class {class}");
            self.reject(checking, "Illegal constant pool index")
        }
    }

    fn check_class(&mut self, index: u16) -> Verdict<Type> {
        self.class_type(index).map_err(|_| self.bad_entry(index))
    }

    fn check_constant(&self, index: u16, slots: usize) -> Verdict {
        let size = constant_descriptor(self.pool, index).map(|value| BasicType::of(value).slots());
        let too_new = self.class.major_version < since::JAVA_5 && self.pool.has_tag(index, tag::CLASS);
        self.check_entry(index, size == Some(slots) && !too_new)
    }

    fn check_switch(&self, switch: Switch) -> Verdict {
        let padded = self.class.major_version >= since::JAVA_7
            || (1..=Switch::padding(self.method.bci)).all(|offset| self.operand(offset) == 0);
        let checking = "Nonzero padding byte in lookupswitch or tableswitch";
        self.require(padded, checking, "Non zero padding bytes in switch")?;
        let sorted = switch.is_table() || switch.cases().is_sorted_by(|first, second| first.0 < second.0);
        self.require(sorted, "Bad lookupswitch instruction", "Unsorted lookup switch")
    }

    fn check_field(&self, index: u16, is_static: bool) -> Verdict {
        self.check_entry(index, self.pool.has_tag(index, tag::FIELD))?;
        let holder = || self.pool.class_name(self.pool.member(index)?.class);
        if !is_static && !self.infers && holder().is_some_and(|name| name.starts_with(b"[")) {
            return Err(Rejection::verify(format_args!(
                "Expecting reference to class in class {} at constant pool index {index}",
                self.class_name()
            )));
        }
        Ok(())
    }

    fn check_invoke(&mut self, kind: InvokeKind, index: u16) -> Verdict {
        let method = self.pool.member(index).filter(|method| match (kind, method.kind) {
            (InvokeKind::Interface, tag) => tag == MemberKind::InterfaceMethod,
            (InvokeKind::Special | InvokeKind::Static, MemberKind::InterfaceMethod) => {
                self.class.major_version >= since::JAVA_8
            }
            (_, tag) => tag == MemberKind::Method,
        });
        let method = method.ok_or_else(|| self.bad_entry(index))?;
        if kind == InvokeKind::Interface {
            let counted = usize::from(self.operand(3)) == descriptor::argument_slots(method.descriptor) + 1;
            let checking = "Inconsistent args count operand in invokeinterface";
            self.require(counted, checking, "Inconsistent args_size for invokeinterface")?;
            let text = "Fourth operand byte of invokeinterface must be zero";
            self.require(self.operand(4) == 0, text, text)?;
        }
        if kind != InvokeKind::Special {
            self.check_callable(method.name)
        } else if method.name == b"<init>" {
            self.require(method.descriptor.ends_with(b"V"), "Return type must be void in <init> method", "")
        } else {
            self.check_callable(method.name)?;
            self.check_super_call(index)
        }
    }

    fn check_callable(&self, name: &[u8]) -> Verdict {
        const INTERNAL: &str = "Illegal call to internal method";
        let inference =
            if name == b"<init>" { "Must call initializers using invokespecial" } else { INTERNAL };
        self.require(!name.starts_with(b"<"), INTERNAL, inference)
    }

    /// `invokespecial` may name this class, a superclass or a direct superinterface.
    fn check_super_call(&mut self, index: u16) -> Verdict {
        let (method, holder) = self.member(index)?;
        let name = self.pool.class_name(method.class);
        let is_holder = |&index: &u16| self.pool.class_name(index) == name;
        if holder == self.this || is_holder(&self.class.super_class) {
            return Ok(());
        }
        let related = if self.infers {
            self.hierarchy.has_superclass(name.unwrap_or_default())
        } else if self.class.interfaces.iter().any(is_holder) {
            return Ok(());
        } else {
            self.is_assignable(self.this, holder)?
        };
        let checking = "Bad invokespecial instruction: current class isn't assignable to reference class.";
        self.require(related, checking, "Illegal use of nonvirtual function call")?;
        let checking =
            "Bad invokespecial instruction: interface method to invoke is not in a direct superinterface.";
        self.require(method.kind == MemberKind::Method, checking, "")
    }

    fn check_multi_array(&mut self, class: u16, dimensions: u8) -> Verdict {
        const ILLEGAL: &str = "Illegal dimension argument";
        let available = self.check_class(class)?.dimensions();
        self.require(available > 0, "Illegal constant pool index in multianewarray instruction", ILLEGAL)?;
        if (1..=available).contains(&dimensions) {
            return Ok(());
        }
        Err(self.reject(format!("Illegal dimension in multianewarray instruction: {dimensions}"), ILLEGAL))
    }
}
