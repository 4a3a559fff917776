//! Thin locks in line: taking one that is free, and releasing the newest. The rest is left to the helpers.

use std::mem::offset_of;

use cranelift_codegen::cursor::Cursor;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self as clif, InstBuilder, MemFlagsData, types};
use rjvm_gc::header::{LOCK_MASK, THIN};
use rjvm_runtime::Thread;
use rjvm_runtime::monitor::LockEntry;

use super::Lowering;
use crate::ir::{Op, Value};

const TOP: i32 = offset_of!(Thread, locks.top) as i32;
const LAST: i32 = offset_of!(Thread, locks.last) as i32;
/// An entry that is not nested is the reference, zero-extended.
const ENTRY: i64 = size_of::<LockEntry>() as i64;
/// A lock that is taken less often than this is not worth the code.
const WORTH_INLINING: f32 = 0.2;

impl Lowering<'_, '_> {
    pub(super) fn locks_in_line(&self) -> bool {
        self.graph[self.block].frequency >= WORTH_INLINING
    }

    /// Goes on if the two compare so, and else leaves for `slow`.
    fn require(&mut self, condition: IntCC, left: clif::Value, right: clif::Value, slow: clif::Block) {
        let (holds, rest) = (self.at.ins().icmp(condition, left, right), self.sibling_block());
        self.branch_to(holds, rest, slow);
        self.at.goto_bottom(rest);
    }

    /// For `Lock` and `Unlock`.
    pub(super) fn thin_lock(&mut self, value: Value) -> clif::Value {
        let (is_lock, flags) = (self.graph[value].op == Op::Lock, MemFlagsData::trusted());
        let (object, thread, slow) =
            (self.get(self.graph[value].args[0]), self.thread(), self.new_block(true));
        let reference = self.compress(object);
        let entry = self.at.ins().uextend(types::I64, reference);
        let top = self.at.ins().load(types::I64, flags, thread, TOP);
        if is_lock {
            let last = self.at.ins().load(types::I64, flags, thread, LAST);
            self.require(IntCC::NotEqual, top, last, slow);
        } else {
            let newest = self.at.ins().load(types::I64, flags, top, 0);
            self.require(IntCC::Equal, newest, entry, slow);
        }
        // The lock's bits are in the low word of the header.
        let word = self.at.ins().load(types::I32, flags, object, 0);
        let free = self.at.ins().band_imm_u(word, i64::from(!(LOCK_MASK as u32)));
        let held = self.at.ins().bor_imm_u(free, THIN as i64);
        let (expected, new) = if is_lock { (free, held) } else { (held, free) };
        self.require(IntCC::Equal, word, expected, slow);
        let found = self.at.ins().atomic_cas(flags, object, expected, new);
        self.require(IntCC::Equal, found, expected, slow);
        let top = self.at.ins().iadd_imm_s(top, if is_lock { ENTRY } else { -ENTRY });
        self.at.ins().store(flags, top, thread, TOP);
        if is_lock {
            self.at.ins().store(flags, entry, top, 0);
        }
        let (is_done, rest) = (self.integer(types::I32, 1), self.sibling_block());
        self.goto(rest, &[is_done]);
        self.at.goto_bottom(slow);
        let is_done = self.leaf(value).expect("the helper has a result");
        self.goto(rest, &[is_done]);
        self.at.goto_bottom(rest);
        self.at.func.dfg.append_block_param(rest, types::I32)
    }
}
