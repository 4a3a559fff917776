//! The assembly at the border of compiled code.
//!
//! Compiled code keeps the thread in `r15` and a frame pointer in `rbp`, and saves no other register.

use std::arch::naked_asm;
use std::mem::offset_of;

use rjvm_gc::address_map::*;
use rjvm_gc::{Ref, barrier};
use rjvm_runtime::Thread;

pub const REGISTER_ARGUMENTS: usize = 6;

/// The native frame of a helper, as `call_runtime` and `call_preserving` lay it out.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Call(pub usize);

impl Call {
    fn word(self, index: isize) -> u64 {
        // SAFETY: the assembly pushed the registers, and the caller its further arguments.
        unsafe { (self.0 as *const u64).offset(index).read() }
    }

    pub fn argument(self, index: usize) -> u64 {
        self.word(if index < REGISTER_ARGUMENTS { index as isize - 7 } else { index as isize - 4 })
    }

    /// What `rax` held: a method, or a result.
    pub fn accumulator(self) -> u64 {
        self.word(-8)
    }
}

/// How a helper ends: the native frame that has this frame pointer returns `value`.
#[repr(C)]
pub struct Exit {
    pub value: u64,
    pub frame: usize,
}

impl Exit {
    /// Of a helper that preserves registers, and returns to its caller.
    pub const RESTORE: Self = Self { value: 0, frame: 0 };
}

/// Calls compiled code. There are at least six arguments, of which those beyond go on the stack.
#[unsafe(naked)]
pub unsafe extern "sysv64" fn enter(
    thread: &Thread,
    entry: usize,
    arguments: *const u64,
    on_stack: usize,
) -> u64 {
    naked_asm!(
        "push rbp; mov rbp, rsp",
        "push rbx; push r12; push r13; push r14; push r15; push rax",
        "mov r15, rdi; mov rax, rsi; mov r10, rdx",
        "test rcx, rcx; jz 3f",
        "test cl, 1; jz 2f; push rax",
        "2: push qword ptr [r10 + 8 * rcx + 40]; dec rcx; jnz 2b",
        "3: mov rdi, [r10]; mov rsi, [r10 + 8]; mov rdx, [r10 + 16]",
        "mov rcx, [r10 + 24]; mov r8, [r10 + 32]; mov r9, [r10 + 40]",
        "call rax",
        "lea rsp, [rbp - 40]",
        "pop r15; pop r14; pop r13; pop r12; pop rbx; pop rbp; ret",
    )
}

/// Has the native frame with this frame pointer return, and forgets all newer ones.
#[unsafe(naked)]
pub unsafe extern "sysv64" fn return_from(frame: usize) -> ! {
    naked_asm!("mov rsp, rdi; pop rbp; ret")
}

/// A stub has made a frame, pushed `r11`, and put there an `extern "sysv64" fn(&Thread, Call) -> Exit`.
#[unsafe(naked)]
pub unsafe extern "sysv64" fn call_runtime() {
    naked_asm!(
        "push r9; push r8; push rcx; push rdx; push rsi; push rdi; push rax",
        "mov [r15 + {exit_frame}], rbp",
        "mov rdi, r15; mov rsi, rbp; and rsp, -16; call r11",
        "mov rsp, rdx; pop rbp; ret",
        exit_frame = const offset_of!(Thread, execution.exit_frame),
    )
}

/// The same for a helper after which every register is as it was, if it ends with [`Exit::RESTORE`].
#[unsafe(naked)]
pub unsafe extern "sysv64" fn call_preserving() {
    naked_asm!(
        "push r9; push r8; push rcx; push rdx; push rsi; push rdi; push rax; push r10",
        "sub rsp, 256; and rsp, -16",
        ".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15",
        "movaps [rsp + 16 * \\n], xmm\\n",
        ".endr",
        "mov [r15 + {exit_frame}], rbp",
        "mov rdi, r15; mov rsi, rbp; call r11",
        "test rdx, rdx; jnz 2f",
        ".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15",
        "movaps xmm\\n, [rsp + 16 * \\n]",
        ".endr",
        "lea rsp, [rbp - 72]",
        "pop r10; pop rax; pop rdi; pop rsi; pop rdx; pop rcx; pop r8; pop r9; pop r11; pop rbp; ret",
        "2: mov rsp, rdx; pop rbp; ret",
        exit_frame = const offset_of!(Thread, execution.exit_frame),
    )
}

/// Does what `barrier::store` does, for the slot in `rdi` and the reference in `esi`.
#[unsafe(naked)]
pub unsafe extern "sysv64" fn store() {
    naked_asm!(
        "push rax; mov rax, rdi; shr rax, {reference_shift}",
        "cmp eax, {first_young}; jae 3f",
        "cmp byte ptr [{marking}], 0; jne 5f",
        "cmp esi, {first_young}; jae 2f",
        "cmp eax, {first_old}; jae 3f",
        "2: shr eax, {card_shift} - {reference_shift}; mov byte ptr [rax + {cards}], {dirty}",
        "shr eax, {summary_shift} - {card_shift}; mov byte ptr [rax + {summaries}], {dirty}",
        "3: mov [rdi], esi; pop rax; ret",
        "5: pop rax; push rbp; mov rbp, rsp; push r11",
        "lea r11, [rip + {while_marking}]; jmp {call_preserving}",
        reference_shift = const REFERENCE_SHIFT,
        first_young = const FIRST_YOUNG_REFERENCE as i32,
        first_old = const FIRST_OLD_REFERENCE as i32,
        marking = const MARKING_FLAG,
        card_shift = const CARD_SHIFT,
        summary_shift = const SUMMARY_SHIFT,
        cards = const CARDS,
        summaries = const CARD_SUMMARIES,
        dirty = const DIRTY,
        while_marking = sym store_while_marking,
        call_preserving = sym call_preserving,
    )
}

extern "sysv64" fn store_while_marking(_: &Thread, call: Call) -> Exit {
    // SAFETY: compiled code passes a slot of a live object, and a reference.
    unsafe { barrier::store(call.argument(0) as *mut Ref, Ref::from_bits(call.argument(1) as u32)) };
    Exit::RESTORE
}

pub extern "sysv64" fn pause() {
    std::hint::spin_loop();
}
