//! Verification by type inference (JVMS 4.10.2).

use super::rejection::{Rejection, Verdict};
use super::rules::Verifier;
use crate::analysis::Fault;
use crate::analysis::graph::Graph;
use crate::analysis::solver::Solution;
use crate::bytecode::{self, Instruction};

impl Verifier<'_, '_> {
    pub(super) fn infer_types(&mut self) -> Verdict {
        let code = self.method.code;
        let graph = Graph::new(code).inspect_err(|fault| {
            if let Fault::Undecodable(bci) = *fault {
                self.method.bci = bci;
            }
        })?;
        // These rules hold for unreachable code too.
        for (bci, instruction) in bytecode::instructions(code.bytecode, 0..code.bytecode.len() as u32) {
            self.method.bci = bci;
            self.check_operands(&instruction)?;
            if locals_needed(&instruction) > code.max_locals.into() {
                return Err(Fault::LoadIndex.into());
            }
        }
        code.handlers().try_for_each(|handler| self.check_catch_type(handler))?;
        let (frame, _) = self.entry_frame()?;
        let mut returns = Solution::new(&graph, self.pool, self, frame)?.returns;
        returns.sort_unstable_by_key(|&(_, entry)| entry);
        if returns.windows(2).any(|pair| pair[0].1 == pair[1].1) {
            return Err(Rejection::verify("Multiple returns to single jsr"));
        }
        Ok(())
    }
}

fn locals_needed(instruction: &Instruction) -> usize {
    match *instruction {
        Instruction::Load(kind, local) | Instruction::Store(kind, local) => usize::from(local) + kind.slots(),
        Instruction::Increment { local, .. } | Instruction::Ret(local) => usize::from(local) + 1,
        _ => 0,
    }
}
