//! Loads, stores with their barriers, classes of objects, and allocation.

use std::mem::offset_of;

use cranelift_codegen::cursor::Cursor;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self as clif, AtomicRmwOp, InstBuilder, MemFlagsData, types};
use rjvm_classfile::BasicType;
use rjvm_gc::address_map::{
    CLASS_ADDRESSES, MARKING_FLAG, MIRRORS, OBJECT_ALIGNMENT, REFERENCE_SHIFT, YOUNG,
};
use rjvm_gc::header;
use rjvm_runtime::metadata::{ClassState, DISPLAY_DEPTH};
use rjvm_runtime::object::size_of_type;
use rjvm_runtime::{Class, ClassKind, Thread};

use super::{JAVA, Lowering, machine_type};
use crate::code::{Link, SiteKind};
use crate::ir::*;
use crate::runtime::Helper;

const TLAB_TOP: i32 = offset_of!(Thread, tlab.top) as i32;
const TLAB_END: i32 = offset_of!(Thread, tlab.end) as i32;
/// A store that runs less often than this calls the barrier without first testing its holder.
const INLINE_BARRIER: f32 = 0.2;

fn flags() -> MemFlagsData {
    MemFlagsData::new().with_notrap()
}

/// A register and a displacement.
type Address = (clif::Value, i32);

impl Lowering<'_, '_> {
    fn load(&mut self, basic_type: BasicType, (base, offset): Address) -> clif::Value {
        let ins = self.at.ins();
        match basic_type {
            BasicType::Boolean => ins.uload8(types::I32, flags(), base, offset),
            BasicType::Byte => ins.sload8(types::I32, flags(), base, offset),
            BasicType::Char => ins.uload16(types::I32, flags(), base, offset),
            BasicType::Short => ins.sload16(types::I32, flags(), base, offset),
            BasicType::Reference => self.load_reference(base, offset),
            _ => ins.load(machine_type(Type::of(basic_type)), flags(), base, offset),
        }
    }

    fn address(&mut self, place: Place, args: &[Value]) -> Address {
        match place {
            Place::Thread(offset) => (self.thread(), offset.into()),
            Place::Field(field) => (self.get(args[0]), field.offset as i32),
            Place::Element(element) => self.element_address(args[0], args[1], size_of_type(element) as i64),
            Place::Raw(_) | Place::Data(_) => {
                let base = self.get(args[0]);
                match self.graph.constant(args[1]).and_then(|offset| i32::try_from(offset).ok()) {
                    Some(offset) => (base, offset),
                    None => {
                        let offset = self.get(args[1]);
                        (self.at.ins().iadd(base, offset), 0)
                    }
                }
            }
        }
    }

    pub(super) fn element_address(&mut self, array: Value, index: Value, size: i64) -> Address {
        let (base, data) = (self.get(array), header::ARRAY_DATA_OFFSET as i64);
        if let Some(offset) =
            self.graph.constant(index).and_then(|index| i32::try_from(data + index * size).ok())
        {
            return (base, offset);
        }
        // The sum is a valid index, so it cannot have wrapped if the constant is at least -2.
        let (variable, constant) = self.graph.split_offset(index);
        let widened = self.recent.get(&variable).copied().filter(|_| (-2..1 << 20).contains(&constant));
        let constant = if widened.is_some() { constant } else { 0 };
        let widened = widened.unwrap_or_else(|| {
            let narrow = self.get(index);
            let widened = self.at.ins().uextend(types::I64, narrow);
            self.recent.insert(index, widened);
            widened
        });
        let scaled = if size == 1 {
            widened
        } else {
            self.at.ins().ishl_imm_u(widened, i64::from(size.trailing_zeros()))
        };
        // The base may be a shift as well, and Cranelift scales the first.
        (self.at.ins().iadd(scaled, base), (data + constant * size) as i32)
    }

    /// The entry for a class index in a table of 32-bit words.
    fn table_entry(&mut self, table: usize, index: clif::Value) -> Address {
        let widened = self.at.ins().uextend(types::I64, index);
        (self.at.ins().ishl_imm_u(widened, 2), table as i32)
    }

    fn class_of_index(&mut self, index: Value) -> clif::Value {
        let index = self.get(index);
        let (base, offset) = self.table_entry(CLASS_ADDRESSES, index);
        self.at.ins().uload32(flags(), base, offset)
    }

    pub(super) fn access(&mut self, value: Value) -> Option<clif::Value> {
        let Node { op, ty, ref args, .. } = self.graph[value];
        let read = |this: &mut Self, ty: Type, (base, offset): Address| match ty {
            Type::Ref => this.load_reference(base, offset),
            _ => this.at.ins().load(machine_type(ty), flags(), base, offset),
        };
        Some(match op {
            Op::Load(place) => {
                let address = self.address(place, args);
                self.load(place.basic_type(), address)
            }
            Op::FrameSlot(slot) => read(self, ty, (self.parameters[0], 8 * i32::from(slot))),
            Op::IntrinsicResult => {
                let scratch = self.scratch_words(1);
                read(self, ty, (scratch, 0))
            }
            Op::Exception => {
                let (thread, offset, null) =
                    (self.thread(), offset_of!(Thread, exception) as i32, self.integer(types::I32, 0));
                let exception = self.load_reference(thread, offset);
                self.at.ins().store(flags(), null, thread, offset);
                exception
            }
            Op::Length => {
                let array = self.get(args[0]);
                read(self, ty, (array, header::ARRAY_LENGTH_OFFSET as i32))
            }
            Op::ClassIndex => {
                let object = self.get(args[0]);
                let word = read(self, ty, (object, 0));
                self.at.ins().ushr_imm_u(word, header::CLASS_SHIFT as i64)
            }
            Op::Mirror => {
                let index = self.get(args[0]);
                let entry = self.table_entry(MIRRORS, index);
                read(self, ty, entry)
            }
            Op::ComponentIndex => {
                let class = self.class_of_index(args[0]);
                let component = read(self, Type::Long, (class, offset_of!(Class, component) as i32));
                read(self, ty, (component, offset_of!(Class, index) as i32))
            }
            Op::IsSubtype(class) => self.is_subtype(value, class.0),
            Op::Referent { keeps } => self.referent(args[0], keeps),
            Op::MayUse => self.may_use(args[0]),
            Op::Atomic(atomic) => self.atomic(atomic, ty, args),
            _ => {
                self.effect(op, args);
                return None;
            }
        })
    }

    fn effect(&mut self, op: Op, args: &[Value]) {
        match op {
            Op::Store(place) => self.store_to(place, args),
            Op::Fence => {
                // A locked instruction is cheaper than `mfence`.
                let (scratch, zero) = (self.scratch_words(1), self.integer(types::I32, 0));
                self.at.ins().atomic_rmw(types::I32, flags(), AtomicRmwOp::Add, scratch, zero);
            }
            Op::Barrier | Op::Keep => {}
            _ => unreachable!("{op:?} does not access memory"),
        }
    }

    fn referent(&mut self, read: Value, keeps: bool) -> clif::Value {
        let (object, flag) = (self.get(read), self.integer(types::I64, MARKING_FLAG as i64));
        let is_marking = self.at.ins().load(types::I8, flags(), flag, 0);
        let (slow, rest) = (self.new_block(true), self.sibling_block());
        self.at.ins().brif(is_marking, slow, &[], rest, &[object.into()]);
        self.at.goto_bottom(slow);
        let compressed = self.compress(object);
        let resolved = self
            .call_reference_leaf(if keeps { Helper::ResolveWeak } else { Helper::PeekWeak }, &[compressed]);
        self.goto(rest, &[resolved]);
        self.at.goto_bottom(rest);
        self.at.func.dfg.append_block_param(rest, types::I64)
    }

    /// For a helper that gives a compressed reference.
    fn call_reference_leaf(&mut self, helper: Helper, args: &[clif::Value]) -> clif::Value {
        let compressed = self.call_leaf(helper, args, types::I32);
        let widened = self.at.ins().uextend(types::I64, compressed);
        self.at.ins().ishl_imm_u(widened, i64::from(REFERENCE_SHIFT))
    }

    fn is_subtype(&mut self, value: Value, class: &'static Class) -> clif::Value {
        let (index, symbol) = (self.graph[value].args[0], self.world.class(class));
        let address = self.linked(types::I32, Link::Address(symbol));
        if class.kind != ClassKind::Instance || class.depth as usize >= DISPLAY_DEPTH {
            let index = self.get(index);
            return self.call_leaf(Helper::IsSubtype, &[index, address], types::I32);
        }
        let own = self.class_of_index(index);
        let ancestor = self.at.ins().load(
            types::I32,
            flags(),
            own,
            offset_of!(Class, display) as i32 + 4 * class.depth as i32,
        );
        // Cranelift repeats a comparison for each use, and a placeholder must appear once.
        let is_subtype = if self.liveness.uses[value.index()] == 1 {
            self.at.ins().icmp(IntCC::Equal, ancestor, address)
        } else {
            let difference = self.at.ins().bxor(ancestor, address);
            self.at.ins().icmp_imm_u(IntCC::Equal, difference, 0)
        };
        self.flag(is_subtype)
    }

    fn may_use(&mut self, address: Value) -> clif::Value {
        let address = self.get(address);
        let (class, thread) = (self.at.ins().uextend(types::I64, address), self.thread());
        let state = self.load(BasicType::Byte, (class, Class::STATE_OFFSET as i32));
        let initializer = self.load(BasicType::Long, (class, Class::INITIALIZER_OFFSET as i32));
        let is_done = self.at.ins().icmp_imm_u(IntCC::Equal, state, ClassState::Initialized as i64);
        let is_running = self.at.ins().icmp_imm_u(IntCC::Equal, state, ClassState::Initializing as i64);
        let is_own = self.at.ins().icmp(IntCC::Equal, initializer, thread);
        let is_running_here = self.at.ins().band(is_running, is_own);
        let may_use = self.at.ins().bor(is_done, is_running_here);
        self.flag(may_use)
    }

    fn store_to(&mut self, place: Place, args: &[Value]) {
        let (value, (base, offset)) = (args[args.len() - 1], self.address(place, args));
        if place.basic_type() != BasicType::Reference {
            let value = self.get(value);
            match size_of_type(place.basic_type()) {
                1 => self.at.ins().istore8(flags(), value, base, offset),
                2 => self.at.ins().istore16(flags(), value, base, offset),
                _ => self.at.ins().store(flags(), value, base, offset),
            };
            return;
        }
        let compressed = self.compressed(value);
        if self.held[args[0].index()].is_young {
            self.at.ins().store(flags(), compressed, base, offset);
            return;
        }
        let call_barrier = |this: &mut Self| {
            let slot = this.at.ins().iadd_imm_s(base, i64::from(offset));
            this.call_preserving(Link::Helper(Helper::Store), &[slot, compressed]);
        };
        if self.graph[args[0]].op.is_constant() || self.graph[self.block].frequency < INLINE_BARRIER {
            return call_barrier(self);
        }
        let holder = self.get(args[0]);
        let is_young =
            self.at.ins().icmp_imm_u(IntCC::UnsignedGreaterThanOrEqual, holder, YOUNG.start as i64);
        let (young, old, rest) = (self.sibling_block(), self.new_block(true), self.sibling_block());
        self.branch_to(is_young, young, old);
        self.at.goto_bottom(young);
        self.at.ins().store(flags(), compressed, base, offset);
        self.goto(rest, &[]);
        self.at.goto_bottom(old);
        call_barrier(self);
        self.goto(rest, &[]);
        self.at.goto_bottom(rest);
    }

    fn compressed(&mut self, reference: Value) -> clif::Value {
        if self.graph.constant(reference).is_some() {
            return self.integer(types::I32, 0);
        }
        let reference = self.get(reference);
        self.compress(reference)
    }

    fn atomic(&mut self, atomic: Atomic, ty: Type, args: &[Value]) -> clif::Value {
        let (base, offset) = self.address(Place::Raw(BasicType::Int), args);
        let address = self.at.ins().iadd_imm_s(base, i64::from(offset));
        if ty == Type::Ref {
            let operands: Vec<_> =
                [address].into_iter().chain(args[2..].iter().map(|&arg| self.compressed(arg))).collect();
            let helper =
                if atomic == Atomic::CompareExchange { Helper::CompareExchange } else { Helper::Exchange };
            return self.call_reference_leaf(helper, &operands);
        }
        let operands: Vec<_> = args[2..].iter().map(|&arg| self.get(arg)).collect();
        match atomic {
            Atomic::CompareExchange => self.at.ins().atomic_cas(flags(), address, operands[0], operands[1]),
            Atomic::Exchange => {
                self.at.ins().atomic_rmw(machine_type(ty), flags(), AtomicRmwOp::Xchg, address, operands[0])
            }
            Atomic::Add => {
                self.at.ins().atomic_rmw(machine_type(ty), flags(), AtomicRmwOp::Add, address, operands[0])
            }
        }
    }

    /// Takes `bytes` from the thread's buffer. Gives the address, and the block for when there is no room.
    fn bump(&mut self, bytes: clif::Value) -> (clif::Value, clif::Block) {
        let thread = self.thread();
        let top = self.at.ins().load(types::I64, flags(), thread, TLAB_TOP);
        let (new_top, end) =
            (self.at.ins().iadd(top, bytes), self.at.ins().load(types::I64, flags(), thread, TLAB_END));
        let fits = self.at.ins().icmp(IntCC::UnsignedLessThanOrEqual, new_top, end);
        let (fast, slow) = (self.sibling_block(), self.new_block(true));
        self.branch_to(fits, fast, slow);
        self.at.goto_bottom(fast);
        self.at.ins().store(flags(), new_top, thread, TLAB_TOP);
        (top, slow)
    }

    /// The memory is zero already.
    fn write_header(&mut self, object: clif::Value, class: &'static Class, length: Option<clif::Value>) {
        let symbol = self.world.class(class);
        let word = self.linked(types::I32, Link::Header(symbol));
        self.at.ins().store(flags(), word, object, 0);
        length.map(|length| self.at.ins().store(flags(), length, object, header::ARRAY_LENGTH_OFFSET as i32));
    }

    fn allocate_on_credit(
        &mut self,
        value: Value,
        class: &'static Class,
        bytes: usize,
        length: Option<clif::Value>,
    ) {
        let size = self.integer(types::I64, bytes as i64);
        let ((address, slow), rest) = (self.bump(size), self.sibling_block());
        let object = self.at.func.dfg.append_block_param(rest, types::I64);
        self.goto(rest, &[address]);
        self.at.goto_bottom(slow);
        let (size, guess) = (
            self.integer(types::I32, bytes as i64),
            Guess { method: self.unit.method, bci: 0, reason: Reason::Allocation },
        );
        self.call_aside(Helper::Refill, &[size], self.graph[value].state, guess);
        let thread = self.thread();
        let address =
            self.at.ins().load(types::I64, flags(), thread, offset_of!(Thread, execution.result) as i32);
        self.goto(rest, &[address]);
        self.at.goto_bottom(rest);
        self.write_header(object, class, length);
        self.define(value, Some(object));
        self.held[value.index()].is_young = true;
    }

    pub(super) fn new_instance(&mut self, value: Value, class: Meta<Class>) {
        self.allocate_on_credit(value, class.0, class.instance_size as usize, None);
    }

    pub(super) fn new_array(&mut self, value: Value, class: Meta<Class>) {
        let (count, size) = (self.graph[value].args[0], size_of_type(class.basic_type));
        let length = self.get(count);
        if let Some(count) = self.graph.constant(count).filter(|_| self.graph.is_small_array(count)) {
            let bytes =
                (header::ARRAY_DATA_OFFSET + count as usize * size).next_multiple_of(OBJECT_ALIGNMENT);
            return self.allocate_on_credit(value, class.0, bytes, Some(length));
        }
        // Lengths that are negative or over the limit are larger than any buffer.
        let widened = self.at.ins().uextend(types::I64, length);
        let data = self.at.ins().ishl_imm_u(widened, i64::from(size.trailing_zeros()));
        let padded =
            self.at.ins().iadd_imm_s(data, (header::ARRAY_DATA_OFFSET + OBJECT_ALIGNMENT - 1) as i64);
        let bytes = self.at.ins().band_imm_s(padded, -(OBJECT_ALIGNMENT as i64));
        let ((array, slow), live) = (self.bump(bytes), &self.liveness.across[&value]);
        self.write_header(array, class.0, Some(length));
        let fast = self.edge(live, vec![array], 1.0);
        self.at.goto_bottom(slow);
        let symbol = self.world.class(class.0);
        let address = self.linked(types::I32, Link::Address(symbol));
        self.begin_safepoint(value, SiteKind::Runtime, false);
        let array =
            self.call_with(Link::Helper(Helper::NewArray), JAVA, &[address, length], Some(types::I64));
        self.end_site();
        let joined = self.join(vec![fast, self.edge(live, array.into_iter().collect(), 0.0)], live, |_| true);
        self.define(value, Some(joined[0]));
    }
}
