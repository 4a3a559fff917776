//! Calls of Java methods and of helpers.

use std::mem::offset_of;

use cranelift_codegen::cursor::Cursor;
use cranelift_codegen::ir::{self as clif, AbiParam, BlockArg, InstBuilder, MemFlagsData, types};
use cranelift_codegen::isa::CallConv;
use rjvm_runtime::Thread;

use super::states::NEVER_RUN;
use super::{JAVA, Lowering, machine_type, passed_type};
use crate::code::{Link, SiteKind};
use crate::ir::*;
use crate::runtime::Helper;

pub(super) fn signature(
    convention: CallConv,
    parameters: impl Iterator<Item = clif::Type>,
    result: Option<clif::Type>,
) -> clif::Signature {
    let (params, returns) =
        (parameters.map(AbiParam::new).collect(), result.map(AbiParam::new).into_iter().collect());
    clif::Signature { params, returns, call_conv: convention }
}

impl Lowering<'_, '_> {
    fn function(
        &mut self,
        link: Link,
        convention: CallConv,
        args: &[clif::Value],
        result: Option<clif::Type>,
    ) -> clif::FuncRef {
        let function = &mut *self.at.func;
        let signature = signature(convention, args.iter().map(|&arg| function.dfg.value_type(arg)), result);
        *self.functions.entry((link, signature)).or_insert_with_key(|(_, signature)| {
            // Names are numbered in the order in which they are declared.
            let name = function.declare_imported_user_function(clif::UserExternalName::new(
                0,
                self.out.callees.len() as u32,
            ));
            self.out.callees.push(link);
            let signature = function.import_signature(signature.clone());
            function.import_function(clif::ExtFuncData {
                name: clif::ExternalName::user(name),
                signature,
                colocated: true,
                patchable: false,
            })
        })
    }

    pub(super) fn call_with(
        &mut self,
        link: Link,
        convention: CallConv,
        args: &[clif::Value],
        result: Option<clif::Type>,
    ) -> Option<clif::Value> {
        let function = self.function(link, convention, args, result);
        let call = self.at.ins().call(function, args);
        self.at.func.dfg.inst_results(call).first().copied()
    }

    pub(super) fn call_preserving(&mut self, link: Link, args: &[clif::Value]) {
        self.call_with(link, CallConv::PreserveAll, args, None);
    }

    pub(super) fn call_leaf(
        &mut self,
        helper: Helper,
        args: &[clif::Value],
        result: clif::Type,
    ) -> clif::Value {
        self.call_with(Link::Helper(helper), CallConv::SystemV, args, Some(result)).expect("it has a result")
    }

    pub(super) fn call(&mut self, value: Value, callee: Callee, is_caught: bool) {
        let node = &self.graph[value];
        let mut args: Vec<_> = node.args.iter().map(|&arg| self.passed(arg)).collect();
        let link = match callee {
            Callee::Direct(method) => Link::Direct(self.world.method(method.0)),
            Callee::Virtual(method) => Link::Virtual(self.world.method(method.0)),
            Callee::Interface { method, named } => {
                Link::Interface { method: self.world.method(method.0), named: self.world.class(named.0) }
            }
            Callee::Runtime(helper) => Link::Helper(helper),
            Callee::Computed => {
                let (method, thread) = (args.pop().expect("the method comes last"), self.thread());
                self.at.ins().store(
                    MemFlagsData::trusted(),
                    method,
                    thread,
                    offset_of!(Thread, execution.result) as i32,
                );
                Link::Computed
            }
        };
        let kind = if let Callee::Runtime(_) = callee {
            SiteKind::Runtime
        } else {
            SiteKind::Call { returns_reference: node.ty == Type::Ref }
        };
        let result = (node.ty != Type::Void).then(|| passed_type(node.ty));
        self.begin_safepoint(value, kind, false);
        let (result, normal) = if is_caught {
            self.call_catching(link, &args, result)
        } else {
            (self.call_with(link, JAVA, &args, result), None)
        };
        self.end_site();
        let result = result.map(|result| self.received(result, node.ty));
        self.define(value, result);
        normal.inspect(|&normal| self.enter_successor(0, normal));
    }

    /// Gives the result, and the block in which the call returns.
    fn call_catching(
        &mut self,
        link: Link,
        args: &[clif::Value],
        result: Option<clif::Type>,
    ) -> (Option<clif::Value>, Option<clif::Block>) {
        let (function, blocks) = (self.function(link, JAVA, args, result), self.successor_blocks());
        let dfg = &mut self.at.func.dfg;
        let result = result.map(|ty| dfg.append_block_param(blocks[0], ty));
        let (normal, landing) = (
            dfg.block_call(blocks[0], result.map(|_| BlockArg::TryCallRet(0)).as_slice()),
            dfg.block_call(blocks[1], &[]),
        );
        let table = clif::ExceptionTableData::new(
            dfg.ext_funcs[function].signature,
            normal,
            [clif::ExceptionTableItem::Default(landing)],
        );
        let table = dfg.exception_tables.push(table);
        self.at.ins().try_call(function, args, table);
        self.enter_successor(1, blocks[1]);
        self.at.goto_bottom(blocks[0]);
        (result, Some(blocks[0]))
    }

    pub(super) fn ret(&mut self, value: Value) {
        let results: Vec<_> = self.graph[value].args.iter().map(|&result| self.passed(result)).collect();
        self.at.ins().return_(&results);
    }

    pub(super) fn throw(&mut self, value: Value) {
        let exception = self.get(self.graph[value].args[0]);
        self.begin_site(SiteKind::Throw, Value::NONE, &[], false);
        self.call_with(Link::Helper(Helper::Throw), JAVA, &[exception], None);
        self.end_site();
        self.at.ins().trap(NEVER_RUN);
    }

    pub(super) fn leaf(&mut self, value: Value) -> Option<clif::Value> {
        let node = &self.graph[value];
        let (link, args) = match node.op {
            Op::Intrinsic { method, .. } => {
                (Link::Intrinsic(self.world.method(method.0)), vec![self.thread(), self.lay_out(&node.args)])
            }
            Op::Leaf(helper) => (Link::Helper(helper), node.args.iter().map(|&arg| self.get(arg)).collect()),
            op => (
                Link::Helper(if op == Op::Lock { Helper::TryLock } else { Helper::Unlock }),
                vec![self.thread(), self.get(node.args[0])],
            ),
        };
        self.call_with(link, CallConv::SystemV, &args, (node.ty != Type::Void).then(|| machine_type(node.ty)))
    }

    /// Makes sure that the scratch area has so many words, and gives its address.
    pub(super) fn scratch_words(&mut self, words: usize) -> clif::Value {
        let size = &mut self.at.func.sized_stack_slots[self.scratch].size;
        *size = (*size).max(8 * words.max(1) as u32);
        self.at.ins().stack_addr(types::I64, self.scratch, 0)
    }

    /// Stores arguments as the interpreter's slots.
    fn lay_out(&mut self, args: &[Value]) -> clif::Value {
        let mut slot = 0;
        for &arg in args {
            let (register, ty) = (self.passed(arg), self.graph[arg].ty);
            let word = match ty {
                Type::Ref => {
                    self.at.ins().ushr_imm_u(register, i64::from(rjvm_gc::address_map::REFERENCE_SHIFT))
                }
                Type::Int | Type::Float => self.at.ins().uextend(types::I64, register),
                _ => register,
            };
            self.at.ins().stack_store(types::I64, word, self.scratch, 8 * slot as i32);
            slot += 1 + usize::from(ty.is_wide());
        }
        self.scratch_words(slot)
    }
}
