//! The short pieces of machine code between compiled methods and to the runtime.
//!
//! Arguments are in the registers of the System V convention, `r15` is the thread, and `rax` and `r11` are
//! free. Whatever leads to the interpreter has the method in `eax`.

use std::mem::offset_of;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Relaxed, Release};

use rjvm_classfile::BasicType;
use rjvm_gc::address_map::{CLASS_ADDRESSES, REFERENCE_SHIFT};
use rjvm_gc::header::CLASS_SHIFT;
use rjvm_runtime::metadata::address_of;
use rjvm_runtime::{Class, Method, Thread};

use super::memory::{self, DISPATCH_ENTRIES, Memory};
use super::{BODY, Code};
use crate::ir::Meta;
use crate::runtime::{self, Helper, NativeCall};

pub const CALL: u8 = 0xE8;
/// Takes the place of a call's opcode to make `test eax, imm32` of it, which does nothing.
pub const SKIP: u8 = 0xA9;
/// Where a call of a compiled method starts.
pub const ENTRY: usize = BODY - 6;

const TRIP: u8 = offset_of!(Thread, execution.trip) as u8;
const RESULT: u8 = offset_of!(Thread, execution.result) as u8;
const EXIT_FRAME: usize = offset_of!(Thread, execution.exit_frame);
const CODE: u8 = offset_of!(Method, execution.code) as u8;
const _: () = assert!(offset_of!(Thread, execution.trip) < 128 && offset_of!(Thread, execution.result) < 124);
/// An interface's stub is known by its address divided by this.
const SELECTOR_SIZE: usize = 128;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Stub {
    Helper(Helper),
    Direct(Meta<Method>),
    Virtual(Meta<Method>),
    Interface(Meta<Method>, Meta<Class>),
    Computed,
    Intrinsic(Meta<Method>),
}

struct Assembler {
    start: usize,
    bytes: Vec<u8>,
}

impl Assembler {
    fn at(start: usize) -> Self {
        Self { start, bytes: Vec::new() }
    }

    fn op(&mut self, opcode: &[u8]) -> &mut Self {
        self.bytes.extend(opcode);
        self
    }

    fn op32(&mut self, opcode: &[u8], operand: usize) -> &mut Self {
        self.op(opcode).op(&(operand as u32).to_le_bytes())
    }

    fn op64(&mut self, opcode: &[u8], operand: usize) -> &mut Self {
        self.op(opcode).op(&operand.to_le_bytes())
    }

    fn jump(&mut self, target: usize) -> &mut Self {
        self.jump_with(&[0xE9], target)
    }

    fn jump_with(&mut self, opcode: &[u8], target: usize) -> &mut Self {
        self.op32(opcode, memory::displacement(self.start + self.bytes.len() + opcode.len(), target) as usize)
    }

    fn jump_far(&mut self, target: usize) -> &mut Self {
        self.op32(&[0xFF, 0x25], 0).op64(&[], target) // jmp [rip]
    }

    fn load_method(&mut self, method: &Method) -> &mut Self {
        self.op32(&[0xB8], address_of(method) as usize) // mov eax, method
    }

    fn load_class_index(&mut self) -> &mut Self {
        self.op(&[0x8B, 0x07]).op(&[0xC1, 0xE8, CLASS_SHIFT as u8]) // mov eax, [rdi]; shr eax, CLASS_SHIFT
    }

    fn dispatch(&mut self) -> &mut Self {
        self.op(&[0x44, 0x8B, 0x58, CODE]) // mov r11d, [rax + CODE]
            .op32(&[0x41, 0x81, 0xC3], memory::start()) // add r11d, start
            .op(&[0x41, 0xFF, 0xE3]) // jmp r11
    }

    fn helper(&mut self, helper: Helper) -> &mut Self {
        let (function, Some(wrapper)) = helper.code() else { return self.jump_far(helper.code().0) };
        self.op(&[0x55, 0x48, 0x89, 0xE5, 0x41, 0x53]) // push rbp; mov rbp, rsp; push r11
            .op64(&[0x49, 0xBB], function) // mov r11, function
            .jump_far(wrapper)
    }

    /// Makes the frame of a [`NativeCall`]. A thread that is asked to stop goes through the interpreter.
    fn native(&mut self, method: &Method) -> &mut Self {
        /// The numbers of `rdi`, `rsi`, `rdx`, `rcx`, `r8` and `r9`.
        const REGISTERS: [u8; 6] = [7, 6, 2, 1, 8, 9];
        self.load_method(method).op(&[0x49, 0x3B, 0x67, TRIP]); // cmp rsp, [r15 + TRIP]
        self.jump_with(&[0x0F, 0x82], memory::start()) // jb to the interpreter
            .op(&[0x55, 0x48, 0x89, 0xE5, 0x50]) // push rbp; mov rbp, rsp; push rax
            .op(&[0x48, 0x83, 0xEC, NativeCall::SLOTS_SIZE as u8]); // sub rsp, size
        for ((kind, slot), register) in method.arguments().zip(REGISTERS) {
            let (high, low) = (register >> 3, register & 7);
            if kind == BasicType::Reference {
                self.op(&[0x48 | high, 0xC1, 0xE8 | low, REFERENCE_SHIFT as u8]); // shr register, shift
            }
            self.op(&[0x48 | high << 2, 0x89, 0x44 | low << 3, 0x24, 8 * slot as u8]); // mov [rsp + 8 * slot], register
        }
        self.op(&[0x48, 0x8D, 0x45, NativeCall::TAG as u8]) // lea rax, [rbp + TAG]
            .op32(&[0x49, 0x89, 0x87], EXIT_FRAME) // mov [r15 + EXIT_FRAME], rax
            .op(&[0x4C, 0x89, 0xFF, 0x48, 0x89, 0xEE]) // mov rdi, r15; mov rsi, rbp
            .op64(&[0x48, 0xB8], runtime::call_native as *const () as usize) // mov rax, function
            .op(&[0xFF, 0xD0, 0x48, 0x89, 0xD4, 0x5D, 0xC3]) // call rax; mov rsp, rdx; pop rbp; ret
    }

    fn interface(&mut self, method: &Method, named: &Class, on_miss: usize) -> &mut Self {
        let selector = selector_of(self.start);
        self.load_class_index()
            .op32(&[0x44, 0x8D, 0x98], first_row(selector)) // lea r11d, [rax + first_row]
            .op32(&[0x41, 0x81, 0xE3], DISPATCH_ENTRIES - 1) // and r11d, mask
            .op32(&[0x4E, 0x8B, 0x1C, 0xDD], memory::dispatch_table()) // mov r11, [table + 8 * r11]
            .op(&[0xC1, 0xE8, DISPATCH_ENTRIES.ilog2() as u8]) // shr eax, log2(entries)
            .op32(&[0x0D], key(selector, 0) as usize) // or eax, key
            .op(&[0x44, 0x39, 0xD8, 0x75, 21]) // cmp eax, r11d; jne past the dispatch
            .op(&[0x49, 0xC1, 0xEB, 32, 0x44, 0x89, 0xD8]) // shr r11, 32; mov eax, r11d
            .dispatch()
            .load_method(method)
            .op32(&[0x41, 0xC7, 0x47, RESULT], named.address() as usize) // mov dword [r15 + RESULT], named
            .op32(&[0x41, 0xC7, 0x47, RESULT + 4], selector as usize)
            .jump(on_miss)
    }
}

impl Stub {
    pub fn size(self) -> usize {
        match self {
            Self::Interface(..) => SELECTOR_SIZE,
            Self::Direct(method) if NativeCall::suits(&method) => SELECTOR_SIZE,
            _ => memory::GRANULE,
        }
    }

    /// `on_miss` is the stub of [`Helper::SelectAndCall`].
    pub fn generate(self, memory: &mut Memory, on_miss: usize) -> Option<usize> {
        let mut code = Assembler::at(memory.allocate(&[0xCC; SELECTOR_SIZE][..self.size()])?);
        match self {
            Self::Helper(helper) => code.helper(helper),
            Self::Direct(method) if NativeCall::suits(&method) => code.native(&method),
            Self::Direct(method) => code.load_method(&method).dispatch(),
            Self::Virtual(method) => code
                .load_class_index()
                .op32(&[0x8B, 0x04, 0x85], CLASS_ADDRESSES) // mov eax, [CLASS_ADDRESSES + 4 * rax]
                .op32(&[0x8B, 0x80], Class::VTABLE_OFFSET + 4 * method.vtable_index as usize) // mov eax, [rax + entry]
                .dispatch(),
            Self::Interface(method, named) => code.interface(&method, &named, on_miss),
            Self::Computed => code.op(&[0x41, 0x8B, 0x47, RESULT]).dispatch(), // mov eax, [r15 + RESULT]
            Self::Intrinsic(method) => {
                let leaf = rjvm_interpreter::intrinsics::find(&method).expect("the parser found it");
                code.op64(&[0x48, 0xBA], leaf as usize).jump_far(runtime::run_intrinsic as *const () as usize) // mov rdx, leaf
            }
        };
        assert!(code.bytes.len() <= self.size());
        // SAFETY: the block is new.
        unsafe { memory::write(code.start, &code.bytes) };
        Some(code.start)
    }
}

/// What precedes a method's body: its record, and a check that sends the call through the interpreter if the
/// native stack is low or the thread is asked to stop.
pub fn prologue(code: &Code) -> Vec<u8> {
    let mut prologue = Assembler::at(code.start);
    prologue
        .op64(&[], std::ptr::from_ref(code) as usize)
        .load_method(&code.unit.method)
        .jump(memory::start());
    prologue.bytes.resize(ENTRY, 0xCC);
    let to_slow_entry = size_of::<usize>().wrapping_sub(BODY) as u8;
    prologue.op(&[0x49, 0x3B, 0x67, TRIP, 0x72, to_slow_entry]); // cmp rsp, [r15 + TRIP]; jb slow
    prologue.bytes
}

fn selector_of(stub: usize) -> u32 {
    ((stub - memory::start()) / SELECTOR_SIZE) as u32 + 1
}

fn first_row(selector: u32) -> usize {
    (selector.wrapping_mul(0x9E37_79B9) >> 16) as usize
}

/// With its row, the key tells the selector and the class. The method is in the high half of the entry.
fn key(selector: u32, class_index: u32) -> u32 {
    selector << 9 | class_index >> DISPATCH_ENTRIES.ilog2()
}

fn dispatch_table() -> &'static [AtomicU64] {
    // SAFETY: the table is mapped with the cache, which exists if a stub does, and stays.
    unsafe { std::slice::from_raw_parts(memory::dispatch_table() as *const AtomicU64, DISPATCH_ENTRIES) }
}

/// Lets an interface's stub find what a class selects.
pub fn remember_selection(selector: u32, class: &Class, selected: &Method) {
    let entry = u64::from(address_of(selected)) << 32 | u64::from(key(selector, class.index));
    dispatch_table()[(first_row(selector) + class.index as usize) % DISPATCH_ENTRIES].store(entry, Release);
}

pub fn forget_selections() {
    dispatch_table()
        .iter()
        .filter(|entry| entry.load(Relaxed) != 0)
        .for_each(|entry| entry.store(0, Relaxed));
}
