//! A method's translated code in its class's arena, and the entry where calls start.

use std::alloc::Layout;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};

use rjvm_runtime::Method;
use rjvm_runtime::metadata::{address_of, at_address};

use super::{Opcode, Pc, WORD};
use crate::stack::Frame;
use crate::translate::{Source, Translated};

/// The bci of a prologue, which runs while the frame holds only arguments. No method is that long.
pub const NO_BCI: u16 = u16::MAX;

/// The header of translated code. It is followed by the instructions, the landings, and a bci for each word.
#[repr(C, align(8))]
pub struct Translation {
    words: u32,
    /// The address of the method's counters, which lie apart because every run writes them.
    pub counters: u32,
    /// Belongs to the compiler; zero at first.
    pub compiled: AtomicU32,
    /// For each bytecode that an exception has passed, the bit of its bci modulo 31.
    pub thrown: AtomicU32,
    landings: u16,
    /// Includes room for the header of a frame above.
    pub frame_slots: u16,
    /// The slot at the bottom of the operand stack. A synchronized method's object is just below.
    pub stack_base: u16,
    pub has_handlers: bool,
    pub is_traced: bool,
}

impl Translation {
    #[inline]
    pub fn of(method: &Method) -> Option<&'static Self> {
        let address = method.execution.translation.load(Acquire);
        // SAFETY: `install` stored the address of a header that lives as long as the method.
        (address != 0).then(|| unsafe { at_address(address) })
    }

    /// For a frame that is running translated code.
    pub fn of_frame(frame: Frame) -> &'static Self {
        frame.method().and_then(Self::of).expect("the frame runs translated code")
    }

    /// Copies the code into the arena. If another thread has been quicker, its copy is the result.
    pub fn install(method: &'static Method, mut code: Translated, source: Source) -> &'static Self {
        let arena = method.class().arena();
        let counters = Layout::array::<u32>(code.counters as usize).expect("a method has few counters");
        let counters = arena.alloc_hot_raw(counters) as u32;
        for site in &code.sites {
            code.words[site.word as usize] |= u64::from(counters + 4 * site.counters) << 32;
        }
        let header = Self {
            words: code.words.len() as u32,
            counters,
            compiled: AtomicU32::new(0),
            thrown: AtomicU32::new(0),
            landings: code.landings.len() as u16,
            frame_slots: code.frame_slots as u16,
            stack_base: code.layout.stack_base() as u16,
            has_handlers: source.code.handlers().len() != 0,
            is_traced: source.is_traced,
        };
        let size = size_of::<Self>()
            + size_of_val(&*code.words)
            + size_of_val(&*code.landings)
            + size_of_val(&*code.bcis);
        let start = arena.alloc_code(
            Layout::from_size_align(size, WORD).expect("a method is small"),
            method.name.is("<clinit>"),
        );
        // SAFETY: the allocation has room for the four parts, which come in order of alignment.
        unsafe {
            let words = append(start, &[header]);
            append(append(append(words, &code.words), &code.landings), &code.bcis);
        }
        let _ = method.execution.translation.compare_exchange(0, start as u32, AcqRel, Acquire);
        Self::of(method).expect("one of the copies is installed")
    }

    fn start_address(&self) -> usize {
        address_of(self) as usize + size_of::<Self>()
    }

    /// The instruction that the translator put at this word.
    pub fn instruction(&self, word: usize) -> Pc {
        assert!(word < self.words as usize);
        // SAFETY: the word lies in the code.
        unsafe { Pc::at(self.start_address() + word * WORD) }
    }

    fn landings(&self) -> &[[u32; 2]] {
        let start = self.start_address() + self.words as usize * WORD;
        // SAFETY: `install` put them after the instructions.
        unsafe { std::slice::from_raw_parts(start as *const _, self.landings.into()) }
    }

    /// The start of an exception handler, or of the code after a `jsr`.
    pub fn landing(&self, bci: u32) -> Pc {
        let index = self.landings().binary_search_by_key(&bci, |landing| landing[0]);
        self.instruction(self.landings()[index.expect("the translator lists every landing")][1] as usize)
    }

    /// The bytecode that the byte at `address` came from; `None` in the prologue and outside the code.
    #[inline]
    pub fn bci_at(&self, address: usize) -> Option<u32> {
        // SAFETY: `install` put them after the landings.
        let bcis = unsafe {
            std::slice::from_raw_parts(self.landings().as_ptr_range().end.cast(), self.words as usize)
        };
        let bci: u16 = *bcis.get(address.wrapping_sub(self.start_address()) / WORD)?;
        (bci != NO_BCI).then_some(bci.into())
    }
}

/// Copies `items` to `at`, and returns the address after them.
///
/// # Safety
/// `at` is aligned for the items and has room for them.
unsafe fn append<T>(at: *mut u8, items: &[T]) -> *mut u8 {
    // SAFETY: the caller's promise.
    unsafe {
        at.cast::<T>().copy_from_nonoverlapping(items.as_ptr(), items.len());
        at.add(size_of_val(items))
    }
}

/// The instruction where a call of `method` starts, once the frame is pushed.
#[inline(always)]
pub fn entry(method: &Method) -> Pc {
    // SAFETY: the distance is zero, for the stub, or what `set_entry` made of an instruction.
    unsafe { Pc::at(address_of(method).wrapping_add(method.execution.entry.load(Acquire)) as usize) }
}

/// `start` is the method's stub or the first instruction of its translation.
pub fn set_entry(method: &Method, start: Pc) {
    method.execution.entry.store((start.address() as u32).wrapping_sub(address_of(method)), Release);
}

/// The one instruction that lies in the method itself.
#[inline(always)]
pub fn stub(method: &Method) -> Pc {
    // SAFETY: the method's state starts with an opcode and operand `a`, and stubs use nothing more.
    unsafe { Pc::at(address_of(method) as usize) }
}

pub fn set_stub(method: &Method, opcode: Opcode, operand: u16) {
    method.execution.stub_operand.store(operand, Relaxed);
    stub(method).set_opcode(opcode);
}
