//! A row of C entry points that differ only in the number that they pass to one handler.

/// How many entries a row has.
pub const NUMBERED_ENTRIES: usize = 320;
const ENTRY_SIZE: usize = 10;

/// The address of entry `number` in the row at `row`.
pub fn numbered_entry(row: usize, number: usize) -> usize {
    assert!(number < NUMBERED_ENTRIES);
    row + number * ENTRY_SIZE
}

/// The address of a row whose entries jump to `$handler`, with their number as its first argument.
macro_rules! numbered_entries {
    ($handler:expr) => {{
        #[unsafe(naked)]
        unsafe extern "C" fn row() {
            // Spelled as bytes, since the assembler would shorten some jumps.
            std::arch::naked_asm!(
                "2:",
                ".rept {count}",
                ".byte 0xBF", // mov edi, imm32
                ".long (. - 2b) / 10",
                ".byte 0xE9", // jmp rel32
                ".long 3f - . - 4",
                ".endr",
                "3: jmp {handler}",
                count = const $crate::abi::NUMBERED_ENTRIES,
                handler = sym $handler,
            )
        }
        row as *const () as usize
    }};
}
pub(crate) use numbered_entries;

#[cfg(test)]
mod tests {
    use super::*;
    use crate::abi::Arguments;

    extern "C" fn double(number: u32) -> u64 {
        2 * u64::from(number)
    }

    #[test]
    fn each_entry_passes_its_number() {
        let row = numbered_entries!(double);
        for number in 0..NUMBERED_ENTRIES {
            // SAFETY: an entry takes no arguments.
            let result = unsafe { Arguments::default().call(numbered_entry(row, number)) }.integer;
            assert_eq!(result, 2 * number as u64);
        }
    }
}
