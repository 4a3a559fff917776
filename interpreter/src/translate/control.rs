//! Blocks, jumps and returns.
//!
//! Every jump to a bytecode at or before its own goes through a `Loop` instruction, which polls and counts.

use rjvm_classfile::bytecode::{Condition, Instruction, Switch};
use rjvm_classfile::{BasicType, Kind, descriptor};

use super::arithmetic::by_kind;
use super::operands::{Accumulator, Cached, Operand};
use super::{Translator, halves};
use crate::code::{WORD, form};
use crate::dispatch::Operation::{self, *};
use crate::profile::SiteKind;

/// A distance that is filled in once its target is placed.
#[derive(Clone, Copy)]
pub struct Jump {
    /// The word where the instruction starts.
    from: usize,
    /// The 32-bit half of a word that holds the distance, counted from the start of the code.
    half: usize,
    target: u32,
    /// It goes backwards, and is not itself a `Loop`.
    needs_loop: bool,
}

impl Translator<'_> {
    /// Translates all reachable code, in the order of the bytecode where the stack's depth is known.
    pub(super) fn blocks(&mut self) {
        let mut landings: Vec<u32> = self.source.code.handlers().map(|entry| entry.handler.into()).collect();
        for &handler in &landings {
            self.outline.label(handler).depth = Some(1);
        }
        if !self.outline.return_points.is_empty() {
            let analysis = self.source.analyse();
            for bci in std::mem::take(&mut self.outline.return_points) {
                if let Some(frame) = analysis.frame_at(bci) {
                    self.outline.label(bci).depth = Some(frame.stack().len() as u32);
                    landings.push(bci);
                }
            }
        }
        self.run_from(0);
        while self.run_from_pending_labels() {}
        self.link();
        landings.sort_unstable();
        landings.dedup();
        self.out.landings = landings.into_iter().map(|bci| [bci, self.word_of(bci)]).collect();
    }

    fn run_from_pending_labels(&mut self) -> bool {
        let mut found = false;
        for index in 0..self.outline.labels.len() {
            let label = self.outline.labels[index];
            if let (Some(depth), None) = (label.depth, label.word) {
                self.reset_stack(depth as usize);
                self.run_from(label.bci);
                found = true;
            }
        }
        found
    }

    /// Falls into the label at `self.next`. Returns false if its code is already elsewhere.
    pub(super) fn place_label(&mut self) -> bool {
        if self.outline.label(self.next).word.is_some() {
            self.goto(self.next);
            return false;
        }
        self.settle_all();
        self.reset_stack(self.stack.len());
        self.outline.label(self.next).word = Some(self.out.words.len() as u32);
        true
    }

    fn word_of(&mut self, label: u32) -> u32 {
        self.outline.label(label).word.expect("every label that is jumped to gets translated")
    }

    fn link(&mut self) {
        let mut index = 0;
        while let Some(&jump) = self.jumps.get(index) {
            let word = if jump.needs_loop {
                let word = self.out.words.len();
                self.emit_loop(form::SLOTS, [0, 0], jump.target);
                word
            } else {
                self.word_of(jump.target) as usize
            };
            let distance = (word.wrapping_sub(jump.from).wrapping_mul(WORD)) as u32;
            self.out.words[jump.half / 2] |= u64::from(distance) << (jump.half % 2 * 32);
            index += 1;
        }
    }

    /// Notes a jump by the instruction at word `from`, whose distance goes `half` halves into it.
    fn jump(&mut self, from: usize, half: usize, target: u32) {
        self.outline.label(target).depth = Some(self.stack.len() as u32);
        self.jumps.push(Jump { from, half: 2 * from + half, target, needs_loop: target <= self.bci });
    }

    /// A `Loop` belongs to its target's bytecode, since the frame is then in that state.
    fn emit_loop(&mut self, form: u8, [local, by]: [u16; 2], target: u32) {
        self.bci = target;
        let from = self.out.words.len();
        self.emit(Loop, form, [local, by, 0]);
        self.emit_counted(0, SiteKind::Loop);
        self.jumps.push(Jump { from, half: 2 * from + 2, target, needs_loop: false });
    }

    fn loop_to(&mut self, form: u8, increment: [u16; 2], target: u32) {
        self.settle_all();
        self.outline.label(target).depth = Some(self.stack.len() as u32);
        self.emit_loop(form, increment, target);
    }

    pub(super) fn goto(&mut self, target: u32) {
        if target <= self.bci {
            return self.loop_to(form::SLOTS, [0, 0], target);
        }
        if let (Instruction::Return(kind), _) = self.source.decode(target)
            && !self.source.is_synchronized
            && !self.source.is_traced
        {
            return self.ret(kind);
        }
        self.settle_all();
        self.jump(self.out.words.len(), 1, target);
        self.emit(Goto, form::SLOTS, [0; 3]);
    }

    /// Returns whether control goes on, which it does not if the `goto` of a loop is fused in.
    pub(super) fn increment(&mut self, local: u16, by: i16) -> bool {
        self.release_local(local, Kind::Int);
        if let Some((Instruction::Goto(target), _)) = self.peek()
            && target <= self.bci
        {
            self.loop_to(form::INCREMENT, [local, by as u16], target);
            return false;
        }
        self.emit(IntAddConstant, self.form_for(local, Kind::Int), [local, by as u16, local]);
        self.cached = Some(Cached { slot: local, accumulator: Accumulator::Integer });
        true
    }

    /// The accumulators survive on the path that falls through.
    fn branch(&mut self, operation: Operation, form: u8, operands: [u16; 3], target: u32) {
        let cached = self.cached;
        self.jump(self.out.words.len(), 2, target);
        self.emit(operation, form, operands);
        self.emit_counted(0, SiteKind::Branch);
        self.cached = cached;
    }

    /// Branches on the top two ints, references or longs.
    pub(super) fn branch_on_integers(&mut self, kind: Kind, mut condition: Condition, target: u32) {
        let mut right = self.pop(kind);
        let mut left = self.pop(kind);
        self.settle_all();
        let immediate = |operand| match operand {
            Operand::Constant(bits) => i32::try_from(bits).ok(),
            _ => None,
        };
        if immediate(left.operand).is_some() {
            (left, right, condition) = (right, left, mirrored(condition));
        }
        let mut a = self.in_slot(left);
        let (form, [b, c]) = match immediate(right.operand) {
            Some(constant) => (form::IMMEDIATE, halves(constant)),
            None => {
                let mut b = self.in_slot(right);
                if self.is_cached(b, kind) {
                    (a, b, condition) = (b, a, mirrored(condition));
                }
                (form::SLOTS, [b, 0])
            }
        };
        let operations = match condition {
            Condition::Eq => [IfEq, IfLongEq],
            Condition::Ne => [IfNe, IfLongNe],
            Condition::Lt => [IfLt, IfLongLt],
            Condition::Ge => [IfGe, IfLongGe],
            Condition::Gt => [IfGt, IfLongGt],
            Condition::Le => [IfLe, IfLongLe],
        };
        self.branch(by_kind(kind, operations), form | self.form_for(a, kind), [a, b, c], target);
    }

    /// Branches as `condition` would on a comparison that gives `unordered` for NaN.
    pub(super) fn branch_on_doubles(&mut self, condition: Condition, unordered: i8, target: u32) {
        let right = self.pop(Kind::Double);
        let left = self.pop(Kind::Double);
        self.settle_all();
        let (left, right) = (self.in_slot(left), self.in_slot(right));
        // With NaN counting as greater, only "less" tests are plain; with it counting as less, the
        // same holds once the operands are exchanged.
        let (a, b, condition) =
            if unordered > 0 { (left, right, condition) } else { (right, left, mirrored(condition)) };
        let operation = match condition {
            Condition::Eq => IfDoubleEq,
            Condition::Ne => IfDoubleNotEq,
            Condition::Lt => IfDoubleLt,
            Condition::Ge => IfDoubleNotLt,
            Condition::Le => IfDoubleLe,
            Condition::Gt => IfDoubleNotLe,
        };
        self.branch(operation, self.form_for_pair((a, Kind::Double), (b, Kind::Double)), [a, b, 0], target);
    }

    pub(super) fn switch(&mut self, switch: Switch) {
        let key = self.pop(Kind::Int);
        self.settle_all();
        let key = self.in_slot(key);
        let (from, cases) = (self.out.words.len(), switch.cases());
        let [low, high] = halves(cases.len() as i32);
        let operation = if switch.is_table() { TableSwitch } else { LookupSwitch };
        self.emit(operation, self.form_for(key, Kind::Int), [key, low, high]);
        self.emit_counted(
            cases.clone().next().map_or(0, |(first, _)| first as u32),
            SiteKind::Switch(cases.len() as u32 + 1),
        );

        let mut table = vec![0; cases.len() + 1];
        if !switch.is_table() {
            table.extend(cases.clone().map(|(key, _)| u64::from(key as u32)));
        }
        for pair in table.chunks(2) {
            self.emit_word(pair[0] | pair.get(1).map_or(0, |second| second << 32));
        }
        for (case, target) in cases.map(|(_, target)| target).chain([switch.default()]).enumerate() {
            self.jump(from, 4 + case, target);
        }
    }

    pub(super) fn call_subroutine(&mut self, target: u32) {
        self.push_constant(Kind::Int, self.next.into());
        self.goto(target);
    }

    pub(super) fn return_from_subroutine(&mut self, local: u16) {
        self.emit(ReturnFromSubroutine, form::SLOTS, [local, 0, 0]);
    }

    pub(super) fn ret(&mut self, kind: Option<Kind>) {
        if self.source.is_synchronized {
            self.emit(MonitorExit, form::SLOTS, [self.out.layout.lock(), 0, 0]);
        }
        if self.source.may_use_reserve {
            self.emit(LeaveReserve, form::SLOTS, [0; 3]);
        }
        let Some(kind) = kind else { return self.emit(Return, form::RETURN_VOID, [0; 3]) };
        let declared = BasicType::of(descriptor::return_type(self.source.descriptor));
        let value = self.pop(kind);
        if let Operand::Constant(bits) = value.operand
            && let Ok(constant) = i32::try_from(narrow(bits, declared))
        {
            let [low, high] = halves(constant);
            return self.emit(Return, form::RETURN_CONSTANT, [0, low, high]);
        }
        let mut a = self.in_slot(value);
        if matches!(declared, BasicType::Byte | BasicType::Short) {
            let operation = if declared == BasicType::Byte { IntToByte } else { IntToShort };
            let narrowed = self.own_slot(self.stack.len());
            self.emit(operation, self.form_for(a, Kind::Int), [a, 0, narrowed]);
            a = narrowed;
        }
        let (operation, mask) = match declared {
            BasicType::Boolean | BasicType::Char => (ReturnMasked, narrow(-1, declared) as u16),
            _ => (Return, 0),
        };
        self.emit(operation, self.form_for(a, Kind::Long), [a, mask, 0]);
    }
}

/// What `ireturn` makes of a value in a method of this return type.
fn narrow(bits: i64, declared: BasicType) -> i64 {
    match declared {
        BasicType::Boolean => bits & 1,
        BasicType::Byte => (bits as i8).into(),
        BasicType::Char => (bits as u16).into(),
        BasicType::Short => (bits as i16).into(),
        _ => bits,
    }
}

/// The condition that holds when the operands are exchanged.
fn mirrored(condition: Condition) -> Condition {
    match condition {
        Condition::Lt => Condition::Gt,
        Condition::Gt => Condition::Lt,
        Condition::Le => Condition::Ge,
        Condition::Ge => Condition::Le,
        symmetric => symmetric,
    }
}
