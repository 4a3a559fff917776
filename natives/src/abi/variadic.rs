//! C-variadic functions, which stable Rust can call but not define.

use super::{INTEGER_REGISTERS, VECTOR_REGISTERS};

const INTEGER_AREA_END: u32 = 8 * INTEGER_REGISTERS as u32;
const VECTOR_AREA_END: u32 = INTEGER_AREA_END + 16 * VECTOR_REGISTERS as u32;

/// What a C `va_list` argument points to.
#[repr(C)]
pub struct VaList {
    integer_offset: u32,
    vector_offset: u32,
    stack: *const u64,
    saved_registers: *const u8,
}

impl VaList {
    /// Takes the next argument, an integer or pointer. Above its own width, the bits are arbitrary.
    ///
    /// # Safety
    /// The C caller must have passed such an argument.
    #[inline]
    pub unsafe fn integer(&mut self) -> u64 {
        let offset = self.integer_offset;
        self.integer_offset = (offset + 8).min(INTEGER_AREA_END);
        // SAFETY: guaranteed by the caller.
        unsafe { self.take(offset, INTEGER_AREA_END) }
    }

    /// Takes the next argument, a double or a float that C promoted to one.
    ///
    /// # Safety
    /// The C caller must have passed such an argument.
    #[inline]
    pub unsafe fn double(&mut self) -> f64 {
        let offset = self.vector_offset;
        self.vector_offset = (offset + 16).min(VECTOR_AREA_END);
        // SAFETY: guaranteed by the caller.
        f64::from_bits(unsafe { self.take(offset, VECTOR_AREA_END) })
    }

    /// Reads the saved register at `offset`, or the next stack word once its kind is used up.
    #[inline]
    unsafe fn take(&mut self, offset: u32, area_end: u32) -> u64 {
        // SAFETY: the argument exists, and these are the two places where it can be.
        unsafe {
            if offset < area_end {
                return self.saved_registers.add(offset as usize).cast::<u64>().read();
            }
            let word = self.stack.read();
            self.stack = self.stack.add(1);
            word
        }
    }
}

/// Saves the argument registers at `rsp + 32` and builds a [`VaList`] for them at `rsp`.
macro_rules! variadic_prologue {
    () => {
        "sub rsp, 216
        .cfi_def_cfa_offset 224
        mov [rsp + 48], rdx
        mov [rsp + 56], rcx
        mov [rsp + 64], r8
        mov [rsp + 72], r9
        test al, al
        jz 2f
        .irp n, 0, 1, 2, 3, 4, 5, 6, 7
        movaps [rsp + 80 + 16 * \\n], xmm\\n
        .endr
        2:
        mov dword ptr [rsp], 8 * {fixed}
        mov dword ptr [rsp + 4], 48
        lea rax, [rsp + 224]
        mov [rsp + 8], rax
        lea rax, [rsp + 32]
        mov [rsp + 16], rax"
    };
}
pub(crate) use variadic_prologue;

/// The address of a variadic C function with 2, 3 or 4 fixed integer arguments. It calls `$target`
/// with those and a `&mut VaList` of the rest, and returns what that returns.
macro_rules! variadic {
    (2, $target:expr) => { $crate::abi::variadic!(2, "rdx", $target) };
    (3, $target:expr) => { $crate::abi::variadic!(3, "rcx", $target) };
    (4, $target:expr) => { $crate::abi::variadic!(4, "r8", $target) };
    ($fixed:literal, $list_register:literal, $target:expr) => {{
        #[unsafe(naked)]
        unsafe extern "C" fn shim() {
            std::arch::naked_asm!(
                ".cfi_startproc",
                $crate::abi::variadic_prologue!(),
                concat!("mov ", $list_register, ", rsp"),
                "call {target}",
                "add rsp, 216",
                ".cfi_def_cfa_offset 8",
                "ret",
                ".cfi_endproc",
                fixed = const $fixed,
                target = sym $target,
            )
        }
        shim as *const () as usize
    }};
}
pub(crate) use variadic;

#[cfg(test)]
mod tests {
    use super::*;
    use crate::abi::Arguments;

    /// Reads `pairs` pairs of an integer and a double as the digits of a number.
    unsafe extern "C" fn digits(start: u64, pairs: u64, list: &mut VaList) -> f64 {
        // SAFETY: the test passes that many pairs.
        (0..pairs).fold(start as f64, |n, _| unsafe { n * 4.0 + list.integer() as f64 * 2.0 + list.double() })
    }

    #[test]
    fn a_shim_reads_registers_and_then_the_stack() {
        let mut arguments = Arguments::default();
        arguments.push_integer(1);
        arguments.push_integer(12);
        let mut expected = 1.0;
        for n in 0..12 {
            arguments.push_integer(n);
            arguments.push_floating((n as f64 / 2.0).to_bits());
            expected = expected * 4.0 + n as f64 * 2.5;
        }
        // SAFETY: the arguments match `digits`.
        let result = unsafe { arguments.call(variadic!(2, digits)) }.floating.to_bits();
        assert_eq!(f64::from_bits(result), expected);
    }
}
