//! Why code is refused, and the words for it. HotSpot has two verifiers, so most faults have two
//! wordings: one for type checking and one for inference.

use super::rules::Verifier;
use super::{LoadFailed, VerifyError};
use crate::analysis::Fault;
use crate::bytecode::{self, Instruction, op};
use crate::{Kind, descriptor, mutf8};

#[derive(Debug)]
pub(super) enum Rejection {
    Fault(Fault),
    /// A message, and perhaps a line of detail.
    Verify(Box<(String, Option<String>)>),
    Format(Box<str>),
    Load,
}

pub(super) type Verdict<T = ()> = Result<T, Rejection>;

impl From<Fault> for Rejection {
    fn from(fault: Fault) -> Self {
        Self::Fault(fault)
    }
}

impl From<LoadFailed> for Rejection {
    fn from(_: LoadFailed) -> Self {
        Self::Load
    }
}

impl Rejection {
    #[cold]
    pub fn verify(message: impl ToString) -> Self {
        Self::Verify(Box::new((message.to_string(), None)))
    }

    #[cold]
    pub fn format(message: impl ToString) -> Self {
        Self::Format(message.to_string().into())
    }

    pub fn because(mut self, reason: String) -> Self {
        if let Self::Verify(text) = &mut self {
            text.1 = Some(reason);
        }
        self
    }
}

impl Verifier<'_, '_> {
    /// A rejection in the words of the verifier that is running.
    #[cold]
    pub(super) fn reject(&self, checking: impl ToString, inference: impl ToString) -> Rejection {
        if self.infers { Rejection::verify(inference) } else { Rejection::verify(checking) }
    }

    /// A fault of the format, of those whose message names the method.
    #[cold]
    pub(super) fn malformed_method(&self, message: impl std::fmt::Display) -> Rejection {
        let (class, method) = (descriptor::external_name(self.class.name()), &self.method);
        let method = descriptor::external_method(&class, method.name, method.descriptor);
        Rejection::format(format_args!("{message} in method '{method}'"))
    }

    pub(super) fn opcode(&self) -> u8 {
        self.method.code.bytecode.get(self.method.bci as usize).copied().unwrap_or(op::NOP)
    }

    pub(super) fn mnemonic(&self) -> String {
        bytecode::mnemonic(self.opcode()).unwrap_or_else(|| "<illegal>".into())
    }

    pub(super) fn class_name(&self) -> String {
        mutf8::to_string(self.class.name()).into_owned()
    }

    /// Adds the place to a rejection.
    pub(super) fn explain(&self, rejection: Rejection) -> VerifyError {
        let is_malformed = matches!(rejection, Rejection::Fault(Fault::HandlerRange | Fault::HandlerTarget));
        let (message, reason) = match rejection {
            Rejection::Load => return VerifyError::Load,
            Rejection::Format(message) => return VerifyError::Format(message.into()),
            Rejection::Verify(text) => *text,
            Rejection::Fault(fault) if self.infers => (self.inference_wording(fault), None),
            Rejection::Fault(Fault::Undecodable(_)) => ("Bad instruction".into(), None),
            Rejection::Fault(fault) => (fault.to_string(), None),
        };
        let class = self.class_name();
        let (name, descriptor) =
            (mutf8::to_string(self.method.name), mutf8::to_string(self.method.descriptor));
        let error = if is_malformed { VerifyError::Format } else { VerifyError::Verify };
        error(if self.infers {
            format!("(class: {class}, method: {name} signature: {descriptor}) {message}")
        } else {
            let place = format!("{class}.{name}{descriptor} @{}: {}", self.method.bci, self.mnemonic());
            let reason = reason.map(|reason| format!("  Reason:\n    {reason}\n")).unwrap_or_default();
            format!("{message}\nException Details:\n  Location:\n    {place}\n{reason}")
        })
    }

    fn inference_wording(&self, fault: Fault) -> String {
        match fault {
            Fault::Undecodable(bci) if self.opcode() > op::JSR_W => {
                format!("Illegal instruction found at offset {bci}")
            }
            Fault::Undecodable(bci) => {
                format!("Code stops in the middle of instruction  starting at offset {bci}")
            }
            Fault::FallsOffEnd => "Falling off the end of the code".into(),
            Fault::Underflow => "Unable to pop operand off an empty stack".into(),
            Fault::Overflow => "Stack size too large".into(),
            Fault::SplitValue => "Attempt to split long or double on the stack".into(),
            Fault::Operand(kind) => {
                let noun = match kind {
                    Kind::Int => "integer",
                    Kind::Long => "long",
                    Kind::Float => "float",
                    Kind::Double => "double",
                    _ => "object/array",
                };
                format!("Expecting to find {noun} on stack")
            }
            Fault::Local { index, expected, found } => {
                let pair = format!("pair {index}/{}", u32::from(index) + 1);
                let place = if expected.is_wide() { pair } else { index.to_string() };
                let instruction = bytecode::decode(self.method.code.bytecode, self.method.bci);
                match (found, instruction) {
                    (Kind::Unusable, _) => format!("Accessing value from uninitialized register {place}"),
                    (Kind::ReturnAddress, Some((Instruction::Load(Kind::Reference, _), _))) => {
                        format!("Cannot load return address from register {place}")
                    }
                    _ => format!("Register {place} contains wrong type"),
                }
            }
            _ => fault.to_string(),
        }
    }
}
