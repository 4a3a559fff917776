//! The effect of each instruction on a frame.

use smallvec::SmallVec;

use super::domain::{Domain, Slot, Source, Use};
use super::{Fault, Frame, Kind};
use crate::bytecode::{Instruction, InvokeKind};
use crate::{BasicType, Constant, ConstantPool, descriptor};

/// Applies instructions to a frame. Operands are checked in HotSpot's order, which decides the
/// error that is reported and the classes that are loaded.
pub(crate) struct Transfer<'t, 'a, D: Domain<'a>> {
    pub domain: &'t mut D,
    pub frame: &'t mut Frame<D::Slot>,
    pub pool: ConstantPool<'a>,
}

impl<'a, D: Domain<'a>> Transfer<'_, 'a, D> {
    /// Stores a method's receiver and parameters in the first locals, and gives their size.
    pub fn enter(
        &mut self,
        receiver: Option<D::Slot>,
        method_descriptor: &'a [u8],
    ) -> Result<usize, D::Error> {
        let mut index = 0;
        if let Some(receiver) = receiver {
            self.frame.store(0, receiver)?;
            index = 1;
        }
        for parameter in descriptor::parameters(method_descriptor) {
            if let Some(value) = self.value_of(parameter)? {
                self.frame.store(index, value)?;
                index += value.kind().slots();
            }
        }
        Ok(index)
    }

    #[inline]
    pub fn apply(&mut self, bci: u32, instruction: &Instruction<'a>) -> Result<(), D::Error> {
        use Instruction as I;
        self.domain.begin(self.frame, bci, instruction)?;
        match *instruction {
            I::Nop | I::Goto(_) => Ok(()),
            I::Null => self.push(Kind::Reference),
            I::Int(_) => self.push(Kind::Int),
            I::Long(_) => self.push(Kind::Long),
            I::Float(_) => self.push(Kind::Float),
            I::Double(_) => self.push(Kind::Double),
            I::Ldc(index) | I::LdcWide(index) => {
                self.push_value(constant_descriptor(self.pool, index).ok_or(Fault::Constant(index))?)
            }
            I::Load(kind, local) => Ok(self.frame.push(self.frame.load(kind, local)?)?),
            I::Store(kind, local) => {
                let is_address = kind == Kind::Reference
                    && self.frame.stack().last().is_some_and(|top| top.kind() == Kind::ReturnAddress);
                let value = self.frame.pop(if is_address { Kind::ReturnAddress } else { kind })?;
                Ok(self.frame.store(local.into(), value)?)
            }
            I::Increment { local, .. } => Ok(self.frame.load(Kind::Int, local).map(drop)?),
            I::ArrayLoad(element) => {
                let array = self.pop_array_and_index(element)?;
                match value_kind(element) {
                    Kind::Reference => self.push_reference(Source::Element(array)),
                    kind => self.push(kind),
                }
            }
            I::ArrayStore(element) => {
                self.pop_as(value_kind(element), Use::Object)?;
                self.pop_array_and_index(element).map(drop)
            }
            I::Shuffle(shuffle) => Ok(self.frame.shuffle(shuffle)?),
            I::Binary(kind, op) => {
                self.frame.pop(if op.is_shift() { Kind::Int } else { kind })?;
                self.convert(kind, kind)
            }
            I::Negate(kind) => self.convert(kind, kind),
            I::Convert(from, to) => self.convert(from, value_kind(to)),
            I::Compare { kind, .. } => {
                self.frame.pop(kind)?;
                self.convert(kind, Kind::Int)
            }
            I::If(kind, ..) => self.pop_as(kind, Use::Identity),
            I::IfCompare(kind, ..) => {
                self.pop_as(kind, Use::Identity)?;
                self.pop_as(kind, Use::Identity)
            }
            I::Jsr(target) => Ok(self.frame.push(Slot::return_address(target as u16))?),
            I::Ret(local) => Ok(self.frame.load(Kind::ReturnAddress, local).map(drop)?),
            I::Switch(_) => Ok(self.frame.pop(Kind::Int).map(drop)?),
            I::Return(kind) => {
                let value = kind.map(|kind| self.frame.pop(kind)).transpose()?;
                self.domain.leave(self.frame, value)
            }
            I::GetStatic(index) => self.push_value(self.signature(index)?.1),
            I::PutStatic(index) => self.pop_value(self.signature(index)?.1),
            I::GetField(index) => {
                self.pop_reference(Use::Field { index, write: false })?;
                self.push_value(self.signature(index)?.1)
            }
            I::PutField(index) => {
                self.pop_value(self.signature(index)?.1)?;
                self.pop_reference(Use::Field { index, write: true }).map(drop)
            }
            I::Invoke(kind, index) => self.invoke(kind, index),
            I::InvokeDynamic(index) => self.invoke(InvokeKind::Static, index),
            I::New(_) => self.push_reference(Source::New(bci)),
            I::NewPrimitiveArray(element) => self.new_array(1, Source::PrimitiveArray(element)),
            I::NewReferenceArray(class) => self.new_array(1, Source::ArrayOf(class)),
            I::NewMultiArray { class, dimensions } => self.new_array(dimensions, Source::Class(class)),
            I::ArrayLength => {
                self.pop_reference(Use::Array(BasicType::Void))?;
                self.push(Kind::Int)
            }
            I::Throw => self.pop_reference(Use::Throw).map(drop),
            I::CheckCast(class) => {
                self.pop_reference(Use::Object)?;
                self.push_reference(Source::Class(class))
            }
            I::InstanceOf(_) => {
                self.pop_reference(Use::Object)?;
                self.push(Kind::Int)
            }
            I::MonitorEnter | I::MonitorExit => self.pop_reference(Use::Identity).map(drop),
        }
    }

    fn invoke(&mut self, kind: InvokeKind, index: u16) -> Result<(), D::Error> {
        let (name, method_descriptor) = self.signature(index)?;
        let mut parameters = descriptor::parameters(method_descriptor);
        let arguments: SmallVec<[&[u8]; 8]> = parameters.by_ref().collect();
        for argument in arguments.iter().rev() {
            self.pop_value(argument)?;
        }
        if kind == InvokeKind::Special && name == b"<init>" {
            let receiver = self.frame.pop(Kind::Reference)?;
            self.domain.construct(self.frame, receiver, index)?;
        } else if kind != InvokeKind::Static {
            self.pop_reference(Use::Receiver(kind, index))?;
        }
        self.push_value(parameters.return_type())
    }

    fn new_array(&mut self, lengths: u8, array: Source<'a, D::Slot>) -> Result<(), D::Error> {
        for _ in 0..lengths {
            self.frame.pop(Kind::Int)?;
        }
        self.push_reference(array)
    }

    #[inline]
    fn signature(&self, index: u16) -> Result<(&'a [u8], &'a [u8]), Fault> {
        self.pool.signature(index).ok_or(Fault::Constant(index))
    }

    #[inline]
    fn value_of(&mut self, field_descriptor: &'a [u8]) -> Result<Option<D::Slot>, D::Error> {
        match Kind::of(BasicType::of(field_descriptor)) {
            Some(Kind::Reference) => self.domain.reference(Source::Descriptor(field_descriptor)).map(Some),
            kind => Ok(kind.map(Slot::of)),
        }
    }

    #[inline]
    fn push(&mut self, kind: Kind) -> Result<(), D::Error> {
        Ok(self.frame.push(Slot::of(kind))?)
    }

    #[inline]
    fn push_reference(&mut self, source: Source<'a, D::Slot>) -> Result<(), D::Error> {
        Ok(self.frame.push(self.domain.reference(source)?)?)
    }

    #[inline]
    fn push_value(&mut self, field_descriptor: &'a [u8]) -> Result<(), D::Error> {
        Ok(self.value_of(field_descriptor)?.map_or(Ok(()), |value| self.frame.push(value))?)
    }

    #[inline]
    fn convert(&mut self, from: Kind, to: Kind) -> Result<(), D::Error> {
        self.frame.pop(from)?;
        self.push(to)
    }

    #[inline]
    fn pop_reference(&mut self, usage: Use<'a>) -> Result<D::Slot, D::Error> {
        let slot = self.frame.pop_slot()?;
        self.domain.consume(slot, usage)?;
        Ok(slot)
    }

    /// Pops a value of any kind; `usage` applies if it is a reference.
    #[inline]
    fn pop_as(&mut self, kind: Kind, usage: Use<'a>) -> Result<(), D::Error> {
        match kind {
            Kind::Reference => self.pop_reference(usage).map(drop),
            _ => Ok(self.frame.pop(kind).map(drop)?),
        }
    }

    #[inline]
    fn pop_value(&mut self, field_descriptor: &'a [u8]) -> Result<(), D::Error> {
        self.pop_as(value_kind(BasicType::of(field_descriptor)), Use::Value(field_descriptor))
    }

    #[inline]
    fn pop_array_and_index(&mut self, element: BasicType) -> Result<D::Slot, D::Error> {
        self.frame.pop(Kind::Int)?;
        self.pop_reference(Use::Array(element))
    }
}

#[inline]
fn value_kind(basic_type: BasicType) -> Kind {
    Kind::of(basic_type).unwrap_or(Kind::Unusable)
}

/// The type of the value that `ldc` or `ldc2_w` pushes for a pool entry.
pub(crate) fn constant_descriptor(pool: ConstantPool<'_>, index: u16) -> Option<&[u8]> {
    Some(match pool.get(index)? {
        Constant::Integer(_) => b"I",
        Constant::Float(_) => b"F",
        Constant::Long(_) => b"J",
        Constant::Double(_) => b"D",
        Constant::String(_) => b"Ljava/lang/String;",
        Constant::Class(_) => b"Ljava/lang/Class;",
        Constant::MethodHandle { .. } => b"Ljava/lang/invoke/MethodHandle;",
        Constant::MethodType(_) => b"Ljava/lang/invoke/MethodType;",
        Constant::Dynamic { .. } => pool.signature(index)?.1,
        _ => return None,
    })
}
