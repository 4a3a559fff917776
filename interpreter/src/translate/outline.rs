//! What is known before translation: where control flow joins, and where locals lie in the frame.

use rjvm_classfile::bytecode::{self, Instruction};
use serde::{Deserialize, Serialize};

use super::Source;

/// Locals below this always keep their numbers; arguments are among them.
const LOW_LOCALS: u16 = 256;
/// In a frame with more locals than this, the high ones that the code never names are left out.
const COMPACT_ABOVE: u16 = 1024;

/// A frame's slots: the locals, the object that a synchronized method has locked, and the operand stack.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct SlotLayout {
    /// The high locals in use, if they are renumbered. A method is too short to name more than half of
    /// the possible ones, so 16 bits then reach every local and the operand stack too.
    high_locals: Option<Vec<u16>>,
    stack_base: usize,
}

impl SlotLayout {
    /// The slot of a local that the code names.
    #[inline]
    pub fn local(&self, local: u16) -> u16 {
        self.find_local(local).expect("the outline has seen every local")
    }

    /// The slot of a local; `None` if it has none because the code never names it.
    #[inline]
    pub fn find_local(&self, local: u16) -> Option<u16> {
        match &self.high_locals {
            Some(high) if local >= LOW_LOCALS => Some(LOW_LOCALS + high.binary_search(&local).ok()? as u16),
            _ => Some(local),
        }
    }

    /// Only for a synchronized method.
    pub fn lock(&self) -> u16 {
        (self.stack_base - 1) as u16
    }

    #[inline]
    pub fn stack_base(&self) -> usize {
        self.stack_base
    }
}

/// A bytecode that control can reach other than from the one before it.
#[derive(Clone, Copy, Debug)]
pub struct Label {
    pub bci: u32,
    /// The depth of the operand stack, once some path here has been translated.
    pub depth: Option<u32>,
    /// Where its instructions start, once they are emitted.
    pub word: Option<u32>,
}

pub struct Outline {
    /// For each bci, one more than the index of its label, or zero. Empty if there are no labels.
    numbers: Vec<u16>,
    pub labels: Vec<Label>,
    /// The bci after each `jsr`.
    pub return_points: Vec<u32>,
}

impl Outline {
    pub fn new(source: &Source) -> (Self, SlotLayout) {
        let code = &source.code;
        let length = code.bytecode.len() as u32;
        let mut targets: Vec<u32> = code.handlers().map(|handler| handler.handler.into()).collect();
        let mut return_points = Vec::new();
        for (bci, instruction) in bytecode::instructions(code.bytecode, 0..length) {
            match instruction {
                Instruction::If(.., target)
                | Instruction::IfCompare(.., target)
                | Instruction::Goto(target) => {
                    targets.push(target);
                }
                Instruction::Switch(_) => targets.extend(instruction.targets()),
                Instruction::Jsr(target) => {
                    targets.push(target);
                    return_points.extend(Some(source.decode(bci).1).filter(|&next| next < length));
                }
                _ => {}
            }
        }
        targets.extend(&return_points);
        targets.sort_unstable();
        targets.dedup();

        let mut numbers = vec![0; if targets.is_empty() { 0 } else { length as usize }];
        for (index, &bci) in targets.iter().enumerate() {
            numbers[bci as usize] = index as u16 + 1;
        }
        let labels = targets.into_iter().map(|bci| Label { bci, depth: None, word: None }).collect();
        (Self { numbers, labels, return_points }, lay_out(source))
    }

    #[inline]
    pub fn is_label(&self, bci: u32) -> bool {
        self.numbers.get(bci as usize).is_some_and(|&number| number != 0)
    }

    #[inline]
    pub fn label(&mut self, bci: u32) -> &mut Label {
        &mut self.labels[usize::from(self.numbers[bci as usize]) - 1]
    }
}

fn lay_out(source: &Source) -> SlotLayout {
    let high_locals = (source.code.max_locals > COMPACT_ABOVE).then(|| high_locals(source.code.bytecode));
    let locals = match &high_locals {
        Some(high) => usize::from(LOW_LOCALS) + high.len(),
        None => source.code.max_locals.into(),
    };
    SlotLayout { high_locals, stack_base: locals + usize::from(source.is_synchronized) }
}

/// Includes the second halves of longs and doubles, so that they stay next to the first.
fn high_locals(code: &[u8]) -> Vec<u16> {
    let mut locals: Vec<u16> = bytecode::instructions(code, 0..code.len() as u32)
        .filter_map(|(_, instruction)| match instruction {
            Instruction::Load(kind, local) | Instruction::Store(kind, local) => {
                Some(local..=local + u16::from(kind.is_wide()))
            }
            Instruction::Increment { local, .. } | Instruction::Ret(local) => Some(local..=local),
            _ => None,
        })
        .flatten()
        .filter(|&local| local >= LOW_LOCALS)
        .collect();
    locals.sort_unstable();
    locals.dedup();
    locals
}
