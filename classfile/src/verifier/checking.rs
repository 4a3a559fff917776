//! Verification by type checking (JVMS 4.10.1): one pass, with a declared frame wherever paths meet.

use super::LoadFailed;
use super::rejection::{Rejection, Verdict};
use super::rules::Verifier;
use super::stack_map::{Declared, StackMap};
use super::types::Type;
use crate::analysis::domain::{Domain, Source};
use crate::analysis::transfer::Transfer;
use crate::analysis::{Fault, Frame, SlotSet};
use crate::bytecode::{self, Instruction};
use crate::read::counted_rows;

impl Verifier<'_, '_> {
    pub(super) fn check_types(&mut self) -> Verdict {
        let code = self.method.code;
        let (mut frame, arguments) = self.entry_frame()?;
        let starts = self.instruction_starts()?;
        self.check_tables(&starts)?;
        let map = StackMap::read(self, &frame.locals()[..arguments], &starts)?;

        let mut declared = map.frames.iter().peekable();
        let mut handlers = Handlers::new(self);
        let mut falls_through = true;
        for (bci, instruction) in bytecode::instructions(code.bytecode, 0..code.bytecode.len() as u32) {
            self.method.bci = bci;
            if let Some(next) = declared.next_if(|next| next.bci == bci) {
                if falls_through && let Some(reason) = self.mismatch(&map, next, &frame, frame.stack())? {
                    return Err(
                        Rejection::verify("Instruction type does not match stack map").because(reason)
                    );
                }
                frame.set(map.locals(next), map.stack(next));
                frame.this_uninitialised = next.this_uninitialised;
            } else if !falls_through {
                return Err(Rejection::verify("Expecting a stack map frame"));
            }
            handlers.check(self, &map, &frame)?;
            Transfer { pool: self.pool, domain: self, frame: &mut frame }.apply(bci, &instruction)?;
            if matches!(instruction, Instruction::Invoke(..)) {
                // A constructor that throws may leave its object in either state.
                handlers.check(self, &map, &frame)?;
            }
            if instruction.ends_block() {
                instruction.targets().try_for_each(|target| self.check_branch(&map, &frame, target))?;
            }
            falls_through = instruction.falls_through();
        }
        if falls_through { Err(Fault::FallsOffEnd.into()) } else { Ok(()) }
    }

    fn instruction_starts(&mut self) -> Verdict<SlotSet> {
        let code = self.method.code.bytecode;
        let mut starts = SlotSet::default();
        let mut bci = 0;
        while (bci as usize) < code.len() {
            starts.insert(bci as usize);
            self.method.bci = bci;
            bci = bytecode::decode(code, bci).ok_or(Fault::Undecodable(bci))?.1;
        }
        self.method.bci = 0;
        Ok(starts)
    }

    /// Checks that handlers and variables begin and end at instructions.
    fn check_tables(&mut self, starts: &SlotSet) -> Verdict {
        let code = self.method.code;
        let is_start = |bci: u16| starts.contains(bci.into());
        let is_end = |bci: usize| bci == code.bytecode.len() || starts.contains(bci);
        for handler in code.handlers() {
            self.check_position(is_start(handler.start), "exception table start_pc", handler.start)?;
            self.check_position(is_end(handler.end.into()), "exception table end_pc", handler.end)?;
            self.check_position(is_start(handler.handler), "exception table handler_pc", handler.handler)?;
            self.check_catch_type(handler)?;
        }
        let variables = code.attributes.find_all(self.pool, "LocalVariableTable").flat_map(counted_rows);
        for [start, length, _, _, _] in variables {
            let end = usize::from(start) + usize::from(length);
            self.check_position(is_start(start), "local variable table start_pc", start)?;
            self.check_position(is_end(end), "local variable table length", length)?;
        }
        Ok(())
    }

    fn check_position(&self, fits: bool, what: &str, value: u16) -> Verdict {
        if fits { Ok(()) } else { Err(self.malformed_method(format_args!("Illegal {what} {value}"))) }
    }

    fn check_branch(&mut self, map: &StackMap, frame: &Frame<Type>, target: u32) -> Verdict {
        if let Some(reason) = self.mismatch(map, declared_at(map, target)?, frame, frame.stack())? {
            let text = format_args!("Inconsistent stackmap frames at branch target {target}");
            return Err(Rejection::verify(text).because(reason));
        }
        let is_new = |slot: &Type| matches!(slot, Type::Uninitialised(_));
        if target < self.method.bci && frame.slots().iter().any(is_new) {
            return Err(Rejection::verify(format_args!(
                "Uninitialized object exists on backward branch {target}"
            )));
        }
        Ok(())
    }

    /// Why the locals of `frame`, and `stack`, are not assignable to a declared frame.
    fn mismatch(
        &mut self,
        map: &StackMap,
        declared: &Declared,
        frame: &Frame<Type>,
        stack: &[Type],
    ) -> Result<Option<String>, LoadFailed> {
        if stack.len() != map.stack(declared).len() {
            return Ok(Some("Current frame's stack size doesn't match stackmap.".into()));
        }
        let parts = [("locals", frame.locals(), map.locals(declared)), ("stack", stack, map.stack(declared))];
        for (part, actual, expected) in parts {
            for (index, (&actual, &expected)) in actual.iter().zip(expected).enumerate() {
                if !self.is_assignable(actual, expected)? {
                    let (actual, expected) = (self.names.show(actual), self.names.show(expected));
                    return Ok(Some(format!(
                        "Type {actual} (current frame, {part}[{index}]) is not assignable to {expected} \
                         (stack map, {part}[{index}])"
                    )));
                }
            }
        }
        let loses_flag = frame.this_uninitialised && !declared.this_uninitialised;
        Ok(loses_flag.then(|| "Current frame's flags are not assignable to stack map frame's.".into()))
    }
}

fn declared_at(map: &StackMap, target: u32) -> Verdict<&Declared> {
    map.at(target).ok_or_else(|| {
        Rejection::verify(format_args!("Expecting a stackmap frame at branch target {}", target as i32))
    })
}

/// Checks frames against the handlers that cover them, but only when the locals have changed or a
/// handler's range has begun.
struct Handlers {
    /// The starts of the ranges not yet reached, last first.
    starts: Vec<u16>,
    checked_version: Option<u64>,
}

impl Handlers {
    fn new(verifier: &Verifier) -> Self {
        let mut starts: Vec<u16> = verifier.method.code.handlers().map(|handler| handler.start).collect();
        starts.sort_unstable_by(|first, second| second.cmp(first));
        Self { starts, checked_version: None }
    }

    #[inline]
    fn check(&mut self, verifier: &mut Verifier, map: &StackMap, frame: &Frame<Type>) -> Verdict {
        let bci = verifier.method.bci;
        while self.starts.pop_if(|start| u32::from(*start) <= bci).is_some() {
            self.checked_version = None;
        }
        if self.checked_version.replace(frame.version) == Some(frame.version) {
            return Ok(());
        }
        for handler in verifier.method.code.handlers().filter(|handler| handler.covers(bci)) {
            let declared = declared_at(map, handler.handler.into())?;
            let exception = verifier.reference(Source::Caught(handler.catch_type))?;
            if let Some(reason) = verifier.mismatch(map, declared, frame, &[exception])? {
                let text =
                    format_args!("Stack map does not match the one at exception handler {}", handler.handler);
                return Err(Rejection::verify(text).because(reason));
            }
        }
        Ok(())
    }
}
