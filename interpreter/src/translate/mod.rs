//! From bytecode to the threaded form, in one pass and without types.
//!
//! Loads and constants emit nothing: the translator remembers where each operand is, and the instruction
//! that consumes it names that place. Where control flow joins, every operand is in its own stack slot.
//!
//! Translation depends on the class file alone. So nothing is kept to describe frames: whoever needs to
//! know where the operands are at some bytecode translates the method again and watches for it.

mod arithmetic;
mod control;
mod members;
mod operands;
mod outline;
mod saved;

use std::ops::Range;

use rjvm_classfile::analysis::Analysis;
use rjvm_classfile::bytecode::{self, Instruction};
use rjvm_classfile::{Access, BasicType, Code, ConstantPool, Kind};
use rjvm_runtime::{Method, MethodTraits};
use serde::{Deserialize, Serialize};

use self::control::Jump;
pub use self::operands::Operand;
use self::operands::{Accumulator, Cached};
use self::outline::Outline;
pub use self::outline::SlotLayout;
pub use self::saved::saved_or_translated;
use crate::code::{NO_BCI, Opcode, form};
use crate::dispatch::Operation;
use crate::profile::SiteKind;
use crate::stack::UNCHECKED_FRAME_SLOTS;

/// What translation needs to know of a method.
#[derive(Clone, Copy)]
pub struct Source<'a> {
    pub code: Code<'a>,
    pub pool: ConstantPool<'a>,
    pub descriptor: &'a [u8],
    pub is_in_interface: bool,
    pub is_static: bool,
    pub is_synchronized: bool,
    pub may_use_reserve: bool,
    pub is_traced: bool,
}

impl Source<'static> {
    /// `None` for a method without code.
    pub fn of(method: &'static Method) -> Option<Self> {
        Some(Self {
            code: method.code()?,
            pool: method.class().pool,
            descriptor: method.descriptor.bytes(),
            is_in_interface: method.class().is_interface(),
            is_static: method.is_static(),
            is_synchronized: method.access.contains(Access::SYNCHRONIZED),
            may_use_reserve: method.traits.contains(MethodTraits::RESERVED_STACK_ACCESS),
            is_traced: crate::trace::covers(method),
        })
    }
}

impl<'a> Source<'a> {
    pub fn analyse(&self) -> Analysis<'a> {
        Analysis::new(self.pool, self.code, self.descriptor, self.is_static).expect("the code is verified")
    }

    /// The descriptor of the member or call site at a pool index.
    pub fn descriptor_at(&self, index: u16) -> &'a [u8] {
        self.pool.signature(index).expect("the code is verified").1
    }

    #[inline]
    pub fn decode(&self, bci: u32) -> (Instruction<'a>, u32) {
        bytecode::decode(self.code.bytecode, bci).expect("the code is verified")
    }
}

/// An instruction that has counters. Installing the code puts their address in its `y`.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Site {
    pub bci: u32,
    pub kind: SiteKind,
    /// The instruction's second word.
    pub word: u32,
    /// The index of the first counter.
    pub counters: u32,
}

/// The state of a frame just before a bytecode.
#[derive(Clone, Debug)]
pub struct Point {
    /// Its instructions. A call returns to their end.
    pub words: Range<usize>,
    /// The operand stack, bottom first.
    pub operands: Vec<Operand>,
    /// The slot whose value the accumulators hold.
    pub cached: Option<u16>,
}

#[derive(Debug, Default)]
pub struct Translated {
    pub words: Vec<u64>,
    /// For each word, the bytecode that it came from.
    pub bcis: Vec<u16>,
    /// The bci and word of each exception handler and of each return point of a subroutine, by bci.
    pub landings: Vec<[u32; 2]>,
    pub sites: Vec<Site>,
    /// The number of counters, of which the first counts invocations.
    pub counters: u32,
    pub layout: SlotLayout,
    pub frame_slots: usize,
    /// The state before the bytecode that was watched for, if it can be reached.
    pub point: Option<Point>,
}

impl Translated {
    /// Whether instructions can name every slot. Only an operand stack of some 30,000 slots prevents it.
    pub fn is_addressable(&self) -> bool {
        self.frame_slots <= usize::from(u16::MAX)
    }
}

pub fn translate(source: Source, watched: Option<u32>) -> Translated {
    let (outline, layout) = Outline::new(&source);
    let capacity = source.code.bytecode.len() + 4;
    let out = Translated {
        words: Vec::with_capacity(capacity),
        bcis: Vec::with_capacity(capacity),
        counters: 1,
        frame_slots: layout.stack_base(),
        layout,
        ..Translated::default()
    };
    let mut translator = Translator {
        source,
        outline,
        out,
        stack: Vec::with_capacity(source.code.max_stack.min(64).into()),
        cached: None,
        bci: NO_BCI.into(),
        next: 0,
        jumps: Vec::new(),
        watched,
    };
    translator.prologue();
    translator.blocks();
    translator.out
}

struct Translator<'a> {
    source: Source<'a>,
    outline: Outline,
    out: Translated,
    /// One entry for each slot of the operand stack.
    stack: Vec<Operand>,
    cached: Option<Cached>,
    /// The bytecode being translated, and the one after it.
    bci: u32,
    next: u32,
    jumps: Vec<Jump>,
    watched: Option<u32>,
}

impl<'a> Translator<'a> {
    fn prologue(&mut self) {
        if self.out.layout.stack_base() + usize::from(self.source.code.max_stack) > UNCHECKED_FRAME_SLOTS {
            self.emit(Operation::CheckStack, form::SLOTS, [0; 3]);
        }
        if self.source.is_traced {
            self.emit(Operation::Trace, form::SLOTS, [0; 3]);
        }
        if self.source.is_synchronized {
            let form = if self.source.is_static { form::STATIC } else { form::SLOTS };
            self.emit(Operation::LockMethod, form, [0, 0, self.out.layout.lock()]);
        }
    }

    /// Translates from `start` until control leaves or meets code that is already translated.
    fn run_from(&mut self, start: u32) {
        self.next = start;
        loop {
            if self.outline.is_label(self.next) && !self.place_label() {
                return;
            }
            self.bci = self.next;
            let instruction;
            (instruction, self.next) = self.source.decode(self.bci);
            // These stop with every operand in its own slot, so the point must say that they are there.
            if self.source.is_traced || matches!(instruction, Instruction::Ret(_)) {
                self.settle_all();
            }
            if self.source.is_traced {
                self.emit(Operation::Trace, form::SLOTS, [0; 3]);
            }
            let is_watched = self.watched == Some(self.bci);
            if is_watched {
                let (word, cached) = (self.out.words.len(), self.cached.map(|cached| cached.slot));
                self.out.point = Some(Point { words: word..word, operands: self.stack.clone(), cached });
            }
            let goes_on = self.instruction(instruction);
            if is_watched && let Some(point) = &mut self.out.point {
                point.words.end = self.out.words.len();
            }
            if !goes_on {
                return;
            }
        }
    }

    /// Returns whether control goes on to `self.next`.
    fn instruction(&mut self, instruction: Instruction<'a>) -> bool {
        match instruction {
            Instruction::Nop => {}
            Instruction::Null => self.push_constant(Kind::Reference, 0),
            Instruction::Int(value) => self.push_constant(Kind::Int, value.into()),
            Instruction::Long(value) => self.push_constant(Kind::Long, value),
            Instruction::Float(value) => self.push_float(value),
            Instruction::Double(value) => self.push_constant(Kind::Double, value.to_bits() as i64),
            Instruction::Ldc(index) => self.load_constant(index, Kind::Int),
            Instruction::LdcWide(index) => self.load_constant(index, Kind::Long),
            Instruction::Load(kind, local) => self.push(kind, Operand::Slot(self.out.layout.local(local))),
            Instruction::Store(kind, local) => self.store(kind, self.out.layout.local(local)),
            Instruction::Increment { local, by } => return self.increment(self.out.layout.local(local), by),
            Instruction::Shuffle(shuffle) => self.shuffle(shuffle),

            Instruction::Binary(kind, operator) => self.binary(kind, operator),
            Instruction::Negate(kind) => self.negate(kind),
            Instruction::Convert(from, to) => self.convert(from, to),
            Instruction::Compare { kind, unordered } => self.compare(kind, unordered),

            Instruction::If(_, condition, target) => {
                self.push_constant(Kind::Int, 0);
                self.branch_on_integers(Kind::Int, condition, target);
            }
            Instruction::IfCompare(_, condition, target) => {
                self.branch_on_integers(Kind::Int, condition, target)
            }
            Instruction::Goto(target) => self.goto(target),
            Instruction::Jsr(target) => self.call_subroutine(target),
            Instruction::Ret(local) => self.return_from_subroutine(self.out.layout.local(local)),
            Instruction::Switch(switch) => self.switch(switch),
            Instruction::Return(kind) => self.ret(kind),
            Instruction::Throw => self.consume_object(Operation::Throw),
            Instruction::MonitorEnter => self.consume_object(Operation::MonitorEnter),
            Instruction::MonitorExit => self.consume_object(Operation::MonitorExit),

            Instruction::ArrayLength => self.unary(Operation::ArrayLength, Kind::Reference, Kind::Int),
            Instruction::ArrayLoad(element) => self.load_element(element),
            Instruction::ArrayStore(element) => self.store_element(element),
            Instruction::GetField(index) => self.get_field(index),
            Instruction::PutField(index) => self.put_field(index),
            Instruction::GetStatic(index) => self.produce_resolved(form::STATIC, 0, self.field_kind(index)),
            Instruction::PutStatic(index) => self.put_static(index),
            Instruction::Invoke(kind, index) => self.invoke(index, Some(kind)),
            Instruction::InvokeDynamic(index) => self.invoke(index, None),
            Instruction::New(_) => self.produce_resolved(form::SLOTS, 0, Kind::Reference),
            Instruction::NewPrimitiveArray(_) | Instruction::NewReferenceArray(_) => self.new_array(),
            Instruction::NewMultiArray { dimensions, .. } => self.new_arrays(dimensions),
            Instruction::CheckCast(_) => self.check_cast(),
            Instruction::InstanceOf(_) => self.instance_of(),
        }
        instruction.falls_through()
    }

    /// Appends an instruction's first word, which ends the use of the accumulators.
    fn emit(&mut self, operation: Operation, form: u8, [a, b, c]: [u16; 3]) {
        self.cached = None;
        self.emit_word(Opcode::new(operation, form).with(a, b, c));
    }

    fn emit_word(&mut self, word: u64) {
        self.out.words.push(word);
        self.out.bcis.push(self.bci as u16);
    }

    /// Appends the second word of an instruction that has counters.
    fn emit_counted(&mut self, x: u32, kind: SiteKind) {
        let site =
            Site { bci: self.bci, kind, word: self.out.words.len() as u32, counters: self.out.counters };
        self.out.sites.push(site);
        self.out.counters += kind.counters();
        self.emit_word(x.into());
    }

    /// The bytecode after this one, if the two may be fused.
    fn peek(&self) -> Option<(Instruction<'a>, u32)> {
        self.peek_at(self.next)
    }

    fn peek_at(&self, bci: u32) -> Option<(Instruction<'a>, u32)> {
        (!self.outline.is_label(bci) && !self.source.is_traced).then(|| self.source.decode(bci))
    }
}

fn kind_of(basic_type: BasicType) -> Kind {
    Kind::of(basic_type).expect("a value is not void")
}

/// The halves of a 32-bit operand that fills two 16-bit ones.
fn halves(value: i32) -> [u16; 2] {
    [value as u16, (value >> 16) as u16]
}

impl Accumulator {
    fn of(kind: Kind) -> Self {
        if kind == Kind::Double { Self::Double } else { Self::Integer }
    }
}
