//! C function pointers that are made at run time, for C to call with any signature.
//!
//! They come in pages. A page of identical thunks is followed by a page of data, in which each thunk
//! finds its context at a fixed distance. So no memory is ever both writable and executable.

use std::arch::naked_asm;
use std::sync::Mutex;

use rjvm_runtime::thread::lock;

use super::Registers;
use crate::addresses;

const PAGE: usize = 4096;
/// `lea r10, [rip + PAGE - 7]`, `jmp [r10]`, and traps up to the size of a [`Slot`].
const THUNK: [u8; size_of::<Slot>()] = {
    let mut code = [0xCC; size_of::<Slot>()];
    let [a, b, c, d] = (PAGE as u32 - 7).to_le_bytes();
    code.split_at_mut(10).0.copy_from_slice(&[0x4C, 0x8D, 0x15, a, b, c, d, 0x41, 0xFF, 0x22]);
    code
};

/// Gets the argument registers, to leave the result in, and the arguments on the stack.
type Body = Box<dyn Fn(&mut Registers, *const u64) + Send + Sync>;

#[repr(C, align(16))]
struct Slot {
    entry: usize,
    body: Option<Box<Body>>,
}

/// The addresses of the thunks that are not in use.
static FREE: Mutex<Vec<usize>> = Mutex::new(Vec::new());

/// The address of a C function that runs `body`; none if there is no memory for it.
pub fn new_callback(body: Body) -> Option<usize> {
    let mut free = lock(&FREE);
    if free.is_empty() {
        let code = map_pages()?;
        free.extend((code..code + PAGE).step_by(THUNK.len()));
    }
    let thunk = free.pop()?;
    // SAFETY: the slot of a free thunk is mapped, and holds nothing.
    unsafe {
        ((thunk + PAGE) as *mut Slot).write(Slot { entry: addresses![entry][0], body: Some(Box::new(body)) })
    };
    Some(thunk)
}

/// # Safety
/// `thunk` came from [`new_callback`], is freed only once, and is neither running nor called again.
pub unsafe fn free_callback(thunk: usize) {
    // SAFETY: the caller's promise.
    drop(unsafe { (*((thunk + PAGE) as *mut Slot)).body.take() });
    lock(&FREE).push(thunk);
}

fn map_pages() -> Option<usize> {
    let mut pages = memmap2::MmapMut::map_anon(2 * PAGE).ok()?;
    pages[..PAGE].as_chunks_mut().0.fill(THUNK);
    let code = pages.as_mut_ptr();
    // SAFETY: the page is ours, and nothing refers to it yet.
    if unsafe { libc::mprotect(code.cast(), PAGE, libc::PROT_READ | libc::PROT_EXEC) } != 0 {
        return None;
    }
    std::mem::forget(pages);
    Some(code as usize)
}

extern "C" fn dispatch(registers: &mut Registers, stack: *const u64, slot: &Slot) {
    match &slot.body {
        Some(body) => body(registers, stack),
        None => rjvm_runtime::exception::fatal("native code called an upcall stub whose arena is closed"),
    }
}

/// Comes from a thunk, with its slot in r10.
#[unsafe(naked)]
unsafe extern "C" fn entry() {
    naked_asm!(
        ".cfi_startproc",
        "sub rsp, 120",
        ".cfi_def_cfa_offset 128",
        "mov [rsp], rdi",
        "mov [rsp + 8], rsi",
        "mov [rsp + 16], rdx",
        "mov [rsp + 24], rcx",
        "mov [rsp + 32], r8",
        "mov [rsp + 40], r9",
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7",
        "movq qword ptr [rsp + 48 + 8 * \\n], xmm\\n",
        ".endr",
        "mov rdi, rsp",
        "lea rsi, [rsp + 128]",
        "mov rdx, r10",
        "call {dispatch}",
        "mov rax, [rsp]",
        "mov rdx, [rsp + 8]",
        "movq xmm0, qword ptr [rsp + 48]",
        "movq xmm1, qword ptr [rsp + 56]",
        "add rsp, 120",
        ".cfi_def_cfa_offset 8",
        "ret",
        ".cfi_endproc",
        dispatch = sym dispatch,
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_callback_runs_its_own_body() {
        let add = |n: u64| {
            new_callback(Box::new(move |registers, stack| {
                // SAFETY: the test passes one word on the stack.
                registers.integer[0] = n + registers.integer[5] + registers.vector[7] + unsafe { *stack };
            }))
        };
        let thunks: Vec<_> = (0..600).map(|n| add(n).unwrap()).collect();
        for (n, thunk) in (0..).zip(thunks) {
            let mut registers = Registers { integer: [1000; 6], vector: [20_000; 8] };
            // SAFETY: the body reads no more than this, and the thunk is not used again.
            unsafe {
                registers.call(thunk, &[300_000]);
                free_callback(thunk);
            }
            assert_eq!(registers.integer[0], 321_000 + n);
        }
    }
}
