//! A shared object made in memory, which gives functions of this program their C names.
//!
//! The JDK's libraries need a `libjvm.so` with versioned symbols. The stub has that name and no
//! code: each symbol is absolute, and its value is the address of a Rust function. So a program that
//! embeds the VM needs no link flags, and HotSpot is never mapped.

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::{AsRawFd, FromRawFd};
use std::sync::atomic::{AtomicUsize, Ordering};

use super::shared_object::{LoadError, SharedObject};

/// The version that the JDK's libraries ask of each symbol.
const SYMBOL_VERSION: &str = "SUNWprivate_1.1";

const HEADER_SIZE: u16 = 64;
const SEGMENT_SIZE: u16 = 56;
const SEGMENTS: u16 = 3;
const SYMBOL_SIZE: u64 = 24;
const BUCKETS: usize = 251;
const GLOBAL_FUNCTION: u8 = 0x12;
const SHN_ABS: u16 = 0xFFF1;
const DT_NULL: u64 = 0;
const DT_HASH: u64 = 4;
const DT_STRTAB: u64 = 5;
const DT_SYMTAB: u64 = 6;
const DT_STRSZ: u64 = 10;
const DT_SYMENT: u64 = 11;
const DT_SONAME: u64 = 14;
const DT_VERSYM: u64 = 0x6FFF_FFF0;
const DT_VERDEF: u64 = 0x6FFF_FFFC;
const DT_VERDEFNUM: u64 = 0x6FFF_FFFD;

/// Appends integers of any width to a `Vec<u8>`.
macro_rules! put {
    ($bytes:expr; $($value:expr),+) => {{ $($bytes.extend_from_slice(&$value.to_ne_bytes());)+ }};
}

/// Makes `symbols` visible to every library loaded from now on, in an object called `name`.
pub fn load(name: &str, symbols: &[(&str, usize)]) -> Result<SharedObject, LoadError> {
    static LOADED: AtomicUsize = AtomicUsize::new(0);
    let file = memory_file(&image(name, symbols))
        .map_err(|error| LoadError(format!("cannot create {name} in memory: {error}")))?;
    // The loader takes a known path for a known object, and descriptors are reused: hence the
    // padding. The task's own folder keeps a debugger from opening one of its own descriptors.
    let padding = "/".repeat(LOADED.fetch_add(1, Ordering::Relaxed));
    // SAFETY: `gettid` has no preconditions.
    let task = unsafe { libc::gettid() };
    let path = format!("/proc/self/task/{task}/fd/{padding}{}", file.as_raw_fd());
    SharedObject::open(path.as_bytes(), libc::RTLD_LAZY | libc::RTLD_GLOBAL)
}

fn memory_file(contents: &[u8]) -> io::Result<File> {
    // SAFETY: the name is a C string.
    let descriptor = unsafe { libc::memfd_create(c"rjvm-exports".as_ptr(), libc::MFD_CLOEXEC) };
    if descriptor < 0 {
        return Err(io::Error::last_os_error());
    }
    // SAFETY: the descriptor is new, so nothing else owns it.
    let mut file = unsafe { File::from_raw_fd(descriptor) };
    file.write_all(contents)?;
    Ok(file)
}

fn image(name: &str, symbols: &[(&str, usize)]) -> Vec<u8> {
    let mut strings = vec![0];
    let mut intern = |text: &str| {
        let offset = strings.len() as u32;
        strings.extend_from_slice(text.as_bytes());
        strings.push(0);
        offset
    };
    let (name_offset, version_offset) = (intern(name), intern(SYMBOL_VERSION));
    let mut image = Vec::with_capacity(16 << 10);
    image.resize((HEADER_SIZE + SEGMENTS * SEGMENT_SIZE).into(), 0);

    let symbol_table = align(&mut image);
    image.extend([0; SYMBOL_SIZE as usize]);
    for &(symbol, address) in symbols {
        put!(image; intern(symbol), GLOBAL_FUNCTION, 0u8, SHN_ABS, address as u64, 0u64);
    }
    let hash_table = align(&mut image);
    put_hash_table(&mut image, symbols);

    // Version 1 stands for the object itself, and every symbol has version 2.
    let symbol_versions = align(&mut image);
    put!(image; 0u16);
    symbols.iter().for_each(|_| put!(image; 2u16));
    let version_definitions = align(&mut image);
    put!(image; 1u16, 1u16, 1u16, 1u16, hash(name), 20u32, 28u32, name_offset, 0u32);
    put!(image; 1u16, 0u16, 2u16, 1u16, hash(SYMBOL_VERSION), 20u32, 0u32, version_offset, 0u32);

    let string_table = align(&mut image);
    image.extend_from_slice(&strings);
    let dynamic = align(&mut image);
    put!(image; DT_SONAME, u64::from(name_offset), DT_HASH, hash_table);
    put!(image; DT_STRTAB, string_table, DT_STRSZ, strings.len() as u64);
    put!(image; DT_SYMTAB, symbol_table, DT_SYMENT, SYMBOL_SIZE, DT_VERSYM, symbol_versions);
    put!(image; DT_VERDEF, version_definitions, DT_VERDEFNUM, 2u64, DT_NULL, 0u64);

    let headers = headers(dynamic, image.len() as u64);
    image[..headers.len()].copy_from_slice(&headers);
    image
}

/// Pads to the start of the next table, and returns its offset.
fn align(image: &mut Vec<u8>) -> u64 {
    image.resize(image.len().next_multiple_of(8), 0);
    image.len() as u64
}

fn headers(dynamic: u64, end: u64) -> Vec<u8> {
    let mut bytes = b"\x7FELF\x02\x01\x01\0\0\0\0\0\0\0\0\0".to_vec();
    put!(bytes; libc::ET_DYN, libc::EM_X86_64, 1u32, 0u64, u64::from(HEADER_SIZE), 0u64, 0u32);
    put!(bytes; HEADER_SIZE, SEGMENT_SIZE, SEGMENTS, 0u16, 0u16, 0u16);
    // Without a stack segment, the loader would make every thread's stack executable.
    let segments = [
        (libc::PT_LOAD, 0, end, 4096u64),
        (libc::PT_DYNAMIC, dynamic, end - dynamic, 8),
        (libc::PT_GNU_STACK, 0, 0, 16),
    ];
    for (kind, start, size, alignment) in segments {
        put!(bytes; kind, libc::PF_R | libc::PF_W, start, start, start, size, size, alignment);
    }
    bytes
}

fn put_hash_table(image: &mut Vec<u8>, symbols: &[(&str, usize)]) {
    let mut buckets = [0u32; BUCKETS];
    let mut chains = vec![0];
    for (index, (name, _)) in (1..).zip(symbols) {
        chains.push(std::mem::replace(&mut buckets[hash(name) as usize % BUCKETS], index));
    }
    put!(image; BUCKETS as u32, chains.len() as u32);
    buckets.iter().chain(&chains).for_each(|word| put!(image; word));
}

/// The hash function that ELF prescribes.
fn hash(name: &str) -> u32 {
    name.bytes().fold(0, |hash: u32, byte| {
        let shifted = (hash << 4).wrapping_add(byte.into());
        (shifted ^ (shifted >> 24 & 0xF0)) & 0x0FFF_FFFF
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_loader_finds_each_symbol_of_each_stub() {
        for stub in 0..3 {
            let names: Vec<String> =
                (0..400).map(|n| format!("Stub{stub}_SomeLongFunctionName{n}")).collect();
            let symbols: Vec<_> = names.iter().zip(0x1000..).map(|(name, at)| (name.as_str(), at)).collect();
            let object = load(&format!("libstub{stub}.so"), &symbols).unwrap();
            for (name, address) in symbols {
                assert_eq!(object.symbol(name.as_bytes()), Some(address));
            }
            assert_eq!(object.symbol(b"absent"), None);
        }
    }
}
