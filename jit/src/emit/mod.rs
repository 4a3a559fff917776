//! Builds a graph, and optimises each node as it is added: constants are folded, equal values are shared,
//! and checks and loads that an earlier node makes redundant are left out.
//!
//! The parser drives it from bytecode, and later passes drive it again from the graph.

mod arithmetic;
mod control;
mod division;
mod facts;
mod memory;

use foldhash::HashMap;
use rjvm_runtime::Class;

use self::control::Dominance;
pub use self::control::Path;
use self::facts::Facts;
use self::memory::Memory;
pub use self::memory::{Kills, is_immutable};
use crate::ir::*;
use crate::world::World;

/// Control does not get here: the path has ended.
#[derive(Clone, Copy, Debug)]
pub struct Dead;

pub type Live<T = ()> = Result<T, Dead>;

pub struct Emitter<'w, 't> {
    pub graph: Graph,
    pub world: &'w mut World<'t>,
    /// The path that nodes are added to.
    path: Path,
    dominance: Dominance,
    facts: Facts,
    /// The newest node for each pure computation.
    numbered: HashMap<(Op, Type, Operands), Value>,
}

impl<'w, 't> Emitter<'w, 't> {
    pub fn new(world: &'w mut World<'t>) -> Self {
        let mut graph = Graph::default();
        let block = graph.add_block(1.0);
        let path = Path { block, memory: Memory::default(), resume: Value::NONE };
        Self {
            graph,
            world,
            path,
            dominance: Dominance::new(),
            facts: Facts::default(),
            numbered: HashMap::default(),
        }
    }

    pub fn frequency(&self) -> f32 {
        self.graph[self.path.block].frequency
    }

    /// A state from which the interpreter can run everything since again, if there is one.
    pub fn resume_state(&self) -> Option<Value> {
        Some(self.path.resume).filter(|state| state.is_some())
    }

    pub fn set_resume_state(&mut self, state: Value) {
        self.path.resume = state;
    }

    /// Something has happened that must not happen twice.
    pub fn note_effect(&mut self) {
        self.path.resume = Value::NONE;
    }

    pub fn constant(&mut self, ty: Type, bits: i64) -> Value {
        let bits = if ty.bits() == 32 { i64::from(bits as i32) } else { bits };
        let info = if ty == Type::Int { Info::range(bits, bits) } else { Info::ANY };
        self.floating(Op::Constant(bits), ty, &[], info)
    }

    pub fn int(&mut self, value: i32) -> Value {
        self.constant(Type::Int, value.into())
    }

    pub fn long(&mut self, value: i64) -> Value {
        self.constant(Type::Long, value)
    }

    pub fn null(&mut self) -> Value {
        self.constant(Type::Ref, 0)
    }

    pub fn floating(&mut self, op: Op, ty: Type, args: &[Value], info: Info) -> Value {
        *self.numbered.entry((op, ty, Operands::from_slice(args))).or_insert_with(|| {
            let value = self.graph.add(op, ty, Block::ENTRY, args, Value::NONE);
            self.graph[value].info = info;
            value
        })
    }

    /// States are not shared, so that their order tells which objects they can hold.
    pub fn state(&mut self, op: Op, args: &[Value]) -> Value {
        self.graph.add(op, Type::Void, Block::ENTRY, args, Value::NONE)
    }

    /// Adds a node as it is.
    pub fn append(&mut self, op: Op, ty: Type, args: &[Value], state: Value, info: Info) -> Value {
        let value = self.graph.add(op, ty, self.path.block, args, state);
        self.graph[value].info = info;
        self.graph[self.path.block].nodes.push(value);
        if op.clobbers() {
            self.path.memory.kill(&Kills::ALL);
        } else if op.writes_primitive_data() {
            self.path.memory.kill(&Kills::PRIMITIVE_DATA);
        }
        value
    }

    /// Adds a node unless an equal one dominates it.
    fn numbered(&mut self, op: Op, ty: Type, args: &[Value], state: Value, info: Info) -> Value {
        let key = (op, ty, Operands::from_slice(args));
        if let Some(&equal) =
            self.numbered.get(&key).filter(|&&equal| self.is_dominated_by(self.graph[equal].block))
        {
            return equal;
        }
        let value = self.append(op, ty, args, state, info);
        self.numbered.insert(key, value);
        value
    }

    fn pure_node(&mut self, op: Op, ty: Type, args: &[Value], info: Info) -> Value {
        match ty {
            Type::Int if info.low == info.high => self.int(info.low),
            _ => self.numbered(op, ty, args, Value::NONE, info),
        }
    }

    /// Adds any pure operation.
    pub fn pure(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        match op {
            Op::Binary(operator) => self.binary(operator, args[0], args[1]),
            Op::Math(math) => self.math(math, ty, args),
            Op::Convert(to) => self.convert(args[0], to),
            Op::Compare(unordered) => self.compare(args[0], args[1], unordered),
            Op::Select(cond) => self.select(Test::new(cond, args[0], args[1]), args[2], args[3]),
            Op::MayUse => self.pure_node(op, ty, args, Info::range(0, 1)),
            Op::Length => self.length(args[0]),
            Op::ClassIndex => self.class_index(args[0]),
            Op::IsSubtype(class) => self.is_subtype(args[0], class.0),
            Op::ComponentIndex => match self.graph[args[0]].op {
                Op::IndexOfClass(array) => self.index_of_class(array.component.unwrap_or(array.0)),
                _ => self.pure_node(op, ty, args, Info::ANY),
            },
            _ => self.pure_node(
                op,
                ty,
                args,
                rjvm_runtime::KnownClass::Class.get().map_or(Info::NON_NULL, Info::exactly),
            ),
        }
    }

    pub fn gate(&mut self, symbol: crate::world::SymbolId, state: Value) -> Value {
        self.numbered(Op::Gate(symbol), Type::Void, &[], state, Info::ANY)
    }

    pub fn length(&mut self, array: Value) -> Value {
        match self.graph[array].op {
            Op::NewArray(_) => self.graph[array].args[0],
            _ => {
                let info = Info::range(0, rjvm_runtime::object::MAX_ARRAY_LENGTH as i64);
                self.pure_node(Op::Length, Type::Int, &[array], info)
            }
        }
    }

    pub fn index_of_class(&mut self, class: &'static Class) -> Value {
        self.world.class(class);
        self.floating(Op::IndexOfClass(Meta(class)), Type::Int, &[], Info::ANY)
    }

    pub fn address_of_class(&mut self, class: &'static Class) -> Value {
        self.floating(Op::AddressOfClass(Meta(class)), Type::Int, &[], Info::ANY)
    }

    pub fn class_index(&mut self, object: Value) -> Value {
        match self.exact_class(object) {
            Some(class) => self.index_of_class(class),
            None => self.pure_node(Op::ClassIndex, Type::Int, &[object], Info::ANY),
        }
    }

    /// One or zero.
    fn is_subtype(&mut self, index: Value, class: &'static Class) -> Value {
        let known = match self.graph[index].op {
            Op::IndexOfClass(own) => Some(own.is_subtype_of(class)),
            Op::ClassIndex => self.known_instance(self.graph[index].args[0], class),
            _ => None,
        };
        match known {
            Some(is_subtype) => self.int(is_subtype.into()),
            None => self.pure_node(Op::IsSubtype(Meta(class)), Type::Int, &[index], Info::range(0, 1)),
        }
    }

    pub fn is_non_null(&mut self, object: Value) -> Test {
        Test::new(Cond::NE, object, self.null())
    }

    pub fn is_true(&mut self, flag: Value) -> Test {
        Test::new(Cond::NE, flag, self.int(0))
    }

    /// Of an object that is not null.
    pub fn has_class(&mut self, object: Value, class: &'static Class) -> Test {
        if self.known_instance(object, class) == Some(false) {
            let zero = self.int(0);
            return self.is_true(zero);
        }
        Test::new(Cond::EQ, self.class_index(object), self.index_of_class(class))
    }

    /// Of an object that is not null.
    pub fn is_instance(&mut self, object: Value, class: &'static Class) -> Test {
        let flag = match self.known_instance(object, class) {
            Some(is_instance) => self.int(is_instance.into()),
            None if Info::instance(class).is_exact => return self.has_class(object, class),
            None => {
                let index = self.class_index(object);
                self.is_subtype(index, class)
            }
        };
        self.is_true(flag)
    }

    /// One or zero.
    pub fn flag(&mut self, test: Test) -> Value {
        let (one, zero) = (self.int(1), self.int(0));
        self.select(test, one, zero)
    }
}
