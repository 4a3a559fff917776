//! Calls a C function whose signature is known only at run time.

use std::arch::naked_asm;

use smallvec::SmallVec;

use super::{INTEGER_REGISTERS, Scalar, VECTOR_REGISTERS};

/// The argument registers before a call, and the result registers after it.
#[derive(Default)]
#[repr(C)]
pub struct Registers {
    /// rdi, rsi, rdx, rcx, r8 and r9 going in; rax and rdx coming out.
    pub integer: [u64; INTEGER_REGISTERS],
    /// The low halves of xmm0 to xmm7 going in; of xmm0 and xmm1 coming out.
    pub vector: [u64; VECTOR_REGISTERS],
}

impl Registers {
    /// Calls `function` with these registers and with `stack` as its stack arguments.
    ///
    /// # Safety
    /// `function` must be a C function that expects exactly these arguments.
    #[inline]
    pub unsafe fn call(&mut self, function: usize, stack: &[u64]) {
        // SAFETY: the pointer and length come from one slice; the caller vouches for the rest.
        unsafe { trampoline(self, function, stack.as_ptr(), stack.len()) }
    }
}

/// A list of scalar arguments, each placed where C expects it as it is added.
#[derive(Default)]
pub struct Arguments {
    registers: Registers,
    integers: usize,
    vectors: usize,
    stack: SmallVec<[u64; 8]>,
}

impl Arguments {
    /// Adds an integer or pointer, already extended to at least 32 bits.
    #[inline]
    pub fn push_integer(&mut self, bits: u64) {
        match self.registers.integer.get_mut(self.integers) {
            Some(register) => *register = bits,
            None => self.stack.push(bits),
        }
        self.integers += 1;
    }

    /// Adds the bits of a float or a double.
    #[inline]
    pub fn push_floating(&mut self, bits: u64) {
        match self.registers.vector.get_mut(self.vectors) {
            Some(register) => *register = bits,
            None => self.stack.push(bits),
        }
        self.vectors += 1;
    }

    /// Calls `function`, and returns its result.
    ///
    /// # Safety
    /// `function` must be a C function that expects exactly these arguments.
    #[inline]
    pub unsafe fn call(&mut self, function: usize) -> Scalar {
        // SAFETY: guaranteed by the caller.
        unsafe { self.registers.call(function, &self.stack) };
        Scalar { integer: self.registers.integer[0], floating: f64::from_bits(self.registers.vector[0]) }
    }
}

#[unsafe(naked)]
unsafe extern "C" fn trampoline(registers: *mut Registers, function: usize, stack: *const u64, words: usize) {
    naked_asm!(
        ".cfi_startproc",
        "push rbp",
        ".cfi_def_cfa_offset 16",
        ".cfi_offset rbp, -16",
        "mov rbp, rsp",
        ".cfi_def_cfa_register rbp",
        "push rdi",
        "push rdi",
        "mov r10, rdi",
        "mov r11, rsi",
        "test rcx, rcx",
        "jz 3f",
        // The stack must be 16-byte aligned at the call, so an odd count gets a padding word.
        "test cl, 1",
        "jz 2f",
        "push rax",
        "2:",
        "push qword ptr [rdx + 8 * rcx - 8]",
        "dec rcx",
        "jnz 2b",
        "3:",
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7",
        "movq xmm\\n, qword ptr [r10 + 48 + 8 * \\n]",
        ".endr",
        "mov rdi, [r10]",
        "mov rsi, [r10 + 8]",
        "mov rdx, [r10 + 16]",
        "mov rcx, [r10 + 24]",
        "mov r8, [r10 + 32]",
        "mov r9, [r10 + 40]",
        // A variadic callee reads an upper bound of the vector registers in use from al.
        "mov eax, 8",
        "call r11",
        "mov r10, [rbp - 8]",
        "mov [r10], rax",
        "mov [r10 + 8], rdx",
        "movq qword ptr [r10 + 48], xmm0",
        "movq qword ptr [r10 + 56], xmm1",
        "leave",
        ".cfi_def_cfa rsp, 8",
        "ret",
        ".cfi_endproc",
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn arguments_overflow_both_register_files_in_order() {
        // One more pair changes the parity of the stack words; printf needs an aligned stack.
        for (pairs, extra) in [(0, 0), (3, 0), (4, 0), (10, 0), (10, 1)] {
            let format = format!("{}{}\0", "%ld %.1f ".repeat(pairs), "%ld ".repeat(extra));
            let mut buffer = [0u8; 200];
            let mut arguments = Arguments::default();
            let mut expected = String::new();
            for fixed in [buffer.as_mut_ptr() as u64, buffer.len() as u64, format.as_ptr() as u64] {
                arguments.push_integer(fixed);
            }
            for n in 0..pairs + extra {
                arguments.push_integer(n as u64);
                expected += &format!("{n} ");
                if n < pairs {
                    arguments.push_floating((n as f64 + 0.5).to_bits());
                    expected += &format!("{n}.5 ");
                }
            }
            // SAFETY: the arguments match the format, and the buffer's size is passed.
            let length = unsafe { arguments.call(libc::snprintf as *const () as usize) }.integer;
            assert_eq!(&buffer[..length as u32 as usize], expected.as_bytes());
        }
    }

    #[test]
    fn a_float_travels_in_the_low_half_of_its_register() {
        extern "C" fn scale(value: f32, factor: i32) -> f32 {
            value * factor as f32
        }
        let mut arguments = Arguments::default();
        arguments.push_floating(1.5f32.to_bits().into());
        arguments.push_integer(-2i64 as u64);
        // SAFETY: the arguments match `scale`.
        let result = unsafe { arguments.call(scale as *const () as usize) }.floating.to_bits();
        assert_eq!(f32::from_bits(result as u32), -3.0);
    }
}
