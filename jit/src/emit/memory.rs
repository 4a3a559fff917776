//! Loads and stores, and the values that memory is known to hold.

use rjvm_classfile::{Access, BasicType};
use rjvm_runtime::{Class, Field};

use super::Emitter;
use crate::ir::*;

const MOST_KNOWN: usize = 40;

/// The memory that some code may change.
#[derive(Default)]
pub struct Kills {
    pub everything: bool,
    /// Any element of a primitive array.
    primitive_data: bool,
    places: Vec<Place>,
}

impl Kills {
    pub const ALL: Self = Self { everything: true, primitive_data: true, places: Vec::new() };
    pub const PRIMITIVE_DATA: Self = Self { everything: false, primitive_data: true, places: Vec::new() };

    pub fn add(&mut self, op: Op) {
        self.everything |= op.clobbers();
        self.primitive_data |= op.writes_primitive_data();
        if let Op::Store(place) = op
            && !self.places.contains(&place)
        {
            self.places.push(place);
        }
    }

    pub fn includes(&self, place: Place) -> bool {
        match place {
            Place::Field(field) if is_immutable(field.0) => self.places.contains(&place),
            Place::Element(element) if self.primitive_data && element != BasicType::Reference => true,
            Place::Field(_) | Place::Element(_) => self.everything || self.places.contains(&place),
            Place::Raw(_) | Place::Data(_) | Place::Thread(_) => true,
        }
    }
}

/// Whether a field is set only by its constructor. Reflection may change other final fields.
pub fn is_immutable(field: &Field) -> bool {
    const TRUSTED: [&[u8]; 3] =
        [b"java/lang/", b"java/util/concurrent/atomic/Atomic", b"jdk/internal/foreign/"];
    let class = field.class();
    let is_trusted =
        || class.loader.is_bootstrap() && TRUSTED.iter().any(|prefix| class.name.starts_with(prefix));
    field.access.contains(Access::FINAL) && !field.is_static() && (field.is_trusted_final() || is_trusted())
}

#[derive(Clone, Copy, PartialEq)]
struct Known {
    place: Place,
    object: Value,
    index: Value,
    value: Value,
}

#[derive(Clone, Default)]
pub(super) struct Memory(Vec<Known>);

impl Memory {
    pub fn kill(&mut self, kills: &Kills) {
        self.0.retain(|known| !kills.includes(known.place));
    }

    pub fn intersect(&mut self, other: &Self) {
        self.0.retain(|known| other.0.contains(known));
    }

    fn remember(&mut self, place: Place, location: &[Value], value: Value) {
        if matches!(place, Place::Field(_) | Place::Element(_)) {
            if self.0.len() == MOST_KNOWN {
                self.0.remove(0);
            }
            self.0.push(Known { place, object: location[0], index: index_of(location), value });
        }
    }
}

fn index_of(location: &[Value]) -> Value {
    location.get(1).copied().unwrap_or(Value::NONE)
}

impl Emitter<'_, '_> {
    pub fn known_value(&self, place: Place, location: &[Value]) -> Option<Value> {
        let is_wanted = |known: &&Known| {
            known.place == place && known.object == location[0] && known.index == index_of(location)
        };
        self.path.memory.0.iter().rev().find(is_wanted).map(|known| known.value)
    }

    /// Gives a field a phi at the start of a loop. The latch must pass it what the field holds there.
    pub fn carry(&mut self, place: Place, object: Value, first: Value) {
        let phi = self.loop_phi(first, Info::of_basic_type(place.basic_type()));
        self.path.memory.remember(place, &[object], phi);
    }

    pub fn load(&mut self, place: Place, location: &[Value], info: Info) -> Value {
        if let Some(value) = self.known_value(place, location) {
            return value;
        }
        let info = info.and(Info::of_basic_type(place.basic_type()));
        let value = self.append(Op::Load(place), Type::of(place.basic_type()), location, Value::NONE, info);
        self.path.memory.remember(place, location, value);
        value
    }

    /// Whether the resume state is older than the object. It cannot reach it then, or an effect would have
    /// come between.
    pub fn is_private(&self, object: Value) -> bool {
        object.is_some() && is_allocation(self.graph[object].op) && object > self.path.resume
    }

    /// The value is the last operand.
    pub fn store(&mut self, place: Place, operands: &[Value]) {
        let (&value, location) = operands.split_last().expect("a store has a value");
        let (object, index) = (location.first().copied().unwrap_or(Value::NONE), index_of(location));
        if !self.is_private(object) {
            self.note_effect();
        }
        self.append(Op::Store(place), Type::Void, operands, Value::NONE, Info::ANY);
        let graph = &self.graph;
        self.path.memory.0.retain(|known| {
            known.place != place
                || are_distinct(graph, known.object, object)
                || differ(graph, known.index, index)
        });
        let (stored, room) = (self.info(value), Info::of_basic_type(place.basic_type()));
        if room.low <= stored.low && stored.high <= room.high {
            self.path.memory.remember(place, location, value);
        }
    }

    /// Notes that an object is the box of a value.
    pub fn boxed(&mut self, class: &'static Class, object: Value, value: Value) -> Value {
        let boxed = self.append(
            Op::Boxed(Meta(class)),
            Type::Ref,
            &[object, value],
            Value::NONE,
            Info::exactly(class),
        );
        instance_fields(class)
            .for_each(|field| self.path.memory.remember(Place::Field(Meta(field)), &[boxed], value));
        boxed
    }

    /// What `ireturn` and `putfield` make of an int, for a narrower type.
    pub fn narrow(&mut self, value: Value, basic_type: BasicType) -> Value {
        match basic_type {
            BasicType::Boolean => self.binary_with(rjvm_classfile::bytecode::BinaryOp::And, value, 1),
            BasicType::Byte | BasicType::Char | BasicType::Short => self.convert(value, basic_type),
            _ => value,
        }
    }

    pub fn barrier(&mut self, op: Op) {
        self.append(op, Type::Void, &[], Value::NONE, Info::ANY);
    }
}

fn is_allocation(op: Op) -> bool {
    matches!(op, Op::New(_) | Op::NewArray(_))
}

/// A new object is none of those that were there before it.
fn are_distinct(graph: &Graph, first: Value, second: Value) -> bool {
    first != second && is_allocation(graph[first.max(second)].op)
}

fn differ(graph: &Graph, first: Value, second: Value) -> bool {
    if !first.is_some() || first == second {
        return false;
    }
    let are_constants = graph.constant(first).is_some() && graph.constant(second).is_some();
    let (first, second) = (graph.split_offset(first), graph.split_offset(second));
    are_constants || first.0 == second.0 && first.1 != second.1
}
