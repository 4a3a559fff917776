//! Guards and safepoints, and the records of what the frame holds there.

use std::mem::offset_of;

use cranelift_codegen::cursor::Cursor;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self as clif, InstBuilder, MemFlagsData, SourceLoc, types};
use rjvm_runtime::Thread;
use smallvec::SmallVec;

use super::Lowering;
use crate::code::{FrameRecord, FrameValues, Link, Location, SiteKind, encode};
use crate::ir::*;
use crate::runtime::Helper;
use crate::world::SymbolId;

/// Follows a call that does not return, and stands for a guard's exit until that is redirected.
pub(super) const NEVER_RUN: clif::TrapCode = clif::TrapCode::unwrap_user(1);

/// A site whose address is not known yet. Its index is the source location of its instruction.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct PendingSite {
    pub state: u32,
    pub catches: bool,
    pub kind: SiteKind,
    pub references: SmallVec<[u8; 8]>,
    /// It is a conditional trap, and not a call.
    pub is_guard: bool,
}

impl Lowering<'_, '_> {
    fn state_values(&self, state: Value) -> SmallVec<[Value; 16]> {
        let mut values = SmallVec::new();
        self.graph.visit_state(state, &mut |value| values.push(value));
        values
    }

    fn location(&mut self, value: Value) -> Location {
        let graph = self.graph;
        match value.is_some().then(|| (graph[value].op, graph[value].ty)) {
            None => Location::Dead,
            Some((Op::Constant(bits), _)) => Location::Bits(bits),
            Some((Op::Object(symbol), _)) => {
                self.out.state_objects.push(symbol);
                Location::Object(symbol)
            }
            Some((Op::Virtual { id, class }, _)) => {
                let (locks, contents) =
                    (Box::new(self.location(graph[value].args[0])), self.locations(&graph[value].args[1..]));
                Location::Virtual { id, class: self.world.class(class.0), locks, contents }
            }
            Some((_, Type::Ref)) => Location::Reference { home: self.home(value) },
            Some(_) => Location::Primitive { home: self.home(value) },
        }
    }

    fn locations(&mut self, values: &[Value]) -> Vec<Location> {
        values.iter().map(|&value| self.location(value)).collect()
    }

    /// A value never changes its home, so a state is encoded once.
    fn encode_state(&mut self, state: Value) -> u32 {
        if let Some(&position) = self.encoded_states.get(&state) {
            return position;
        }
        let graph = self.graph;
        let (Op::State(frame), [caller, lock, slots @ ..]) = (graph[state].op, &graph[state].args[..]) else {
            unreachable!("{state:?} is a state")
        };
        let caller = caller.is_some().then(|| self.encode_state(*caller));
        let record = FrameRecord {
            method: self.world.method(frame.method.0),
            bci: frame.bci,
            resume: frame.resume,
            caller,
        };
        let (locals, operands) = slots.split_at(frame.locals.into());
        let locals = &locals[..locals.iter().rposition(|local| local.is_some()).map_or(0, |last| last + 1)];
        let values = FrameValues {
            lock: self.location(*lock),
            locals: self.locations(locals),
            operands: self.locations(operands),
        };
        let position = encode(&mut self.out.encoded, &(record, values));
        self.encoded_states.insert(state, position);
        position
    }

    /// Makes the next instruction a site, at which the frame holds the state and the `live` values.
    pub(super) fn begin_site(&mut self, kind: SiteKind, state: Value, live: &[Value], is_guard: bool) {
        let mut site = PendingSite { state: 0, catches: false, kind, references: SmallVec::new(), is_guard };
        if state.is_some() {
            site.state = self.encode_state(state);
            site.catches = matches!(self.graph[state].op, Op::State(FrameState { catches: true, .. }));
            for &value in self.state_values(state).iter().chain(live) {
                if self.graph[value].ty == Type::Ref {
                    let home = usize::from(self.home(value));
                    site.references.resize(site.references.len().max(home / 8 + 1), 0);
                    site.references[home / 8] |= 1 << (home % 8);
                }
            }
        }
        self.at.set_srcloc(SourceLoc::new(self.out.sites.len() as u32));
        self.out.sites.push(site);
    }

    pub(super) fn end_site(&mut self) {
        self.at.set_srcloc(SourceLoc::default());
    }

    pub(super) fn store_state(&mut self, state: Value) {
        self.state_values(state).into_iter().for_each(|value| self.store(value));
    }

    /// Calls a helper that may deoptimise, on a path of its own that changes nothing for the others.
    pub(super) fn call_aside(&mut self, helper: Helper, args: &[clif::Value], state: Value, guess: Guess) {
        let mut values = self.state_values(state);
        values.sort_unstable();
        values.dedup();
        values.into_iter().for_each(|value| self.store_aside(value));
        let kind = self.trap_kind(guess);
        self.begin_site(kind, state, &[], false);
        self.call_preserving(Link::Helper(helper), args);
        self.end_site();
    }

    fn trap_kind(&mut self, Guess { method, bci, reason }: Guess) -> SiteKind {
        SiteKind::Trap { method: self.world.method(method.0), bci, reason }
    }

    pub(super) fn trap(&mut self, state: Value, guess: Guess) {
        self.call_aside(Helper::Trap, &[], state, guess);
        self.at.ins().trap(NEVER_RUN);
    }

    /// Storing the state beforehand keeps the block whole and ends the life of values early. Only in a tight
    /// loop do the stores cost more than an exit of its own does.
    pub(super) fn guard(&mut self, value: Value, guess: Guess) {
        let (state, test) = (self.graph[value].state, self.graph.test(value).expect("a guard has a test"));
        let is_tight =
            self.loops.around(self.block).is_some_and(|index| !self.loop_traits[index].calls_often);
        let is_hot = self.graph[self.block].frequency >= 2.0;
        if is_tight
            && is_hot
            && self.state_values(state).iter().any(|value| !self.held[value.index()].is_stored)
        {
            let (condition, rest, exit) = (self.condition(test), self.sibling_block(), self.new_block(true));
            self.branch_to(condition, rest, exit);
            self.at.goto_bottom(exit);
            self.trap(state, guess);
            return self.at.goto_bottom(rest);
        }
        self.store_state(state);
        let (condition, kind) = (self.condition(test), self.trap_kind(guess));
        self.begin_site(kind, state, &[], true);
        self.at.ins().trapz(condition, NEVER_RUN);
        self.end_site();
    }

    pub(super) fn gate(&mut self, value: Value, symbol: SymbolId) {
        if !self.world.entry(symbol).is_eager && self.world.is_savable {
            self.store_state(self.graph[value].state);
            self.begin_site(SiteKind::Gate(symbol), self.graph[value].state, &[], false);
            self.call_preserving(Link::Gate(symbol), &[]);
            self.end_site();
        }
    }

    /// Puts the frame in order for the safepoint `value`, and makes the next instruction its site. Afterwards
    /// only the primitives that the callee `preserves` are in registers.
    pub(super) fn begin_safepoint(&mut self, value: Value, kind: SiteKind, preserves: bool) {
        let (state, live) = (self.graph[value].state, &self.liveness.across[&value]);
        self.store_state(state);
        for &survivor in live.iter().filter(|&&survivor| !preserves || self.graph[survivor].ty == Type::Ref) {
            self.store(survivor);
            self.held[survivor.index()] = super::Held { is_stored: true, ..Default::default() };
        }
        self.recent.clear();
        self.begin_site(kind, state, live, false);
    }

    pub(super) fn poll(&mut self, value: Value) {
        let (live, thread) = (&self.liveness.across[&value], self.thread());
        let trip = self.at.ins().load(
            types::I64,
            MemFlagsData::trusted(),
            thread,
            offset_of!(Thread, execution.trip) as i32,
        );
        let is_clear = self.at.ins().icmp_imm_s(IntCC::SignedGreaterThanOrEqual, trip, 0);
        let (fast, slow) = (self.sibling_block(), self.new_block(true));
        self.branch_to(is_clear, fast, slow);
        let fast = self.edge_from(fast, live, Vec::new(), 1.0);
        self.at.goto_bottom(slow);
        self.begin_safepoint(value, SiteKind::Runtime, true);
        self.call_preserving(Link::Helper(Helper::Poll), &[]);
        self.end_site();
        self.join(vec![fast, self.edge(live, Vec::new(), 0.0)], live, |_| true);
    }
}
