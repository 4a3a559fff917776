//! Which calls are inlined.

use std::rc::Rc;

use rjvm_classfile::descriptor;
use rjvm_runtime::{KnownClass, Method, MethodTraits};

use super::source::Source;
use super::{Caller, Outcomes, Parser, merge_outcomes};
use crate::ir::*;

/// Sizes are in bytes of bytecode. Up to this, a call would take more code.
const TRIVIAL_SIZE: usize = 10;
const SMALL_SIZE: usize = 36;
const WARM_SIZE: usize = 100;
const SPECIALISED_SIZE: usize = 200;
const HOT_SIZE: usize = 330;
/// Calls for each run of the unit.
const COLD_FREQUENCY: f32 = 0.02;
const RECURSIVE_FREQUENCY: f32 = 0.1;
const WARM_FREQUENCY: f32 = 0.3;
pub(super) const HOT_FREQUENCY: f32 = 3.0;
/// A callee whose own code is larger than this is called, unless it is small.
const LARGE_CODE: usize = 2000;

/// Only hot calls are inlined into a graph of more nodes, and nothing into one of the second size.
const FULL_GRAPH: usize = 1500;
const LARGE_GRAPH: usize = 5000;
/// Holds even for what the JDK wants inlined.
const HUGE_GRAPH: usize = 20_000;
const MOST_DEPTH: usize = 14;
/// Deoptimisation must find room for the frames.
const MOST_SLOTS: usize = 1500;

/// The JDK asks for it, or the method only adapts a call site.
fn is_forced(method: &Method) -> bool {
    method.traits.intersects(MethodTraits::FORCE_INLINE | MethodTraits::LAMBDA_FORM)
        || method.name.is("<site>")
}

impl Parser<'_, '_, '_, '_> {
    fn callers(&self) -> impl Iterator<Item = &'static Method> {
        std::iter::successors(self.caller, |caller| caller.outer)
            .map(|caller| caller.method)
            .chain([self.method])
    }

    /// Whether this is part of an access to an arena's memory. Whoever closes a shared arena waits only for the
    /// accesses that have begun, so each must read the arena's state anew.
    pub(super) fn is_scoped(&self) -> bool {
        self.callers().any(|method| method.traits.contains(MethodTraits::SCOPED))
    }

    fn interpreter_slots(&self) -> usize {
        self.caller.map_or(0, |caller| caller.slots) + self.slots.len() + 4
    }

    pub(super) fn would_inline(&mut self, method: &'static Method, share: f32) -> bool {
        rjvm_interpreter::intrinsics::find(method).is_some()
            || self.source_to_inline(method, share, &[]).is_some()
    }

    /// Whether inlining may spare an allocation, or bind the calls on an argument that is declared more loosely.
    fn would_specialise(&self, method: &Method, args: &[Value]) -> bool {
        let parameters =
            descriptor::parameters(&method.descriptor).zip(args.iter().skip((!method.is_static()).into()));
        let is_narrower = |(declared, &arg): (&[u8], &Value)| {
            let info = self.e.info(arg);
            info.class.is_some_and(|class| {
                info.is_exact && !class.is_array() && *class.name != *descriptor::class_name(declared)
            })
        };
        args.iter().any(|&arg| matches!(self.e.graph[arg].op, Op::New(_))) && !method.is_constructor()
            || parameters.filter(|(declared, _)| declared[0] == b'L').any(is_narrower)
    }

    /// For a call that is made on `share` of the runs of the current path.
    pub(super) fn source_to_inline(
        &mut self,
        method: &'static Method,
        share: f32,
        args: &[Value],
    ) -> Option<Rc<Source>> {
        let (code, nodes, frequency) = (method.code()?, self.e.graph.nodes.len(), self.e.frequency() * share);
        let stays_apart = MethodTraits::DONT_INLINE | MethodTraits::CHANGES_CURRENT_THREAD;
        let slots = self.interpreter_slots() + usize::from(code.max_locals) + usize::from(code.max_stack);
        if method.traits.intersects(stays_apart) || nodes > HUGE_GRAPH || slots > MOST_SLOTS {
            return None;
        }
        let (size, recursion) =
            (code.bytecode.len(), self.callers().filter(|&caller| caller == method).count());
        let is_wanted = if is_forced(method) {
            recursion < 8 && (frequency >= COLD_FREQUENCY || size <= SMALL_SIZE || is_forced(self.method))
        } else {
            let limit = match frequency {
                _ if nodes > LARGE_GRAPH
                    || method.is_constructor() && method.class().is_a(KnownClass::Throwable) =>
                {
                    TRIVIAL_SIZE
                }
                _ if crate::jit().is_stressed => WARM_SIZE,
                HOT_FREQUENCY.. => HOT_SIZE,
                // This spares the calls at the leaves of a tree, which are most of them.
                RECURSIVE_FREQUENCY.. if nodes <= FULL_GRAPH && method == self.method => SPECIALISED_SIZE,
                WARM_FREQUENCY.. if nodes <= FULL_GRAPH && self.would_specialise(method, args) => {
                    SPECIALISED_SIZE
                }
                WARM_FREQUENCY.. if nodes <= FULL_GRAPH => WARM_SIZE,
                COLD_FREQUENCY.. if nodes <= FULL_GRAPH || frequency >= WARM_FREQUENCY => SMALL_SIZE,
                _ => TRIVIAL_SIZE,
            };
            let is_large = || size > SMALL_SIZE && crate::code::size_of_code(method) > LARGE_CODE;
            let depth = self.callers().filter(|caller| !is_forced(caller)).count();
            size <= limit && recursion <= 1 && depth <= MOST_DEPTH && !is_large()
        };
        let source = is_wanted.then(|| self.compilation.sources.get(method)).flatten()?;
        // Without a profile, all its paths would be compiled.
        let is_known = source.profile.invocations() != 0
            || size <= SMALL_SIZE
            || is_forced(method)
            || self.source.profile.invocations() == 0;
        let loops_in_vain = source.has_loops && frequency < WARM_FREQUENCY;
        (is_known && !loops_in_vain).then_some(source)
    }

    pub(super) fn inline(&mut self, method: &'static Method, source: Rc<Source>, args: &[Value]) -> Outcomes {
        // Other threads need not wait for the whole parse.
        self.e.world.thread.poll();
        self.compilation.inlined.push(method);
        let caller = Caller {
            method: self.method,
            state: self.state(Resume::Calling, self.top),
            catches: self.catches(),
            slots: self.interpreter_slots(),
            outer: self.caller,
        };
        if !method.is_static() && !method.class().is_interface() {
            self.e.assume(args[0], Info::instance(method.class()));
        }

        let (returns, throws) =
            Parser::new(self.e, self.compilation, method, source, Some(&caller)).run(args);
        if let Ok(exception) = merge_outcomes(self.e, throws) {
            self.throw(exception);
        }
        returns
    }
}
