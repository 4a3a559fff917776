//! Fields, arrays, allocation, and constants that are objects.

use rjvm_classfile::{Access, BasicType, Kind, descriptor};
use rjvm_gc::header;
use rjvm_runtime::linking::FieldUse;
use rjvm_runtime::metadata::ClassState;
use rjvm_runtime::object::size_of_type;
use rjvm_runtime::{Class, Field, KnownClass, fields};

use super::Parser;
use crate::emit::{Live, is_immutable};
use crate::ir::*;
use crate::runtime::{Fault, Helper};
use crate::world::{Constant, FixedTarget, Reading, SymbolId};

/// Larger instances are not allocated on credit.
const SMALL_INSTANCE: u32 = 1024;

fn is_known_field(field: &Field, class: KnownClass, offset: usize) -> bool {
    field.class().is(class) && !field.is_static() && field.offset as usize == offset
}

impl Parser<'_, '_, '_, '_> {
    pub(super) fn object(&mut self, symbol: SymbolId, gate: Option<Value>) -> Value {
        let info = Info::exactly(self.e.world.object(symbol).class);
        self.e.floating(Op::Object(symbol), Type::Ref, gate.as_slice(), info)
    }

    /// The symbols of a constant object and of its gate.
    pub(super) fn as_object(&self, value: Value) -> Option<(SymbolId, Option<SymbolId>)> {
        let Op::Object(symbol) = self.e.graph[value].op else { return None };
        let gate = self.e.graph[value].args.first().map(|&gate| self.e.graph[gate].op);
        Some((symbol, if let Some(Op::Gate(gate)) = gate { Some(gate) } else { None }))
    }

    pub(super) fn as_class(&self, mirror: Value) -> Option<&'static Class> {
        self.e.world.mirrored(self.as_object(mirror)?.0)
    }

    /// A constant that was read from the constant `holder`.
    pub(super) fn derived(&mut self, holder: Value, constant: Constant, basic_type: BasicType) -> Value {
        match constant {
            Constant::Bits(bits) => self.e.constant(Type::of(basic_type), bits),
            Constant::Object(symbol) => self.object(symbol, self.e.graph[holder].args.first().copied()),
        }
    }

    /// The gate for code that needs the class itself, and not just its instances.
    pub(super) fn require_loaded(&mut self, class: &'static Class) -> Option<Value> {
        let symbol = self.e.world.class(class);
        self.gate(
            symbol,
            crate::saved::is_in_image(class) || self.compilation.unit.method.class().is_subtype_of(class),
        )
    }

    pub(super) fn mirror(&mut self, class: &'static Class) -> Value {
        let (gate, symbol) = (self.require_loaded(class), self.e.world.mirror(class));
        self.object(symbol, gate)
    }

    /// Gives the gate, if there is one.
    pub(super) fn require_initialized(&mut self, class: &'static Class) -> Live<Option<Value>> {
        let root = self.compilation.unit.method.class();
        if class.state() == ClassState::Initializing {
            let gate = self.require_loaded(class);
            let address =
                self.e.floating(Op::AddressOfClass(Meta(class)), Type::Int, gate.as_slice(), Info::ANY);
            let may_use = self.e.pure(Op::MayUse, Type::Int, &[address]);
            let test = self.e.is_true(may_use);
            return self.guard(test, Reason::Interpret).map(|()| gate);
        }
        self.resolved(class.is_initialized().then_some(()))?;
        let symbol = self.e.world.initialized(class);
        Ok(self.gate(
            symbol,
            class.is_initialized_in_image() || root.ancestry().any(|ancestor| ancestor == class),
        ))
    }

    /// The object or mirror that has the field. A value to store has been popped.
    fn locate_field(&mut self, field: &'static Field) -> Live<Value> {
        if field.is_static() {
            let (gate, mirror) =
                (self.require_initialized(field.class())?, self.e.world.mirror(field.class()));
            return Ok(self.object(mirror, gate));
        }
        let object = self.pop(Kind::Reference);
        self.check_null(object)?;
        // The verifier has checked it, or a method handle has.
        self.e.assume(object, Info::instance(field.class()));
        Ok(object)
    }

    pub(super) fn get_field(&mut self, index: u16, is_static: bool) -> Live<Value> {
        let field = self.e.world.resolve_field(self.method, index, FieldUse { is_static, is_write: false });
        let field = self.resolved(field)?;
        let object = self.locate_field(field)?;
        Ok(self.load_field(field, object))
    }

    pub(super) fn load_field(&mut self, field: &'static Field, object: Value) -> Value {
        if let Some(constant) = self.constant_field(field, object) {
            return self.derived(object, constant, field.basic_type);
        }
        let is_referent = is_known_field(field, KnownClass::Reference, fields::REFERENCE_REFERENT.offset());
        let is_target = is_known_field(field, KnownClass::CallSite, fields::CALL_SITE_TARGET.offset());
        let info = self.declared(field.class(), field.descriptor.bytes());
        let acquires = field.access.contains(Access::VOLATILE) || is_target;
        let is_read_anew = acquires || is_referent || !is_immutable(field) && self.is_scoped();
        if !is_read_anew {
            return self.e.load(Place::Field(Meta(field)), &[object], info);
        }
        let offset = self.e.long(field.offset.into());
        let value = self.e.load(Place::Raw(field.basic_type), &[object, offset], info);
        if acquires {
            self.e.barrier(Op::Barrier);
        }
        if is_referent { self.referent(value, true) } else { value }
    }

    pub(super) fn referent(&mut self, read: Value, keeps: bool) -> Value {
        self.e.append(Op::Referent { keeps }, Type::Ref, &[read], Value::NONE, Info::ANY)
    }

    fn constant_field(&mut self, field: &'static Field, object: Value) -> Option<Constant> {
        let (holder, class) = (self.as_object(object)?, field.class());
        let location = (field.offset, field.basic_type);
        if !field.is_static() && !self.e.world.object(holder.0).class.is_subtype_of(class) {
            return None;
        }
        if is_known_field(field, KnownClass::CallSite, fields::CALL_SITE_TARGET.offset()) {
            self.may_guess(Reason::Class).then_some(())?;
            let Constant::Object(target) = self.e.world.read(holder, location, Reading::ONCE_SET)? else {
                return None;
            };
            self.e.world.fixed_targets.push(FixedTarget {
                site: holder.0,
                target,
                guess: self.guess(Reason::Class),
            });
            self.e.world.is_savable = false;
            return Some(Constant::Object(target));
        }
        // Natives change the standard streams.
        let is_final = match field.is_static() {
            true if class.is(KnownClass::System) || !class.is_initialized() || field.is_set_on_resuming() => {
                false
            }
            true => field.access.contains(Access::FINAL),
            false => is_immutable(field),
        };
        let dimensions = if field.is_stable { descriptor::dimensions(&field.descriptor) as u8 } else { 0 };
        let reading =
            Reading { may_be_unset: !is_final, stable_dimensions: dimensions, is_hot: self.is_hot() };
        (is_final || field.is_stable).then(|| self.e.world.read(holder, location, reading))?
    }

    pub(super) fn put_field(&mut self, index: u16, is_static: bool) -> Live {
        let field = self.e.world.resolve_field(self.method, index, FieldUse { is_static, is_write: true });
        let field = self.resolved(field)?;
        let value = self.pop(Kind::of(field.basic_type).expect("a field has a value"));
        let object = self.locate_field(field)?;
        let value = if field.basic_type == BasicType::Boolean {
            self.e.narrow(value, field.basic_type)
        } else {
            value
        };
        self.e.store(Place::Field(Meta(field)), &[object, value]);
        if field.access.contains(Access::VOLATILE) {
            self.e.barrier(Op::Fence);
        }
        Ok(())
    }

    /// Of an array that is not null.
    pub(super) fn length(&mut self, array: Value) -> Value {
        let location = (header::ARRAY_LENGTH_OFFSET as u32, BasicType::Int);
        let holder = self.as_object(array).filter(|holder| self.e.world.object(holder.0).class.is_array());
        match holder.and_then(|holder| self.e.world.read(holder, location, Reading::FINAL)) {
            Some(length) => self.derived(array, length, BasicType::Int),
            None => self.e.length(array),
        }
    }

    /// Pops an array and an index, and checks them.
    fn locate_element(&mut self, element: BasicType) -> Live<[Value; 2]> {
        let (index, array) = (self.pop(Kind::Int), self.pop(Kind::Reference));
        self.check_null(array)?;
        if let Some(class) =
            Class::of_basic_type(element).existing_array_class().filter(|_| element != BasicType::Byte)
        {
            self.e.assume(array, Info::instance(class));
        }
        let length = self.length(array);
        self.check(Test::new(Cond::BELOW, index, length), Fault::OutOfBounds, &[array, index])?;
        Ok([array, index])
    }

    pub(super) fn load_element(&mut self, element: BasicType) -> Live<Value> {
        let [array, index] = self.locate_element(element)?;
        if let Some(constant) = self.constant_element(array, index, element) {
            return Ok(self.derived(array, constant, element));
        }
        let class = self.e.info(array).class.filter(|_| element == BasicType::Reference);
        class.inspect(|class| self.e.world.rely_on(class));
        Ok(self.e.load(
            Place::Element(element),
            &[array, index],
            Info::declared(class.and_then(|class| class.component)),
        ))
    }

    fn constant_element(&mut self, array: Value, index: Value, element: BasicType) -> Option<Constant> {
        let (holder, index) = (self.as_object(array)?, usize::try_from(self.e.graph.constant(index)?).ok()?);
        let object = self.e.world.object(holder.0);
        let reading =
            Reading { stable_dimensions: object.stable_dimensions.checked_sub(1)?, ..Reading::ONCE_SET };
        let size = size_of_type(element);
        (object.class.is_array()
            && size_of_type(object.class.basic_type) == size
            && index < object.handle.length())
        .then_some(())?;
        self.e.world.read(
            holder,
            (u32::try_from(header::ARRAY_DATA_OFFSET + index * size).ok()?, element),
            reading,
        )
    }

    pub(super) fn store_element(&mut self, element: BasicType) -> Live {
        let mut value = self.pop(Kind::of(element).expect("an element has a value"));
        let [array, index] = self.locate_element(element)?;
        let (low, high) = self.e.info(value).bounds();
        if element == BasicType::Reference {
            self.check_store(array, value)?;
        } else if element == BasicType::Byte && (low < 0 || high > 1) {
            // The same bytecode stores booleans, of which only the low bit is kept.
            let bytes = Class::of_basic_type(BasicType::Byte).existing_array_class();
            let bytes = self.resolved(bytes)?;
            let is_bytes = self.e.has_class(array, bytes);
            if self.may_guess(Reason::Class) {
                self.guard(is_bytes, Reason::Class)?;
            }
            let bit = self.e.narrow(value, BasicType::Boolean);
            value = self.e.select(is_bytes, value, bit);
        }
        self.e.store(Place::Element(element), &[array, index, value]);
        Ok(())
    }

    /// Running out of credit has to do with the heap and not with a bytecode, so it counts for the whole unit.
    fn allocates_on_credit(&self) -> bool {
        !crate::jit().history.has_failed(Guess {
            method: self.compilation.unit.method,
            bci: 0,
            reason: Reason::Allocation,
        })
    }

    pub(super) fn new_instance(&mut self, class: &'static Class) -> Live<Value> {
        if class.is_abstract() || class.is_interface() || class.is_array() || class.is(KnownClass::Class) {
            return Err(self.trap(Reason::Interpret));
        }
        self.require_initialized(class)?;
        if class.has_finalizer || class.instance_size > SMALL_INSTANCE || !self.allocates_on_credit() {
            let address = self.e.address_of_class(class);
            let object = self.call_runtime(Helper::NewInstance, Type::Ref, &[address], Info::exactly(class));
            self.e.note_effect();
            return Ok(object);
        }
        let state = self.resume_state();
        Ok(self.e.append(Op::New(Meta(class)), Type::Ref, &[], state, Info::exactly(class)))
    }

    pub(super) fn new_array_of(&mut self, component: &'static Class) -> Live<Value> {
        let length = self.pop(Kind::Int);
        self.new_array(component, length)
    }

    pub(super) fn new_array(&mut self, component: &'static Class, length: Value) -> Live<Value> {
        let class = self.resolved(component.existing_array_class())?;
        self.require_loaded(class);
        let array = if self.allocates_on_credit() {
            // It may throw, should the length not be small after all.
            let state =
                if self.e.graph.is_small_array(length) { self.resume_state() } else { self.exact_state() };
            self.e.append(Op::NewArray(Meta(class)), Type::Ref, &[length], state, Info::exactly(class))
        } else {
            let address = self.e.address_of_class(class);
            self.call_runtime(Helper::NewArray, Type::Ref, &[address, length], Info::exactly(class))
        };
        self.e.assume(length, Info::range(0, rjvm_runtime::object::MAX_ARRAY_LENGTH as i64));
        Ok(array)
    }

    pub(super) fn new_arrays(&mut self, index: u16, dimensions: u8) -> Live<Value> {
        let class = self.class_at(index)?;
        self.require_loaded(class);
        let mut args = vec![self.e.address_of_class(class), self.e.int(dimensions.into())];
        args.extend(self.pop_slots(dimensions.into()));
        Ok(self.call_runtime(Helper::NewArrays, Type::Ref, &args, Info::exactly(class)))
    }
}
