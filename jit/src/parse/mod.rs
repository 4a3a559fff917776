//! From bytecode to the graph, inlining on the way.
//!
//! Blocks are parsed in reverse postorder, and only if a path reaches them. What has never run is left to the
//! interpreter.

mod array_copy;
mod branches;
mod calls;
mod copies;
mod exceptions;
mod flow;
mod frame;
mod inlining;
mod instructions;
mod intrinsics;
mod linkers;
mod objects;
mod source;
mod type_checks;
mod unsafe_access;

use std::rc::Rc;

use rjvm_classfile::{Access, Kind, descriptor};
use rjvm_interpreter::compiler::FrameView;
use rjvm_runtime::Method;

use self::source::Source;
pub use self::source::Sources;
use crate::emit::{Dead, Emitter, Kills, Live, Path};
use crate::ir::*;
use crate::world::{World, declared_class};

/// What to compile.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Unit {
    pub method: Meta<Method>,
    /// The loop header at which an interpreter frame is taken over.
    pub entry_loop: Option<u32>,
}

/// What the parsers of one unit share.
pub struct Compilation<'s> {
    pub unit: Unit,
    /// How often the unit has been compiled before, which makes the compiler guess less.
    pub attempt: u32,
    pub sources: &'s mut Sources,
    pub inlined: Vec<&'static Method>,
}

/// The ways in which something ends, each with its result or exception.
type Outcomes = Vec<(Path, Value)>;

/// A path with its locals and operands.
type Edge = (Path, Vec<Value>);

/// Where a method is inlined.
#[derive(Clone, Copy)]
struct Caller<'p> {
    method: &'static Method,
    /// At the call.
    state: Value,
    catches: bool,
    /// The interpreter slots that it and its own callers would need.
    slots: usize,
    outer: Option<&'p Caller<'p>>,
}

struct OpenLoop {
    step: usize,
    header: Block,
    /// The positions in the frame that have phis.
    varying: Vec<usize>,
}

/// Parses one activation of a method.
struct Parser<'p, 's, 'w, 't> {
    e: &'p mut Emitter<'w, 't>,
    compilation: &'p mut Compilation<'s>,
    method: &'static Method,
    source: Rc<Source>,
    caller: Option<&'p Caller<'p>>,
    entry_frequency: f32,

    /// The locals and then the operands. A long or double is followed by none. Popping leaves a value in
    /// place, so that a guard can still give the bytecode's operands to the interpreter.
    slots: Vec<Value>,
    top: usize,
    top_before: usize,
    /// The object that a synchronized method has locked.
    lock: Value,
    step: usize,
    bci: u32,
    next: u32,

    /// By step: the edges that lead there.
    pending: Vec<Vec<Edge>>,
    loops: Vec<OpenLoop>,
    returns: Outcomes,
    throws: Outcomes,
}

/// `None` if the method cannot be compiled.
pub fn parse(world: &mut World, compilation: &mut Compilation) -> Option<Graph> {
    let Unit { method: Meta(method), entry_loop } = compilation.unit;
    world.keep(method.class()).then(|| world.method(method))?;
    world.is_savable =
        world.is_savable && world.thread.in_native(|| world.thread.vm().may_save(method.class()));
    let source = match entry_loop {
        Some(_) => {
            compilation.sources.get(method).and_then(|_| Source::new(method, entry_loop)).map(Rc::new)?
        }
        None => compilation.sources.get(method)?,
    };
    let mut e = Emitter::new(world);
    let mut parser = Parser::new(&mut e, compilation, method, source, None);
    let (returns, throws) = match entry_loop {
        Some(bci) => {
            parser.take_over(bci, &FrameView::new(method, bci)?);
            parser.finish()
        }
        None => {
            let arguments = parser.parameters();
            parser.run(&arguments)
        }
    };
    for (path, result) in returns {
        e.enter(path);
        e.end(Op::Return, if result.is_some() { std::slice::from_ref(&result) } else { &[] }, Value::NONE);
    }
    if let Ok(exception) = merge_outcomes(&mut e, throws) {
        e.end(Op::Throw, &[exception], Value::NONE);
    }
    Some(e.graph)
}

fn merge_outcomes(e: &mut Emitter, outcomes: Outcomes) -> Live<Value> {
    Ok(e.merge(outcomes.into_iter().map(|(path, value)| (path, vec![value])).collect())?[0])
}

impl<'p, 's, 'w, 't> Parser<'p, 's, 'w, 't> {
    fn new(
        e: &'p mut Emitter<'w, 't>,
        compilation: &'p mut Compilation<'s>,
        method: &'static Method,
        source: Rc<Source>,
        caller: Option<&'p Caller<'p>>,
    ) -> Self {
        let locals = usize::from(source.code.max_locals);
        Self {
            entry_frequency: e.frequency(),
            e,
            compilation,
            method,
            caller,
            slots: vec![Value::NONE; locals + usize::from(source.code.max_stack) + 1],
            top: locals,
            top_before: locals,
            lock: Value::NONE,
            step: source.flow.order[0],
            bci: 0,
            next: 0,
            pending: vec![Vec::new(); source.flow.position.len()],
            source,
            loops: Vec::new(),
            returns: Vec::new(),
            throws: Vec::new(),
        }
    }

    fn is_synchronized(&self) -> bool {
        self.method.access.contains(Access::SYNCHRONIZED)
    }

    /// What is known of a value that this method's class declares with a descriptor.
    fn declared(&self, context: &'static rjvm_runtime::Class, field_descriptor: &[u8]) -> Info {
        match field_descriptor[0] {
            b'L' | b'[' => Info::declared(declared_class(context, field_descriptor)),
            _ => Info::ANY,
        }
    }

    fn parameters(&mut self) -> Vec<Value> {
        let class = self.method.class();
        let receiver =
            (!self.method.is_static()).then(|| (Type::Ref, Info::declared(Some(class)).and(Info::NON_NULL)));
        let declared = descriptor::parameters(self.method.descriptor.bytes()).map(|parameter| {
            (Type::of(rjvm_classfile::BasicType::of(parameter)), self.declared(class, parameter))
        });
        let all: Vec<_> = receiver.into_iter().chain(declared).collect();
        let add =
            |(index, (ty, info))| self.e.append(Op::Parameter(index as u16), ty, &[], Value::NONE, info);
        all.into_iter().enumerate().map(add).collect()
    }

    /// Parses the method from its start, and gives its returns and throws.
    fn run(mut self, arguments: &[Value]) -> (Outcomes, Outcomes) {
        let mut local = 0;
        for &argument in arguments {
            self.slots[local] = argument;
            local += 1 + usize::from(self.e.graph[argument].ty.is_wide());
        }
        if self.is_synchronized() && self.lock_method().is_err() {
            return (Vec::new(), Vec::new());
        }
        let edge = self.edge();
        self.pending[self.step].push(edge);
        self.finish()
    }

    /// Starts from the values of an interpreter frame at a loop header.
    fn take_over(&mut self, bci: u32, view: &FrameView) {
        let source = Rc::clone(&self.source);
        let frame = source.analysis.frame_at(bci).expect("the interpreter got there");
        let (locals, live) = (self.locals(), source.liveness.at_entry(source.analysis.block_at(bci)));
        let mut read =
            |slot: usize, ty, info| self.e.append(Op::FrameSlot(slot as u16), ty, &[], Value::NONE, info);
        for (index, &kind) in frame.slots().iter().enumerate().filter(|(_, kind)| **kind != Kind::Unusable) {
            let slot = match index.checked_sub(locals) {
                Some(position) => view.operand_slot(position),
                None => view.local_slot(index as u16).filter(|_| live.contains(index)),
            };
            self.slots[index] = slot.map_or(Value::NONE, |slot| read(slot, Type::of_kind(kind), Info::ANY));
        }
        if self.method.access.contains(Access::SYNCHRONIZED) {
            self.lock = read(view.lock_slot(), Type::Ref, Info::NON_NULL);
        }
        self.top = frame.slots().len();
        let edge = self.edge();
        self.pending[self.step].push(edge);
    }

    fn finish(mut self) -> (Outcomes, Outcomes) {
        let source = Rc::clone(&self.source);
        for &step in &source.flow.order {
            let _ended: Live = self.block(&source, step);
        }
        for OpenLoop { step, header, varying } in std::mem::take(&mut self.loops) {
            let latches = std::mem::take(&mut self.pending[step]).into_iter();
            let carried =
                |(path, values): Edge| (path, varying.iter().map(|&position| values[position]).collect());
            if let Ok(values) = self.e.merge(latches.map(carried).collect()) {
                self.e.close_loop(header, &values);
            }
        }
        (self.returns, self.throws)
    }

    fn block(&mut self, source: &Source, step: usize) -> Live {
        let mut edges = std::mem::take(&mut self.pending[step]);
        let (block, locals) = (source.flow.block_of(step), self.locals());
        let live = source.liveness.at_entry(block);
        for (_, values) in &mut edges {
            (0..locals).filter(|&local| !live.contains(local)).for_each(|local| values[local] = Value::NONE);
        }
        let values = self.e.merge(edges)?;
        self.slots[..values.len()].copy_from_slice(&values);
        let extent = &source.analysis.blocks()[block];
        (self.step, self.bci, self.top, self.top_before) = (step, extent.start, values.len(), values.len());
        if let Some(written) = &source.flow.written[step] {
            self.begin_loop(|position| position >= locals || written.contains(position));
        }
        loop {
            let instruction;
            (instruction, self.next) = source.decode(self.bci);
            self.top_before = self.top;
            self.instruction(instruction)?;
            if self.next == extent.end {
                return Err(self.jump_to(self.next));
            }
            self.bci = self.next;
        }
    }

    fn begin_loop(&mut self, varies: impl Fn(usize) -> bool) {
        let entries =
            self.e.frequency() / self.entry_frequency * self.source.profile.invocations().max(1) as f32;
        let passes = match self.source.profile.back_edges(self.bci) {
            _ if self.source.profile.invocations() == 0 && self.caller.is_some() => 8.0,
            back_edges => (1.0 + back_edges as f32 / entries.max(1.0)).min(1000.0),
        };
        let header = self.e.begin_loop((self.e.frequency() * passes).min(1e9), &Kills::ALL);
        let varying: Vec<_> =
            (0..self.top).filter(|&position| self.slots[position].is_some() && varies(position)).collect();
        for &position in &varying {
            self.slots[position] = self.e.loop_phi(self.slots[position], Info::ANY);
        }
        self.loops.push(OpenLoop { step: self.step, header, varying });
        let state = self.resume_state();
        self.e.append(Op::Poll, Type::Void, &[], state, Info::ANY);
    }

    /// Takes the path away, with the frame as it is.
    fn edge(&mut self) -> Edge {
        (self.e.suspend(), self.slots[..self.top].to_vec())
    }

    fn jump_to(&mut self, target: u32) -> Dead {
        // Results stay apart until the caller has had a chance to branch on them.
        if let (rjvm_classfile::Instruction::Return(kind), _) = self.source.decode(target)
            && !self.is_synchronized()
        {
            return self.return_value(kind).unwrap_or_else(|dead| dead);
        }
        let edge = self.edge();
        self.pending[self.source.flow.follow(self.step, self.source.analysis.block_at(target))].push(edge);
        Dead
    }

    fn return_value(&mut self, kind: Option<Kind>) -> Live<Dead> {
        let result = kind.map_or(Value::NONE, |kind| {
            let result = self.pop(kind);
            self.e.narrow(result, self.method.return_type)
        });
        if self.is_synchronized() {
            self.unlock(self.lock)?;
        }
        self.returns.push((self.e.suspend(), result));
        Ok(Dead)
    }
}
