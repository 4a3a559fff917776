//! The domain of full types: what each use of a reference demands.

use super::Hierarchy;
use super::rejection::{Rejection, Verdict};
use super::types::{Name, Names, Type};
use crate::analysis::domain::{Domain, Slot, Source, Use};
use crate::analysis::transfer::Transfer;
use crate::analysis::{Fault, Frame};
use crate::bytecode::{self, Instruction, InvokeKind, op};
use crate::{BasicType, ClassFile, Code, ConstantPool, Kind, MemberKind, MemberRef, descriptor};

const BAD_OPERAND: &str = "Bad type on operand stack";

/// The method being verified.
#[derive(Default)]
pub(super) struct Method<'a> {
    pub name: &'a [u8],
    pub descriptor: &'a [u8],
    pub is_static: bool,
    pub code: Code<'a>,
    /// The instruction being looked at.
    pub bci: u32,
}

pub(super) struct Verifier<'a, 'h> {
    pub class: &'a ClassFile<'a>,
    pub pool: ConstantPool<'a>,
    pub hierarchy: &'h mut dyn Hierarchy,
    /// Whether types are inferred, rather than checked against stack maps.
    pub infers: bool,
    pub names: Names<'a>,
    /// The pairs of classes known to be assignable.
    pub assignable: foldhash::HashSet<(Name, Name)>,
    pub this: Type,
    pub method: Method<'a>,
}

impl<'a, 'h> Verifier<'a, 'h> {
    pub fn new(class: &'a ClassFile<'a>, hierarchy: &'h mut dyn Hierarchy, infers: bool) -> Self {
        let mut names = Names::new();
        let this = names.of_class(class.name());
        let (assignable, method) = Default::default();
        Self { class, pool: class.pool(), hierarchy, infers, names, assignable, this, method }
    }

    /// The frame on entry to the method, and the number of locals that its arguments fill.
    pub fn entry_frame(&mut self) -> Verdict<(Frame<Type>, usize)> {
        let mut frame = Frame::new(&self.method.code);
        frame.this_uninitialised = self.method.name == b"<init>" && self.this != Type::OBJECT;
        let this = if frame.this_uninitialised { Type::UninitialisedThis } else { self.this };
        let (receiver, descriptor) = ((!self.method.is_static).then_some(this), self.method.descriptor);
        let size =
            Transfer { pool: self.pool, domain: self, frame: &mut frame }.enter(receiver, descriptor)?;
        Ok((frame, size))
    }

    pub fn class_type(&mut self, index: u16) -> Verdict<Type> {
        Ok(self.names.of_class(self.pool.class_name(index).ok_or(Fault::Constant(index))?))
    }

    /// A member, and the type of the class in which it is looked up.
    pub fn member(&mut self, index: u16) -> Verdict<(MemberRef<'a>, Type)> {
        let member = self.pool.member(index).ok_or(Fault::Constant(index))?;
        Ok((member, self.class_type(member.class)?))
    }

    /// Checks that the catch type of each handler is a throwable.
    pub fn check_catch_type(&mut self, handler: crate::Handler) -> Verdict {
        let caught = self.reference(Source::Caught(handler.catch_type))?;
        if self.is_assignable(caught, Type::THROWABLE)? {
            return Ok(());
        }
        self.method.bci = handler.handler.into();
        let text =
            format!("Catch type is not a subclass of Throwable in exception handler {}", handler.handler);
        Err(self.reject(text, "catch_type not a subclass of Throwable"))
    }

    /// `inference` is the message for when types are inferred.
    #[inline]
    fn expect(&mut self, actual: Type, expected: Type, checking: &str, inference: &str) -> Verdict {
        if self.is_assignable(actual, expected)? {
            return Ok(());
        }
        let inference =
            if actual.is_initialised() { inference } else { "Expecting to find object/array on stack" };
        let reason =
            format!("Type {} is not assignable to {}", self.names.show(actual), self.names.show(expected));
        Err(self.reject(checking, inference).because(reason))
    }

    fn use_array(&mut self, array: Type, element: BasicType) -> Verdict {
        let fits = match (array, element) {
            (Type::NULL, _) => true,
            (_, BasicType::Void) => array.dimensions() > 0,
            (_, BasicType::Reference) => array.component().is_some(),
            (Type::Primitives(1, BasicType::Boolean), BasicType::Byte) => true,
            _ => array == Type::Primitives(1, element),
        };
        if fits {
            return Ok(());
        }
        if array.kind() != Kind::Reference {
            return Err(Fault::Operand(Kind::Reference).into());
        }
        let elements = match element {
            BasicType::Void => String::new(),
            BasicType::Reference => " of objects or arrays".into(),
            BasicType::Byte => " of bytes or Booleans".into(),
            primitive => format!(" of {}s", primitive.java_name()),
        };
        let checking = format!("{BAD_OPERAND} in {}", self.mnemonic());
        Err(self.reject(checking, format!("Expecting to find array{elements} on stack")))
    }

    fn use_field(&mut self, mut object: Type, index: u16, write: bool) -> Verdict {
        let (field, holder) = self.member(index)?;
        // A constructor may set its own class's fields before it calls another constructor.
        if write && object == Type::UninitialisedThis && holder == self.this && self.declares(&field) {
            object = self.this;
        }
        let checking = if write { "Bad type on operand stack in putfield" } else { BAD_OPERAND };
        self.expect(object, holder, checking, "Incompatible type for getting or setting field")?;
        self.check_protected(object, holder, &field)
    }

    fn declares(&self, field: &MemberRef) -> bool {
        self.class.fields.iter().any(|own| {
            self.pool.utf8(own.name) == Some(field.name)
                && self.pool.utf8(own.descriptor) == Some(field.descriptor)
        })
    }

    fn use_receiver(&mut self, receiver: Type, kind: InvokeKind, index: u16) -> Verdict {
        const INCOMPATIBLE: &str = "Incompatible object argument for function call";
        let (method, holder) = self.member(index)?;
        if kind == InvokeKind::Special {
            return self.expect(
                receiver,
                self.this,
                BAD_OPERAND,
                "Incompatible object argument for invokespecial",
            );
        }
        self.expect(receiver, holder, BAD_OPERAND, INCOMPATIBLE)?;
        let clones_array = receiver.dimensions() > 0 && holder == Type::OBJECT && method.name == b"clone";
        if kind == InvokeKind::Virtual && !clones_array {
            self.check_protected(receiver, holder, &method)?;
        }
        Ok(())
    }

    /// A protected member of a superclass in another package may be used only on objects of this
    /// class (JVMS 4.10.1.8).
    fn check_protected(&mut self, object: Type, holder: Type, member: &MemberRef) -> Verdict {
        let Type::Object(0, holder) = holder else { return Ok(()) };
        let holder = self.names.text(holder);
        if object == self.this
            || !self.hierarchy.has_superclass(holder)
            || !self.hierarchy.is_protected_elsewhere(holder, member)?
        {
            return Ok(());
        }
        // An interface would otherwise accept any object, and so reach `Object.clone`.
        if object != Type::OBJECT && self.is_assignable(object, self.this)? {
            return Ok(());
        }
        let checking = match (member.kind, member.name) {
            (MemberKind::Method, b"<init>") => "Bad access to protected <init> method".into(),
            _ => format!("Bad access to protected data in {}", self.mnemonic()),
        };
        Err(self.reject(checking, "Bad access to protected data"))
    }

    /// Turns the uninitialised objects that `forget` selects into unusable slots.
    fn forget_objects(frame: &mut Frame<Type>, forget: impl Fn(u16) -> bool) {
        frame.replace(|slot| matches!(slot, Type::Uninitialised(bci) if forget(bci)), Type::TOP);
    }
}

impl<'a> Domain<'a> for Verifier<'a, '_> {
    type Slot = Type;
    type Error = Rejection;

    #[inline]
    fn begin(&mut self, frame: &mut Frame<Type>, bci: u32, instruction: &Instruction<'a>) -> Verdict {
        self.method.bci = bci;
        match instruction {
            _ if !self.infers => return self.check_operands(instruction),
            // Two objects must never share an uninitialised type, or one constructor call would do
            // for both. A subroutine's frames do not show every copy, so none may cross its border.
            Instruction::New(_) => Self::forget_objects(frame, |created| u32::from(created) == bci),
            Instruction::Jsr(_) | Instruction::Ret(_) => Self::forget_objects(frame, |_| true),
            _ => {}
        }
        Ok(())
    }

    #[inline]
    fn reference(&mut self, source: Source<'a, Type>) -> Verdict<Type> {
        Ok(match source {
            Source::Descriptor(descriptor) => self.names.of_descriptor(descriptor),
            Source::Caught(0) => Type::THROWABLE,
            Source::Class(index) | Source::Caught(index) => self.class_type(index)?,
            Source::ArrayOf(index) => self.class_type(index)?.array().ok_or_else(|| {
                let checking = "Illegal anewarray instruction, array has more than 255 dimensions";
                self.reject(checking, "Array with too many dimensions")
            })?,
            Source::PrimitiveArray(element) => Type::Primitives(1, element),
            Source::Element(array) => array.component().unwrap_or(Type::NULL),
            Source::New(bci) => Type::Uninitialised(bci as u16),
        })
    }

    fn consume(&mut self, slot: Type, usage: Use<'a>) -> Verdict {
        match usage {
            Use::Value(descriptor) => {
                let expected = self.names.of_descriptor(descriptor);
                let inference = match self.opcode() {
                    op::PUTFIELD | op::PUTSTATIC => "Bad type in putfield/putstatic",
                    _ => "Incompatible argument to function",
                };
                self.expect(slot, expected, BAD_OPERAND, inference)
            }
            Use::Identity if slot.kind() != Kind::Reference => Err(Fault::Operand(Kind::Reference).into()),
            Use::Identity if !self.infers || matches!(self.opcode(), op::IFNULL | op::IFNONNULL) => Ok(()),
            Use::Identity | Use::Object => self.expect(slot, Type::OBJECT, BAD_OPERAND, ""),
            Use::Throw => self.expect(slot, Type::THROWABLE, BAD_OPERAND, "Can only throw Throwable objects"),
            Use::Array(element) => self.use_array(slot, element),
            Use::Field { index, write } => self.use_field(slot, index, write),
            Use::Receiver(kind, index) => self.use_receiver(slot, kind, index),
        }
    }

    fn construct(&mut self, frame: &mut Frame<Type>, receiver: Type, index: u16) -> Verdict {
        const WRONG: &str = "Call to wrong initialization method";
        let (constructor, holder) = self.member(index)?;
        let constructed = match receiver {
            Type::UninitialisedThis => {
                if holder != self.this && Some(holder) != self.class_type(self.class.super_class).ok() {
                    return Err(self.reject("Bad <init> method call", WRONG));
                }
                frame.this_uninitialised = false;
                self.this
            }
            Type::Uninitialised(bci) => {
                let created = bytecode::decode(self.method.code.bytecode, bci.into());
                if !matches!(created, Some((Instruction::New(class), _)) if self.class_type(class)? == holder)
                {
                    return Err(self.reject("Call to wrong <init> method", WRONG));
                }
                self.check_protected(holder, holder, &constructor)?;
                holder
            }
            _ => {
                let inference = "Expecting to find uninitialized object on stack";
                return Err(self.reject("Bad operand type when invoking <init>", inference));
            }
        };
        frame.replace(|slot| slot == receiver, constructed);
        Ok(())
    }

    fn leave(&mut self, frame: &Frame<Type>, value: Option<Type>) -> Verdict {
        const WRONG: &str = "Wrong return type in function";
        let result = descriptor::return_type(self.method.descriptor);
        match (value, Kind::of(BasicType::of(result))) {
            (None, None) if frame.this_uninitialised && self.method.name == b"<init>" => {
                let inference = "Constructor must call super() or this()";
                Err(self.reject(format!("{inference} before return"), inference))
            }
            (None, None) => Ok(()),
            (None, Some(_)) => Err(self.reject("Method expects a return value", WRONG)),
            (Some(_), None) => Err(self.reject("Method does not expect a return value", WRONG)),
            (Some(value), Some(Kind::Reference)) if value.kind() == Kind::Reference => {
                let expected = self.names.of_descriptor(result);
                self.expect(value, expected, "Bad return type", WRONG)
            }
            (Some(value), Some(kind)) if value.kind() == kind => Ok(()),
            _ => Err(self.reject("Bad return type", WRONG)),
        }
    }

    fn merge(&mut self, recorded: Type, incoming: Type, on_stack: bool) -> Verdict<Type> {
        if recorded.is_initialised() && incoming.is_initialised() {
            Ok(self.join(recorded, incoming)?)
        } else if on_stack {
            Err(Rejection::verify("Mismatched stack types"))
        } else {
            Ok(Type::TOP)
        }
    }
}
