//! Instructions that touch objects. Those that need the constant pool start as `Resolve`, with the length,
//! form and slots of the operation that they will become.

use rjvm_classfile::bytecode::InvokeKind;
use rjvm_classfile::{BasicType, Constant, Kind, descriptor};

use super::operands::{Accumulator, Cached, Operand};
use super::{Translator, kind_of};
use crate::code::{call_words, form};
use crate::dispatch::Operation::{self, *};
use crate::profile::SiteKind;
use crate::stack::HEADER_SLOTS;

impl Translator<'_> {
    pub(super) fn field_kind(&self, index: u16) -> Kind {
        kind_of(BasicType::of(self.source.descriptor_at(index)))
    }

    /// An instruction of two words that produces a value.
    pub(super) fn produce_resolved(&mut self, form: u8, a: u16, kind: Kind) {
        self.produce(Resolve, form, [a, 0], kind);
        self.emit_word(0);
    }

    /// `kind` gives only the size of the constant.
    pub(super) fn load_constant(&mut self, index: u16, kind: Kind) {
        match self.source.pool.get(index) {
            Some(Constant::Integer(value)) => self.push_constant(kind, value.into()),
            Some(Constant::Float(value)) => self.push_float(value),
            Some(Constant::Long(value)) => self.push_constant(kind, value),
            Some(Constant::Double(value)) => self.push_constant(kind, value.to_bits() as i64),
            _ => self.produce_resolved(form::SLOTS, 0, kind),
        }
    }

    pub(super) fn consume_object(&mut self, operation: Operation) {
        let object = self.pop_slot(Kind::Reference);
        self.emit(operation, form::SLOTS, [object, 0, 0]);
    }

    pub(super) fn load_element(&mut self, element: BasicType) {
        let operation = match element {
            BasicType::Byte => LoadByte,
            BasicType::Char => LoadChar,
            BasicType::Short => LoadShort,
            BasicType::Long => LoadLong,
            BasicType::Double => LoadDouble,
            _ => Load32,
        };
        let index = self.pop(Kind::Int);
        let array = self.pop_slot(Kind::Reference);
        let (form, index) = match index.operand {
            Operand::Constant(index @ 0..=0xFFFF) => (form::CONSTANT_INDEX, index as u16),
            _ => {
                let index = self.in_slot(index);
                (self.form_for_pair((array, Kind::Reference), (index, Kind::Int)), index)
            }
        };
        self.produce(operation, form, [array, index], kind_of(element));
    }

    pub(super) fn store_element(&mut self, element: BasicType) {
        let operation = match element {
            BasicType::Byte => StoreByte,
            BasicType::Char | BasicType::Short => Store16,
            BasicType::Long => StoreLong,
            BasicType::Double => StoreDouble,
            BasicType::Reference => StoreReference,
            _ => Store32,
        };
        let kind = kind_of(element);
        let value = self.pop_slot(kind);
        let index = self.pop_slot(Kind::Int);
        let array = self.pop_slot(Kind::Reference);
        self.emit(operation, self.form_for_pair((value, kind), (index, Kind::Int)), [value, index, array]);
    }

    pub(super) fn get_field(&mut self, index: u16) {
        self.unary(Resolve, Kind::Reference, self.field_kind(index));
    }

    pub(super) fn put_field(&mut self, index: u16) {
        let kind = self.field_kind(index);
        let value = self.pop_slot(kind);
        let object = self.pop_slot(Kind::Reference);
        self.emit(Resolve, self.form_for(value, kind), [value, 0, object]);
    }

    pub(super) fn put_static(&mut self, index: u16) {
        let value = self.pop_slot(self.field_kind(index));
        self.emit(Resolve, form::STATIC, [value, 0, 0]);
        self.emit_word(0);
    }

    pub(super) fn new_array(&mut self) {
        let length = self.pop_slot(Kind::Int);
        self.produce_resolved(self.form_for(length, Kind::Int), length, Kind::Reference);
    }

    /// The lengths are in consecutive slots, from `a`.
    pub(super) fn new_arrays(&mut self, dimensions: u8) {
        let first = self.stack.len() - usize::from(dimensions);
        (first..self.stack.len()).for_each(|position| self.settle(position));
        self.stack.truncate(first);
        self.produce(Resolve, form::SLOTS, [self.own_slot(first), dimensions.into()], Kind::Reference);
        self.emit_word(0);
    }

    /// The object stays where it is, and passes through the accumulator.
    pub(super) fn check_cast(&mut self) {
        let Some(&Operand::Slot(slot)) = self.stack.last() else { return };
        self.emit(Resolve, self.form_for(slot, Kind::Reference), [slot, 0, 0]);
        self.emit_counted(0, SiteKind::Classes);
        self.cached = Some(Cached { slot, accumulator: Accumulator::Integer });
    }

    pub(super) fn instance_of(&mut self) {
        self.unary(Resolve, Kind::Reference, Kind::Int);
        self.emit_counted(0, SiteKind::Classes);
    }

    /// `kind` is `None` for `invokedynamic`.
    pub(super) fn invoke(&mut self, index: u16, kind: Option<InvokeKind>) {
        let signature = self.source.descriptor_at(index);
        let mut count = usize::from(kind.is_some_and(|kind| kind != InvokeKind::Static));
        let mut parameters = descriptor::parameters(signature);
        count += parameters.by_ref().map(|parameter| BasicType::of(parameter).slots()).sum::<usize>();
        let result = Kind::of(BasicType::of(parameters.return_type()));

        let (first, top) = (self.stack.len() - count, self.stack.len());
        let mut slots = smallvec::SmallVec::<[u16; 16]>::new();
        for position in first..top {
            if matches!(self.stack[position], Operand::Constant(_)) {
                self.settle(position);
            }
            slots.push(if let Operand::Slot(slot) = self.stack[position] { slot } else { 0 });
        }
        self.stack.truncate(first);
        self.out.frame_slots = self.out.frame_slots.max(self.out.layout.stack_base() + top + HEADER_SLOTS);

        // A result that is not wanted lands in the callee's header.
        let result_slot = result.map_or(self.own_slot(top), |kind| self.push_result(kind));
        slots.resize(4 * (call_words(count) - 2), 0);
        slots.push(result_slot);
        self.emit(Resolve, form::of_call(count), [slots[0], self.own_slot(top + HEADER_SLOTS), count as u16]);
        match kind {
            Some(InvokeKind::Virtual | InvokeKind::Interface) => self.emit_counted(0, SiteKind::Classes),
            Some(InvokeKind::Special) if self.source.is_in_interface => {
                self.emit_counted(0, SiteKind::Classes)
            }
            _ => self.emit_word(0),
        }
        for four in slots[1..].chunks(4) {
            self.emit_word(four.iter().rev().fold(0, |word, &slot| word << 16 | u64::from(slot)));
        }
        self.cached = result.map(|_| Cached { slot: result_slot, accumulator: Accumulator::Both });
    }
}
