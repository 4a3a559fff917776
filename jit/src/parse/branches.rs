//! Branches and switches, of which the sides that never ran are left out.

use std::rc::Rc;

use rjvm_classfile::bytecode::{Condition, Switch};
use rjvm_classfile::{Instruction, Kind};

use super::{Outcomes, Parser, merge_outcomes};
use crate::emit::{Dead, Live, Path};
use crate::ir::*;

impl Parser<'_, '_, '_, '_> {
    /// Whether a side that was never taken in so many runs is left out. Each compilation asks for more.
    fn may_prune(&self, runs: u64) -> bool {
        let least = if crate::jit().is_stressed { 1 } else { 24 << (2 * self.compilation.attempt.min(8)) };
        runs >= least && self.may_guess(Reason::Branch)
    }

    /// The cases of a switch tend to come up one by one.
    fn may_prune_cases(&self, runs: u64, cases: usize) -> bool {
        self.may_prune(runs / (4 * cases as u64))
    }

    /// By case, the default last, and their sum.
    fn switch_counts(&self, switch: Switch) -> (Vec<u32>, u64) {
        let counts = self.source.profile.switch(self.bci, switch.cases().len() + 1);
        let runs = counts.iter().map(|&count| u64::from(count)).sum();
        (counts, runs)
    }

    pub(super) fn test_with_zero(&mut self, kind: Kind, condition: Condition, value: Value) -> Test {
        Test::new(Cond::of(condition), value, self.e.constant(Type::of_kind(kind), 0))
    }

    fn go(&mut self, path: Option<Path>, target: Option<u32>) {
        let Some(path) = path else { return };
        self.e.enter(path);
        let top = self.top;
        match target {
            Some(target) => self.jump_to(target),
            None => self.trap(Reason::Branch),
        };
        self.top = top;
    }

    /// Succeeds if the path goes on with the next bytecode.
    pub(super) fn branch(&mut self, test: Test, target: u32) -> Live {
        let (taken, not_taken) = self.source.profile.branch(self.bci);
        let runs = u64::from(taken) + u64::from(not_taken);
        let test = self.e.simplify(test);
        let is_pruned =
            (taken == 0 || not_taken == 0) && self.e.decide(test).is_none() && self.may_prune(runs);
        // The test of a loop stays a branch, so that the loop can be recognised.
        if is_pruned && self.source.flow.written[self.step].is_none() {
            self.guard(if taken == 0 { test.negated() } else { test }, Reason::Branch)?;
            return if taken == 0 { Ok(()) } else { Err(self.jump_to(target)) };
        }
        let (holds, fails) = self.e.branch(test, (taken as f32 + 0.02) / (runs as f32 + 0.04));
        self.go(holds, Some(target).filter(|_| !is_pruned || taken != 0));
        self.go(fails, Some(self.next).filter(|_| !is_pruned || not_taken != 0));
        Err(Dead)
    }

    pub(super) fn switch(&mut self, switch: Switch) -> Live<Dead> {
        let key = self.pop(Kind::Int);
        if let Some(key) = self.e.graph.constant(key) {
            let case = switch.cases().find(|case| i64::from(case.0) == key);
            return Ok(self.jump_to(case.map_or(switch.default(), |case| case.1)));
        }
        let (counts, runs) = self.switch_counts(switch);
        // Each target with how often it was taken, the default first.
        let mut targets = vec![(switch.default(), u64::from(counts[counts.len() - 1]))];
        let mut position_of: foldhash::HashMap<u32, usize> = [(switch.default(), 0)].into_iter().collect();
        let mut table = SwitchTable::new();
        for ((key, target), &count) in switch.cases().zip(&counts) {
            let position = *position_of.entry(target).or_insert_with(|| {
                targets.push((target, 0));
                targets.len() - 1
            });
            targets[position].1 += u64::from(count);
            table.extend((position != 0).then_some((key, position as u32)));
        }
        let prunes = self.may_prune_cases(runs, targets.len());
        let probability = |count: u64| (count as f32 + 0.02) / (runs as f32 + 0.02 * targets.len() as f32);
        if let Some(&(only, _)) = table.iter().find(|case| targets[case.1 as usize].1 == runs)
            && prunes
            && let [(_, position)] =
                table.iter().filter(|case| targets[case.1 as usize].1 != 0).collect::<Vec<_>>()[..]
        {
            let only = self.e.int(only);
            self.guard(Test::new(Cond::EQ, key, only), Reason::Branch)?;
            return Ok(self.jump_to(targets[*position as usize].0));
        }
        self.e.graph.switches.push(table);
        self.e.end(Op::Switch(self.e.graph.switches.len() as u32 - 1), &[key], Value::NONE);
        let paths: Vec<_> = targets.iter().map(|target| self.e.successor(probability(target.1))).collect();
        for (path, (target, count)) in paths.into_iter().zip(targets.iter().copied()) {
            self.go(Some(path), Some(target).filter(|_| count != 0 || !prunes));
        }
        Ok(Dead)
    }

    /// Whether one outcome of a call decides this branch or switch for a side that is left out. The callee's
    /// profile, which has all its callers' counts, may well have the outcome.
    fn leads_where_nothing_ran(&mut self, instruction: Instruction, result: Value) -> bool {
        match (instruction, self.e.graph.constant(result)) {
            (Instruction::If(kind, condition, _), _) => {
                let (test, (taken, not_taken)) =
                    (self.test_with_zero(kind, condition, result), self.source.profile.branch(self.bci));
                let is_unseen =
                    taken == 0 && self.e.holds(test) || not_taken == 0 && self.e.holds(test.negated());
                is_unseen && self.may_prune(u64::from(taken) + u64::from(not_taken))
            }
            (Instruction::Switch(switch), Some(key)) => {
                let (counts, runs) = self.switch_counts(switch);
                let case = switch.cases().position(|case| i64::from(case.0) == key);
                counts[case.unwrap_or(counts.len() - 1)] == 0 && self.may_prune_cases(runs, counts.len())
            }
            _ => false,
        }
    }

    /// Ends a bytecode that has several outcomes. If a branch or switch on the result, or a return, comes
    /// next, the outcomes that decide it go straight on to where it leads.
    pub(super) fn continue_with(&mut self, outcomes: Outcomes) -> Live {
        let source = Rc::clone(&self.source);
        let is_in_block = self.next < source.analysis.blocks()[source.flow.block_of(self.step)].end;
        let (following, after) = source.decode(if is_in_block { self.next } else { self.bci });
        let has_results = outcomes.len() > 1 && outcomes[0].1.is_some();
        let mut groups: Vec<Outcomes> = vec![Vec::new(), Vec::new(), Vec::new()];
        match following {
            Instruction::If(kind, condition, _) if has_results => {
                for (path, result) in outcomes {
                    self.e.enter(path);
                    let test = self.test_with_zero(kind, condition, result);
                    let group =
                        if self.e.holds(test) { 0 } else { 1 + usize::from(!self.e.holds(test.negated())) };
                    let path = self.e.suspend();
                    // An outcome that is itself a test is branched on where it is.
                    match self.e.graph[result].op {
                        Op::Select(_) | Op::IsSubtype(_) if group == 2 => groups.push(vec![(path, result)]),
                        _ => groups[group].push((path, result)),
                    }
                }
            }
            Instruction::Switch(_) if has_results => {
                let (known, others): (Outcomes, _) =
                    outcomes.into_iter().partition(|outcome| self.e.graph.constant(outcome.1).is_some());
                groups = known.into_iter().map(|outcome| vec![outcome]).chain([others]).collect();
            }
            Instruction::Return(Some(Kind::Int)) if has_results && !self.is_synchronized() => {
                groups = outcomes.into_iter().map(|outcome| vec![outcome]).collect();
            }
            _ => {
                let result = merge_outcomes(self.e, outcomes)?;
                if result.is_some() {
                    self.push(result);
                }
                return Ok(());
            }
        }
        let top = self.top;
        (self.bci, self.next) = (self.next, after);
        for group in groups {
            let Ok(result) = merge_outcomes(self.e, group) else { continue };
            self.top = top;
            self.push(result);
            self.top_before = self.top;
            if self.leads_where_nothing_ran(following, result) {
                self.trap(Reason::Branch);
            } else if self.instruction(following).is_ok() {
                self.jump_to(after);
            }
        }
        Err(Dead)
    }
}
