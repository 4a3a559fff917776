//! Where each value is on the current path: in a register, in its home, or both.

use cranelift_codegen::ir::immediates::{Ieee32, Ieee64};
use cranelift_codegen::ir::{self as clif, InstBuilder, MemFlagsData, types};
use rjvm_gc::address_map::REFERENCE_SHIFT;

use super::{Lowering, machine_type, passed_type};
use crate::code::Link;
use crate::ir::*;

/// The stack check comes before a frame is pushed, so a frame must fit the margin below the limit.
const MOST_HOMES: usize = 2000;
pub(super) const HOME_SIZE: i32 = 8;

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Held {
    pub register: Option<clif::Value>,
    pub is_stored: bool,
    /// It was allocated since the last safepoint, so stores to it need no barrier.
    pub is_young: bool,
}

/// Values share a home if their spans do not overlap.
pub(super) struct Homes {
    by_value: Vec<Option<u16>>,
    busy_until: Vec<u32>,
}

impl Homes {
    pub fn new(values: usize) -> Self {
        Self { by_value: vec![None; values], busy_until: Vec::new() }
    }

    /// In bytes; `None` if there are too many.
    pub fn size(&self) -> Option<u32> {
        (self.busy_until.len() <= MOST_HOMES).then_some(self.busy_until.len() as u32 * HOME_SIZE as u32)
    }
}

impl Lowering<'_, '_> {
    pub(super) fn define(&mut self, value: Value, register: Option<clif::Value>) {
        self.held[value.index()] = Held { register, ..Held::default() };
    }

    pub(super) fn home(&mut self, value: Value) -> u16 {
        let ((first, last), busy_until) = (self.liveness.spans[value.index()], &mut self.homes.busy_until);
        *self.homes.by_value[value.index()].get_or_insert_with(|| {
            let home = busy_until.iter().position(|&until| until < first).unwrap_or_else(|| {
                busy_until.push(0);
                busy_until.len() - 1
            });
            busy_until[home] = last.max(first);
            home as u16
        })
    }

    pub(super) fn integer(&mut self, ty: clif::Type, bits: i64) -> clif::Value {
        self.at.ins().iconst(ty, if ty == types::I32 { bits & 0xFFFF_FFFF } else { bits })
    }

    /// A number that is filled in when the code is installed.
    pub(super) fn linked(&mut self, ty: clif::Type, link: Link) -> clif::Value {
        let placeholder = self.out.placeholders.add(link);
        self.at.ins().iconst(ty, i64::from(placeholder))
    }

    /// Loads a compressed reference.
    pub(super) fn load_reference(&mut self, base: clif::Value, offset: i32) -> clif::Value {
        let compressed = self.at.ins().uload32(MemFlagsData::trusted(), base, offset);
        self.at.ins().ishl_imm_u(compressed, i64::from(REFERENCE_SHIFT))
    }

    pub(super) fn compress(&mut self, reference: clif::Value) -> clif::Value {
        let shifted = self.at.ins().ushr_imm_u(reference, i64::from(REFERENCE_SHIFT));
        self.at.ins().ireduce(types::I32, shifted)
    }

    /// Brings a value into a register.
    pub(super) fn get(&mut self, value: Value) -> clif::Value {
        let Node { op, ty, .. } = self.graph[value];
        if op.is_constant()
            && let Some(&register) =
                self.loops.around(self.block).and_then(|index| self.loop_constants.get(&(index, value)))
        {
            return register;
        }
        match op {
            Op::Constant(bits) if ty == Type::Float => self.at.ins().f32const(Ieee32::with_bits(bits as u32)),
            Op::Constant(bits) if ty == Type::Double => {
                self.at.ins().f64const(Ieee64::with_bits(bits as u64))
            }
            Op::Constant(bits) => self.integer(machine_type(ty), bits),
            Op::IndexOfClass(class) | Op::AddressOfClass(class) => {
                let symbol = self.world.class(class.0);
                self.linked(
                    types::I32,
                    if op == Op::IndexOfClass(class) {
                        Link::ClassIndex(symbol)
                    } else {
                        Link::Address(symbol)
                    },
                )
            }
            Op::Object(symbol) => self.recent.get(&value).copied().unwrap_or_else(|| {
                let cell = self.linked(types::I64, Link::Address(symbol));
                let object = self.load_reference(cell, 0);
                self.recent.insert(value, object);
                object
            }),
            _ => self.held[value.index()].register.unwrap_or_else(|| {
                debug_assert!(self.held[value.index()].is_stored, "{value:?} is nowhere");
                let offset = i32::from(self.home(value)) * HOME_SIZE;
                let loaded = self.at.ins().stack_load(types::I64, machine_type(ty), self.out.homes, offset);
                self.held[value.index()].register = Some(loaded);
                loaded
            }),
        }
    }

    /// Stores a value on a path that does not come back, or that forgets it.
    pub(super) fn store_aside(&mut self, value: Value) {
        if let Held { register: Some(register), is_stored: false, .. } = self.held[value.index()] {
            let offset = i32::from(self.home(value)) * HOME_SIZE;
            self.at.ins().stack_store(types::I64, register, self.out.homes, offset);
        }
    }

    pub(super) fn store(&mut self, value: Value) {
        self.store_aside(value);
        self.held[value.index()].is_stored = true;
    }

    /// A value as it is passed to a Java method or returned from one.
    pub(super) fn passed(&mut self, value: Value) -> clif::Value {
        let (register, ty) = (self.get(value), self.graph[value].ty);
        if ty.is_float() {
            self.at.ins().bitcast(passed_type(ty), MemFlagsData::new(), register)
        } else {
            register
        }
    }

    pub(super) fn received(&mut self, register: clif::Value, ty: Type) -> clif::Value {
        if ty.is_float() {
            self.at.ins().bitcast(machine_type(ty), MemFlagsData::new(), register)
        } else {
            register
        }
    }
}
