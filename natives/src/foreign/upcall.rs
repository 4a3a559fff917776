//! Calls from foreign code to a method handle.

use std::cell::Cell;

use rjvm_gc::{CellKind, RootCell};
use rjvm_runtime::exception::fatal;
use rjvm_runtime::{JResult, Obj, Thread, Value, Vm, fields};
use smallvec::{SmallVec, smallvec};

use super::place::Place;
use crate::abi::{Registers, free_callback, new_callback};
use crate::builtin::adapter::nothing;
use crate::builtin::natives;
use crate::by_name;
use crate::jni::describe_pending;
use crate::jni::env::JObject;
use crate::jni::invocation::{attach_current, detach_current};

natives! {
    "jdk/internal/foreign/abi/UpcallLinker" | "jdk/internal/foreign/abi/UpcallStubs" {
        "registerNatives" => nothing,
        "makeUpcallStub" => make_stub,
        "freeUpcallStub0" => |_: &Thread, stub: i64| {
            // SAFETY: Java frees each stub once, when its arena closes.
            unsafe { free_callback(stub as usize) };
            true
        },
    }
}

struct Upcall {
    vm: &'static Vm,
    handle: RootCell,
    arguments: Vec<Place>,
    results: Vec<Place>,
}

impl Drop for Upcall {
    fn drop(&mut self) {
        self.vm.heap.free_cell(self.handle);
    }
}

/// Gives zero if there is no memory, which Java then reports.
fn make_stub(thread: &Thread, handle: Obj, _abi: Obj, places: Obj) -> JResult<i64> {
    let upcall = Upcall {
        vm: thread.vm(),
        arguments: Place::of_arguments(thread, by_name::get_object(thread, places, "argRegs")?)?,
        results: Place::of_results(thread, by_name::get_object(thread, places, "retRegs")?)?,
        handle: thread.new_cell(CellKind::Strong, handle),
    };
    Ok(new_callback(Box::new(move |registers, stack| upcall.enter(registers, stack))).unwrap_or(0) as i64)
}

/// Detaches a foreign thread when it ends.
struct Attachment(Cell<bool>);

impl Drop for Attachment {
    fn drop(&mut self) {
        if self.0.get() {
            detach_current();
        }
    }
}

thread_local!(static ATTACHMENT: Attachment = const { Attachment(Cell::new(false)) });

impl Upcall {
    fn enter(&self, registers: &mut Registers, stack: *const u64) {
        let thread = Thread::attached().unwrap_or_else(|| {
            let _thread_is_ending = ATTACHMENT.try_with(|attachment| attachment.0.set(true));
            attach_current(self.vm, true, None, JObject::NULL)
                .unwrap_or_else(|_| fatal("cannot attach a thread for an upcall"))
        });
        if thread.is_in_vm() {
            fatal("a critical foreign function made an upcall");
        }
        thread.in_vm(|| {
            // The handle deals with the target's exceptions, so this can only be the VM running out.
            if thread.scope(|| self.call(thread, registers, stack)).is_err() {
                describe_pending(thread);
                fatal("an exception cannot pass from an upcall into foreign code");
            }
        });
    }

    fn call(&self, thread: &Thread, registers: &mut Registers, stack: *const u64) -> JResult<()> {
        let handle = thread.non_null(thread.load_cell(self.handle))?;
        let entry = handle
            .get_object(thread, fields::HANDLE_FORM)
            .and_then(|form| form.get_object(thread, fields::FORM_ENTRY));
        let Some(method) = entry.and_then(Obj::member_target) else {
            fatal("the handle of an upcall is not linked")
        };

        let mut buffer = [0u128; 2];
        let buffer = buffer.as_mut_ptr() as u64;
        let mut arguments: SmallVec<[Value; 8]> = smallvec![handle.into()];
        for (&place, basic_type) in self.arguments.iter().zip(method.parameter_types().skip(1)) {
            let bits = match place {
                // SAFETY: the foreign caller passed what the stub's descriptor says.
                Place::Stack(word) => unsafe { stack.add(word).read() },
                Place::ReturnBuffer => buffer,
                _ => place.register(registers).map_or(0, |register| *register),
            };
            arguments.push(Value::of_primitive_slot(basic_type, bits));
        }
        let result = thread.call(method, &arguments)?;
        for (place, from) in Place::in_buffer(&self.results, buffer) {
            if let Some(register) = place.register(registers) {
                // SAFETY: the buffer has room for the two registers that a result takes at most.
                *register = if self.results.len() > 1 { unsafe { from.read() } } else { result.to_slot() };
            }
        }
        Ok(())
    }
}
